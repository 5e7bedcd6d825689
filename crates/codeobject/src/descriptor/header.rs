//! `amd_kernel_code_t`: the 256 bytes that Mesa expects before a kernel's code, in place of a descriptor and metadata.

use wavec_isa::Target;

use super::{Descriptor, RSRC1, RSRC2, bytes_with, dword_at, field};

// The byte offset of each dword. The two `rsrc` dwords lie where a descriptor has them.
const VERSION_MAJOR: usize = 0;
const VERSION_MINOR: usize = 4;
const MACHINE_KIND_AND_MAJOR: usize = 8;
const MACHINE_MINOR_AND_STEPPING: usize = 12;
const ENTRY_OFFSET: usize = 16;
const CODE_PROPERTIES: usize = 56;
const PRIVATE_SEGMENT_SIZE: usize = 60;
const GROUP_SEGMENT_SIZE: usize = 64;
const KERNARG_SEGMENT_SIZE: usize = 72;
const SGPR_AND_VGPR_COUNTS: usize = 84;
/// A byte each, as powers of two: the kernarg, group and private segments' alignments, and the wave size.
const ALIGNMENTS_AND_WAVE_SIZE: usize = 100;
const CALL_CONVENTION: usize = 104;

// The low half of the code properties is a descriptor's. These are in the high half.
const DWORD_PRIVATE_ELEMENTS: u32 = 1 << 17;
const IS_PTR64: u32 = 1 << 19;
const IS_DYNAMIC_CALLSTACK: u32 = 1 << 20;
const IS_XNACK_ENABLED: u32 = 1 << 22;

const MACHINE_KIND_AMDGPU: u32 = 1;
const NO_CALL_CONVENTION: u32 = u32::MAX;
const MIN_SEGMENT_ALIGN: u32 = 16;

pub struct KernelHeader {
    pub descriptor: Descriptor,
    pub has_dynamic_stack: bool,
    pub sgpr_count: u32,
    pub vgpr_count: u32,
    pub kernarg_align: u32,
}

impl KernelHeader {
    pub const BYTES: usize = 256;

    pub(crate) fn to_bytes(&self, target: Target) -> [u8; KernelHeader::BYTES] {
        let [major, minor, stepping] = target.processor().version.map(u32::from);
        let mut properties = u32::from(self.descriptor.properties) | DWORD_PRIVATE_ELEMENTS | IS_PTR64;
        if self.has_dynamic_stack {
            properties |= IS_DYNAMIC_CALLSTACK;
        }
        if target.xnack.may_be_on() {
            properties |= IS_XNACK_ENABLED;
        }
        let sizes =
            [self.kernarg_align.max(MIN_SEGMENT_ALIGN), MIN_SEGMENT_ALIGN, MIN_SEGMENT_ALIGN, target.wave_size()];
        bytes_with(&[
            (VERSION_MAJOR, 1),
            (VERSION_MINOR, 2),
            (MACHINE_KIND_AND_MAJOR, MACHINE_KIND_AMDGPU | major << 16),
            (MACHINE_MINOR_AND_STEPPING, minor | stepping << 16),
            (ENTRY_OFFSET, KernelHeader::BYTES as u32),
            (RSRC1, self.descriptor.rsrc1),
            (RSRC2, self.descriptor.rsrc2),
            (CODE_PROPERTIES, properties),
            (PRIVATE_SEGMENT_SIZE, self.descriptor.scratch_bytes),
            (GROUP_SEGMENT_SIZE, self.descriptor.lds_bytes),
            (KERNARG_SEGMENT_SIZE, self.descriptor.kernarg_bytes),
            (SGPR_AND_VGPR_COUNTS, self.sgpr_count | self.vgpr_count << 16),
            (ALIGNMENTS_AND_WAVE_SIZE, u32::from_le_bytes(sizes.map(|size| size.ilog2() as u8))),
            (CALL_CONVENTION, NO_CALL_CONVENTION),
        ])
    }

    pub fn from_bytes(bytes: &[u8; KernelHeader::BYTES]) -> KernelHeader {
        let (properties, counts) = (dword_at(bytes, CODE_PROPERTIES), dword_at(bytes, SGPR_AND_VGPR_COUNTS));
        let has_dynamic_stack = properties & IS_DYNAMIC_CALLSTACK != 0;
        let mut descriptor = Descriptor {
            lds_bytes: dword_at(bytes, GROUP_SEGMENT_SIZE),
            scratch_bytes: dword_at(bytes, PRIVATE_SEGMENT_SIZE),
            kernarg_bytes: dword_at(bytes, KERNARG_SEGMENT_SIZE),
            rsrc1: dword_at(bytes, RSRC1),
            rsrc2: dword_at(bytes, RSRC2),
            ..Descriptor::default()
        };
        let low_half = Descriptor { properties: properties as u16, ..Descriptor::default() };
        for shared in [field::USER_SGPR_ENABLES, field::WAVEFRONT_SIZE32] {
            descriptor.set(shared, low_half.get(shared));
        }
        descriptor.set(field::USES_DYNAMIC_STACK, has_dynamic_stack);
        KernelHeader {
            descriptor,
            has_dynamic_stack,
            sgpr_count: counts & 0xffff,
            vgpr_count: counts >> 16,
            kernarg_align: 1 << (bytes[ALIGNMENTS_AND_WAVE_SIZE] & 31),
        }
    }
}
