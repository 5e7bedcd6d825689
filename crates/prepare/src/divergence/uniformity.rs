//! Finds the values that are the same in all lanes, and the blocks that lanes must wait for.
//!
//! The wave runs blocks in order. A block is *deferred* if lanes bound for it may have to wait while others run an
//! earlier one: it is the far side of a divergent branch, or an edge to it passes over a block that has lanes waiting.
//! Lanes reach a deferred block along different edges or in different iterations, so its phis are divergent. This is
//! sync dependence as partial linearization sees it (Moll and Hack, "Partial Control-Flow Linearization").
//!
//! Needs a shaped function. One walk, which repeats a loop while its phis change, up to a fixed total.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavec_base::IdVec;
use wavec_ir::{Block, Function, Op, Traits, Value};

use super::reconvergence::{Structure, loop_entries};

/// After this many times the function's size in repeated walks, the remaining loops' phis are taken as divergent.
const REPEAT_BUDGET: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// Uniform, and computed by the scalar unit.
    Scalar,
    /// Uniform, but computed by the vector unit.
    Uniform,
    Divergent,
}

#[derive(Default)]
pub struct Uniformity {
    spreads: IdVec<Value, Spread>,
    deferred: IdVec<Block, bool>,
    /// By header: lanes may leave the loop in different iterations.
    divergent_loops: IdVec<Block, bool>,
    waiting: BinaryHeap<Reverse<Block>>,
    newly_deferred: Vec<Block>,
    all_branches_diverge: bool,
}

impl Uniformity {
    /// `least` gives what an instruction's spread is at least, whatever its operands.
    pub fn compute(
        &mut self,
        func: &Function,
        structure: &Structure,
        all_branches_diverge: bool,
        least: impl Fn(Value) -> Spread,
    ) {
        self.spreads.clear();
        self.spreads.extend(func.insts.pairs().map(|(value, inst)| match inst.op {
            Op::Param | Op::Input => least(value),
            _ => Spread::Scalar,
        }));
        self.deferred.reset(func.blocks.len(), false);
        self.divergent_loops.reset(func.blocks.len(), false);
        self.waiting.clear();
        self.all_branches_diverge = all_branches_diverge;

        let mut budget = REPEAT_BUDGET * func.insts.len();
        let mut index = 0;
        while index < func.blocks.len() {
            let block = Block::new(index);
            let pessimistic = budget == 0 && loop_entries(func, block).is_some();
            self.visit_phis(func, block, pessimistic);
            for &value in &func[block].insts {
                self.visit(func, value, &least);
            }
            budget = budget.saturating_sub(func[block].insts.len());
            index = match func[block].succs[..] {
                [header] if header <= block && self.visit_phis(func, header, false) => header.index(),
                _ => index + 1,
            };
            self.visit_edges(func, structure, block);
        }
    }

    fn widest(&self, values: &[Value]) -> Spread {
        values.iter().fold(Spread::Scalar, |widest, &value| widest.max(self.spreads[value]))
    }

    fn visit(&mut self, func: &Function, value: Value, least: impl Fn(Value) -> Spread) {
        let operands = self.widest(func.args(value));
        self.spreads[value] = if func[value].traits().contains(Traits::UNIFORM) {
            Spread::Scalar
        } else if operands == Spread::Divergent {
            operands
        } else {
            operands.max(least(value))
        };
    }

    /// Returns whether any changed.
    fn visit_phis(&mut self, func: &Function, block: Block, pessimistic: bool) -> bool {
        let mut changed = false;
        for &phi in &func[block].phis {
            let diverges = pessimistic || self.mixes_lanes(func, block);
            let spread = if diverges { Spread::Divergent } else { self.widest(func.args(phi)) };
            changed |= spread > self.spreads[phi];
            self.spreads[phi] = self.spreads[phi].max(spread);
        }
        changed
    }

    fn visit_edges(&mut self, func: &Function, structure: &Structure, block: Block) {
        while self.waiting.peek().is_some_and(|&Reverse(next)| next <= block) {
            self.waiting.pop();
        }
        let mut succs = func[block].succs.clone();
        succs.sort_unstable();
        for (rank, &succ) in succs.iter().enumerate().filter(|&(_, &succ)| succ > block) {
            let passes_waiting = self.waiting.peek().is_some_and(|&Reverse(next)| next < succ);
            if self.deferred[succ] {
                self.waiting.push(Reverse(succ));
            } else if passes_waiting || (rank == 1 && self.branch_diverges(func, block)) {
                self.defer(func, structure, succ);
            }
        }
    }

    /// A loop with one deferred exit has all its exits deferred.
    fn defer(&mut self, func: &Function, structure: &Structure, block: Block) {
        self.newly_deferred.push(block);
        while let Some(block) = self.newly_deferred.pop() {
            if std::mem::replace(&mut self.deferred[block], true) {
                continue;
            }
            self.waiting.push(Reverse(block));
            let mut inner = structure.header(func[block].preds[0]);
            while let Some(header) = inner.filter(|&header| func[header].preds[1] < block) {
                if !std::mem::replace(&mut self.divergent_loops[header], true) {
                    self.newly_deferred.extend(structure.exits(header));
                }
                inner = structure.outer_header(func, header);
            }
        }
    }

    #[inline]
    pub fn spread(&self, value: Value) -> Spread {
        self.spreads[value]
    }

    #[inline]
    pub fn is_uniform(&self, value: Value) -> bool {
        self.spreads[value] != Spread::Divergent
    }

    pub fn is_deferred(&self, block: Block) -> bool {
        self.deferred[block]
    }

    pub fn loop_diverges(&self, header: Block) -> bool {
        self.divergent_loops[header]
    }

    /// Whether the lanes that run a block together may have come by different edges or at different times.
    pub fn mixes_lanes(&self, func: &Function, block: Block) -> bool {
        self.deferred[block] && !func[block].phis.is_empty()
    }

    pub fn branch_diverges(&self, func: &Function, block: Block) -> bool {
        func[block].succs.len() == 2 && (self.all_branches_diverge || !self.is_uniform(func.terminator(block)))
    }
}
