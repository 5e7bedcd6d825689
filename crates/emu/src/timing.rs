//! Estimates the cycles that one wave takes alone: instructions issue in order, when their sources are ready.
//!
//! Every access has one latency for its kind: there are no caches, bank conflicts or other waves.

use wavec_isa::{Class, Family, Flags, Format, Generation, Inst, Op, Target};

use crate::exec::Action;
use crate::program::{SLOTS, Step, is_transcendental};

const VMEM_LATENCY: u32 = 320;
const DS_LATENCY: u32 = 64;
const SCALAR_LOAD_LATENCY: u32 = 32;
/// What a jump adds, to refill the instruction buffer.
const JUMP: u64 = 16;

/// The pipelines that run beside the one that issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pipe {
    Main,
    Transcendental,
    Matrix,
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Cycles until the next instruction can issue, until its pipe is free, and until its result is ready.
    issue: u32,
    busy: u32,
    latency: u32,
    pipe: Pipe,
    /// `s_delay_alu` and `s_clause` are hints to the sequencer, not instructions.
    pub is_hint: bool,
}

impl Cost {
    pub fn of(inst: &Inst, action: &Action, target: Target) -> Cost {
        let (info, family) = (inst.op.info(), target.family());
        let is_gfx9 = target.generation() == Generation::Gfx9;
        // A gfx9 wave issues every fourth cycle. An RDNA wave64 runs a vector instruction as two halves.
        let (scalar, vector) = if is_gfx9 { (4, 4) } else { (1, target.wave_size() / 32) };
        let is_hint = matches!(inst.op, Op::s_delay_alu | Op::s_clause);
        let plain = |issue: u32, latency: u32| Cost { issue, busy: issue, latency, pipe: Pipe::Main, is_hint };
        let valu = |passes: u32, rdna_latency: u32| {
            plain(passes * vector, if is_gfx9 { passes * vector } else { rdna_latency + passes * (vector - 1) })
        };
        let is_double = info.srcs[0].format == Format::F64 || info.defs[0].format == Format::F64;
        let memory_latency = if info.class == Class::Ds { DS_LATENCY } else { VMEM_LATENCY };
        match (info.class, action) {
            _ if is_hint => plain(0, 0),
            _ if inst.op == Op::s_nop => plain(scalar * ((inst.mods.offset as u32 & 15) + 1), 0),
            (Class::Salu, _) if info.srcs[0].format.is_float() => plain(scalar, 4),
            (Class::Salu | Class::Control, _) => plain(scalar, scalar.max(2)),
            (Class::Smem, _) => plain(scalar, SCALAR_LOAD_LATENCY),
            (_, Action::Matrix(product)) if is_gfx9 => {
                let busy = 4 * product.passes(target);
                Cost { busy, pipe: Pipe::Matrix, ..plain(vector, busy) }
            }
            (_, Action::Matrix(product)) => {
                let bits = (product.inputs[0].bits() * product.depth / 16) as u32;
                let cycles = if family == Family::Gfx1200 { bits } else { (4 * bits).min(32) };
                plain(cycles, cycles + 4)
            }
            (_, Action::Access(access)) => {
                let issue = vector * (access.bytes.div_ceil(4) * access.elements) as u32;
                plain(issue, memory_latency + issue)
            }
            (class, _) if !class.is_valu() => plain(vector, memory_latency),
            _ if is_double => {
                let passes = match family {
                    Family::Gfx900 => 8,
                    Family::Gfx906 => 2,
                    Family::Gfx90a | Family::Gfx942 | Family::Gfx950 => 1,
                    Family::Gfx1030 => 16,
                    _ => 32,
                };
                valu(if is_transcendental(inst.op) { passes.max(4) } else { passes }, passes + 6)
            }
            _ if is_transcendental(inst.op) && is_gfx9 => valu(4, 0),
            _ if is_transcendental(inst.op) => Cost { busy: 4 * vector, pipe: Pipe::Transcendental, ..valu(1, 10) },
            _ if matches!(
                inst.op,
                Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32 | Op::v_mad_u64_u32 | Op::v_mad_i64_i32
            ) =>
            {
                valu(if is_gfx9 && family >= Family::Gfx90a { 1 } else { 4 }, 8)
            }
            _ if !is_gfx9
                && inst.srcs[..2].iter().any(|source| source.regs().len() == 2)
                && !info.flags.has(Flags::CROSS_LANE) =>
            {
                valu(2, 6)
            }
            _ => valu(1, 5),
        }
    }
}

