//! Floating-point instructions.
//!
//! The approximate ones (`rcp`, `sqrt`, `exp`, ...) are computed in double precision and rounded, so they are more
//! accurate here than on the hardware.

use std::f64::consts::TAU;

use wavec_isa::Op;

use super::{Compute, I16, I32, LaneInputs, Semantics, Type, U32};
use crate::base::float::{Rounding, SINGLE, add_to_odd, frexp, is_signalling, power_of_two, quiet, scaled_fma};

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
fn fma(lane: &LaneInputs, a: f64, b: f64, c: f64) -> f64 {
    match lane.semantics.result {
        Type::Double => scaled_fma(a, b, c, 0, lane.rounding()),
        _ => add_to_odd(a * b, c, lane.rounding()),
    }
}

fn add(lane: &LaneInputs, a: f64, b: f64) -> u64 {
    fma(lane, a, 1.0, b).to_bits()
}

fn multiply(lane: &mut LaneInputs) -> u64 {
    scale(lane, lane.x(), lane.y(), 0)
}

/// `a * b * 2^exponent`, rounded once.
fn scale(lane: &LaneInputs, a: f64, b: f64, exponent: i32) -> u64 {
    if lane.semantics.result != Type::Double {
        // Beyond this, every narrow value has overflowed or vanished.
        return (a * b * power_of_two(exponent.clamp(-400, 400))).to_bits();
    }
    let neutral = if lane.rounding() == Rounding::Down { 0.0 } else { -0.0 };
    scaled_fma(a, b, neutral, exponent.clamp(-4000, 4000), lane.rounding()).to_bits()
}

/// A multiply and an add that each round, and flush denormals.
fn unfused(lane: &LaneInputs, ty: Type) -> f64 {
    let rounding = lane.mode.rounding(ty == Type::Single);
    let product = ty.widen(ty.narrow((lane.x() * lane.y()).to_bits(), rounding, false), false);
    add_to_odd(f64::from_bits(product), lane.z(), rounding)
}

/// Which of two values to return.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Min,
    Max,
}

/// The smaller or the larger of two values. A number is preferred to a NaN.
pub fn min_or_max(a: f64, b: f64, which: Pick) -> f64 {
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_gt() == (which == Pick::Max)) { quiet(a) } else { b }
}

/// The same, with the NaN rules of the opcode and the mode.
fn pick(lane: &LaneInputs, a: f64, b: f64, which: Pick) -> f64 {
    let propagates_nan = lane.semantics.propagates_nan;
    let propagates_signalling = propagates_nan || (lane.mode.ieee() && !lane.semantics.min_max_ignore_signalling_nan);
    if propagates_signalling && let Some(nan) = [a, b].into_iter().find(|&value| is_signalling(value)) {
        return quiet(nan);
    }
    if propagates_nan && let Some(nan) = [a, b].into_iter().find(|value| value.is_nan()) {
        return nan;
    }
    min_or_max(a, b, which)
}

fn pick_twice(lane: &LaneInputs, first: Pick, second: Pick) -> u64 {
    pick(lane, pick(lane, lane.x(), lane.y(), first), lane.z(), second).to_bits()
}

fn median(lane: &mut LaneInputs) -> u64 {
    let (a, b, c) = (lane.x(), lane.y(), lane.z());
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return pick_twice(lane, Pick::Min, Pick::Min);
    }
    let largest = a.max(b).max(c);
    let (first, second) = if largest == a { (b, c) } else { (a, if largest == b { c } else { b }) };
    min_or_max(first, second, Pick::Max).to_bits()
}

fn bias_and_fraction_bits(ty: Type) -> (i32, i32) {
    match ty {
        Type::Half => (15, 10),
        Type::Single => (127, 23),
        _ => (1023, 52),
    }
}

