//! Reorders each block: first to need few registers, and then to hide latency with those that cost no occupancy.
//!
//! Needs liveness with every value tracked, and leaves it valid. Instructions stay in their blocks.

mod graph;
mod hoist;
mod interleave;
mod memory;
mod sink;
mod timing;

use wavec_isa::Target;
use wavec_mir::{Budget, Function, Inst};

use crate::pressure::Pressure;
use graph::{Count, Graph, Node, Region};
use hoist::Hoister;
use interleave::Interleaver;
use sink::Sinker;

/// So few VGPRs are not worth saving.
const FREE_VGPRS: i32 = 24;
/// For alignment, early clobbers and the allocator's helpers.
const SPARE: Count = Count { scalar: 10, vector: 4 };

#[derive(Default)]
pub struct Scheduler {
    graph: Graph,
    /// Each region's nodes, in their new order.
    order: Vec<Node>,
    sinker: Sinker,
    hoister: Hoister,
    interleaver: Interleaver,
    loads: Vec<Count>,
    unread: Vec<u32>,
    insts: Vec<Inst>,
}

fn scalar_limit(target: Target, budget: Budget, waves: u32) -> i32 {
    budget.sgprs.min(target.max_sgprs(waves)) as i32 - SPARE.scalar
}

impl Scheduler {
    pub fn start(&mut self, target: Target, func: &Function, pressure: &Pressure) {
        self.graph.build(target, func, pressure);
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

    pub fn lower_pressure(&mut self, target: Target, budget: Budget) {
        let scalar = scalar_limit(target, budget, budget.most_waves);
        let vector = FREE_VGPRS.min(budget.vgprs as i32 - SPARE.vector).max(self.graph.fixed_peak.vector);
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index];
            if region.peak.exceeds(Count { scalar, vector }) {
                let order = &mut self.order[region.nodes.range()];
                self.graph.regions[index].peak = self.sinker.run(&self.graph, region, scalar, order);
            }
        }
    }

    /// `agprs` are taken already.
    pub fn hide_latency(&mut self, target: Target, budget: Budget, agprs: u32) {
        let peak = self.peak();
        let waves = target.waves_for_vgprs((peak.vector + SPARE.vector) as u32 + agprs).min(budget.most_waves);
        let vgprs = target.max_vgprs(waves).min(budget.vgprs).saturating_sub(agprs).min(crate::mask::BANK_SIZE);
        let limit = Count { scalar: scalar_limit(target, budget, waves), vector: vgprs as i32 - SPARE.vector };
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index];
            if region.has_loads {
                self.measure(region);
                self.hoister.run(&self.graph, region, limit, &mut self.loads, &mut self.order[region.nodes.range()]);
            }
            self.measure(region);
            self.interleaver.run(&self.graph, region, limit, &mut self.loads, &mut self.order[region.nodes.range()]);
        }
    }

    /// Finds what is live after each node of a region.
    fn measure(&mut self, region: Region) {
        let graph = &self.graph;
        self.unread.clear();
        self.unread.extend(graph.temps.as_slice()[region.temps.range()].iter().map(|temp| temp.readers));
        self.loads.clear();
        let mut load = region.entry;
        for &node in &self.order[region.nodes.range()] {
            load += graph.nodes[node].gain;
            for temp in graph.reads_of(node) {
                let unread = &mut self.unread[temp.index() - region.temps.start as usize];
                *unread -= 1;
                if *unread == 0 {
                    load -= graph.temps[temp].freed;
                }
            }
            self.loads.push(load);
        }
    }

    /// Puts the instructions in the new order.
    pub fn finish(&mut self, func: &mut Function) {
        for region in &self.graph.regions {
            self.insts.clear();
            for &node in &self.order[region.nodes.range()] {
                self.insts.extend(func.insts[self.graph.nodes[node].insts.range()].iter().copied());
            }
            let start = self.graph.nodes[Node::new(region.nodes.start as usize)].insts.start as usize;
            func.insts[start..][..self.insts.len()].copy_from_slice(&self.insts);
        }
    }
}
