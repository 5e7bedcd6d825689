//! Rewrites the instructions that a processor gets wrong with certain registers or modifiers.
//!
//! Runs before the waits, since it moves registers. Linear.

use wavec_isa::{Family, Feature, Inst, Op, Operand, Reg, Target};
use wavec_mir::Code;

use crate::edits::Edits;

pub(crate) fn avoid(code: &mut Code, target: Target, edits: &mut Edits) {
    if target.family() == Family::Gfx950 {
        for placed in code.insts.iter_mut() {
            select_high_half_first(&mut placed.inst);
        }
    }
    if target.has(Feature::Shift64HighRegBug) {
        edits.reset(code);
        for block in code.blocks.ids() {
            edits.of_block(block, |edits| {
                for index in code.blocks[block].insts.range() {
                    move_shift_amount(&mut code.insts[index].inst, index, code.resources.vgprs, edits);
                }
            });
        }
        edits.apply(code);
    }
}

/// With `op_sel:[0,1]`, gfx950 can get the low half wrong while any MFMA runs on the CU.
fn select_high_half_first(inst: &mut Inst) {
    if matches!(inst.op, Op::v_pk_add_f32 | Op::v_pk_mul_f32 | Op::v_pk_fma_f32) && inst.mods.op_sel & 3 == 2 {
        crate::shorten::swap_sources(inst);
    }
}

/// A 64-bit shift misreads an amount in the last VGPR that the wave has, if that ends a block of eight.
fn move_shift_amount(inst: &mut Inst, index: usize, vgprs: u32, edits: &mut Edits) {
    let is_shift = matches!(inst.op, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64);
    let is_last = |reg: &Reg| reg.is_vgpr() && reg.index() % 8 == 7 && u32::from(reg.index()) + 1 >= vgprs;
    let Some(amount) = inst.srcs[0].reg().filter(|reg| is_shift && is_last(reg)) else { return };
    let (one, result) = (|reg| Operand::Reg(reg, 1), inst.defs[0]);
    if let Some(low) = result.reg().filter(|_| !result.overlaps(inst.srcs[1])) {
        edits.insert(index, Inst::new(Op::v_mov_b32, &[one(low)], &[one(amount)]));
        inst.srcs[0] = one(low);
        return;
    }
    // The shift is in place. Its amount changes places with v1 or v3, and a value that holds the amount moves whole.
    let other = Reg::vgpr(if result.overlaps(one(Reg::V0)) { 3 } else { 1 });
    let holds_amount = result.overlaps(one(amount));
    for at in [index, index + 1] {
        for below in 0..=u16::from(holds_amount) {
            let (a, b) = (one(Reg(amount.0 - below)), one(Reg(other.0 - below)));
            edits.insert(at, Inst::new(Op::v_swap_b32, &[a, b], &[b, a]));
        }
    }
    inst.srcs[0] = one(other);
    if holds_amount {
        inst.defs[0] = Operand::Reg(Reg(other.0 - 1), 2);
        inst.srcs[1] = inst.defs[0];
    }
}
