//! Where each value is last used in a block, and how many registers are live. Linear.

use wavec_base::IdVec;
use wavec_isa::Target;
use wavec_mir::{Bank, Block, Function, Opcode, Value};

use crate::constraints::{PerBank, clobbers_early, extra_need, has_ties, weight};
use crate::liveness::{Graph, Liveness, Tour};
use crate::spill::Limits;

pub type Load = PerBank<i32>;

impl Load {
    #[inline]
    pub fn plus(self, other: Load) -> Load {
        Load::from_fn(|bank| self[bank] + other[bank])
    }

    #[inline]
    pub fn minus(self, other: Load) -> Load {
        Load::from_fn(|bank| self[bank] - other[bank])
    }

    #[inline]
    pub fn max(self, other: Load) -> Load {
        Load::from_fn(|bank| self[bank].max(other[bank]))
    }
}

#[derive(Clone, Copy, Default)]
pub struct BlockLoad {
    /// Without the phis.
    pub entry: Load,
    pub peak: Load,
}

/// The loads mean nothing on a graph with untracked values.
#[derive(Default)]
pub struct Pressure {
    /// For each operand: it is a def that is never used, or the one source where its value's life in the block ends.
    pub ends: Vec<bool>,
    pub blocks: IdVec<Block, BlockLoad>,
    pub peak: Load,
    pub across_calls: Load,
    /// The last block, plus one, in which a use of the value has been met.
    used_in: IdVec<Value, u32>,
    tour: Tour,
}

impl Pressure {
    pub fn compute(&mut self, target: Target, func: &Function, live: &Liveness) {
        self.ends.clear();
        self.ends.resize(func.operands.len(), false);
        self.used_in.reset(func.classes.len(), 0);
        self.blocks.clear();
        (self.peak, self.across_calls) = Default::default();
        self.tour.start(live);
        let mut load = Load::default();
        for (block, data) in func.blocks.pairs() {
            for graph in Graph::through(data) {
                self.tour.changes(live, graph, block, |value, arrives| {
                    let class = func.classes[value];
                    load[class.bank] += if arrives { weight(target, class) } else { -weight(target, class) };
                });
            }
            self.tour.enter(live, func, block);
            let mut loads = BlockLoad { entry: load, peak: load };
            if !data.insts.is_empty() {
                (load, loads.peak) = self.measure(target, func, live, block, loads.entry);
            }
            self.peak = self.peak.max(loads.peak);
            self.blocks.push(loads);
        }
    }

    /// Returns the load at the block's end, and its peak.
    fn measure(&mut self, target: Target, func: &Function, live: &Liveness, block: Block, entry: Load) -> (Load, Load) {
        let stamp = block.index() as u32 + 1;
        // Counted from the load at the end, which is known only once the start is reached.
        let (mut load, mut peak, mut across_calls) = (Load::default(), Load::default(), None::<Load>);
        for inst in func.insts_of(block).iter().rev() {
            let (operands, ends) = (&func.operands[inst.operand_range()], &mut self.ends[inst.operand_range()]);
            let (defs, srcs) = operands.split_at(inst.def_count.into());
            let (def_ends, src_ends) = ends.split_at_mut(defs.len());
            // The load after the instruction is in the peak already, but for the results that nothing reads.
            let (mut at_def, mut has_unread) = (load, false);
            for (def, ends) in defs.iter().zip(def_ends) {
                let Some(value) = def.value() else { continue };
                let class = func.classes[value];
                if self.used_in[value] == stamp || live.is_live_out(block, value) {
                    load[class.bank] -= weight(target, class);
                } else {
                    (*ends, has_unread) = (true, true);
                    at_def[class.bank] += weight(target, class);
                }
            }
            if inst.op == Opcode::Phi {
                continue;
            }
            if has_unread {
                peak = peak.max(at_def);
            }
            if matches!(inst.op, Opcode::Call(_)) {
                across_calls = Some(across_calls.map_or(load, |most| most.max(load)));
            }
            for (src, ends) in srcs.iter().zip(src_ends) {
                let Some(value) = src.value() else { continue };
                if std::mem::replace(&mut self.used_in[value], stamp) != stamp && !live.is_live_out(block, value) {
                    let class = func.classes[value];
                    *ends = true;
                    load[class.bank] += weight(target, class);
                    peak[class.bank] = peak[class.bank].max(load[class.bank]);
                }
            }
            if has_ties(inst) || clobbers_early(target, inst) {
                peak = peak.max(load.plus(extra_need(target, func, inst, |src| self.ends[src])));
            }
        }
        let exit = entry.minus(load);
        if let Some(across) = across_calls {
            self.across_calls = self.across_calls.max(exit.plus(across));
        }
        (exit, exit.plus(peak))
    }

    pub fn exceeds(&self, bank: Bank, limits: Limits) -> bool {
        self.peak[bank] > limits.anywhere || self.across_calls[bank] > limits.across_calls
    }
}
