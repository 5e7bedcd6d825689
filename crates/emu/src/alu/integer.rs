//! Vector integer and bit instructions.
//!
//! Results are computed without overflow where the type is narrow, so that `clamp` can saturate them.

use super::{Compute, I32, Lane, Rule, Type, U32, U64, ones, sign_extend};

/// The leading zeros of the first source, or -1 if it is zero.
pub fn leading_zeros(lane: &mut Lane) -> u64 {
    count_or_none(lane.a, lane.a.leading_zeros() + lane.rule.sources[0].bits() - 64)
}

pub fn trailing_zeros(lane: &mut Lane) -> u64 {
    count_or_none(lane.a, lane.a.trailing_zeros())
}

/// The place, from the top, of the first bit that differs from the sign.
pub fn leading_signs(lane: &mut Lane) -> u64 {
    lane.a ^= (lane.a as i64 >> 63) as u64;
    leading_zeros(lane)
}

fn count_or_none(value: u64, count: u32) -> u64 {
    if value == 0 { u64::MAX } else { count.into() }
}

pub fn reverse(lane: &mut Lane) -> u64 {
    lane.a.reverse_bits() >> (64 - lane.bits())
}

pub fn shift_right(lane: &Lane, value: u64, amount: u64) -> u64 {
    match lane.rule.result {
        Type::Signed(_) => (value as i64 >> lane.amount(amount)) as u64,
        _ => value >> lane.amount(amount),
    }
}

/// A field of the first source, extended as the result's type says.
pub fn extract(lane: &Lane, offset: u64, width: u32) -> u64 {
    let field = shift_right(lane, lane.a, offset) & ones(width);
    if matches!(lane.rule.result, Type::Signed(_)) && width != 0 { sign_extend(field, width.min(64)) } else { field }
}

pub fn bit_mask(lane: &mut Lane) -> u64 {
    ones(lane.amount(lane.a)) << lane.amount(lane.b)
}

pub fn multiply_high(lane: &mut Lane) -> u64 {
    lane.a.wrapping_mul(lane.b) >> 32
}

/// Sets the flag to the carry or borrow of a 32-bit sum.
pub fn carrying(lane: &mut Lane, sum: u64) -> u64 {
    lane.flagged(sum >> 32 != 0, sum)
}

pub fn add_with_carry(lane: &mut Lane) -> u64 {
    carrying(lane, lane.a + lane.b + u64::from(lane.flag && lane.rule.reads_flag))
}

pub fn subtract_with_borrow(lane: &mut Lane) -> u64 {
    carrying(lane, lane.a.wrapping_sub(lane.b + u64::from(lane.flag && lane.rule.reads_flag)))
}

fn subtract_reversed_with_borrow(lane: &mut Lane) -> u64 {
    (lane.a, lane.b) = (lane.b, lane.a);
    subtract_with_borrow(lane)
}

fn multiply_add(lane: &mut Lane) -> u64 {
    lane.a.wrapping_mul(lane.b).wrapping_add(lane.c)
}

fn multiply_add_wide(lane: &mut Lane) -> u64 {
    let (a, b, c) = lane.signed();
    let (addend, low, high) = match lane.rule.result {
        Type::Signed(_) => (i128::from(c), i128::from(i64::MIN), i128::from(i64::MAX)),
        _ => (i128::from(lane.c), 0, i128::from(u64::MAX)),
    };
    let sum = i128::from(a) * i128::from(b) + addend;
    lane.flagged(sum >> 64 & 1 != 0, if lane.rule.clamp { sum.clamp(low, high) } else { sum } as u64)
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

fn sliding_differences(lane: &mut Lane) -> u64 {
    let part =
        |at: u32| differences(lane.a >> (8 * at), lane.b, 8, lane.rule.variant != 0) + (lane.c >> (16 * at) & 0xffff);
    (0..4).map(|at| (part(at) & 0xffff) << (16 * at)).sum()
}

fn permute_bytes(lane: &mut Lane) -> u64 {
    let bytes = lane.a << 32 | lane.b;
    let pick = |selector: u64| match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    };
    [0, 8, 16, 24].iter().map(|at| pick(lane.c >> at & 0xff) << at).sum()
}

