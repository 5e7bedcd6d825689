//! Vector integer and bit instructions.
//!
//! Results under 64 bits are computed without overflow, so that `clamp` can saturate them afterwards.

use wavec_isa::Op;

use super::{Compute, I8, I16, I32, I64, LaneInputs, Semantics, Type, U8, U16, U32, U64};
use crate::base::bits::{ones, sign_extend};

const I24: Type = Type::Signed(24);
const U24: Type = Type::Unsigned(24);

/// The leading zeros of the first source, or -1 if it is zero.
pub fn leading_zeros(lane: &mut LaneInputs) -> u64 {
    count_or_none(lane.a, lane.a.leading_zeros() + lane.semantics.sources[0].bits() - 64)
}

pub fn trailing_zeros(lane: &mut LaneInputs) -> u64 {
    count_or_none(lane.a, lane.a.trailing_zeros())
}

/// The position, from the top, of the first bit that differs from the sign.
pub fn leading_signs(lane: &mut LaneInputs) -> u64 {
    lane.a ^= (lane.a as i64 >> 63) as u64;
    leading_zeros(lane)
}

fn count_or_none(value: u64, count: u32) -> u64 {
    if value == 0 { u64::MAX } else { count.into() }
}

pub fn reverse(lane: &mut LaneInputs) -> u64 {
    lane.a.reverse_bits() >> (64 - lane.bits())
}

pub fn shift_right(lane: &LaneInputs, value: u64, amount: u64) -> u64 {
    match lane.semantics.result {
        Type::Signed(_) => (value as i64 >> lane.amount(amount)) as u64,
        _ => value >> lane.amount(amount),
    }
}

/// A field of the first source, extended as the result's type says.
pub fn extract(lane: &LaneInputs, offset: u64, width: u32) -> u64 {
    let field = shift_right(lane, lane.a, offset) & ones(width);
    if matches!(lane.semantics.result, Type::Signed(_)) && width != 0 {
        sign_extend(field, width.min(64))
    } else {
        field
    }
}

pub fn bit_mask(lane: &mut LaneInputs) -> u64 {
    ones(lane.amount(lane.a)) << lane.amount(lane.b)
}

pub fn multiply_high(lane: &mut LaneInputs) -> u64 {
    lane.a.wrapping_mul(lane.b) >> 32
}

/// Sets the flag to the carry or borrow of a 32-bit sum.
pub fn carrying(lane: &mut LaneInputs, sum: u64) -> u64 {
    lane.flagged(sum >> 32 != 0, sum)
}

pub fn add_with_carry(lane: &mut LaneInputs) -> u64 {
    carrying(lane, lane.a + lane.b + u64::from(lane.flag && lane.semantics.reads_flag))
}

pub fn subtract_with_borrow(lane: &mut LaneInputs) -> u64 {
    carrying(lane, lane.a.wrapping_sub(lane.b + u64::from(lane.flag && lane.semantics.reads_flag)))
}

fn subtract_reversed_with_borrow(lane: &mut LaneInputs) -> u64 {
    (lane.a, lane.b) = (lane.b, lane.a);
    subtract_with_borrow(lane)
}

fn multiply_add(lane: &mut LaneInputs) -> u64 {
    lane.a.wrapping_mul(lane.b).wrapping_add(lane.c)
}

fn multiply_add_wide(lane: &mut LaneInputs) -> u64 {
    let (a, b, c) = lane.signed();
    let (addend, low, high) = match lane.semantics.result {
        Type::Signed(_) => (i128::from(c), i128::from(i64::MIN), i128::from(i64::MAX)),
        _ => (i128::from(lane.c), 0, i128::from(u64::MAX)),
    };
    let sum = i128::from(a) * i128::from(b) + addend;
    lane.flagged(sum >> 64 & 1 != 0, if lane.semantics.clamp { sum.clamp(low, high) } else { sum } as u64)
}

fn min(a: u64, b: u64) -> u64 {
    (a as i64).min(b as i64) as u64
}

fn max(a: u64, b: u64) -> u64 {
    (a as i64).max(b as i64) as u64
}

/// The sum of absolute differences over fields of `width` bits; `masked` skips fields where `b` is zero.
pub fn differences(a: u64, b: u64, width: u32, masked: bool) -> u64 {
    let fields = (0..32).step_by(width as usize).map(|at| (a >> at & ones(width), b >> at & ones(width)));
    fields.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| a.abs_diff(b)).sum()
}

