//! Constants, and operands cut from or joined of others with no instruction.

use smallvec::SmallVec;
use wavec_isa::Reg;
use wavec_mir::{Operand, Slice};

pub(crate) const ZERO: Operand = Operand::Const(0);
pub(crate) const ONES: Operand = Operand::Const(0xffff_ffff);
pub(crate) const M0: Operand = Operand::Reg(Reg::M0, 1);

#[inline]
pub(crate) fn imm(bits: u32) -> Operand {
    Operand::Const(bits.into())
}

pub(crate) type Dwords = SmallVec<[Operand; 8]>;

/// The low dword, then the high one.
pub(crate) type Pair = [Operand; 2];

/// Some dwords of an operand.
#[inline]
pub(crate) fn part(whole: Operand, first: u32, dwords: u32) -> Operand {
    match whole {
        Operand::Value(slice) => {
            Operand::Value(Slice { first: slice.first + first as u8, dwords: dwords as u8, ..slice })
        }
        Operand::Reg(reg, _) => Operand::Reg(reg.plus(first as u16), dwords as u8),
        Operand::Const(bits) if dwords == 1 => Operand::Const(bits >> (32 * first) & 0xffff_ffff),
        other => other,
    }
}

pub(crate) fn pair_of(whole: Operand) -> Pair {
    [part(whole, 0, 1), part(whole, 1, 1)]
}

/// These dwords as one operand, if that takes no instruction.
pub(crate) fn joined(dwords: &[Operand]) -> Option<Operand> {
    match *dwords {
        [only] => Some(only),
        [Operand::Const(low), Operand::Const(high)] => Some(Operand::Const(low | high << 32)),
        [first @ (Operand::Value(_) | Operand::None), ..] => {
            let in_order = dwords.iter().zip(0..).all(|(&dword, index)| dword == part(first, index, 1));
            in_order.then(|| part(first, 0, dwords.len() as u32))
        }
        _ => None,
    }
}

/// A value as an operand that must be in `reg`.
pub(crate) fn fixed(operand: Operand, reg: Reg) -> Operand {
    Operand::Fixed(operand.slice().expect("only a value is held to a register"), reg)
}