/// Any function of three bits; the variant is its truth table.
fn by_truth_table(lane: &mut Lane) -> u64 {
    let literal = |value: u64, set: u32| if set != 0 { value } else { !value };
    let rows = (0..8).filter(|row| lane.rule.variant >> row & 1 != 0);
    rows.fold(0, |all, row| all | literal(lane.a, row & 4) & literal(lane.b, row & 2) & literal(lane.c, row & 1))
}

fn average_bytes(lane: &mut Lane) -> u64 {
    [0, 8, 16, 24]
        .iter()
        .map(|at| ((lane.a >> at & 0xff) + (lane.b >> at & 0xff) + (lane.c >> at & 1)) >> 1 << at)
        .sum()
}

/// Saturates two values to `to`, and puts them side by side.
pub fn pack_saturated(low: i64, high: i64, to: Type) -> u64 {
    let (least, most) = to.range();
    let part = |value: i64| value.clamp(least, most) as u64 & ones(to.bits());
    part(low) | part(high) << to.bits()
}

pub fn rule(verb: &str, ty: Type) -> Option<Rule> {
    let alike = |arity: usize, compute: Compute| Rule::alike(ty, arity, compute);
    let words = |arity: usize, compute: Compute| Rule::alike(U32, arity, compute);
    // The 24-bit and 16-bit multiplies give a whole dword of the same signedness.
    let dword = if matches!(ty, Type::Signed(_)) { I32 } else { U32 };
    let amount = if ty.bits() == 16 { super::U16 } else { U32 };
    Some(match verb {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => alike(1, |l| l.a),
        "cndmask" => alike(2, |l| if l.flag { l.b } else { l.a }).reading_flag(),
        "not" => alike(1, |l| !l.a),
        "and" => alike(2, |l| l.a & l.b),
        "or" => alike(2, |l| l.a | l.b),
        "xor" => alike(2, |l| l.a ^ l.b),
        "xnor" => alike(2, |l| !(l.a ^ l.b)),
        "or3" => alike(3, |l| l.a | l.b | l.c),
        "xor3" => alike(3, |l| l.a ^ l.b ^ l.c),
        "and_or" => alike(3, |l| l.a & l.b | l.c),
        "bfi" => alike(3, |l| l.a & l.b | !l.a & l.c),
        "bitop3" => alike(3, by_truth_table),
        "add" | "add_nc" => alike(2, |l| l.a.wrapping_add(l.b)),
        "sub" | "sub_nc" => alike(2, |l| l.a.wrapping_sub(l.b)),
        "subrev" | "subrev_nc" => alike(2, |l| l.b.wrapping_sub(l.a)),
        "add_co" => alike(2, add_with_carry).writing_flag(),
        "sub_co" => alike(2, subtract_with_borrow).writing_flag(),
        "subrev_co" => alike(2, subtract_reversed_with_borrow).writing_flag(),
        "add_co_ci" => alike(2, add_with_carry).reading_flag().writing_flag(),
        "sub_co_ci" => alike(2, subtract_with_borrow).reading_flag().writing_flag(),
        "subrev_co_ci" => alike(2, subtract_reversed_with_borrow).reading_flag().writing_flag(),
        "add3" => alike(3, |l| l.a + l.b + l.c),
        "xad" => alike(3, |l| (l.a ^ l.b) + l.c),
        "lshl_add" if ty == U64 => Rule::new(ty, &[ty, U32, ty], |l| (l.a << (l.b & 7)).wrapping_add(l.c)),
        "lshl_add" => alike(3, |l| (l.a << l.amount(l.b)) + l.c),
        "add_lshl" => alike(3, |l| (l.a + l.b) << l.amount(l.c)),
        "lshl_or" => alike(3, |l| l.a << l.amount(l.b) | l.c),
        "lshlrev" => Rule::new(ty, &[amount, ty], |l| l.b << l.amount(l.a)),
        "lshrrev" | "ashrrev" => Rule::new(ty, &[amount, ty], |l| shift_right(l, l.b, l.a)),
        "alignbit" => Rule::new(ty, &[ty, ty, super::U16], |l| (l.a << 32 | l.b) >> (l.c & 31)),
        "alignbyte" => Rule::new(ty, &[ty, ty, super::U16], |l| (l.a << 32 | l.b) >> (8 * (l.c & 3))),
        "bfe" => alike(3, |l| extract(l, l.b, l.amount(l.c))),
        "bfm" => alike(2, bit_mask),
        "bfrev" => alike(1, reverse),
        "perm" => alike(3, permute_bytes),
        "mul_lo" => alike(2, |l| l.a.wrapping_mul(l.b)),
        "mul_i32" | "mul_u32" => Rule::new(dword, &[ty, ty], |l| l.a.wrapping_mul(l.b)),
        "mul_hi" | "mul_hi_i32" | "mul_hi_u32" => Rule::new(dword, &[ty, ty], multiply_high),
        "mad" | "mad_legacy" => alike(3, multiply_add),
        "mad_i32" | "mad_u32" => Rule::new(dword, &[ty, ty, dword], multiply_add),
        "mad_u64" => Rule::new(U64, &[ty, ty, U64], multiply_add_wide).writing_flag(),
        "mad_i64" => Rule::new(Type::Signed(64), &[ty, ty, Type::Signed(64)], multiply_add_wide).writing_flag(),
        "min" => alike(2, |l| min(l.a, l.b)),
        "max" => alike(2, |l| max(l.a, l.b)),
        "min3" => alike(3, |l| min(min(l.a, l.b), l.c)),
        "max3" => alike(3, |l| max(max(l.a, l.b), l.c)),
        "med3" => alike(3, |l| max(min(l.a, l.b), min(max(l.a, l.b), l.c))),
        "minmax" => alike(3, |l| max(min(l.a, l.b), l.c)),
        "maxmin" => alike(3, |l| min(max(l.a, l.b), l.c)),
        "clz_i32" => alike(1, leading_zeros),
        "ctz_i32" => alike(1, trailing_zeros),
        "cls" => alike(1, leading_signs),
        "bcnt_u32" => alike(2, |l| u64::from(l.a.count_ones()) + l.b),
        "mbcnt_lo_u32" => alike(2, |l| u64::from((l.a & ones(l.index)).count_ones()) + l.b),
        "mbcnt_hi_u32" => alike(2, |l| u64::from((l.a & ones(l.index) >> 32).count_ones()) + l.b),
        "sad" => words(3, |l| differences(l.a, l.b, l.rule.variant, false) + l.c).variant(ty.bits()),
        "sad_hi" => words(3, |l| (differences(l.a, l.b, 8, false) << 16) + l.c),
        "msad" => words(3, |l| differences(l.a, l.b, 8, true) + l.c),
        "qsad_pk_u16" => Rule::new(U64, &[U64, U32, U64], sliding_differences),
        "mqsad_pk_u16" => Rule::new(U64, &[U64, U32, U64], sliding_differences).variant(1),
        "lerp" => words(3, average_bytes),
        "prng" => words(1, |l| l.a << 1 ^ ((l.a >> 31) * 197)),
        "sat_pk_u8" => Rule::new(super::U16, &[I32], |l| {
            pack_saturated(sign_extend(l.a, 16) as i64, l.a as i64 >> 16, Type::Unsigned(8))
        }),
        "ashr_pk_i8" | "ashr_pk_u8" => Rule::new(super::U16, &[I32, I32, U32], |l| {
            let to = if l.rule.variant != 0 { Type::Signed(8) } else { Type::Unsigned(8) };
            pack_saturated(l.a as i64 >> (l.c & 31), l.b as i64 >> (l.c & 31), to)
        })
        .variant(u32::from(verb == "ashr_pk_i8")),
        _ => return None,
    })
}
