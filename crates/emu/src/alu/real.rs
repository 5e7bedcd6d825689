//! Floating-point instructions.
//!
//! The approximate ones (`rcp`, `sqrt`, `exp`, ...) are computed in double precision and rounded, so they are more
//! accurate here than on the hardware.

use std::f64::consts::TAU;

use super::{Compute, I32, Lane, Rule, Type, U32};
use crate::float::{self, Rounding, add_to_odd, frexp, is_signalling, power_of_two, quiet, scaled_fma};

/// The 1201 bits of 2/π that the hardware holds, from the first bit after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The NaN that an invalid operation gives.
const INVALID: f64 = f64::from_bits(0xfff8 << 48);

#[inline]
fn fma(lane: &Lane, a: f64, b: f64, c: f64) -> f64 {
    match lane.rule.result {
        Type::Double => scaled_fma(a, b, c, 0, lane.rounding()),
        _ => add_to_odd(a * b, c, lane.rounding()),
    }
}

fn add(lane: &Lane, a: f64, b: f64) -> u64 {
    fma(lane, a, 1.0, b).to_bits()
}

fn multiply(lane: &mut Lane) -> u64 {
    scale(lane, lane.x(), lane.y(), 0)
}

/// `a * b * 2^exponent`, rounded once.
fn scale(lane: &Lane, a: f64, b: f64, exponent: i32) -> u64 {
    if lane.rule.result != Type::Double {
        // Beyond this, every narrow value has overflowed or vanished.
        return (a * b * power_of_two(exponent.clamp(-400, 400))).to_bits();
    }
    let neutral = if lane.rounding() == Rounding::Down { 0.0 } else { -0.0 };
    scaled_fma(a, b, neutral, exponent.clamp(-4000, 4000), lane.rounding()).to_bits()
}

/// A multiply and an add that each round, and flush denormals.
pub fn unfused(lane: &Lane, ty: Type) -> f64 {
    let rounding = lane.mode.rounding(ty == Type::Single);
    let product = ty.widen(ty.narrow((lane.x() * lane.y()).to_bits(), rounding, false), false);
    add_to_odd(f64::from_bits(product), lane.z(), rounding)
}

/// The smaller of two values, or with `larger` the other; a NaN loses to a number.
pub fn extreme(a: f64, b: f64, larger: bool) -> f64 {
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_gt() == larger) { quiet(a) } else { b }
}

fn pick(lane: &Lane, a: f64, b: f64, larger: bool) -> f64 {
    let propagates_nan = lane.rule.variant != 0;
    let heeds_signalling = lane.mode.ieee() && !lane.rule.dialect.min_ignores_signalling;
    let signalling = [a, b].into_iter().find(|&value| (propagates_nan || heeds_signalling) && is_signalling(value));
    let nan = signalling.or([a, b].into_iter().find(|value| propagates_nan && value.is_nan()));
    nan.map_or_else(|| extreme(a, b, larger), quiet)
}

fn pick_twice(lane: &Lane, first_larger: bool, then_larger: bool) -> u64 {
    pick(lane, pick(lane, lane.x(), lane.y(), first_larger), lane.z(), then_larger).to_bits()
}

fn median(lane: &mut Lane) -> u64 {
    let (a, b, c) = (lane.x(), lane.y(), lane.z());
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return pick_twice(lane, false, false);
    }
    let largest = a.max(b).max(c);
    let (first, second) = if largest == a { (b, c) } else { (a, if largest == b { c } else { b }) };
    extreme(first, second, true).to_bits()
}

/// The bias and fraction width of a type.
fn shape(ty: Type) -> (i32, i32) {
    match ty {
        Type::Half => (15, 10),
        Type::Single => (127, 23),
        _ => (1023, 52),
    }
}

/// The exponent field that `value` has in `ty`.
fn exponent_field(value: f64, ty: Type) -> i32 {
    let (bias, _) = shape(ty);
    if value == 0.0 {
        0
    } else if value.is_finite() {
        (frexp(value).1 - 1 + bias).max(0)
    } else {
        2 * bias + 1
    }
}

/// The power of two by which division moves its operands into range.
fn division_step(ty: Type) -> i32 {
    if ty == Type::Single { 64 } else { 128 }
}

