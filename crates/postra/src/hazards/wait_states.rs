//! The hazards that are cured by distance: `s_nop` fills up to the number of instructions that must lie between two.
//!
//! All are gfx9's, but for gfx10's between a float atomic and `s_denorm_mode`.

use smallvec::SmallVec;
use wavec_isa::{
    Class, Family, Feature, Flags, Form, Generation, Hwreg, Implicit, Inst, Mods, Op, Operand, Reg, SdwaSel, Target,
};
use wavec_mir::{Block, Code, Exit, FrameKind};

use super::mfma::{self, Mfma};
use super::xnack::{Replay, Unit};
use crate::branches::branches;
use crate::edits::Edits;
use crate::flow::{Flow, State, is_call, leaves_function};
use crate::kinds::{Kind, is_dot, is_permlane, is_trans, loads_into_lds};
use crate::registers::Run;

/// The most wait states of one `s_nop`.
const MAX_NOP_STATES: i32 = 16;

/// The first instruction of a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// The VALU wrote SGPRs, VCC or `exec`.
    ScalarResult,
    /// The VALU wrote VGPRs. Each of the next four comes on top of this.
    VectorResult,
    TransResult,
    PartialResult,
    DotResult(Op),
    /// An f64 MFMA followed the write.
    ResultBeforeDoubleMfma,
    MfmaResult(Mfma),
    MfmaAccumulator(Mfma),
    DoubleMfma,
    /// A store of more than two dwords, whose data is read this late.
    StoreData(u8),
    M0Write,
    Setreg(u8),
    FloatAtomic,
}

#[derive(Clone, Copy, Debug)]
struct Event {
    cause: Cause,
    regs: Run,
    /// The clock just after it.
    time: i32,
    /// When it can no longer matter.
    expiry: i32,
}

/// The events that still matter at a block's edge, where the clock is 0.
#[derive(Clone, Default)]
pub(super) struct Recent {
    events: SmallVec<[Event; 4]>,
    /// The run of accesses that the block falls into.
    run: Option<Unit>,
}

impl State for Recent {
    fn join(&mut self, other: &Recent) -> bool {
        let mut grew = self.run.is_none() && other.run.is_some();
        self.run = self.run.or(other.run);
        for new in &other.events {
            match self.events.iter_mut().find(|old| old.cause == new.cause && old.regs == new.regs) {
                Some(old) if old.time >= new.time => continue,
                Some(old) => *old = *new,
                None => self.events.push(*new),
            }
            grew = true;
        }
        grew
    }
}

pub(super) fn cure(flow: &mut Flow<Recent>, code: &mut Code, target: Target, edits: &mut Edits) {
    let mut clock = Clock::new(target, code.stays_in_module);
    if code.kind == FrameKind::Callable {
        clock.come_from_elsewhere();
    }
    let start = clock.save(None);
    flow.rewrite(code, edits, start, |code, block, entry, edits| clock.block(code, block, entry, edits));
}

struct Clock {
    target: Target,
    /// Whether results are forwarded as from gfx942 on, which brings more hazards.
    forwards: bool,
    stays_in_module: bool,
    now: i32,
    events: SmallVec<[Event; 32]>,
    /// The last two ordinary results with their times, which become events only if something asks.
    results: [(Run, i32); 2],
    /// Until then there is an event that concerns more than DPP, lane and matrix instructions.
    alert: i32,
}

impl Clock {
    fn new(target: Target, stays_in_module: bool) -> Clock {
        let forwards = matches!(target.family(), Family::Gfx942 | Family::Gfx950);
        Clock {
            target,
            forwards,
            stays_in_module,
            now: 0,
            events: SmallVec::new(),
            results: [(Run::NONE, 0); 2],
            alert: 0,
        }
    }

    fn save(&mut self, run: Option<Unit>) -> Recent {
        self.list_results();
        let open = self.events.iter().filter(|event| event.expiry > self.now);
        let shifted = |event: &Event| Event { time: event.time - self.now, expiry: event.expiry - self.now, ..*event };
        Recent { events: open.map(shifted).collect(), run }
    }

