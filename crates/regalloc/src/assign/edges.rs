//! Keeps the assignment consistent across control-flow edges.
//!
//! A repair moves a value in one block only, so the two ends of an edge can disagree on where it is. Storing every live
//! value's register for every block would be quadratic. So a value is taken to be in its *home*, where its defining
//! block left it, and each block lists only the values that are *displaced* at its entry and its exit.
//!
//! A block starts with the assignment that its last forward predecessor ended with. Each other predecessor ends with a
//! parallel copy of what differs, and of the phis' sources. No edge is critical, so that copy runs on its edge alone.

use std::ops::Range;

use wavec_base::{IdVec, Span};
use wavec_mir::{Block, Function, Operand, Value};

use super::coalesce::time_of;
use super::{OutOfRegisters, Scan};
use crate::liveness::{Graph, LiveChange, PerGraph, def_of};

/// The displaced values at the two ends of a block, as spans of [`EdgeState::lists`].
#[derive(Clone, Copy, Default)]
struct BlockEnds {
    entry: Span,
    exit: Span,
}

#[derive(Default)]
pub struct EdgeState {
    /// The values of earlier blocks that may be displaced at the current point.
    displaced: PerGraph<Vec<Value>>,
    /// Lists of displaced values with their first registers, each sorted by value.
    lists: Vec<(Value, u8)>,
    blocks: IdVec<Block, PerGraph<BlockEnds>>,
    arriving: Vec<Value>,
}

impl EdgeState {
    pub fn reset(&mut self, func: &Function) {
        for values in &mut self.displaced.0 {
            values.clear();
        }
        self.lists.clear();
        self.blocks.reset(func.blocks.len(), PerGraph::default());
    }

    fn find(&self, list: Span, value: Value) -> Option<u8> {
        let list = &self.lists[list.range()];
        list.binary_search_by_key(&value, |&(displaced, _)| displaced).ok().map(|index| list[index].1)
    }
}

