//! Moves each node that frees more VGPRs than it takes up to the first point where it does so. O(n log n).

use super::graph::{Graph, Node, Region};

#[derive(Default)]
pub struct Raiser {
    /// By node: the slot that it stands in, or follows.
    slots: Vec<u32>,
    /// By temp: how many have yet to read it, and the last slot of those that have.
    reads: Vec<(u32, u32)>,
}

impl Raiser {
    pub fn run(&mut self, graph: &Graph, region: Region, order: &mut [Node]) {
        let (first_node, first_temp) = (region.nodes.start as usize, region.temps.start as usize);
        self.slots.resize(order.len(), 0);
        self.reads.clear();
        self.reads.extend(graph.temps.as_slice()[region.temps.range()].iter().map(|temp| (temp.readers, 0)));
        for (own_slot, &node) in (0..).zip(&*order) {
            let mut growth = graph.nodes[node].gain;
            let mut earliest =
                graph.makers_of(node).map(|maker| self.slots[maker.index() - first_node]).max().unwrap_or(0);
            for temp in graph.reads_of(node) {
                if let (1, last_read) = self.reads[temp.index() - first_temp]
                    && graph.temps[temp].freed.vector > 0
                {
                    growth -= graph.temps[temp].freed;
                    earliest = earliest.max(last_read);
                }
            }
            let slot = if growth.vector < 0 && growth.scalar <= 0 { earliest } else { own_slot };
            self.slots[node.index() - first_node] = slot;
            for temp in graph.reads_of(node) {
                let (unread, last_read) = &mut self.reads[temp.index() - first_temp];
                (*unread, *last_read) = (*unread - 1, slot.max(*last_read));
            }
        }
        order.sort_by_key(|node| self.slots[node.index() - first_node]);
    }
}
