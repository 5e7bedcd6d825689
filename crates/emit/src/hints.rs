//! RDNA's hints, which only affect speed.
//!
//! `s_clause` keeps other waves' accesses out of a run of neighbouring loads. `s_delay_alu` lets other waves issue
//! while an instruction waits for a result, where the ALU would otherwise stall. Runs last, since both count
//! instructions. Linear, and local to a block but for falling through.

use wavec_isa::{Class, Delay, DelayAlu, Depctr, Flags, Generation, Inst, Op, Reg, Target};
use wavec_mir::{Block, Code, Placed};

use crate::branches::branches;
use crate::edits::Edits;
use crate::flow::issues;
use crate::kinds::is_trans;
use crate::timing::{Pipe, Timing};

/// How far back `s_delay_alu` can name an instruction, and how far ahead it can place its second delay.
const VALUS_BACK: u32 = 4;
const TRANSES_BACK: u32 = 3;
const LONGEST_SKIP: u32 = 5;
const LONGEST_SALU_DELAY: u32 = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Unit {
    #[default]
    Salu,
    Valu,
    Trans,
}

/// The last ALU instruction that wrote a register.
#[derive(Clone, Copy, Default)]
struct Writer {
    /// The cycle from which its result can be read.
    ready: u32,
    /// Its number among its unit's instructions.
    number: u32,
    unit: Unit,
}

pub(crate) struct Hinter {
    writers: Box<[Writer; Reg::A0.0 as usize]>,
    cycle: u32,
    /// By unit, how many instructions have been issued, and how many of them are known to be done.
    issued: [u32; 3],
    done: [u32; 3],
}

impl Default for Hinter {
    fn default() -> Self {
        Hinter { writers: Box::new([Writer::default(); Reg::A0.0 as usize]), cycle: 0, issued: [0; 3], done: [0; 3] }
    }
}

impl Hinter {
    pub fn run(&mut self, code: &mut Code, target: Target, edits: &mut Edits) {
        if !target.supports(Op::s_clause) {
            return;
        }
        self.writers.fill(Writer::default());
        (self.cycle, self.issued, self.done) = (0, [0; 3], [0; 3]);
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
            let (inst, class) = (&issue[0].inst, issue[0].inst.op.info().class);
            if class.is_valu() || class == Class::Salu {
                if has_delays {
                    let [first, second] = self.delays(issue, class);
                    if first != Delay::None {
                        if let Some(handle) = open.take().filter(|_| second == Delay::None && since <= LONGEST_SKIP) {
                            let imm = &mut edits.inserted(handle).mods.offset;
                            *imm = DelayAlu { skip: since as u8, second: first, ..DelayAlu::unpack(*imm) }.pack();
                        } else {
                            let delay = Inst::with_imm(Op::s_delay_alu, DelayAlu { first, skip: 0, second }.pack());
                            let handle = edits.insert(index, delay);
                            (open, since) = ((second == Delay::None).then_some(handle), 0);
                        }
                    }
                    self.issue(issue, class, target);
                }
            } else {
                let len = if index >= clause_end { clause_len(&code.insts[index..end], target) } else { 0 };
                if len > 1 {
                    edits.insert(index, Inst::with_imm(Op::s_clause, len as i32 - 1));
                    (clause_end, since) = (index + len, since + 1);
                }
                self.pass(inst, class);
            }
            since += 1;
        }
    }

    /// What an instruction has to wait for, which is then taken as done.
    #[inline]
    fn delays(&mut self, issue: &[Placed], class: Class) -> [Delay; 2] {
        let (mut latest, mut ready) = ([0; 3], self.cycle);
        for inst in issue.iter().map(|placed| &placed.inst) {
            // A chain of matrix instructions passes its accumulator on by itself.
            for src in &inst.srcs[..if class == Class::Matrix { 2 } else { 4 }] {
                for writer in &self.writers[src.regs()] {
                    let unit = writer.unit as usize;
                    if writer.ready > self.cycle && writer.number > self.done[unit] {
                        (latest[unit], ready) = (latest[unit].max(writer.number), ready.max(writer.ready));
                    }
                }
            }
        }
        // The scalar ALU waits for its sources without holding other waves up.
        if ready == self.cycle || class == Class::Salu {
            self.cycle = ready;
            return [Delay::None; 2];
        }
        let back = |unit: Unit, most: u32| {
            let back = self.issued[unit as usize] + 1 - latest[unit as usize];
            (latest[unit as usize] > 0 && back <= most).then_some(back as u8)
        };
        let (trans, valu) = (back(Unit::Trans, TRANSES_BACK), back(Unit::Valu, VALUS_BACK));
        let salu = (latest[Unit::Salu as usize] > 0 && trans.or(valu).is_none())
            .then(|| Delay::SaluCycles((ready - self.cycle).min(LONGEST_SALU_DELAY) as u8));
        self.cycle = ready;
        self.done = std::array::from_fn(|unit| self.done[unit].max(latest[unit]));
        let mut delays = [trans.map(Delay::Trans), valu.map(Delay::Valu), salu].into_iter().flatten();
        [delays.next().unwrap_or_default(), delays.next().unwrap_or_default()]
    }

    #[inline]
    fn issue(&mut self, issue: &[Placed], class: Class, target: Target) {
        let op = issue[0].inst.op;
        let unit = match class {
            Class::Salu => Unit::Salu,
            _ if is_trans(op) => Unit::Trans,
            _ => Unit::Valu,
        };
        self.issued[unit as usize] += 1;
        let timing = Timing::of(&issue[0].inst, target);
        let writer = Writer { ready: self.cycle + u32::from(timing.latency), number: self.issued[unit as usize], unit };
        for def in issue.iter().flat_map(|placed| placed.inst.defs).filter(|def| def.reg() != Some(Reg::NULL)) {
            self.writers[def.regs()].fill(writer);
        }
        self.cycle += if timing.pipe == Pipe::Main { timing.occupancy.into() } else { 1 };
    }

    /// An instruction that no ALU runs. Vector accesses wait for the VALU to drain.
    fn pass(&mut self, inst: &Inst, class: Class) {
        self.cycle += 1;
        let drains = match class {
            Class::Control => inst.op == Op::s_waitcnt_depctr && Depctr::VaVdst.get(inst.mods.offset) == 0,
            _ => class != Class::Smem,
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
    let Some(first) = kind(&insts[0].inst) else { return 0 };
    let longest = if target.generation() == Generation::Gfx10 { 63 } else { 32 };
    insts.iter().take(longest).take_while(|placed| kind(&placed.inst) == Some(first)).count()
}
