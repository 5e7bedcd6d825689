//! Lays out the variables that are exported or referred to.

use wavec_base::{Result, bail};
use wavec_elf::{Place, Relocation, RelocationKind, SectionKind, SymbolKind};
use wavec_ir::{Space, Symbol};

use super::Builder;

/// Of a section that the file stores, and of one that it does not.
const MAX_STORED_BYTES: u64 = 1 << 30;
const MAX_ZEROED_BYTES: u64 = 1 << 40;
const MAX_SECTIONS: usize = 1000;

impl Builder<'_> {
    pub(super) fn add_variables(&mut self) -> Result<()> {
        for (symbol, data) in self.module.symbols.pairs().filter(|(_, data)| data.is_exported()) {
            if data.variable().is_some_and(|variable| variable.init.is_some() && variable.space != Space::LOCAL) {
                self.symbol(symbol);
            }
        }
        // Placing a variable adds those that it points at.
        let mut next = 0;
        while let Some(&symbol) = self.unplaced.get(next) {
            self.add_variable(symbol)?;
            next += 1;
        }
        Ok(())
    }

    fn add_variable(&mut self, symbol: Symbol) -> Result<()> {
        let data = &self.module.symbols[symbol];
        let variable = data.variable().expect("only variables wait for a place");
        let init = variable.init.as_ref().expect("only definitions wait for a place");
        if matches!(variable.space, Space::REGION | Space::PRIVATE) {
            bail!(
                data.pos,
                "'{}' is a variable in address space {}, which is not supported",
                data.name,
                variable.space.0
            );
        }
        let is_zero = init.pointers.is_empty() && init.data.iter().all(|&byte| byte == 0);
        let (usual, kind) = if variable.read_only && init.pointers.is_empty() {
            (".rodata", SectionKind::ReadOnly)
        } else if variable.read_only {
            // The loader writes the pointers.
            (".data.rel.ro", SectionKind::Writable)
        } else if is_zero && variable.section.is_none() {
            (".bss", SectionKind::Zeroed)
        } else {
            (".data", SectionKind::Writable)
        };
        let index = self.section(variable.section.as_deref().unwrap_or(usual), kind);
        if index > MAX_SECTIONS {
            bail!(data.pos, "the variables name more than {MAX_SECTIONS} sections");
        }
        let section = &mut self.object.sections[index];
        let max_bytes = if kind == SectionKind::Zeroed { MAX_ZEROED_BYTES } else { MAX_STORED_BYTES };
        if (section.size() + u64::from(variable.align)).saturating_add(variable.bytes) > max_bytes {
            bail!(data.pos, "'{}' makes the section {} larger than {max_bytes} bytes", data.name, section.name);
        }
        // Scalar loads read whole dwords, so a variable starts at one and the section ends at one.
        let at = section.reserve(variable.bytes.max(1).next_multiple_of(4), variable.align.max(4).into());
        if !is_zero {
            section.data[at as usize..][..init.data.len()].copy_from_slice(&init.data);
        }
        self.define(symbol, SymbolKind::Object, Place::In(index, at), variable.bytes);
        for pointer in &init.pointers {
            let target = &self.module.symbols[pointer.symbol];
            if target.variable().is_some_and(|variable| variable.space == Space::LOCAL) {
                bail!(
                    data.pos,
                    "'{}' starts with the address of '{}', but LDS has none until a launch",
                    data.name,
                    target.name
                );
            }
            let (offset, symbol) = (at + pointer.offset, self.symbol(pointer.symbol));
            let relocation = Relocation { offset, kind: RelocationKind::Abs64, symbol, addend: pointer.addend };
            self.object.sections[index].relocations.push(relocation);
        }
        Ok(())
    }
}
