//! Conversions, and instructions that pack two results into one register.

use super::integer::pack_saturated;
use super::{Compute, I32, Lane, Rule, Type, U16, U32, U64};
use crate::float::{Format, Rounding, SINGLE, quiet};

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

/// The 16-bit integer type that the variant names.
fn short(lane: &Lane) -> Type {
    if lane.rule.variant != 0 { Type::Signed(16) } else { U16 }
}

fn pack_floats(lane: &Lane, ty: Type, rounding: Rounding) -> u64 {
    let part = |value: f64| {
        let value = lane.rule.modify_float(quiet(value), ty, lane.mode);
        ty.narrow(value.to_bits(), rounding, lane.mode.keeps_denormal_outputs(false))
    };
    part(lane.x()) | part(lane.y()) << 16
}

/// The eight-bit format that the variant names.
fn eight_bit(lane: &Lane) -> Format {
    Format::eight_bit(lane.rule.variant != 0, lane.rule.dialect.fnuz)
}

fn from_eight_bit(lane: &Lane, byte: u64) -> f64 {
    quiet(eight_bit(lane).decode(byte as u32 & 0xff))
}

/// Stochastic rounding: the top bits of the second source are added below the last place, and the sum is cut.
fn to_eight_bit_stochastic(lane: &mut Lane) -> u64 {
    let format = eight_bit(lane);
    let noise = lane.b as u32 >> (9 + format.fraction_bits());
    let bits = SINGLE.encode(lane.x(), Rounding::Nearest);
    let noisy = if lane.x().is_finite() { SINGLE.decode(bits + noise) } else { lane.x() };
    let overflows = !format.round(noisy).is_finite();
    format.encode(quiet(noisy), if overflows { Rounding::Nearest } else { Rounding::Zero }).into()
}

pub fn rule(name: &str) -> Option<Rule> {
    let single = Type::Single;
    if name == "pack_b32_f16" {
        return Some(Rule::new(U32, &[Type::Half; 2], |l| {
            let part = |value: f64| {
                Type::Half.narrow(l.rule.modify_float(value, Type::Half, l.mode).to_bits(), Rounding::Nearest, true)
            };
            part(l.x()) | part(l.y()) << 16
        }));
    }
    let name = name.strip_prefix("cvt_")?;
    let (head, last) = name.rsplit_once('_')?;
    let from = Type::parse(last).unwrap_or(U32);
    let wide_range = u32::from(name.contains("bf8"));
    let signed = u32::from(head.ends_with("i16"));
    let pair = |compute: Compute| Rule::new(U32, &[from, from], compute).variant(signed);
    Some(match (head, last) {
        ("f32", "ubyte0" | "ubyte1" | "ubyte2" | "ubyte3") => {
            Rule::new(single, &[U32], |l| ((l.a >> (8 * l.rule.variant) & 0xff) as f64).to_bits())
                .variant(last[5..].parse().ok()?)
        }
        ("f32", "fp8" | "bf8") => Rule::new(single, &[U32], |l| from_eight_bit(l, l.a).to_bits()).variant(wide_range),
        ("pk_f32", "fp8" | "bf8") => Rule::new(U64, &[U32], |l| {
            let part = |byte: u64| {
                let value = l.rule.modify_float(from_eight_bit(l, byte), Type::Single, l.mode);
                u64::from(SINGLE.encode(value, Rounding::Nearest))
            };
            part(l.a) | part(l.a >> 8) << 32
        })
        .variant(wide_range),
        ("pk_fp8" | "pk_bf8", "f32") => Rule::new(U16, &[single; 2], |l| {
            let limited = |value: f64| if l.mode.saturates() { eight_bit(l).saturate(value) } else { value };
            let part = |value: f64| u64::from(eight_bit(l).encode(quiet(limited(value)), Rounding::Nearest));
            part(l.x()) | part(l.y()) << 8
        })
        .variant(wide_range),
        ("sr_fp8" | "sr_bf8", "f32") => {
            Rule::new(Type::Unsigned(8), &[single, U32], to_eight_bit_stochastic).variant(wide_range)
        }
        ("off_f32", "i4") => Rule::new(single, &[U32], |l| (super::sign_extend(l.a, 4) as i64 as f64 / 16.0).to_bits()),
        ("nearest_i32", _) => Rule::new(I32, &[from], |l| to_integer((l.x() + 0.5).floor(), I32)),
        ("floor_i32", _) => Rule::new(I32, &[from], |l| to_integer(l.x().floor(), I32)),
        ("norm_i16" | "norm_u16", _) => Rule::new(U16, &[from], |l| to_normalized(l.x(), short(l))).variant(signed),
        ("pk_norm_i16" | "pk_norm_u16", _) => {
            pair(|l| to_normalized(l.x(), short(l)) | to_normalized(l.y(), short(l)) << 16)
        }
        ("pk_i16" | "pk_u16", "f32") => pair(|l| pack_saturated(l.x() as i64, l.y() as i64, short(l))),
        ("pk_i16" | "pk_u16", _) => pair(|l| pack_saturated(l.a as i64, l.b as i64, short(l))),
        ("pk_rtz_f16", _) => pair(|l| pack_floats(l, Type::Half, Rounding::Zero)),
        ("pk_f16", "f32") => pair(|l| pack_floats(l, Type::Half, Rounding::Nearest)),
        ("pk_bf16", "f32") => pair(|l| pack_floats(l, Type::Bfloat, Rounding::Nearest)),
        ("pk_u8" | "pkaccum_u8", _) => Rule::new(U32, &[single, U32, U32], |l| {
            let at = 8 * (l.b & 3);
            l.c & !(0xff << at) | to_integer(l.x().round_ties_even(), Type::Unsigned(8)) << at
        }),
        _ => {
            let (to, from) = (Type::parse(head)?, Type::parse(last)?);
            let compute: Compute = match (to.is_float(), from.is_float()) {
                (true, true) => |l| quiet(l.x()).to_bits(),
                (true, false) => |l| (l.a as i64 as f64).to_bits(),
                (false, true) => |l| to_integer(l.x(), l.rule.result),
                (false, false) => |l| l.a,
            };
            Rule::new(to, &[from], compute)
        }
    })
}