impl Scan<'_> {
    /// Notes that a value has moved. Within its defining block, its home moves with it.
    pub(super) fn note_move(&mut self, value: Value) {
        if self.job.live.intervals[value].first as usize == self.block.index() {
            self.state.locations[value].home = self.state.locations[value].now;
        } else {
            let graph = Graph::of(self.class(value).bank);
            self.state.edges.displaced[graph].push(value);
        }
    }

    /// Sets the registers up for a block and places its phis. Returns its other instructions.
    #[inline]
    pub(super) fn enter(&mut self, block: Block) -> Result<Range<usize>, OutOfRegisters> {
        let (func, data) = (self.job.func, &self.job.func.blocks[block]);
        (self.block, self.now) = (block, time_of(data.insts.start as usize));
        for graph in Graph::through(data) {
            self.inherit_assignment(graph);
        }
        self.state.cursor.enter(self.job.live, func, block);
        let phis = func.phis_of(block).count();
        if phis > 0 {
            self.place_phis()?;
        }
        for graph in Graph::through(data) {
            self.state.edges.blocks[block][graph].entry = self.list_displaced(graph, |_| true);
        }
        Ok(data.insts.start as usize + phis..data.insts.end as usize)
    }

    /// The predecessor whose assignment the block starts with, and its index among the predecessors.
    fn primary_pred(&self, graph: Graph) -> Option<(usize, Block)> {
        graph.preds(&self.job.func.blocks[self.block]).iter().copied().enumerate().rfind(|&(_, pred)| pred < self.block)
    }

    /// The scan's state is that at the end of the graph's previous block in the layout. This turns it into the state at
    /// the end of the primary predecessor, touching only the values that differ.
    fn inherit_assignment(&mut self, graph: Graph) {
        let (live, block) = (self.job.live, self.block);
        let (cursor, mut arriving) =
            (std::mem::take(&mut self.state.cursor), std::mem::take(&mut self.state.edges.arriving));
        cursor.changes(live, graph, block, |value, change| match change {
            LiveChange::BecomesLive => arriving.push(value),
            LiveChange::Dies => self.release(value),
        });
        let previous = cursor.previous(graph);
        self.state.cursor = cursor;

        let edges = &self.state.edges;
        let exit_of = |pred: Option<Block>| pred.map_or(Span::default(), |pred| edges.blocks[pred][graph].exit);
        let (old, new) = (exit_of(previous), exit_of(self.primary_pred(graph).map(|(_, pred)| pred)));
        if !(old.is_empty() && new.is_empty()) {
            self.state.edges.displaced[graph].clear();
            for index in old.range().chain(new.range()) {
                let (value, _) = self.state.edges.lists[index];
                if live.is_live_in(block, value) && !arriving.contains(&value) {
                    self.release(value);
                    arriving.push(value);
                }
            }
        }
        for value in arriving.drain(..) {
            let displaced = self.state.edges.find(new, value);
            self.occupy(value, displaced.unwrap_or(self.state.locations[value].home).into());
            if displaced.is_some() {
                self.state.edges.displaced[graph].push(value);
            }
        }
        self.state.edges.arriving = arriving;
    }

    fn place_phis(&mut self) -> Result<(), OutOfRegisters> {
        let (func, ends) = (self.job.func, self.job.ends);
        let phis = || func.phis_of(self.block).filter(|phi| !ends[phi.def_range().start]);
        let (to_place, to_note) = (phis(), phis());
        for phi in to_place {
            self.pos = phi.pos;
            let value = def_of(func, phi);
            let source =
                self.primary_pred(Graph::of(self.class(value).bank)).map(|(number, _)| phi.src_range().start + number);
            let hint = source.and_then(|src| self.state.assignment.regs[src]);
            self.define_anywhere(value, hint.map(|reg| reg.index().into()))?;
        }
        // Placing one phi can move an earlier one, so the registers are recorded only now.
        for phi in to_note {
            self.state.assignment.regs[phi.def_range().start] = Some(self.reg_of(func.whole(def_of(func, phi))));
        }
        // Values that were moved aside for a phi are displaced at the block's entry, so the edges will move them.
        self.state.moved.clear();
        Ok(())
    }

    #[inline]
    fn list_displaced(&mut self, graph: Graph, is_live: impl Fn(Value) -> bool) -> Span {
        let (edges, locations) = (&mut self.state.edges, &self.state.locations);
        let displaced = &mut edges.displaced[graph];
        if displaced.is_empty() {
            return Span::default();
        }
        displaced.retain(|&value| locations[value].now != locations[value].home && is_live(value));
        displaced.sort_unstable();
        displaced.dedup();
        Span::append(&mut edges.lists, displaced.iter().map(|&value| (value, locations[value].now)))
    }

    #[inline]
    pub(super) fn leave(&mut self) {
        let (func, live, block) = (self.job.func, self.job.live, self.block);
        for graph in Graph::through(&func.blocks[block]) {
            self.state.edges.blocks[block][graph].exit =
                self.list_displaced(graph, |value| live.is_live_out(block, value));
            for (_, src) in live.fed_phis(func, block, graph) {
                self.state.assignment.regs[src] = func.operands[src].slice().map(|slice| self.reg_of(slice));
            }
        }
    }

    /// Builds the parallel copy at the end of each block.
    pub(super) fn resolve_edges(&mut self) {
        let (func, live) = (self.job.func, self.job.live);
        self.state.assignment.edge_moves.clear();
        for (block, data) in func.blocks.pairs() {
            let start = self.state.assignment.moves.len();
            for graph in Graph::through(data) {
                let &[succ] = graph.succs(data) else { continue };
                for (phi, src) in live.fed_phis(func, block, graph) {
                    let regs = &self.state.assignment.regs;
                    let Some(to) = regs[phi.def_range().start] else { continue };
                    let dwords = self.class(def_of(func, phi)).dwords;
                    self.move_operand(
                        to,
                        regs[src].map_or(func.operands[src], |reg| Operand::Reg(reg, dwords)),
                        dwords,
                    );
                }
                self.move_displaced(graph, block, succ);
            }
            let out = &mut self.state.assignment;
            out.edge_moves.push(Span::new(start, out.moves.len()));
        }
    }

    fn move_displaced(&mut self, graph: Graph, block: Block, succ: Block) {
        let edges = &self.state.edges.blocks;
        let (exit, entry) = (edges[block][graph].exit, edges[succ][graph].entry);
        for index in exit.range().chain(entry.range()) {
            let (edges, (value, _)) = (&self.state.edges, self.state.edges.lists[index]);
            let [from, to] = [exit, entry].map(|list| edges.find(list, value));
            let is_repeat = entry.range().contains(&index) && from.is_some();
            if !is_repeat && self.job.live.is_live_in(succ, value) {
                let class = self.class(value);
                let [from, to] =
                    [from, to].map(|at| class.bank.reg(at.unwrap_or(self.state.locations[value].home).into()));
                self.move_operand(to, Operand::Reg(from, class.dwords), class.dwords);
            }
        }
    }
}
