//! Links one object into a shared object that a runtime can load.
//!
//! Symbols that the object defines bind within it, so the loader only adds the load address to pointers in data. Code
//! reaches a variable that the host supplies through a global offset table, which the loader fills in. The file has
//! three segments: read-only, code and writable.

use std::collections::HashMap;

use object::elf;
use wavec_base::{Error, Result};

use crate::write::{
    FILE_HEADER_BYTES, RELA_BYTES, SEGMENT_HEADER_BYTES, SYMBOL_BYTES, SectionHeader, SymbolTable, Writer, put,
};
use crate::{Binding, Object, Place, Relocation, RelocationKind, Section, SectionKind, Symbol, SymbolKind, Visibility};

const PAGE: u64 = 0x1000;
const DYNAMIC_ENTRY_BYTES: u64 = 16;
const DYNAMIC_ENTRIES: u64 = 9;

/// A section that linking adds, or one of the object's own. The first four open the file, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OutputSection {
    DynamicSymbols,
    Hash,
    DynamicNames,
    DynamicRelocations,
    Dynamic,
    Own(usize),
}

/// The program header table, three loaded segments and the dynamic section. Each note adds one.
const FIXED_SEGMENTS: usize = 5;
const DYNAMIC_SYMBOLS_NUMBER: u32 = 1;
const DYNAMIC_NAMES_NUMBER: u32 = 3;

fn is_imported(symbol: &Symbol) -> bool {
    symbol.place == Place::Undefined && symbol.binding == Binding::Global && symbol.visibility == Visibility::Default
}

/// How the dynamic symbol table lists a symbol, if at all.
fn exported(symbol: &Symbol) -> Option<Binding> {
    let visible = symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden;
    (visible && symbol.place != Place::Undefined || is_imported(symbol)).then_some(symbol.binding)
}

