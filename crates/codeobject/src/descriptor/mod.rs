//! The kernel descriptor: the 64 bytes from which the hardware sets up a kernel's waves under HSA.
//!
//! Mesa has the same settings in a [`KernelHeader`], and other drivers in [`crate::config_pairs`].

pub(crate) mod field;
mod header;

use wavec_abi::{FunctionAbi, KernelInputs, Platform, Role, Special, Specials, Usage};
use wavec_ir::{Attributes, Convention, Denormals, Os};
use wavec_isa::{Feature, Target};

use field::{Field, Member};
pub use header::KernelHeader;

// The byte offset of each member.
const GROUP_SEGMENT_FIXED_SIZE: usize = 0;
const PRIVATE_SEGMENT_FIXED_SIZE: usize = 4;
const KERNARG_SIZE: usize = 8;
const RSRC3: usize = 44;
const RSRC1: usize = 48;
const RSRC2: usize = 52;
const PROPERTIES_AND_PRELOAD: usize = 56;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub kernarg_bytes: u32,
    pub(crate) rsrc3: u32,
    pub(crate) rsrc1: u32,
    pub(crate) rsrc2: u32,
    pub(crate) properties: u16,
    pub(crate) preload: u16,
}

impl Descriptor {
    pub const BYTES: usize = 64;
    /// Where it holds the distance from itself to the code.
    pub(crate) const ENTRY_FIELD: u64 = 16;

    /// For a kernel or a compute shader.
    pub(crate) fn new(
        platform: Platform,
        function: &FunctionAbi,
        attributes: &Attributes,
        usage: &Usage,
        code_bytes: u32,
    ) -> Descriptor {
        let target = function.target;
        let (mut inputs, kernarg_bytes) = match &function.role {
            Role::Kernel { inputs, kernargs } => (*inputs, kernargs.size),
            Role::Shader(shader) => {
                let enabled = Specials::of(function.inputs.iter().map(|(special, _)| special));
                (KernelInputs { enabled, user_sgprs: shader.user_sgprs, preloaded: 0 }, 0)
            }
            Role::Callable => unreachable!("only entry points are launched"),
        };
        inputs.enabled.set(Special::WaveOffset, usage.needs_scratch());
        let mut descriptor = Descriptor {
            lds_bytes: function.lds_bytes,
            scratch_bytes: usage.stack_bytes as u32,
            kernarg_bytes,
            ..Descriptor::with_register_counts(target, usage)
        };
        descriptor.set_inputs(inputs);
        descriptor.set_modes(function, attributes);
        descriptor.set(field::WAVEFRONT_SIZE32, target.wave_size() == 32);
        if platform.os != Os::Hsa {
            // HSA's runtime fills this in from the dispatch packet.
            descriptor.set(field::LDS_BLOCKS, function.lds_bytes.div_ceil(target.lds_granule()));
        } else if platform.version > 4 {
            descriptor.set(field::USES_DYNAMIC_STACK, usage.has_dynamic_stack());
        }
        if let Some(prefetch) = field::inst_pref_size(target) {
            descriptor.set(prefetch, code_bytes.div_ceil(field::INST_PREF_GRANULE).min(prefetch.max_value()));
        }
        descriptor
    }

    /// With every other field 0.
    pub(crate) fn with_register_counts(target: Target, usage: &Usage) -> Descriptor {
        let blocks = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        let mut descriptor = Descriptor::default();
        descriptor.set(field::VGPR_BLOCKS, blocks(usage.vgpr_count(), target.vgpr_encoding_granule()));
        if field::counts_sgprs(target) {
            descriptor.set(field::SGPR_BLOCKS, blocks(usage.sgpr_count(target), field::SGPR_GRANULE));
        }
        if target.has(Feature::Agprs) {
            descriptor.set(field::ACCUM_OFFSET, blocks(usage.first_agpr(), field::ACCUM_GRANULE));
        }
        descriptor
    }

    fn set_inputs(&mut self, inputs: KernelInputs) {
        for enable in inputs.enabled.iter().filter_map(field::enabling) {
            self.set(enable, true);
        }
        let last_axis = Special::WORK_ITEM_IDS.iter().rposition(|&id| inputs.enabled.contains(id));
        self.set(field::LAST_WORKITEM_ID, last_axis.unwrap_or(0) as u32);
        self.set(field::USER_SGPR_COUNT, inputs.user_sgprs);
        self.set(field::PRELOAD_LENGTH, inputs.preloaded);
    }

