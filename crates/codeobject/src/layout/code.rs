//! Lays functions out, and describes each entry point to its launcher.

use wavec_abi::{FunctionAbi, Role, Usage};
use wavec_base::IdVec;
use wavec_elf::{self as elf, Place, Relocation, RelocationKind, Section, SectionKind, SymbolKind, Visibility};
use wavec_ir::{Attributes, Os, Symbol};
use wavec_isa::Target;
use wavec_mir::RelocKind;

use super::{Builder, CompiledFunction, undefined_symbol};
use crate::{Descriptor, KernelHeader, config_pairs};

const ENTRY_ALIGN: usize = 256;
/// `s_nop 0`, which is the same on every processor.
const NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();

fn pad(text: &mut Section, align: usize, more: usize, fill: [u8; 4]) {
    let end = text.data.len().next_multiple_of(align) + more;
    text.data.extend(fill.iter().cycle().take(end - text.data.len()));
    text.align = text.align.max(align as u64);
}

fn relocation_kind(kind: RelocKind) -> RelocationKind {
    match kind {
        RelocKind::RelativeLow => RelocationKind::Rel32Lo,
        RelocKind::RelativeHigh => RelocationKind::Rel32Hi,
        RelocKind::GotLow => RelocationKind::GotPcRel32Lo,
        RelocKind::GotHigh => RelocationKind::GotPcRel32Hi,
        RelocKind::AbsoluteLow => RelocationKind::Abs32Lo,
        RelocKind::AbsoluteHigh => RelocationKind::Abs32Hi,
    }
}

impl<'a> Builder<'a> {
    /// Returns where in `.text` each function's code starts.
    pub(super) fn add_functions(
        &mut self,
        target: Target,
        functions: &[CompiledFunction],
        usage: &IdVec<Symbol, Usage>,
    ) -> Vec<u64> {
        let (module, abi, platform) = (self.module, self.abi, self.abi.platform);
        let text = self.section(".text", SectionKind::Code);
        self.object.sections[text]
            .data
            .reserve(functions.iter().map(|each| each.emitted.bytes.len() + ENTRY_ALIGN).sum());
        pad(&mut self.object.sections[text], NOP.len(), 0, NOP);
        let mut starts = Vec::new();
        for compiled in functions {
            let (data, function) = (&module.symbols[compiled.symbol], abi.function(compiled.symbol));
            let (attributes, usage) =
                (&data.function().expect("only functions have code").attributes, &usage[compiled.symbol]);
            let code_bytes = compiled.emitted.bytes.len() as u32;
            let descriptor = || Descriptor::new(platform, function, attributes, usage, code_bytes);
            let header = match (&function.role, platform.os) {
                (Role::Kernel { kernargs, .. }, Os::Mesa) => {
                    let header = KernelHeader {
                        descriptor: descriptor(),
                        has_dynamic_stack: usage.has_dynamic_stack(),
                        sgpr_count: usage.sgpr_count(function.target),
                        vgpr_count: usage.vgpr_count(),
                        kernarg_align: kernargs.align,
                    };
                    header.to_bytes(function.target).to_vec()
                }
                _ => Vec::new(),
            };
            pad(&mut self.object.sections[text], NOP.len().max(attributes.align.unwrap_or(1) as usize), 0, NOP);
            starts.push(self.add_code(text, compiled, &header));
            let names = self.add_aliases(compiled.symbol);
            if platform.os != Os::Hsa {
                self.add_config(function, attributes, usage);
            } else if matches!(function.role, Role::Kernel { .. }) {
                for code in names {
                    self.add_descriptor(code, &descriptor());
                }
            }
        }
        if platform.os == Os::Hsa
            && !functions.is_empty()
            && let Some(padding) = wavec_postra::text_padding(target)
        {
            pad(&mut self.object.sections[text], padding.align, padding.bytes, padding.fill);
        }
        starts
    }

    fn add_code(&mut self, text: usize, compiled: &CompiledFunction, header: &[u8]) -> u64 {
        let section = &mut self.object.sections[text];
        if self.abi.function(compiled.symbol).convention.is_entry() {
            pad(section, ENTRY_ALIGN, 0, NOP);
        }
        let at = section.size();
        section.data.extend_from_slice(header);
        let start = section.size();
        section.data.extend_from_slice(&compiled.emitted.bytes);
        let (kind, size) =
            (if header.is_empty() { SymbolKind::Function } else { SymbolKind::HeadedKernel }, section.size() - at);
        self.define(compiled.symbol, kind, Place::In(text, at), size);
        for each in &compiled.emitted.relocations {
            let (kind, symbol) =
                (relocation_kind(each.reloc.kind), self.symbol(Symbol::new(each.reloc.symbol as usize)));
            let relocation = Relocation { offset: start + u64::from(each.offset), kind, symbol, addend: each.addend };
            self.object.sections[text].relocations.push(relocation);
        }
        start
    }

    /// Returns the index of the function's own symbol, and of each alias's.
    fn add_aliases(&mut self, function: Symbol) -> Vec<usize> {
        let mut indices = vec![self.symbol(function)];
        let elf::Symbol { place, size, kind, .. } = self.object.symbols[indices[0]];
        for alias in &self.module.symbols[function].aliases {
            let named = undefined_symbol(&alias.name, alias.linkage, alias.visibility);
            indices.push(self.object.add_symbol(elf::Symbol { place, size, kind, ..named }));
        }
        indices
    }

    /// `code` is the index of the kernel's symbol.
    fn add_descriptor(&mut self, code: usize, descriptor: &Descriptor) {
        let (rodata, size) = (self.section(".rodata", SectionKind::ReadOnly), Descriptor::BYTES as u64);
        let section = &mut self.object.sections[rodata];
        let at = section.reserve(size, size);
        section.data[at as usize..].copy_from_slice(&descriptor.to_bytes());
        let (offset, addend) = (at + Descriptor::ENTRY_FIELD, Descriptor::ENTRY_FIELD as i64);
        section.relocations.push(Relocation { offset, kind: RelocationKind::Rel64, symbol: code, addend });

        let code = &mut self.object.symbols[code];
        let name = format!("{}.kd", code.name).into();
        let symbol = elf::Symbol { name, place: Place::In(rodata, at), size, kind: SymbolKind::Object, ..*code };
        // A linker can fill the distance in only if no other object may take the code's place.
        if code.visibility == Visibility::Default {
            code.visibility = Visibility::Protected;
        }
        self.object.add_symbol(symbol);
    }

    fn add_config(&mut self, function: &FunctionAbi, attributes: &Attributes, usage: &Usage) {
        let config = self.section(".AMDGPU.config", SectionKind::Unloaded);
        let pairs = config_pairs(self.abi.platform, function, attributes, usage);
        let dwords = pairs.into_iter().flat_map(|(register, value)| [register, value]);
        self.object.sections[config].data.extend(dwords.flat_map(u32::to_le_bytes));
    }
}