/// The exponent field that `value` has in `ty`.
fn exponent_field(value: f64, ty: Type) -> i32 {
    let (bias, _) = bias_and_fraction_bits(ty);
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
fn divide_scale(lane: &mut LaneInputs) -> u64 {
    let (value, denominator, numerator, ty) = (lane.x(), lane.y(), lane.z(), lane.semantics.result);
    let (bias, fraction_bits) = bias_and_fraction_bits(ty);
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
fn divide_fma(lane: &mut LaneInputs) -> u64 {
    let step = if lane.flag { division_step(lane.semantics.result) } else { 0 };
    let exponent = if lane.z().abs() >= 1.0 { step } else { -step };
    match lane.semantics.result {
        Type::Double => scaled_fma(lane.x(), lane.y(), lane.z(), exponent, lane.rounding()).to_bits(),
        _ => (fma(lane, lane.x(), lane.y(), lane.z()) * power_of_two(exponent)).to_bits(),
    }
}

fn divide_fixup(lane: &mut LaneInputs) -> u64 {
    let (quotient, denominator, numerator, ty) = (lane.x(), lane.y(), lane.z(), lane.semantics.result);
    let (bias, fraction_bits) = bias_and_fraction_bits(ty);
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
fn two_over_pi_piece(lane: &mut LaneInputs) -> u64 {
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

fn fraction(lane: &mut LaneInputs) -> u64 {
    // A tiny negative source would round up to 1, which is never a fraction.
    let below_one = 1.0 - power_of_two(-bias_and_fraction_bits(lane.semantics.result).1 - 1);
    let fraction = f64::from_bits(add(lane, lane.x(), -lane.x().floor()));
    if fraction > below_one { below_one } else { fraction }.to_bits()
}

/// Where a direction meets a cube map.
struct CubeCoordinates {
    face: f64,
    s: f64,
    t: f64,
    twice_major_axis: f64,
}

fn cube(lane: &LaneInputs) -> CubeCoordinates {
    let (x, y, z) = (lane.x(), lane.y(), lane.z());
    let flip = |value: f64, by: f64| if by < 0.0 { -value } else { value };
    let (positive_face, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, z, flip(x, z), -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, flip(z, y))
    } else {
        (0.0, x, flip(-z, x), -y)
    };
    CubeCoordinates { face: positive_face + f64::from(u8::from(major < 0.0)), s, t, twice_major_axis: 2.0 * major }
}

/// The multiply of Direct3D 9's lighting.
fn multiply_lit(lane: &mut LaneInputs) -> u64 {
    let is_lit = lane.y() > f64::from(f32::MIN) && lane.z() > 0.0;
    if is_lit { multiply(lane) } else { f64::from(f32::MIN).to_bits() }
}

fn has_zero_factor(lane: &LaneInputs) -> bool {
    lane.x() == 0.0 || lane.y() == 0.0
}

/// Whether the transcendental unit runs an opcode.
pub fn is_transcendental(op: Op) -> bool {
    transcendental(op).is_some()
}

#[rustfmt::skip]
fn transcendental(op: Op) -> Option<Semantics> {
    use Op::*;
    let ty = Type::of(op.info().srcs[0]);
    let unary = |compute: Compute| Semantics::same_type(ty, 1, compute);
    let approximate = |compute: Compute| Semantics { always_flushes: ty == Type::Single, ..unary(compute) };
    Some(match op {
        v_rcp_f16 | v_rcp_f32 | v_rcp_f64 | v_rcp_iflag_f32 | v_s_rcp_f16 | v_s_rcp_f32
            => approximate(|l| l.x().recip().to_bits()),
        v_rsq_f16 | v_rsq_f32 | v_rsq_f64 | v_s_rsq_f16 | v_s_rsq_f32
            => approximate(|l| l.x().sqrt().recip().to_bits()),
        v_s_sqrt_f16 | v_s_sqrt_f32 | v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 => approximate(|l| l.x().sqrt().to_bits()),
        v_exp_f16 | v_exp_f32 | v_exp_legacy_f32 | v_s_exp_f16 | v_s_exp_f32 => approximate(|l| l.x().exp2().to_bits()),
        v_log_f16 | v_log_f32 | v_log_legacy_f32 | v_s_log_f16 | v_s_log_f32 => approximate(|l| l.x().log2().to_bits()),
        v_sin_f16 | v_sin_f32 => unary(|l| sine(l.x()).to_bits()),
        v_cos_f16 | v_cos_f32 => unary(|l| sine(0.25 - (l.x() - l.x().round_ties_even()).abs()).to_bits()),
        _ => return None,
    })
}

#[rustfmt::skip]
pub fn semantics(op: Op) -> Option<Semantics> {
    use Op::*;
    use Pick::{Max, Min};
    let (result, ty) = (Type::of(op.info().defs[0]), Type::of(op.info().srcs[0]));
    let same_type = |arity: usize, compute: Compute| Semantics::same_type(ty, arity, compute);
    let flushing = |compute: Compute| Semantics { always_flushes: true, ..same_type(3, compute) };
    let propagating = |arity: usize, compute: Compute| Semantics { propagates_nan: true, ..same_type(arity, compute) };
    let mixed = |compute: Compute| Semantics::new(result, &[Type::Single; 3], compute);
    let exponent = if ty == Type::Half { I16 } else { I32 };
    Some(match op {
        s_add_f16 | s_add_f32 | v_add_f16 | v_add_f32 | v_add_f64 | v_pk_add_f16 | v_pk_add_f32
            => same_type(2, |l| add(l, l.x(), l.y())),
        s_sub_f16 | s_sub_f32 | v_sub_f16 | v_sub_f32 => same_type(2, |l| add(l, l.x(), -l.y())),
        v_subrev_f16 | v_subrev_f32 => same_type(2, |l| add(l, l.y(), -l.x())),
        s_mul_f16 | s_mul_f32 | v_mul_f16 | v_mul_f32 | v_mul_f64 | v_pk_mul_f16 | v_pk_mul_f32
            => same_type(2, multiply),
        v_mul_dx9_zero_f32 => same_type(2, |l| if has_zero_factor(l) { 0 } else { multiply(l) }),
        v_mullit_f32 => same_type(3, multiply_lit),
        s_fmaak_f32 | s_fmac_f16 | s_fmac_f32 | s_fmamk_f32 | v_fma_f16 | v_fma_f32 | v_fma_f64 | v_fma_legacy_f16
        | v_fmaak_f16 | v_fmaak_f32 | v_fmac_f16 | v_fmac_f32 | v_fmac_f64 | v_fmamk_f16 | v_fmamk_f32 | v_pk_fma_f16
        | v_pk_fma_f32 | v_pk_fmac_f16 => same_type(3, |l| fma(l, l.x(), l.y(), l.z()).to_bits()),
        v_fma_dx9_zero_f32 | v_fmac_dx9_zero_f32
            => same_type(3, |l| if has_zero_factor(l) { l.c } else { fma(l, l.x(), l.y(), l.z()).to_bits() }),
        v_mad_legacy_f32 => flushing(|l| if has_zero_factor(l) { l.c } else { unfused(l, Type::Single).to_bits() }),
        v_mac_f16 | v_mac_f32 | v_mad_f16 | v_mad_f32 | v_mad_legacy_f16 | v_madak_f16 | v_madak_f32 | v_madmk_f16
        | v_madmk_f32 => flushing(|l| unfused(l, l.semantics.result).to_bits()),
        v_fma_mix_f32 | v_fma_mixhi_f16 | v_fma_mixlo_f16
            => mixed(|l| round_single(l, add_to_odd(l.x() * l.y(), l.z(), l.mode.rounding(true)))),
        v_mad_mix_f32 | v_mad_mixhi_f16 | v_mad_mixlo_f16 => mixed(|l| round_single(l, unfused(l, Type::Single))),

        s_min_f16 | s_min_f32 | v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16
            => same_type(2, |l| pick(l, l.x(), l.y(), Min).to_bits()),
        s_max_f16 | s_max_f32 | v_max_f16 | v_max_f32 | v_max_f64 | v_pk_max_f16
            => same_type(2, |l| pick(l, l.x(), l.y(), Max).to_bits()),
        v_min3_f16 | v_min3_f32 => same_type(3, |l| pick_twice(l, Min, Min)),
        v_max3_f16 | v_max3_f32 => same_type(3, |l| pick_twice(l, Max, Max)),
        v_minmax_f16 | v_minmax_f32 => same_type(3, |l| pick_twice(l, Min, Max)),
        v_maxmin_f16 | v_maxmin_f32 => same_type(3, |l| pick_twice(l, Max, Min)),
        v_med3_f16 | v_med3_f32 => same_type(3, median),
        s_minimum_f16 | s_minimum_f32 | v_minimum_f16 | v_minimum_f32 | v_minimum_f64 | v_pk_minimum_f16
            => propagating(2, |l| pick(l, l.x(), l.y(), Min).to_bits()),
        s_maximum_f16 | s_maximum_f32 | v_maximum_f16 | v_maximum_f32 | v_maximum_f64 | v_pk_maximum_f16
            => propagating(2, |l| pick(l, l.x(), l.y(), Max).to_bits()),
        v_minimum3_f16 | v_minimum3_f32 | v_pk_minimum3_f16 => propagating(3, |l| pick_twice(l, Min, Min)),
        v_maximum3_f16 | v_maximum3_f32 | v_pk_maximum3_f16 => propagating(3, |l| pick_twice(l, Max, Max)),
        v_minimummaximum_f16 | v_minimummaximum_f32 => propagating(3, |l| pick_twice(l, Min, Max)),
        v_maximumminimum_f16 | v_maximumminimum_f32 => propagating(3, |l| pick_twice(l, Max, Min)),

        s_trunc_f16 | s_trunc_f32 | v_trunc_f16 | v_trunc_f32 | v_trunc_f64
            => same_type(1, |l| quiet(l.x()).trunc().to_bits()),
        s_ceil_f16 | s_ceil_f32 | v_ceil_f16 | v_ceil_f32 | v_ceil_f64
            => same_type(1, |l| quiet(l.x()).ceil().to_bits()),
        s_floor_f16 | s_floor_f32 | v_floor_f16 | v_floor_f32 | v_floor_f64
            => same_type(1, |l| quiet(l.x()).floor().to_bits()),
        s_rndne_f16 | s_rndne_f32 | v_rndne_f16 | v_rndne_f32 | v_rndne_f64
            => same_type(1, |l| quiet(l.x()).round_ties_even().to_bits()),
        v_fract_f16 | v_fract_f32 | v_fract_f64 => same_type(1, fraction),
        v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64
            => Semantics::new(ty, &[ty, exponent], |l| scale(l, l.x(), 1.0, l.b as i32)),
        v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => same_type(1, |l| quiet(frexp(l.x()).0).to_bits()),
        v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64
            => Semantics::new(exponent, &[ty], |l| frexp(l.x()).1 as u64),

        v_div_scale_f32 | v_div_scale_f64 => same_type(3, divide_scale).writing_flag(),
        v_div_fmas_f32 | v_div_fmas_f64 => same_type(3, divide_fma).reading_flag(),
        v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64 | v_div_fixup_legacy_f16 => same_type(3, divide_fixup),
        v_trig_preop_f64 => Semantics::new(ty, &[ty, U32], two_over_pi_piece),
        v_cubeid_f32 => same_type(3, |l| cube(l).face.to_bits()),
        v_cubesc_f32 => same_type(3, |l| cube(l).s.to_bits()),
        v_cubetc_f32 => same_type(3, |l| cube(l).t.to_bits()),
        v_cubema_f32 => same_type(3, |l| cube(l).twice_major_axis.to_bits()),
        _ => return transcendental(op),
    })
}

/// Mixed precision computes in single precision, even where the result is a half.
fn round_single(lane: &LaneInputs, value: f64) -> u64 {
    SINGLE.decode(SINGLE.encode(value, lane.mode.rounding(true))).to_bits()
}