    fn set_modes(&mut self, function: &FunctionAbi, attributes: &Attributes) {
        let kept = |mode: Denormals| u32::from(!mode.flush_inputs) | u32::from(!mode.flush_outputs) << 1;
        self.set(field::FLOAT_DENORM_MODE_32, kept(attributes.f32_denormals));
        self.set(field::FLOAT_DENORM_MODE_16_64, kept(attributes.other_denormals));
        if function.target.has(Feature::IeeeMode) {
            let is_on = |key, default| attributes.get(key).map_or(default, |value| value == "true");
            self.set(field::DX10_CLAMP, is_on("amdgpu-dx10-clamp", true));
            self.set(field::IEEE_MODE, is_on("amdgpu-ieee", function.convention == Convention::Kernel));
        }
        if function.target.has(Feature::WorkgroupProcessors) {
            self.set(field::WGP_MODE, !function.target.cu_mode);
        }
        if function.target.has(Feature::MemOrderedAndFwdProgress) {
            self.set(field::MEM_ORDERED, true);
            self.set(field::FWD_PROGRESS, true);
        }
    }

    fn member(&self, member: Member) -> u32 {
        match member {
            Member::Rsrc1 => self.rsrc1,
            Member::Rsrc2 => self.rsrc2,
            Member::Rsrc3 => self.rsrc3,
            Member::Properties => self.properties.into(),
            Member::Preload => self.preload.into(),
        }
    }

    pub(crate) fn get(&self, field: Field) -> u32 {
        self.member(field.member) >> field.low & field.max_value()
    }

    pub(crate) fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub(crate) fn set(&mut self, field: Field, value: impl Into<u32>) {
        let value = value.into();
        assert!(value <= field.max_value(), "{value} does not fit its field of the descriptor");
        let bits = self.member(field.member) & !(field.max_value() << field.low) | value << field.low;
        match field.member {
            Member::Rsrc1 => self.rsrc1 = bits,
            Member::Rsrc2 => self.rsrc2 = bits,
            Member::Rsrc3 => self.rsrc3 = bits,
            Member::Properties => self.properties = bits as u16,
            Member::Preload => self.preload = bits as u16,
        }
    }

    pub fn inputs(&self) -> KernelInputs {
        let is_enabled = |special: &Special| field::enabling(*special).is_some_and(|enable| self.is_set(enable));
        let in_sgprs = Special::ALL.iter().copied().filter(is_enabled);
        let in_vgprs = Special::WORK_ITEM_IDS.into_iter().take(self.get(field::LAST_WORKITEM_ID) as usize + 1);
        KernelInputs {
            enabled: Specials::of(in_sgprs.chain(in_vgprs)),
            preloaded: self.get(field::PRELOAD_LENGTH),
            user_sgprs: self.get(field::USER_SGPR_COUNT),
        }
    }

    /// In bytes, within the kernarg segment.
    pub fn preload_offset(&self) -> u32 {
        self.get(field::PRELOAD_OFFSET) * 4
    }

    pub fn wave_size(&self) -> u32 {
        if self.is_set(field::WAVEFRONT_SIZE32) { 32 } else { 64 }
    }

    pub fn has_dynamic_stack(&self) -> bool {
        self.is_set(field::USES_DYNAMIC_STACK)
    }

    pub fn spans_workgroup_processor(&self) -> bool {
        self.is_set(field::WGP_MODE)
    }

    pub(crate) fn last_dword(&self) -> u32 {
        u32::from(self.properties) | u32::from(self.preload) << 16
    }

    /// The distance to the code is left 0.
    pub(crate) fn to_bytes(self) -> [u8; Descriptor::BYTES] {
        bytes_with(&[
            (GROUP_SEGMENT_FIXED_SIZE, self.lds_bytes),
            (PRIVATE_SEGMENT_FIXED_SIZE, self.scratch_bytes),
            (KERNARG_SIZE, self.kernarg_bytes),
            (RSRC3, self.rsrc3),
            (RSRC1, self.rsrc1),
            (RSRC2, self.rsrc2),
            (PROPERTIES_AND_PRELOAD, self.last_dword()),
        ])
    }

    pub fn from_bytes(bytes: &[u8; Descriptor::BYTES]) -> Descriptor {
        let last = dword_at(bytes, PROPERTIES_AND_PRELOAD);
        Descriptor {
            lds_bytes: dword_at(bytes, GROUP_SEGMENT_FIXED_SIZE),
            scratch_bytes: dword_at(bytes, PRIVATE_SEGMENT_FIXED_SIZE),
            kernarg_bytes: dword_at(bytes, KERNARG_SIZE),
            rsrc3: dword_at(bytes, RSRC3),
            rsrc1: dword_at(bytes, RSRC1),
            rsrc2: dword_at(bytes, RSRC2),
            properties: last as u16,
            preload: (last >> 16) as u16,
        }
    }
}

/// Zeroes, but for these dwords at these byte offsets.
fn bytes_with<const N: usize>(dwords: &[(usize, u32)]) -> [u8; N] {
    let mut bytes = [0; N];
    for &(offset, dword) in dwords {
        bytes[offset..offset + 4].copy_from_slice(&dword.to_le_bytes());
    }
    bytes
}

fn dword_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[offset / 4])
}