    fn block(&mut self, code: &Code, block: Block, entry: &Recent, edits: &mut Edits) -> Recent {
        self.events.clear();
        self.events.extend_from_slice(&entry.events);
        (self.now, self.alert) = (0, entry.events.iter().map(|event| event.expiry).max().unwrap_or(0));
        let (data, replays) = (code.blocks[block], self.target.xnack.may_be_on());
        let mut replay = Replay::continued(entry.run);
        for index in data.insts.range() {
            let inst = &code.insts[index].inst;
            if self.now >= self.alert && is_ordinary(inst) {
                self.now += 1;
                self.results = [self.results[1], (Run::of(inst.defs[0]), self.now)];
                replay.unit = None;
                continue;
            }
            let mut states = self.states_before(inst);
            let unit = Unit::of(inst.op.info().class).filter(|_| replays);
            if states > 0 || unit.is_none_or(|unit| replay.refuses(unit, inst)) {
                (states, replay.unit) = (states.max(unit.is_some().into()), None);
            }
            if let Some(unit) = unit {
                replay.add(unit, inst);
            }
            self.pad(states, index, edits);
            self.issue(inst);
        }

        let end = data.insts.end as usize;
        match data.exit {
            Exit::End if code.kind == FrameKind::EntryFallingThrough => {
                let states = self.states_to_settle();
                self.pad(states, end, edits);
            }
            Exit::Branch { op: Op::s_cbranch_vccz | Op::s_cbranch_vccnz, .. } if self.is_vccz_stale(code, block) => {
                let vcc = self.target.vcc();
                edits.insert(end, Inst::new(Op::s_mov_b64, &[vcc], &[vcc]));
                self.now += 1;
            }
            _ => {}
        }
        let jumps = branches(block, data.exit).next().is_some();
        self.now += i32::from(jumps);
        self.save(replay.unit.filter(|_| !jumps))
    }

    /// Only a write of all of VCC by an ALU brings `vccz` up to date.
    fn is_vccz_stale(&self, code: &Code, block: Block) -> bool {
        let vcc = self.target.vcc();
        let mut insts = code.insts[code.blocks[block].insts.range()].iter().map(|placed| &placed.inst);
        let writer = insts.rfind(|inst| Run::of(vcc).is_written_by(inst));
        self.target.generation() == Generation::Gfx9
            && writer.is_none_or(|inst| !inst.defs.contains(&vcc) || inst.op.info().class == Class::Smem)
    }

    #[inline]
    fn pad(&mut self, mut states: i32, index: usize, edits: &mut Edits) {
        while states > 0 {
            let some = states.min(MAX_NOP_STATES);
            edits.insert(index, Inst::with_imm(Op::s_nop, some - 1));
            self.now += some;
            states -= some;
        }
    }

    #[inline]
    fn states_before(&mut self, inst: &Inst) -> i32 {
        let info = inst.op.info();
        let reads_across = info.flags.has(Flags::CROSS_LANE | Flags::BRANCH) || inst.form.is_dpp();
        if self.now >= self.alert && !reads_across {
            return 0;
        }
        if reads_across {
            self.list_results();
        }
        self.expire();
        if leaves_function(inst.op) {
            // The jump is one, and so is the wait that starts a callee.
            return self.states_to_settle() - 1 - i32::from(is_call(inst.op));
        }
        let concerns = |event: &&Event| reads_across || event.cause != Cause::VectorResult;
        let left = |event: &Event| event.time + i32::from(self.distance(event, inst)) - self.now;
        self.events.iter().filter(concerns).map(left).max().unwrap_or(0)
    }

    fn list_results(&mut self) {
        for (regs, time) in std::mem::take(&mut self.results) {
            let expiry = time + i32::from(self.reach(Cause::VectorResult));
            if regs != Run::NONE && expiry > self.now && self.target.generation() == Generation::Gfx9 {
                self.events.push(Event { cause: Cause::VectorResult, regs, time, expiry });
            }
        }
    }

    fn states_to_settle(&mut self) -> i32 {
        self.list_results();
        let ours = self.events.iter().filter(|event| !event.regs.is_whole_file());
        ours.map(|event| event.expiry - self.now).max().unwrap_or(0)
    }

    fn expire(&mut self) {
        let now = self.now;
        self.events.retain(|event| event.expiry > now);
    }

