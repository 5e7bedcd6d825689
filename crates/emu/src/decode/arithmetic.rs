//! Lowers arithmetic instructions to micro-ops.
//!
//! SOPK, VOP3, VOP3P, SDWA and VOPD each have their own way to pick operands and modify them. All come down to the same
//! thing: read some bits of up to three registers, change their signs, apply a [`Semantics`], and write some bits of a
//! register. That is a [`MicroOp`]. An instruction with two results becomes two of them.

use wavec_isa::{Class, Files, Flags, Form, Format, Implicit, Inst, Layout, Mods, Omod, Op, Operand, Reg, SdwaUnused};

use super::operand::{Bitfield, Source, Storage};
use super::simd::SimdPlan;
use super::{Operation, Program};
use crate::alu::simd::{self, SimdFn};
use crate::alu::{self, FlagOut, Semantics, Type};
use crate::base::hardware::Feature;
use crate::base::registers::{EXEC, SCC, VCC};

/// One computation, done for every active lane or once on scalar registers.
#[derive(Clone, Copy, Debug)]
pub struct MicroOp {
    pub semantics: Semantics,
    pub sources: [Source; 3],
    pub result: Bitfield,
    /// What becomes of the destination's bits outside the field.
    pub unused_bits: SdwaUnused,
    /// SCC or a lane mask, as read and as written.
    pub flags_in: Bitfield,
    pub flags_out: Bitfield,
    /// `v_cmpx` gives `exec` its flags, and `saveexec` and `wrexec` their result.
    pub writes_exec: bool,
    /// `saveexec` gives its destination the old `exec`.
    pub saves_exec: bool,
    /// A faster function with the same result, for operands that need no selection or modifier.
    pub simd: Option<SimdFn>,
}

impl MicroOp {
    /// The micro-op of an instruction, before any selection of halves and any source modifier.
    fn plain(program: &Program, inst: &Inst, mut semantics: Semantics) -> MicroOp {
        let info = inst.op.info();
        let field = |operand: Operand| Bitfield::of(program, operand);
        semantics.clamp = inst.mods.clamp;
        semantics.omod_exponent = match inst.mods.omod {
            Omod::None => 0,
            Omod::Mul2 => 1,
            Omod::Mul4 => 2,
            Omod::Div2 => -1,
        };
        let sources = [0, 1, 2].map(|slot| {
            let whole = if slot < semantics.arity { field(inst.srcs[slot]) } else { Bitfield::NOWHERE };
            Source::plain(whole.part(0, semantics.sources[slot].bits().next_power_of_two()))
        });
        let compares = info.flags.has(Flags::COMPARE);
        let (flags_in, flags_out) = if info.class == Class::Salu {
            (Bitfield::scalar(SCC, false), Bitfield::scalar(SCC, false))
        } else if info.srcs[2].format == Format::Mask {
            (field(inst.srcs[2]), field(inst.defs[1]))
        } else {
            (Bitfield::scalar(VCC, program.target.wave_size() == 64), field(inst.defs[usize::from(!compares)]))
        };
        MicroOp {
            semantics,
            sources,
            result: if compares { Bitfield::NOWHERE } else { field(inst.defs[0]) },
            unused_bits: SdwaUnused::Preserve,
            flags_in: if semantics.reads_flag { flags_in } else { Bitfield::NOWHERE },
            flags_out: if semantics.flag_out == FlagOut::Unchanged { Bitfield::NOWHERE } else { flags_out },
            writes_exec: info.writes.has(Implicit::EXEC),
            saves_exec: info.class == Class::Salu && info.writes.has(Implicit::EXEC) && !is_wrexec(inst.op),
            simd: None,
        }
    }

    fn apply_signs(&mut self, abs: u8, neg: u8) {
        for (slot, source) in self.sources.iter_mut().enumerate() {
            *source = source.signs(1 << (self.semantics.sources[slot].bits() - 1), abs >> slot, neg >> slot);
        }
    }
}

