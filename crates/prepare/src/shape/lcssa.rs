//! Puts loops in closed SSA form (LCSSA): a value leaves its loop only through a phi, because lanes may leave in
//! different iterations.
//!
//! Going down the tree towards a use outside the loop, the first block after the latch is an exit block or a join of
//! several. It gets a phi, whose operands are then treated as uses themselves.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavec_base::IdVec;
use wavec_ir::{Block, Dominators, Function, Inst, Loops, Op, Value};

#[derive(Default)]
pub(super) struct Lcssa {
    /// The latch of the innermost loop around each value, if there is one.
    latches: IdVec<Value, Option<Block>>,
    phis: FxHashMap<(Value, Block), Value>,
    users: Vec<(Value, Block)>,
}

impl Lcssa {
    pub(super) fn close_loops(&mut self, func: &mut Function, tree: &Dominators, loops: &Loops) {
        let latch_around = |block: Block| loops.innermost(block).map(|id| loops[id].last);
        self.latches.reset(func.insts.len(), None);
        self.phis.clear();
        for block in func.blocks.ids() {
            // Only a header's phis use later values, so theirs wait for the end.
            if loops.headed_by(block).is_some() {
                self.users.extend(func[block].phis.iter().map(|&phi| (phi, block)));
            }
            let latch = latch_around(block);
            for value in func.values_in(block) {
                self.latches[value] = latch;
                if func.args(value).iter().any(|&arg| self.latches[arg].is_some_and(|latch| latch < block)) {
                    self.users.push((value, block));
                }
            }
        }
        while let Some((user, block)) = self.users.pop() {
            for index in 0..func.args(user).len() {
                let used_in = if func.op(user) == Op::Phi { func[block].preds[index] } else { block };
                let value = func.arg(user, index);
                let Some(latch) = self.latches[value].filter(|&latch| latch < used_in) else { continue };
                let exit = tree.first_after(used_in, latch);
                func.args_mut(user)[index] = *self.phis.entry((value, exit)).or_insert_with(|| {
                    let args: SmallVec<[Value; 8]> = smallvec![value; func[exit].preds.len()];
                    let phi = func.append(exit, Inst::new(Op::Phi, func.ty(value)).at(func[value].pos), &args);
                    self.latches.push(latch_around(exit));
                    self.users.push((phi, exit));
                    phi
                });
            }
        }
    }
}
