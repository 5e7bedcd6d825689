//! Reorders each block: first to need few registers, and then to hide latency with those that cost no occupancy.
//! Only a loop that would wait for memory several times over gets more.
//!
//! Needs liveness with every value tracked, and leaves it valid. Instructions stay in their blocks.

mod graph;
mod hoist;
mod interleave;
mod memory;
mod raise;
mod sink;
mod timing;

use wavec_isa::Target;
use wavec_mir::{Budget, Function, Inst};

use crate::mask::BANK_SIZE;
use crate::pressure::{Load, Pressure};
use graph::{Count, Graph, Node, Region};
use hoist::Hoister;
use interleave::Interleaver;
use raise::Raiser;
use sink::{Sinker, Tactic};

/// So few VGPRs are not worth saving, even where they would not cost a wave.
const FREE_VGPRS: i32 = 96;
/// For alignment, early clobbers and the allocator's helpers.
const SPARE: Count = Count { scalar: 10, vector: 4 };

/// With tuples this wide, the gaps between them take about as many VGPRs again.
const WIDE_TUPLE: i32 = 8;

/// The VGPRs that the waves of a function may have, beside those that are set aside.
#[derive(Clone, Copy)]
struct Occupancy {
    target: Target,
    budget: Budget,
    agprs: u32,
    spare: i32,
}

impl Occupancy {
    fn waves(self, vgprs: i32) -> u32 {
        self.target.waves_for_vgprs((vgprs + self.spare) as u32 + self.agprs).min(self.budget.most_waves)
    }

    fn limit(self, waves: u32) -> Count {
        let vgprs = self.target.max_vgprs(waves).min(self.budget.vgprs).saturating_sub(self.agprs).min(BANK_SIZE);
        Count { scalar: scalar_limit(self.target, self.budget, waves), vector: vgprs as i32 - self.spare }
    }
}

#[derive(Default)]
pub struct Scheduler {
    graph: Graph,
    harmless: Count,
    /// The most VGPRs that need no spill.
    most_vgprs: i32,
    /// Each region's nodes, in their new order.
    order: Vec<Node>,
    other_order: Vec<Node>,
    sinker: Sinker,
    raiser: Raiser,
    hoister: Hoister,
    interleaver: Interleaver,
    loads: Vec<Count>,
    unread: Vec<u32>,
    /// By node: when its result can be read.
    ready: Vec<u32>,
    insts: Vec<Inst>,
}

fn scalar_limit(target: Target, budget: Budget, waves: u32) -> i32 {
    budget.sgprs.min(target.max_sgprs(waves)) as i32 - SPARE.scalar
}

/// The load that is not worth lowering.
fn harmless(target: Target, budget: Budget) -> Count {
    let vgprs = target.max_vgprs(budget.most_waves).min(budget.vgprs) as i32 - SPARE.vector;
    Count { scalar: scalar_limit(target, budget, budget.most_waves), vector: vgprs.min(FREE_VGPRS) }
}

fn is_unchanged(order: &[Node]) -> bool {
    order.is_sorted()
}

impl Scheduler {
    pub fn start(&mut self, target: Target, func: &Function, pressure: &Pressure) {
        self.harmless = harmless(target, func.budget);
        self.most_vgprs = func.budget.vgprs.min(BANK_SIZE) as i32 - SPARE.vector;
        self.graph.build(target, func, pressure, self.harmless);
        self.order.clear();
        self.order.extend(self.graph.nodes.ids());
    }

    /// The most VGPRs that the order needs.
    pub fn vector_peak(&self) -> u32 {
        self.peak().vector as u32
    }

    fn peak(&self) -> Count {
        self.graph.regions.iter().fold(self.graph.fixed_peak, |peak, region| peak.max(region.peak))
    }

