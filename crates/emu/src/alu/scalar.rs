//! Scalar integer and bit instructions. The flag is SCC.

use super::integer::{self, add_with_carry, carrying, extract, shift_right, subtract_with_borrow};
use super::{Compute, FlagOut, I32, Lane, Rule, Type, U32, U64};

fn overflowing(lane: &mut Lane, sum: i64) -> u64 {
    lane.flagged(i32::try_from(sum).is_err(), sum as u64)
}

fn choose(lane: &mut Lane, first: bool) -> u64 {
    lane.flagged(first, if first { lane.a } else { lane.b })
}

/// One bit for each group of four that has any set.
fn quads(value: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| value >> (4 * quad) & 15 != 0)
}

/// The bitwise functions of two values, which `saveexec` and `wrexec` share.
fn logic(verb: &str) -> Option<Compute> {
    Some(match verb {
        "and" => |l| l.a & l.b,
        "or" => |l| l.a | l.b,
        "xor" => |l| l.a ^ l.b,
        "nand" => |l| !(l.a & l.b),
        "nor" => |l| !(l.a | l.b),
        "xnor" => |l| !(l.a ^ l.b),
        "and_not0" => |l| !l.a & l.b,
        "and_not1" => |l| l.a & !l.b,
        "or_not0" => |l| !l.a | l.b,
        "or_not1" => |l| l.a | !l.b,
        _ => return None,
    })
}

pub fn rule(verb: &str, ty: Type) -> Option<Rule> {
    let alike = |arity: usize, compute: Compute| Rule::alike(ty, arity, compute);
    let testing = |rule: Rule| Rule { flag_out: FlagOut::ResultIsNonZero, ..rule };
    let short = Type::Signed(16);
    if let Some(compute) = logic(verb.trim_end_matches("_saveexec").trim_end_matches("_wrexec")) {
        return Some(testing(alike(2, compute)));
    }
    Some(match verb {
        "mov" => alike(1, |l| l.a),
        "movk" => Rule::new(ty, &[short], |l| l.a),
        "cmov" | "cselect" => alike(2, |l| if l.flag { l.a } else { l.b }).reading_flag(),
        "cmovk" => Rule::new(ty, &[short, ty], |l| if l.flag { l.a } else { l.b }).reading_flag(),
        "not" => testing(alike(1, |l| !l.a)),
        "add" if ty == I32 => alike(2, |l| overflowing(l, l.a as i64 + l.b as i64)).writing_flag(),
        "sub" if ty == I32 => alike(2, |l| overflowing(l, l.a as i64 - l.b as i64)).writing_flag(),
        "addk" => Rule::new(ty, &[short, ty], |l| overflowing(l, l.a as i64 + l.b as i64)).writing_flag(),
        "add" if ty == U32 => alike(2, add_with_carry).writing_flag(),
        "sub" if ty == U32 => alike(2, subtract_with_borrow).writing_flag(),
        "addc" => alike(2, add_with_carry).reading_flag().writing_flag(),
        "subb" => alike(2, subtract_with_borrow).reading_flag().writing_flag(),
        "add" | "add_nc" => alike(2, |l| l.a.wrapping_add(l.b)),
        "sub" | "sub_nc" => alike(2, |l| l.a.wrapping_sub(l.b)),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            alike(2, |l| carrying(l, (l.a << l.rule.variant) + l.b)).variant(verb[4..5].parse().ok()?).writing_flag()
        }
        "mul" => alike(2, |l| l.a.wrapping_mul(l.b)),
        "mulk" => Rule::new(ty, &[short, ty], |l| l.a.wrapping_mul(l.b)),
        "mul_hi" => alike(2, integer::multiply_high),
        "abs" => testing(alike(1, |l| (l.a as i64).unsigned_abs())),
        "absdiff" => testing(alike(2, |l| (l.a.wrapping_sub(l.b) as i32).unsigned_abs().into())),
        "min" => alike(2, |l| choose(l, (l.a as i64) < l.b as i64)).writing_flag(),
        "max" => alike(2, |l| choose(l, l.a as i64 >= l.b as i64)).writing_flag(),
        "lshl" => testing(Rule::new(ty, &[ty, U32], |l| l.a << l.amount(l.b))),
        "lshr" | "ashr" => testing(Rule::new(ty, &[ty, U32], |l| shift_right(l, l.a, l.b))),
        "bfe" => testing(Rule::new(ty, &[ty, U32], |l| extract(l, l.b, l.b as u32 >> 16 & 0x7f))),
        "bfm" => Rule::new(ty, &[U32, U32], integer::bit_mask),
        "brev" => alike(1, integer::reverse),
        "sext_i32" if ty.bits() == 8 => Rule::new(I32, &[U32], |l| super::sign_extend(l.a, 8)),
        "sext_i32" => Rule::new(I32, &[U32], |l| super::sign_extend(l.a, 16)),
        "ctz_i32" => Rule::new(I32, &[ty], integer::trailing_zeros),
        "ff0_i32" => Rule::new(I32, &[ty], |l| {
            l.a ^= super::ones(l.rule.sources[0].bits());
            integer::trailing_zeros(l)
        }),
        "clz_i32" => Rule::new(I32, &[ty], integer::leading_zeros),
        "cls" | "cls_i32" => Rule::new(I32, &[ty], integer::leading_signs),
        "bcnt1_i32" => testing(Rule::new(I32, &[ty], |l| l.a.count_ones().into())),
        "bcnt0_i32" => testing(Rule::new(I32, &[ty], |l| (l.rule.sources[0].bits() - l.a.count_ones()).into())),
        "bitset0" => Rule::new(ty, &[U32, ty], |l| l.b & !(1 << l.amount(l.a))),
        "bitset1" => Rule::new(ty, &[U32, ty], |l| l.b | 1 << l.amount(l.a)),
        "bitcmp0" => Rule::new(ty, &[ty, U32], |l| l.flagged(l.a >> l.amount(l.b) & 1 == 0, 0)).writing_flag(),
        "bitcmp1" => Rule::new(ty, &[ty, U32], |l| l.flagged(l.a >> l.amount(l.b) & 1 != 0, 0)).writing_flag(),
        "bitreplicate_b64" => Rule::new(U64, &[U32], |l| (0..32).map(|bit| ((l.a >> bit & 1) * 3) << (2 * bit)).sum()),
        "quadmask" => testing(alike(1, |l| quads(l.a).map(|quad| 1 << quad).sum())),
        "wqm" => testing(alike(1, |l| quads(l.a).map(|quad| 15 << (4 * quad)).sum())),
        "pack_ll_b32" => Rule::alike(U32, 2, |l| l.a & 0xffff | l.b << 16),
        "pack_lh_b32" => Rule::alike(U32, 2, |l| l.a & 0xffff | l.b & 0xffff_0000),
        "pack_hl_b32" => Rule::alike(U32, 2, |l| l.a >> 16 | l.b << 16),
        "pack_hh_b32" => Rule::alike(U32, 2, |l| l.a >> 16 | l.b & 0xffff_0000),
        _ => return None,
    })
}
