//! Scalar integer and bit instructions. The flag is SCC.

use wavec_isa::Op;

use super::integer::{self, add_with_carry, carrying, extract, shift_right, subtract_with_borrow};
use super::{Compute, FlagOut, I16, I32, LaneInputs, Semantics, Type, U32, U64};
use crate::base::bits::{ones, sign_extend};

fn overflowing(lane: &mut LaneInputs, sum: i64) -> u64 {
    lane.flagged(i32::try_from(sum).is_err(), sum as u64)
}

fn choose(lane: &mut LaneInputs, first: bool) -> u64 {
    lane.flagged(first, if first { lane.a } else { lane.b })
}

/// The indices of the groups of four bits that have any bit set.
fn quads(value: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| value >> (4 * quad) & 15 != 0)
}

fn trailing_ones(lane: &mut LaneInputs) -> u64 {
    lane.a ^= ones(lane.semantics.sources[0].bits());
    integer::trailing_zeros(lane)
}

fn count_zeros(lane: &mut LaneInputs) -> u64 {
    (lane.semantics.sources[0].bits() - lane.a.count_ones()).into()
}

fn replicate_bits(lane: &mut LaneInputs) -> u64 {
    (0..32).map(|bit| ((lane.a >> bit & 1) * 3) << (2 * bit)).sum()
}

/// The second source holds the field's offset in its low half and the width in its high half.
fn extract_field(lane: &mut LaneInputs) -> u64 {
    extract(lane, lane.b, lane.b as u32 >> 16 & 0x7f)
}

/// SCC says whether the result is not zero.
fn testing(semantics: Semantics) -> Semantics {
    Semantics { flag_out: FlagOut::ResultIsNonZero, ..semantics }
}

