//! Rewrites a function once: folds, value numbering, load forwarding, dead stores, branch folding, short branches to
//! selects, and dead code. Linear in what it writes.

use wavec_base::IdVec;
use wavec_ir::{
    Access, Block, DeadCode, Function, Inst, Intrinsic, Known, Linkage, Loops, Op, Space, Traits, Type, Value,
};

use super::idioms;
use crate::Subject;
use crate::edit::is_plain_bytes;
use crate::memory::alias::{Extent, Footprint, Regions};
use crate::memory::forward::Forwarding;
use crate::rewrite::{Rewriter, Step, Values};

/// No access gains from more.
const MOST_ALIGN: u32 = 16;

#[derive(Default)]
pub struct Simplifier {
    pub rewriter: Rewriter,
    /// Its counts are of the function that was simplified last.
    pub dead_code: DeadCode,
    memory: Forwarding,
    loops: Loops,
    /// By header, the regions that each loop may change. Empty until it is needed.
    changes: IdVec<Block, Regions>,
}

impl Simplifier {
    /// Copies blocks as `steps` say. `special` may build the copy of an instruction in its own way.
    pub fn run(
        &mut self,
        func: &mut Function,
        subject: &Subject,
        steps: &[Step],
        mut special: impl FnMut(&mut Rewriter, &Function, Value) -> Option<Value>,
    ) {
        let old = &*func;
        let copied = |step: &Step| if let Step::Copy { block, .. } = *step { old[block].insts.len() } else { 0 };
        self.rewriter.begin(old, subject.attributes, steps.iter().map(copied).sum());
        self.rewriter.flattens = subject.settings.optimize;
        self.memory.clear();
        self.changes.clear();
        self.assume_alignments(old, subject);
        for &step in steps {
            let (block, opens_loop, taken) = match step {
                Step::Copy { block, opens_loop, taken } => (block, opens_loop, taken),
                Step::Seal(header) => {
                    self.rewriter.seal(old, header);
                    continue;
                }
            };
            if !self.rewriter.open(old, block, opens_loop) {
                continue;
            }
            if opens_loop {
                let changed = self.changed_in_loop(old, block);
                self.memory.enter_loop(changed);
            }
            let insts = &old[block].insts;
            for &value in &insts[..insts.len() - 1] {
                self.rewriter.builder.pos = old[value].pos;
                let copy = match special(&mut self.rewriter, old, value) {
                    Some(copy) => copy,
                    None if is_narrowing(old, value) && subject.is_lowered && subject.settings.optimize => {
                        let is_single = |value| self.dead_code.uses(value) == 1;
                        self.rewriter.low_dword(old, old.arg(value, 0), is_single)
                    }
                    None if idioms::may_fold(&old[value]) => self.copy_idiom(old, value),
                    None if old[value].traits().is_pure() && old.op(value) != Op::Intrinsic => {
                        self.rewriter.copy(old, value)
                    }
                    None => self.copy_other(old, subject, value),
                };
                self.rewriter.set(value, copy);
            }
            self.rewriter.close(old, block, taken);
        }
        self.rewriter.builder.finish_into(func);
        self.dead_code.remove(func);
    }

    fn assume_alignments(&mut self, old: &Function, subject: &Subject) {
        for (value, inst) in old.insts.pairs().filter(|(_, inst)| matches!(inst.op, Op::Param | Op::Symbol)) {
            let align = match inst.op {
                Op::Param if subject.is_lowered => None,
                Op::Param => subject.param(inst).align,
                _ => subject.variable(inst).map(|variable| variable.align),
            };
            if let Some(align @ 2..) = align.filter(|_| inst.ty.is_pointer() && Known::tracks(inst.ty)) {
                let copy = self.rewriter.get(old, value);
                self.rewriter.builder.assume(copy, Known::bounded(inst.ty, u64::MAX, align.ilog2()));
            }
        }
    }

    /// What the loop of `header` may change.
    fn changed_in_loop(&mut self, old: &Function, header: Block) -> Regions {
        if self.changes.is_empty() {
            self.loops.compute(old);
            self.changes.reset(old.blocks.len(), Regions::NONE);
            for &block in self.loops.nested_order().iter().rev() {
                let Some(id) = self.loops.innermost(block) else { continue };
                let changes = old[block].insts.iter().filter_map(|&value| Footprint::changed_by(old, value));
                let own = self.loops[id].header;
                self.changes[own] = changes.fold(self.changes[own], |all, change| all.union(change.regions));
                if let Some(outer) = self.loops[id].parent.filter(|_| block == own).map(|id| self.loops[id].header) {
                    self.changes[outer] = self.changes[outer].union(self.changes[own]);
                }
            }
        }
        self.changes[header]
    }

