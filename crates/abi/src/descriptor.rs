//! What the hardware reads to launch a kernel: HSA's 64-byte descriptor, and the 256-byte header that Mesa has instead.

use wavec_ir::{Attributes, Convention, Denormals, Os};
use wavec_isa::{Feature, Generation, Target};

use crate::{FunctionAbi, KernelInputs, Platform, Role, Special, Specials, Usage};

/// The size of `amd_kernel_code_t`.
pub const HEADER_BYTES: usize = 256;

const WAVE32: u16 = 1 << 10;
const DYNAMIC_STACK: u16 = 1 << 11;
const WORKGROUP_PROCESSOR_MODE: u32 = 1 << 29;
const SGPR_GRANULE: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub kernarg_bytes: u32,
    pub rsrc3: u32,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub properties: u16,
    /// The count of preloaded dwords in bits 6:0, and the first one's number in 15:7.
    pub preload: u16,
}

/// The register counts of `rsrc1`.
pub(crate) fn granules(target: Target, usage: &Usage) -> u32 {
    let blocks = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
    let sgprs =
        if target.generation() == Generation::Gfx9 { blocks(usage.sgpr_count(target), SGPR_GRANULE) } else { 0 };
    blocks(usage.vgpr_count(), target.vgpr_encoding_granule()) | sgprs << 6
}

fn mode_bits(function: &FunctionAbi, attributes: &Attributes) -> u32 {
    let kept = |mode: Denormals| u32::from(!mode.flush_inputs) | u32::from(!mode.flush_outputs) << 1;
    let mut bits = kept(attributes.f32_denormals) << 16 | kept(attributes.other_denormals) << 18;
    if function.target.has(Feature::IeeeMode) {
        let is_on = |key, usual| u32::from(attributes.get(key).map_or(usual, |value| value == "true"));
        bits |= is_on("amdgpu-dx10-clamp", true) << 21
            | is_on("amdgpu-ieee", function.convention == Convention::Kernel) << 23;
    }
    if function.target.has(Feature::Wave32) {
        // Memory returns in order, and the oldest wave runs first.
        bits |= 3 << 30 | if function.target.cu_mode { 0 } else { WORKGROUP_PROCESSOR_MODE };
    }
    bits
}

/// The low bit and the largest value of the field of `rsrc3` that says how much code to prefetch.
fn prefetch_field(target: Target) -> Option<(u32, u32)> {
    match target.generation() {
        Generation::Gfx9 | Generation::Gfx10 => None,
        Generation::Gfx11 => Some((4, 63)),
        Generation::Gfx12 => Some((4, 255)),
    }
}

impl Descriptor {
    pub const BYTES: usize = 64;
    /// Where it holds the distance from itself to the code.
    pub const ENTRY_FIELD: u64 = 16;

    /// For a kernel or a compute shader.
    pub fn new(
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
        let (mut properties, mut rsrc2) = inputs.words();
        if target.wave_size() == 32 {
            properties |= WAVE32;
        }
        if platform.os != Os::Hsa {
            // HSA's runtime fills this in from the packet.
            rsrc2 |= function.lds_bytes.div_ceil(target.lds_granule()) << 15;
        } else if usage.has_dynamic_stack() && platform.version > 4 {
            properties |= DYNAMIC_STACK;
        }
        let rsrc3 = match prefetch_field(target) {
            Some((low, most)) => code_bytes.div_ceil(128).min(most) << low,
            None if target.has(Feature::Agprs) => usage.first_agpr() / 4 - 1,
            None => 0,
        };
        Descriptor {
            lds_bytes: function.lds_bytes,
            scratch_bytes: usage.stack_bytes as u32,
            kernarg_bytes,
            rsrc3,
            rsrc1: granules(target, usage) | mode_bits(function, attributes),
            rsrc2,
            properties,
            preload: inputs.preloaded as u16,
        }
    }

    pub fn inputs(&self) -> KernelInputs {
        KernelInputs::from_words(self.properties, self.rsrc2, u32::from(self.preload & 0x7f))
    }

    /// In bytes, within the kernarg segment.
    pub fn preload_offset(&self) -> u32 {
        u32::from(self.preload >> 7) * 4
    }

