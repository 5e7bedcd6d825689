//! Scalar floats, under their flags. Constants that are NaN or denormal are left to the hardware and its mode.

use half::{bf16, f16};

use crate::{Build, Builder, Flags, Inst, Op, Type, Value};

fn decode(ty: Type, bits: u64) -> Option<f64> {
    let (number, least_normal) = match ty {
        Type::F16 => (f16::from_bits(bits as u16).to_f64(), f16::MIN_POSITIVE.to_f64()),
        Type::BF16 => (bf16::from_bits(bits as u16).to_f64(), bf16::MIN_POSITIVE.to_f64()),
        Type::F32 => (f32::from_bits(bits as u32).into(), f32::MIN_POSITIVE.into()),
        _ => (f64::from_bits(bits), f64::MIN_POSITIVE),
    };
    (number == 0.0 || number.abs() >= least_normal).then_some(number)
}

/// The value of a constant that is zero, normal or infinite.
pub(super) fn number(builder: &Builder, value: Value) -> Option<f64> {
    decode(builder.ty(value), builder.func.constant(value)?)
}

/// The nearest constant of a type, if it is zero, normal or infinite.
pub(super) fn rounded(builder: &mut Builder, ty: Type, number: f64) -> Option<Value> {
    let single = number as f32;
    let bits = match ty {
        Type::F64 => number.to_bits(),
        Type::F32 => single.to_bits().into(),
        // Rounding twice could land on a tie that the number itself is not.
        _ if f64::from(single) != number => return None,
        Type::F16 => f16::from_f32(single).to_bits().into(),
        _ => bf16::from_f32(single).to_bits().into(),
    };
    decode(ty, bits).map(|_| builder.constant(ty, bits))
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// A double holds more than twice the digits of the narrower formats, so these round as they would in one step.
fn evaluate(builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<Value> {
    let mut operands = [0.0; 3];
    for (operand, &arg) in operands.iter_mut().zip(args) {
        if !builder.ty(arg).is_float() {
            return None;
        }
        *operand = number(builder, arg)?;
    }
    let [a, b, c] = operands;
    let result = match inst.op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::Sqrt => a.sqrt(),
        Op::Fma | Op::FMulAdd if inst.ty == Type::F64 => a.mul_add(b, c),
        Op::Fma | Op::FMulAdd if inst.ty == Type::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::FMin | Op::FMinimum => std::cmp::min_by(a, b, f64::total_cmp),
        Op::FMax | Op::FMaximum => std::cmp::max_by(a, b, f64::total_cmp),
        Op::CopySign => a.copysign(b),
        Op::Canonicalize => a,
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::FTrunc => a.trunc(),
        Op::Round => a.round(),
        Op::RoundEven => a.round_ties_even(),
        _ => return None,
    };
    rounded(builder, inst.ty, if inst.ty == Type::F64 { result } else { (result as f32).into() })
}

pub(super) fn fold(builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<Value> {
    if builder.func.op(args[0]) == Op::Const
        && let Some(result) = evaluate(builder, inst, args)
    {
        return Some(result);
    }
    let negated = |builder: &Builder, value| builder.func.matches(value, Op::FNeg).map(|[inner]| inner);
    match (inst.op, args) {
        (Op::FNeg | Op::FAbs, &[value]) => sign(builder, inst, value),
        (Op::FAdd | Op::FSub, &[left, right]) => {
            let subtracts = inst.op == Op::FSub;
            let is_neutral = |builder: &Builder, value, negative: bool| {
                let any_zero = inst.flags.contains(Flags::NO_SIGNED_ZEROS);
                number(builder, value)
                    .is_some_and(|zero| zero == 0.0 && (any_zero || zero.is_sign_negative() == negative))
            };
            if is_neutral(builder, right, !subtracts) {
                return Some(left);
            }
            if subtracts && is_neutral(builder, left, true) {
                return Some(builder.unary(Op::FNeg, right));
            }
            if let Some(inner) = negated(builder, right) {
                return Some(builder.binary_flagged(
                    if subtracts { Op::FAdd } else { Op::FSub },
                    inst.flags,
                    left,
                    inner,
                ));
            }
            if subtracts {
                return None;
            }
            let inner = negated(builder, left)?;
            Some(builder.binary_flagged(Op::FSub, inst.flags, right, inner))
        }
        (Op::FMul, &[left, right]) => multiply(builder, inst, left, right),
        (Op::FDiv, &[left, right]) => {
            let divisor = number(builder, right).filter(|divisor| divisor.is_normal())?;
            let is_power_of_two = divisor.to_bits() << 12 == 0;
            if !is_power_of_two && !inst.flags.contains(Flags::RECIPROCAL) {
                return None;
            }
            let inverse = if inst.ty == Type::F64 { divisor.recip() } else { (divisor.recip() as f32).into() };
            let inverse = rounded(builder, inst.ty, inverse)?;
            Some(builder.binary_flagged(Op::FMul, inst.flags, left, inverse))
        }
        (Op::Fma | Op::FMulAdd, &[left, right, addend]) if number(builder, right) == Some(1.0) => {
            Some(builder.binary_flagged(Op::FAdd, inst.flags, left, addend))
        }
        (Op::CopySign, &[magnitude, sign]) => {
            let negative = builder.func.constant(sign)? & sign_bit(builder.ty(sign)) != 0;
            let positive = builder.unary(Op::FAbs, magnitude);
            Some(if negative { builder.unary(Op::FNeg, positive) } else { positive })
        }
        (Op::Canonicalize, &[value]) => (builder.func.op(value) == Op::Canonicalize).then_some(value),
        _ => None,
    }
}

fn sign(builder: &mut Builder, inst: &Inst, value: Value) -> Option<Value> {
    let source = builder.func[value];
    match (inst.op, source.op) {
        (_, Op::Undef) if inst.op == Op::FNeg => Some(value),
        (Op::FNeg, Op::Const) => Some(builder.constant(inst.ty, source.bits() ^ sign_bit(inst.ty))),
        (Op::FAbs, Op::Const) => Some(builder.constant(inst.ty, source.bits() & !sign_bit(inst.ty))),
        (Op::FNeg, Op::FNeg) => Some(builder.func.arg(value, 0)),
        (Op::FAbs, Op::FAbs) => Some(value),
        (Op::FAbs, Op::FNeg) => Some(builder.unary(Op::FAbs, builder.func.arg(value, 0))),
        _ => None,
    }
}

fn multiply(builder: &mut Builder, inst: &Inst, left: Value, right: Value) -> Option<Value> {
    let factor = number(builder, right)?;
    if factor.abs() == 1.0 {
        return Some(if factor > 0.0 { left } else { builder.unary(Op::FNeg, left) });
    }
    if factor == 0.0 && inst.flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS) {
        return Some(right);
    }
    if let Some([inner]) = builder.func.matches(left, Op::FNeg) {
        let opposite = builder.unary(Op::FNeg, right);
        return Some(builder.binary_flagged(Op::FMul, inst.flags, inner, opposite));
    }
    let [inner, first] = builder.func.matches(left, Op::FMul)?;
    let flags = inst.flags & builder.func[left].flags;
    let product = number(builder, first)? * factor;
    if !flags.contains(Flags::REASSOCIATE | Flags::NO_SIGNED_ZEROS) {
        return None;
    }
    let product = rounded(builder, inst.ty, product).filter(|&it| number(builder, it).is_some_and(f64::is_normal))?;
    Some(builder.binary_flagged(Op::FMul, flags, inner, product))
}
