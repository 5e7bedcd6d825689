//! Operands as bit fields of the wave's registers, with their source modifiers.

use wavec_isa::{Operand, Reg, SdwaSel};

use super::Program;
use crate::base::address_map::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::base::bits::{ones, sign_extend};
use crate::base::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A result that is written here is dropped.
    Constant(u64),
    /// A register number.
    Scalar(usize),
    /// An index into the wave's vector registers.
    Vector(usize),
}

/// Some bits of a register or a pair.
#[derive(Clone, Copy, Debug)]
pub struct Bitfield {
    pub storage: Storage,
    pub pair: bool,
    pub shift: u32,
    pub bits: u32,
}

impl Bitfield {
    pub(super) const NOWHERE: Bitfield = Bitfield { storage: Storage::Constant(0), pair: false, shift: 0, bits: 32 };

    /// The whole of an operand of one or two dwords.
    pub fn of(program: &Program, operand: Operand) -> Bitfield {
        let aperture = |high: u32, low: u32| Storage::Constant(u64::from(high) << 32 | u64::from(low));
        let storage = match operand {
            Operand::None | Operand::Reg(Reg::NULL, _) => Storage::Constant(0),
            Operand::Const(bits) | Operand::Literal(bits) => Storage::Constant(bits),
            Operand::List(_) => unreachable!("a list of VGPRs is read part by part"),
            Operand::Reg(Reg::SHARED_BASE, _) => aperture(SHARED_APERTURE, 0),
            Operand::Reg(Reg::SHARED_LIMIT, _) => aperture(SHARED_APERTURE, u32::MAX),
            Operand::Reg(Reg::PRIVATE_BASE, _) => aperture(PRIVATE_APERTURE, 0),
            Operand::Reg(Reg::PRIVATE_LIMIT, _) => aperture(PRIVATE_APERTURE, u32::MAX),
            Operand::Reg(reg, _) if reg.is_vector() => Storage::Vector(program.allocation.vector_index(reg)),
            Operand::Reg(reg, _) => Storage::Scalar(reg.0.into()),
        };
        let pair = operand.regs().len() > 1 && operand.reg() != Some(Reg::SCC);
        Bitfield { storage, pair, shift: 0, bits: if pair { 64 } else { 32 } }
    }

    pub(super) fn scalar(first: usize, pair: bool) -> Bitfield {
        Bitfield { storage: Storage::Scalar(first), pair, shift: 0, bits: if pair { 64 } else { 32 } }
    }

    pub(super) fn part(self, shift: u32, bits: u32) -> Bitfield {
        Bitfield { shift, bits, ..self }
    }

    /// The low or the high of two elements of `bits` bits.
    pub(super) fn element(self, bits: u32, high: bool) -> Bitfield {
        match self.storage {
            Storage::Vector(index) if bits == 32 => {
                Bitfield { storage: Storage::Vector(index + usize::from(high)), pair: false, shift: 0, bits }
            }
            _ => self.part(if high { bits } else { 0 }, bits),
        }
    }

    pub(super) fn selected(self, selector: SdwaSel) -> Bitfield {
        match selector {
            SdwaSel::Dword => self,
            SdwaSel::Word0 | SdwaSel::Word1 => self.element(16, selector == SdwaSel::Word1),
            SdwaSel::Byte0 => self.part(0, 8),
            SdwaSel::Byte1 => self.part(8, 8),
            SdwaSel::Byte2 => self.part(16, 8),
            SdwaSel::Byte3 => self.part(24, 8),
        }
    }

    pub(super) fn is_dword(&self) -> bool {
        !self.pair && self.shift == 0 && self.bits == 32
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub field: Bitfield,
    pub(super) signed: bool,
    /// Sign bits that `abs` clears, and that `neg` then flips.
    cleared: u64,
    flipped: u64,
}

impl Source {
    pub(super) fn plain(field: Bitfield) -> Source {
        Source { field, signed: false, cleared: 0, flipped: 0 }
    }

    /// Applies `abs` and `neg`, given in bit 0, to the bits of `sign`.
    pub(super) fn signs(self, sign: u64, abs: u8, neg: u8) -> Source {
        Source { cleared: sign * u64::from(abs & 1), flipped: self.flipped | (sign * u64::from(neg & 1)), ..self }
    }

    pub(super) fn changes_sign(&self) -> bool {
        self.cleared | self.flipped != 0
    }

    /// Extracts the field from a whole register, or from its undefined bits.
    #[inline(always)]
    pub fn extract(&self, whole: u64) -> u64 {
        let field = whole >> self.field.shift;
        (if self.signed { sign_extend(field, self.field.bits) } else { field & ones(self.field.bits) }) & !self.cleared
    }

    #[inline(always)]
    pub fn bits(&self, whole: u64) -> u64 {
        self.extract(whole) ^ self.flipped
    }

    #[inline]
    pub fn value(&self, whole: Value) -> Value {
        Value { bits: self.bits(whole.bits), undefined: self.extract(whole.undefined) }
    }
}
