//! Kernel descriptors as `.amdhsa_kernel` blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rmpv::Value;
use wavec_abi::Descriptor;
use wavec_elf::{File, Place, Symbol, SymbolKind};
use wavec_isa::{Feature, Generation, Target};

use crate::names::quoted;
use crate::{Listing, Style};

/// What the assembler adds on gfx9 for VCC, the XNACK mask and FLAT_SCRATCH.
const EXTRA_SGPRS: u32 = 6;
const SGPR_GRANULE: u32 = 8;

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
        let name = symbol.name.strip_suffix(".kd").filter(|_| symbol.size == Descriptor::BYTES as u64)?;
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

/// Takes bit fields out of a descriptor, so that what is left shows what no directive covers.
struct Fields {
    rest: [u32; 4],
    directives: Vec<(&'static str, u32)>,
}

const RSRC1: usize = 0;
const RSRC2: usize = 1;
const RSRC3: usize = 2;
/// The properties, and above them the preloading.
const FLAGS: usize = 3;

impl Fields {
    fn take(&mut self, word: usize, low: u32, width: u32) -> u32 {
        let mask = ((1 << width) - 1) << low;
        let value = (self.rest[word] & mask) >> low;
        self.rest[word] &= !mask;
        value
    }

    fn of(kernel: &Kernel, target: Target, version: u32) -> Fields {
        let Descriptor { lds_bytes, scratch_bytes, kernarg_bytes, rsrc1, rsrc2, rsrc3, properties, preload } =
            kernel.descriptor;
        let sizes = ["group_segment_fixed_size", "private_segment_fixed_size", "kernarg_size"];
        let directives = sizes.into_iter().zip([lds_bytes, scratch_bytes, kernarg_bytes]).collect();
        let mut fields =
            Fields { rest: [rsrc1, rsrc2, rsrc3, u32::from(properties) | u32::from(preload) << 16], directives };
        fields.registers(kernel, target);

        let (generation, buffer) = (target.generation(), !target.has(Feature::ArchitectedScratch));
        let (rdna, modes, preloads) = (target.has(Feature::Wave32), target.has(Feature::IeeeMode), preload != 0);
        let rows = [
            (true, "user_sgpr_count", RSRC2, 1, 5),
            (buffer, "user_sgpr_private_segment_buffer", FLAGS, 0, 1),
            (true, "user_sgpr_dispatch_ptr", FLAGS, 1, 1),
            (true, "user_sgpr_queue_ptr", FLAGS, 2, 1),
            (true, "user_sgpr_kernarg_segment_ptr", FLAGS, 3, 1),
            (true, "user_sgpr_dispatch_id", FLAGS, 4, 1),
            (buffer, "user_sgpr_flat_scratch_init", FLAGS, 5, 1),
            (properties & 1 << 6 != 0, "user_sgpr_private_segment_size", FLAGS, 6, 1),
            (preloads, "user_sgpr_kernarg_preload_length", FLAGS, 16, 7),
            (preloads, "user_sgpr_kernarg_preload_offset", FLAGS, 23, 9),
            (rdna, "wavefront_size32", FLAGS, 10, 1),
            (version >= 5, "uses_dynamic_stack", FLAGS, 11, 1),
            (buffer, "system_sgpr_private_segment_wavefront_offset", RSRC2, 0, 1),
            (!buffer, "enable_private_segment", RSRC2, 0, 1),
            (true, "system_sgpr_workgroup_id_x", RSRC2, 7, 1),
            (true, "system_sgpr_workgroup_id_y", RSRC2, 8, 1),
            (true, "system_sgpr_workgroup_id_z", RSRC2, 9, 1),
            (true, "system_sgpr_workgroup_info", RSRC2, 10, 1),
            (true, "system_vgpr_workitem_id", RSRC2, 11, 2),
            (true, "float_round_mode_32", RSRC1, 12, 2),
            (true, "float_round_mode_16_64", RSRC1, 14, 2),
            (true, "float_denorm_mode_32", RSRC1, 16, 2),
            (true, "float_denorm_mode_16_64", RSRC1, 18, 2),
            (modes, "dx10_clamp", RSRC1, 21, 1),
            (modes, "ieee_mode", RSRC1, 23, 1),
            (true, "fp16_overflow", RSRC1, 26, 1),
            (rdna, "workgroup_processor_mode", RSRC1, 29, 1),
            (rdna, "memory_ordered", RSRC1, 30, 1),
            (rdna, "forward_progress", RSRC1, 31, 1),
            (target.has(Feature::Agprs), "tg_split", RSRC3, 16, 1),
            (generation == Generation::Gfx11, "inst_pref_size", RSRC3, 4, 6),
            (generation == Generation::Gfx12, "inst_pref_size", RSRC3, 4, 8),
        ];
        for (_, name, word, low, width) in rows.into_iter().filter(|row| row.0) {
            let value = fields.take(word, low, width);
            fields.directives.push((name, value));
        }
        fields
    }

    fn registers(&mut self, kernel: &Kernel, target: Target) {
        let exact = |count: Option<u32>, blocks: u32, granule: u32| {
            count.filter(|count| count.max(&1).div_ceil(granule) == blocks).unwrap_or(blocks * granule)
        };
        let vgprs = exact(kernel.vgprs, self.take(RSRC1, 0, 6) + 1, target.vgpr_encoding_granule());
        let sgprs = match target.generation() {
            Generation::Gfx9 => {
                exact(kernel.sgprs, self.take(RSRC1, 6, 4) + 1, SGPR_GRANULE).saturating_sub(EXTRA_SGPRS)
            }
            _ => kernel.sgprs.unwrap_or(0),
        };
        self.directives.extend([("next_free_vgpr", vgprs), ("next_free_sgpr", sgprs.min(target.addressable_sgprs()))]);
        if target.has(Feature::Agprs) {
            let first_agpr = 4 * (self.take(RSRC3, 0, 6) + 1);
            self.directives.push(("accum_offset", first_agpr));
        }
    }
}

impl Listing<'_> {
    fn fields(&self, kernel: &Kernel) -> Fields {
        let target = self.target.with_wave_size(kernel.descriptor.wave_size()).unwrap_or(self.target);
        Fields::of(kernel, target, self.code_object_version().unwrap_or(0))
    }

    pub(crate) fn can_describe(&self, kernel: &Kernel) -> bool {
        self.style == Style::Annotated
            || kernel.descriptor.wave_size() == self.target.wave_size() && self.fields(kernel).rest == [0; 4]
    }

    pub(crate) fn descriptor(&mut self, name: &str) {
        let fields = self.fields(&self.kernels[name]);
        _ = writeln!(self.out, "\n\t.amdhsa_kernel {}", quoted(name));
        for (directive, value) in fields.directives {
            _ = writeln!(self.out, "\t\t.amdhsa_{directive} {value}");
        }
        for (word, bits) in ["rsrc1", "rsrc2", "rsrc3", "properties"].into_iter().zip(fields.rest) {
            if bits != 0 {
                _ = writeln!(self.out, "\t\t; also set in {word}: {bits:#x}");
            }
        }
        self.out.push_str("\t.end_amdhsa_kernel\n");
    }
}
