//! Reorders the instructions within each block, before registers are assigned.
//!
//! Latency is hidden in two ways that compete: by other waves, of which more fit if the pressure is low, and by
//! starting loads early, which raises it. So the scheduler first lowers the pressure where it is high ([`sink`],
//! [`raise`]). That fixes the occupancy. It then spends the registers that this occupancy leaves free on hiding latency
//! ([`hoist`], [`interleave`]). Only a loop that would otherwise wait for memory several times over may give up waves
//! for more registers.
//!
//! It needs liveness with every value tracked. Instructions stay in their blocks, so the live sets stay valid.

mod dag;
mod hoist;
mod interleave;
mod memory;
mod raise;
mod sink;
mod timing;

use wavec_isa::Target;
use wavec_mir::{Budget, Function, Inst};

use crate::mask::BANK_SIZE;
use crate::pressure::{Pressure, PressureMap};
use dag::{Dag, Node, PressurePair, Region};
use hoist::LoadHoister;
use interleave::StallFiller;
use raise::LastUseMover;
use sink::{BottomUpScheduler, Heuristic};

/// So few VGPRs are not worth saving, even where they would not cost a wave.
const FREE_VGPRS: i32 = 96;
/// Registers to leave free for alignment, early clobbers and temporaries.
const SPARE: PressurePair = PressurePair { scalar: 10, vector: 4 };

/// With tuples this wide, the gaps between them take about as many VGPRs again.
const WIDE_TUPLE: i32 = 8;

/// Converts between VGPR pressure and the number of waves that fit.
#[derive(Clone, Copy)]
struct Occupancy {
    target: Target,
    budget: Budget,
    agprs: u32,
    spare: i32,
}

impl Occupancy {
    fn waves(self, vgprs: i32) -> u32 {
        self.target.waves_for_vgprs((vgprs + self.spare) as u32 + self.agprs).min(self.budget.max_waves)
    }

    fn limit(self, waves: u32) -> PressurePair {
        let vgprs = self.target.max_vgprs(waves).min(self.budget.vgprs).saturating_sub(self.agprs).min(BANK_SIZE);
        PressurePair { scalar: scalar_limit(self.target, self.budget, waves), vector: vgprs as i32 - self.spare }
    }
}

#[derive(Default)]
pub struct Scheduler {
    dag: Dag,
    low_pressure: PressurePair,
    /// The most VGPRs that need no spill.
    max_vgprs: i32,
    /// Each region's nodes, in their new order.
    order: Vec<Node>,
    other_order: Vec<Node>,
    bottom_up: BottomUpScheduler,
    last_use_mover: LastUseMover,
    load_hoister: LoadHoister,
    stall_filler: StallFiller,
    pressures: Vec<PressurePair>,
    unread: Vec<u32>,
    /// By node: when its result can be read.
    ready: Vec<u32>,
    insts: Vec<Inst>,
}

fn scalar_limit(target: Target, budget: Budget, waves: u32) -> i32 {
    budget.sgprs.min(target.max_sgprs(waves)) as i32 - SPARE.scalar
}

/// The pressure that is not worth lowering.
fn low_pressure(target: Target, budget: Budget) -> PressurePair {
    let vgprs = target.max_vgprs(budget.max_waves).min(budget.vgprs) as i32 - SPARE.vector;
    PressurePair { scalar: scalar_limit(target, budget, budget.max_waves), vector: vgprs.min(FREE_VGPRS) }
}

fn is_unchanged(order: &[Node]) -> bool {
    order.is_sorted()
}

impl Scheduler {
    pub fn start(&mut self, target: Target, func: &Function, pressure: &PressureMap) {
        self.low_pressure = low_pressure(target, func.budget);
        self.max_vgprs = func.budget.vgprs.min(BANK_SIZE) as i32 - SPARE.vector;
        self.dag.build(target, func, pressure, self.low_pressure);
        self.order.clear();
        self.order.extend(self.dag.nodes.ids());
    }

    /// The most VGPRs that the order needs.
    pub fn vector_peak(&self) -> u32 {
        self.peak().vector as u32
    }

    fn peak(&self) -> PressurePair {
        self.dag.regions.iter().fold(self.dag.fixed_peak, |peak, region| peak.max(region.peak))
    }

    pub fn lower_pressure(&mut self) {
        let limit = PressurePair { vector: self.max_vgprs, ..self.low_pressure };
        for index in 0..self.dag.regions.len() {
            let region = self.dag.regions[index];
            if region.peak.exceeds(self.low_pressure) {
                let order = &mut self.order[region.nodes.range()];
                let peak = self.bottom_up.run(&self.dag, region, limit, Heuristic::SourceOrder, order);
                self.dag.regions[index].peak = peak;
                if peak.vector > self.low_pressure.vector / 2 {
                    self.dag.regions[index].peak = self.try_harder(region, limit, peak);
                }
            }
        }
    }

    /// Tries the second heuristic, and then raises last uses. Returns the region's new peak.
    fn try_harder(&mut self, region: Region, limit: PressurePair, mut peak: PressurePair) -> PressurePair {
        self.other_order.resize(region.nodes.len(), Node::new(0));
        let other = self.bottom_up.run(&self.dag, region, limit, Heuristic::Sharing, &mut self.other_order);
        let order = &mut self.order[region.nodes.range()];
        if other.vector < peak.vector && other.scalar <= peak.scalar.max(limit.scalar) {
            order.copy_from_slice(&self.other_order);
            peak = other;
        }
        if peak.vector <= self.low_pressure.vector {
            return peak;
        }
        self.last_use_mover.run(&self.dag, region, order);
        self.measure(region);
        self.pressures.iter().fold(region.entry, |peak, &pressure| peak.max(pressure))
    }

