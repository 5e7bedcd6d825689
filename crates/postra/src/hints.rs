//! RDNA's hints, which only affect speed.
//!
//! `s_clause` keeps other waves' accesses out of a run of neighbouring loads. `s_delay_alu` lets other waves issue
//! while an instruction waits for a result, where the ALU would otherwise stall. Runs last, since both count
//! instructions. Linear, and local to a block but for falling through.

use wavec_isa::{Class, Delay, DelayAlu, Depctr, Flags, Generation, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Block, Code, Placed};

use crate::branches::branches;
use crate::edits::Edits;
use crate::flow::issues;
use crate::kinds::{Kind, Unit};
use crate::registers::ByRegister;

/// How far back `s_delay_alu` can name an instruction, and how far ahead it can place its second delay.
const VALUS_BACK: u32 = 4;
const TRANSES_BACK: u32 = 3;
const MAX_SKIP_LENGTH: u32 = 5;
const MAX_SALU_DELAY: u32 = 3;

/// The last ALU instruction that wrote a register.
#[derive(Clone, Copy, Default)]
struct Writer {
    /// The cycle from which its result can be read.
    ready: u32,
    /// Its number among its unit's instructions, and in the low two bits that unit.
    number: u32,
}

/// The counts run on across functions, so that nothing has to be cleared.
#[derive(Default)]
pub(crate) struct Hinter {
    writers: ByRegister<Writer>,
    cycle: u32,
    /// By unit, how many instructions have been issued, and how many of them are known to be done.
    issued: [u32; 4],
    done: [u32; 4],
}

impl Hinter {
    pub fn run(&mut self, code: &mut Code, target: Target, edits: &mut Edits) {
        if !target.supports(Op::s_clause) {
            return;
        }
        if self.cycle > u32::MAX / 8 {
            *self = Hinter::default();
        }
        self.done = self.issued;
        edits.reset(code);
        for block in code.blocks.ids() {
            edits.of_block(block, |edits| self.block(code, block, target, edits));
            // A branch takes longer than any of these latencies.
            match branches(block, code.blocks[block].exit).last() {
                Some((Op::s_branch, _)) => self.done = self.issued,
                Some(_) => self.cycle += 1,
                None => {}
            }
        }
        edits.apply(code);
    }

    fn block(&mut self, code: &Code, block: Block, target: Target, edits: &mut Edits) {
        let (has_delays, end) = (target.supports(Op::s_delay_alu), code.blocks[block].insts.end as usize);
        // The last `s_delay_alu` that has room for a second delay, and how many instructions have followed it.
        let (mut open, mut since) = (None, 0);
        let mut clause_end = 0;
        for (index, issue) in issues(code, block) {
            let (inst, kind) = (&issue[0].inst, Kind::of(issue[0].inst.op));
            if kind.unit != Unit::None {
                if has_delays {
                    // The scalar ALU waits for its sources without holding other waves up.
                    let [first, second] =
                        if kind.unit == Unit::Salu { [Delay::None; 2] } else { self.delays(issue, kind) };
                    if first != Delay::None {
                        if let Some(handle) = open.take().filter(|_| second == Delay::None && since <= MAX_SKIP_LENGTH)
                        {
                            let imm = &mut edits.inserted(handle).mods.offset;
                            *imm = DelayAlu { skip: since as u8, second: first, ..DelayAlu::unpack(*imm) }.pack();
                        } else {
                            let delay = Inst::with_imm(Op::s_delay_alu, DelayAlu { first, skip: 0, second }.pack());
                            let handle = edits.insert(index, delay);
                            (open, since) = ((second == Delay::None).then_some(handle), 0);
                        }
                    }
                    self.issue(issue, kind);
                }
            } else {
                let len = if index >= clause_end { clause_len(&code.insts[index..end], target) } else { 0 };
                if len > 1 {
                    edits.insert(index, Inst::with_imm(Op::s_clause, len as i32 - 1));
                    (clause_end, since) = (index + len, since + 1);
                }
                self.pass(inst);
            }
            since += 1;
        }
    }

