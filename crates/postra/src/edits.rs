//! Insertions and removals, noted block by block and then made all at once, in place.

use std::ops::Range;

use wavec_base::{IdVec, Pos, Span};
use wavec_isa::{Inst, Op};
use wavec_mir::{Block, Code, Placed};

#[derive(Default)]
pub(crate) struct Edits {
    /// An index in [`Code::insts`], and what goes before it. `None` removes it.
    pool: Vec<(u32, Option<Inst>)>,
    by_block: IdVec<Block, Span>,
    /// The stretches between edits, each with its new start.
    moves: Vec<(Range<usize>, usize)>,
    /// Each inserted instruction's index in `pool` and in the new code.
    places: Vec<(usize, usize)>,
}

impl Edits {
    pub fn reset(&mut self, code: &Code) {
        self.pool.clear();
        self.by_block.reset(code.blocks.len(), Span::default());
    }

    /// Replaces the block's edits by those that `note` makes, which must come in the order of the code.
    #[inline]
    pub fn of_block<T>(&mut self, block: Block, note: impl FnOnce(&mut Edits) -> T) -> T {
        let start = self.pool.len();
        let result = note(self);
        self.by_block[block] = Span::new(start, self.pool.len());
        result
    }

    /// Returns a handle for [`Edits::inserted`].
    pub fn insert(&mut self, before: usize, inst: Inst) -> usize {
        self.pool.push((before as u32, Some(inst)));
        self.pool.len() - 1
    }

    pub fn inserted(&mut self, handle: usize) -> &mut Inst {
        self.pool[handle].1.as_mut().expect("a handle names an insertion")
    }

    pub fn remove(&mut self, index: usize) {
        self.pool.push((index as u32, None));
    }

    pub fn apply(&mut self, code: &mut Code) {
        if self.pool.is_empty() {
            return;
        }
        self.moves.clear();
        self.places.clear();
        // The first instruction that no stretch holds yet, and where it goes.
        let (mut from, mut to) = (0, 0);
        for (data, edits) in code.blocks.iter_mut().zip(self.by_block.iter()) {
            let start = data.insts.start as usize + to - from;
            for edit in edits.range() {
                let (mut at, inserts) = (self.pool[edit].0 as usize, self.pool[edit].1.is_some());
                // The scales of an MFMA are a prefix, and nothing may come between the two.
                if inserts && at > from && code.insts[at - 1].inst.op == Op::v_mfma_ld_scale_b32 {
                    at -= 1;
                }
                self.moves.push((from..at, to));
                (from, to) = (at, to + at - from);
                if inserts {
                    self.places.push((edit, to));
                    to += 1;
                } else {
                    from += 1;
                }
            }
            data.insts = Span::new(start, data.insts.end as usize + to - from);
        }
        let (old_len, new_len) = (code.insts.len(), code.insts.len() + to - from);
        self.moves.push((from..old_len, to));

        code.insts.resize(old_len.max(new_len), Placed::new(Inst::with_imm(Op::s_nop, 0), Pos::NONE));
        let down = self.moves.iter().filter(|(stretch, to)| *to < stretch.start);
        let up = self.moves.iter().rev().filter(|(stretch, to)| *to > stretch.start);
        for (stretch, to) in down.chain(up) {
            code.insts.copy_within(stretch.clone(), *to);
        }
        code.insts.truncate(new_len);
        for &(edit, at) in self.places.iter().rev() {
            let pos = code.insts.get(at + 1).map_or(Pos::NONE, |next| next.pos);
            code.insts[at] = Placed::new(self.pool[edit].1.expect("only insertions have places"), pos);
        }
    }
}
