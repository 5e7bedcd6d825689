//! Dot products of the fields of two registers.

use super::{I32, Lane, Rule, Type, U32, ones, sign_extend};
use crate::float::{BFLOAT, Format, HALF, SINGLE};

/// The variant's low two bits say which sources are signed, and the rest is the width of a field.
fn integers(lane: &mut Lane) -> u64 {
    let (signs, width) = (lane.rule.variant & 3, lane.rule.variant >> 2);
    let field = |value: u64, signed: u32| if signed != 0 { sign_extend(value, width) } else { value & ones(width) };
    let products = (0..32)
        .step_by(width as usize)
        .map(|at| field(lane.a >> at, signs & 1).wrapping_mul(field(lane.b >> at, signs & 2)));
    products.fold(lane.c, u64::wrapping_add)
}

fn floats(lane: &Lane, width: usize, [left, right]: [Format; 2]) -> u64 {
    let products =
        (0..32).step_by(width).map(|at| left.decode((lane.a >> at) as u32) * right.decode((lane.b >> at) as u32));
    products.fold(lane.z(), |sum, product| SINGLE.round(sum + product)).to_bits()
}

pub fn rule(name: &str) -> Option<Rule> {
    let mut words = name.strip_prefix("dot")?.splitn(3, '_').skip(1);
    let (result, fields) = (Type::parse(words.next()?)?, words.next()?);
    let sources = [U32, U32, result];
    Some(match fields {
        "f16" => Rule::new(result, &sources, |l| floats(l, 16, [HALF; 2])),
        "bf16" => Rule::new(result, &sources, |l| floats(l, 16, [BFLOAT; 2])),
        "fp8_fp8" | "fp8_bf8" | "bf8_fp8" | "bf8_bf8" => Rule::new(result, &sources, |l| {
            floats(l, 8, [1, 2].map(|bit| Format::eight_bit(l.rule.variant & bit != 0, false)))
        })
        .variant(u32::from(fields.starts_with('b')) | u32::from(fields.ends_with("bf8")) << 1),
        _ => {
            // For `iu`, the instruction's `neg` bits fill in the signs.
            let signs = if result == I32 && !fields.starts_with("iu") { 3 } else { 0 };
            let width: u32 = fields.trim_start_matches(['i', 'u']).parse().ok()?;
            Rule::new(result, &sources, integers).variant(width << 2 | signs)
        }
    })
}