    fn copy_idiom(&mut self, old: &Function, value: Value) -> Value {
        let mut args = [value; 3];
        let args = &mut args[..old.args(value).len()];
        args.iter_mut().zip(old.args(value)).for_each(|(copy, &arg)| *copy = self.rewriter.get(old, arg));
        let builder = &mut self.rewriter.builder;
        idioms::fold(builder, &old[value], args).unwrap_or_else(|| builder.emit(old[value], args))
    }

    fn copy_other(&mut self, old: &Function, subject: &Subject, value: Value) -> Value {
        let inst = old[value];
        match inst.op {
            Op::Load | Op::Store if inst.access().is_simple() && subject.settings.optimize => {
                let pointer = self.rewriter.get(old, old.arg(value, 0));
                let bytes = old.ty(*old.args(value).get(1).unwrap_or(&value)).bytes();
                let inst = self.with_known_alignment(inst, pointer, bytes);
                if inst.op == Op::Store {
                    let mut stored = self.rewriter.get(old, old.arg(value, 1));
                    if old.ty(old.arg(value, 1)) == Type::I1 {
                        stored = self.rewriter.builder.cast(Op::ZExt, Type::I8, stored);
                    }
                    self.memory.store(&mut self.rewriter.builder, inst, pointer, stored);
                    return stored;
                }
                // A lone bit takes a byte in memory, and as bytes its accesses can merge.
                let ty = if inst.ty == Type::I1 { Type::I8 } else { inst.ty };
                let inst = if ty == inst.ty {
                    inst
                } else {
                    inst.with_imm(Access { leading_zeros: 0, ..inst.access() }.pack())
                };
                let loaded = self.constant_at(subject, pointer, ty);
                let loaded =
                    loaded.unwrap_or_else(|| self.memory.load(&mut self.rewriter.builder, inst.with_type(ty), pointer));
                self.rewriter.builder.cast(Op::Trunc, inst.ty, loaded)
            }
            Op::Intrinsic if inst.intrinsic() == Intrinsic::WavefrontSize => {
                self.rewriter.builder.i32(subject.settings.target.wave_size())
            }
            _ => {
                let copy = self.rewriter.copy(old, value);
                if inst.traits().intersects(Traits::READS | Traits::WRITES) {
                    self.memory.other(&self.rewriter.builder, copy);
                }
                copy
            }
        }
    }

    fn with_known_alignment(&mut self, inst: Inst, pointer: Value, bytes: u32) -> Inst {
        let (access, ty) = (inst.access(), self.rewriter.builder.ty(pointer));
        // Only LDS instructions ask for more than a dword.
        let wanted = if ty.space() == Some(Space::LOCAL) { bytes.min(MOST_ALIGN) } else { 4 };
        if access.align >= wanted || !Known::tracks(ty) {
            return inst;
        }
        let known = 1 << self.rewriter.builder.known(pointer).trailing_zeros().min(MOST_ALIGN.ilog2());
        inst.with_imm(Access { align: access.align.max(known), ..access }.pack())
    }

    /// What a load finds in a constant variable.
    fn constant_at(&mut self, subject: &Subject, pointer: Value, ty: Type) -> Option<Value> {
        let builder = &mut self.rewriter.builder;
        let extent = Extent::new(&builder.func, pointer, ty);
        let base = Some(&builder.func[extent.base]).filter(|base| base.op == Op::Symbol)?;
        let variable = subject.variable(base).filter(|variable| variable.read_only)?;
        let init = variable.init.as_ref().filter(|init| init.pointers.is_empty())?;
        let start = usize::try_from(extent.offset).ok().filter(|_| extent.end() as u64 <= variable.bytes)?;
        if subject.module.symbols[base.symbol()].linkage == Linkage::Weak
            || !is_plain_bytes(ty)
            || ty.element_bits() > 64
        {
            return None;
        }
        let size = ty.element().bytes() as usize;
        let lanes = (start..start + ty.bytes() as usize).step_by(size).map(|at| {
            let bits =
                (at..at + size).rev().fold(0, |high, at| high << 8 | u64::from(*init.data.get(at).unwrap_or(&0)));
            builder.constant(ty.element(), bits)
        });
        let lanes: Values = lanes.collect();
        Some(builder.vector(&lanes))
    }
}

fn is_narrowing(func: &Function, value: Value) -> bool {
    func.op(value) == Op::Trunc && func.ty(value) == Type::I32 && func.ty(func.arg(value, 0)) == Type::I64
}