/// The cycles at which the last few results of one kind are ready, the latest first.
#[derive(Clone, Copy, Default)]
struct Latest([u64; 4]);

impl Latest {
    #[inline]
    fn push(&mut self, ready: u64) {
        self.0 = [ready, self.0[0], self.0[1], self.0[2]];
    }
}

pub struct Clock {
    pub now: u64,
    ready: [u64; SLOTS],
    pipes_free: [u64; 3],
    /// Whether the processor counts on `s_delay_alu` to keep dependent instructions out of the VALU.
    wants_delays: bool,
    valu: Latest,
    transcendental: Latest,
    salu_issued: u64,
    /// What `s_delay_alu` asks of the next instructions: two conditions of four bits for each, the next lowest.
    delays: u64,
}

impl Clock {
    pub fn new(target: Target) -> Clock {
        Clock {
            now: 0,
            ready: [0; SLOTS],
            pipes_free: [0; 3],
            wants_delays: target.generation() >= Generation::Gfx11,
            valu: Latest::default(),
            transcendental: Latest::default(),
            salu_issued: 0,
            delays: 0,
        }
    }

    pub fn jumped(&mut self) {
        self.now += JUMP;
    }

    pub fn wait_until(&mut self, cycle: u64) {
        self.now = self.now.max(cycle);
    }

    fn delay(&mut self, condition: usize) {
        match condition {
            back @ 1..=4 => self.wait_until(self.valu.0[back - 1]),
            back @ 5..=7 => self.wait_until(self.transcendental.0[back - 5]),
            cycles @ 9..=11 => self.wait_until(self.salu_issued + cycles as u64 - 7),
            _ => {}
        }
    }

    /// Issues an instruction, and returns the cycle at which its result is ready.
    #[inline]
    pub fn issue(&mut self, step: &Step) -> u64 {
        let (cost, immediate) = (step.cost, step.inst.mods.offset as u64);
        if cost.is_hint {
            if step.inst.op == Op::s_delay_alu {
                self.delays |= (immediate & 15) | (immediate >> 7 & 15) << (4 + 8 * (immediate >> 4 & 7));
            }
            return self.now;
        }
        if self.delays != 0 {
            self.delay(self.delays as usize & 15);
            self.delay(self.delays as usize >> 4 & 15);
            self.delays >>= 8;
        }
        if step.inst.op == Op::s_waitcnt_depctr && immediate >> 12 & 15 == 0 {
            self.wait_until(self.valu.0[0].max(self.transcendental.0[0]));
        }
        let is_valu = step.class.is_valu();
        let ready = step.reading.fold(0, |latest: u64, slot| latest.max(self.ready[slot]));
        // A stall inside the VALU also holds up the SIMD's other waves, so it counts twice.
        let stall = ready.saturating_sub(self.now);
        self.now += if self.wants_delays && is_valu && step.class != Class::Matrix { 2 * stall } else { stall };
        if cost.pipe != Pipe::Main {
            self.wait_until(self.pipes_free[cost.pipe as usize]);
            self.pipes_free[cost.pipe as usize] = self.now + u64::from(cost.busy);
        }
        let finished = self.now + u64::from(cost.latency);
        if is_valu || step.class == Class::Salu {
            step.writing.fold((), |(), slot| self.ready[slot] = finished);
            match (is_valu, step.is_transcendental) {
                (true, true) => self.transcendental.push(finished),
                (true, false) => self.valu.push(finished),
                _ => self.salu_issued = self.now,
            }
        }
        self.now += u64::from(cost.issue);
        finished
    }
}
