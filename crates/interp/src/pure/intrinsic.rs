//! The target's pure intrinsics, from the pseudocode in AMD's RDNA 3 and CDNA 3 ISA manuals.
//!
//! The hardware's reciprocal, root and other approximations give the nearest float here, marked approximate.

use std::f64::consts::TAU;

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};
use wavec_ir::{Denormals, Inst, Intrinsic, Type};

use super::float::{
    self, Class, Rounding, fraction_bits, frexp, from_host, max_number, min_number, narrow, product, quotient, sum,
    to_host, widen,
};
use super::pointer::{LOCAL_APERTURE, PRIVATE_APERTURE};
use super::{Evaluator, Operand};
use crate::datum::{Datum, Element};

const FLUSHING: Denormals = Denormals { flush_inputs: true, flush_outputs: true, dynamic: false };

/// `None` for an intrinsic that has no model.
pub(super) fn evaluate(evaluator: &Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    if args.iter().any(|arg| arg.ty.bits() > 64) {
        return None;
    }
    if inst.ty.is_float() {
        return with_float_result(evaluator, inst, args);
    }
    if args.first()?.ty.is_float() {
        return of_floats(evaluator, inst, args);
    }
    let words: Vec<u64> = args.iter().map(Operand::to_u64).collect();
    Some(Element::exact(of_integers(inst, &words)? as u64 & inst.ty.mask()))
}

/// The field of `width` bits at `index`.
fn field(word: u64, width: u32, index: u32, is_signed: bool) -> i64 {
    let top = word >> (index * width) << (64 - width);
    if is_signed { top as i64 >> (64 - width) } else { (top >> (64 - width)) as i64 }
}

fn of_integers(inst: &Inst, words: &[u64]) -> Option<i64> {
    use Intrinsic::*;
    let [a, b, c] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    let byte = |word: u64, index: u32| field(word, 8, index, false);
    let differences = |width: u32, skips_zeros: bool| -> i64 {
        let pairs = (0..32 / width).map(|index| (field(a, width, index, false), field(b, width, index, false)));
        pairs.filter(|&(_, reference)| !skips_zeros || reference != 0).map(|(x, y)| (x - y).abs()).sum()
    };
    let product_24 = |is_signed: bool| field(a, 24, 0, is_signed) * field(b, 24, 0, is_signed);
    let pack = |width: u32, least: i64, greatest: i64, is_signed: bool, shift: u64| {
        let part = |word: u64| (field(word, 32, 0, is_signed) >> shift).clamp(least, greatest) & ((1 << width) - 1);
        part(b) << width | part(a)
    };
    Some(match inst.intrinsic() {
        Perm => (0..4).map(|index| permuted_byte(a << 32 | b, byte(c, index) as u32) << (8 * index)).sum(),
        AlignByte => ((a << 32 | b) >> (8 * (c & 3))) as i64,
        Lerp => (0..4).map(|at| ((byte(a, at) + byte(b, at) + (byte(c, at) & 1)) / 2) << (8 * at)).sum(),
        SadU8 => differences(8, false) + c as i64,
        SadHiU8 => (differences(8, false) << 16) + c as i64,
        SadU16 => differences(16, false) + c as i64,
        MsadU8 => differences(8, true) + c as i64,
        MulI24 => product_24(true),
        MulU24 => product_24(false),
        MulHiI24 => product_24(true) >> 32,
        MulHiU24 => product_24(false) >> 32,
        AshrPkI8I32 => pack(8, -128, 127, true, c & 31),
        AshrPkU8I32 => pack(8, 0, 255, true, c & 31),
        CvtPkI16 => pack(16, -32768, 32767, true, 0),
        CvtPkU16 => pack(16, 0, 65535, false, 0),
        BitOp3 => {
            let row = |bit: u32| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
            (0..inst.ty.bits()).fold(0, |result, bit| result | (words[3] >> row(bit) & 1) << bit) as i64
        }
        LeadingSignBits => (1..32).find(|index| a >> (31 - index) & 1 != a >> 31).unwrap_or(-1),
        Ubfe | Sbfe if inst.ty == Type::I32 => match (inst.intrinsic() == Sbfe, c as u32 & 31) {
            (_, 0) => 0,
            (is_signed, width) => field((field(a, 32, 0, is_signed) >> (b & 31)) as u64, width, 0, is_signed),
        },
        SDot2 => dot(16, [(a, true), (b, true)], (c, true), words[3]),
        UDot2 => dot(16, [(a, false), (b, false)], (c, false), words[3]),
        SDot4 => dot(8, [(a, true), (b, true)], (c, true), words[3]),
        UDot4 => dot(8, [(a, false), (b, false)], (c, false), words[3]),
        SDot8 => dot(4, [(a, true), (b, true)], (c, true), words[3]),
        UDot8 => dot(4, [(a, false), (b, false)], (c, false), words[3]),
        SuDot4 => dot(8, [(b, a == 1), (words[3], c == 1)], (words[4], true), words[5]),
        SuDot8 => dot(4, [(b, a == 1), (words[3], c == 1)], (words[4], true), words[5]),
        IsShared => (a >> 32 == LOCAL_APERTURE).into(),
        IsPrivate => (a >> 32 == PRIVATE_APERTURE).into(),
        _ => return None,
    })
}

