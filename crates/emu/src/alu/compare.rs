//! Comparisons, scalar and vector.
//!
//! Comparing two values has one of four outcomes, so every condition is a set of outcomes.

use std::cmp::Ordering;

use wavec_isa::Op;

use super::{Compute, I16, LaneInputs, Semantics, Type, U16, U32};
use crate::base::bits::ones;

const NONE: u8 = 0;
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;
const ALL: u8 = LESS | EQUAL | GREATER | UNORDERED;

/// The outcomes for which a condition holds.
#[derive(Clone, Copy, Debug)]
pub struct Outcomes(u8);

impl Outcomes {
    pub const NONE: Outcomes = Outcomes(NONE);
}

fn holds(lane: &mut LaneInputs, order: Option<Ordering>) -> u64 {
    let outcome = match order {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    };
    lane.flagged(lane.semantics.condition.0 & outcome != 0, 0)
}

/// Tests whether a float's class is in a mask. Bits 0 and 1 are the signalling and quiet NaNs, and bits 2 to 9 run from
/// negative infinity through the normals, denormals and zeros to positive infinity.
fn class(lane: &mut LaneInputs, fraction_bits: u32) -> u64 {
    let bits = lane.semantics.sources[0].bits();
    let magnitude = lane.a & ones(bits - 1);
    let infinity = ones(bits - 1) & !ones(fraction_bits);
    let rank = u32::from(magnitude != 0) + u32::from(magnitude & infinity != 0) + u32::from(magnitude == infinity);
    let class = if magnitude > infinity {
        (magnitude >> (fraction_bits - 1)) as u32 & 1
    } else if magnitude == lane.a {
        6 + rank
    } else {
        5 - rank
    };
    lane.flagged(lane.b >> class & 1 != 0, 0)
}

