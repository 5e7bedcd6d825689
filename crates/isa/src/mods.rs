//! Everything in an instruction that is neither opcode nor operand.

/// Bit `i` of each mask belongs to source `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mods {
    /// A memory offset or the immediate of SOPP and SOPK (sign-extended for branches and `_i32` instructions).
    /// VALU instructions have neither, and keep their DPP, SDWA or MFMA controls here: use the accessors.
    pub offset: i32,
    /// In VOP3P, `neg_lo`.
    pub neg: u8,
    /// `v_fma_mix*` uses this and not `neg_hi`.
    pub abs: u8,
    pub neg_hi: u8,
    /// Reads a source's high half; [`Mods::DST_HI`] writes the destination's.
    pub op_sel: u8,
    /// As encoded: an ordinary packed instruction has all its sources' bits *set*.
    pub op_sel_hi: u8,
    pub clamp: bool,
    pub omod: Omod,
    pub cache: Cache,
    pub offen: bool,
    pub idxen: bool,
    /// A buffer load that writes LDS and has no def.
    pub lds: bool,
}

const _: () = assert!(size_of::<Mods>() == 16);

impl Mods {
    pub const DST_HI: u8 = 8;
    /// The offset of `exp` holds its target in bits 5:0, these flags, and the enabled channels in bits 15:12.
    pub const EXP_DONE: i32 = 1 << 8;
    pub const EXP_COMPRESSED: i32 = 1 << 9;
    pub const EXP_VALID_MASK: i32 = 1 << 10;
    pub const EXP_ROW: i32 = 1 << 11;
    pub const EXP_ENABLE_SHIFT: u32 = 12;

    pub fn with_offset(offset: i32) -> Mods {
        Mods { offset, ..Mods::default() }
    }

    /// The offsets of a two-address DS instruction, in elements.
    pub fn with_offsets(first: u8, second: u8) -> Mods {
        Mods::with_offset(i32::from(first) | i32::from(second) << 8)
    }

    pub fn offsets(self) -> (u8, u8) {
        (self.offset as u8, (self.offset >> 8) as u8)
    }

    fn field(self, shift: u32, bits: u32) -> u8 {
        (self.offset >> shift & ((1 << bits) - 1)) as u8
    }

    pub fn dpp16(self) -> Dpp16 {
        Dpp16 {
            ctrl: (self.offset & 0x1ff) as u16,
            fetch_inactive: self.field(10, 1) != 0,
            bound_ctrl: self.field(11, 1) != 0,
            bank_mask: self.field(16, 4),
            row_mask: self.field(20, 4),
        }
    }

    pub fn set_dpp16(&mut self, dpp: Dpp16) {
        self.offset = i32::from(dpp.ctrl)
            | i32::from(dpp.fetch_inactive) << 10
            | i32::from(dpp.bound_ctrl) << 11
            | i32::from(dpp.bank_mask) << 16
            | i32::from(dpp.row_mask) << 20;
    }

    pub fn dpp8(self) -> Dpp8 {
        Dpp8 { lanes: self.offset as u32 & 0xff_ffff, fetch_inactive: self.field(24, 1) != 0 }
    }

    pub fn set_dpp8(&mut self, dpp: Dpp8) {
        self.offset = dpp.lanes as i32 | i32::from(dpp.fetch_inactive) << 24;
    }

    pub fn sdwa(self) -> Sdwa {
        let sel = |shift| SdwaSel::ALL[usize::from(self.field(shift, 3)).min(6)];
        let dst_unused = SdwaUnused::ALL[usize::from(self.field(3, 2)).min(2)];
        Sdwa { dst_sel: sel(0), dst_unused, src_sel: [sel(8), sel(12)], sext: self.field(16, 2) }
    }

    pub fn set_sdwa(&mut self, sdwa: Sdwa) {
        self.offset = sdwa.dst_sel as i32
            | (sdwa.dst_unused as i32) << 3
            | (sdwa.src_sel[0] as i32) << 8
            | (sdwa.src_sel[1] as i32) << 12
            | i32::from(sdwa.sext) << 16;
    }