/// Scales the numerator or denominator so that the steps of a division meet no denormal. The flag says that
/// the quotient comes out scaled.
fn divide_scale(lane: &mut Lane) -> u64 {
    let (value, denominator, numerator, ty) = (lane.x(), lane.y(), lane.z(), lane.rule.result);
    let (bias, fraction_bits) = shape(ty);
    let step = division_step(ty);
    let is_tiny = |value: f64| value.abs() < power_of_two(1 - bias);
    let (tiny_reciprocal, tiny_quotient) = (is_tiny(1.0 / denominator), is_tiny(numerator / denominator));
    let (top, bottom) = (exponent_field(numerator, ty), exponent_field(denominator, ty));
    let only = |operand: f64, exponent: i32| (true, if value == operand { exponent } else { 0 });
    let (flag, exponent) = if numerator == 0.0 || denominator == 0.0 {
        return lane.flagged(false, f64::NAN.to_bits());
    } else if top - bottom >= (bias + 1) / 4 * 3 {
        only(denominator, step)
    } else if bottom == 0 {
        (false, step)
    } else if tiny_reciprocal && tiny_quotient {
        only(denominator, -step)
    } else if tiny_reciprocal {
        (false, -step)
    } else if tiny_quotient {
        only(numerator, step)
    } else {
        (false, if top <= fraction_bits + i32::from(ty == Type::Double) { step } else { 0 })
    };
    lane.flagged(flag, (value * power_of_two(exponent)).to_bits())
}

/// The last step of a division. Where the flag is set it undoes the scaling: up for a large quotient, else down.
fn divide_fma(lane: &mut Lane) -> u64 {
    let step = if lane.flag { division_step(lane.rule.result) } else { 0 };
    let exponent = if lane.z().abs() >= 1.0 { step } else { -step };
    match lane.rule.result {
        Type::Double => scaled_fma(lane.x(), lane.y(), lane.z(), exponent, lane.rounding()).to_bits(),
        _ => (fma(lane, lane.x(), lane.y(), lane.z()) * power_of_two(exponent)).to_bits(),
    }
}

fn divide_fixup(lane: &mut Lane) -> u64 {
    let (quotient, denominator, numerator, ty) = (lane.x(), lane.y(), lane.z(), lane.rule.result);
    let (bias, fraction_bits) = shape(ty);
    if numerator.is_nan() || denominator.is_nan() {
        return quiet(if numerator.is_nan() { numerator } else { denominator }).to_bits();
    }
    let underflows = exponent_field(numerator, ty) - exponent_field(denominator, ty) < -(bias + fraction_bits);
    let magnitude =
        if (denominator == 0.0 && numerator == 0.0) || (denominator.is_infinite() && numerator.is_infinite()) {
            return INVALID.to_bits();
        } else if denominator == 0.0 || numerator.is_infinite() {
            f64::INFINITY
        } else if denominator.is_infinite() || numerator == 0.0 || (underflows && ty != Type::Half) {
            0.0
        } else if quotient.is_nan() && ty != Type::Half {
            // Of two ordinary numbers, only a quotient that overflowed on the way is NaN.
            f64::INFINITY
        } else {
            quotient
        };
    magnitude.abs().to_bits() | (lane.b ^ lane.c) & 1 << 63
}

/// The part of 2/π that matters for reducing the first source, in pieces of 53 bits that the second selects.
fn two_over_pi_piece(lane: &mut Lane) -> u64 {
    let exponent = (lane.a >> 52 & 0x7ff) as usize;
    let skipped = (lane.b as usize & 31) * 53 + exponent.saturating_sub(1077);
    let word = |at: usize| u128::from(TWO_OVER_PI.get(at).copied().unwrap_or(0));
    let piece = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> 75;
    scale(lane, piece as f64, 1.0, -53 - skipped as i32 + if exponent >= 1968 { 128 } else { 0 })
}

/// The sine of `turns` whole turns, exact at every quarter turn.
fn sine(turns: f64) -> f64 {
    let near = turns - turns.round_ties_even();
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

fn fraction(lane: &mut Lane) -> u64 {
    // A tiny negative source would round up to 1, which is never a fraction.
    let below_one = 1.0 - power_of_two(-shape(lane.rule.result).1 - 1);
    let fraction = f64::from_bits(add(lane, lane.x(), -lane.x().floor()));
    if fraction > below_one { below_one } else { fraction }.to_bits()
}

/// The face, the two coordinates and twice the major axis of a cube map direction; the variant picks one.
fn cube(lane: &mut Lane) -> u64 {
    let (x, y, z) = (lane.x(), lane.y(), lane.z());
    let flip = |value: f64, by: f64| if by < 0.0 { -value } else { value };
    let face = |first: f64, by: f64| first + f64::from(u8::from(by < 0.0));
    let all = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), flip(x, z), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), x, flip(z, y), 2.0 * y]
    } else {
        [face(0.0, x), flip(-z, x), -y, 2.0 * x]
    };
    all[lane.rule.variant as usize].to_bits()
}

fn has_zero_factor(lane: &Lane) -> bool {
    lane.x() == 0.0 || lane.y() == 0.0
}

