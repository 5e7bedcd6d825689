//! Float operations in all four formats.
//!
//! Each is computed in quadruple precision, rounded to odd, and then rounded to its format. That gives the correctly
//! rounded result (Boldo and Melquiond, "Emulation of FMA and Correctly Rounded Sums"). Transcendental functions come
//! from the host's double precision, and are marked approximate.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint};
use num_traits::{Signed, ToPrimitive};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};
use wavec_ir::{Denormals, Flags, FloatPredicate, Inst, Op, Type};

use super::integer::Reading;
use super::{Evaluator, Operand};
use crate::datum::{Bits, Element, ones, wrap};

/// A scale past this overflows or underflows every format, but not quadruple precision.
const MAX_SCALE: i32 = 4096;

pub(super) fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::BF16 => 7,
        Type::F32 => 23,
        _ => 52,
    }
}

fn sign_mask(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

fn fraction_mask(ty: Type) -> u64 {
    (1 << fraction_bits(ty)) - 1
}

fn exponent_mask(ty: Type) -> u64 {
    sign_mask(ty) - 1 - fraction_mask(ty)
}

fn quiet_mask(ty: Type) -> u64 {
    1 << (fraction_bits(ty) - 1)
}

fn low_u64(bits: &BigUint) -> u64 {
    bits.to_u64().expect("a float has at most 64 bits")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    SignalingNan,
    QuietNan,
    Infinite,
    Normal,
    Denormal,
    Zero,
}

pub(super) fn classify(ty: Type, bits: u64) -> Class {
    match (bits & exponent_mask(ty), bits & fraction_mask(ty)) {
        (0, 0) => Class::Zero,
        (0, _) => Class::Denormal,
        (exponent, _) if exponent != exponent_mask(ty) => Class::Normal,
        (_, 0) => Class::Infinite,
        (_, fraction) if fraction & quiet_mask(ty) == 0 => Class::SignalingNan,
        _ => Class::QuietNan,
    }
}

/// The bit of `llvm.is.fpclass`'s mask that a value falls under.
pub(super) fn class_bit(ty: Type, bits: u64) -> u32 {
    let (negative, positive) = match classify(ty, bits) {
        Class::SignalingNan => (0, 0),
        Class::QuietNan => (1, 1),
        Class::Infinite => (2, 9),
        Class::Normal => (3, 8),
        Class::Denormal => (4, 7),
        Class::Zero => (5, 6),
    };
    if bits & sign_mask(ty) == 0 { positive } else { negative }
}

pub(crate) fn is_nan(ty: Type, bits: &BigUint) -> bool {
    matches!(classify(ty, low_u64(bits)), Class::SignalingNan | Class::QuietNan)
}

/// Whether these are the bits of a NaN whose payload is open, as arithmetic gives it.
pub(crate) fn is_any_nan(ty: Type, bits: &Bits) -> bool {
    let undefined = low_u64(&bits.undefined);
    undefined & 1 == 1 && undefined & exponent_mask(ty) == 0 && is_nan(ty, &bits.value)
}

/// The bits of an operand that are open and may matter to `inst`. Arithmetic ignores a NaN's payload, and `nsz` opens
/// the sign of a zero.
pub(super) fn relevant_undefined_bits(inst: &Inst, ty: Type, bits: &Bits) -> BigUint {
    if !ty.is_float() {
        return bits.undefined.clone();
    }
    if inst.flags.contains(Flags::NO_SIGNED_ZEROS) && classify(ty, low_u64(&bits.value)) == Class::Zero {
        return &bits.undefined | BigUint::from(sign_mask(ty));
    }
    if is_any_nan(ty, bits) && !matches!(inst.op, Op::FNeg | Op::FAbs | Op::CopySign) {
        return &bits.undefined & BigUint::from(quiet_mask(ty));
    }
    bits.undefined.clone()
}

fn breaks_flags(flags: Flags, ty: Type, bits: u64) -> bool {
    match classify(ty, bits) {
        Class::SignalingNan | Class::QuietNan => flags.contains(Flags::NO_NANS),
        Class::Infinite => flags.contains(Flags::NO_INFS),
        _ => false,
    }
}

/// What `nnan`, `ninf` and `nsz` make of a result.
pub(super) fn apply_flags(flags: Flags, ty: Type, mut result: Bits) -> Element {
    let bits = low_u64(&result.value);
    if breaks_flags(flags, ty, bits) {
        return Element::Poison;
    }
    if flags.contains(Flags::NO_SIGNED_ZEROS) && classify(ty, bits) == Class::Zero {
        result.undefined |= BigUint::from(sign_mask(ty));
    }
    Element::Bits(result)
}

pub(super) fn widen(ty: Type, bits: u64) -> Quad {
    fn from<Format: FloatConvert<Quad>>(bits: u64) -> Quad {
        Format::from_bits(bits.into()).convert(&mut false).value
    }
    match ty {
        Type::F16 => from::<Half>(bits),
        Type::BF16 => from::<BFloat>(bits),
        Type::F32 => from::<Single>(bits),
        _ => from::<Double>(bits),
    }
}

pub(super) fn narrow(ty: Type, number: Quad, round: Round) -> u64 {
    fn to<Format: Float>(number: Quad, round: Round) -> u64
    where
        Quad: FloatConvert<Format>,
    {
        number.convert_r(round, &mut false).value.to_bits() as u64
    }
    match ty {
        Type::F16 => to::<Half>(number, round),
        Type::BF16 => to::<BFloat>(number, round),
        Type::F32 => to::<Single>(number, round),
        _ => to::<Double>(number, round),
    }
}

/// Turns a result that was rounded toward zero into one that is rounded to odd.
fn odd(result: StatusAnd<Quad>) -> Quad {
    Quad::from_bits(result.value.to_bits() | u128::from(result.status.contains(Status::INEXACT)))
}

pub(super) fn sum(a: Quad, b: Quad) -> Quad {
    odd(a.add_r(b, Round::TowardZero))
}

pub(super) fn product(a: Quad, b: Quad) -> Quad {
    odd(a.mul_r(b, Round::TowardZero))
}

pub(super) fn quotient(a: Quad, b: Quad) -> Quad {
    odd(a.div_r(b, Round::TowardZero))
}

pub(super) fn to_host(number: Quad) -> f64 {
    f64::from_bits(narrow(Type::F64, number, Round::NearestTiesToEven))
}

pub(super) fn from_host(number: f64) -> Quad {
    widen(Type::F64, number.to_bits())
}

/// The mantissa in [0.5, 1) and its exponent. A zero, infinity or NaN is itself, with exponent 0.
pub(super) fn frexp(number: Quad) -> (Quad, i32) {
    if !number.is_finite_non_zero() {
        return (number, 0);
    }
    let exponent = number.ilogb() + 1;
    (number.scalbn(-exponent), exponent)
}

fn from_integer(number: BigInt) -> Quad {
    let dropped = number.bits().saturating_sub(Quad::PRECISION as u64);
    let is_inexact = number.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let kept = (number.magnitude() >> dropped).to_u128().expect("113 bits are kept") | u128::from(is_inexact);
    let magnitude = Quad::from_u128(kept).value.scalbn(dropped.min(MAX_SCALE as u64) as i32);
    if number.is_negative() { -magnitude } else { magnitude }
}

/// Rounds toward zero. An infinity gives a number that no integer type holds.
fn to_integer(number: Quad) -> BigInt {
    let magnitude = if number.is_infinite() {
        BigInt::from(1) << (Type::MAX_INT_BITS + 1)
    } else {
        let (mantissa, exponent) = frexp(number.abs());
        let digits = BigInt::from(mantissa.scalbn(64).to_u128(128).value);
        digits << exponent.max(0) >> (64 - exponent.min(0))
    };
    if number.is_negative() { -magnitude } else { magnitude }
}

/// Orders -0 before +0. Neither is a NaN.
fn lesser(a: Quad, b: Quad) -> Quad {
    if a < b || a == b && a.is_negative() { a } else { b }
}

/// A NaN gives way to the other operand.
pub(super) fn min_number(a: Quad, b: Quad) -> Quad {
    match (a.is_nan(), b.is_nan()) {
        (true, _) => b,
        (_, true) => a,
        _ => lesser(a, b),
    }
}

pub(super) fn max_number(a: Quad, b: Quad) -> Quad {
    -min_number(-a, -b)
}

fn compare(predicate: FloatPredicate, a: Quad, b: Quad) -> bool {
    use FloatPredicate::*;
    match a.partial_cmp(&b) {
        None => matches!(predicate, Uno | Ueq | Ugt | Uge | Ult | Ule | Une | True),
        Some(Ordering::Less) => matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
        Some(Ordering::Equal) => matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
        Some(Ordering::Greater) => matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True),
    }
}

