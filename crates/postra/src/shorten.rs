//! Gives each instruction its shortest encoding, now that its registers are known.
//!
//! Selection emits the long forms, which take any operands. A VALU instruction becomes e32 if it has no modifiers, its
//! second source is a VGPR (after commuting, if need be) and its masks are VCC. A scalar instruction loses its literal if
//! a 16-bit field or an inline constant can stand for it. Linear.

use wavec_isa::{
    Abilities, Class, Feature, Form, Format, Inst, Layout, Mods, Omod, Op, Operand, Reg, Target, is_inline_constant,
};
use wavec_mir::{Code, InstFlags};

pub fn shorten(code: &mut Code, target: Target) {
    for placed in code.insts.iter_mut() {
        let inst = &mut placed.inst;
        if inst.form != Form::Plain || placed.reloc.is_some() {
            continue;
        }
        match inst.op.info().class {
            Class::Valu => shorten_vector(inst, target),
            Class::Vop3p => accumulate_dot(inst, target),
            Class::Salu if !placed.flags.contains(InstFlags::ORDERED) => shorten_scalar(inst, target),
            _ => {}
        }
    }
}

/// Exchanges the first two sources with their modifiers, and leaves the opcode alone.
#[inline]
pub(crate) fn swap_sources(inst: &mut Inst) {
    inst.srcs.swap(0, 1);
    let Mods { neg, abs, neg_hi, op_sel, op_sel_hi, .. } = &mut inst.mods;
    for mask in [neg, abs, neg_hi, op_sel, op_sel_hi] {
        *mask = *mask & !3 | (*mask & 1) << 1 | *mask >> 1 & 1;
    }
}

#[inline]
fn shorten_vector(inst: &mut Inst, target: Target) {
    let Mods { neg, abs, clamp, omod, .. } = inst.mods;
    if neg | abs != 0 || clamp || omod != Omod::None {
        return;
    }
    match inst.op {
        Op::v_fma_f32 => multiply_add(inst, [Op::v_fmac_f32, Op::v_fmaak_f32, Op::v_fmamk_f32], target),
        Op::v_fma_f16 => multiply_add(inst, [Op::v_fmac_f16, Op::v_fmaak_f16, Op::v_fmamk_f16], target),
        Op::v_mad_f32 => multiply_add(inst, [Op::v_mac_f32, Op::v_madak_f32, Op::v_madmk_f32], target),
        Op::v_fma_f64 if inst.defs[0] == inst.srcs[2] => _ = make_e32(inst, Op::v_fmac_f64, target),
        op => _ = make_e32(inst, op, target),
    }
}

/// The three opcodes add to the destination, add a literal, and multiply by a literal.
fn multiply_add(inst: &mut Inst, [in_place, adding, multiplying]: [Op; 3], target: Target) {
    if inst.mods.op_sel != 0 || inst.defs[0] == inst.srcs[2] && make_e32(inst, in_place, target) {
        return;
    }
    let Some(literal) = (0..3).rfind(|&index| inst.literal(index, target).is_some()) else { return };
    if literal == 2 {
        make_e32(inst, adding, target);
    } else if inst.srcs[2].is_vgpr() {
        inst.srcs.swap(literal, 1);
        make_e32(inst, multiplying, target);
    }
}

/// Turns an instruction with no float modifiers into the e32 form of `op`, if its operands allow.
#[inline(always)]
fn make_e32(inst: &mut Inst, mut op: Op, target: Target) -> bool {
    let Some(code) = target.encoding(op).filter(|code| code.layout.is_e32()) else { return false };
    let info = op.info();
    let is_vcc = |operand: Operand| operand.reg() == Some(Reg::VCC);
    let masks_fit = (code.layout != Layout::Vopc || inst.defs[0].is_none() || is_vcc(inst.defs[0]))
        && (info.defs[1].format != Format::Mask || is_vcc(inst.defs[1]))
        && (info.srcs[2].format != Format::Mask || is_vcc(inst.srcs[2]));
    if !masks_fit || (code.abilities.halves() | inst.mods.op_sel) != 0 && !halves_fit(inst, op, code.abilities) {
        return false;
    }
    if code.layout != Layout::Vop1 && !inst.srcs[op.second_e32_source()].is_vgpr() {
        match info.swapped {
            Some(swapped) if inst.srcs[0].is_vgpr() && target.supports_form(swapped, Form::E32) => op = swapped,
            _ => return false,
        }
        swap_sources(inst);
    }
    (inst.op, inst.form) = (op, Form::E32);
    true
}

