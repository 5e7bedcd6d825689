//! Numbers the blocks in preorder of the shape's tree.
//!
//! An edge out of a subtree leads to a later sibling of one of its ancestors, so sorting siblings by their old numbers
//! keeps the function ordered. A header's children inside its loop go before those outside.

use wavec_base::IdVec;
use wavec_ir::{Block, Dominators, Function, Loops};

/// Siblings are placed class by class.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Target,
    EmptyTarget,
    Join,
    AfterLoop,
}

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    class: Class,
    /// Of its subtree, or of the part of it that has been placed.
    size: u32,
    /// First from its parent, then from the entry.
    offset: u32,
}

#[derive(Default)]
pub(super) struct Layout {
    pub(super) subtree_last: IdVec<Block, Block>,
    nodes: IdVec<Block, Node>,
    /// How much of each subtree has been handed to children.
    filled: IdVec<Block, u32>,
    order: Vec<Block>,
}

impl Layout {
    /// Takes the function's dominators and loops, and leaves the tree and the loops for the new numbers.
    pub(super) fn arrange(&mut self, func: &mut Function, tree: &mut Dominators, loops: &mut Loops) {
        let (count, children) = (func.blocks.len(), func.blocks.ids().skip(1));
        self.nodes.clear();
        self.nodes.extend(func.blocks.ids().map(|block| node_of(func, tree, loops, block)));
        for block in children.clone().rev() {
            let node = self.nodes[block];
            self.nodes[node.parent].size += node.size;
        }
        self.filled.reset(count, 1);
        for class in [Class::Target, Class::EmptyTarget, Class::Join, Class::AfterLoop] {
            for node in self.nodes.iter_mut().skip(1).filter(|node| node.class == class) {
                node.offset = self.filled[node.parent];
                self.filled[node.parent] += node.size;
            }
        }
        self.order.clear();
        self.order.resize(count, Block::ENTRY);
        self.subtree_last.reset(count, Block::new(count - 1));
        for block in children {
            self.nodes[block].offset += self.nodes[self.nodes[block].parent].offset;
            let (number, size) = (self.nodes[block].offset as usize, self.nodes[block].size as usize);
            self.order[number] = block;
            self.subtree_last[Block::new(number)] = Block::new(number + size - 1);
        }
        let renumbered = |block: Block| Block::new(self.nodes[block].offset as usize);
        tree.set_parents(self.order[1..].iter().map(|&block| renumbered(self.nodes[block].parent)));
        if !self.order.is_sorted() {
            func.reorder_blocks(&self.order);
            loops.compute(func);
        }
    }
}

fn node_of(func: &Function, dominators: &Dominators, loops: &Loops, block: Block) -> Node {
    let data = &func[block];
    let only_jumps = data.insts.len() == 1 && matches!(data.succs[..], [succ] if func[succ].preds.len() > 1);
    let mut class = match data.preds.len() {
        1 if only_jumps && loops.headed_by(data.succs[0]).is_none() => Class::EmptyTarget,
        1 => Class::Target,
        _ => Class::Join,
    };
    let mut parent = dominators.parent(block).unwrap_or(block);
    let mut enclosing = loops.innermost(parent);
    while let Some(left) = enclosing.filter(|&id| !loops.contains(id, block)) {
        (parent, class, enclosing) = (loops[left].header, Class::AfterLoop, loops[left].parent);
    }
    Node { parent, class, size: 1, offset: 0 }
}