#[rustfmt::skip]
pub fn semantics(op: Op) -> Option<Semantics> {
    use Op::*;
    let (ty, source) = (Type::of(op.info().defs[0]), Type::of(op.info().srcs[0]));
    let unsigned = |arity: usize, compute: Compute| Semantics::same_type(ty, arity, compute);
    let signed = |arity: usize, compute: Compute| Semantics::same_type(ty.signed(), arity, compute);
    let shift = |ty: Type, compute: Compute| Semantics::new(ty, &[ty, U32], compute);
    Some(match op {
        s_mov_b32 | s_mov_b64 => unsigned(1, |l| l.a),
        s_movk_i32 => Semantics::new(I32, &[I16], |l| l.a),
        s_cmov_b32 | s_cmov_b64 | s_cselect_b32 | s_cselect_b64
            => unsigned(2, |l| if l.flag { l.a } else { l.b }).reading_flag(),
        s_cmovk_i32 => Semantics::new(I32, &[I16, I32], |l| if l.flag { l.a } else { l.b }).reading_flag(),

        // For `saveexec` and `wrexec`, the decoder makes `exec` the second source.
        s_not_b32 | s_not_b64 => testing(unsigned(1, |l| !l.a)),
        s_and_b32 | s_and_b64 | s_and_saveexec_b32 | s_and_saveexec_b64 => testing(unsigned(2, |l| l.a & l.b)),
        s_or_b32 | s_or_b64 | s_or_saveexec_b32 | s_or_saveexec_b64 => testing(unsigned(2, |l| l.a | l.b)),
        s_xor_b32 | s_xor_b64 | s_xor_saveexec_b32 | s_xor_saveexec_b64 => testing(unsigned(2, |l| l.a ^ l.b)),
        s_nand_b32 | s_nand_b64 | s_nand_saveexec_b32 | s_nand_saveexec_b64 => testing(unsigned(2, |l| !(l.a & l.b))),
        s_nor_b32 | s_nor_b64 | s_nor_saveexec_b32 | s_nor_saveexec_b64 => testing(unsigned(2, |l| !(l.a | l.b))),
        s_xnor_b32 | s_xnor_b64 | s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => testing(unsigned(2, |l| !(l.a ^ l.b))),
        s_and_not0_saveexec_b32 | s_and_not0_saveexec_b64 | s_and_not0_wrexec_b32 | s_and_not0_wrexec_b64
            => testing(unsigned(2, |l| !l.a & l.b)),
        s_and_not1_b32 | s_and_not1_b64 | s_and_not1_saveexec_b32 | s_and_not1_saveexec_b64 | s_and_not1_wrexec_b32
        | s_and_not1_wrexec_b64 => testing(unsigned(2, |l| l.a & !l.b)),
        s_or_not0_saveexec_b32 | s_or_not0_saveexec_b64 => testing(unsigned(2, |l| !l.a | l.b)),
        s_or_not1_b32 | s_or_not1_b64 | s_or_not1_saveexec_b32 | s_or_not1_saveexec_b64
            => testing(unsigned(2, |l| l.a | !l.b)),

        s_add_i32 => signed(2, |l| overflowing(l, l.a as i64 + l.b as i64)).writing_flag(),
        s_sub_i32 => signed(2, |l| overflowing(l, l.a as i64 - l.b as i64)).writing_flag(),
        s_addk_i32 => Semantics::new(I32, &[I16, I32], |l| overflowing(l, l.a as i64 + l.b as i64)).writing_flag(),
        s_add_u32 => unsigned(2, add_with_carry).writing_flag(),
        s_sub_u32 => unsigned(2, subtract_with_borrow).writing_flag(),
        s_addc_u32 => unsigned(2, add_with_carry).reading_flag().writing_flag(),
        s_subb_u32 => unsigned(2, subtract_with_borrow).reading_flag().writing_flag(),
        s_add_nc_u64 => unsigned(2, |l| l.a.wrapping_add(l.b)),
        s_sub_nc_u64 => unsigned(2, |l| l.a.wrapping_sub(l.b)),
        s_lshl1_add_u32 => unsigned(2, |l| carrying(l, (l.a << 1) + l.b)).writing_flag(),
        s_lshl2_add_u32 => unsigned(2, |l| carrying(l, (l.a << 2) + l.b)).writing_flag(),
        s_lshl3_add_u32 => unsigned(2, |l| carrying(l, (l.a << 3) + l.b)).writing_flag(),
        s_lshl4_add_u32 => unsigned(2, |l| carrying(l, (l.a << 4) + l.b)).writing_flag(),
        s_mul_i32 | s_mul_u64 => unsigned(2, |l| l.a.wrapping_mul(l.b)),
        s_mulk_i32 => Semantics::new(I32, &[I16, I32], |l| l.a.wrapping_mul(l.b)),
        s_mul_hi_u32 => unsigned(2, integer::multiply_high),
        s_mul_hi_i32 => signed(2, integer::multiply_high),
        s_abs_i32 => testing(signed(1, |l| (l.a as i64).unsigned_abs())),
        s_absdiff_i32 => testing(signed(2, |l| (l.a.wrapping_sub(l.b) as i32).unsigned_abs().into())),
        s_min_u32 => unsigned(2, |l| choose(l, l.a < l.b)).writing_flag(),
        s_max_u32 => unsigned(2, |l| choose(l, l.a >= l.b)).writing_flag(),
        s_min_i32 => signed(2, |l| choose(l, (l.a as i64) < l.b as i64)).writing_flag(),
        s_max_i32 => signed(2, |l| choose(l, l.a as i64 >= l.b as i64)).writing_flag(),

        s_lshl_b32 | s_lshl_b64 => testing(shift(ty, |l| l.a << l.amount(l.b))),
        s_lshr_b32 | s_lshr_b64 => testing(shift(ty, |l| shift_right(l, l.a, l.b))),
        s_ashr_i32 | s_ashr_i64 => testing(shift(ty.signed(), |l| shift_right(l, l.a, l.b))),
        s_bfe_u32 | s_bfe_u64 => testing(shift(ty, extract_field)),
        s_bfe_i32 | s_bfe_i64 => testing(shift(ty.signed(), extract_field)),
        s_bfm_b32 | s_bfm_b64 => Semantics::new(ty, &[U32, U32], integer::bit_mask),
        s_brev_b32 | s_brev_b64 => unsigned(1, integer::reverse),
        s_sext_i32_i8 => Semantics::new(I32, &[U32], |l| sign_extend(l.a, 8)),
        s_sext_i32_i16 => Semantics::new(I32, &[U32], |l| sign_extend(l.a, 16)),
        s_ctz_i32_b32 | s_ctz_i32_b64 => Semantics::new(I32, &[source], integer::trailing_zeros),
        s_ff0_i32_b32 | s_ff0_i32_b64 => Semantics::new(I32, &[source], trailing_ones),
        s_clz_i32_u32 | s_clz_i32_u64 => Semantics::new(I32, &[source], integer::leading_zeros),
        s_cls_i32 | s_cls_i32_i64 => Semantics::new(I32, &[source.signed()], integer::leading_signs),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => testing(Semantics::new(I32, &[source], |l| l.a.count_ones().into())),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => testing(Semantics::new(I32, &[source], count_zeros)),
        s_bitset0_b32 | s_bitset0_b64 => Semantics::new(ty, &[U32, ty], |l| l.b & !(1 << l.amount(l.a))),
        s_bitset1_b32 | s_bitset1_b64 => Semantics::new(ty, &[U32, ty], |l| l.b | 1 << l.amount(l.a)),
        s_bitcmp0_b32 | s_bitcmp0_b64 => shift(source, |l| l.flagged(l.a >> l.amount(l.b) & 1 == 0, 0)).writing_flag(),
        s_bitcmp1_b32 | s_bitcmp1_b64 => shift(source, |l| l.flagged(l.a >> l.amount(l.b) & 1 != 0, 0)).writing_flag(),
        s_bitreplicate_b64_b32 => Semantics::new(U64, &[U32], replicate_bits),
        s_quadmask_b32 | s_quadmask_b64 => testing(unsigned(1, |l| quads(l.a).map(|quad| 1 << quad).sum())),
        s_wqm_b32 | s_wqm_b64 => testing(unsigned(1, |l| quads(l.a).map(|quad| 15 << (4 * quad)).sum())),
        s_pack_ll_b32_b16 => unsigned(2, |l| l.a & 0xffff | l.b << 16),
        s_pack_lh_b32_b16 => unsigned(2, |l| l.a & 0xffff | l.b & 0xffff_0000),
        s_pack_hl_b32_b16 => unsigned(2, |l| l.a >> 16 | l.b << 16),
        s_pack_hh_b32_b16 => unsigned(2, |l| l.a >> 16 | l.b & 0xffff_0000),
        _ => return None,
    })
}
