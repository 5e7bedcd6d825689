//! Integer operations of any width. Each computes the exact result, and then wraps it or tests it against its flags.

use num_bigint::{BigInt, BigUint};
use num_traits::{Signed, ToPrimitive, Zero};
use wavec_ir::{CountOfZero, Flags, Inst, IntPredicate, Op};

use super::{Evaluator, Operand};
use crate::datum::{Bits, Element, ones, signed, wrap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Unsigned,
    Signed,
}

impl Reading {
    pub fn of(self, operand: &Operand) -> BigInt {
        match self {
            Reading::Unsigned => operand.value.clone().into(),
            Reading::Signed => signed(&operand.value, operand.ty.bits()),
        }
    }

    /// The nearest number that so many bits can hold.
    pub fn saturate(self, number: BigInt, width: u32) -> BigInt {
        let greatest = BigInt::from(ones(width - u32::from(self == Reading::Signed)));
        let least = if self == Reading::Signed { !&greatest } else { BigInt::ZERO };
        number.clamp(least, greatest)
    }

    pub fn fits(self, number: &BigInt, width: u32) -> bool {
        self.saturate(number.clone(), width) == *number
    }
}

/// `None` for what is no integer operation.
pub(super) fn evaluate(evaluator: &mut Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    use Op::*;
    let (op, flags, width) = (inst.op, inst.flags, args[0].ty.bits());
    let reading = match op {
        SMulHi | SDiv | SRem | AShr | SMin | SMax | Abs | SAddSat | SSubSat | SExt => Reading::Signed,
        SAddOverflow | SSubOverflow | SMulOverflow => Reading::Signed,
        _ => Reading::Unsigned,
    };
    let bits = &args[0].value;
    let a = reading.of(&args[0]);
    let b = args.get(1).map_or(BigInt::ZERO, |operand| reading.of(operand));
    let amount = || args[1].value.to_u32().filter(|&amount| amount < width);

    let result = match op {
        Add => return Some(wrapping(inst, |reading| reading.of(&args[0]) + reading.of(&args[1]))),
        Sub => return Some(wrapping(inst, |reading| reading.of(&args[0]) - reading.of(&args[1]))),
        Mul => return Some(wrapping(inst, |reading| reading.of(&args[0]) * reading.of(&args[1]))),
        Trunc => return Some(wrapping(inst, |reading| reading.of(&args[0]))),
        Shl | LShr | AShr => {
            let Some(amount) = amount() else { return Some(Element::Poison) };
            if op == Shl {
                return Some(wrapping(inst, |reading| reading.of(&args[0]) << amount));
            }
            if flags.contains(Flags::EXACT) && !(bits & ones(amount)).is_zero() {
                return Some(Element::Poison);
            }
            a >> amount
        }
        UMulHi | SMulHi => (a * b) >> width,
        UDiv | SDiv | URem | SRem => {
            if b.is_zero() || !reading.fits(&(&a / &b), width) {
                return Some(Element::Poison);
            }
            match op {
                URem | SRem => a % b,
                _ if flags.contains(Flags::EXACT) && !(&a % &b).is_zero() => return Some(Element::Poison),
                _ => a / b,
            }
        }
        And => a & b,
        Or if flags.contains(Flags::DISJOINT) && !(&a & &b).is_zero() => return Some(Element::Poison),
        Or => a | b,
        Xor => a ^ b,
        FunnelShl | FunnelShr => {
            let (joined, amount) = (a << width | b, (&args[2].value % width).to_u32()?);
            joined >> if op == FunnelShl { width - amount } else { amount }
        }
        UMin | SMin => a.min(b),
        UMax | SMax => a.max(b),
        Abs => a.abs(),
        UAddSat | SAddSat => reading.saturate(a + b, width),
        USubSat | SSubSat => reading.saturate(a - b, width),
        UAddOverflow | SAddOverflow => (!reading.fits(&(a + b), width)).into(),
        USubOverflow | SSubOverflow => (!reading.fits(&(a - b), width)).into(),
        UMulOverflow | SMulOverflow => (!reading.fits(&(a * b), width)).into(),
        LeadingZeros | TrailingZeros if bits.is_zero() => match inst.count_of_zero() {
            CountOfZero::Width => width.into(),
            CountOfZero::Unspecified => return Some(Element::Poison),
            CountOfZero::AllOnes => (-1).into(),
        },
        LeadingZeros => (u64::from(width) - bits.bits()).into(),
        TrailingZeros => bits.trailing_zeros()?.into(),
        PopCount => bits.count_ones().into(),
        ByteSwap => reversed(bits, width, 8).into(),
        BitReverse => reversed(bits, width, 1).into(),
        ICmp => compare(inst.int_predicate(), &args[0], &args[1]).into(),
        ZExt if flags.contains(Flags::NON_NEGATIVE) && bits.bit(u64::from(width) - 1) => return Some(Element::Poison),
        ZExt | SExt => a,
        AnyExt => {
            let Element::Bits(high) = evaluator.undefined(inst.ty).elements.remove(0) else { return None };
            let undefined = high.undefined >> width << width;
            return Some(Element::Bits(Bits { value: high.value & &undefined | bits, undefined, ..Bits::default() }));
        }
        _ => return None,
    };
    Some(Element::exact(wrap(result, inst.ty.bits())))
}

/// The low bits of an exact result, or poison if `nuw` or `nsw` promises that nothing is lost and something is.
fn wrapping(inst: &Inst, exact: impl Fn(Reading) -> BigInt) -> Element {
    let width = inst.ty.bits();
    for (flag, reading) in [(Flags::NUW, Reading::Unsigned), (Flags::NSW, Reading::Signed)] {
        if inst.flags.contains(flag) && !reading.fits(&exact(reading), width) {
            return Element::Poison;
        }
    }
    Element::exact(wrap(exact(Reading::Unsigned), width))
}

/// Reverses the order of the groups of `step` bits.
fn reversed(bits: &BigUint, width: u32, step: u32) -> BigUint {
    (0..width / step).fold(BigUint::ZERO, |high, group| high << step | bits >> (group * step) & ones(step))
}

fn compare(predicate: IntPredicate, left: &Operand, right: &Operand) -> bool {
    use IntPredicate::*;
    let reading = if matches!(predicate, Sgt | Sge | Slt | Sle) { Reading::Signed } else { Reading::Unsigned };
    let (a, b) = (reading.of(left), reading.of(right));
    match predicate {
        Eq => a == b,
        Ne => a != b,
        Ugt | Sgt => a > b,
        Uge | Sge => a >= b,
        Ult | Slt => a < b,
        Ule | Sle => a <= b,
    }
}