/// The type that a comparison reads, given that of its first source in the instruction table, and its condition.
#[rustfmt::skip]
fn condition(op: Op, ty: Type) -> Option<(Type, u8)> {
    use Op::*;
    Some(match op {
        // Floats
        v_cmp_f_f16 | v_cmp_f_f32 | v_cmp_f_f64 | v_cmpx_f_f16 | v_cmpx_f_f32 | v_cmpx_f_f64 => (ty, NONE),
        s_cmp_lt_f16 | s_cmp_lt_f32 | v_cmp_lt_f16 | v_cmp_lt_f32 | v_cmp_lt_f64 | v_cmpx_lt_f16 | v_cmpx_lt_f32
        | v_cmpx_lt_f64 => (ty, LESS),
        s_cmp_eq_f16 | s_cmp_eq_f32 | v_cmp_eq_f16 | v_cmp_eq_f32 | v_cmp_eq_f64 | v_cmpx_eq_f16 | v_cmpx_eq_f32
        | v_cmpx_eq_f64 => (ty, EQUAL),
        s_cmp_le_f16 | s_cmp_le_f32 | v_cmp_le_f16 | v_cmp_le_f32 | v_cmp_le_f64 | v_cmpx_le_f16 | v_cmpx_le_f32
        | v_cmpx_le_f64 => (ty, LESS | EQUAL),
        s_cmp_gt_f16 | s_cmp_gt_f32 | v_cmp_gt_f16 | v_cmp_gt_f32 | v_cmp_gt_f64 | v_cmpx_gt_f16 | v_cmpx_gt_f32
        | v_cmpx_gt_f64 => (ty, GREATER),
        s_cmp_lg_f16 | s_cmp_lg_f32 | v_cmp_lg_f16 | v_cmp_lg_f32 | v_cmp_lg_f64 | v_cmpx_lg_f16 | v_cmpx_lg_f32
        | v_cmpx_lg_f64 => (ty, LESS | GREATER),
        s_cmp_ge_f16 | s_cmp_ge_f32 | v_cmp_ge_f16 | v_cmp_ge_f32 | v_cmp_ge_f64 | v_cmpx_ge_f16 | v_cmpx_ge_f32
        | v_cmpx_ge_f64 => (ty, GREATER | EQUAL),
        s_cmp_o_f16 | s_cmp_o_f32 | v_cmp_o_f16 | v_cmp_o_f32 | v_cmp_o_f64 | v_cmpx_o_f16 | v_cmpx_o_f32 | v_cmpx_o_f64
            => (ty, LESS | EQUAL | GREATER),
        v_cmp_t_f16 | v_cmp_t_f32 | v_cmp_t_f64 | v_cmpx_t_f16 | v_cmpx_t_f32 | v_cmpx_t_f64 => (ty, ALL),
        s_cmp_u_f16 | s_cmp_u_f32 | v_cmp_u_f16 | v_cmp_u_f32 | v_cmp_u_f64 | v_cmpx_u_f16 | v_cmpx_u_f32 | v_cmpx_u_f64
            => (ty, UNORDERED),
        s_cmp_nge_f16 | s_cmp_nge_f32 | v_cmp_nge_f16 | v_cmp_nge_f32 | v_cmp_nge_f64 | v_cmpx_nge_f16 | v_cmpx_nge_f32
        | v_cmpx_nge_f64 => (ty, UNORDERED | LESS),
        s_cmp_nlg_f16 | s_cmp_nlg_f32 | v_cmp_nlg_f16 | v_cmp_nlg_f32 | v_cmp_nlg_f64 | v_cmpx_nlg_f16 | v_cmpx_nlg_f32
        | v_cmpx_nlg_f64 => (ty, UNORDERED | EQUAL),
        s_cmp_ngt_f16 | s_cmp_ngt_f32 | v_cmp_ngt_f16 | v_cmp_ngt_f32 | v_cmp_ngt_f64 | v_cmpx_ngt_f16 | v_cmpx_ngt_f32
        | v_cmpx_ngt_f64 => (ty, UNORDERED | LESS | EQUAL),
        s_cmp_nle_f16 | s_cmp_nle_f32 | v_cmp_nle_f16 | v_cmp_nle_f32 | v_cmp_nle_f64 | v_cmpx_nle_f16 | v_cmpx_nle_f32
        | v_cmpx_nle_f64 => (ty, UNORDERED | GREATER),
        s_cmp_neq_f16 | s_cmp_neq_f32 | v_cmp_neq_f16 | v_cmp_neq_f32 | v_cmp_neq_f64 | v_cmpx_neq_f16 | v_cmpx_neq_f32
        | v_cmpx_neq_f64 => (ty, UNORDERED | LESS | GREATER),
        s_cmp_nlt_f16 | s_cmp_nlt_f32 | v_cmp_nlt_f16 | v_cmp_nlt_f32 | v_cmp_nlt_f64 | v_cmpx_nlt_f16 | v_cmpx_nlt_f32
        | v_cmpx_nlt_f64 => (ty, UNORDERED | GREATER | EQUAL),

        // Unsigned integers
        v_cmp_f_u16 | v_cmp_f_u32 | v_cmp_f_u64 | v_cmpx_f_u16 | v_cmpx_f_u32 | v_cmpx_f_u64 => (ty, NONE),
        s_cmp_lt_u32 | s_cmpk_lt_u32 | v_cmp_lt_u16 | v_cmp_lt_u32 | v_cmp_lt_u64 | v_cmpx_lt_u16 | v_cmpx_lt_u32
        | v_cmpx_lt_u64 => (ty, LESS),
        s_cmp_eq_u32 | s_cmp_eq_u64 | s_cmpk_eq_u32 | v_cmp_eq_u16 | v_cmp_eq_u32 | v_cmp_eq_u64 | v_cmpx_eq_u16
        | v_cmpx_eq_u32 | v_cmpx_eq_u64 => (ty, EQUAL),
        s_cmp_le_u32 | s_cmpk_le_u32 | v_cmp_le_u16 | v_cmp_le_u32 | v_cmp_le_u64 | v_cmpx_le_u16 | v_cmpx_le_u32
        | v_cmpx_le_u64 => (ty, LESS | EQUAL),
        s_cmp_gt_u32 | s_cmpk_gt_u32 | v_cmp_gt_u16 | v_cmp_gt_u32 | v_cmp_gt_u64 | v_cmpx_gt_u16 | v_cmpx_gt_u32
        | v_cmpx_gt_u64 => (ty, GREATER),
        s_cmp_lg_u32 | s_cmp_lg_u64 | s_cmpk_lg_u32 | v_cmp_ne_u16 | v_cmp_ne_u32 | v_cmp_ne_u64 | v_cmpx_ne_u16
        | v_cmpx_ne_u32 | v_cmpx_ne_u64 => (ty, LESS | GREATER),
        s_cmp_ge_u32 | s_cmpk_ge_u32 | v_cmp_ge_u16 | v_cmp_ge_u32 | v_cmp_ge_u64 | v_cmpx_ge_u16 | v_cmpx_ge_u32
        | v_cmpx_ge_u64 => (ty, GREATER | EQUAL),
        v_cmp_t_u16 | v_cmp_t_u32 | v_cmp_t_u64 | v_cmpx_t_u16 | v_cmpx_t_u32 | v_cmpx_t_u64 => (ty, ALL),

        // Signed integers
        v_cmp_f_i16 | v_cmp_f_i32 | v_cmp_f_i64 | v_cmpx_f_i16 | v_cmpx_f_i32 | v_cmpx_f_i64 => (ty.signed(), NONE),
        s_cmp_lt_i32 | s_cmpk_lt_i32 | v_cmp_lt_i16 | v_cmp_lt_i32 | v_cmp_lt_i64 | v_cmpx_lt_i16 | v_cmpx_lt_i32
        | v_cmpx_lt_i64 => (ty.signed(), LESS),
        s_cmp_eq_i32 | s_cmpk_eq_i32 | v_cmp_eq_i16 | v_cmp_eq_i32 | v_cmp_eq_i64 | v_cmpx_eq_i16 | v_cmpx_eq_i32
        | v_cmpx_eq_i64 => (ty.signed(), EQUAL),
        s_cmp_le_i32 | s_cmpk_le_i32 | v_cmp_le_i16 | v_cmp_le_i32 | v_cmp_le_i64 | v_cmpx_le_i16 | v_cmpx_le_i32
        | v_cmpx_le_i64 => (ty.signed(), LESS | EQUAL),
        s_cmp_gt_i32 | s_cmpk_gt_i32 | v_cmp_gt_i16 | v_cmp_gt_i32 | v_cmp_gt_i64 | v_cmpx_gt_i16 | v_cmpx_gt_i32
        | v_cmpx_gt_i64 => (ty.signed(), GREATER),
        s_cmp_lg_i32 | s_cmpk_lg_i32 | v_cmp_ne_i16 | v_cmp_ne_i32 | v_cmp_ne_i64 | v_cmpx_ne_i16 | v_cmpx_ne_i32
        | v_cmpx_ne_i64 => (ty.signed(), LESS | GREATER),
        s_cmp_ge_i32 | s_cmpk_ge_i32 | v_cmp_ge_i16 | v_cmp_ge_i32 | v_cmp_ge_i64 | v_cmpx_ge_i16 | v_cmpx_ge_i32
        | v_cmpx_ge_i64 => (ty.signed(), GREATER | EQUAL),
        v_cmp_t_i16 | v_cmp_t_i32 | v_cmp_t_i64 | v_cmpx_t_i16 | v_cmpx_t_i32 | v_cmpx_t_i64 => (ty.signed(), ALL),
        _ => return None,
    })
}