    pub fn matrix(self) -> MatrixCtrl {
        MatrixCtrl { cbsz: self.field(0, 3), abid: self.field(4, 4), blgp: self.field(8, 3) }
    }

    pub fn set_matrix(&mut self, ctrl: MatrixCtrl) {
        self.offset = i32::from(ctrl.cbsz) | i32::from(ctrl.abid) << 4 | i32::from(ctrl.blgp) << 8;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

/// Cache policy. The generations give the same bits different names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cache(pub u8);

impl Cache {
    pub const NONE: Cache = Cache(0);
    pub const GLC: Cache = Cache(1);
    pub const SLC: Cache = Cache(2);
    pub const DLC: Cache = Cache(4);
    pub const SC0: Cache = Cache::GLC;
    pub const NT: Cache = Cache::SLC;
    /// `scc` on gfx90a.
    pub const SC1: Cache = Cache(16);
    pub const TH_NT: Cache = Cache(1);
    pub const TH_ATOMIC_NT: Cache = Cache(2);
    pub const SCOPE_SE: Cache = Cache(1 << 3);
    pub const SCOPE_DEV: Cache = Cache(2 << 3);
    pub const SCOPE_SYS: Cache = Cache(3 << 3);

    pub const fn contains(self, other: Cache) -> bool {
        self.0 & other.0 == other.0
    }

    /// gfx12's temporal hint.
    pub const fn th(self) -> u8 {
        self.0 & 7
    }

    /// gfx12's scope: 0 is the CU and 3 the system.
    pub const fn scope(self) -> u8 {
        self.0 >> 3 & 3
    }
}

impl std::ops::BitOr for Cache {
    type Output = Cache;

    fn bitor(self, other: Cache) -> Cache {
        Cache(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp16 {
    /// As encoded, and as `llvm.amdgcn.update.dpp` takes it. [`DppCtrl`] names the values.
    pub ctrl: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane whose source is out of range or inactive reads 0, instead of being left unwritten.
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

/// Values of [`Dpp16::ctrl`]. Below 0x100 it is a quad permutation; add the amount to the `ROW_` bases.
pub struct DppCtrl;

impl DppCtrl {
    pub const ROW_SHL: u16 = 0x100;
    pub const ROW_SHR: u16 = 0x110;
    pub const ROW_ROR: u16 = 0x120;
    pub const WAVE_SHL1: u16 = 0x130;
    pub const WAVE_ROL1: u16 = 0x134;
    pub const WAVE_SHR1: u16 = 0x138;
    pub const WAVE_ROR1: u16 = 0x13c;
    pub const ROW_MIRROR: u16 = 0x140;
    pub const ROW_HALF_MIRROR: u16 = 0x141;
    pub const ROW_BCAST15: u16 = 0x142;
    pub const ROW_BCAST31: u16 = 0x143;
    /// `row_newbcast` on CDNA.
    pub const ROW_SHARE: u16 = 0x150;
    pub const ROW_XMASK: u16 = 0x160;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp8 {
    /// Three bits for each lane of a group of eight: the lane that it reads.
    pub lanes: u32,
    pub fetch_inactive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sdwa {
    pub dst_sel: SdwaSel,
    pub dst_unused: SdwaUnused,
    pub src_sel: [SdwaSel; 2],
    /// Bit `i` sign-extends source `i`.
    pub sext: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SdwaSel {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl SdwaSel {
    pub const ALL: [SdwaSel; 7] =
        [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3, Self::Word0, Self::Word1, Self::Dword];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SdwaUnused {
    #[default]
    Pad,
    Sext,
    Preserve,
}

impl SdwaUnused {
    pub const ALL: [SdwaUnused; 3] = [Self::Pad, Self::Sext, Self::Preserve];
}

/// The broadcast and lane-group controls of MFMA. From gfx942 on, `blgp` of an `f64` MFMA negates its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatrixCtrl {
    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
}