/// Selectors 8 to 11 copy the sign of a 16-bit word.
fn permuted_byte(bytes: u64, selector: u32) -> i64 {
    match selector {
        0..=7 => field(bytes, 8, selector, false),
        8..=11 => field(bytes, 1, 16 * (selector - 8) + 15, true) & 0xff,
        12 => 0,
        _ => 0xff,
    }
}

/// Each word comes with whether it is signed.
fn dot(width: u32, factors: [(u64, bool); 2], (addend, is_signed): (u64, bool), clamp: u64) -> i64 {
    let term = |index: u32| factors.iter().map(|&(word, signed)| field(word, width, index, signed)).product::<i64>();
    let total = (0..32 / width).map(term).sum::<i64>() + field(addend, 32, 0, is_signed);
    match (clamp, is_signed) {
        (0, _) => total,
        (_, true) => total.clamp(i32::MIN.into(), i32::MAX.into()),
        (_, false) => total.min(u32::MAX.into()),
    }
}

fn of_floats(evaluator: &Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    if inst.intrinsic() == Intrinsic::Class {
        return Some(Element::exact(args[1].to_u64() >> float::class_bit(args[0].ty, args[0].to_u64()) & 1));
    }
    let mut rounding = Rounding::new(evaluator);
    let [a, b, _] = rounding.read_all(args);
    let result = match inst.intrinsic() {
        Intrinsic::FrexpExp => frexp(a).1 as u64 & inst.ty.mask(),
        Intrinsic::CvtPkRtz => {
            let halves = [a, b].map(|number| {
                let toward_zero = widen(Type::F16, narrow(Type::F16, number, Round::TowardZero));
                Element::Bits(rounding.round(Type::F16, toward_zero))
            });
            return Datum::repack(Type::I32, 16, &halves).elements.pop();
        }
        _ => return None,
    };
    Some(rounding.integer(result))
}

fn with_float_result(evaluator: &Evaluator, inst: &Inst, args: &[Operand]) -> Option<Element> {
    use Intrinsic::*;
    let (intrinsic, ty) = (inst.intrinsic(), inst.ty);
    let mut rounding = Rounding::new(evaluator);
    if matches!(intrinsic, Rcp | Rsq | RsqClamp | Sqrt | Exp2 | Log2 | FDivFast | FMadFtz) {
        rounding.f32_denormals = FLUSHING;
    }
    rounding.approximate =
        matches!(intrinsic, Rcp | Rsq | RsqClamp | Sqrt | Exp2 | Log2 | Sin | Cos | FDivFast | FDot2);
    let [a, b, c] = rounding.read_all(args);
    let host = |function: fn(f64) -> f64| from_host(function(to_host(a)));
    let largest = widen(ty, narrow(ty, Quad::largest(), Round::TowardZero));
    let legacy_product = || if a.is_zero() || b.is_zero() { Quad::ZERO } else { product(a, b) };
    let result = match intrinsic {
        Rcp => quotient(from_host(1.0), a),
        Rsq => host(|x| x.sqrt().recip()),
        RsqClamp => max_number(min_number(host(|x| x.sqrt().recip()), largest), -largest),
        Sqrt => host(f64::sqrt),
        Exp2 => host(f64::exp2),
        Log2 => host(f64::log2),
        Sin => host(|turns| (turns % 1.0 * TAU).sin()),
        Cos => host(|turns| (turns % 1.0 * TAU).cos()),
        Fract if !a.is_finite() => Quad::NAN,
        Fract => {
            let below_one = widen(ty, narrow(ty, from_host(1.0), Round::TowardZero) - 1);
            min_number(sum(a, -a.round_to_integral(Round::TowardNegative).value), below_one)
        }
        FrexpMant => frexp(a).0,
        FMed3 if a.is_nan() || b.is_nan() || c.is_nan() => min_number(min_number(a, b), c),
        FMed3 => max_number(min_number(a, b), min_number(max_number(a, b), c)),
        FDivFast => quotient(a, b),
        FMadFtz => {
            let rounded = rounding.round(ty, product(a, b)).value;
            sum(widen(ty, Operand { ty, value: rounded }.to_u64()), c)
        }
        FMulLegacy => legacy_product(),
        FmaLegacy => sum(legacy_product(), c),
        CvtOffF32I4 => from_host(field(args[0].to_u64(), 4, 0, true) as f64 / 16.0),
        FDot2 if args[3].to_u64() == 0 => {
            let mut half =
                |arg: usize, index: u32| rounding.read(Type::F16, args[arg].to_u64() >> (16 * index) & 0xffff);
            (0..2).fold(c, |total, index| sum(total, product(half(0, index), half(1, index))))
        }
        DivFmas => {
            let step = if c.ilogb() > 0 { division_scale(ty) } else { -division_scale(ty) };
            sum(product(a, b), c).scalbn(if args[3].to_u64() == 1 { step } else { 0 })
        }
        DivFixup => division_fixup(ty, a, b, c),
        _ => return None,
    };
    Some(float::apply_flags(inst.flags, ty, rounding.round(ty, result)))
}

