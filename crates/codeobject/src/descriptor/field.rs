//! The bit fields of a kernel descriptor. The writer, the reader and the listing all go by these.
//!
//! Source: LLVM's "User Guide for AMDGPU Backend", section "Kernel Descriptor", and `AMDHSAKernelDescriptor.h`.

use wavec_abi::Special;
use wavec_isa::{Generation, Target};

/// The member of [`super::Descriptor`] that holds a field.
#[derive(Clone, Copy)]
pub(super) enum Member {
    Rsrc1,
    Rsrc2,
    Rsrc3,
    Properties,
    Preload,
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(super) member: Member,
    pub(super) low: u32,
    width: u32,
}

impl Field {
    const fn new(member: Member, low: u32, width: u32) -> Field {
        Field { member, low, width }
    }

    pub const fn max_value(self) -> u32 {
        (1 << self.width) - 1
    }
}

/// The number of granules of registers, less one.
pub const VGPR_BLOCKS: Field = Field::new(Member::Rsrc1, 0, 6);
pub const SGPR_BLOCKS: Field = Field::new(Member::Rsrc1, 6, 4);
pub const FLOAT_ROUND_MODE_32: Field = Field::new(Member::Rsrc1, 12, 2);
pub const FLOAT_ROUND_MODE_16_64: Field = Field::new(Member::Rsrc1, 14, 2);
/// The low bit keeps denormal inputs, and the high bit denormal results.
pub const FLOAT_DENORM_MODE_32: Field = Field::new(Member::Rsrc1, 16, 2);
pub const FLOAT_DENORM_MODE_16_64: Field = Field::new(Member::Rsrc1, 18, 2);
pub const DX10_CLAMP: Field = Field::new(Member::Rsrc1, 21, 1);
pub const IEEE_MODE: Field = Field::new(Member::Rsrc1, 23, 1);
pub const FP16_OVERFLOW: Field = Field::new(Member::Rsrc1, 26, 1);
/// A workgroup may spread over both compute units of a workgroup processor.
pub const WGP_MODE: Field = Field::new(Member::Rsrc1, 29, 1);
/// Loads of all kinds return in order.
pub const MEM_ORDERED: Field = Field::new(Member::Rsrc1, 30, 1);
/// The oldest wave runs first.
pub const FWD_PROGRESS: Field = Field::new(Member::Rsrc1, 31, 1);

/// Switches scratch on, and asks for the wave's offset in it where that comes in an SGPR.
pub const PRIVATE_SEGMENT: Field = Field::new(Member::Rsrc2, 0, 1);
pub const USER_SGPR_COUNT: Field = Field::new(Member::Rsrc2, 1, 5);
pub const WORKGROUP_ID_X: Field = Field::new(Member::Rsrc2, 7, 1);
pub const WORKGROUP_ID_Y: Field = Field::new(Member::Rsrc2, 8, 1);
pub const WORKGROUP_ID_Z: Field = Field::new(Member::Rsrc2, 9, 1);
pub const WORKGROUP_INFO: Field = Field::new(Member::Rsrc2, 10, 1);
/// The last axis whose work-item id arrives: 0 for x, 2 for z.
pub const LAST_WORKITEM_ID: Field = Field::new(Member::Rsrc2, 11, 2);
pub const LDS_BLOCKS: Field = Field::new(Member::Rsrc2, 15, 9);

/// Where the AGPRs start in the file that they share with the VGPRs, in granules, less one.
pub const ACCUM_OFFSET: Field = Field::new(Member::Rsrc3, 0, 6);
pub const TG_SPLIT: Field = Field::new(Member::Rsrc3, 16, 1);

pub const PRIVATE_SEGMENT_BUFFER: Field = Field::new(Member::Properties, 0, 1);
pub const DISPATCH_PTR: Field = Field::new(Member::Properties, 1, 1);
pub const QUEUE_PTR: Field = Field::new(Member::Properties, 2, 1);
pub const KERNARG_SEGMENT_PTR: Field = Field::new(Member::Properties, 3, 1);
pub const DISPATCH_ID: Field = Field::new(Member::Properties, 4, 1);
pub const FLAT_SCRATCH_INIT: Field = Field::new(Member::Properties, 5, 1);
pub const PRIVATE_SEGMENT_SIZE: Field = Field::new(Member::Properties, 6, 1);
/// The seven above.
pub const USER_SGPR_ENABLES: Field = Field::new(Member::Properties, 0, 7);
pub const WAVEFRONT_SIZE32: Field = Field::new(Member::Properties, 10, 1);
pub const USES_DYNAMIC_STACK: Field = Field::new(Member::Properties, 11, 1);

/// Both count dwords of the kernarg segment.
pub const PRELOAD_LENGTH: Field = Field::new(Member::Preload, 0, 7);
pub const PRELOAD_OFFSET: Field = Field::new(Member::Preload, 7, 9);

pub const SGPR_GRANULE: u32 = 8;
pub const ACCUM_GRANULE: u32 = 4;
pub const INST_PREF_GRANULE: u32 = 128;

/// Whether [`SGPR_BLOCKS`] exists. Later generations give every wave all of its SGPRs.
pub fn counts_sgprs(target: Target) -> bool {
    target.generation() == Generation::Gfx9
}

/// How much code to prefetch at launch.
pub fn inst_pref_size(target: Target) -> Option<Field> {
    match target.generation() {
        Generation::Gfx9 | Generation::Gfx10 => None,
        Generation::Gfx11 => Some(Field::new(Member::Rsrc3, 4, 6)),
        Generation::Gfx12 => Some(Field::new(Member::Rsrc3, 4, 8)),
    }
}

/// The bit that asks for an input in SGPRs.
pub fn enabling(special: Special) -> Option<Field> {
    match special {
        Special::ScratchResource => Some(PRIVATE_SEGMENT_BUFFER),
        Special::DispatchPtr => Some(DISPATCH_PTR),
        Special::QueuePtr => Some(QUEUE_PTR),
        Special::KernargPtr => Some(KERNARG_SEGMENT_PTR),
        Special::DispatchId => Some(DISPATCH_ID),
        Special::FlatScratchInit => Some(FLAT_SCRATCH_INIT),
        Special::PrivateSegmentSize => Some(PRIVATE_SEGMENT_SIZE),
        Special::WorkgroupIdX => Some(WORKGROUP_ID_X),
        Special::WorkgroupIdY => Some(WORKGROUP_ID_Y),
        Special::WorkgroupIdZ => Some(WORKGROUP_ID_Z),
        Special::WorkgroupInfo => Some(WORKGROUP_INFO),
        Special::WaveOffset => Some(PRIVATE_SEGMENT),
        Special::WorkItemIdX | Special::WorkItemIdY | Special::WorkItemIdZ => None,
        Special::ImplicitBufferPtr | Special::ImplicitArgPtr | Special::LdsKernelId => None,
    }
}