impl Object<'_> {
    /// Fails if a relocation needs an undefined symbol in a way that the loader cannot supply.
    pub fn into_shared(mut self) -> Result<Vec<u8>> {
        self.add_offset_table();
        let unplaced_exports = SymbolTable::new(&self.symbols, exported, |_| (0, 0));
        let hash = hash_table(&self.symbols, &unplaced_exports);
        let mut outputs = self.outputs(&unplaced_exports, hash.len() as u64);
        let segment_count =
            FIXED_SEGMENTS + self.sections.iter().filter(|section| section.kind == SectionKind::Note).count();
        let segments = lay_out(&mut outputs, segment_count);

        let mut places = vec![(0, 0); self.sections.len()];
        for (number, (output, header)) in (1..).zip(&outputs) {
            if let OutputSection::Own(index) = *output {
                places[index] = (number, header.address);
            }
        }
        let dynamic_relocations = self.relocate(&places, &unplaced_exports)?;
        let exports = SymbolTable::new(&self.symbols, exported, |index| places[index]);
        let dynamic = dynamic_section(&outputs);
        let mut writer = Writer::new(&self.sections, segment_count);
        for &(output, header) in &outputs {
            let (name, data) = match output {
                OutputSection::DynamicSymbols => (".dynsym", &exports.entries),
                OutputSection::Hash => (".hash", &hash),
                OutputSection::DynamicNames => (".dynstr", &exports.names),
                OutputSection::DynamicRelocations => (".rela.dyn", &dynamic_relocations),
                OutputSection::Dynamic => (".dynamic", &dynamic),
                OutputSection::Own(index) => (self.sections[index].name, &self.sections[index].data),
            };
            writer.section(name, header, data);
        }
        let listed = |symbol: &Symbol| {
            (symbol.place != Place::Undefined || is_imported(symbol))
                .then(|| exported(symbol).unwrap_or(Binding::Local))
        };
        let symbols = SymbolTable::new(&self.symbols, listed, |index| places[index]);
        Ok(writer.finish(self.header, elf::ET_DYN, &symbols, &segments))
    }

    /// Gives each symbol that code loads from the global offset table an entry there, and points the code at it.
    fn add_offset_table(&mut self) {
        let mut table = Section::new(".got", SectionKind::Writable, 8);
        let (table_index, table_symbol) = (self.sections.len(), self.symbols.len());
        let mut entries = HashMap::new();
        for each in self.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            let kind = match each.kind {
                RelocationKind::GotPcRel32Lo => RelocationKind::Rel32Lo,
                RelocationKind::GotPcRel32Hi => RelocationKind::Rel32Hi,
                _ => continue,
            };
            let entry = *entries.entry(each.symbol).or_insert_with(|| {
                let offset = table.reserve(8, 8);
                table.relocations.push(Relocation {
                    offset,
                    kind: RelocationKind::Abs64,
                    symbol: each.symbol,
                    addend: 0,
                });
                offset
            });
            *each = Relocation { kind, symbol: table_symbol, addend: each.addend + entry as i64, ..*each };
        }
        if !entries.is_empty() {
            self.add_section(table);
            self.add_symbol(Symbol {
                name: "".into(),
                place: Place::In(table_index, 0),
                size: 0,
                kind: SymbolKind::Section,
                binding: Binding::Local,
                visibility: Visibility::Default,
            });
        }
    }

    /// Every section of the output in order, with its size but no place yet.
    fn outputs(&self, exports: &SymbolTable, hash_bytes: u64) -> Vec<(OutputSection, SectionHeader)> {
        let loaded = |size, header| SectionHeader { flags: elf::SHF_ALLOC.0, size, ..header };
        let symbols =
            SectionHeader { info: 1, ..SectionHeader::table(elf::SHT_DYNSYM, SYMBOL_BYTES, DYNAMIC_NAMES_NUMBER) };
        let mut outputs = vec![
            (OutputSection::DynamicSymbols, loaded(exports.entries.len() as u64, symbols)),
            (OutputSection::Hash, loaded(hash_bytes, SectionHeader::table(elf::SHT_HASH, 4, DYNAMIC_SYMBOLS_NUMBER))),
            (OutputSection::DynamicNames, loaded(exports.names.len() as u64, SectionHeader::strings())),
        ];
        let pointers = (self.sections.iter().filter(|section| section.kind != SectionKind::Unloaded))
            .flat_map(|section| &section.relocations)
            .filter(|each| {
                let symbol = &self.symbols[each.symbol];
                each.kind == RelocationKind::Abs64 && (matches!(symbol.place, Place::In(..)) || is_imported(symbol))
            })
            .count() as u64;
        if pointers != 0 {
            let table = SectionHeader::table(elf::SHT_RELA, RELA_BYTES, DYNAMIC_SYMBOLS_NUMBER);
            outputs.push((OutputSection::DynamicRelocations, loaded(pointers * RELA_BYTES, table)));
        }

        let mut order: Vec<usize> = (0..self.sections.len()).collect();
        order.sort_by_key(|&index| self.sections[index].kind);
        let writable =
            outputs.len() + order.partition_point(|&index| self.sections[index].kind < SectionKind::Writable);
        outputs.extend(
            order.into_iter().map(|index| (OutputSection::Own(index), SectionHeader::of(&self.sections[index]))),
        );
        let dynamic = SectionHeader {
            flags: (elf::SHF_ALLOC | elf::SHF_WRITE).0,
            size: DYNAMIC_ENTRIES * DYNAMIC_ENTRY_BYTES,
            ..SectionHeader::table(elf::SHT_DYNAMIC, DYNAMIC_ENTRY_BYTES, DYNAMIC_NAMES_NUMBER)
        };
        outputs.insert(writable, (OutputSection::Dynamic, dynamic));
        outputs
    }

    /// Fills in every field, and returns the relocations that are left for the loader.
    fn relocate(&mut self, places: &[(u16, u64)], exports: &SymbolTable) -> Result<Vec<u8>> {
        let mut left = Vec::new();
        for (section, &(_, start)) in self.sections.iter_mut().zip(places) {
            for each in &section.relocations {
                let symbol = &self.symbols[each.symbol];
                if is_imported(symbol) && each.kind == RelocationKind::Abs64 && section.kind != SectionKind::Unloaded {
                    put!(left, start + each.offset, each.kind as u32, exports.indices[each.symbol], each.addend);
                    continue;
                }
                let (address, is_relocatable) = match symbol.place {
                    Place::In(section_index, offset) => {
                        (places[section_index].1 + offset, section.kind != SectionKind::Unloaded)
                    }
                    Place::Absolute(value) => (value, false),
                    Place::Undefined if symbol.binding == Binding::Weak => (0, false),
                    _ => return Err(Error::new(format!("'{}' is not defined", symbol.name))),
                };
                let (value, field) = (address.wrapping_add_signed(each.addend), start + each.offset);
                match each.kind {
                    kind if kind.is_distance() && is_relocatable => {
                        kind.fill(&mut section.data, each.offset, value.wrapping_sub(field))
                    }
                    RelocationKind::Abs64 if is_relocatable => {
                        put!(left, field, RelocationKind::Relative64 as u64, value)
                    }
                    RelocationKind::Abs64 | RelocationKind::Abs32 if !is_relocatable => {
                        each.kind.fill(&mut section.data, each.offset, value);
                    }
                    kind => unreachable!("a shared object has no use for {kind:?} against {}", symbol.name),
                }
            }
        }
        Ok(left)
    }
}