/// Reads the operands and rounds the result of one operation, noting what leaves that result open.
pub(super) struct Rounding {
    pub f32_denormals: Denormals,
    pub other_denormals: Denormals,
    pub approximate: bool,
    has_signaling_operand: bool,
}

impl Rounding {
    pub fn new(evaluator: &Evaluator) -> Rounding {
        let &Evaluator { f32_denormals, other_denormals, .. } = evaluator;
        Rounding { f32_denormals, other_denormals, approximate: false, has_signaling_operand: false }
    }

    /// LLVM drops operations such as a product with 1 in any mode, so a flush may or may not happen.
    fn flush(&mut self, ty: Type, bits: u64, flushes: fn(Denormals) -> bool) -> u64 {
        let mode = if ty == Type::F32 { self.f32_denormals } else { self.other_denormals };
        if classify(ty, bits) != Class::Denormal {
            return bits;
        }
        self.approximate |= flushes(mode) || mode.dynamic;
        if flushes(mode) { bits & sign_mask(ty) } else { bits }
    }

    pub fn read(&mut self, ty: Type, bits: u64) -> Quad {
        self.has_signaling_operand |= classify(ty, bits) == Class::SignalingNan;
        widen(ty, self.flush(ty, bits, |mode| mode.flush_inputs))
    }

