//! Which registers wait for which memory operations.

use smallvec::SmallVec;
use wavec_isa::{Inst, Operand, Reg, Target};

use super::counts::{Counter, Counts};
use crate::flow::State;
use crate::registers::Registers;

/// No counter tells more operations apart.
const OLDEST: u8 = 63;

/// What is known of the counters themselves. Each field is a set of [`Counter::bit`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Activity {
    /// Something may be pending.
    pub busy: u8,
    /// What is pending may finish in any order, so only a wait for 0 means anything.
    pub unordered: u8,
    /// A store to scratch may be pending.
    pub scratch: u8,
}

/// The scoreboard at a block's edge.
#[derive(Clone, Default)]
pub(super) struct Pending {
    pub activity: Activity,
    /// In rising order: a register, and how many operations followed its own on each guarding counter, or
    /// [`Counts::ANY`].
    registers: SmallVec<[(u16, [u8; 4]); 8]>,
}

impl Pending {
    pub fn of(activity: Activity) -> Pending {
        Pending { activity, registers: SmallVec::new() }
    }
}

impl State for Pending {
    fn join(&mut self, other: &Pending) -> bool {
        let (old, more) = (self.activity, other.activity);
        self.activity = Activity {
            busy: old.busy | more.busy,
            unordered: old.unordered | more.unordered,
            scratch: old.scratch | more.scratch,
        };
        let (mut grew, known, mut at) = (self.activity != old, self.registers.len(), 0);
        for &(reg, ages) in &other.registers {
            while at < known && self.registers[at].0 < reg {
                at += 1;
            }
            if at < known && self.registers[at].0 == reg {
                let old = self.registers[at].1;
                self.registers[at].1 = std::array::from_fn(|index| old[index].min(ages[index]));
                grew |= self.registers[at].1 != old;
            } else {
                self.registers.push((reg, ages));
            }
        }
        if self.registers.len() > known {
            self.registers.sort_unstable_by_key(|&(reg, _)| reg);
            grew = true;
        }
        grew
    }
}

/// Operations are numbered on each guarding counter as they are issued.
pub(super) struct Scoreboard {
    pub activity: Activity,
    largest: Counts,
    issued: [u32; 4],
    finished: [u32; 4],
    /// Holds every register with an unfinished operation, and some whose operations have finished.
    marked: Registers,
    /// For a marked register, the number of its last operation on each counter.
    numbers: Box<[[u32; 4]; Reg::COUNT]>,
}

impl Default for Scoreboard {
    fn default() -> Self {
        Scoreboard {
            activity: Activity::default(),
            largest: Counts::NONE,
            issued: [0; 4],
            finished: [0; 4],
            marked: Registers::default(),
            numbers: Box::new([[0; 4]; Reg::COUNT]),
        }
    }
}

impl Scoreboard {
    pub fn set_target(&mut self, target: Target) {
        self.largest = Counts::largest(target);
    }

    pub fn restore(&mut self, pending: &Pending) {
        let issued = u32::from(OLDEST) + 1;
        (self.activity, self.issued, self.finished) = (pending.activity, [issued; 4], [0; 4]);
        self.marked = Registers::default();
        for &(reg, ages) in &pending.registers {
            self.marked.insert(Operand::Reg(Reg(reg), 1));
            self.numbers[usize::from(reg)] = ages.map(|age| issued.saturating_sub(age.into()));
        }
    }

    pub fn save(&self) -> Pending {
        let mut pending = Pending::of(self.activity);
        if self.may_guard() {
            let ages = self.marked.iter().map(|reg| (reg as u16, self.ages(reg)));
            pending.registers.extend(ages.filter(|&(_, ages)| ages != [Counts::ANY; 4]));
        }
        pending
    }

    #[inline]
    pub fn may_guard(&self) -> bool {
        self.activity.busy & !Counter::Store.bit() != 0
    }

    pub fn is_busy(&self, counter: Counter) -> bool {
        self.activity.busy & counter.bit() != 0
    }

    pub fn is_ordered(&self, counter: Counter) -> bool {
        self.activity.unordered & counter.bit() == 0
    }

    #[inline]
    fn ages(&self, reg: usize) -> [u8; 4] {
        let numbers = self.numbers[reg];
        std::array::from_fn(|at| match numbers[at] > self.finished[at] {
            true => (self.issued[at] - numbers[at]).min(OLDEST.into()) as u8,
            false => Counts::ANY,
        })
    }

    /// What to wait for until no operation ties up the operand.
    #[inline]
    pub fn guarding(&mut self, operand: Operand) -> Counts {
        if self.marked.meets(operand) { self.guarding_marked(operand) } else { Counts::NONE }
    }

    #[inline]
    pub fn guarding_any(&mut self, operands: &[Operand]) -> Counts {
        let mut counts = Counts::NONE;
        for &operand in operands {
            if self.marked.meets(operand) {
                counts = counts.min(self.guarding_marked(operand));
            }
        }
        counts
    }

    #[inline]
    pub fn may_concern(&self, inst: &Inst) -> bool {
        self.marked.meets_operand_of(inst)
    }

    #[inline(never)]
    fn guarding_marked(&mut self, operand: Operand) -> Counts {
        let mut youngest = [0; 4];
        for reg in operand.regs() {
            if self.marked.contains(reg) {
                let numbers = self.numbers[reg];
                if (0..4).all(|at| numbers[at] <= self.finished[at]) {
                    self.marked.remove(reg);
                } else {
                    youngest = std::array::from_fn(|at| numbers[at].max(youngest[at]));
                }
            }
        }
        let mut counts = Counts::NONE;
        for (at, counter) in Counter::GUARDING.into_iter().enumerate() {
            if youngest[at] > self.finished[at] {
                let most = if self.is_ordered(counter) { self.largest[counter] - 1 } else { 0 };
                counts[counter] = (self.issued[at] - youngest[at]).min(most.into()) as u8;
            }
        }
        counts
    }

    /// Drops the counts that nothing pending is subject to.
    pub fn weakened(&self, mut counts: Counts) -> Counts {
        for counter in Counter::ALL.into_iter().filter(|&counter| !self.is_busy(counter)) {
            counts[counter] = Counts::ANY;
        }
        counts
    }

    pub fn wait(&mut self, counts: Counts) {
        for counter in Counter::ALL.into_iter().filter(|&counter| counts[counter] == 0) {
            let Activity { busy, unordered, scratch } = &mut self.activity;
            for set in [busy, unordered, scratch] {
                *set &= !counter.bit();
            }
        }
        for (at, counter) in Counter::GUARDING.into_iter().enumerate() {
            if self.is_ordered(counter) && counts[counter] != Counts::ANY {
                self.finished[at] = self.finished[at].max(self.issued[at].saturating_sub(counts[counter].into()));
            }
        }
        if !self.may_guard() {
            self.marked = Registers::default();
        }
    }

    /// Counts an operation that ties up `operands` until it finishes.
    #[inline]
    pub fn issue(&mut self, counter: Counter, operands: &[Operand]) {
        self.activity.busy |= counter.bit();
        let Some(issued) = self.issued.get_mut(counter as usize) else { return };
        *issued += 1;
        for &operand in operands.iter().filter(|operand| operand.reg() != Some(Reg::NULL)) {
            for reg in operand.regs() {
                if !self.marked.contains(reg) {
                    self.numbers[reg] = [0; 4];
                }
                self.numbers[reg][counter as usize] = *issued;
            }
            self.marked.insert(operand);
        }
    }
}