    /// The wait states that must lie between an event and `inst`.
    fn distance(&self, event: &Event, inst: &Inst) -> u8 {
        let (class, op, regs, target) = (inst.op.info().class, inst.op, event.regs, self.target);
        let is_memory = class.is_vmem() || matches!(class, Class::Ds | Class::Export);
        let when = |holds: bool, states: u8| if holds { states } else { 0 };
        match event.cause {
            Cause::M0Write => when(inst.op.info().reads.has(Implicit::M0) || inst.mods.lds(), 1),
            Cause::Setreg(id) => when(hardware_register(inst) == Some(id), 2),
            Cause::FloatAtomic => when(op == Op::s_denorm_mode, 3),
            _ if !is_memory && !class.is_valu() => 0,
            Cause::ScalarResult if is_memory => {
                let is_implied =
                    regs.meets(target.exec()) || loads_into_lds(inst) && regs.meets(Operand::Reg(Reg::M0, 1));
                when(class.is_vmem() && (is_implied || regs.is_read_by(inst)), 5)
            }
            Cause::ScalarResult => self.after_scalar_result(regs, inst),
            Cause::VectorResult if inst.form.is_dpp() => when(regs.is_read_by(inst) || regs.is_written_by(inst), 2),
            Cause::VectorResult if class == Class::Matrix || op == Op::v_mfma_ld_scale_b32 || is_permlane(op) => {
                when(regs.is_read_by(inst), 2)
            }
            Cause::VectorResult => {
                let reads_lane = matches!(op, Op::v_readlane_b32 | Op::v_readfirstlane_b32);
                when(self.forwards && reads_lane && regs.meets(inst.srcs[0]), 1)
            }
            Cause::TransResult => when(!is_memory && !is_trans(op) && regs.is_read_by(inst), 1),
            Cause::PartialResult => when(!is_memory && (regs.is_read_by(inst) || regs.is_written_by(inst)), 1),
            Cause::DotResult(first) if first == op => when(regs.meets_any(&inst.srcs[..2]), 3),
            Cause::DotResult(_) => when(regs.is_read_by(inst) || regs.is_written_by(inst), 3),
            Cause::ResultBeforeDoubleMfma => when(is_memory && regs.is_read_by(inst), 2),
            Cause::MfmaResult(first) if class == Class::Matrix => first.before_mfma(regs, inst, target),
            Cause::MfmaResult(first) if regs.is_read_by(inst) => match is_memory {
                true => first.before_memory_read(target),
                false => first.before_read(target),
            },
            Cause::MfmaResult(first) => when(regs.is_written_by(inst), first.before_write(target)),
            Cause::MfmaAccumulator(first) => {
                when(class != Class::Matrix && regs.is_written_by(inst), first.before_accumulator_write())
            }
            Cause::DoubleMfma => when(matches!(op, Op::v_fma_f64 | Op::v_fmac_f64), 2),
            Cause::StoreData(states) => when(!is_memory && regs.is_written_by(inst), states),
        }
    }

    /// Before a VALU instruction.
    fn after_scalar_result(&self, regs: Run, inst: &Inst) -> u8 {
        let (op, info) = (inst.op, inst.op.info());
        let names_lane = matches!(op, Op::v_readlane_b32 | Op::v_writelane_b32);
        if regs.meets(self.target.exec()) {
            if inst.form.is_dpp() {
                return 5;
            }
            let moves_lane = self.forwards && (names_lane || op == Op::v_readfirstlane_b32);
            if moves_lane || info.class == Class::Matrix || is_permlane(op) {
                return 4;
            }
        }
        if names_lane && regs.meets(inst.srcs[1]) || info.reads.has(Implicit::VCC) && regs.meets(self.target.vcc()) {
            return 4;
        }
        if self.forwards && regs.is_read_by(inst) { 2 } else { 0 }
    }

    /// The most that [`Clock::distance`] gives.
    #[inline]
    fn reach(&self, cause: Cause) -> u8 {
        match cause {
            Cause::ScalarResult => 5,
            Cause::DotResult(_) | Cause::FloatAtomic => 3,
            Cause::VectorResult | Cause::ResultBeforeDoubleMfma | Cause::DoubleMfma | Cause::Setreg(_) => 2,
            Cause::TransResult | Cause::PartialResult | Cause::M0Write => 1,
            Cause::MfmaResult(mfma) => mfma.before_read(self.target).max(mfma.before_memory_read(self.target)),
            Cause::MfmaAccumulator(mfma) => mfma.before_accumulator_write(),
            Cause::StoreData(states) => states,
        }
    }

    #[inline(always)]
    fn note(&mut self, cause: Cause, regs: Run) {
        if self.events.len() == self.events.capacity() {
            self.expire();
        }
        let expiry = self.now + i32::from(self.reach(cause));
        self.events.push(Event { cause, regs, time: self.now, expiry });
        if cause != Cause::VectorResult {
            self.alert = self.alert.max(expiry);
        }
    }