    /// Reads the first three operands, with zero for those that are missing or no floats.
    pub fn read_all(&mut self, args: &[Operand]) -> [Quad; 3] {
        std::array::from_fn(|index| match args.get(index) {
            Some(arg) if arg.ty.is_float() => self.read(arg.ty, arg.to_u64()),
            _ => Quad::ZERO,
        })
    }

    /// A NaN may have any sign and payload. It is quiet unless an operand was signaling.
    pub fn round(&mut self, ty: Type, number: Quad) -> Bits {
        if number.is_nan() {
            let fixed = exponent_mask(ty) | if self.has_signaling_operand { 0 } else { quiet_mask(ty) };
            let (value, undefined) = (exponent_mask(ty) | quiet_mask(ty), ty.mask() & !fixed);
            return Bits {
                value: value.into(),
                undefined: undefined.into(),
                approximate: self.approximate,
                ..Bits::default()
            };
        }
        let bits = self.flush(ty, narrow(ty, number, Round::NearestTiesToEven), |mode| mode.flush_outputs);
        Bits { value: bits.into(), approximate: self.approximate, ..Bits::default() }
    }

    pub fn integer(&self, value: impl Into<BigUint>) -> Element {
        Element::Bits(Bits { value: value.into(), approximate: self.approximate, ..Bits::default() })
    }
}

/// `None` for what is no float operation.
pub(super) fn evaluate(evaluator: &mut Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    let (ty, flags) = (inst.ty, inst.flags);
    if args.iter().any(|arg| arg.ty.is_float() && breaks_flags(flags, arg.ty, arg.to_u64())) {
        return Some(Element::Poison);
    }
    let magnitude = || args[0].to_u64() & !sign_mask(ty);
    let bits = match inst.op {
        Op::FNeg => args[0].to_u64() ^ sign_mask(ty),
        Op::FAbs => magnitude(),
        Op::CopySign => magnitude() | args[1].to_u64() & sign_mask(ty),
        Op::IsClass => {
            return Some(Element::exact(inst.classes().bits() >> class_bit(args[0].ty, args[0].to_u64()) & 1));
        }
        _ if ty.is_float() => return arithmetic(evaluator, inst, args),
        _ => return with_integer_result(evaluator, inst, args),
    };
    Some(apply_flags(flags, ty, Bits { value: bits.into(), ..Bits::default() }))
}