    /// Starts reloads early, in a function that was spilled with headroom for that.
    pub fn hoist_reloads(&mut self, limit: Pressure) {
        for index in 0..self.dag.regions.len() {
            self.hoist(self.dag.regions[index], PressurePair::of(limit));
        }
    }

    fn hoist(&mut self, region: Region, limit: PressurePair) {
        if region.has_loads {
            self.measure(region);
            self.load_hoister.run(&self.dag, region, limit, &mut self.pressures, &mut self.order[region.nodes.range()]);
        }
    }

    /// Hoists loads and fills stalls, within the registers of the present occupancy. `agprs` are taken already.
    pub fn hide_latency(&mut self, target: Target, budget: Budget, agprs: u32) {
        let spare = SPARE.vector + if self.dag.widest_vector >= WIDE_TUPLE { WIDE_TUPLE } else { 0 };
        let occupancy = Occupancy { target, budget, agprs, spare };
        let mut waves = occupancy.waves(self.peak().vector);
        let min_waves = waves - waves / 4;
        for index in 0..self.dag.regions.len() {
            let region = self.dag.regions[index];
            self.hoist(region, occupancy.limit(waves));
            if region.has_loads && region.is_in_loop && self.load_hoister.hit_pressure_limit {
                waves = self.trade_waves(region, occupancy, waves, min_waves);
            }
            let limit = occupancy.limit(waves);
            if region.has_slow_alu {
                self.measure(region);
                self.stall_filler.run(
                    &self.dag,
                    region,
                    limit,
                    &mut self.pressures,
                    &mut self.order[region.nodes.range()],
                );
            }
        }
    }

    /// Hoists further, with the registers of fewer waves, and keeps that order if the estimated throughput (waves over
    /// duration) rises by a quarter. Returns the number of waves.
    fn trade_waves(&mut self, region: Region, occupancy: Occupancy, waves: u32, min_waves: u32) -> u32 {
        let limit = occupancy.limit(min_waves);
        if limit.vector <= occupancy.limit(waves).vector {
            return waves;
        }
        let before = self.duration(region);
        self.order[region.nodes.range()].clone_into(&mut self.other_order);
        self.hoist(region, limit);
        let peak = self.pressures.iter().fold(region.entry, |peak, &pressure| peak.max(pressure));
        let fewer = occupancy.waves(peak.vector).min(waves);
        if 5 * self.duration(region) * u64::from(waves) <= 4 * before * u64::from(fewer) {
            return fewer;
        }
        self.order[region.nodes.range()].copy_from_slice(&self.other_order);
        waves
    }

    /// Estimates the time that one wave alone takes over a region.
    fn duration(&mut self, region: Region) -> u64 {
        let (dag, first, mut now) = (&self.dag, region.nodes.start as usize, 0);
        self.ready.resize(region.nodes.len(), 0);
        for &node in &self.order[region.nodes.range()] {
            let producers =
                dag.dependences_of(node).iter().filter_map(|dependence| dependence.temp.and(dependence.producer));
            let start = producers.fold(now, |start, producer| self.ready[producer.index() - first].max(start));
            let timing = dag.nodes[node].timing;
            self.ready[node.index() - first] = start + u32::from(timing.latency);
            now = start + u32::from(timing.issue);
        }
        now.into()
    }

    /// Fills `pressures` with the pressure at each position of a region's current order.
    fn measure(&mut self, region: Region) {
        let dag = &self.dag;
        self.pressures.clear();
        if is_unchanged(&self.order[region.nodes.range()]) {
            return self.pressures.extend_from_slice(&dag.pressures[region.nodes.range()]);
        }
        self.unread.clear();
        self.unread.extend(dag.temps.as_slice()[region.temps.range()].iter().map(|temp| temp.readers));
        let mut pressure = region.entry;
        for &node in &self.order[region.nodes.range()] {
            let before = pressure;
            pressure += dag.nodes[node].defined;
            for temp in dag.reads_of(node) {
                let unread = &mut self.unread[temp.index() - region.temps.start as usize];
                *unread -= 1;
                if *unread == 0 {
                    pressure -= dag.temps[temp].freed;
                }
            }
            self.pressures.push(dag.nodes[node].pressure_during(before, pressure));
        }
    }

    /// Puts the instructions in the new order. Returns whether that differs.
    pub fn finish(&mut self, func: &mut Function) -> bool {
        let mut has_changed = false;
        for region in self.dag.regions.iter().filter(|region| !is_unchanged(&self.order[region.nodes.range()])) {
            has_changed = true;
            self.insts.clear();
            for &node in &self.order[region.nodes.range()] {
                self.insts.extend(func.insts[self.dag.nodes[node].insts.range()].iter().copied());
            }
            let start = self.dag.nodes[Node::new(region.nodes.start as usize)].insts.start as usize;
            func.insts[start..][..self.insts.len()].copy_from_slice(&self.insts);
        }
        has_changed
    }
}
