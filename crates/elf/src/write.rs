//! The encoding that relocatable and shared objects share: the header, section headers and symbol tables.

use object::elf;

use crate::{Binding, Header, Place, Section, SectionKind, Symbol};

pub const FILE_HEADER_BYTES: usize = 64;
pub const SEGMENT_HEADER_BYTES: usize = 56;
pub const SYMBOL_BYTES: u64 = 24;
pub const RELA_BYTES: u64 = 24;
const SECTION_HEADER_BYTES: u16 = 64;
pub const SHN_AMDGPU_LDS: u16 = 0xff00;

/// Appends each number in little-endian order, at its own width.
macro_rules! put {
    ($out:expr, $($number:expr),+) => {{ $($out.extend_from_slice(&$number.to_le_bytes());)+ }};
}
pub(crate) use put;

#[derive(Clone, Copy, Default)]
pub struct SectionHeader {
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_bytes: u64,
}

impl SectionHeader {
    pub fn of(section: &Section) -> SectionHeader {
        let (kind, flags) = match section.kind {
            SectionKind::Note => (elf::SHT_NOTE, elf::SHF_ALLOC),
            SectionKind::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            SectionKind::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            // A linker gathers and sorts these by their type.
            SectionKind::Writable if section.name.starts_with(".init_array") => {
                (elf::SHT_INIT_ARRAY, elf::SHF_ALLOC | elf::SHF_WRITE)
            }
            SectionKind::Writable if section.name.starts_with(".fini_array") => {
                (elf::SHT_FINI_ARRAY, elf::SHF_ALLOC | elf::SHF_WRITE)
            }
            SectionKind::Writable => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Zeroed => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Unloaded => (elf::SHT_PROGBITS, elf::SectionFlags(0)),
        };
        SectionHeader { kind: kind.0, flags: flags.0, size: section.size(), align: section.align, ..Self::default() }
    }

    /// For a table of 8-aligned entries, whose names or symbols are in section `link`.
    pub fn table(kind: elf::SectionType, entry_bytes: u64, link: u32) -> SectionHeader {
        SectionHeader { kind: kind.0, link, align: 8, entry_bytes, ..Self::default() }
    }

    pub fn strings() -> SectionHeader {
        SectionHeader { align: 1, ..SectionHeader::table(elf::SHT_STRTAB, 0, 0) }
    }
}

/// A symbol table and its strings.
pub struct SymbolTable {
    pub entries: Vec<u8>,
    pub names: Vec<u8>,
    /// Each symbol's index in the table, or 0 if it is left out.
    pub indices: Vec<u32>,
    pub first_global: u32,
}

impl SymbolTable {
    /// `binding` says how to list a symbol, if at all. `locate` gives a section's number in the file and its address.
    pub fn new(
        symbols: &[Symbol],
        binding: impl Fn(&Symbol) -> Option<Binding>,
        locate: impl Fn(usize) -> (u16, u64),
    ) -> SymbolTable {
        let mut entries = Vec::with_capacity((symbols.len() + 1) * SYMBOL_BYTES as usize);
        entries.resize(SYMBOL_BYTES as usize, 0);
        let mut table = SymbolTable { entries, names: vec![0], indices: vec![0; symbols.len()], first_global: 0 };
        for locals in [true, false] {
            table.first_global = table.len();
            for (index, symbol) in symbols.iter().enumerate() {
                let Some(binding) = binding(symbol).filter(|&it| (it == Binding::Local) == locals) else { continue };
                let (section, value) = match symbol.place {
                    Place::Undefined => (0, 0),
                    Place::In(section, offset) => (locate(section).0, locate(section).1 + offset),
                    Place::Absolute(value) => (elf::SHN_ABS.0, value),
                    Place::Lds(align) => (SHN_AMDGPU_LDS, align),
                };
                table.indices[index] = table.len();
                let name = add_string(&mut table.names, &symbol.name);
                let info = (binding as u8) << 4 | symbol.kind as u8;
                put!(table.entries, name, info, symbol.visibility as u8, section, value, symbol.size);
            }
        }
        table
    }

