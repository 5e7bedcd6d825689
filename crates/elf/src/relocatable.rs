//! Writes an object for a linker.

use object::elf;

use crate::write::{RELA_BYTES, SectionHeader, SymbolTable, Writer, put};
use crate::{Header, Object};

const REL_BYTES: u64 = 16;

impl Object<'_> {
    /// HSA's relocations carry their addends; elsewhere an addend is stored in the field itself.
    pub fn into_relocatable(mut self) -> Vec<u8> {
        let with_addends = self.header.os_abi == Header::OS_HSA;
        let symbols = SymbolTable::new(&self.symbols, |symbol| Some(symbol.binding), |index| (index as u16 + 1, 0));
        let mut writer = Writer::new(&self.sections, 0);
        for section in &mut self.sections {
            if !with_addends {
                for each in &section.relocations {
                    let bytes = each.kind.bytes();
                    section.data[each.offset as usize..][..bytes].copy_from_slice(&each.addend.to_le_bytes()[..bytes]);
                }
            }
            writer.section(section.name, SectionHeader::of(section), &section.data);
        }

        let relocated = || (1..).zip(&self.sections).filter(|(_, section)| !section.relocations.is_empty());
        let symbol_table = writer.next_section() + relocated().count() as u32;
        let (prefix, kind, entry_bytes) =
            if with_addends { (".rela", elf::SHT_RELA, RELA_BYTES) } else { (".rel", elf::SHT_REL, REL_BYTES) };
        for (number, section) in relocated() {
            let mut entries = Vec::new();
            for each in &section.relocations {
                put!(entries, each.offset, each.kind as u32, symbols.indices[each.symbol]);
                if with_addends {
                    put!(entries, each.addend);
                }
            }
            let table = SectionHeader::table(kind, entry_bytes, symbol_table);
            let header = SectionHeader { flags: elf::SHF_INFO_LINK.0, info: number, ..table };
            writer.section(&format!("{prefix}{}", section.name), header, &entries);
        }
        writer.finish(self.header, elf::ET_REL, &symbols, &[])
    }
}