fn is_wrexec(op: Op) -> bool {
    use Op::*;
    matches!(op, s_and_not0_wrexec_b32 | s_and_not0_wrexec_b64 | s_and_not1_wrexec_b32 | s_and_not1_wrexec_b64)
}

/// None if the emulator does not run the instruction.
pub fn operation(program: &Program, inst: &Inst, second: Option<&Inst>) -> Option<Operation> {
    if inst.srcs.iter().any(|source| matches!(source.reg(), Some(Reg::VCCZ | Reg::EXECZ))) {
        return None;
    }
    let (info, semantics) = (inst.op.info(), Semantics::of(inst.op, &program.hardware)?);
    // gfx12's `v_s_*` transcendentals run on the VALU, but on scalar registers.
    if info.class == Class::Salu || (alu::is_transcendental(inst.op) && info.defs[0].files.has(Files::SGPR)) {
        return Some(Operation::Scalar(Box::new(scalar(program, inst, semantics))));
    }
    let micro_ops = if matches!(info.defs[0].format, Format::PkB16 | Format::PkF16 | Format::PkBf16 | Format::PkF32) {
        vec![packed(program, inst, semantics, false), packed(program, inst, semantics, true)]
    } else if matches!(inst.op, Op::v_swap_b16 | Op::v_swap_b32) {
        let halves = inst.mods.op_sel;
        let mods = Mods { op_sel: halves >> 3 & 1 | (halves & 1) << 3, ..inst.mods };
        let back = Inst { mods, ..Inst::new(inst.op, &inst.srcs[..1], &inst.defs[..1]) };
        vec![vector(program, inst, semantics), vector(program, &back, semantics)]
    } else if let Some(second) = second {
        vec![single(program, inst, semantics)?, single(program, second, Semantics::of(second.op, &program.hardware)?)?]
    } else {
        vec![single(program, inst, semantics)?]
    };
    Some(Operation::Vector { simd: SimdPlan::of(&micro_ops, program.allocation), micro_ops })
}

fn scalar(program: &Program, inst: &Inst, semantics: Semantics) -> MicroOp {
    let (mut inst, info) = (*inst, inst.op.info());
    // SOPK's immediate and the `exec` of `saveexec` become ordinary sources.
    if program.target.encoding(inst.op).is_some_and(|code| code.layout == Layout::Sopk) {
        let immediate = Operand::Const(u64::from(inst.mods.offset as u16));
        if info.defs[0].exists() {
            (inst.srcs[0], inst.srcs[1]) = (immediate, inst.srcs[0]);
        } else {
            inst.srcs[1] = immediate;
        }
    } else if info.writes.has(Implicit::EXEC) {
        inst.srcs[1] = Operand::Reg(Reg::EXEC, info.defs[0].dwords(program.target));
    }
    let mut micro_op = MicroOp::plain(program, &inst, semantics);
    debug_assert!(!micro_op.writes_exec || micro_op.sources[1].field.storage == Storage::Scalar(EXEC));
    if inst.op == Op::s_cvt_hi_f32_f16 {
        micro_op.sources[0].field.shift = 16;
    }
    micro_op.apply_signs(inst.mods.abs, inst.mods.neg);
    micro_op
}

/// One element of a packed instruction.
fn packed(program: &Program, inst: &Inst, semantics: Semantics, high: bool) -> MicroOp {
    let mut micro_op = MicroOp::plain(program, inst, semantics);
    let (mods, bits) = (inst.mods, semantics.result.bits());
    let (mut selectors, neg) = if high { (mods.op_sel_hi, mods.neg_hi) } else { (mods.op_sel, mods.neg) };
    if inst.op == Op::v_pk_fmac_f16 {
        selectors = if high { 7 } else { 0 };
        // From gfx11 on, its inline constant fills both halves (llvm-project pull 176659).
        if program.has(Feature::PkFmacRepeatsConstant) && matches!(inst.srcs[0], Operand::Const(_)) {
            selectors &= !1;
        }
    } else if inst.op == Op::v_pk_mov_b32 && high {
        micro_op.sources[0].field = Bitfield::of(program, inst.srcs[1]);
        selectors = mods.op_sel >> 1;
    }
    for (slot, source) in micro_op.sources.iter_mut().enumerate().take(semantics.arity) {
        source.field = source.field.element(bits, selectors >> slot & 1 != 0);
    }
    micro_op.apply_signs(0, neg);
    micro_op.result = micro_op.result.element(bits, high);
    with_simd(micro_op, inst)
}