    pub fn len(&self) -> u32 {
        (self.entries.len() as u64 / SYMBOL_BYTES) as u32
    }
}

fn add_string(table: &mut Vec<u8>, text: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend_from_slice(text.as_bytes());
    table.push(0);
    offset
}

/// Writes a file from front to back.
pub struct Writer {
    pub out: Vec<u8>,
    section_headers: Vec<u8>,
    section_names: Vec<u8>,
}

impl Writer {
    /// Leaves room for the headers of the file and its segments.
    pub fn new(sections: &[Section], segments: usize) -> Writer {
        let mut out = Vec::with_capacity(sections.iter().map(|section| section.data.len()).sum::<usize>() + 4096);
        out.resize(FILE_HEADER_BYTES + segments * SEGMENT_HEADER_BYTES, 0);
        let mut section_headers = Vec::with_capacity(16 * usize::from(SECTION_HEADER_BYTES));
        section_headers.resize(SECTION_HEADER_BYTES.into(), 0);
        Writer { out, section_headers, section_names: vec![0] }
    }

    /// The number that the next section gets.
    pub fn next_section(&self) -> u32 {
        (self.section_headers.len() / usize::from(SECTION_HEADER_BYTES)) as u32
    }

    pub fn align(&mut self, align: u64) -> u64 {
        self.out.resize(self.out.len().next_multiple_of(align as usize), 0);
        self.out.len() as u64
    }

    /// Adds a section at the header's offset, or at the next aligned one if that is 0.
    pub fn section(&mut self, name: &str, mut header: SectionHeader, data: &[u8]) {
        if header.offset == 0 {
            header.offset = self.align(header.align);
        }
        if header.kind != elf::SHT_NOBITS.0 {
            assert!(self.out.len() as u64 <= header.offset, "sections are written in order");
            header.size = data.len() as u64;
            self.out.resize(header.offset as usize, 0);
            self.out.extend_from_slice(data);
        }
        let name = add_string(&mut self.section_names, name);
        let SectionHeader { kind, flags, address, offset, size, link, info, align, entry_bytes } = header;
        put!(self.section_headers, name, kind, flags, address, offset, size, link, info, align, entry_bytes);
    }

    /// Adds `.symtab`, then its strings and the sections' names, and fills in the headers.
    pub fn finish(mut self, header: Header, kind: elf::FileType, symbols: &SymbolTable, segments: &[u8]) -> Vec<u8> {
        let table = SectionHeader::table(elf::SHT_SYMTAB, SYMBOL_BYTES, self.next_section() + 1);
        self.section(".symtab", SectionHeader { info: symbols.first_global, ..table }, &symbols.entries);
        self.section(".strtab", SectionHeader::strings(), &symbols.names);
        let mut names = self.section_names.clone();
        add_string(&mut names, ".shstrtab");
        self.section(".shstrtab", SectionHeader::strings(), &names);

        let (sections_at, section_count) = (self.align(8), self.next_section() as u16);
        self.out.extend_from_slice(&self.section_headers);
        let (segments_at, segment_bytes) =
            if segments.is_empty() { (0, 0) } else { (FILE_HEADER_BYTES as u64, SEGMENT_HEADER_BYTES as u16) };
        let mut head = vec![0x7f, b'E', b'L', b'F', 2, 1, 1, header.os_abi, header.abi_version, 0, 0, 0, 0, 0, 0, 0];
        put!(head, kind.0, Header::MACHINE, 1u32, 0u64, segments_at, sections_at, header.flags);
        put!(head, FILE_HEADER_BYTES as u16, segment_bytes, (segments.len() / SEGMENT_HEADER_BYTES) as u16);
        put!(head, SECTION_HEADER_BYTES, section_count, section_count - 1);
        head.extend_from_slice(segments);
        self.out[..head.len()].copy_from_slice(&head);
        self.out
    }
}
