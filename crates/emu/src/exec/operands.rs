//! Works out where an arithmetic instruction's sources come from and its results go.
//!
//! All encodings and modifiers come down to the same thing: a field of a register, with its sign changed.

use wavec_isa::{
    Class, Family, Feature, Flags, Form, Format, Generation, Implicit, Inst, Mods, Omod, Op, Operand, Reg, SdwaSel,
    SdwaUnused,
};

use super::Action;
use super::quick_arithmetic::Quick;
use crate::alu::{self, Dialect, FlagOut, Rule, Type, ones, rows, sign_extend};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::program::Program;
use crate::wave::{EXEC, SCC, VCC, Value, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// As a destination, nowhere.
    Constant(u64),
    Scalar(usize),
    Vector(usize),
}

/// Some bits of a register or a pair.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub place: Place,
    pub pair: bool,
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    const NOWHERE: Field = Field { place: Place::Constant(0), pair: false, shift: 0, bits: 32 };

    /// The whole of an operand of one or two dwords.
    pub fn of(program: &Program, operand: Operand) -> Field {
        let aperture = |high: u32, low: u32| Place::Constant(u64::from(high) << 32 | u64::from(low));
        let place = match operand {
            Operand::None | Operand::Reg(Reg::NULL, _) => Place::Constant(0),
            Operand::Const(bits) | Operand::Literal(bits) => Place::Constant(bits),
            Operand::Reg(Reg::SHARED_BASE, _) => aperture(SHARED_APERTURE, 0),
            Operand::Reg(Reg::SHARED_LIMIT, _) => aperture(SHARED_APERTURE, u32::MAX),
            Operand::Reg(Reg::PRIVATE_BASE, _) => aperture(PRIVATE_APERTURE, 0),
            Operand::Reg(Reg::PRIVATE_LIMIT, _) => aperture(PRIVATE_APERTURE, u32::MAX),
            Operand::Reg(reg, _) if reg.is_vector() => Place::Vector(program.allocation.row(reg)),
            Operand::Reg(reg, _) => Place::Scalar(reg.0.into()),
        };
        let pair = operand.regs().len() > 1 && operand.reg() != Some(Reg::SCC);
        Field { place, pair, shift: 0, bits: if pair { 64 } else { 32 } }
    }

    fn scalar(first: usize, pair: bool) -> Field {
        Field { place: Place::Scalar(first), pair, shift: 0, bits: if pair { 64 } else { 32 } }
    }

    fn part(self, shift: u32, bits: u32) -> Field {
        Field { shift, bits, ..self }
    }

    /// The low or the high of two elements of `bits` bits.
    fn element(self, bits: u32, high: bool) -> Field {
        match self.place {
            Place::Vector(row) if bits == 32 => {
                Field { place: Place::Vector(row + usize::from(high)), pair: false, shift: 0, bits }
            }
            _ => self.part(if high { bits } else { 0 }, bits),
        }
    }

    fn selected(self, selector: SdwaSel) -> Field {
        match selector {
            SdwaSel::Dword => self,
            SdwaSel::Word0 | SdwaSel::Word1 => self.element(16, selector == SdwaSel::Word1),
            byte => self.part(8 * byte as u32, 8),
        }
    }

    /// The whole register or pair that holds the field.
    #[inline]
    pub fn whole(&self, wave: &Wave, lane: usize) -> Value {
        match self.place {
            Place::Constant(bits) => Value::new(bits),
            Place::Scalar(first) => wave.scalar(first, self.pair),
            Place::Vector(row) => wave.vector(row, self.pair, lane),
        }
    }

    fn is_dword(&self) -> bool {
        !self.pair && self.shift == 0 && self.bits == 32
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub field: Field,
    signed: bool,
    /// Sign bits that `abs` clears, and that `neg` then flips.
    cleared: u64,
    flipped: u64,
}

impl Source {
    fn plain(field: Field) -> Source {
        Source { field, signed: false, cleared: 0, flipped: 0 }
    }

    /// Applies `abs` and `neg`, given in bit 0, to the bits of `sign`.
    fn signs(self, sign: u64, abs: u8, neg: u8) -> Source {
        Source { cleared: sign * u64::from(abs & 1), flipped: self.flipped | (sign * u64::from(neg & 1)), ..self }
    }

    /// Cuts the field out of a whole register, or out of its undefined bits.
    #[inline(always)]
    pub fn cut(&self, whole: u64) -> u64 {
        let field = whole >> self.field.shift;
        (if self.signed { sign_extend(field, self.field.bits) } else { field & ones(self.field.bits) }) & !self.cleared
    }

