//! Dot products of the elements packed in two registers, added to a third.

use wavec_isa::Op;

use super::{Compute, I32, LaneInputs, Semantics, Type, U32};
use crate::base::bits::{ones, sign_extend};
use crate::base::float::Float8::{E4M3, E5M2};
use crate::base::float::{BFLOAT, Format, HALF, SINGLE};

/// The bits of the two factors at `shift`, after any selection of halves.
fn factors(lane: &LaneInputs, shift: u32) -> (u64, u64) {
    let crossed = u32::from(lane.semantics.crossed_halves[shift as usize / 16]);
    (lane.a >> (shift ^ (16 * (crossed & 1))), lane.b >> (shift ^ (16 * (crossed >> 1 & 1))))
}

fn integers(lane: &LaneInputs, width: u32) -> u64 {
    let [a_is_signed, b_is_signed] = lane.semantics.signed_sources;
    let element = |bits: u64, is_signed: bool| if is_signed { sign_extend(bits, width) } else { bits & ones(width) };
    let mut sum = lane.c;
    for shift in (0..32).step_by(width as usize) {
        let (a, b) = factors(lane, shift);
        let product = element(a, a_is_signed).wrapping_mul(element(b, b_is_signed));
        sum = sum.wrapping_add(product);
    }
    sum
}

fn floats(lane: &LaneInputs, width: usize, [left, right]: [Format; 2]) -> u64 {
    let mut sum = lane.z();
    for shift in (0..32).step_by(width) {
        let (a, b) = factors(lane, shift);
        let product = left.decode(a as u32) * right.decode(b as u32);
        let is_negated = lane.semantics.negated_products[shift as usize / 16];
        sum = SINGLE.round(if is_negated { sum - product } else { sum + product });
    }
    sum.to_bits()
}

pub fn is_dot_product(op: Op) -> bool {
    semantics(op).is_some()
}

#[rustfmt::skip]
pub fn semantics(op: Op) -> Option<Semantics> {
    use Op::*;
    let dot = |result: Type, compute: Compute| Semantics::new(result, &[U32, U32, result], compute);
    let signed = |compute: Compute| Semantics { signed_sources: [true; 2], ..dot(I32, compute) };
    let float = Type::of(op.info().defs[0]);
    Some(match op {
        v_dot2_f16_f16 | v_dot2_f32_f16 | v_dot2acc_f32_f16 => dot(float, |l| floats(l, 16, [HALF; 2])),
        v_dot2_bf16_bf16 | v_dot2_f32_bf16 | v_dot2acc_f32_bf16 => dot(float, |l| floats(l, 16, [BFLOAT; 2])),
        v_dot4_f32_fp8_fp8 => dot(float, |l| floats(l, 8, [E4M3.ocp(), E4M3.ocp()])),
        v_dot4_f32_fp8_bf8 => dot(float, |l| floats(l, 8, [E4M3.ocp(), E5M2.ocp()])),
        v_dot4_f32_bf8_fp8 => dot(float, |l| floats(l, 8, [E5M2.ocp(), E4M3.ocp()])),
        v_dot4_f32_bf8_bf8 => dot(float, |l| floats(l, 8, [E5M2.ocp(), E5M2.ocp()])),
        v_dot2_i32_i16 | v_dot2c_i32_i16 => signed(|l| integers(l, 16)),
        v_dot4_i32_i8 | v_dot4c_i32_i8 => signed(|l| integers(l, 8)),
        v_dot8_i32_i4 | v_dot8c_i32_i4 => signed(|l| integers(l, 4)),
        v_dot2_u32_u16 => dot(U32, |l| integers(l, 16)),
        v_dot4_u32_u8 => dot(U32, |l| integers(l, 8)),
        v_dot8_u32_u4 => dot(U32, |l| integers(l, 4)),
        // For these two, the decoder fills in the signs.
        v_dot4_i32_iu8 => dot(I32, |l| integers(l, 8)),
        v_dot8_i32_iu4 => dot(I32, |l| integers(l, 4)),
        _ => return None,
    })
}
