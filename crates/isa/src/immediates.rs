//! The fields inside the 16-bit immediates of waits, delays and hardware registers.

use crate::{Flags, Generation, Op, Target};

impl Op {
    /// Whether its 16-bit immediate is a distance in dwords from the instruction's end.
    pub fn is_relative_branch(self) -> bool {
        self.info().flags.has(Flags::RELATIVE_BRANCH)
    }

    pub(crate) fn has_signed_immediate(self) -> bool {
        self.info().flags.has(Flags::SIGNED_IMMEDIATE)
    }
}

/// The counts of `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl Waitcnt {
    /// The largest counts, which wait for nothing.
    pub fn none(target: Target) -> Waitcnt {
        Waitcnt::unpack(target, -1)
    }

    /// A count too large for its field becomes the largest.
    pub fn pack(self, target: Target) -> i32 {
        let max = Waitcnt::none(target);
        let [vm, exp, lgkm] = [self.vm.min(max.vm), self.exp.min(max.exp), self.lgkm.min(max.lgkm)].map(i32::from);
        if target.generation() >= Generation::Gfx11 {
            vm << 10 | lgkm << 4 | exp
        } else {
            vm >> 4 << 14 | lgkm << 8 | exp << 4 | vm & 15
        }
    }

    pub fn unpack(target: Target, imm: i32) -> Waitcnt {
        let [vm, exp, lgkm] = match target.generation() {
            Generation::Gfx9 => [imm & 15 | imm >> 10 & 48, imm >> 4 & 7, imm >> 8 & 15],
            Generation::Gfx10 => [imm & 15 | imm >> 10 & 48, imm >> 4 & 7, imm >> 8 & 63],
            Generation::Gfx11 | Generation::Gfx12 => [imm >> 10 & 63, imm & 7, imm >> 4 & 63],
        }
        .map(|count| count as u8);
        Waitcnt { vm, exp, lgkm }
    }

    /// The immediate of `s_wait_loadcnt_dscnt` or `s_wait_storecnt_dscnt`.
    pub fn pack_with_ds(vmem: u8, ds: u8) -> i32 {
        i32::from(vmem) << 8 | i32::from(ds)
    }

    /// The inverse of [`Waitcnt::pack_with_ds`].
    pub fn unpack_with_ds(imm: i32) -> (u8, u8) {
        ((imm >> 8 & 63) as u8, (imm & 63) as u8)
    }
}

/// A field of `s_waitcnt_depctr`, which gfx12 spells `s_wait_alu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depctr {
    HoldCnt,
    /// The SALU's writes of SGPRs.
    SaSdst,
    /// The VALU's writes of VGPRs.
    VaVdst,
    /// The VALU's writes of SGPRs.
    VaSdst,
    /// The VALU's reads of SGPRs.
    VaSsrc,
    /// The VALU's writes of VCC.
    VaVcc,
    /// Memory instructions' reads of VGPRs.
    VmVsrc,
}

impl Depctr {
    pub const ALL: [Depctr; 7] =
        [Self::HoldCnt, Self::SaSdst, Self::VaVdst, Self::VaSdst, Self::VaSsrc, Self::VaVcc, Self::VmVsrc];
    /// The immediate that waits for nothing.
    pub const NONE: i32 = 0xff9f;

    pub const fn mask(self) -> i32 {
        match self {
            Depctr::SaSdst => 0x1,
            Depctr::VaVcc => 0x2,
            Depctr::VmVsrc => 0x1c,
            Depctr::HoldCnt => 0x80,
            Depctr::VaSsrc => 0x100,
            Depctr::VaSdst => 0xe00,
            Depctr::VaVdst => 0xf000,
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Depctr::SaSdst => "sa_sdst",
            Depctr::VaVcc => "va_vcc",
            Depctr::VmVsrc => "vm_vsrc",
            Depctr::HoldCnt => "hold_cnt",
            Depctr::VaSsrc => "va_ssrc",
            Depctr::VaSdst => "va_sdst",
            Depctr::VaVdst => "va_vdst",
        }
    }

    pub const fn get(self, imm: i32) -> u8 {
        ((imm & self.mask()) >> self.mask().trailing_zeros()) as u8
    }

    pub const fn set(self, imm: i32, count: u8) -> i32 {
        imm & !self.mask() | (count as i32) << self.mask().trailing_zeros() & self.mask()
    }
}

/// What `s_delay_alu` holds one instruction back for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delay {
    #[default]
    None,
    /// The result of the VALU instruction 1 to 4 back.
    Valu(u8),
    /// The result of the transcendental instruction 1 to 3 back.
    Trans(u8),
    FmaAccumulator,
    /// 1 to 3 cycles after an SALU instruction.
    SaluCycles(u8),
}

impl Delay {
    pub(crate) fn from_number(number: i32) -> Delay {
        match number as u8 {
            back @ 1..=4 => Delay::Valu(back),
            back @ 5..=7 => Delay::Trans(back - 4),
            8 => Delay::FmaAccumulator,
            cycles @ 9..=11 => Delay::SaluCycles(cycles - 8),
            _ => Delay::None,
        }
    }

    fn number(self) -> i32 {
        i32::from(match self {
            Delay::None => 0,
            Delay::Valu(back) => back,
            Delay::Trans(back) => back + 4,
            Delay::FmaAccumulator => 8,
            Delay::SaluCycles(cycles) => cycles + 8,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DelayAlu {
    /// For the next instruction.
    pub first: Delay,
    /// How many instructions after that one `second` is for, 0 to 5.
    pub skip: u8,
    pub second: Delay,
}

impl DelayAlu {
    pub fn pack(self) -> i32 {
        self.first.number() | i32::from(self.skip) << 4 | self.second.number() << 7
    }

    pub fn unpack(imm: i32) -> DelayAlu {
        DelayAlu {
            first: Delay::from_number(imm & 15),
            skip: (imm >> 4 & 7) as u8,
            second: Delay::from_number(imm >> 7 & 15),
        }
    }
}

/// The bits of a hardware register that `s_getreg` or `s_setreg` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hwreg {
    pub id: u8,
    pub offset: u8,
    /// 1 to 32.
    pub size: u8,
}

impl Hwreg {
    pub const MODE: u8 = 1;
    pub const FLAT_SCRATCH_LO: u8 = 20;
    pub const FLAT_SCRATCH_HI: u8 = 21;

    pub const fn pack(self) -> i32 {
        self.id as i32 | (self.offset as i32) << 6 | (self.size as i32 - 1) << 11
    }

    pub const fn unpack(imm: i32) -> Hwreg {
        Hwreg { id: (imm & 63) as u8, offset: (imm >> 6 & 31) as u8, size: (imm >> 11 & 31) as u8 + 1 }
    }
}