    #[inline(always)]
    pub fn bits(&self, whole: u64) -> u64 {
        self.cut(whole) ^ self.flipped
    }

    #[inline]
    pub fn value(&self, whole: Value) -> Value {
        Value { bits: self.bits(whole.bits), undefined: self.cut(whole.undefined) }
    }
}

/// One rule applied to every active lane, or to the scalar registers.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub rule: Rule,
    pub sources: [Source; 3],
    pub result: Field,
    /// What becomes of the destination's bits outside the field.
    pub rest: SdwaUnused,
    pub flags_in: Field,
    pub flags_out: Field,
    /// `v_cmpx` gives `exec` its flags, and `saveexec` and `wrexec` their result.
    pub writes_exec: bool,
    /// `saveexec` gives its destination the old `exec`.
    pub saves_exec: bool,
    pub kernel: Option<rows::Kernel>,
}

impl Pass {
    /// The pass of an instruction that has no modifiers.
    fn plain(program: &Program, inst: &Inst, mut rule: Rule) -> Pass {
        let info = inst.op.info();
        let field = |operand: Operand| Field::of(program, operand);
        rule.clamp = inst.mods.clamp;
        rule.scale = match inst.mods.omod {
            Omod::None => 0,
            Omod::Mul2 => 1,
            Omod::Mul4 => 2,
            Omod::Div2 => -1,
        };
        let sources = [0, 1, 2].map(|slot| {
            let whole = if slot < rule.arity { field(inst.srcs[slot]) } else { Field::NOWHERE };
            Source::plain(whole.part(0, rule.sources[slot].bits().next_power_of_two()))
        });
        let compares = info.flags.has(Flags::COMPARE);
        let (flags_in, flags_out) = if info.class == Class::Salu {
            (Field::scalar(SCC, false), Field::scalar(SCC, false))
        } else if info.srcs[2].format == Format::Mask {
            (field(inst.srcs[2]), field(inst.defs[1]))
        } else {
            (Field::scalar(VCC, program.target.wave_size() == 64), field(inst.defs[usize::from(!compares)]))
        };
        Pass {
            rule,
            sources,
            result: if compares { Field::NOWHERE } else { field(inst.defs[0]) },
            rest: SdwaUnused::Preserve,
            flags_in: if rule.reads_flag { flags_in } else { Field::NOWHERE },
            flags_out: if rule.flag_out == FlagOut::Unchanged { Field::NOWHERE } else { flags_out },
            writes_exec: info.writes.has(Implicit::EXEC),
            saves_exec: inst.op.name().contains("_saveexec"),
            kernel: None,
        }
    }

    fn apply_signs(&mut self, abs: u8, neg: u8) {
        for (slot, source) in self.sources.iter_mut().enumerate() {
            *source = source.signs(1 << (self.rule.sources[slot].bits() - 1), abs >> slot, neg >> slot);
        }
    }
}

fn rule_of(program: &Program, name: &str) -> Option<Rule> {
    let family = program.target.family();
    Rule::of(name, Dialect { fnuz: family == Family::Gfx942, min_ignores_signalling: family >= Family::Gfx1200 })
}

pub fn plan(program: &Program, inst: &Inst, second: Option<&Inst>) -> Option<Action> {
    if inst.srcs.iter().any(|source| matches!(source.reg(), Some(Reg::VCCZ | Reg::EXECZ))) {
        return None;
    }
    let name = inst.op.name();
    let passes = if name.starts_with("s_") || name.starts_with("v_s_") {
        return scalar(program, inst).map(|pass| Action::Scalar(Box::new(pass)));
    } else if let Some(element) = name.strip_prefix("v_pk_") {
        let rule = rule_of(program, &format!("v_{element}"))?;
        vec![packed(program, inst, rule, false), packed(program, inst, rule, true)]
    } else if let Some(ty) = name.strip_prefix("v_swap_") {
        let rule = rule_of(program, &format!("v_mov_{ty}"))?;
        let halves = inst.mods.op_sel;
        let mods = Mods { op_sel: halves >> 3 & 1 | (halves & 1) << 3, ..inst.mods };
        let back = Inst { mods, ..Inst::new(inst.op, &inst.srcs[..1], &inst.defs[..1]) };
        vec![vector(program, inst, rule), vector(program, &back, rule)]
    } else {
        let halves = [Some(inst), second].into_iter().flatten();
        halves.map(|half| single(program, half)).collect::<Option<_>>()?
    };
    Some(Action::Vector(Quick::of(&passes, program.allocation), passes))
}

