//! Checks that every definition dominates its uses, on any graph.
//!
//! Dominators come from Semi-NCA (Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems"), since
//! the graph may be irreducible. Blocks go by their depth-first preorder numbers here.

use wavec_base::{IdVec, Pos, Result, bail};
use wavec_ir::{Block, Function, Op, Traits, Value};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    parent: u32,
    semi: u32,
    /// The compressed path to the root, and the least semidominator on it.
    ancestor: u32,
    least: u32,
    dominator: u32,
    /// The vertices that this one dominates are numbered `enter..enter + size` in the dominator tree.
    enter: u32,
    size: u32,
}

#[derive(Default)]
pub(super) struct Checker {
    numbers: IdVec<Block, u32>,
    vertices: Vec<Vertex>,
    postorder: Vec<Block>,
    stack: Vec<(u32, u32)>,
    /// The vertex of each value that lies in a reachable block.
    def_blocks: IdVec<Value, u32>,
}

impl Checker {
    /// Finds the reachable blocks.
    pub fn walk(&mut self, func: &Function) {
        self.numbers.reset(func.blocks.len(), UNREACHED);
        self.vertices.clear();
        self.postorder.clear();
        self.stack.clear();
        self.visit(Block::ENTRY, 0);
        while let Some((vertex, next)) = self.stack.last_mut() {
            let (vertex, block) = (*vertex, self.vertices[*vertex as usize].block);
            *next += 1;
            match func[block].succs.get(*next as usize - 1) {
                Some(&succ) if !self.reaches(succ) => self.visit(succ, vertex),
                Some(_) => {}
                None => {
                    self.postorder.push(block);
                    self.stack.pop();
                }
            }
        }
    }

    fn visit(&mut self, block: Block, parent: u32) {
        let own = self.vertices.len() as u32;
        self.numbers[block] = own;
        let vertex =
            Vertex { block, parent, semi: own, ancestor: parent, least: own, dominator: parent, enter: 0, size: 1 };
        self.vertices.push(vertex);
        self.stack.push((own, 0));
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.numbers[block] != UNREACHED
    }

    /// True for every block in a cycle, and for some others: those that a backward edge spans in postorder.
    pub fn blocks_in_cycles(&self, func: &Function) -> IdVec<Block, bool> {
        let mut ranks = IdVec::filled(func.blocks.len(), 0);
        for (rank, &block) in self.postorder.iter().enumerate() {
            ranks[block] = rank + 1;
        }
        let (mut in_cycle, mut open_until) = (IdVec::filled(func.blocks.len(), false), 0);
        for &block in &self.postorder {
            open_until = func[block].succs.iter().fold(open_until, |until, &succ| until.max(ranks[succ]));
            in_cycle[block] = ranks[block] <= open_until;
        }
        in_cycle
    }

    /// The least semidominator on the path from `vertex` up through the vertices after `current`.
    fn least_above(&mut self, vertex: u32, current: u32) -> u32 {
        let mut top = vertex;
        while self.vertices[top as usize].ancestor > current {
            self.stack.push((top, 0));
            top = self.vertices[top as usize].ancestor;
        }
        while let Some((below, _)) = self.stack.pop() {
            let above = self.vertices[top as usize];
            let node = &mut self.vertices[below as usize];
            (node.ancestor, node.least) = (above.ancestor, node.least.min(above.least));
            top = below;
        }
        self.vertices[vertex as usize].least
    }

    /// Needs [`Checker::walk`].
    pub fn find_dominators(&mut self, func: &Function) {
        let count = self.vertices.len();
        for own in (1..count as u32).rev() {
            let Vertex { block, parent: mut semi, .. } = self.vertices[own as usize];
            for &pred in &func[block].preds {
                match self.numbers[pred] {
                    UNREACHED => {}
                    pred if pred <= own => semi = semi.min(pred),
                    pred => semi = semi.min(self.least_above(pred, own)),
                }
            }
            let vertex = &mut self.vertices[own as usize];
            (vertex.semi, vertex.least) = (semi, semi);
        }
        for own in 1..count {
            let Vertex { semi, mut dominator, .. } = self.vertices[own];
            while dominator > semi {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[own].dominator = dominator;
        }
        // A subtree's place among its siblings is the size that their dominator had gathered before it.
        for own in (1..count).rev() {
            let Vertex { dominator, size, .. } = self.vertices[own];
            self.vertices[own].enter = self.vertices[dominator as usize].size;
            self.vertices[dominator as usize].size += size;
        }
        for own in 1..count {
            self.vertices[own].enter += self.vertices[self.vertices[own].dominator as usize].enter;
        }
    }

    #[inline]
    fn dominates(&self, above: u32, below: u32) -> bool {
        let below = self.vertices[below as usize].enter;
        self.vertices.get(above as usize).is_some_and(|above| below.wrapping_sub(above.enter) < above.size)
    }

    /// Needs [`Checker::find_dominators`]. Uses in unreachable blocks are not checked.
    pub fn check(&mut self, func: &Function, name_at: &dyn Fn(Pos) -> Option<String>) -> Result<()> {
        self.def_blocks.clear();
        // Variadic buffers are not yet listed in the entry block, which is where they will be.
        let is_everywhere = |op: Op| op.traits().contains(Traits::FLOATING) || op == Op::Alloca;
        self.def_blocks.extend(func.insts.iter().map(|inst| if is_everywhere(inst.op) { 0 } else { UNREACHED }));
        let fail = |user: Value, definition: Value| {
            let name = name_at(func[definition].pos).map_or("a value".into(), |name| format!("`{name}`"));
            bail!(func[user].pos, "{name} is used here, but its definition does not dominate this use")
        };
        // In preorder a dominator comes first, so a value with no defining block yet is defined too late.
        for (own, vertex) in (0..).zip(&self.vertices) {
            let data = &func[vertex.block];
            for &phi in data.phis.iter() {
                self.def_blocks[phi] = own;
            }
            for &value in &data.insts {
                for &arg in func.args(value) {
                    let defined_in = self.def_blocks[arg];
                    if defined_in != own && defined_in != 0 && !self.dominates(defined_in, own) {
                        return fail(value, arg);
                    }
                }
                self.def_blocks[value] = own;
            }
        }
        for vertex in &self.vertices {
            let data = &func[vertex.block];
            for &phi in &data.phis {
                for (&arg, &pred) in func.args(phi).iter().zip(&data.preds) {
                    if self.reaches(pred) && !self.dominates(self.def_blocks[arg], self.numbers[pred]) {
                        return fail(phi, arg);
                    }
                }
            }
        }
        Ok(())
    }
}
