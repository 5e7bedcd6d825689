//! Kernel descriptors as `.amdhsa_kernel` blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rmpv::Value;
use wavec_abi::MAX_EXTRA_SGPRS;
use wavec_elf::{File, Place, Symbol, SymbolKind};
use wavec_isa::{Feature, Target};

use super::names::quoted;
use super::{Listing, Style};
use crate::Descriptor;
use crate::descriptor::field::{self, Field};

pub(crate) struct Kernel {
    pub place: Place,
    pub descriptor: Descriptor,
    /// From the metadata: the descriptor has them rounded up, or not at all.
    vgprs: Option<u32>,
    sgprs: Option<u32>,
}

pub(crate) fn kernels<'a>(file: &'a File, metadata: Option<&Value>) -> BTreeMap<&'a str, Kernel> {
    let listed = metadata.and_then(|metadata| metadata["amdhsa.kernels"].as_array()).into_iter().flatten();
    let listed: BTreeMap<_, _> = listed.filter_map(|entry| Some((entry[".symbol"].as_str()?, entry))).collect();
    let kernel = |symbol: &'a Symbol| {
        let name = symbol.name.strip_suffix(".kd")?;
        let descriptor = Descriptor::from_bytes(file.bytes_at(symbol, symbol.size)?.try_into().ok()?);
        let count = |key: &str| listed.get(&*symbol.name)?[key].as_u64()?.try_into().ok();
        Some((
            name,
            Kernel { place: symbol.place, descriptor, vgprs: count(".vgpr_count"), sgprs: count(".sgpr_count") },
        ))
    };
    // A variable may be named like a descriptor.
    let is_code = |symbol: &&Symbol| symbol.kind == SymbolKind::Function;
    let functions: BTreeSet<_> = file.symbols.iter().filter(is_code).map(|each| &*each.name).collect();
    file.symbols.iter().filter_map(kernel).filter(|(name, _)| functions.contains(name)).collect()
}

/// A descriptor as directives.
struct Directives {
    /// Each directive clears its field here, so the bits that remain are those that no directive covers.
    rest: Descriptor,
    lines: Vec<(&'static str, u32)>,
}

impl Directives {
    fn take(&mut self, field: Field) -> u32 {
        let value = self.rest.get(field);
        self.rest.set(field, 0u32);
        value
    }

    fn add(&mut self, name: &'static str, field: Field) {
        let value = self.take(field);
        self.lines.push((name, value));
    }

    fn of(kernel: &Kernel, target: Target, version: u32) -> Directives {
        let descriptor = kernel.descriptor;
        let lines = vec![
            ("group_segment_fixed_size", descriptor.lds_bytes),
            ("private_segment_fixed_size", descriptor.scratch_bytes),
            ("kernarg_size", descriptor.kernarg_bytes),
        ];
        let mut directives = Directives { rest: descriptor, lines };
        directives.add_register_counts(kernel, target);

        let buffer_scratch = !target.has(Feature::ArchitectedScratch);
        let (ordering, modes) = (target.has(Feature::MemOrderedAndFwdProgress), target.has(Feature::IeeeMode));
        let preloads = descriptor.preload != 0;
        let has_segment_size = descriptor.is_set(field::PRIVATE_SEGMENT_SIZE);
        let rows = [
            (true, "user_sgpr_count", field::USER_SGPR_COUNT),
            (buffer_scratch, "user_sgpr_private_segment_buffer", field::PRIVATE_SEGMENT_BUFFER),
            (true, "user_sgpr_dispatch_ptr", field::DISPATCH_PTR),
            (true, "user_sgpr_queue_ptr", field::QUEUE_PTR),
            (true, "user_sgpr_kernarg_segment_ptr", field::KERNARG_SEGMENT_PTR),
            (true, "user_sgpr_dispatch_id", field::DISPATCH_ID),
            (buffer_scratch, "user_sgpr_flat_scratch_init", field::FLAT_SCRATCH_INIT),
            (has_segment_size, "user_sgpr_private_segment_size", field::PRIVATE_SEGMENT_SIZE),
            (preloads, "user_sgpr_kernarg_preload_length", field::PRELOAD_LENGTH),
            (preloads, "user_sgpr_kernarg_preload_offset", field::PRELOAD_OFFSET),
            (target.has(Feature::Wave32), "wavefront_size32", field::WAVEFRONT_SIZE32),
            (version >= 5, "uses_dynamic_stack", field::USES_DYNAMIC_STACK),
            (buffer_scratch, "system_sgpr_private_segment_wavefront_offset", field::PRIVATE_SEGMENT),
            (!buffer_scratch, "enable_private_segment", field::PRIVATE_SEGMENT),
            (true, "system_sgpr_workgroup_id_x", field::WORKGROUP_ID_X),
            (true, "system_sgpr_workgroup_id_y", field::WORKGROUP_ID_Y),
            (true, "system_sgpr_workgroup_id_z", field::WORKGROUP_ID_Z),
            (true, "system_sgpr_workgroup_info", field::WORKGROUP_INFO),
            (true, "system_vgpr_workitem_id", field::LAST_WORKITEM_ID),
            (true, "float_round_mode_32", field::FLOAT_ROUND_MODE_32),
            (true, "float_round_mode_16_64", field::FLOAT_ROUND_MODE_16_64),
            (true, "float_denorm_mode_32", field::FLOAT_DENORM_MODE_32),
            (true, "float_denorm_mode_16_64", field::FLOAT_DENORM_MODE_16_64),
            (modes, "dx10_clamp", field::DX10_CLAMP),
            (modes, "ieee_mode", field::IEEE_MODE),
            (true, "fp16_overflow", field::FP16_OVERFLOW),
            (target.has(Feature::WorkgroupProcessors), "workgroup_processor_mode", field::WGP_MODE),
            (ordering, "memory_ordered", field::MEM_ORDERED),
            (ordering, "forward_progress", field::FWD_PROGRESS),
            (target.has(Feature::ThreadgroupSplit), "tg_split", field::TG_SPLIT),
        ];
        for (applies, name, field) in rows {
            if applies {
                directives.add(name, field);
            }
        }
        if let Some(field) = field::inst_pref_size(target) {
            directives.add("inst_pref_size", field);
        }
        directives
    }

