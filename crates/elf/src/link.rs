//! Links one object into a shared object that a runtime can load.
//!
//! Every symbol binds within the object, so there is no global offset table, and the loader's only work is to add the
//! load address to pointers in data. The file has three segments: read-only, code and writable.

use object::elf;
use wavec_base::{Error, Result};

use crate::write::{
    FILE_HEADER_BYTES, RELA_BYTES, SEGMENT_HEADER_BYTES, SYMBOL_BYTES, SectionHeader, SymbolTable, Writer, put,
};
use crate::{Binding, Object, Place, RelocationKind, SectionKind, Symbol, Visibility};

const PAGE: u64 = 0x1000;
const DYNAMIC_ENTRY_BYTES: u64 = 16;
const DYNAMIC_ENTRIES: u64 = 9;

/// The sections that linking adds. The first four open the file, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    DynamicSymbols,
    Hash,
    DynamicNames,
    DynamicRelocations,
    Dynamic,
    Own(usize),
}

const DYNAMIC_SYMBOLS_NUMBER: u32 = 1;
const DYNAMIC_NAMES_NUMBER: u32 = 3;

fn exported(symbol: &Symbol) -> Option<Binding> {
    let visible = symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden;
    (visible && symbol.place != Place::Undefined).then_some(symbol.binding)
}

