//! Forward dataflow over the blocks, for passes that insert instructions.
//!
//! What such a pass must insert in a block depends on what is pending at its start, and what it inserts changes what is
//! pending at its end. So each visit of a block records its edits without making them, and only those of the last visit
//! are applied, once no entry state changes any more.
//!
//! A block is visited again only when its entry state grows. Each sweep carries a change around one more back edge,
//! so the cost is the code's size times its loop depth at worst, and twice its size as a rule.

use wavec_base::{BitSet, IdVec};
use wavec_isa::{Form, Op};
use wavec_mir::{Block, Code, Placed};

use crate::edits::Edits;

pub(crate) trait Lattice: Clone {
    /// Replaces it by the least upper bound with `other`, and says whether that changed it.
    fn join(&mut self, other: &Self) -> bool;
}

pub(crate) struct Dataflow<S> {
    entries: IdVec<Block, Option<S>>,
    worklist: BitSet,
}

impl<S> Default for Dataflow<S> {
    fn default() -> Self {
        Dataflow { entries: IdVec::new(), worklist: BitSet::default() }
    }
}

impl<S: Lattice> Dataflow<S> {
    /// `visit` turns a block's entry state into its exit state. The edits of each block's last visit are made.
    pub fn rewrite(
        &mut self,
        code: &mut Code,
        edits: &mut Edits,
        start: S,
        mut visit: impl FnMut(&Code, Block, &S, &mut Edits) -> S,
    ) {
        edits.reset(code);
        self.entries.reset(code.blocks.len(), None);
        self.worklist.reset(code.blocks.len());
        self.entries[Block::new(0)] = Some(start);
        self.worklist.insert(0);
        let mut from = 0;
        while let Some(index) = self.worklist.first_from(from).or_else(|| self.worklist.first_from(0)) {
            self.worklist.remove(index);
            let block = Block::new(index);
            let entry = self.entries[block].as_ref().expect("a block on the worklist has been reached");
            let exit = edits.of_block(block, |edits| visit(code, block, entry, edits));
            for to in code.blocks[block].exit.targets() {
                let changed = match &mut self.entries[to] {
                    Some(entry) => entry.join(&exit),
                    unreached => unreached.replace(exit.clone()).is_none(),
                };
                if changed {
                    self.worklist.insert(to.index());
                }
            }
            from = index + 1;
        }
        edits.apply(code);
    }
}

/// A block's bundles, each with its index. A bundle issues at once: one instruction, or the halves of a VOPD pair.
#[inline]
pub(crate) fn bundles(code: &Code, block: Block) -> impl Iterator<Item = (usize, &[Placed])> {
    let range = code.blocks[block].insts.range();
    let (mut index, mut rest) = (range.start, &code.insts[range]);
    std::iter::from_fn(move || {
        let len = 1 + usize::from(rest.first()?.inst.form == Form::Dual);
        let bundle;
        (bundle, rest) = rest.split_at(len);
        index += len;
        Some((index - len, bundle))
    })
}

#[inline]
pub(crate) fn is_call(op: Op) -> bool {
    matches!(op, Op::s_swappc_b64 | Op::s_call_b64)
}

/// A call, a return or a tail call.
#[inline]
pub(crate) fn leaves_function(op: Op) -> bool {
    is_call(op) || op == Op::s_setpc_b64
}
