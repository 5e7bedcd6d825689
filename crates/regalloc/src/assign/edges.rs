//! Carries the registers' contents from block to block.
//!
//! A value is at its home unless a block's list of strays says otherwise. A block starts as its last forward
//! predecessor ended, and each other predecessor moves what differs. No edge is critical, so those moves have a place.

use std::ops::Range;

use wavec_base::{IdVec, Span};
use wavec_mir::{Block, Function, Operand, Value};

use super::webs::time_of;
use super::{Crowded, Scan};
use crate::liveness::{Graph, PerGraph, def_of};

#[derive(Clone, Copy, Default)]
struct Border {
    entry: Span,
    exit: Span,
}

#[derive(Default)]
pub struct Borders {
    /// The values of earlier blocks that may be away from home.
    strayed: PerGraph<Vec<Value>>,
    /// Lists of values with their first registers, each sorted.
    strays: Vec<(Value, u8)>,
    borders: IdVec<Block, PerGraph<Border>>,
    arriving: Vec<Value>,
}

impl Borders {
    pub fn reset(&mut self, func: &Function) {
        for item in self.strayed.0.iter_mut() {
            item.clear();
        }
        self.strays.clear();
        self.borders.reset(func.blocks.len(), PerGraph::default());
    }

    fn find(&self, list: Span, value: Value) -> Option<u8> {
        let list = &self.strays[list.range()];
        list.binary_search_by_key(&value, |&(stray, _)| stray).ok().map(|index| list[index].1)
    }
}

impl Scan<'_> {
    /// Notes that a value has moved.
    pub(super) fn note_move(&mut self, value: Value) {
        if self.job.live.extents[value].first as usize == self.block.index() {
            self.state.seats[value].home = self.state.seats[value].now;
        } else {
            let graph = Graph::of(self.class(value).bank);
            self.state.borders.strayed[graph].push(value);
        }
    }

    /// Sets the registers up for a block and places its phis. Returns its other instructions.
    #[inline]
    pub(super) fn enter(&mut self, block: Block) -> Result<Range<usize>, Crowded> {
        let (func, data) = (self.job.func, &self.job.func.blocks[block]);
        (self.block, self.now) = (block, time_of(data.insts.start as usize));
        for graph in Graph::through(data) {
            self.take_over(graph);
        }
        self.state.tour.enter(self.job.live, func, block);
        let phis = func.phis_of(block).count();
        if phis > 0 {
            self.place_phis()?;
        }
        for graph in Graph::through(data) {
            self.state.borders.borders[block][graph].entry = self.list_strays(graph, |_| true);
        }
        Ok(data.insts.start as usize + phis..data.insts.end as usize)
    }

    /// The predecessor that a block starts as, and its number.
    fn model(&self, graph: Graph) -> Option<(usize, Block)> {
        graph.preds(&self.job.func.blocks[self.block]).iter().copied().enumerate().rfind(|&(_, pred)| pred < self.block)
    }

    /// Turns the state at the end of the graph's previous block into that at the end of the model.
    fn take_over(&mut self, graph: Graph) {
        let (live, block) = (self.job.live, self.block);
        let (tour, mut arriving) =
            (std::mem::take(&mut self.state.tour), std::mem::take(&mut self.state.borders.arriving));
        tour.changes(
            live,
            graph,
            block,
            |value, arrives| if arrives { arriving.push(value) } else { self.release(value) },
        );
        let previous = tour.previous(graph);
        self.state.tour = tour;

        let borders = &self.state.borders;
        let exit_of = |pred: Option<Block>| pred.map_or(Span::default(), |pred| borders.borders[pred][graph].exit);
        let (old, new) = (exit_of(previous), exit_of(self.model(graph).map(|(_, pred)| pred)));
        if !(old.is_empty() && new.is_empty()) {
            self.state.borders.strayed[graph].clear();
            for index in old.range().chain(new.range()) {
                let (value, _) = self.state.borders.strays[index];
                if live.is_live_in(block, value) && !arriving.contains(&value) {
                    self.release(value);
                    arriving.push(value);
                }
            }
        }
        for value in arriving.drain(..) {
            let stray = self.state.borders.find(new, value);
            self.occupy(value, stray.unwrap_or(self.state.seats[value].home).into());
            self.state.borders.strayed[graph].extend(stray.map(|_| value));
        }
        self.state.borders.arriving = arriving;
    }

    fn place_phis(&mut self) -> Result<(), Crowded> {
        let (func, ends) = (self.job.func, self.job.ends);
        let phis = || func.phis_of(self.block).filter(|phi| !ends[phi.def_range().start]);
        let (to_place, to_note) = (phis(), phis());
        for phi in to_place {
            self.pos = phi.pos;
            let value = def_of(func, phi);
            let source =
                self.model(Graph::of(self.class(value).bank)).map(|(number, _)| phi.src_range().start + number);
            let hint = source.and_then(|src| self.state.assignment.regs[src]);
            self.define_anywhere(value, hint.map(|reg| reg.index().into()))?;
        }
        for phi in to_note {
            self.state.assignment.regs[phi.def_range().start] = Some(self.reg_of(func.whole(def_of(func, phi))));
        }
        // The edges make these moves.
        self.state.moved.clear();
        Ok(())
    }

    #[inline]
    fn list_strays(&mut self, graph: Graph, is_live: impl Fn(Value) -> bool) -> Span {
        let (borders, seats) = (&mut self.state.borders, &self.state.seats);
        let strayed = &mut borders.strayed[graph];
        if strayed.is_empty() {
            return Span::default();
        }
        strayed.retain(|&value| seats[value].now != seats[value].home && is_live(value));
        strayed.sort_unstable();
        strayed.dedup();
        Span::append(&mut borders.strays, strayed.iter().map(|&value| (value, seats[value].now)))
    }

    #[inline]
    pub(super) fn leave(&mut self) {
        let (func, live, block) = (self.job.func, self.job.live, self.block);
        for graph in Graph::through(&func.blocks[block]) {
            self.state.borders.borders[block][graph].exit =
                self.list_strays(graph, |value| live.is_live_out(block, value));
            for (_, src) in live.fed_phis(func, block, graph) {
                self.state.assignment.regs[src] = func.operands[src].slice().map(|slice| self.reg_of(slice));
            }
        }
    }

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
                self.move_strays(graph, block, succ);
            }
            let out = &mut self.state.assignment;
            out.edge_moves.push(Span::new(start, out.moves.len()));
        }
    }

    fn move_strays(&mut self, graph: Graph, block: Block, succ: Block) {
        let borders = &self.state.borders.borders;
        let (exit, entry) = (borders[block][graph].exit, borders[succ][graph].entry);
        for index in exit.range().chain(entry.range()) {
            let (borders, (value, _)) = (&self.state.borders, self.state.borders.strays[index]);
            let [from, to] = [exit, entry].map(|list| borders.find(list, value));
            let is_repeat = entry.range().contains(&index) && from.is_some();
            if !is_repeat && self.job.live.is_live_in(succ, value) {
                let class = self.class(value);
                let [from, to] = [from, to].map(|at| class.bank.reg(at.unwrap_or(self.state.seats[value].home).into()));
                self.move_operand(to, Operand::Reg(from, class.dwords), class.dwords);
            }
        }
    }
}
