//! Lowers a region's pressure by computing each value just before it is needed.
//!
//! It is a bottom-up list scheduler. Any ready node that can be placed without raising the pressure goes next; if there
//! is none, a [`Heuristic`] decides. A node also counts as free if the producers that only it needs would lower the
//! pressure again at once, as with two loads that are packed into one register. O(n log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::dag::{Dag, Node, PressurePair, Region, Temp};

/// Costs are in this many parts of a VGPR, so that a source's cost can be divided among its readers.
const SHARES: i32 = 64;

/// A temp with more readers than this does not tie them together.
const MAX_SHARERS: u32 = 32;

/// Which node to place when every ready one would raise the pressure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heuristic {
    /// The last in the original order, which keeps what the front end chose.
    SourceOrder,
    /// The cheapest reader of a temp that is live anyway. It turns a matrix product into a sum of outer products.
    Sharing,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// How many edges lead from it to nodes that are not placed yet.
    dependents: u32,
    is_queued: bool,
    /// What its results cost in sources, if it and the work that only it needs are placed too. See [`SHARES`].
    cost: i32,
}

#[derive(Clone, Copy, Default)]
struct TempState {
    is_live: bool,
    /// The head of a list in `waiting`.
    first_waiting: Option<u32>,
}

#[derive(Default)]
pub struct BottomUpScheduler {
    nodes: Vec<NodeState>,
    temps: Vec<TempState>,
    /// Nodes that could be placed, but for the registers of a temp, each with the next for that temp.
    waiting: Vec<(Node, Option<u32>)>,
    /// Each with whether it is free by itself, without the work that only it needs.
    free_to_place: BinaryHeap<(bool, Node)>,
    /// With what each would add.
    sharers: BinaryHeap<(Reverse<i32>, Node)>,
    /// Nodes that would be free, had the scalar registers not run out.
    short_of_scalars: Vec<Node>,
}

struct Sinking<'a> {
    state: &'a mut BottomUpScheduler,
    dag: &'a Dag,
    region: Region,
    pressure: PressurePair,
    /// Past it, values are spilled.
    limit: PressurePair,
    heuristic: Heuristic,
}

impl BottomUpScheduler {
    /// Fills `order` with the region's nodes, and returns its peak.
    pub fn run(
        &mut self,
        dag: &Dag,
        region: Region,
        limit: PressurePair,
        heuristic: Heuristic,
        order: &mut [Node],
    ) -> PressurePair {
        self.nodes.clear();
        self.nodes.resize(region.nodes.len(), NodeState::default());
        self.temps.clear();
        self.temps.resize(region.temps.len(), TempState::default());
        self.waiting.clear();
        self.sharers.clear();
        self.short_of_scalars.clear();
        let mut walk = Sinking { state: self, dag, region, pressure: region.exit, limit, heuristic };
        let nodes = region.nodes.range().map(Node::new);
        for producer in nodes.clone().flat_map(|node| dag.producers_of(node)) {
            walk.node(producer).dependents += 1;
        }
        for node in nodes.clone() {
            let share = |walk: &mut Sinking, temp: Temp| walk.cost(temp) / dag.temps[temp].readers as i32;
            walk.node(node).cost = dag.reads_of(node).map(|temp| share(&mut walk, temp)).sum();
        }
        for node in nodes.clone() {
            if walk.node(node).dependents == 0 {
                walk.release(node);
            }
        }
        let (mut latest, mut peak) = (nodes.rev(), region.exit);
        for place in order.iter_mut().rev() {
            let next = walk
                .state
                .free_to_place
                .pop()
                .map(|(_, node)| node)
                .or_else(|| walk.trade_sgprs_for_vgprs())
                .or_else(|| walk.cheapest_sharer())
                .or_else(|| latest.find(|&node| !walk.node(node).is_queued));
            *place = next.expect("a node is left for each position");
            let after = walk.pressure;
            walk.place(*place);
            peak = peak.max(dag.nodes[*place].pressure_during(walk.pressure, after));
        }
        peak
    }
}