impl Object<'_> {
    /// Fails if a relocation needs a symbol that is neither defined nor weak.
    pub fn into_shared(mut self) -> Result<Vec<u8>> {
        let unplaced_exports = SymbolTable::new(&self.symbols, exported, |_| (0, 0));
        let hash = hash_table(&self.symbols, &unplaced_exports);
        let mut items = self.items(&unplaced_exports, hash.len() as u64);
        let segment_count = 5 + self.sections.iter().filter(|section| section.kind == SectionKind::Note).count();
        let segments = lay_out(&mut items, segment_count);

        let mut places = vec![(0, 0); self.sections.len()];
        for (number, (item, header)) in (1..).zip(&items) {
            if let Item::Own(index) = *item {
                places[index] = (number, header.address);
            }
        }
        let dynamic_relocations = self.relocate(&places)?;
        let exports = SymbolTable::new(&self.symbols, exported, |index| places[index]);
        let dynamic = dynamic_section(&items);
        let mut writer = Writer::new(&self.sections, segment_count);
        for &(item, header) in &items {
            let (name, data) = match item {
                Item::DynamicSymbols => (".dynsym", &exports.entries),
                Item::Hash => (".hash", &hash),
                Item::DynamicNames => (".dynstr", &exports.names),
                Item::DynamicRelocations => (".rela.dyn", &dynamic_relocations),
                Item::Dynamic => (".dynamic", &dynamic),
                Item::Own(index) => (self.sections[index].name, &self.sections[index].data),
            };
            writer.section(name, header, data);
        }
        let listed =
            |symbol: &Symbol| (symbol.place != Place::Undefined).then(|| exported(symbol).unwrap_or(Binding::Local));
        let symbols = SymbolTable::new(&self.symbols, listed, |index| places[index]);
        Ok(writer.finish(self.header, elf::ET_DYN, &symbols, &segments))
    }

    /// Every section of the output in order, with its size but no place yet.
    fn items(&self, exports: &SymbolTable, hash_bytes: u64) -> Vec<(Item, SectionHeader)> {
        let loaded = |size, header| SectionHeader { flags: elf::SHF_ALLOC.0, size, ..header };
        let symbols =
            SectionHeader { info: 1, ..SectionHeader::table(elf::SHT_DYNSYM, SYMBOL_BYTES, DYNAMIC_NAMES_NUMBER) };
        let mut items = vec![
            (Item::DynamicSymbols, loaded(exports.entries.len() as u64, symbols)),
            (Item::Hash, loaded(hash_bytes, SectionHeader::table(elf::SHT_HASH, 4, DYNAMIC_SYMBOLS_NUMBER))),
            (Item::DynamicNames, loaded(exports.names.len() as u64, SectionHeader::strings())),
        ];
        let pointers = (self.sections.iter().filter(|section| section.kind != SectionKind::Unloaded))
            .flat_map(|section| &section.relocations)
            .filter(|each| {
                each.kind == RelocationKind::Abs64 && matches!(self.symbols[each.symbol].place, Place::In(..))
            })
            .count() as u64;
        if pointers != 0 {
            let table = SectionHeader::table(elf::SHT_RELA, RELA_BYTES, DYNAMIC_SYMBOLS_NUMBER);
            items.push((Item::DynamicRelocations, loaded(pointers * RELA_BYTES, table)));
        }

        let mut order: Vec<usize> = (0..self.sections.len()).collect();
        order.sort_by_key(|&index| self.sections[index].kind);
        let writable = items.len() + order.partition_point(|&index| self.sections[index].kind < SectionKind::Writable);
        items.extend(order.into_iter().map(|index| (Item::Own(index), SectionHeader::of(&self.sections[index]))));
        let dynamic = SectionHeader {
            flags: (elf::SHF_ALLOC | elf::SHF_WRITE).0,
            size: DYNAMIC_ENTRIES * DYNAMIC_ENTRY_BYTES,
            ..SectionHeader::table(elf::SHT_DYNAMIC, DYNAMIC_ENTRY_BYTES, DYNAMIC_NAMES_NUMBER)
        };
        items.insert(writable, (Item::Dynamic, dynamic));
        items
    }

    /// Fills in every field, and returns the relocations that are left for the loader.
    fn relocate(&mut self, places: &[(u16, u64)]) -> Result<Vec<u8>> {
        let mut left = Vec::new();
        for (section, &(_, start)) in self.sections.iter_mut().zip(places) {
            for each in &section.relocations {
                let symbol = &self.symbols[each.symbol];
                let (address, moves) = match symbol.place {
                    Place::In(home, offset) => (places[home].1 + offset, section.kind != SectionKind::Unloaded),
                    Place::Absolute(value) => (value, false),
                    Place::Undefined if symbol.binding == Binding::Weak => (0, false),
                    _ => return Err(Error::new(format!("'{}' is not defined", symbol.name))),
                };
                let (value, field) = (address.wrapping_add_signed(each.addend), start + each.offset);
                match each.kind {
                    kind if kind.is_distance() && moves => {
                        kind.fill(&mut section.data, each.offset, value.wrapping_sub(field))
                    }
                    RelocationKind::Abs64 if moves => put!(left, field, RelocationKind::Relative64 as u64, value),
                    RelocationKind::Abs64 | RelocationKind::Abs32 if !moves => {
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
fn lay_out(items: &mut [(Item, SectionHeader)], segment_count: usize) -> Vec<u8> {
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
        let align = items.iter().filter(|item| is_member(&item.1)).map(|item| item.1.align).max().unwrap_or(1);
        let mut whole = SectionHeader { align: align.max(PAGE), ..SectionHeader::default() };
        if index != 0 {
            // A new page in memory, but no gap in the file.
            offset = offset.next_multiple_of(align);
            address = address.next_multiple_of(whole.align) + offset % whole.align;
            (whole.offset, whole.address) = (offset, address);
        }
        for (_, header) in items.iter_mut().filter(|item| is_member(&item.1)) {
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
    for &(item, header) in items.iter() {
        if item == Item::Dynamic {
            segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, header, header.size);
        } else if header.kind == elf::SHT_NOTE.0 {
            segment(elf::PT_NOTE, elf::PF_R, header, header.size);
        }
    }
    segments
}

fn dynamic_section(items: &[(Item, SectionHeader)]) -> Vec<u8> {
    let mut out = Vec::new();
    for (item, header) in items {
        let entries: &[(elf::DynamicTag, u64)] = match item {
            Item::DynamicSymbols => &[(elf::DT_SYMTAB, header.address), (elf::DT_SYMENT, SYMBOL_BYTES)],
            Item::Hash => &[(elf::DT_HASH, header.address)],
            Item::DynamicNames => &[(elf::DT_STRTAB, header.address), (elf::DT_STRSZ, header.size)],
            Item::DynamicRelocations => {
                &[(elf::DT_RELA, header.address), (elf::DT_RELASZ, header.size), (elf::DT_RELAENT, RELA_BYTES)]
            }
            Item::Dynamic | Item::Own(_) => &[],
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
    let mut words = vec![0; 2 + 2 * count as usize];
    words[..2].fill(count);
    let (buckets, chains) = words[2..].split_at_mut(count as usize);
    for (symbol, &index) in symbols.iter().zip(&table.indices).filter(|&(_, &index)| index != 0) {
        let bucket = &mut buckets[(elf::hash(symbol.name.as_bytes()) % count) as usize];
        chains[index as usize] = std::mem::replace(bucket, index);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
