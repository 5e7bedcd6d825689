//! Scheduling, spilling and register assignment.
//!
//! Internal to wavec: no stable interface.
//!
//! | pass | what it does |
//! |---|---|
//! | `liveness` | splits tuples that are read in parts, and finds what is live on both graphs |
//! | `schedule` | lowers pressure, moves accumulators to AGPRs, and hides latency |
//! | `spill` | meets the budget: constants are made again, SGPRs go to lanes, VGPRs to AGPRs or scratch |
//! | `assign` | gives each operand its registers |
//! | `lower` | expands moves and pseudo-instructions, and builds the frame |

mod accumulators;
mod assign;
mod check;
mod constraints;
mod liveness;
mod lower;
mod mask;
mod prepare;
mod pressure;
mod registers;
mod schedule;
mod spill;

use std::fmt::Display;

use wavec_base::{Result, bail};
use wavec_isa::Target;
use wavec_mir::{Bank, Code, Function};

use accumulators::{Choice, Placer, is_matrix};
use assign::{Assigner, Crowded, Job};
use check::{Allocation, check};
use constraints::{PerBank, has_spare_agprs};
use liveness::{Graph, Liveness, Tracking};
use lower::Lowerer;
use mask::BANK_SIZE;
use prepare::{Preparer, isolate_sources};
use pressure::Pressure;
use registers::{Registers, widen_budget};
use schedule::Scheduler;
use spill::{Limits, Room, Slots, Spiller};

/// The passes, in order.
pub const PASSES: [&str; 5] = ["liveness", "schedule", "spill", "assign", "lower"];

/// With fewer VGPRs than this to spare, accumulators are better off in AGPRs.
const VGPR_HEADROOM: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub target: Target,
    /// Runs the optional passes.
    pub optimize: bool,
    /// Runs the verifier and the checker of the allocation.
    pub verify: bool,
}

/// Told the name of each pass as it ends, and what it left.
pub type Observer<'a> = dyn FnMut(&'static str, &dyn Display) + 'a;

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Allocator {
    preparer: Preparer,
    live: Liveness,
    pressure: Pressure,
    scheduler: Scheduler,
    placer: Placer,
    spiller: Spiller,
    slots: Slots,
    assigner: Assigner,
    lowerer: Lowerer,
}

impl Allocator {
    /// Fills `code` within `func.budget`. Of `func`, only the frame and the budget keep their meaning.
    pub fn run(
        &mut self,
        settings: Settings,
        func: &mut Function,
        code: &mut Code,
        passed: &mut Observer,
    ) -> Result<()> {
        let target = settings.target;
        let verify = |func: &Function| if settings.verify { func.verify(target) } else { Ok(()) };
        verify(func)?;
        self.preparer.run(target, func);
        self.analyze(target, func, Tracking::Bounded);
        passed("liveness", func);

        if settings.optimize && self.live.has_untracked.0 == [false; 2] {
            self.schedule(target, func);
        }
        verify(func)?;
        passed("schedule", func);

        let (registers, unspilled) = self.spill_and_assign(target, func, passed)?;
        if settings.verify {
            verify(func)?;
            let (unspilled, assignment) = (unspilled.as_ref().unwrap_or(func), &self.assigner.assignment);
            check(Allocation { target, unspilled, func, registers: &registers, assignment, slots: &self.slots })?;
        }
        passed("assign", func);

        self.lowerer.run(target, func, (&registers, &self.assigner.assignment, &self.slots), code)?;
        passed("lower", code);
        Ok(())
    }