/// Gives each loaded section its offset and address, and returns the segment headers.
fn lay_out(outputs: &mut [(OutputSection, SectionHeader)], segment_count: usize) -> Vec<u8> {
    let table_bytes = (segment_count * SEGMENT_HEADER_BYTES) as u64;
    let mut segments = Vec::with_capacity(table_bytes as usize);
    let mut segment = |kind: elf::ProgramType, flags: elf::ProgramFlags, whole: SectionHeader, stored: u64| {
        put!(segments, kind.0, flags.0, whole.offset, whole.address, whole.address, stored, whole.size, whole.align);
    };
    let at = FILE_HEADER_BYTES as u64;
    let table = SectionHeader { offset: at, address: at, size: table_bytes, align: 8, ..SectionHeader::default() };
    segment(elf::PT_PHDR, elf::PF_R, table, table_bytes);

    let (mut offset, mut address) = (at + table_bytes, at + table_bytes);
    let access = [(elf::SectionFlags(0), elf::PF_R), (elf::SHF_EXECINSTR, elf::PF_X), (elf::SHF_WRITE, elf::PF_W)];
    for (index, (flag, permission)) in access.into_iter().enumerate() {
        let is_member = |header: &SectionHeader| header.flags == (elf::SHF_ALLOC | flag).0;
        let align =
            outputs.iter().filter(|output| is_member(&output.1)).map(|output| output.1.align).max().unwrap_or(1);
        let mut whole = SectionHeader { align: align.max(PAGE), ..SectionHeader::default() };
        if index != 0 {
            // A new page in memory, but no gap in the file.
            offset = offset.next_multiple_of(align);
            address = address.next_multiple_of(whole.align) + offset % whole.align;
            (whole.offset, whole.address) = (offset, address);
        }
        for (_, header) in outputs.iter_mut().filter(|output| is_member(&output.1)) {
            header.address = address.next_multiple_of(header.align);
            address = header.address + header.size;
            header.offset = offset;
            if header.kind != elf::SHT_NOBITS.0 {
                header.offset = header.address - whole.address + whole.offset;
                offset = header.offset + header.size;
            }
        }
        whole.size = address - whole.address;
        segment(elf::PT_LOAD, elf::PF_R | permission, whole, offset - whole.offset);
    }
    for &(output, header) in outputs.iter() {
        if output == OutputSection::Dynamic {
            segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, header, header.size);
        } else if header.kind == elf::SHT_NOTE.0 {
            segment(elf::PT_NOTE, elf::PF_R, header, header.size);
        }
    }
    segments
}

fn dynamic_section(outputs: &[(OutputSection, SectionHeader)]) -> Vec<u8> {
    let mut out = Vec::new();
    for (output, header) in outputs {
        let entries: &[(elf::DynamicTag, u64)] = match output {
            OutputSection::DynamicSymbols => &[(elf::DT_SYMTAB, header.address), (elf::DT_SYMENT, SYMBOL_BYTES)],
            OutputSection::Hash => &[(elf::DT_HASH, header.address)],
            OutputSection::DynamicNames => &[(elf::DT_STRTAB, header.address), (elf::DT_STRSZ, header.size)],
            OutputSection::DynamicRelocations => {
                &[(elf::DT_RELA, header.address), (elf::DT_RELASZ, header.size), (elf::DT_RELAENT, RELA_BYTES)]
            }
            OutputSection::Dynamic | OutputSection::Own(_) => &[],
        };
        for (tag, value) in entries.iter() {
            put!(out, tag.0, value);
        }
    }
    // The entries that are left, one at least, are `DT_NULL`.
    out.resize((DYNAMIC_ENTRIES * DYNAMIC_ENTRY_BYTES) as usize, 0);
    out
}

/// The System V hash table, with a bucket for each symbol.
fn hash_table(symbols: &[Symbol], table: &SymbolTable) -> Vec<u8> {
    let count = table.len();
    let mut dwords = vec![0; 2 + 2 * count as usize];
    dwords[..2].fill(count);
    let (buckets, chains) = dwords[2..].split_at_mut(count as usize);
    for (symbol, &index) in symbols.iter().zip(&table.indices).filter(|&(_, &index)| index != 0) {
        let bucket = &mut buckets[(elf::hash(symbol.name.as_bytes()) % count) as usize];
        chains[index as usize] = std::mem::replace(bucket, index);
    }
    dwords.into_iter().flat_map(u32::to_le_bytes).collect()
}