/// Four sums of differences, with the first source moved on by a byte for each.
fn sliding_differences(lane: &LaneInputs, masked: bool) -> u64 {
    let part = |at: u32| differences(lane.a >> (8 * at), lane.b, 8, masked) + (lane.c >> (16 * at) & 0xffff);
    (0..4).map(|at| (part(at) & 0xffff) << (16 * at)).sum()
}

/// One step of the shift register behind `v_prng_b32` and stochastic rounding.
pub fn next_random(seed: u32) -> u32 {
    seed << 1 ^ ((seed >> 31) * 197)
}

fn permute_bytes(lane: &mut LaneInputs) -> u64 {
    let bytes = lane.a << 32 | lane.b;
    let pick = |selector: u64| match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    };
    [0, 8, 16, 24].iter().map(|at| pick(lane.c >> at & 0xff) << at).sum()
}

/// Any function of three bits, as the union of the rows of its truth table that are true.
fn by_truth_table(lane: &mut LaneInputs) -> u64 {
    let literal = |value: u64, set: u32| if set != 0 { value } else { !value };
    let rows = (0..8).filter(|row| lane.semantics.truth_table >> row & 1 != 0);
    rows.fold(0, |all, row| all | literal(lane.a, row & 4) & literal(lane.b, row & 2) & literal(lane.c, row & 1))
}

fn average_bytes(lane: &mut LaneInputs) -> u64 {
    [0, 8, 16, 24]
        .iter()
        .map(|at| ((lane.a >> at & 0xff) + (lane.b >> at & 0xff) + (lane.c >> at & 1)) >> 1 << at)
        .sum()
}

/// Saturates two values to `to`, and puts them side by side.
pub fn pack_saturated(low: i64, high: i64, to: Type) -> u64 {
    let (min, max) = to.range();
    let part = |value: i64| value.clamp(min, max) as u64 & ones(to.bits());
    part(low) | part(high) << to.bits()
}

fn shift_and_pack(lane: &LaneInputs, to: Type) -> u64 {
    pack_saturated(lane.a as i64 >> (lane.c & 31), lane.b as i64 >> (lane.c & 31), to)
}

fn saturate_halves(lane: &mut LaneInputs) -> u64 {
    pack_saturated(sign_extend(lane.a, 16) as i64, lane.a as i64 >> 16, U8)
}