    fn add_register_counts(&mut self, kernel: &Kernel, target: Target) {
        // The metadata's count is shown if it rounds up to the descriptor's.
        let exact = |count: Option<u32>, blocks: u32, granule: u32| {
            count.filter(|count| count.max(&1).div_ceil(granule) == blocks).unwrap_or(blocks * granule)
        };
        let vgprs = exact(kernel.vgprs, self.take(field::VGPR_BLOCKS) + 1, target.vgpr_encoding_granule());
        let sgprs = if field::counts_sgprs(target) {
            // The assembler adds the extra SGPRs back.
            exact(kernel.sgprs, self.take(field::SGPR_BLOCKS) + 1, field::SGPR_GRANULE).saturating_sub(MAX_EXTRA_SGPRS)
        } else {
            kernel.sgprs.unwrap_or(0)
        };
        self.lines.extend([("next_free_vgpr", vgprs), ("next_free_sgpr", sgprs.min(target.addressable_sgprs()))]);
        if target.has(Feature::Agprs) {
            let first_agpr = field::ACCUM_GRANULE * (self.take(field::ACCUM_OFFSET) + 1);
            self.lines.push(("accum_offset", first_agpr));
        }
    }

    /// The name and the remaining bits of each dword that has any.
    fn uncovered(&self) -> impl Iterator<Item = (&'static str, u32)> {
        let Descriptor { rsrc1, rsrc2, rsrc3, .. } = self.rest;
        let dwords = [("rsrc1", rsrc1), ("rsrc2", rsrc2), ("rsrc3", rsrc3), ("properties", self.rest.last_dword())];
        dwords.into_iter().filter(|&(_, bits)| bits != 0)
    }
}

impl Listing<'_> {
    fn directives(&self, kernel: &Kernel) -> Directives {
        let target = self.target.with_wave_size(kernel.descriptor.wave_size()).unwrap_or(self.target);
        Directives::of(kernel, target, self.code_object_version().unwrap_or(0))
    }

    /// Source text may use directives only if they assemble to the same bytes.
    pub(crate) fn can_describe(&self, kernel: &Kernel) -> bool {
        self.style == Style::Annotated
            || kernel.descriptor.wave_size() == self.target.wave_size()
                && self.directives(kernel).uncovered().next().is_none()
    }

    pub(crate) fn descriptor(&mut self, name: &str) {
        let directives = self.directives(&self.kernels[name]);
        _ = writeln!(self.out, "\n\t.amdhsa_kernel {}", quoted(name));
        for (directive, value) in &directives.lines {
            _ = writeln!(self.out, "\t\t.amdhsa_{directive} {value}");
        }
        for (dword, bits) in directives.uncovered() {
            _ = writeln!(self.out, "\t\t; also set in {dword}: {bits:#x}");
        }
        self.out.push_str("\t.end_amdhsa_kernel\n");
    }
}