    /// Returns the function as it was before spilling, if it had to change.
    fn spill_and_assign(
        &mut self,
        target: Target,
        func: &mut Function,
        passed: &mut Observer,
    ) -> Result<(Registers, Option<Function>)> {
        // Counting registers misses the gaps that fixed operands and reserved registers leave between tuples.
        let mut margins = PerBank::<u32>::default();
        loop {
            let mut registers = Registers::new(target, func, self.pressure.peak[Bank::Agpr].max(0) as u32)?;
            let unspilled = self.spill(target, func, &mut registers, margins);
            passed("spill", func);
            let job = Job { target, func, live: &self.live, ends: &self.pressure.ends, registers: &registers };
            let Err(Crowded { bank, pos }) = self.assigner.run(job, self.pressure.peak) else {
                return Ok((registers, unspilled));
            };
            if let Some(unspilled) = unspilled {
                *func = unspilled;
                if margins[bank] > 0 {
                    isolate_sources(func);
                }
                self.analyze(target, func, Tracking::Bounded);
            }
            let usable = registers.usable[bank].count();
            if margins[bank] < usable {
                margins[bank] = 2 * margins[bank] + 2;
            } else if widen_budget(target, &mut func.budget, bank) {
                margins[bank] = 0;
            } else {
                bail!(pos, "this operation needs more than the {usable} {}s that the function may use", bank.name());
            }
        }
    }

    fn analyze(&mut self, target: Target, func: &Function, tracking: Tracking) {
        self.live.compute(func, tracking);
        self.pressure.compute(target, func, &self.live);
    }

    fn schedule(&mut self, target: Target, func: &mut Function) {
        self.scheduler.start(target, func, &self.pressure);
        self.scheduler.lower_pressure();
        for choice in [Choice::Cheap, Choice::All] {
            let is_full = self.scheduler.vector_peak() + VGPR_HEADROOM > BANK_SIZE;
            if is_full && has_spare_agprs(target, func) && func.insts.iter().any(is_matrix) {
                self.scheduler.finish(func);
                self.placer.run(func, choice);
                self.analyze(target, func, Tracking::All);
                self.scheduler.start(target, func, &self.pressure);
                self.scheduler.lower_pressure();
            }
        }
        self.scheduler.hide_latency(target, func.budget, self.pressure.peak[Bank::Agpr] as u32);
        if self.scheduler.finish(func) {
            self.pressure.compute(target, func, &self.live);
        }
    }

    /// Returns the function as it was, if it had to change.
    fn spill(
        &mut self,
        target: Target,
        func: &mut Function,
        registers: &mut Registers,
        margins: PerBank<u32>,
    ) -> Option<Function> {
        let (mut unspilled, mut reload_limit) = (None, None);
        self.slots.clear();
        for bank in Bank::ALL {
            let limits = registers.limits(target, bank, margins[bank]);
            if margins[bank] > 0 || self.live.has_untracked[Graph::of(bank)] || self.pressure.exceeds(bank, limits) {
                let room = Room::new(func, bank, limits);
                let limits = Limits { anywhere: limits.anywhere - room.for_tuples - room.for_loads, ..limits };
                reload_limit = reload_limit.or((room.for_loads > 0).then_some(limits.anywhere + room.for_loads));
                let partly_spilled = unspilled.is_some().then(|| func.clone());
                let first = &*unspilled.get_or_insert_with(|| func.clone());
                let old = partly_spilled.as_ref().unwrap_or(first);
                self.spiller.run(target, (old, func), &self.live, bank, limits, &mut self.slots);
            }
            if bank == Bank::Sgpr {
                unspilled.iter().for_each(|_| self.slots.lay_out(func, &self.live, Graph::Linear));
                registers.hold_back_lanes(target, func, self.slots.dwords[Graph::Linear]);
            }
        }
        if unspilled.is_some() {
            self.slots.lay_out(func, &self.live, Graph::Logical);
            self.analyze(target, func, Tracking::All);
        }
        if let Some(vgprs) = reload_limit {
            self.scheduler.start(target, func, &self.pressure);
            self.scheduler.hoist_reloads(PerBank([self.pressure.peak[Bank::Sgpr], vgprs, 0]));
            self.scheduler.finish(func);
            self.pressure.compute(target, func, &self.live);
        }
        unspilled
    }
}
