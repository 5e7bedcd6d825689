//! The processors, as rows of data.

/// Processors that encode instructions alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// Processors with the same instructions: one column of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx900,
    Gfx906,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
}

impl Family {
    pub const COUNT: usize = 9;

    pub const fn generation(self) -> Generation {
        match self {
            Family::Gfx900 | Family::Gfx906 | Family::Gfx90a | Family::Gfx942 | Family::Gfx950 => Generation::Gfx9,
            Family::Gfx1030 => Generation::Gfx10,
            Family::Gfx1100 | Family::Gfx1150 => Generation::Gfx11,
            Family::Gfx1200 => Generation::Gfx12,
        }
    }
}

/// A behaviour that only some processors have. To learn whether an instruction exists, ask
/// [`Target::supports`](crate::Target::supports).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Wave32 as well as wave64, and workgroup processors.
    Wave32,
    Xnack,
    Sramecc,
    /// AGPRs, which share one file with the VGPRs, and MFMA.
    Agprs,
    /// VGPR and AGPR tuples start at even registers.
    AlignedVgprs,
    /// The `null` register.
    NullReg,
    /// e64 and VOP3P take a literal.
    Vop3Literal,
    /// A VALU instruction may read two scalar values.
    WideConstantBus,
    Sdwa,
    Dpp8,
    /// DPP on e64 and VOP3P.
    E64Dpp,
    /// DPP's `row_bcast` and whole-wave shifts.
    DppWaveShifts,
    /// DPP's `row_share` and `row_xmask`.
    DppRowShare,
    /// Every 16-bit VALU operand can name either half, and a 16-bit result keeps the other half.
    True16,
    /// 16-bit VOP1 and VOP2 results clear the high half.
    Zeroing16,
    /// VOPD, in wave32.
    DualIssue,
    /// Float arithmetic on the SALU.
    ScalarFloat,
    /// `v_cmpx` writes only `exec`.
    CmpxWritesOnlyExec,
    /// The hardware sets scratch up, and `scratch_*` needs no resource.
    ArchitectedScratch,
    /// `scratch_*` may have neither address register.
    ScratchNoAddress,
    /// `scratch_*` may have both address registers.
    ScratchBothAddresses,
    /// The address registers of `scratch_*` may be negative.
    SignedScratchBase,
    /// FLAT_SCRATCH is a pair of scalar registers rather than a hardware register.
    FlatScratchSgprs,
    /// A kernel gets its work-item ids packed in v0.
    PackedWorkitemIds,
    /// Workgroup ids arrive in `ttmp9` and `ttmp7`.
    ArchitectedWorkgroupIds,
    KernargPreload,
    /// Stores count on a counter of their own.
    StoreCounter,
    /// `s_wait_loadcnt` and its kin replace `s_waitcnt`.
    SplitCounters,
    /// Cache policy is `sc0`, `sc1` and `nt`.
    ScopeBits,
    /// Cache policy is `th` and `scope`.
    TemporalHints,
    /// The mode register has the IEEE and DX10 clamp bits.
    IeeeMode,
    /// A buffer's `soffset` may be an inline constant.
    ConstantSoffset,
    /// `s_getpc_b64` zero-extends a 48-bit address.
    GetpcZeroExtends,
    /// The 8-bit floats are the FNUZ formats, not OCP's.
    Fp8Fnuz,
    /// `v_fma_f32` runs at full rate.
    FastFma32,
    /// Atomics narrower than system scope work on another device's fine-grained memory.
    RemoteAgentAtomics,
    /// The atomic sum of floats in global memory flushes denormals in every mode.
    FlushingAtomicAdd,
    /// `v_pk_add_f32`, `v_pk_mul_f32` and `v_pk_fma_f32` may be selected. A feature list can take it away.
    PackedFp32,
    /// Under HSA, addresses need no alignment. A feature list can take it away.
    UnalignedAccess,
    /// Under HSA, `s_trap` enters a handler. A feature list can take it away.
    TrapHandler,
    /// User and system SGPRs must number 16 or more in wave32.
    UserSgprInit16Bug,
    /// `v_mad_u64_u32` and `v_mad_i64_i32` go wrong if the result overlaps a source.
    MadOverlapBug,
    /// `s_trap 2` may do nothing.
    TrapNopBug,
    /// `scratch_*` with an SGPR and a negative offset faults.
    NegativeScratchOffsetBug,
    /// `scratch_*` with both registers goes astray on a carry out of bit 1.
    ScratchSwizzleBug,
    /// A 64-bit shift misreads an amount in the last VGPR of an allocation block (llvm-project pull 183839).
    Shift64HighRegBug,
    /// `v_cvt_f32_fp8` and `v_cvt_f32_bf8` are reliable only in SDWA.
    CvtFp8Vop1Bug,
    /// DPP on `v_lshlrev`, `v_lshrrev` and `v_ashrrev` permutes the second source (llvm-project pull 216835).
    DppReversedShiftBug,
    /// The assembler takes `v_cube*`, but LLVM 24 leaves its feature `cube-insts` out.
    NoCubeInstructions,
    /// A wave that exports must run at a raised priority, and yield after each run of exports.
    RequiredExportPriority,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    name: [u8; 7],
    pub family: Family,
    /// The low byte of the ELF header's `e_flags`.
    pub elf_machine: u8,
    /// Vector registers in one SIMD, counted in wave64.
    pub(crate) vgpr_file: u16,
    pub(crate) features: u64,
}

