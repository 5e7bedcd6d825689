//! Lowers a region's pressure by putting work off until just before it is needed.
//!
//! Nodes are placed from the end back. Any that can be placed without adding to the live registers goes next; if there
//! is none, a [`Tactic`] decides. A node also counts as free if the work that only it needs gives its sources back at
//! once, as with two loads that are packed into one register. O(n log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{Count, Graph, Node, Region, Temp};

/// A price counts VGPRs in this many parts, and a source that several nodes read is divided among them.
const SHARES: i32 = 64;

/// A temp with more readers than this does not tie them together.
const MAX_SHARERS: u32 = 32;

/// Which node to place when all would add to the live registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tactic {
    /// It keeps the order that the front end chose.
    Latest,
    /// The cheapest reader of a temp that is live anyway. It turns a matrix product into a sum of outer products.
    Sharing,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// The needs that it meets for nodes that are not placed yet.
    dependents: u32,
    is_taken: bool,
    /// What its results cost in sources, if it and the work that only it needs are placed too. See [`SHARES`].
    price: i32,
}

#[derive(Clone, Copy, Default)]
struct TempState {
    is_live: bool,
    /// The head of a list in `waiting`.
    first_waiting: Option<u32>,
}

#[derive(Default)]
pub struct Sinker {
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

struct Walk<'a> {
    state: &'a mut Sinker,
    graph: &'a Graph,
    region: Region,
    load: Count,
    /// Past it, values are spilled.
    limit: Count,
    tactic: Tactic,
}

impl Sinker {
    /// Fills `order` with the region's nodes, and returns its peak.
    pub fn run(&mut self, graph: &Graph, region: Region, limit: Count, tactic: Tactic, order: &mut [Node]) -> Count {
        self.nodes.clear();
        self.nodes.resize(region.nodes.len(), NodeState::default());
        self.temps.clear();
        self.temps.resize(region.temps.len(), TempState::default());
        self.waiting.clear();
        self.sharers.clear();
        self.short_of_scalars.clear();
        let mut walk = Walk { state: self, graph, region, load: region.exit, limit, tactic };
        let nodes = region.nodes.range().map(Node::new);
        for maker in nodes.clone().flat_map(|node| graph.makers_of(node)) {
            walk.node(maker).dependents += 1;
        }
        for node in nodes.clone() {
            let share = |walk: &mut Walk, temp: Temp| walk.price(temp) / graph.temps[temp].readers as i32;
            walk.node(node).price = graph.reads_of(node).map(|temp| share(&mut walk, temp)).sum();
        }
        for node in nodes.clone() {
            if walk.node(node).dependents == 0 {
                walk.release(node);
            }
        }
        let (mut latest, mut peak) = (nodes.rev(), region.exit);
        for slot in order.iter_mut().rev() {
            let next = walk
                .state
                .free_to_place
                .pop()
                .map(|(_, node)| node)
                .or_else(|| walk.scalar_spiller())
                .or_else(|| walk.cheapest_sharer())
                .or_else(|| latest.find(|&node| !walk.node(node).is_taken));
            *slot = next.expect("a node is left for each slot");
            let after = walk.load;
            walk.place(*slot);
            peak = peak.max(graph.nodes[*slot].need(walk.load, after));
        }
        peak
    }
}

impl Walk<'_> {
    #[inline]
    fn node(&mut self, node: Node) -> &mut NodeState {
        &mut self.state.nodes[node.index() - self.region.nodes.start as usize]
    }

    #[inline]
    fn temp(&mut self, temp: Temp) -> &mut TempState {
        &mut self.state.temps[temp.index() - self.region.temps.start as usize]
    }

    /// What it costs to have a temp live, once its maker has been placed if nothing else holds that back.
    #[inline]
    fn price(&mut self, temp: Temp) -> i32 {
        let data = &self.graph.temps[temp];
        let own = SHARES * data.freed.vector;
        match data.maker.map(|maker| *self.node(maker)) {
            Some(NodeState { dependents: 1, price, .. }) => own.min(price),
            _ => own,
        }
    }

    /// Takes a node if placing it now costs nothing.
    #[inline]
    fn take_if_free(&mut self, node: Node) -> bool {
        let graph = self.graph;
        let mut growth = Count::default() - graph.nodes[node].gain;
        let mut price = SHARES * growth.vector;
        for temp in graph.reads_of(node) {
            if !self.temp(temp).is_live {
                growth += graph.temps[temp].freed;
                price += self.price(temp);
            }
        }
        // Vector registers are the dearer, unless the scalar ones have run out.
        let spares_vectors =
            price < 0 || (growth.vector == 0 && (growth.scalar <= 0 || graph.nodes[node].gain.vector > 0));
        let is_free = if self.load.scalar + growth.scalar.max(0) > self.limit.scalar {
            growth.scalar < 0 || (growth.scalar == 0 && growth.vector <= 0)
        } else {
            spares_vectors
        };
        if spares_vectors && !is_free {
            self.state.short_of_scalars.push(node);
        }
        if is_free {
            self.node(node).is_taken = true;
            self.state.free_to_place.push((growth.vector <= 0, node));
        } else if self.tactic == Tactic::Sharing && graph.reads_of(node).any(|temp| self.is_held_for_few(temp)) {
            self.state.sharers.push((Reverse(growth.vector), node));
        }
        is_free
    }

    /// Where both banks are full, an SGPR is the cheaper to spill.
    #[inline]
    fn scalar_spiller(&mut self) -> Option<Node> {
        while self.load.vector >= self.limit.vector {
            let node = self.state.short_of_scalars.pop()?;
            if !self.node(node).is_taken {
                return Some(node);
            }
        }
        None
    }

    fn is_held_for_few(&mut self, temp: Temp) -> bool {
        let data = &self.graph.temps[temp];
        data.maker.is_some() && data.freed.vector > 0 && data.readers <= MAX_SHARERS && self.temp(temp).is_live
    }

    #[inline]
    fn cheapest_sharer(&mut self) -> Option<Node> {
        loop {
            let (_, node) = self.state.sharers.pop()?;
            if !self.node(node).is_taken {
                return Some(node);
            }
        }
    }

    /// All that depend on the node are placed.
    #[inline]
    fn release(&mut self, node: Node) {
        if self.take_if_free(node) {
            return;
        }
        for temp in self.graph.reads_of(node) {
            if !self.temp(temp).is_live && self.graph.temps[temp].readers > 1 {
                let link = self.state.waiting.len() as u32;
                let next = self.temp(temp).first_waiting.replace(link);
                self.state.waiting.push((node, next));
            }
        }
    }

    #[inline]
    fn place(&mut self, node: Node) {
        let graph = self.graph;
        self.node(node).is_taken = true;
        self.load -= graph.nodes[node].gain;
        for temp in graph.reads_of(node) {
            if !std::mem::replace(&mut self.temp(temp).is_live, true) {
                self.load += graph.temps[temp].freed;
            }
        }
        for need in graph.needs_of(node) {
            let mut link = need.temp.and_then(|temp| self.temp(temp).first_waiting.take());
            while let Some((reader, next)) = link.map(|link| self.state.waiting[link as usize]) {
                if !self.node(reader).is_taken {
                    self.take_if_free(reader);
                }
                link = next;
            }
            if let Some(maker) = need.maker {
                self.node(maker).dependents -= 1;
                if self.node(maker).dependents == 0 {
                    self.release(maker);
                }
            }
        }
    }
}
