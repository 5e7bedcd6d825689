//! Puts variables in SSA form (Cytron et al., "Efficiently Computing Static Single Assignment Form and the Control
//! Dependence Graph").
//!
//! A variable whose first access is a write that dominates all the others gets phis only below that write, so a
//! temporary of an inner loop costs nothing in the loops around it. Linear in the accesses, frontiers and phis.

use smallvec::SmallVec;
use wavec_base::{IdVec, define_id};
use wavec_ir::{Block, Cursor, Dominators, Function, Inst, Op, Type, Value};

define_id!(pub struct Variable, "variable");

#[derive(Clone, Copy)]
struct VariableData {
    ty: Type,
    /// The last block seen to write it, and the head of its list in `writes`.
    last_write: Option<(Block, u32)>,
    scope: Scope,
    /// Some block reads it before writing it.
    crosses_blocks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Untouched,
    Below(Block),
    Everywhere,
}

/// What each variable holds at the place that the renaming has reached.
#[derive(Default)]
pub struct Contents {
    values: IdVec<Variable, Value>,
    /// An `Undef` of each variable's type.
    undefined: IdVec<Variable, Value>,
    undo: Vec<(Variable, Value)>,
}

impl Contents {
    pub fn get(&self, variable: Variable) -> Value {
        self.values[variable]
    }

    pub fn forget(&mut self, variable: Variable) {
        self.set(variable, self.undefined[variable]);
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.undo.push((variable, std::mem::replace(&mut self.values[variable], value)));
    }
}

#[derive(Default)]
pub struct Ssa {
    variables: IdVec<Variable, VariableData>,
    /// Linked lists of the blocks that write each variable.
    writes: Vec<Option<(Block, u32)>>,
    frontiers: IdVec<Block, SmallVec<[Block; 2]>>,
    /// The last variable that each block got a phi for.
    marks: IdVec<Block, Option<Variable>>,
    phis: IdVec<Block, SmallVec<[(Variable, Value); 2]>>,
    phi_operands: IdVec<Block, [u32; 2]>,
    /// Each block's first child and next sibling in the dominator tree.
    tree: IdVec<Block, [Option<Block>; 2]>,
    contents: Contents,
}

impl Ssa {
    pub fn clear(&mut self) {
        self.variables.clear();
        self.writes.clear();
    }

    pub fn add_variable(&mut self, ty: Type) -> Variable {
        self.variables.add(VariableData { ty, last_write: None, scope: Scope::Untouched, crosses_blocks: false })
    }

    /// Accesses must be noted in block order. One that reads and writes is noted twice.
    pub fn note(&mut self, dominators: &Dominators, variable: Variable, block: Block, writes: bool) {
        let data = &mut self.variables[variable];
        if data.last_write.is_some_and(|(last, _)| last == block) {
            return;
        }
        data.scope = match data.scope {
            Scope::Untouched if writes => Scope::Below(block),
            Scope::Below(top) if dominators.dominates(top, block) => Scope::Below(top),
            _ => Scope::Everywhere,
        };
        data.crosses_blocks |= !writes;
        if writes {
            self.writes.push(data.last_write.replace((block, self.writes.len() as u32)));
        }
    }

    fn find_frontiers(&mut self, func: &Function, dominators: &Dominators) {
        self.frontiers.clear();
        self.frontiers.resize_with(func.blocks.len(), SmallVec::new);
        for (join, data) in func.blocks.pairs().filter(|(_, data)| data.preds.len() > 1) {
            for mut above in data.preds.iter().copied() {
                while Some(above) != dominators.parent(join) && self.frontiers[above].last() != Some(&join) {
                    self.frontiers[above].push(join);
                    above = dominators.parent(above).expect("the join's dominator lies above");
                }
            }
        }
    }

    fn place_phis(&mut self, func: &mut Function, dominators: &Dominators) {
        self.find_frontiers(func, dominators);
        self.marks.reset(func.blocks.len(), None);
        self.phis.clear();
        self.phis.resize_with(func.blocks.len(), SmallVec::new);
        let mut pending: SmallVec<[Block; 16]> = SmallVec::new();
        for (variable, data) in self.variables.pairs().filter(|(_, data)| data.crosses_blocks) {
            let writes = std::iter::successors(data.last_write, |&(_, index)| self.writes[index as usize]);
            pending.extend(writes.map(|(block, _)| block));
            while let Some(block) = pending.pop() {
                for &join in &self.frontiers[block] {
                    let is_in_scope =
                        !matches!(data.scope, Scope::Below(top) if top == join || !dominators.dominates(top, join));
                    if is_in_scope && self.marks[join].replace(variable) != Some(variable) {
                        let args: SmallVec<[Value; 4]> = smallvec::smallvec![Value::new(0); func[join].preds.len()];
                        let phi = Inst::new(Op::Phi, data.ty).at(func[func[join].insts[0]].pos);
                        self.phis[join].push((variable, func.append(join, phi, &args)));
                        pending.push(join);
                    }
                }
            }
        }
    }

    /// Lets `edit` replace each instruction, as [`Function::edit_each`] does, knowing what the variables hold there.
    pub fn rename(
        &mut self,
        func: &mut Function,
        dominators: &Dominators,
        mut edit: impl FnMut(&mut Cursor, &mut Contents, Value),
    ) {
        self.place_phis(func, dominators);
        func.find_phi_operands(&mut self.phi_operands);
        self.tree.reset(func.blocks.len(), [None; 2]);
        for block in func.blocks.ids().rev() {
            if let Some(parent) = dominators.parent(block) {
                self.tree[block][1] = self.tree[parent][0].replace(block);
            }
        }
        let contents = &mut self.contents;
        contents.undo.clear();
        contents.values.clear();
        for data in self.variables.iter() {
            let shared = contents.values.last().copied().filter(|&last| func.ty(last) == data.ty);
            contents.values.push(shared.unwrap_or_else(|| func.create(Inst::new(Op::Undef, data.ty), &[])));
        }
        contents.undefined.clone_from(&contents.values);
        let mut pending: SmallVec<[(Block, usize); 16]> = smallvec::smallvec![(Block::ENTRY, 0)];
        while let Some((block, inherited)) = pending.pop() {
            for (variable, value) in contents.undo.drain(inherited..).rev() {
                contents.values[variable] = value;
            }
            for &(variable, phi) in self.phis[block].iter() {
                contents.set(variable, phi);
            }
            func.edit_each(block, |cursor, value| edit(cursor, contents, value));
            for slot in 0..func[block].succs.len() {
                for &(variable, phi) in &self.phis[func[block].succs[slot]] {
                    func.args_mut(phi)[self.phi_operands[block][slot] as usize] = contents.get(variable);
                }
            }
            let [child, sibling] = self.tree[block];
            pending.extend(sibling.map(|sibling| (sibling, inherited)));
            pending.extend(child.map(|child| (child, contents.undo.len())));
        }
    }
}
