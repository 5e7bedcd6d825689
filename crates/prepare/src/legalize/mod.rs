//! Replaces each instruction that selection does not take, in place. One walk, linear in its output.

mod expand;
mod freeze;
mod growth;
mod legal;

use wavec_base::{IdVec, Result};
use wavec_ir::{Attributes, Block, Build, DeadCode, Function, Op, Value};
use wavec_isa::Target;

use expand::{Buffers, Rewriter, Values};
use freeze::define_frozen_undefs;
pub use growth::check_growth;
use legal::{is_held, is_legal};

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub struct Legalizer {
    buffers: Buffers,
    tables: Tables,
    dead_code: DeadCode,
}

#[derive(Default)]
struct Tables {
    fates: IdVec<Value, Fate>,
    /// What the block at hand held.
    insts: Vec<Value>,
    phis: Vec<Value>,
    /// Results that wait to be converted until the last result of their producer is in place.
    carried: Vec<(Value, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Illegal,
    /// By a copy with other operands, which gives its users nothing new to fold.
    Renamed(Value),
    Replaced(Value),
}

impl Legalizer {
    /// Takes an ordered function without dead code, and leaves one that is legal too.
    pub fn apply(&mut self, func: &mut Function, target: Target, attributes: &Attributes) -> Result<()> {
        self.replace_illegal(func, target, attributes)?;
        if func.insts.iter().any(|inst| inst.op == Op::Freeze) {
            define_frozen_undefs(func);
        }
        Ok(())
    }

    fn replace_illegal(&mut self, func: &mut Function, target: Target, attributes: &Attributes) -> Result<()> {
        let fates = &mut self.tables.fates;
        fates.clear();
        for value in func.placed_values().filter(|&value| !is_legal(target, func, &func[value], func.args(value))) {
            fates.resize(func.insts.len(), Fate::Stays);
            fates[value] = Fate::Illegal;
        }
        if fates.is_empty() {
            return Ok(());
        }
        self.buffers.adopt(func, attributes);
        Walk { rewriter: Rewriter::new(&mut self.buffers, target, attributes), tables: &mut self.tables }.run();
        self.buffers.finish_into(func)?;
        self.dead_code.remove(func);
        debug_assert_eq!(first_illegal(func, target), None);
        Ok(())
    }
}

fn first_illegal(func: &Function, target: Target) -> Option<String> {
    let mut others = func.placed_values().filter(|&value| !matches!(func.op(value), Op::AtomicRmw | Op::CmpXchg));
    others.find(|&value| !is_legal(target, func, &func[value], func.args(value))).map(|value| func.describe(value))
}

struct Walk<'a> {
    rewriter: Rewriter<'a>,
    tables: &'a mut Tables,
}

impl Walk<'_> {
    fn run(&mut self) {
        let first_new = self.rewriter.builder().func.blocks.next_id();
        for block in (0..first_new.index()).map(Block::new) {
            self.rewriter.builder().enter_adopted(block, first_new);
            self.split_phis(block);
            self.block(block);
        }
        while let Some(phi) = self.tables.phis.pop() {
            let args = self.operands(phi);
            self.rewriter.fill_phi(self.image(phi), &args);
        }
    }

    fn split_phis(&mut self, block: Block) {
        let phis = std::mem::take(&mut self.rewriter.builder().func[block].phis);
        for &phi in &phis {
            if self.tables.fates[phi] == Fate::Illegal {
                let inst = self.rewriter.builder().func[phi];
                self.tables.fates[phi] = Fate::Replaced(self.rewriter.empty_phi(inst));
            } else {
                self.rewriter.builder().func[block].phis.push(phi);
            }
        }
        self.tables.phis.extend(phis);
    }

    fn block(&mut self, block: Block) {
        let mut builder = self.rewriter.builder();
        let data = &mut builder.func[block];
        self.tables.insts.clear();
        self.tables.insts.extend_from_slice(&data.insts);
        data.insts.clear();
        let succs = std::mem::take(&mut data.succs);

        for index in 0..self.tables.insts.len() {
            let (value, fates) = (self.tables.insts[index], &self.tables.fates);
            let stays = |&value: &Value| fates[value] == Fate::Stays;
            if stays(&value) && builder.func.args(value).iter().all(stays) && self.tables.carried.is_empty() {
                let current = builder.current();
                builder.func[current].insts.push(value);
            } else {
                drop(builder);
                self.instruction(value);
                builder = self.rewriter.builder();
            }
        }

        let (last, func) = (builder.current(), &mut builder.func);
        for &succ in succs.iter().filter(|_| last != block) {
            let slot = func.pred_index(succ, block);
            func[succ].preds[slot] = last;
        }
        func[last].succs = succs;
    }

    fn image(&self, value: Value) -> Value {
        match self.tables.fates[value] {
            Fate::Renamed(image) | Fate::Replaced(image) => image,
            Fate::Stays | Fate::Illegal => value,
        }
    }

    /// What the operands have become. A constant that no register holds is split at its first use.
    fn operands(&mut self, value: Value) -> Values {
        let mut args = Values::from_slice(self.rewriter.builder().func.args(value));
        for arg in &mut args {
            if self.tables.fates[*arg] == Fate::Stays {
                let source = self.rewriter.builder().func[*arg];
                if !is_held(source.ty) {
                    self.tables.fates[*arg] = Fate::Replaced(self.rewriter.expand(source, &[]));
                }
            }
            *arg = self.image(*arg);
        }
        args
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.rewriter.builder().func[value];
        if inst.op != Op::Result {
            while let Some((result, carrier)) = self.tables.carried.pop() {
                let ty = self.rewriter.builder().ty(result);
                self.tables.fates[result] = Fate::Replaced(self.rewriter.unloaded(ty, carrier));
            }
        }
        self.rewriter.builder().pos = inst.pos;
        let args = self.operands(value);
        self.tables.fates[value] = match self.tables.fates[value] {
            Fate::Illegal if inst.op == Op::Result => {
                return self.tables.carried.push((value, self.rewriter.carried_result(inst, args[0])));
            }
            Fate::Illegal => Fate::Replaced(self.rewriter.expand(inst, &args)),
            _ => self.with_operands(value, &args),
        };
    }

    /// Puts a legal instruction back. The optimizer has folded it already, unless an operand was replaced.
    fn with_operands(&self, value: Value, args: &[Value]) -> Fate {
        let mut builder = self.rewriter.builder();
        let inst = builder.func[value];
        let is_replaced = |&arg: &Value| matches!(self.tables.fates[arg], Fate::Replaced(_));
        if inst.traits().is_pure() && builder.func.args(value).iter().any(is_replaced) {
            let next = builder.func.insts.next_id();
            let image = builder.emit(inst, args);
            let is_copy = image == next && builder.func.op(image) == inst.op;
            let shows_parts = matches!(inst.op, Op::Bitcast | Op::Vector | Op::Trunc);
            return if is_copy && !shows_parts { Fate::Renamed(image) } else { Fate::Replaced(image) };
        }
        let current = builder.current();
        builder.func.args_mut(value).copy_from_slice(args);
        builder.func[current].insts.push(value);
        Fate::Stays
    }
}