fn with_simd(mut micro_op: MicroOp, inst: &Inst) -> MicroOp {
    let is_plain = |source: &Source| {
        let is_uniform = !matches!(source.field.storage, Storage::Vector(_));
        is_uniform || (source.field.is_dword() && !source.changes_sign())
    };
    let fits = micro_op.sources.iter().all(is_plain)
        && (micro_op.result.is_dword() || micro_op.result.storage == Storage::Constant(0));
    let unmodified = !micro_op.semantics.clamp && micro_op.semantics.omod_exponent == 0 && !inst.form.is_dpp();
    if fits && unmodified {
        micro_op.simd = simd::function(inst.op);
    }
    micro_op
}

/// Whether a 16-bit result keeps the high half of its register even on gfx9, where the older opcodes clear it.
#[rustfmt::skip]
fn always_keeps_high_half(op: Op) -> bool {
    use Op::*;
    matches!(op, v_min3_f16 | v_min3_i16 | v_min3_u16 | v_max3_f16 | v_max3_i16 | v_max3_u16
        | v_med3_f16 | v_med3_i16 | v_med3_u16 | v_mad_f16 | v_mad_i16 | v_mad_u16 | v_fma_f16 | v_div_fixup_f16
        | v_add_nc_i16 | v_sub_nc_i16 | v_bitop3_b16 | v_ashr_pk_i8_i32 | v_ashr_pk_u8_i32
        | v_cvt_pk_fp8_f32 | v_cvt_pk_bf8_f32 | v_cvt_sr_f16_f32 | v_cvt_sr_bf16_f32)
}

/// A vector instruction with `op_sel` or SDWA, and float modifiers.
fn vector(program: &Program, inst: &Inst, semantics: Semantics) -> MicroOp {
    let mut micro_op = MicroOp::plain(program, inst, semantics);
    let mods = inst.mods;
    if inst.form == Form::Sdwa {
        let sdwa = mods.sdwa();
        for (slot, source) in micro_op.sources.iter_mut().enumerate().take(semantics.arity.min(2)) {
            source.field = source.field.selected(sdwa.src_sel[slot]);
            source.signed = sdwa.sext >> slot & 1 != 0;
        }
        (micro_op.result, micro_op.unused_bits) = (micro_op.result.selected(sdwa.dst_sel), sdwa.dst_unused);
    } else {
        let high = mods.op_sel & Mods::DST_HI != 0;
        for (slot, source) in micro_op.sources.iter_mut().enumerate().filter(|(_, source)| source.field.bits == 16) {
            let is_destination = inst.op.info().tied == Some(slot as u8);
            source.field = source.field.element(16, if is_destination { high } else { mods.op_sel >> slot & 1 != 0 });
        }
        let clears_high_half = program.has(Feature::ZeroesHighHalf) && !always_keeps_high_half(inst.op);
        if semantics.result.bits() == 16 && (high || !clears_high_half) {
            micro_op.result = micro_op.result.element(16, high);
        }
    }
    micro_op.apply_signs(mods.abs, mods.neg);
    micro_op
}

/// Whether a 16-bit source selects the high half of a constant. AMD's manuals do not agree on what is there.
fn reads_beyond_constant(inst: &Inst, micro_op: &MicroOp) -> bool {
    micro_op.sources.iter().zip(inst.op.info().srcs).any(|(source, ty)| {
        ty.format.is_16_bit() && source.field.shift >= 16 && matches!(source.field.storage, Storage::Constant(1..))
    })
}