    /// What an instruction has to wait for, which is then taken as done.
    #[inline]
    fn delays(&mut self, issue: &[Placed], kind: Kind) -> [Delay; 2] {
        let (mut latest, mut ready) = ([0; 4], self.cycle);
        let mut read = |src: &Operand| {
            self.writers.each(src, |writer| {
                let (number, unit) = (writer.number >> 2, writer.number as usize & 3);
                if writer.ready > self.cycle && number > self.done[unit] {
                    (latest[unit], ready) = (latest[unit].max(number), ready.max(writer.ready));
                }
            });
        };
        let (inst, second) = (&issue[0].inst, issue.get(1));
        for item in inst.srcs[..2].iter() {
            read(item);
        }
        // A chain of matrix instructions passes its accumulator on by itself.
        if inst.srcs[2].is_some() && (kind.is_ordinary_valu || inst.op.info().class != Class::Matrix) {
            for item in inst.srcs[2..].iter() {
                read(item);
            }
        }
        if let Some(second) = second {
            for item in second.inst.srcs[..3].iter() {
                read(item);
            }
        }
        let stall = ready - self.cycle;
        if stall == 0 {
            return [Delay::None; 2];
        }
        self.cycle = ready;
        let mut back = |unit: Unit, most: u32| {
            let (at, number) = (unit as usize, latest[unit as usize]);
            self.done[at] = self.done[at].max(number);
            (number > 0 && self.issued[at] - number < most).then(|| (self.issued[at] - number + 1) as u8)
        };
        match (back(Unit::Trans, TRANSES_BACK), back(Unit::Valu, VALUS_BACK)) {
            (Some(trans), valu) => [Delay::Trans(trans), valu.map_or(Delay::None, Delay::Valu)],
            (None, Some(valu)) => [Delay::Valu(valu), Delay::None],
            _ if latest[Unit::Salu as usize] > 0 => [Delay::SaluCycles(stall.min(MAX_SALU_DELAY) as u8), Delay::None],
            _ => [Delay::None; 2],
        }
    }

    #[inline]
    fn issue(&mut self, issue: &[Placed], kind: Kind) {
        let issued = &mut self.issued[kind.unit as usize];
        *issued += 1;
        let writer = Writer { ready: self.cycle + u32::from(kind.latency), number: *issued << 2 | kind.unit as u32 };
        let other = issue.get(1).map_or(&issue[0].inst.defs[1], |second| &second.inst.defs[0]);
        self.writers.each(&issue[0].inst.defs[0], |last| *last = writer);
        if other.reg() != Some(Reg::NULL) {
            self.writers.each(other, |last| *last = writer);
        }
        self.cycle += u32::from(kind.issue);
    }

    /// An instruction that no ALU runs. Vector accesses wait for the VALU to drain.
    fn pass(&mut self, inst: &Inst) {
        self.cycle += 1;
        let drains = match inst.op.info().class {
            Class::Control => inst.op == Op::s_waitcnt_depctr && Depctr::VaVdst.get(inst.mods.offset) == 0,
            class => class != Class::Smem,
        };
        if drains {
            self.done = self.issued;
        }
    }
}

/// How many of the first instructions make a clause: accesses of one kind through one base.
fn clause_len(insts: &[Placed], target: Target) -> usize {
    let kind = |inst: &Inst| {
        let info = inst.op.info();
        let base = match info.class {
            Class::Global | Class::Scratch if inst.srcs[1].is_some() => inst.srcs[1],
            Class::Smem | Class::Global | Class::Scratch | Class::Flat => inst.srcs[0],
            Class::Buffer => inst.srcs[1],
            _ => return None,
        };
        let (loads, stores) = (info.flags.has(Flags::LOADS), info.flags.has(Flags::STORES));
        let is_allowed = loads != stores && (loads || target.generation() >= Generation::Gfx11);
        is_allowed.then_some((info.class, loads, base))
    };
    let is_alike = |next: &Placed| next.inst.op.info().class == insts[0].inst.op.info().class;
    let Some(first) = insts.get(1).filter(|next| is_alike(next)).and_then(|_| kind(&insts[0].inst)) else { return 0 };
    let longest = if target.generation() == Generation::Gfx10 { 63 } else { 32 };
    insts.iter().take(longest).take_while(|placed| kind(&placed.inst) == Some(first)).count()
}