fn scalar(program: &Program, inst: &Inst) -> Option<Pass> {
    let high_half = inst.op == Op::s_cvt_hi_f32_f16;
    let name = if high_half { "s_cvt_f32_f16" } else { inst.op.name() };
    let mut inst = *inst;
    let constant = Operand::Const(u64::from(inst.mods.offset as u16));
    if name.starts_with("s_cmpk_") {
        inst.srcs[1] = constant;
    } else if matches!(inst.op, Op::s_movk_i32 | Op::s_cmovk_i32 | Op::s_addk_i32 | Op::s_mulk_i32) {
        (inst.srcs[0], inst.srcs[1]) = (constant, inst.srcs[0]);
    } else if inst.op.info().writes.has(Implicit::EXEC) {
        inst.srcs[1] = Operand::Reg(Reg::EXEC, if name.ends_with("64") { 2 } else { 1 });
    }
    let mut pass = Pass::plain(program, &inst, rule_of(program, name)?);
    debug_assert!(!pass.writes_exec || pass.sources[1].field.place == Place::Scalar(EXEC));
    pass.sources[0].field.shift = if high_half { 16 } else { 0 };
    pass.apply_signs(inst.mods.abs, inst.mods.neg);
    Some(pass)
}

/// One element of a packed instruction.
fn packed(program: &Program, inst: &Inst, rule: Rule, high: bool) -> Pass {
    let mut pass = Pass::plain(program, inst, rule);
    let (mods, bits) = (inst.mods, rule.result.bits());
    let (mut selectors, neg) = if high { (mods.op_sel_hi, mods.neg_hi) } else { (mods.op_sel, mods.neg) };
    if inst.op == Op::v_pk_fmac_f16 {
        selectors = if high { 7 } else { 0 };
        // From gfx11 on, its inline constant fills both halves (llvm-project pull 176659).
        if program.target.generation() >= Generation::Gfx11 && matches!(inst.srcs[0], Operand::Const(_)) {
            selectors &= !1;
        }
    } else if inst.op == Op::v_pk_mov_b32 && high {
        pass.sources[0].field = Field::of(program, inst.srcs[1]);
        selectors = mods.op_sel >> 1;
    }
    for (slot, source) in pass.sources.iter_mut().enumerate().take(rule.arity) {
        source.field = source.field.element(bits, selectors >> slot & 1 != 0);
    }
    pass.apply_signs(0, neg);
    pass.result = pass.result.element(bits, high);
    with_kernel(pass, &inst.op.name().replace("_pk", ""), inst)
}

fn with_kernel(pass: Pass, name: &str, inst: &Inst) -> Pass {
    let is_plain = |source: &Source| {
        let is_uniform = !matches!(source.field.place, Place::Vector(_));
        is_uniform || (source.field.is_dword() && source.cleared | source.flipped == 0)
    };
    let fits = pass.sources.iter().all(is_plain) && (pass.result.is_dword() || pass.result.place == Place::Constant(0));
    let unmodified = !pass.rule.clamp && pass.rule.scale == 0 && !inst.form.is_dpp();
    Pass { kernel: rows::kernel(&name.replace("cmpx", "cmp")).filter(|_| fits && unmodified), ..pass }
}

/// Whether a 16-bit result clears the high half of its register. On gfx9 all do but those that came with `op_sel`.
fn clears_high_half(program: &Program, op: Op) -> bool {
    let keeps =
        ["v_min3", "v_max3", "v_med3", "v_bitop3", "v_ashr_pk"].iter().any(|family| op.name().starts_with(family))
            || matches!(op, Op::v_mad_f16 | Op::v_mad_u16 | Op::v_mad_i16 | Op::v_fma_f16 | Op::v_div_fixup_f16)
            || matches!(op, Op::v_add_nc_i16 | Op::v_sub_nc_i16 | Op::v_cvt_pk_fp8_f32 | Op::v_cvt_pk_bf8_f32);
    program.target.generation() == Generation::Gfx9 && !keeps
}

/// A vector instruction with `op_sel` or SDWA, and float modifiers.
fn vector(program: &Program, inst: &Inst, rule: Rule) -> Pass {
    let mut pass = Pass::plain(program, inst, rule);
    let mods = inst.mods;
    if inst.form == Form::Sdwa {
        let sdwa = mods.sdwa();
        for (slot, source) in pass.sources.iter_mut().enumerate().take(rule.arity.min(2)) {
            source.field = source.field.selected(sdwa.src_sel[slot]);
            source.signed = sdwa.sext >> slot & 1 != 0;
        }
        (pass.result, pass.rest) = (pass.result.selected(sdwa.dst_sel), sdwa.dst_unused);
    } else {
        let high = mods.op_sel & Mods::DST_HI != 0;
        for (slot, source) in pass.sources.iter_mut().enumerate().filter(|(_, source)| source.field.bits == 16) {
            let is_destination = inst.op.info().tied == Some(slot as u8);
            source.field = source.field.element(16, if is_destination { high } else { mods.op_sel >> slot & 1 != 0 });
        }
        if rule.result.bits() == 16 && (high || !clears_high_half(program, inst.op)) {
            pass.result = pass.result.element(16, high);
        }
    }
    pass.apply_signs(mods.abs, mods.neg);
    pass
}