    pub fn lower_pressure(&mut self) {
        let limit = Count { vector: self.most_vgprs, ..self.harmless };
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index];
            if region.peak.exceeds(self.harmless) {
                let order = &mut self.order[region.nodes.range()];
                let peak = self.sinker.run(&self.graph, region, limit, Tactic::Latest, order);
                self.graph.regions[index].peak = peak;
                if peak.vector > self.harmless.vector / 2 {
                    self.graph.regions[index].peak = self.try_harder(region, limit, peak);
                }
            }
        }
    }

    /// Returns the region's new peak.
    fn try_harder(&mut self, region: Region, limit: Count, mut peak: Count) -> Count {
        self.other_order.resize(region.nodes.len(), Node::new(0));
        let other = self.sinker.run(&self.graph, region, limit, Tactic::Sharing, &mut self.other_order);
        let order = &mut self.order[region.nodes.range()];
        if other.vector < peak.vector && other.scalar <= peak.scalar.max(limit.scalar) {
            order.copy_from_slice(&self.other_order);
            peak = other;
        }
        if peak.vector <= self.harmless.vector {
            return peak;
        }
        self.raiser.run(&self.graph, region, order);
        self.measure(region);
        self.loads.iter().fold(region.entry, |peak, &load| peak.max(load))
    }

    /// For a function that has been spilled with more registers to spare than assignment needs.
    pub fn hoist_reloads(&mut self, limit: Load) {
        for index in 0..self.graph.regions.len() {
            self.hoist(self.graph.regions[index], Count::of(limit));
        }
    }

    fn hoist(&mut self, region: Region, limit: Count) {
        if region.has_loads {
            self.measure(region);
            self.hoister.run(&self.graph, region, limit, &mut self.loads, &mut self.order[region.nodes.range()]);
        }
    }

    /// `agprs` are taken already.
    pub fn hide_latency(&mut self, target: Target, budget: Budget, agprs: u32) {
        let spare = SPARE.vector + if self.graph.widest_vector >= WIDE_TUPLE { WIDE_TUPLE } else { 0 };
        let occupancy = Occupancy { target, budget, agprs, spare };
        let mut waves = occupancy.waves(self.peak().vector);
        let fewest_waves = waves - waves / 4;
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index];
            self.hoist(region, occupancy.limit(waves));
            if region.has_loads && region.is_in_loop && self.hoister.was_crowded {
                waves = self.trade_waves(region, occupancy, waves, fewest_waves);
            }
            let limit = occupancy.limit(waves);
            if region.has_slow_alu {
                self.measure(region);
                self.interleaver.run(
                    &self.graph,
                    region,
                    limit,
                    &mut self.loads,
                    &mut self.order[region.nodes.range()],
                );
            }
        }
    }

    /// Hoists further with the registers of fewer waves, if those then get clearly more done. Returns how many run.
    fn trade_waves(&mut self, region: Region, occupancy: Occupancy, waves: u32, fewest_waves: u32) -> u32 {
        let limit = occupancy.limit(fewest_waves);
        if limit.vector <= occupancy.limit(waves).vector {
            return waves;
        }
        let before = self.duration(region);
        self.order[region.nodes.range()].clone_into(&mut self.other_order);
        self.hoist(region, limit);
        let peak = self.loads.iter().fold(region.entry, |peak, &load| peak.max(load));
        let fewer = occupancy.waves(peak.vector).min(waves);
        if 5 * self.duration(region) * u64::from(waves) <= 4 * before * u64::from(fewer) {
            return fewer;
        }
        self.order[region.nodes.range()].copy_from_slice(&self.other_order);
        waves
    }

    /// How long a lone wave takes over a region.
    fn duration(&mut self, region: Region) -> u64 {
        let (graph, first, mut now) = (&self.graph, region.nodes.start as usize, 0);
        self.ready.resize(region.nodes.len(), 0);
        for &node in &self.order[region.nodes.range()] {
            let makers = graph.needs_of(node).iter().filter_map(|need| need.temp.and(need.maker));
            let start = makers.fold(now, |start, maker| self.ready[maker.index() - first].max(start));
            let timing = graph.nodes[node].timing;
            self.ready[node.index() - first] = start + u32::from(timing.latency);
            now = start + u32::from(timing.issue);
        }
        now.into()
    }

    /// Finds the registers in use at each node of a region.
    fn measure(&mut self, region: Region) {
        let graph = &self.graph;
        self.loads.clear();
        if is_unchanged(&self.order[region.nodes.range()]) {
            return self.loads.extend_from_slice(&graph.loads[region.nodes.range()]);
        }
        self.unread.clear();
        self.unread.extend(graph.temps.as_slice()[region.temps.range()].iter().map(|temp| temp.readers));
        let mut load = region.entry;
        for &node in &self.order[region.nodes.range()] {
            let before = load;
            load += graph.nodes[node].gain;
            for temp in graph.reads_of(node) {
                let unread = &mut self.unread[temp.index() - region.temps.start as usize];
                *unread -= 1;
                if *unread == 0 {
                    load -= graph.temps[temp].freed;
                }
            }
            self.loads.push(graph.nodes[node].need(before, load));
        }
    }

    /// Puts the instructions in the new order. Returns whether that differs.
    pub fn finish(&mut self, func: &mut Function) -> bool {
        let mut has_changed = false;
        for region in self.graph.regions.iter().filter(|region| !is_unchanged(&self.order[region.nodes.range()])) {
            has_changed = true;
            self.insts.clear();
            for &node in &self.order[region.nodes.range()] {
                self.insts.extend(func.insts[self.graph.nodes[node].insts.range()].iter().copied());
            }
            let start = self.graph.nodes[Node::new(region.nodes.start as usize)].insts.start as usize;
            func.insts[start..][..self.insts.len()].copy_from_slice(&self.insts);
        }
        has_changed
    }
}