    pub fn wave_size(&self) -> u32 {
        if self.properties & WAVE32 != 0 { 32 } else { 64 }
    }

    pub fn has_dynamic_stack(&self) -> bool {
        self.properties & DYNAMIC_STACK != 0
    }

    pub fn spans_workgroup_processor(&self) -> bool {
        self.rsrc1 & WORKGROUP_PROCESSOR_MODE != 0
    }

    /// The distance to the code is left 0.
    pub fn to_bytes(&self) -> [u8; Descriptor::BYTES] {
        let last = u32::from(self.properties) | u32::from(self.preload) << 16;
        let sizes = [(0, self.lds_bytes), (4, self.scratch_bytes), (8, self.kernarg_bytes)];
        with_words(sizes.into_iter().chain([(44, self.rsrc3), (48, self.rsrc1), (52, self.rsrc2), (56, last)]))
    }

    pub fn from_bytes(bytes: &[u8; Descriptor::BYTES]) -> Descriptor {
        let [lds_bytes, scratch_bytes, kernarg_bytes, rsrc3, rsrc1, rsrc2, last] =
            words(bytes, [0, 4, 8, 44, 48, 52, 56]);
        let (properties, preload) = (last as u16, (last >> 16) as u16);
        Descriptor { lds_bytes, scratch_bytes, kernarg_bytes, rsrc3, rsrc1, rsrc2, properties, preload }
    }

    /// The same as an `amd_kernel_code_t`.
    pub fn to_header(&self, target: Target, usage: &Usage, kernarg_align: u32) -> [u8; HEADER_BYTES] {
        const DWORD_ELEMENTS_AND_WIDE_POINTERS: u32 = 1 << 17 | 1 << 19;
        let digits = &target.name()["gfx".len()..];
        let (major, rest) = digits.split_at(digits.len() - 2);
        let number = |digits, radix| u32::from_str_radix(digits, radix).expect("a processor is named by its version");
        let flags = u32::from(usage.has_dynamic_stack()) << 20 | u32::from(target.xnack.may_be_on()) << 22;
        let log2 = [kernarg_align.max(16), 16, 16, target.wave_size()].map(|number| number.ilog2() as u8);
        with_words([
            (0, 1),
            (4, 2),
            (8, 1 | number(major, 10) << 16),
            (12, number(&rest[..1], 16) | number(&rest[1..], 16) << 16),
            (16, HEADER_BYTES as u32),
            (48, self.rsrc1),
            (52, self.rsrc2),
            (56, u32::from(self.properties) | DWORD_ELEMENTS_AND_WIDE_POINTERS | flags),
            (60, self.scratch_bytes),
            (64, self.lds_bytes),
            (72, self.kernarg_bytes),
            (84, usage.sgpr_count(target) | usage.vgpr_count() << 16),
            (100, u32::from_le_bytes(log2)),
            // No call convention.
            (104, u32::MAX),
        ])
    }

    /// From an `amd_kernel_code_t`, with its counts of SGPRs and VGPRs and its kernarg alignment.
    pub fn from_header(bytes: &[u8; HEADER_BYTES]) -> (Descriptor, [u32; 3]) {
        let [rsrc1, rsrc2, flags, scratch_bytes, lds_bytes, kernarg_bytes, counts] =
            words(bytes, [48, 52, 56, 60, 64, 72, 84]);
        let properties = flags as u16 & (WAVE32 | 0x7f) | if flags >> 20 & 1 != 0 { DYNAMIC_STACK } else { 0 };
        let descriptor =
            Descriptor { lds_bytes, scratch_bytes, kernarg_bytes, rsrc3: 0, rsrc1, rsrc2, properties, preload: 0 };
        (descriptor, [counts & 0xffff, counts >> 16, 1 << (bytes[100] & 31)])
    }
}

fn with_words<const N: usize>(words: impl IntoIterator<Item = (usize, u32)>) -> [u8; N] {
    let mut bytes = [0; N];
    for (at, word) in words {
        bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
    }
    bytes
}

fn words<const N: usize>(bytes: &[u8], places: [usize; N]) -> [u32; N] {
    places.map(|at| u32::from_le_bytes(bytes.as_chunks().0[at / 4]))
}