/// Whether a source is cut from above the 16 bits that the decoder keeps of a constant. AMD's manuals do not agree
/// on what an inline constant has there.
fn reads_beyond_constant(inst: &Inst, pass: &Pass) -> bool {
    pass.sources.iter().zip(inst.op.info().srcs).any(|(source, ty)| {
        ty.format.is_16_bit() && source.field.shift >= 16 && matches!(source.field.place, Place::Constant(1..))
    })
}

/// An instruction that takes one pass. Some give the modifier bits meanings of their own.
fn single(program: &Program, inst: &Inst) -> Option<Pass> {
    let (name, mods) = (inst.op.name(), inst.mods);
    let mut rule = rule_of(program, name)?;
    if name.contains("_mix") {
        return Some(mixed(program, inst, rule));
    } else if name.starts_with("v_dot") {
        return dot(program, inst, rule);
    } else if name.starts_with("v_bitop3") {
        rule.variant = mods.offset as u32 & 0xff;
    }
    let mut pass = vector(program, inst, rule);
    let byte = |selector: u8| 8 * u32::from(selector & 3);
    match inst.op {
        _ if inst.form == Form::Sdwa => {}
        Op::v_cvt_f32_fp8 | Op::v_cvt_f32_bf8 if program.target.has(Feature::True16) => {
            pass.sources[0].field = pass.sources[0].field.part(byte(mods.op_sel.reverse_bits() >> 6), 8);
        }
        Op::v_cvt_pk_f32_fp8 | Op::v_cvt_pk_f32_bf8 => {
            pass.sources[0].field = pass.sources[0].field.element(16, mods.op_sel & 1 != 0)
        }
        Op::v_cvt_sr_fp8_f32 | Op::v_cvt_sr_bf8_f32 => pass.result = pass.result.part(byte(mods.op_sel >> 2), 8),
        _ => {}
    }
    // Nothing says how the sliding sums of differences saturate.
    let has_unknown_clamp = mods.clamp && matches!(inst.op, Op::v_qsad_pk_u16_u8 | Op::v_mqsad_pk_u16_u8);
    if has_unknown_clamp || reads_beyond_constant(inst, &pass) {
        return None;
    }
    Some(with_kernel(pass, name, inst))
}

/// Mixed precision: `op_sel_hi` says which sources are halves, and `op_sel` which half.
fn mixed(program: &Program, inst: &Inst, mut rule: Rule) -> Pass {
    for (slot, ty) in rule.sources.iter_mut().enumerate() {
        if inst.mods.op_sel_hi >> slot & 1 != 0 {
            *ty = Type::Half;
        }
    }
    let mut pass = vector(program, inst, rule);
    if rule.result == Type::Half {
        pass.result = pass.result.element(16, inst.op.name().contains("mixhi"));
    }
    pass
}

fn dot(program: &Program, inst: &Inst, mut rule: Rule) -> Option<Pass> {
    let mods = inst.mods;
    let is_packed = inst.op.info().class == Class::Vop3p;
    if is_packed && inst.op.name().starts_with("v_dot2") && (mods.op_sel & 3 != 0 || mods.op_sel_hi & 3 != 3) {
        return None;
    }
    if !rule.result.is_float() {
        rule.variant |= if inst.op.name().contains("_iu") { u32::from(mods.neg & 3) } else { 0 };
        return Some(Pass::plain(program, inst, rule));
    }
    let addend = Mods { neg: mods.neg & 4, abs: (mods.abs | mods.neg_hi) & 4, ..mods };
    let mut pass = vector(program, &Inst { mods: addend, ..*inst }, rule);
    for (slot, source) in pass.sources.iter_mut().enumerate().take(2) {
        debug_assert_eq!(rule.sources[slot], alu::U32);
        *source = if is_packed {
            source.signs(0x8000, 0, mods.neg >> slot).signs(0x8000_0000, 0, mods.neg_hi >> slot)
        } else {
            source.signs(0x8000_8000, mods.abs >> slot, mods.neg >> slot)
        };
    }
    Some(pass)
}