#[rustfmt::skip]
pub fn semantics(op: Op) -> Option<Semantics> {
    use Op::*;
    let ty = Type::of(op.info().defs[0]).unsigned();
    let unsigned = |arity: usize, compute: Compute| Semantics::same_type(ty, arity, compute);
    let signed = |arity: usize, compute: Compute| Semantics::same_type(ty.signed(), arity, compute);
    let amount = if ty == U16 { U16 } else { U32 };
    let shift = |ty: Type, compute: Compute| Semantics::new(ty, &[amount, ty], compute);
    Some(match op {
        v_accvgpr_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_mov_b16 | v_mov_b32 | v_mov_b64 | v_pk_mov_b32
        | v_swap_b16 | v_swap_b32 => unsigned(1, |l| l.a),
        v_cndmask_b16 | v_cndmask_b32 => unsigned(2, |l| if l.flag { l.b } else { l.a }).reading_flag(),
        v_not_b16 | v_not_b32 => unsigned(1, |l| !l.a),
        v_and_b16 | v_and_b32 => unsigned(2, |l| l.a & l.b),
        v_or_b16 | v_or_b32 => unsigned(2, |l| l.a | l.b),
        v_xor_b16 | v_xor_b32 => unsigned(2, |l| l.a ^ l.b),
        v_xnor_b32 => unsigned(2, |l| !(l.a ^ l.b)),
        v_or3_b32 => unsigned(3, |l| l.a | l.b | l.c),
        v_xor3_b32 => unsigned(3, |l| l.a ^ l.b ^ l.c),
        v_and_or_b32 => unsigned(3, |l| l.a & l.b | l.c),
        v_bfi_b32 => unsigned(3, |l| l.a & l.b | !l.a & l.c),
        v_bitop3_b16 | v_bitop3_b32 => unsigned(3, by_truth_table),

        v_add_nc_u16 | v_add_nc_u32 | v_pk_add_u16 => unsigned(2, |l| l.a.wrapping_add(l.b)),
        v_add_nc_i16 | v_add_nc_i32 | v_pk_add_i16 => signed(2, |l| l.a.wrapping_add(l.b)),
        v_pk_sub_u16 | v_sub_nc_u16 | v_sub_nc_u32 => unsigned(2, |l| l.a.wrapping_sub(l.b)),
        v_pk_sub_i16 | v_sub_nc_i16 | v_sub_nc_i32 => signed(2, |l| l.a.wrapping_sub(l.b)),
        v_subrev_nc_u16 | v_subrev_nc_u32 => unsigned(2, |l| l.b.wrapping_sub(l.a)),
        v_add_co_u32 => unsigned(2, add_with_carry).writing_flag(),
        v_sub_co_u32 => unsigned(2, subtract_with_borrow).writing_flag(),
        v_subrev_co_u32 => unsigned(2, subtract_reversed_with_borrow).writing_flag(),
        v_add_co_ci_u32 => unsigned(2, add_with_carry).reading_flag().writing_flag(),
        v_sub_co_ci_u32 => unsigned(2, subtract_with_borrow).reading_flag().writing_flag(),
        v_subrev_co_ci_u32 => unsigned(2, subtract_reversed_with_borrow).reading_flag().writing_flag(),
        v_add3_u32 => unsigned(3, |l| l.a + l.b + l.c),
        v_xad_u32 => unsigned(3, |l| (l.a ^ l.b) + l.c),

        v_lshl_add_u64 => Semantics::new(U64, &[U64, U32, U64], |l| (l.a << (l.b & 7)).wrapping_add(l.c)),
        v_lshl_add_u32 => unsigned(3, |l| (l.a << l.amount(l.b)) + l.c),
        v_add_lshl_u32 => unsigned(3, |l| (l.a + l.b) << l.amount(l.c)),
        v_lshl_or_b32 => unsigned(3, |l| l.a << l.amount(l.b) | l.c),
        v_lshlrev_b16 | v_lshlrev_b32 | v_lshlrev_b64 | v_pk_lshlrev_b16 => shift(ty, |l| l.b << l.amount(l.a)),
        v_lshrrev_b16 | v_lshrrev_b32 | v_lshrrev_b64 | v_pk_lshrrev_b16 => shift(ty, |l| shift_right(l, l.b, l.a)),
        v_ashrrev_i16 | v_ashrrev_i32 | v_ashrrev_i64 | v_pk_ashrrev_i16
            => shift(ty.signed(), |l| shift_right(l, l.b, l.a)),
        v_alignbit_b32 => Semantics::new(U32, &[U32, U32, U16], |l| (l.a << 32 | l.b) >> (l.c & 31)),
        v_alignbyte_b32 => Semantics::new(U32, &[U32, U32, U16], |l| (l.a << 32 | l.b) >> (8 * (l.c & 3))),
        v_bfe_u32 => unsigned(3, |l| extract(l, l.b, l.amount(l.c))),
        v_bfe_i32 => signed(3, |l| extract(l, l.b, l.amount(l.c))),
        v_bfm_b32 => unsigned(2, bit_mask),
        v_bfrev_b32 => unsigned(1, reverse),
        v_perm_b32 => unsigned(3, permute_bytes),

        v_mul_lo_u16 | v_mul_lo_u32 | v_pk_mul_lo_u16 => unsigned(2, |l| l.a.wrapping_mul(l.b)),
        v_mul_hi_u32 => unsigned(2, multiply_high),
        v_mul_hi_i32 => signed(2, multiply_high),
        v_mad_legacy_u16 | v_mad_u16 | v_pk_mad_u16 => unsigned(3, multiply_add),
        v_mad_i16 | v_mad_legacy_i16 | v_pk_mad_i16 => signed(3, multiply_add),
        v_mul_u32_u24 => Semantics::new(U32, &[U24; 2], |l| l.a.wrapping_mul(l.b)),
        v_mul_hi_u32_u24 => Semantics::new(U32, &[U24; 2], multiply_high),
        v_mad_u32_u16 => Semantics::new(U32, &[U16, U16, U32], multiply_add),
        v_mad_u32_u24 => Semantics::new(U32, &[U24, U24, U32], multiply_add),
        v_mad_u64_u32 => Semantics::new(U64, &[U32, U32, U64], multiply_add_wide).writing_flag(),
        v_mul_i32_i24 => Semantics::new(I32, &[I24; 2], |l| l.a.wrapping_mul(l.b)),
        v_mul_hi_i32_i24 => Semantics::new(I32, &[I24; 2], multiply_high),
        v_mad_i32_i16 => Semantics::new(I32, &[I16, I16, I32], multiply_add),
        v_mad_i32_i24 => Semantics::new(I32, &[I24, I24, I32], multiply_add),
        v_mad_i64_i32 => Semantics::new(I64, &[I32, I32, I64], multiply_add_wide).writing_flag(),

        v_min_u16 | v_min_u32 | v_pk_min_u16 => unsigned(2, |l| min(l.a, l.b)),
        v_min_i16 | v_min_i32 | v_pk_min_i16 => signed(2, |l| min(l.a, l.b)),
        v_max_u16 | v_max_u32 | v_pk_max_u16 => unsigned(2, |l| max(l.a, l.b)),
        v_max_i16 | v_max_i32 | v_pk_max_i16 => signed(2, |l| max(l.a, l.b)),
        v_min3_u16 | v_min3_u32 => unsigned(3, |l| min(min(l.a, l.b), l.c)),
        v_min3_i16 | v_min3_i32 => signed(3, |l| min(min(l.a, l.b), l.c)),
        v_max3_u16 | v_max3_u32 => unsigned(3, |l| max(max(l.a, l.b), l.c)),
        v_max3_i16 | v_max3_i32 => signed(3, |l| max(max(l.a, l.b), l.c)),
        v_med3_u16 | v_med3_u32 => unsigned(3, |l| max(min(l.a, l.b), min(max(l.a, l.b), l.c))),
        v_med3_i16 | v_med3_i32 => signed(3, |l| max(min(l.a, l.b), min(max(l.a, l.b), l.c))),
        v_minmax_u32 => unsigned(3, |l| max(min(l.a, l.b), l.c)),
        v_minmax_i32 => signed(3, |l| max(min(l.a, l.b), l.c)),
        v_maxmin_u32 => unsigned(3, |l| min(max(l.a, l.b), l.c)),
        v_maxmin_i32 => signed(3, |l| min(max(l.a, l.b), l.c)),

        v_clz_i32_u32 => unsigned(1, leading_zeros),
        v_ctz_i32_b32 => unsigned(1, trailing_zeros),
        v_cls_i32 => signed(1, leading_signs),
        v_bcnt_u32_b32 => unsigned(2, |l| u64::from(l.a.count_ones()) + l.b),
        v_mbcnt_lo_u32_b32 => unsigned(2, |l| u64::from((l.a & ones(l.index)).count_ones()) + l.b),
        v_mbcnt_hi_u32_b32 => unsigned(2, |l| u64::from((l.a & ones(l.index) >> 32).count_ones()) + l.b),

        v_sad_u8 => unsigned(3, |l| differences(l.a, l.b, 8, false) + l.c),
        v_sad_u16 => unsigned(3, |l| differences(l.a, l.b, 16, false) + l.c),
        v_sad_u32 => unsigned(3, |l| differences(l.a, l.b, 32, false) + l.c),
        v_sad_hi_u8 => unsigned(3, |l| (differences(l.a, l.b, 8, false) << 16) + l.c),
        v_msad_u8 => unsigned(3, |l| differences(l.a, l.b, 8, true) + l.c),
        v_qsad_pk_u16_u8 => Semantics::new(U64, &[U64, U32, U64], |l| sliding_differences(l, false)),
        v_mqsad_pk_u16_u8 => Semantics::new(U64, &[U64, U32, U64], |l| sliding_differences(l, true)),
        v_lerp_u8 => unsigned(3, average_bytes),
        v_prng_b32 => unsigned(1, |l| next_random(l.a as u32).into()),
        v_sat_pk_u8_i16 => Semantics::new(U16, &[I32], saturate_halves),
        v_ashr_pk_i8_i32 => Semantics::new(U16, &[I32, I32, U32], |l| shift_and_pack(l, I8)),
        v_ashr_pk_u8_i32 => Semantics::new(U16, &[I32, I32, U32], |l| shift_and_pack(l, U8)),
        _ => return None,
    })
}