impl Sinking<'_> {
    #[inline]
    fn node(&mut self, node: Node) -> &mut NodeState {
        &mut self.state.nodes[node.index() - self.region.nodes.start as usize]
    }

    #[inline]
    fn temp(&mut self, temp: Temp) -> &mut TempState {
        &mut self.state.temps[temp.index() - self.region.temps.start as usize]
    }

    /// What it costs to have a temp live, counting its producer as placed if nothing else waits on that.
    #[inline]
    fn cost(&mut self, temp: Temp) -> i32 {
        let data = &self.dag.temps[temp];
        let own = SHARES * data.freed.vector;
        match data.producer.map(|producer| *self.node(producer)) {
            Some(NodeState { dependents: 1, cost, .. }) => own.min(cost),
            _ => own,
        }
    }

    /// Queues a node if placing it now costs nothing, and returns whether it did.
    #[inline]
    fn queue_if_free(&mut self, node: Node) -> bool {
        let dag = self.dag;
        let mut growth = PressurePair::default() - dag.nodes[node].defined;
        let mut cost = SHARES * growth.vector;
        for temp in dag.reads_of(node) {
            if !self.temp(temp).is_live {
                growth += dag.temps[temp].freed;
                cost += self.cost(temp);
            }
        }
        // VGPRs matter more, since they decide the occupancy, unless the SGPRs have run out.
        let spares_vectors =
            cost < 0 || (growth.vector == 0 && (growth.scalar <= 0 || dag.nodes[node].defined.vector > 0));
        let is_free = if self.pressure.scalar + growth.scalar.max(0) > self.limit.scalar {
            growth.scalar < 0 || (growth.scalar == 0 && growth.vector <= 0)
        } else {
            spares_vectors
        };
        if spares_vectors && !is_free {
            self.state.short_of_scalars.push(node);
        }
        if is_free {
            self.node(node).is_queued = true;
            self.state.free_to_place.push((growth.vector <= 0, node));
        } else if self.heuristic == Heuristic::Sharing
            && dag.reads_of(node).any(|temp| self.is_live_with_few_readers(temp))
        {
            self.state.sharers.push((Reverse(growth.vector), node));
        }
        is_free
    }

    /// If the VGPRs are full too, takes a node that frees some at the cost of SGPRs, which are cheaper to spill.
    #[inline]
    fn trade_sgprs_for_vgprs(&mut self) -> Option<Node> {
        while self.pressure.vector >= self.limit.vector {
            let node = self.state.short_of_scalars.pop()?;
            if !self.node(node).is_queued {
                return Some(node);
            }
        }
        None
    }

    fn is_live_with_few_readers(&mut self, temp: Temp) -> bool {
        let data = &self.dag.temps[temp];
        data.producer.is_some() && data.freed.vector > 0 && data.readers <= MAX_SHARERS && self.temp(temp).is_live
    }

    #[inline]
    fn cheapest_sharer(&mut self) -> Option<Node> {
        loop {
            let (_, node) = self.state.sharers.pop()?;
            if !self.node(node).is_queued {
                return Some(node);
            }
        }
    }

    /// Makes a node ready: all that depend on it are placed.
    #[inline]
    fn release(&mut self, node: Node) {
        if self.queue_if_free(node) {
            return;
        }
        for temp in self.dag.reads_of(node) {
            if !self.temp(temp).is_live && self.dag.temps[temp].readers > 1 {
                let link = self.state.waiting.len() as u32;
                let next = self.temp(temp).first_waiting.replace(link);
                self.state.waiting.push((node, next));
            }
        }
    }

    #[inline]
    fn place(&mut self, node: Node) {
        let dag = self.dag;
        self.node(node).is_queued = true;
        self.pressure -= dag.nodes[node].defined;
        for temp in dag.reads_of(node) {
            if !std::mem::replace(&mut self.temp(temp).is_live, true) {
                self.pressure += dag.temps[temp].freed;
            }
        }
        for dependence in dag.dependences_of(node) {
            let mut link = dependence.temp.and_then(|temp| self.temp(temp).first_waiting.take());
            while let Some((reader, next)) = link.map(|link| self.state.waiting[link as usize]) {
                if !self.node(reader).is_queued {
                    self.queue_if_free(reader);
                }
                link = next;
            }
            if let Some(producer) = dependence.producer {
                self.node(producer).dependents -= 1;
                if self.node(producer).dependents == 0 {
                    self.release(producer);
                }
            }
        }
    }
}
