//! The note that describes an HSA object's kernels to the runtime.

use wavec_abi::Role;
use wavec_base::{Result, share_out};
use wavec_elf::SectionKind;
use wavec_ir::Symbol;

use super::{Builder, CompiledModule};
use crate::metadata::metadata_note;
use crate::{Descriptor, KernelMetadata, NOTE_KIND, NOTE_OWNER};

impl CompiledModule<'_> {
    /// Only a kernel has any.
    pub fn metadata(&self, symbol: Symbol, code_bytes: u32) -> Result<Option<(KernelMetadata, Descriptor)>> {
        let (data, function) = (&self.module.symbols[symbol], self.abi.function(symbol));
        let Role::Kernel { kernargs, .. } = &function.role else { return Ok(None) };
        let attributes = &data.function().expect("only functions have code").attributes;
        let (platform, usage) = (self.abi.platform, &self.usage[symbol]);
        let descriptor = Descriptor::new(platform, function, attributes, usage, code_bytes);
        let metadata = KernelMetadata::new(platform, self.module, symbol, function, kernargs, usage, &descriptor);
        Ok(Some((metadata.map_err(|error| error.or_at(data.pos))?, descriptor)))
    }
}

impl Builder<'_> {
    pub(super) fn add_metadata(&mut self, program: &CompiledModule, threads: usize) -> Result<()> {
        let kernels = share_out(&mut vec![(); threads], program.functions.iter(), |(), compiled| {
            let described = program.metadata(compiled.symbol, compiled.emitted.bytes.len() as u32)?;
            let Some((kernel, _)) = described else { return Ok(Vec::new()) };
            let aliases = program.module.symbols[compiled.symbol].aliases.iter();
            let aliases = aliases.map(|alias| kernel.renamed(&alias.name).to_msgpack());
            Ok(std::iter::once(kernel.to_msgpack()).chain(aliases).collect())
        })?;
        let kernels: Vec<_> = kernels.into_iter().flatten().collect();
        let bytes = metadata_note(self.abi.platform, program.target, self.module.printf_formats.as_deref(), &kernels);
        let note = self.section(".note", SectionKind::Note);
        self.object.sections[note].add_note(NOTE_OWNER, NOTE_KIND, &bytes);
        Ok(())
    }
}
