//! How many registers a function may use, from its attributes.

use wavec_base::Result;
use wavec_ir::{Attributes, Convention, Stage};
use wavec_isa::{Budget, Feature, Target};

use crate::FunctionAbi;
use crate::platform::attribute_numbers;

/// On gfx9, VCC, the XNACK mask and FLAT_SCRATCH come out of a wave's SGPRs.
pub const MAX_EXTRA_SGPRS: u32 = 6;
/// SGPRs and VGPRs. The calling convention itself takes this many, so an attribute cannot ask for fewer.
const MIN_WITH_CALLS: (u32, u32) = (56, 48);
const MIN_WITHOUT_CALLS: (u32, u32) = (24, 8);

pub(crate) fn max_workgroup_size(target: Target, convention: Convention, attributes: &Attributes) -> u32 {
    let usual = match convention {
        Convention::Shader(stage) if stage != Stage::Compute => target.wave_size(),
        _ => Attributes::MAX_WORKGROUP_SIZE,
    };
    let valid = |&(min, max): &(u32, u32)| (1..=max).contains(&min) && max <= Attributes::MAX_WORKGROUP_SIZE;
    attributes.workgroup_size.filter(valid).map_or(usual, |(_, max)| max)
}

impl FunctionAbi {
    /// Lowers the budget, though not below what the convention itself takes.
    pub fn limit_registers(&mut self, sgprs: Option<u32>, vgprs: Option<u32>) {
        let (min_sgprs, min_vgprs) = min_registers(self.convention, !self.callees.is_empty());
        self.budget.sgprs = clamp_request(sgprs, min_sgprs, self.budget.sgprs);
        self.budget.vgprs = clamp_request(vgprs, min_vgprs, self.budget.vgprs);
    }
}

fn min_registers(convention: Convention, has_calls: bool) -> (u32, u32) {
    if has_calls || !convention.is_entry() { MIN_WITH_CALLS } else { MIN_WITHOUT_CALLS }
}

/// 0 means no limit.
fn clamp_request(asked: Option<u32>, min: u32, max: u32) -> u32 {
    asked.filter(|&it| it != 0).map_or(max, |it| it.max(min).min(max))
}

/// A workgroup must fit, and within that the attributes are obeyed.
pub(crate) fn budget(
    target: Target,
    convention: Convention,
    attributes: &Attributes,
    lds_bytes: u32,
    has_calls: bool,
) -> Result<Budget> {
    let workgroup_size = max_workgroup_size(target, convention, attributes);
    let needed_waves = target.min_waves(workgroup_size);
    let reachable = target.waves_for_workgroup(workgroup_size, lds_bytes).max(needed_waves);
    // 0 means no limit.
    let [min, max] =
        attribute_numbers(attributes, "amdgpu-waves-per-eu")?.map(|waves| waves.filter(|&waves| waves != 0));
    let waves = min.filter(|&min| min <= target.max_waves()).unwrap_or(0).clamp(needed_waves, reachable);
    let max_waves = max.unwrap_or(reachable).clamp(waves, reachable);

    let (min_sgprs, min_vgprs) = min_registers(convention, has_calls);
    let extras = if target.has(Feature::FlatScratchSgprs) { MAX_EXTRA_SGPRS } else { 2 };
    let [asked_sgprs] = attribute_numbers(attributes, "amdgpu-num-sgpr")?;
    let [asked_vgprs] = attribute_numbers(attributes, "amdgpu-num-vgpr")?;
    // Where AGPRs share the file, the attribute counts one half of it.
    let files = 1 + u32::from(target.has(Feature::Agprs));
    Ok(Budget {
        sgprs: (clamp_request(asked_sgprs, min_sgprs + extras, target.max_sgprs(waves)) - extras)
            .min(target.addressable_sgprs()),
        vgprs: clamp_request(asked_vgprs.map(|count| count.saturating_mul(files)), min_vgprs, target.max_vgprs(waves)),
        save_agprs: if convention.is_entry() { 0 } else { save_agprs(target, attributes) },
        max_waves,
    })
}

/// The AGPRs that a kernel leaves to its callees, to save registers without scratch: one run of callee-saved VGPRs.
pub(crate) fn save_agprs(target: Target, attributes: &Attributes) -> u32 {
    if leaves_half_to_agprs(target, attributes) { 8 } else { 0 }
}

/// The AGPRs that a function from another object may use, if it was compiled with no attributes.
pub(crate) fn foreign_agprs(target: Target, attributes: &Attributes) -> u32 {
    let whole = target.max_vgprs(target.min_waves(Attributes::MAX_WORKGROUP_SIZE));
    if leaves_half_to_agprs(target, attributes) { whole / 2 } else { 0 }
}

/// Whether LLVM sets half of the function's vector registers aside as AGPRs. Code that is linked with its code must
/// leave that half alone, as one kernel draws the line for all its callees.
pub(crate) fn leaves_half_to_agprs(target: Target, attributes: &Attributes) -> bool {
    target.has(Feature::Agprs)
        && attributes.get("amdgpu-agpr-alloc") != Some("0")
        && attributes.get("amdgpu-no-agpr").is_none()
}
