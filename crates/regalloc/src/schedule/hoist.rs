//! Moves each load up, with the arithmetic for its address, until its latency is covered or registers run out.
//!
//! Loads that end up together go in order of how many other loads they wait for, so independent ones form a clause.
//! Each load passes a bounded number of nodes.

use std::collections::BinaryHeap;

use super::graph::{Count, Graph, Node, Region};
use super::timing::Kind;

/// How many nodes a load may take along.
const MAX_CARRIED: usize = 48;

/// Where a node stands: before the one that first stood at `slot`, or as that one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    slot: u32,
    is_unmoved: bool,
    /// The most loads on a path to it.
    depth: u32,
    first_slot: u32,
}

#[derive(Default)]
pub struct Hoister {
    /// In the last run, a load stopped short for want of registers.
    pub was_crowded: bool,
    standings: Vec<Standing>,
    /// By node: the slot of the first node that reads its result.
    first_readers: Vec<u32>,
    /// By slot: when it issues if nothing stalls.
    times: Vec<u32>,
    makers: BinaryHeap<(Standing, Node)>,
    carried: Vec<Node>,
    moved: Vec<(Standing, Node)>,
    unmoved: Vec<Node>,
}

impl Hoister {
    /// `loads` holds the registers in use at each slot.
    pub fn run(&mut self, graph: &Graph, region: Region, limit: Count, loads: &mut [Count], order: &mut [Node]) {
        let first = region.nodes.start as usize;
        self.was_crowded = false;
        self.survey(graph, first, order);
        for &node in order.iter().filter(|&&node| graph.nodes[node].timing.kind == Kind::Load) {
            let reader = self.first_readers[node.index() - first] as usize;
            let due = self.times[reader].saturating_sub(graph.nodes[node].timing.latency.into());
            let highest = self.times[..reader].partition_point(|&time| time < due) as u32;
            let slot = self.climb(graph, first, node, highest, limit, loads);
            for node in self.carried.drain(..) {
                let standing = &mut self.standings[node.index() - first];
                *standing = Standing { slot, is_unmoved: false, ..*standing };
            }
        }

        self.moved.clear();
        self.unmoved.clear();
        for &node in order.iter() {
            match self.standings[node.index() - first] {
                standing if standing.is_unmoved => self.unmoved.push(node),
                standing => self.moved.push((standing, node)),
            }
        }
        self.moved.sort_unstable_by_key(|&(standing, _)| std::cmp::Reverse(standing));
        let mut unmoved = self.unmoved.iter().copied().peekable();
        for slot in order {
            let next = unmoved.peek().map_or(u32::MAX, |node| self.standings[node.index() - first].slot);
            let moved = self.moved.pop_if(|(standing, _)| standing.slot <= next).map(|(_, node)| node);
            *slot = moved.or_else(|| unmoved.next()).expect("a node is left for each slot");
        }
    }

    fn survey(&mut self, graph: &Graph, first: usize, order: &[Node]) {
        self.standings.resize(order.len(), Standing::default());
        self.first_readers.clear();
        self.first_readers.resize(order.len(), order.len() as u32);
        self.times.clear();
        let mut time = 0;
        for (slot, &node) in (0..).zip(order) {
            let (mut depth, timing) = (0, graph.nodes[node].timing);
            for need in graph.needs_of(node) {
                let Some(maker) = need.maker else { continue };
                let is_loaded = need.temp.is_some() && graph.nodes[maker].timing.kind == Kind::Load;
                if is_loaded {
                    let reader = &mut self.first_readers[maker.index() - first];
                    *reader = slot.min(*reader);
                }
                depth = depth.max(self.standings[maker.index() - first].depth + u32::from(is_loaded));
            }
            self.standings[node.index() - first] = Standing { slot, is_unmoved: true, depth, first_slot: slot };
            self.times.push(time);
            time += u32::from(timing.issue);
        }
        self.times.push(time);
    }

    /// Finds how far up a load can go, lists it in `carried` with what must go along, and counts their registers.
    fn climb(
        &mut self,
        graph: &Graph,
        first: usize,
        load: Node,
        highest: u32,
        limit: Count,
        loads: &mut [Count],
    ) -> u32 {
        let mut slot = self.standings[load.index() - first].slot;
        if slot <= highest {
            return slot;
        }
        let (mut growth, mut next) = (Count::default(), load);
        let limit = limit - graph.nodes[load].waste;
        self.makers.clear();
        loop {
            self.carried.push(next);
            growth += graph.nodes[next].gain;
            for temp in graph.reads_of(next).filter(|&temp| graph.temps[temp].readers == 1) {
                growth -= graph.temps[temp].freed;
            }
            let standings = graph.makers_of(next).map(|maker| (self.standings[maker.index() - first], maker));
            self.makers.extend(standings.filter(|(standing, _)| standing.slot >= highest));
            while self.makers.peek().is_some_and(|&(_, maker)| maker == next) {
                self.makers.pop();
            }

            let nearest = self.makers.peek().copied();
            let has_room = self.carried.len() < MAX_CARRIED;
            let can_carry = |maker: Node| has_room && graph.nodes[maker].timing.kind == Kind::Alu;
            let stop = nearest.map_or(highest, |(standing, maker)| {
                standing.slot + u32::from(standing.is_unmoved && !can_carry(maker))
            });
            let shortfall = grow_from_end(&mut loads[stop.min(slot) as usize..slot as usize], growth, limit);
            self.was_crowded |= shortfall > 0;
            slot = stop.min(slot) + shortfall;
            match nearest {
                Some((standing, maker))
                    if slot == standing.slot && can_carry(maker) && (standing.is_unmoved || slot > highest) =>
                {
                    next = maker
                }
                _ => return slot,
            }
        }
    }
}

/// Adds `growth` to the loads, from the last one back, as long as they stay within `limit`. Returns how many are left.
fn grow_from_end(loads: &mut [Count], growth: Count, limit: Count) -> u32 {
    let most = limit.less(growth);
    // Whole chunks are compared at once.
    let has_room = |chunk: &&[Count; 16]| !chunk.iter().fold(false, |is_full, load| is_full | load.exceeds(most));
    let unchecked = loads.len() - 16 * loads.as_rchunks().1.iter().rev().take_while(has_room).count();
    let left = loads[..unchecked].iter().rposition(|load| load.exceeds(most)).map_or(0, |full| full + 1);
    for load in loads[left..].iter_mut() {
        *load += growth;
    }
    left as u32
}
