//! Conversions, and instructions that pack two results into one register.

use wavec_isa::Op;

use super::integer::pack_saturated;
use super::{Compute, I16, I32, LaneInputs, Semantics, Type, U8, U16, U32, U64};
use crate::base::bits::sign_extend;
use crate::base::float::Float8::{self, E4M3, E5M2};
use crate::base::float::{BFLOAT, Format, HALF, Rounding, SINGLE, quiet};

/// Truncates and saturates; NaN gives zero.
fn to_integer(value: f64, ty: Type) -> u64 {
    let (low, high) = ty.range();
    (value as i64).clamp(low, high) as u64
}

/// Maps [-1, 1] or [0, 1] onto a 16-bit integer.
fn to_normalized(value: f64, ty: Type) -> u64 {
    let (low, high) = ty.range();
    to_integer((value.clamp(low.signum() as f64, 1.0) * high as f64).round_ties_even(), ty) & 0xffff
}

fn pack_normalized(lane: &LaneInputs, ty: Type) -> u64 {
    to_normalized(lane.x(), ty) | to_normalized(lane.y(), ty) << 16
}

/// Unlike a conversion, `v_pack_b32_f16` keeps denormals and signalling NaNs.
fn pack_halves(lane: &mut LaneInputs) -> u64 {
    let part = |value: f64| {
        let value = lane.semantics.modify_float(value, Type::Half, lane.mode);
        Type::Half.narrow(value.to_bits(), Rounding::Nearest, true)
    };
    part(lane.x()) | part(lane.y()) << 16
}

/// Converts the first source to a byte, and puts it in the third at the index in the second.
fn insert_byte(lane: &mut LaneInputs) -> u64 {
    let shift = 8 * (lane.b & 3);
    lane.c & !(0xff << shift) | to_integer(lane.x().round_ties_even(), U8) << shift
}

fn pack_floats(lane: &LaneInputs, ty: Type, rounding: Rounding) -> u64 {
    let part = |value: f64| {
        let value = lane.semantics.modify_float(quiet(value), ty, lane.mode);
        ty.narrow(value.to_bits(), rounding, lane.mode.keeps_denormal_outputs(false))
    };
    part(lane.x()) | part(lane.y()) << 16
}

fn from_float8(lane: &LaneInputs, kind: Float8, byte: u64) -> f64 {
    quiet(kind.format(lane.semantics.fp8_fnuz).decode(byte as u32 & 0xff))
}

fn unpack_float8(lane: &LaneInputs, kind: Float8) -> u64 {
    let part = |byte: u64| {
        let value = lane.semantics.modify_float(from_float8(lane, kind, byte), Type::Single, lane.mode);
        u64::from(SINGLE.encode(value, Rounding::Nearest))
    };
    part(lane.a) | part(lane.a >> 8) << 32
}

fn pack_float8(lane: &LaneInputs, kind: Float8) -> u64 {
    let format = kind.format(lane.semantics.fp8_fnuz);
    let part = |value: f64| {
        let value = if lane.mode.saturates() { format.saturate(value) } else { value };
        u64::from(format.encode(quiet(value), Rounding::Nearest))
    };
    part(lane.x()) | part(lane.y()) << 8
}

/// Stochastic rounding: the top bits of the second source are added below the last place, and the sum is truncated.
fn to_float8_stochastic(lane: &LaneInputs, kind: Float8) -> u64 {
    let format = kind.format(lane.semantics.fp8_fnuz);
    let noise = lane.b as u32 >> (9 + format.fraction_bits());
    let bits = SINGLE.encode(lane.x(), Rounding::Nearest);
    let noisy = if lane.x().is_finite() { SINGLE.decode(bits + noise) } else { lane.x() };
    let overflows = !format.round(noisy).is_finite();
    format.encode(quiet(noisy), if overflows { Rounding::Nearest } else { Rounding::Zero }).into()
}

fn to_float16_stochastic(lane: &LaneInputs, format: Format) -> u64 {
    let value = format.round_stochastically(quiet(lane.x()), SINGLE, lane.b as u32);
    format.encode(if lane.mode.saturates() { format.saturate(value) } else { value }, Rounding::Nearest).into()
}

fn convert(to: Type, from: Type) -> Semantics {
    let compute: Compute = match (to.is_float(), from.is_float()) {
        (true, true) => |l| quiet(l.x()).to_bits(),
        (true, false) => |l| (l.a as i64 as f64).to_bits(),
        (false, true) => |l| to_integer(l.x(), l.semantics.result),
        (false, false) => |l| l.a,
    };
    Semantics::new(to, &[from], compute)
}