impl Processor {
    pub fn name(&self) -> &str {
        str::from_utf8(&self.name).expect("processor names are ASCII").trim_end()
    }

    pub const fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 != 0
    }
}

const fn set(features: &[Feature]) -> u64 {
    match features {
        [] => 0,
        [first, rest @ ..] => 1 << *first as u32 | set(rest),
    }
}

const fn family_features(family: Family) -> u64 {
    use Feature::*;
    let before_gfx12 = set(&[IeeeMode, ConstantSoffset]);
    let gfx9 = before_gfx12
        | set(&[Xnack, Sdwa, DppWaveShifts, Zeroing16, FlatScratchSgprs, NegativeScratchOffsetBug, FastFma32])
        | set(&[DppReversedShiftBug]);
    let cdna = gfx9
        | set(&[Sramecc, Agprs, AlignedVgprs, PackedWorkitemIds, KernargPreload, Shift64HighRegBug])
        | set(&[PackedFp32]);
    let architected = set(&[ArchitectedScratch, ScratchNoAddress, ScratchBothAddresses]);
    let cdna3 = cdna | architected | set(&[ScopeBits, RemoteAgentAtomics, NoCubeInstructions]);
    let rdna = set(&[Wave32, NullReg, Vop3Literal, WideConstantBus, Dpp8, DppRowShare, CmpxWritesOnlyExec])
        | set(&[ScratchNoAddress, StoreCounter, FastFma32]);
    let rdna3 = rdna | architected | set(&[E64Dpp, True16, DualIssue, PackedWorkitemIds]);
    let gfx11 = rdna3 | before_gfx12 | set(&[ScratchSwizzleBug]);
    match family {
        Family::Gfx900 => gfx9,
        Family::Gfx906 => gfx9 | set(&[Sramecc]),
        Family::Gfx90a => cdna | set(&[FlushingAtomicAdd]),
        Family::Gfx942 => cdna3 | set(&[Fp8Fnuz, CvtFp8Vop1Bug]),
        Family::Gfx950 => cdna3,
        Family::Gfx1030 => rdna | before_gfx12 | set(&[Sdwa, DppReversedShiftBug]),
        Family::Gfx1100 => gfx11 | set(&[MadOverlapBug, TrapNopBug]),
        Family::Gfx1150 => gfx11 | set(&[ScalarFloat, RequiredExportPriority]),
        Family::Gfx1200 => {
            rdna3
                | set(&[ScalarFloat, SignedScratchBase, ArchitectedWorkgroupIds])
                | set(&[SplitCounters, TemporalHints, GetpcZeroExtends, RemoteAgentAtomics])
        }
    }
}

const fn row(name: &[u8; 7], family: Family, elf_machine: u8, vgpr_file: u16, more: &[Feature]) -> Processor {
    let features = family_features(family) | set(more) | set(&[Feature::UnalignedAccess, Feature::TrapHandler]);
    Processor { name: *name, family, elf_machine, vgpr_file, features }
}

pub static PROCESSORS: [Processor; 20] = [
    row(b"gfx900 ", Family::Gfx900, 0x2c, 256, &[]),
    row(b"gfx906 ", Family::Gfx906, 0x2f, 256, &[]),
    row(b"gfx90a ", Family::Gfx90a, 0x3f, 512, &[]),
    row(b"gfx942 ", Family::Gfx942, 0x4c, 512, &[]),
    row(b"gfx950 ", Family::Gfx950, 0x4f, 512, &[]),
    row(b"gfx1030", Family::Gfx1030, 0x36, 512, &[]),
    row(b"gfx1031", Family::Gfx1030, 0x37, 512, &[]),
    row(b"gfx1032", Family::Gfx1030, 0x38, 512, &[]),
    row(b"gfx1033", Family::Gfx1030, 0x39, 512, &[]),
    row(b"gfx1034", Family::Gfx1030, 0x3e, 512, &[]),
    row(b"gfx1035", Family::Gfx1030, 0x3d, 512, &[]),
    row(b"gfx1036", Family::Gfx1030, 0x45, 512, &[]),
    row(b"gfx1100", Family::Gfx1100, 0x41, 768, &[Feature::UserSgprInit16Bug]),
    row(b"gfx1101", Family::Gfx1100, 0x46, 768, &[]),
    row(b"gfx1102", Family::Gfx1100, 0x47, 512, &[Feature::UserSgprInit16Bug]),
    row(b"gfx1103", Family::Gfx1100, 0x44, 512, &[]),
    row(b"gfx1150", Family::Gfx1150, 0x43, 512, &[]),
    row(b"gfx1151", Family::Gfx1150, 0x4a, 768, &[]),
    row(b"gfx1200", Family::Gfx1200, 0x48, 768, &[]),
    row(b"gfx1201", Family::Gfx1200, 0x4e, 768, &[]),
];