pub fn rule(verb: &str, ty: Type) -> Option<Rule> {
    let alike = |arity: usize, compute: Compute| Rule::alike(ty, arity, compute);
    let approximate = |compute: Compute| Rule { always_flushes: ty == Type::Single, ..alike(1, compute) };
    let flushing = |compute: Compute| Rule { always_flushes: true, ..alike(3, compute) };
    let exponent = if ty == Type::Half { Type::Signed(16) } else { I32 };
    // `minimum` and `maximum` are `min` and `max` that pass a NaN on.
    let plain = verb.replace("imum", "").replace("_num", "");
    let picking = |arity: usize, compute: Compute| alike(arity, compute).variant(u32::from(verb.contains("imum")));
    Some(match plain.trim_start_matches("s_") {
        "add" => alike(2, |l| add(l, l.x(), l.y())),
        "sub" => alike(2, |l| add(l, l.x(), -l.y())),
        "subrev" => alike(2, |l| add(l, l.y(), -l.x())),
        "mul" => alike(2, multiply),
        "mul_dx9_zero" => alike(2, |l| if has_zero_factor(l) { 0 } else { multiply(l) }),
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy" => alike(3, |l| fma(l, l.x(), l.y(), l.z()).to_bits()),
        "fma_dx9_zero" | "fmac_dx9_zero" => {
            alike(3, |l| if has_zero_factor(l) { l.c } else { fma(l, l.x(), l.y(), l.z()).to_bits() })
        }
        "mad_legacy" | "mac_legacy" if ty == Type::Single => {
            flushing(|l| if has_zero_factor(l) { l.c } else { unfused(l, Type::Single).to_bits() })
        }
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => flushing(|l| unfused(l, l.rule.result).to_bits()),
        "fma_mix" | "fma_mixlo" | "fma_mixhi" => Rule::new(ty, &[Type::Single; 3], |l| {
            round_single(l, add_to_odd(l.x() * l.y(), l.z(), l.mode.rounding(true)))
        }),
        "mad_mix" | "mad_mixlo" | "mad_mixhi" => {
            Rule::new(ty, &[Type::Single; 3], |l| round_single(l, unfused(l, Type::Single)))
        }
        "mullit" => alike(3, |l| {
            let lit = l.y() > f64::from(f32::MIN) && l.z() > 0.0;
            if lit { multiply(l) } else { f64::from(f32::MIN).to_bits() }
        }),
        "min" => picking(2, |l| pick(l, l.x(), l.y(), false).to_bits()),
        "max" => picking(2, |l| pick(l, l.x(), l.y(), true).to_bits()),
        "min3" => picking(3, |l| pick_twice(l, false, false)),
        "max3" => picking(3, |l| pick_twice(l, true, true)),
        "minmax" => picking(3, |l| pick_twice(l, false, true)),
        "maxmin" => picking(3, |l| pick_twice(l, true, false)),
        "med3" => alike(3, median),
        "trunc" => alike(1, |l| quiet(l.x()).trunc().to_bits()),
        "ceil" => alike(1, |l| quiet(l.x()).ceil().to_bits()),
        "floor" => alike(1, |l| quiet(l.x()).floor().to_bits()),
        "rndne" => alike(1, |l| quiet(l.x()).round_ties_even().to_bits()),
        "fract" => alike(1, fraction),
        "ldexp" => Rule::new(ty, &[ty, exponent], |l| scale(l, l.x(), 1.0, l.b as i32)),
        "frexp_mant" => alike(1, |l| quiet(frexp(l.x()).0).to_bits()),
        "frexp_exp_i32" | "frexp_exp_i16" => Rule::new(exponent, &[ty], |l| frexp(l.x()).1 as u64),
        "rcp" | "rcp_iflag" => approximate(|l| l.x().recip().to_bits()),
        "rsq" => approximate(|l| l.x().sqrt().recip().to_bits()),
        "sqrt" => approximate(|l| l.x().sqrt().to_bits()),
        "exp" | "exp_legacy" => approximate(|l| l.x().exp2().to_bits()),
        "log" | "log_legacy" => approximate(|l| l.x().log2().to_bits()),
        "sin" => alike(1, |l| sine(l.x()).to_bits()),
        "cos" => alike(1, |l| sine(0.25 - (l.x() - l.x().round_ties_even()).abs()).to_bits()),
        "div_scale" => alike(3, divide_scale).writing_flag(),
        "div_fmas" => alike(3, divide_fma).reading_flag(),
        "div_fixup" | "div_fixup_legacy" => alike(3, divide_fixup),
        "trig_preop" => Rule::new(ty, &[ty, U32], two_over_pi_piece),
        "cubeid" => alike(3, cube),
        "cubesc" => alike(3, cube).variant(1),
        "cubetc" => alike(3, cube).variant(2),
        "cubema" => alike(3, cube).variant(3),
        _ => return None,
    })
}

/// Mixed precision computes in single precision, even where the result is a half.
fn round_single(lane: &Lane, value: f64) -> u64 {
    float::SINGLE.decode(float::SINGLE.encode(value, lane.mode.rounding(true))).to_bits()
}