    #[inline]
    fn issue(&mut self, inst: &Inst) {
        let info = inst.op.info();
        self.now += match inst.op {
            Op::s_nop => (inst.mods.offset & (MAX_NOP_STATES - 1)) + 1,
            Op::v_mfma_ld_scale_b32 => 0,
            _ => 1,
        };
        if is_call(inst.op) {
            return self.come_from_elsewhere();
        }
        if self.target.generation() != Generation::Gfx9 {
            let is_atomic = info.class.is_vmem() && info.may_return();
            if is_atomic && ["_f32", "_f64"].iter().any(|suffix| inst.op.name().ends_with(suffix)) {
                self.note(Cause::FloatAtomic, Run::NONE);
            }
            return;
        }
        match info.class {
            Class::Valu | Class::Vop3p => self.issue_valu(inst),
            Class::Matrix => self.issue_mfma(inst),
            Class::Salu if inst.defs[0].reg() == Some(Reg::M0) => self.note(Cause::M0Write, Run::NONE),
            Class::Salu if info.writes.has(Implicit::MODE) => {
                if let Some(id) = hardware_register(inst) {
                    self.note(Cause::Setreg(id), Run::NONE);
                }
            }
            class if class.is_vmem() && info.flags.has(Flags::STORES) && !loads_into_lds(inst) => {
                let data = inst.srcs[if class == Class::Buffer { 3 } else { 2 }];
                let has_soffset = class == Class::Buffer && inst.srcs[2].is_scalar_reg();
                if data.regs().len() > 2 {
                    self.note(Cause::StoreData(u8::from(self.forwards) + u8::from(!has_soffset)), Run::of(data));
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn issue_valu(&mut self, inst: &Inst) {
        for def in inst.defs {
            match def {
                Operand::Reg(reg, _) if reg.is_vector() => self.note(Cause::VectorResult, Run::of(def)),
                Operand::Reg(..) => self.note(Cause::ScalarResult, Run::of(def)),
                _ => {}
            }
        }
        let result = Run::of(inst.defs[0]);
        if inst.op.info().writes.has(Implicit::EXEC) {
            self.note(Cause::ScalarResult, Run::of(self.target.exec()));
        } else if is_dot(inst.op) && self.target.has(Feature::Agprs) {
            self.note(Cause::DotResult(inst.op), result);
        } else if self.forwards && inst.defs[0].is_vector() {
            if is_trans(inst.op) {
                self.note(Cause::TransResult, result);
            }
            if writes_part(inst) {
                self.note(Cause::PartialResult, result);
            }
        }
    }

    fn issue_mfma(&mut self, inst: &Inst) {
        let mfma = Mfma::of(inst, self.target);
        if mfma.is_double() {
            self.note(Cause::DoubleMfma, Run::NONE);
            for at in 0..self.events.len() {
                if self.events[at].cause == Cause::VectorResult && !self.forwards {
                    self.events.push(Event { cause: Cause::ResultBeforeDoubleMfma, ..self.events[at] });
                }
            }
        }
        let accumulator = mfma::operands(inst).1;
        self.note(Cause::MfmaResult(mfma), Run::of(inst.defs[0]));
        if accumulator != inst.defs[0] && accumulator.is_vector() {
            self.note(Cause::MfmaAccumulator(mfma), Run::of(accumulator));
        }
    }

    /// In another compiler's code, any instruction may have come just before the jump that led here.
    fn come_from_elsewhere(&mut self) {
        self.events.clear();
        if self.stays_in_module {
            return;
        }
        self.now -= 1;
        if self.target.generation() == Generation::Gfx9 {
            self.note(Cause::ScalarResult, Run::SCALARS);
            self.note(Cause::VectorResult, Run::VECTORS);
        } else {
            self.note(Cause::FloatAtomic, Run::VECTORS);
        }
        if self.target.has(Feature::Agprs) {
            for mfma in Mfma::SLOWEST {
                self.note(Cause::MfmaResult(mfma), Run::VECTORS);
            }
        }
        self.now += 1;
    }
}

/// Whether all that it can cause is [`Cause::VectorResult`], and only other causes can concern it.
#[inline]
fn is_ordinary(inst: &Inst) -> bool {
    Kind::of(inst.op).is_ordinary_valu
        && (inst.form == Form::E32 || inst.form == Form::Plain && !writes_part(inst))
        && inst.defs[0].is_vector()
        && inst.defs[1].is_none()
}

fn hardware_register(inst: &Inst) -> Option<u8> {
    let names_one = matches!(inst.op, Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32);
    names_one.then(|| Hwreg::unpack(inst.mods.offset).id)
}

/// Whether the result is shifted into place, which happens too late for forwarding.
#[inline]
fn writes_part(inst: &Inst) -> bool {
    let info = inst.op.info();
    match inst.form {
        Form::Sdwa => inst.mods.sdwa().dst_sel != SdwaSel::Dword,
        _ if info.class != Class::Valu => inst.op == Op::v_fma_mixhi_f16,
        _ if inst.mods.op_sel & Mods::DST_HI != 0 => true,
        // A conversion into a byte of its destination. Bit 2 picks among the low half's.
        Form::Plain if info.tied.is_some() && inst.op.name().starts_with("v_cvt") => {
            inst.mods.op_sel & 4 != 0 || inst.op.name().contains("_fp4_")
        }
        _ => false,
    }
}