#[rustfmt::skip]
pub fn semantics(op: Op) -> Option<Semantics> {
    use Op::*;
    use Type::{Bfloat, Half, Single};
    let (to, from) = (Type::of(op.info().defs[0]), Type::of(op.info().srcs[0]));
    let to_single = |compute: Compute| Semantics::new(Single, &[U32], compute);
    let pack = |from: Type, compute: Compute| Semantics::new(U32, &[from, from], compute);
    Some(match op {
        s_cvt_f16_f32 | s_cvt_f32_f16 | s_cvt_f32_u32 | s_cvt_u32_f32 | v_cvt_f16_f32 | v_cvt_f16_u16
        | v_cvt_f32_bf16 | v_cvt_f32_f16 | v_cvt_f32_f64 | v_cvt_f32_u32 | v_cvt_f64_f32 | v_cvt_f64_u32 | v_cvt_u16_f16
        | v_cvt_u32_f32 | v_cvt_u32_f64 | v_cvt_u32_u16 => convert(to, from),
        s_cvt_i32_f32 | v_cvt_i16_f16 | v_cvt_i32_f32 | v_cvt_i32_f64 => convert(to.signed(), from),
        s_cvt_f32_i32 | v_cvt_f16_i16 | v_cvt_f32_i32 | v_cvt_f64_i32 => convert(to, from.signed()),
        s_cvt_hi_f32_f16 => convert(Single, Half),
        v_cvt_i32_i16 => convert(I32, I16),
        v_cvt_f32_ubyte0 => to_single(|l| f64::from(l.a as u8).to_bits()),
        v_cvt_f32_ubyte1 => to_single(|l| f64::from((l.a >> 8) as u8).to_bits()),
        v_cvt_f32_ubyte2 => to_single(|l| f64::from((l.a >> 16) as u8).to_bits()),
        v_cvt_f32_ubyte3 => to_single(|l| f64::from((l.a >> 24) as u8).to_bits()),
        v_cvt_off_f32_i4 => to_single(|l| (sign_extend(l.a, 4) as i64 as f64 / 16.0).to_bits()),
        v_cvt_nearest_i32_f32 => Semantics::new(I32, &[from], |l| to_integer((l.x() + 0.5).floor(), I32)),
        v_cvt_floor_i32_f32 => Semantics::new(I32, &[from], |l| to_integer(l.x().floor(), I32)),
        v_cvt_norm_i16_f16 => Semantics::new(U16, &[from], |l| to_normalized(l.x(), I16)),
        v_cvt_norm_u16_f16 => Semantics::new(U16, &[from], |l| to_normalized(l.x(), U16)),

        v_cvt_f32_fp8 => to_single(|l| from_float8(l, E4M3, l.a).to_bits()),
        v_cvt_pk_f32_fp8 => Semantics::new(U64, &[U32], |l| unpack_float8(l, E4M3)),
        v_cvt_pk_fp8_f32 => Semantics::new(U16, &[Single; 2], |l| pack_float8(l, E4M3)),
        v_cvt_sr_fp8_f32 => Semantics::new(U8, &[Single, U32], |l| to_float8_stochastic(l, E4M3)),
        v_cvt_f32_bf8 => to_single(|l| from_float8(l, E5M2, l.a).to_bits()),
        v_cvt_pk_f32_bf8 => Semantics::new(U64, &[U32], |l| unpack_float8(l, E5M2)),
        v_cvt_pk_bf8_f32 => Semantics::new(U16, &[Single; 2], |l| pack_float8(l, E5M2)),
        v_cvt_sr_bf8_f32 => Semantics::new(U8, &[Single, U32], |l| to_float8_stochastic(l, E5M2)),
        v_cvt_sr_f16_f32 => Semantics::new(U16, &[Single, U32], |l| to_float16_stochastic(l, HALF)),
        v_cvt_sr_bf16_f32 => Semantics::new(U16, &[Single, U32], |l| to_float16_stochastic(l, BFLOAT)),

        v_cvt_pk_norm_i16_f16 | v_cvt_pk_norm_i16_f32 => pack(from, |l| pack_normalized(l, I16)),
        v_cvt_pk_i16_f32 => pack(Single, |l| pack_saturated(l.x() as i64, l.y() as i64, I16)),
        v_cvt_pk_i16_i32 => pack(I32, |l| pack_saturated(l.a as i64, l.b as i64, I16)),
        v_cvt_pk_norm_u16_f16 | v_cvt_pk_norm_u16_f32 => pack(from, |l| pack_normalized(l, U16)),
        v_cvt_pk_u16_f32 => pack(Single, |l| pack_saturated(l.x() as i64, l.y() as i64, U16)),
        v_cvt_pk_u16_u32 => pack(U32, |l| pack_saturated(l.a as i64, l.b as i64, U16)),
        s_cvt_pk_rtz_f16_f32 | v_cvt_pk_rtz_f16_f32 => pack(Single, |l| pack_floats(l, Half, Rounding::Zero)),
        v_cvt_pk_f16_f32 => pack(Single, |l| pack_floats(l, Half, Rounding::Nearest)),
        v_cvt_pk_bf16_f32 => pack(Single, |l| pack_floats(l, Bfloat, Rounding::Nearest)),
        v_pack_b32_f16 => pack(Half, pack_halves),
        v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => Semantics::new(U32, &[Single, U32, U32], insert_byte),
        _ => return None,
    })
}