fn arithmetic(evaluator: &Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    use Op::*;
    let (op, ty, flags) = (inst.op, inst.ty, inst.flags);
    let mut rounding = Rounding::new(evaluator);
    let [a, b, c] = rounding.read_all(args);
    let host = |function: fn(f64) -> f64| from_host(function(to_host(a)));
    let result = match op {
        FAdd => sum(a, b),
        FSub => sum(a, -b),
        FMul => product(a, b),
        FDiv => quotient(a, b),
        FRem => a.c_fmod(b).value,
        // The product of two doubles is exact in quadruple precision.
        Fma | FMulAdd => sum(product(a, b), c),
        FMinimum | FMaximum if a.is_nan() || b.is_nan() => Quad::NAN,
        FMin | FMinimum => min_number(a, b),
        FMax | FMaximum => max_number(a, b),
        Canonicalize | FloatCast => a,
        Floor => a.round_to_integral(rustc_apfloat::Round::TowardNegative).value,
        Ceil => a.round_to_integral(rustc_apfloat::Round::TowardPositive).value,
        FTrunc => a.round_to_integral(rustc_apfloat::Round::TowardZero).value,
        RoundEven => a.round_to_integral(rustc_apfloat::Round::NearestTiesToEven).value,
        Round => a.round_to_integral(rustc_apfloat::Round::NearestTiesToAway).value,
        // IEEE 754 has the host round this correctly, and a double's root rounds correctly again to a narrower format.
        Sqrt => host(f64::sqrt),
        Exp => host(f64::exp),
        Exp2 => host(f64::exp2),
        Exp10 => host(|power| 10f64.powf(power)),
        Log => host(f64::ln),
        Log2 => host(f64::log2),
        Log10 => host(f64::log10),
        Sin => host(f64::sin),
        Cos => host(f64::cos),
        Pow => from_host(to_host(a).powf(to_host(b))),
        Ldexp => a.scalbn(Reading::Signed.of(&args[1]).clamp((-MAX_SCALE).into(), MAX_SCALE.into()).to_i32()?),
        FrexpMantissa => frexp(a).0,
        UIntToFloat if flags.contains(Flags::NON_NEGATIVE) && Reading::Signed.of(&args[0]).is_negative() => {
            return Some(Element::Poison);
        }
        UIntToFloat => from_integer(Reading::Unsigned.of(&args[0])),
        SIntToFloat => from_integer(Reading::Signed.of(&args[0])),
        _ => return None,
    };

    let is_rounded =
        |exact: Quad| !exact.is_nan() && widen(ty, narrow(ty, exact, rustc_apfloat::Round::NearestTiesToEven)) != exact;
    let is_loose = flags.intersects(Flags::APPROXIMATE | Flags::REASSOCIATE);
    rounding.approximate |= match op {
        Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos | Pow => true,
        FAdd | FSub | Fma => flags.contains(Flags::REASSOCIATE),
        FMul => flags.contains(Flags::REASSOCIATE) || flags.contains(Flags::CONTRACT) && is_rounded(result),
        FMulAdd => flags.contains(Flags::REASSOCIATE) || is_rounded(product(a, b)),
        FDiv => is_loose || flags.contains(Flags::RECIPROCAL) || inst.accuracy() != wavec_ir::Accuracy::EXACT,
        Sqrt => is_loose || inst.accuracy() != wavec_ir::Accuracy::EXACT,
        FRem | FloatCast => flags.contains(Flags::APPROXIMATE),
        _ => false,
    };
    let mut bits = rounding.round(ty, result);
    // `minnum` of a signaling NaN gives the other operand or a NaN.
    if matches!(op, FMin | FMax) && rounding.has_signaling_operand {
        bits.undefined = ones(ty.bits());
    }
    Some(apply_flags(flags, ty, bits))
}

fn with_integer_result(evaluator: &mut Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    use Op::*;
    let mut rounding = Rounding::new(evaluator);
    let ([a, b, _], width) = (rounding.read_all(args), inst.ty.bits());
    let result = match inst.op {
        FCmp => compare(inst.float_predicate(), a, b).into(),
        FrexpExponent if !a.is_finite() => return Some(evaluator.undefined(inst.ty).elements.remove(0)),
        FrexpExponent => frexp(a).1.into(),
        FloatToUInt | FloatToSInt | FloatToUIntSat | FloatToSIntSat => {
            let reading =
                if matches!(inst.op, FloatToSInt | FloatToSIntSat) { Reading::Signed } else { Reading::Unsigned };
            let saturates =
                matches!(inst.op, FloatToUIntSat | FloatToSIntSat) || evaluator.conversions_saturate && width == 32;
            let whole = if a.is_nan() { BigInt::ZERO } else { to_integer(a) };
            if !saturates && (a.is_nan() || !reading.fits(&whole, width)) {
                return Some(Element::Poison);
            }
            reading.saturate(whole, width)
        }
        _ => return None,
    };
    Some(rounding.integer(wrap(result, width)))
}