pub fn semantics(op: Op) -> Option<Semantics> {
    let sources = op.info().srcs;
    let ty = Type::of(sources[0]);
    let class_test =
        |mask: Type, compute: Compute| Some(Semantics::new(U32, &[ty.unsigned(), mask], compute).writing_flag());
    let (ty, outcomes) = match op {
        Op::v_cmp_class_f16 | Op::v_cmpx_class_f16 => return class_test(U16, |l| class(l, 10)),
        Op::v_cmp_class_f32 | Op::v_cmpx_class_f32 => return class_test(U32, |l| class(l, 23)),
        Op::v_cmp_class_f64 | Op::v_cmpx_class_f64 => return class_test(U32, |l| class(l, 52)),
        _ => condition(op, ty)?,
    };
    // `s_cmpk` has no second operand. It compares with its 16-bit immediate, extended like the first.
    let second = match ty {
        _ if sources[1].exists() => ty,
        Type::Signed(_) => I16,
        _ => U16,
    };
    let compute: Compute = match ty {
        Type::Unsigned(_) => |l| holds(l, Some(l.a.cmp(&l.b))),
        Type::Signed(_) => |l| holds(l, Some((l.a as i64).cmp(&(l.b as i64)))),
        _ => |l| holds(l, l.x().partial_cmp(&l.y())),
    };
    Some(Semantics { condition: Outcomes(outcomes), ..Semantics::new(U32, &[ty, second], compute).writing_flag() })
}