/// In e32, a 16-bit operand is a half of v0 to v127, or the low half of anything else.
fn halves_fit(inst: &Inst, op: Op, abilities: Abilities) -> bool {
    let mut halves = abilities.halves();
    halves |= (halves & 2) << (op.second_e32_source() - 1);
    [inst.srcs[0], inst.srcs[1], inst.srcs[2], inst.defs[0]].into_iter().enumerate().all(|(bit, operand)| match operand
    {
        Operand::Reg(reg, _) if reg.is_vgpr() && halves >> bit & 1 != 0 => reg.index() < 128,
        _ => inst.mods.op_sel >> bit & 1 == 0,
    })
}

/// With [`Feature::DotResultHazard`] nothing changes: there a chain of dot products runs without wait states only if its opcodes are the same.
fn accumulate_dot(inst: &mut Inst, target: Target) {
    let op = match inst.op {
        Op::v_dot2_f32_f16 => Op::v_dot2acc_f32_f16,
        Op::v_dot4_i32_i8 => Op::v_dot4c_i32_i8,
        _ => return,
    };
    let has_no_modifiers = inst.mods == Mods { op_sel_hi: 7, ..Mods::default() };
    let in_registers = inst.srcs[..2].iter().all(|src| src.reg().is_some());
    let may_change = !target.has(Feature::DotResultHazard);
    if may_change && has_no_modifiers && in_registers && inst.defs[0] == inst.srcs[2] && make_e32(inst, op, target) {
        inst.mods = Mods::default();
    }
}

/// Replaces a literal by a 16-bit field or an inline constant.
#[inline]
fn shorten_scalar(inst: &mut Inst, target: Target) {
    if let Some((op, imm, src)) = without_literal(inst)
        && target.supports(op)
    {
        *inst = Inst { op, srcs: [src, Operand::None, Operand::None, Operand::None], ..*inst };
        inst.mods.offset = imm;
    }
}

/// The opcode, immediate and only source of a scalar instruction that does the same without a literal.
#[inline]
fn without_literal(inst: &Inst) -> Option<(Op, i32, Operand)> {
    let (index, bits) = match inst.srcs {
        [Operand::Const(bits), ..] => (0, bits),
        [_, Operand::Const(bits), ..] => (1, bits),
        _ => return None,
    };
    if is_inline_constant(bits, Format::B32) {
        return None;
    }
    let (signed, unsigned) = (i16::try_from(bits as i32).ok().map(i32::from), u16::try_from(bits).ok().map(i32::from));
    let reversed = u64::from((bits as u32).reverse_bits());
    let other = inst.srcs[1 - index];
    match inst.op {
        Op::s_mov_b32 if signed.is_some() => Some((Op::s_movk_i32, signed?, Operand::None)),
        Op::s_mov_b32 if is_inline_constant(reversed, Format::B32) => {
            Some((Op::s_brev_b32, 0, Operand::Const(reversed)))
        }
        Op::s_add_i32 if other == inst.defs[0] => Some((Op::s_addk_i32, signed?, other)),
        Op::s_mul_i32 if other == inst.defs[0] => Some((Op::s_mulk_i32, signed?, other)),
        op if other.reg().is_some_and(|reg| reg <= Reg::EXEC_HI) => {
            let op = if index == 0 { op.info().swapped? } else { op };
            let (for_signed, for_unsigned) = short_compares(op)?;
            let (op, imm) = for_signed.zip(signed).or(for_unsigned.zip(unsigned))?;
            Some((op, imm, other))
        }
        _ => None,
    }
}

/// The comparisons with a sign-extended and with a zero-extended field that do the same.
fn short_compares(op: Op) -> Option<(Option<Op>, Option<Op>)> {
    use Op::*;
    Some(match op {
        s_cmp_eq_i32 | s_cmp_eq_u32 => (Some(s_cmpk_eq_i32), Some(s_cmpk_eq_u32)),
        s_cmp_lg_i32 | s_cmp_lg_u32 => (Some(s_cmpk_lg_i32), Some(s_cmpk_lg_u32)),
        s_cmp_gt_i32 => (Some(s_cmpk_gt_i32), None),
        s_cmp_ge_i32 => (Some(s_cmpk_ge_i32), None),
        s_cmp_lt_i32 => (Some(s_cmpk_lt_i32), None),
        s_cmp_le_i32 => (Some(s_cmpk_le_i32), None),
        s_cmp_gt_u32 => (None, Some(s_cmpk_gt_u32)),
        s_cmp_ge_u32 => (None, Some(s_cmpk_ge_u32)),
        s_cmp_lt_u32 => (None, Some(s_cmpk_lt_u32)),
        s_cmp_le_u32 => (None, Some(s_cmpk_le_u32)),
        _ => return None,
    })
}
