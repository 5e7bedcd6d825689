//! The dominator tree of an ordered function, grown one block at a time.
//!
//! In a reducible graph a block's immediate dominator is the common dominator of its forward predecessors, so one
//! pass in block order finds the tree. Each query, and each edge, costs O(log n).

use wavec_base::IdVec;

use crate::{Block, Function};

/// `skip` leaps over skew-binary distances, so any ancestor is O(log n) away (Myers, "An applicative random-access
/// stack").
#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    skip: Block,
    depth: u32,
}

const ROOT: Node = Node { parent: Block::ENTRY, skip: Block::ENTRY, depth: 0 };

#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: IdVec<Block, Node>,
}

impl Dominators {
    pub fn new(func: &Function) -> Dominators {
        let mut dominators = Dominators::default();
        dominators.compute(func);
        dominators
    }

    /// Starts afresh on an ordered function, keeping the memory.
    pub fn compute(&mut self, func: &Function) {
        self.nodes.reset(func.blocks.len(), ROOT);
        for (block, data) in func.blocks.pairs() {
            self.attach(block, data.preds.iter().copied().filter(|&pred| pred < block));
        }
    }

    /// Starts afresh on any tree, given the parent of each block but the entry. Parents must come before children.
    pub fn set_parents(&mut self, parents: impl ExactSizeIterator<Item = Block>) {
        self.nodes.reset(parents.len() + 1, ROOT);
        for (index, parent) in parents.enumerate() {
            self.attach(Block::new(index + 1), [parent].into_iter());
        }
    }

    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
    }

    pub(crate) fn add_block(&mut self) {
        self.nodes.push(ROOT);
    }

    /// Places a block, given its predecessors but for those along back edges.
    pub(crate) fn attach(&mut self, block: Block, preds: impl Iterator<Item = Block>) {
        if let Some(parent) = preds.reduce(|left, right| self.common(left, right)) {
            let above = self.nodes[parent];
            let leap = self.nodes[above.skip];
            let even = above.depth - leap.depth == leap.depth - self.nodes[leap.skip].depth;
            self.nodes[block] = Node { parent, skip: if even { leap.skip } else { parent }, depth: above.depth + 1 };
        }
    }

    /// The immediate dominator. The entry block has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        (block != Block::ENTRY).then(|| self.nodes[block].parent)
    }

    /// 0 for the entry block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// The dominator of `block` at `depth`, or `block` itself if it lies no deeper.
    pub fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.nodes[block].depth > depth {
            let node = self.nodes[block];
            block = if self.nodes[node.skip].depth >= depth { node.skip } else { node.parent };
        }
        block
    }

    /// The first block after `bound` that dominates `block`, which must lie after `bound` too.
    pub fn first_after(&self, mut block: Block, bound: Block) -> Block {
        while self.nodes[block].parent > bound {
            let node = self.nodes[block];
            block = if node.skip > bound { node.skip } else { node.parent };
        }
        block
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        above == below || above == Block::ENTRY || self.ancestor_at(below, self.nodes[above].depth) == above
    }

    /// The lowest block that dominates both.
    pub fn common(&self, left: Block, right: Block) -> Block {
        let depth = self.nodes[left].depth.min(self.nodes[right].depth);
        let (mut left, mut right) = (self.ancestor_at(left, depth), self.ancestor_at(right, depth));
        while left != right {
            let (a, b) = (self.nodes[left], self.nodes[right]);
            (left, right) = if a.skip == b.skip { (a.parent, b.parent) } else { (a.skip, b.skip) };
        }
        left
    }
}
