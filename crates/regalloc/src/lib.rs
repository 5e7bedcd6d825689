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
mod expand;
mod liveness;
mod mask;
mod prepare;
mod pressure;
mod registers;
mod schedule;
mod spill;

use wavec_base::{Result, bail};
use wavec_isa::Target;
use wavec_mir::{Bank, Code, Function};

use accumulators::{Choice, Placer, is_matrix};
use assign::{Assigner, Crowded, Job};
use check::{Allocation, check};
use constraints::{PerBank, has_spare_agprs};
use expand::Lowerer;
use liveness::{Graph, Liveness, Tracking};
use mask::BANK_SIZE;
use prepare::{Preparer, isolate_sources};
use pressure::Pressure;
use registers::{Registers, widen_budget};
use schedule::Scheduler;
use spill::{Limits, Room, Slots, Spiller};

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
    /// The registers that the last attempt at spilling left to assign.
    registers: Option<Registers>,
    /// The function as it was before spilling, if it had to change.
    unspilled: Option<Function>,
}

impl Allocator {
    pub fn find_liveness(&mut self, settings: Settings, func: &mut Function) -> Result<()> {
        if settings.verify {
            func.verify(settings.target)?;
        }
        self.preparer.run(settings.target, func);
        self.analyze(settings.target, func, Tracking::Bounded);
        Ok(())
    }

    pub fn schedule(&mut self, settings: Settings, func: &mut Function) -> Result<()> {
        if settings.optimize && self.live.has_untracked.0 == [false; 2] {
            self.reorder(settings.target, func);
        }
        if settings.verify {
            func.verify(settings.target)?;
        }
        Ok(())
    }

    /// Brings the register pressure within `func.budget`.
    pub fn spill(&mut self, settings: Settings, func: &mut Function) -> Result<()> {
        self.spill_with_margins(settings.target, func, PerBank::default())
    }

    fn spill_with_margins(&mut self, target: Target, func: &mut Function, margins: PerBank<u32>) -> Result<()> {
        let mut registers = Registers::new(target, func, self.pressure.peak[Bank::Agpr].max(0) as u32)?;
        self.unspilled = self.spill_banks(target, func, &mut registers, margins);
        self.registers = Some(registers);
        Ok(())
    }

    /// Counting registers misses the gaps that fixed operands and reserved registers leave between tuples. So if the
    /// assignment fails, this spills again with a margin.
    pub fn assign(&mut self, settings: Settings, func: &mut Function) -> Result<()> {
        let target = settings.target;
        let mut margins = PerBank::<u32>::default();
        loop {
            let registers = self.registers.as_ref().expect("spilling comes first");
            let job = Job { target, func, live: &self.live, ends: &self.pressure.ends, registers };
            let Err(Crowded { bank, pos }) = self.assigner.run(job, self.pressure.peak) else {
                if settings.verify {
                    func.verify(target)?;
                    let (unspilled, assignment) = (self.unspilled.as_ref().unwrap_or(func), &self.assigner.assignment);
                    check(Allocation { target, unspilled, func, registers, assignment, slots: &self.slots })?;
                }
                self.unspilled = None;
                return Ok(());
            };
            let usable = registers.usable[bank].count();
            if let Some(unspilled) = self.unspilled.take() {
                *func = unspilled;
                if margins[bank] > 0 {
                    isolate_sources(func);
                }
                self.analyze(target, func, Tracking::Bounded);
            }
            if margins[bank] < usable {
                margins[bank] = 2 * margins[bank] + 2;
            } else if widen_budget(target, &mut func.budget, bank) {
                margins[bank] = 0;
            } else {
                bail!(pos, "this operation needs more than the {usable} {}s that the function may use", bank.name());
            }
            self.spill_with_margins(target, func, margins)?;
        }
    }

    /// Fills `code`. Of `func`, only the frame and the budget keep their meaning.
    pub fn expand(&mut self, target: Target, func: &mut Function, code: &mut Code) -> Result<()> {
        let registers = self.registers.as_ref().expect("assignment comes first");
        self.lowerer.run(target, func, (registers, &self.assigner.assignment, &self.slots), code)
    }

    fn analyze(&mut self, target: Target, func: &Function, tracking: Tracking) {
        self.live.compute(func, tracking);
        self.pressure.compute(target, func, &self.live);
    }

    fn reorder(&mut self, target: Target, func: &mut Function) {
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
    fn spill_banks(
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
                for _ in unspilled.iter() {
                    self.slots.lay_out(func, &self.live, Graph::Linear);
                }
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
