//! Moves matrix accumulators to AGPRs when the VGPRs cannot hold everything.
//!
//! Where there are AGPRs, they double the vector registers, but only matrix and memory instructions can name them.
//! Every other use needs a copy through a VGPR. So this pass groups the values that matrix instructions, phis and
//! splits pass to one another into *chains*, and moves a chain whole, so that it accumulates in place. [`Choice`] says
//! which chains move. Linear.

use wavec_base::{BitSet, IdVec, Span, UnionFind};
use wavec_isa::{Class as Unit, Files};
use wavec_mir::{Bank, Function, Inst, Opcode, Operand, Slice, Value};

use crate::constraints::has_ties;
use crate::split::{push_copy, set_slice};

/// Which chains to move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// Those whose copies would move at most a quarter of the dwords that their matrix instructions write.
    Cheap,
    All,
}

/// What one chain executes, weighted by loop depth.
#[derive(Clone, Copy, Default)]
struct ChainCost {
    matrix_dwords: u64,
    copied_dwords: u64,
}

#[derive(Default)]
pub struct AccumulatorMover {
    chains: UnionFind,
    costs: IdVec<Value, ChainCost>,
    /// The values that have just changed their bank.
    moved: BitSet,
    insts: Vec<Inst>,
}

pub fn is_matrix(inst: &Inst) -> bool {
    matches!(inst.op, Opcode::Isa(op) if op.info().class == Unit::Matrix)
}

/// The sources that must be in the bank of the defs.
fn bound_sources(inst: &Inst) -> std::ops::Range<usize> {
    match inst.op {
        Opcode::Phi | Opcode::Split => inst.src_range(),
        Opcode::Isa(op) if is_matrix(inst) => {
            let accumulator = inst.src_range().start + usize::from(op.info().tied.unwrap_or(2));
            accumulator..accumulator + 1
        }
        _ => 0..0,
    }
}

/// Whether an operand may be in AGPRs, whatever the bank of the others that are not bound to it.
fn takes_agprs(func: &Function, inst: &Inst, operand: usize) -> bool {
    let Opcode::Isa(op) = inst.op else {
        return matches!(inst.op, Opcode::Phi | Opcode::Copy | Opcode::Collect | Opcode::Split | Opcode::Undef);
    };
    let info = op.info();
    let ty = match operand.checked_sub(inst.src_range().start) {
        // The scales of an MFMA lie past the table's sources.
        Some(src) if src >= info.srcs.len() => return false,
        Some(src) => info.srcs[src],
        None => info.defs[operand - inst.def_range().start],
    };
    // All the data of a memory instruction must be in one bank.
    let is_lone_data = || info.defs.iter().chain(&info.srcs).filter(|ty| ty.files.has(Files::AGPR)).count() == 1;
    matches!(func.operands[operand], Operand::Value(_))
        && ty.files.has(Files::AGPR)
        && (is_matrix(inst) || (is_lone_data() && !has_ties(inst)))
}

impl AccumulatorMover {
    pub fn run(&mut self, func: &mut Function, choice: Choice) {
        self.find_chains(func);
        self.moved.reset(func.classes.len());
        let mut has_moved = false;
        for value in func.classes.ids() {
            let ChainCost { matrix_dwords, copied_dwords } = self.costs[Value::new(self.chains.find(value.index()))];
            let is_chosen = matrix_dwords > 0 && (choice == Choice::All || 4 * copied_dwords <= matrix_dwords);
            if is_chosen && func.classes[value].bank != Bank::Agpr {
                func.classes[value].bank = Bank::Agpr;
                has_moved |= self.moved.insert(value.index());
            }
        }
        if has_moved {
            self.add_copies(func);
        }
    }

    fn find_chains(&mut self, func: &Function) {
        self.chains.reset(func.classes.len());
        for inst in func.insts.iter().filter(|inst| !bound_sources(inst).is_empty()) {
            let operands = inst.def_range().chain(bound_sources(inst));
            let mut values = operands.filter_map(|operand| func.operands[operand].value());
            if let Some(first) = values.next() {
                for value in values {
                    self.chains.join(first.index(), value.index());
                }
            }
        }
        self.costs.reset(func.classes.len(), ChainCost::default());
        for (block, data) in func.blocks.pairs() {
            let frequency = 1 << (4 * data.loop_depth.min(8));
            for inst in func.insts_of(block) {
                for operand in inst.operand_range() {
                    let Some(slice) = func.operands[operand].slice() else { continue };
                    let cost = &mut self.costs[Value::new(self.chains.find(slice.value.index()))];
                    if is_matrix(inst) && operand == inst.def_range().start {
                        cost.matrix_dwords += frequency * u64::from(slice.dwords);
                    } else if !takes_agprs(func, inst, operand) {
                        cost.copied_dwords += frequency * u64::from(slice.dwords);
                    }
                }
            }
        }
    }

    fn add_copies(&mut self, func: &mut Function) {
        let old = std::mem::replace(&mut func.insts, std::mem::take(&mut self.insts));
        func.insts.clear();
        for block in func.blocks.ids() {
            let start = func.insts.len();
            for inst in &old[func.blocks[block].insts.range()] {
                for src in inst.src_range() {
                    if let Some((vgprs, agprs)) = replace_with_vgprs(func, inst, src, &self.moved) {
                        push_copy(func, inst, vgprs, agprs);
                    }
                }
                func.insts.push(*inst);
                for def in inst.def_range() {
                    if let Some((vgprs, agprs)) = replace_with_vgprs(func, inst, def, &self.moved) {
                        push_copy(func, inst, agprs, vgprs);
                    }
                }
            }
            func.blocks[block].insts = Span::new(start, func.insts.len());
        }
        self.insts = old;
    }
}

/// If an operand has moved to AGPRs but cannot be in them, replaces it with a new VGPR value. Returns the new slice and
/// the old one, for the caller to copy between.
fn replace_with_vgprs(func: &mut Function, inst: &Inst, operand: usize, moved: &BitSet) -> Option<(Slice, Slice)> {
    let slice = func.operands[operand].slice()?;
    if !moved.contains(slice.value.index()) || takes_agprs(func, inst, operand) {
        return None;
    }
    let vgprs = func.new_value(Bank::Vgpr, slice.dwords);
    set_slice(&mut func.operands[operand], vgprs);
    Some((vgprs, slice))
}