/// An instruction with one result. Some opcodes give the modifier bits meanings of their own.
fn single(program: &Program, inst: &Inst, mut semantics: Semantics) -> Option<MicroOp> {
    let mods = inst.mods;
    if inst.op.is_mixed() {
        return Some(mixed(program, inst, semantics));
    } else if alu::is_dot_product(inst.op) {
        return Some(dot(program, inst, semantics));
    } else if matches!(inst.op, Op::v_bitop3_b16 | Op::v_bitop3_b32) {
        semantics.truth_table = mods.truth_table();
    }
    let mut micro_op = vector(program, inst, semantics);
    let byte = |selector: u8| 8 * u32::from(selector & 3);
    match inst.op {
        _ if inst.form == Form::Sdwa => {}
        Op::v_cvt_f32_fp8 | Op::v_cvt_f32_bf8 if program.has(Feature::Fp8ByteInOpSel) => {
            micro_op.sources[0].field = micro_op.sources[0].field.part(byte(mods.op_sel.reverse_bits() >> 6), 8);
        }
        Op::v_cvt_pk_f32_fp8 | Op::v_cvt_pk_f32_bf8 => {
            micro_op.sources[0].field = micro_op.sources[0].field.element(16, mods.op_sel & 1 != 0)
        }
        Op::v_cvt_sr_fp8_f32 | Op::v_cvt_sr_bf8_f32 => {
            micro_op.result = micro_op.result.part(byte(mods.op_sel >> 2), 8)
        }
        _ => {}
    }
    // Nothing says how the sliding sums of differences saturate.
    let has_unknown_clamp = mods.clamp && matches!(inst.op, Op::v_qsad_pk_u16_u8 | Op::v_mqsad_pk_u16_u8);
    if has_unknown_clamp || reads_beyond_constant(inst, &micro_op) {
        return None;
    }
    Some(with_simd(micro_op, inst))
}

/// Mixed precision: `op_sel_hi` says which sources are halves, and `op_sel` which half.
fn mixed(program: &Program, inst: &Inst, mut semantics: Semantics) -> MicroOp {
    for (slot, ty) in semantics.sources.iter_mut().enumerate() {
        if inst.mods.op_sel_hi >> slot & 1 != 0 {
            *ty = Type::Half;
        }
    }
    let mut micro_op = vector(program, inst, semantics);
    if semantics.result == Type::Half {
        micro_op.result = micro_op.result.element(16, matches!(inst.op, Op::v_fma_mixhi_f16 | Op::v_mad_mixhi_f16));
    }
    micro_op
}

fn dot(program: &Program, inst: &Inst, mut semantics: Semantics) -> MicroOp {
    let mods = inst.mods;
    let is_packed = inst.op.info().class == Class::Vop3p;
    let has_two_elements = matches!(inst.op.info().srcs[0].format, Format::PkB16 | Format::PkF16 | Format::PkBf16);
    if is_packed && has_two_elements {
        semantics.crossed_halves = [mods.op_sel & 3, !mods.op_sel_hi & 3];
        semantics.negated_products = [mods.neg, mods.neg_hi].map(|neg| (neg & 3).count_ones() == 1);
    }
    if !semantics.result.is_float() {
        // Where each source can be signed or unsigned, its `neg` bit says which.
        if matches!(inst.op, Op::v_dot4_i32_iu8 | Op::v_dot8_i32_iu4) {
            semantics.signed_sources = [mods.neg & 1 != 0, mods.neg & 2 != 0];
        }
        return MicroOp::plain(program, inst, semantics);
    }
    let addend = Mods { neg: mods.neg & 4, abs: (mods.abs | mods.neg_hi) & 4, ..mods };
    let mut micro_op = vector(program, &Inst { mods: addend, ..*inst }, semantics);
    if !is_packed {
        for (slot, source) in micro_op.sources.iter_mut().enumerate().take(2) {
            debug_assert_eq!(semantics.sources[slot], alu::U32);
            *source = source.signs(0x8000_8000, mods.abs >> slot, mods.neg >> slot);
        }
    }
    micro_op
}