/// The power of two by which `div.scale` and `div.fmas` scale.
fn division_scale(ty: Type) -> i32 {
    if ty == Type::F64 { 128 } else { 64 }
}

fn division_fixup(ty: Type, estimate: Quad, divisor: Quad, dividend: Quad) -> Quad {
    let exact = quotient(dividend, divisor);
    let is_special = !divisor.is_finite_non_zero() || !dividend.is_finite_non_zero();
    let smallest = widen(ty, 1).ilogb();
    if is_special || dividend.ilogb() - divisor.ilogb() < smallest - 1 {
        return exact;
    }
    if estimate.is_finite() { estimate.copy_sign(exact) } else { Quad::INFINITY.copy_sign(exact) }
}

impl Evaluator {
    /// The two results of `llvm.amdgcn.div.scale`: one operand of a division moved into a safe range, and whether the
    /// quotient must be scaled back.
    pub fn div_scale(&self, dividend: &Datum, divisor: &Datum, of_dividend: bool) -> [Datum; 2] {
        let ty = dividend.ty;
        let (Some(dividend_bits), Some(divisor_bits)) = (dividend.to_u64(), divisor.to_u64()) else {
            return [Datum::poison(ty), Datum::poison(Type::I1)];
        };
        let mut rounding = Rounding::new(self);
        let (n, d) = (rounding.read(ty, dividend_bits), rounding.read(ty, divisor_bits));
        let exponent = |bits: u64| ((bits & ty.mask() >> 1) >> fraction_bits(ty)) as i32;
        let least_normal = widen(ty, 1 << fraction_bits(ty));
        let is_tiny = |number: Quad| !number.is_zero() && number.abs() < least_normal;
        let (step, max_gap) = (division_scale(ty), if ty == Type::F64 { 768 } else { 96 });
        let (dividend_step, divisor_step) = match (is_tiny(quotient(from_host(1.0), d)), is_tiny(quotient(n, d))) {
            _ if exponent(dividend_bits) - exponent(divisor_bits) >= max_gap => (0, step),
            _ if float::classify(ty, divisor_bits) == Class::Denormal => (step, step),
            (true, true) => (0, -step),
            (true, false) => (-step, -step),
            (false, true) => (step, 0),
            _ if exponent(dividend_bits) <= fraction_bits(ty) as i32 + i32::from(ty == Type::F64) => (step, step),
            _ => (0, 0),
        };
        let scaled = match of_dividend {
            _ if n.is_zero() || d.is_zero() => Quad::NAN,
            true => n.scalbn(dividend_step),
            false => d.scalbn(divisor_step),
        };
        let scaled = Datum::scalar(ty, Element::Bits(rounding.round(ty, scaled)));
        [scaled, Datum::splat(Type::I1, (dividend_step != divisor_step).into())]
    }
}
