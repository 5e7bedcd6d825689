//! Rewrites a function once: folds, value numbering, load forwarding, dead stores, branch folding, short branches to
//! selects, and dead code. Linear in what it writes.

use wavec_base::IdVec;
use wavec_ir::{
    Access, Block, Build, Change, DeadCode, Function, Inst, Intrinsic, KnownBits, Linkage, Loops, Op, Space, Traits,
    Type, Value,
};

use crate::bytes::is_plain_bytes;
use crate::memory::alias::{Extent, Footprint, Regions};
use crate::memory::forward::Forwarding;
use crate::rebuild::{Rebuilder, Step, Values, plain_steps};
use crate::{Body, Context, idioms};

/// No access gains from more.
const MAX_ALIGN: u32 = 16;

#[derive(Default)]
pub struct Simplifier {
    pub rebuilder: Rebuilder,
    /// Its counts are of the function that was simplified last.
    pub dead_code: DeadCode,
    memory: Forwarding,
    pub(crate) steps: Vec<Step>,
    /// By header, the regions that each loop may change. Empty until it is needed.
    changes: IdVec<Block, Regions>,
}

impl Simplifier {
    /// Copies each block once. `special` may build the copy of an instruction in its own way.
    pub fn run(
        &mut self,
        body: &mut Body,
        context: &Context,
        special: impl FnMut(&mut Rebuilder, &Function, Value) -> Option<Value>,
    ) {
        plain_steps(&body.func, &mut self.steps);
        self.run_steps(body, context, special);
    }

    /// Copies blocks as [`Simplifier::steps`] say.
    pub(crate) fn run_steps(
        &mut self,
        body: &mut Body,
        context: &Context,
        mut special: impl FnMut(&mut Rebuilder, &Function, Value) -> Option<Value>,
    ) {
        let (old, steps) = (&body.func, std::mem::take(&mut self.steps));
        let copied = |step: &Step| if let Step::Copy { block, .. } = *step { old[block].insts.len() } else { 0 };
        self.rebuilder.begin(old, context.attributes, steps.iter().map(copied).sum());
        self.rebuilder.flattens = context.settings.optimize;
        self.memory.clear();
        self.changes.clear();
        self.assume_alignments(old, context);
        for &step in &steps {
            let (block, opens_loop, taken) = match step {
                Step::Copy { block, opens_loop, taken } => (block, opens_loop, taken),
                Step::Seal(header) => {
                    self.rebuilder.seal(old, header);
                    continue;
                }
            };
            if !self.rebuilder.open(old, block, opens_loop) {
                continue;
            }
            if opens_loop {
                let changed = self.changed_in_loop(old, body.analyses.loops(old), block);
                self.memory.enter_loop(changed);
            }
            let insts = &old[block].insts;
            for &value in &insts[..insts.len() - 1] {
                self.rebuilder.builder.pos = old[value].pos;
                let copy = match special(&mut self.rebuilder, old, value) {
                    Some(copy) => copy,
                    None if is_narrowing(old, value) && context.is_abi_applied && context.settings.optimize => {
                        let is_single = |value| self.dead_code.uses(value) == 1;
                        self.rebuilder.low_dword(old, old.arg(value, 0), is_single)
                    }
                    None if idioms::may_fold(&old[value]) => self.copy_idiom(old, value),
                    None if old[value].traits().is_pure() && old.op(value) != Op::Intrinsic => {
                        self.rebuilder.copy(old, value)
                    }
                    None => self.copy_other(old, context, value),
                };
                self.rebuilder.set(value, copy);
            }
            self.rebuilder.close(old, block, taken);
        }
        self.steps = steps;
        self.rebuilder.builder.finish_into(&mut body.func);
        self.dead_code.remove(&mut body.func);
        body.analyses.invalidate(Change::ControlFlow);
    }

    fn assume_alignments(&mut self, old: &Function, context: &Context) {
        for (value, inst) in old.insts.pairs().filter(|(_, inst)| matches!(inst.op, Op::Param | Op::Symbol)) {
            let align = match inst.op {
                Op::Param if context.is_abi_applied => None,
                Op::Param => context.param(inst).align,
                _ => context.variable(inst).map(|variable| variable.align),
            };
            if let Some(align @ 2..) = align.filter(|_| inst.ty.is_pointer() && KnownBits::tracks(inst.ty)) {
                let copy = self.rebuilder.get(old, value);
                self.rebuilder.builder.assume(copy, KnownBits::bounded(inst.ty, u64::MAX, align.ilog2()));
            }
        }
    }

    /// What the loop of `header` may change.
    fn changed_in_loop(&mut self, old: &Function, loops: &Loops, header: Block) -> Regions {
        if self.changes.is_empty() {
            self.changes.reset(old.blocks.len(), Regions::NONE);
            for &block in loops.nested_order().iter().rev() {
                let Some(id) = loops.innermost(block) else { continue };
                let changes = old[block].insts.iter().filter_map(|&value| Footprint::changed_by(old, value));
                let own = loops[id].header;
                self.changes[own] = changes.fold(self.changes[own], |all, change| all.union(change.regions));
                if let Some(outer) = loops[id].parent.filter(|_| block == own).map(|id| loops[id].header) {
                    self.changes[outer] = self.changes[outer].union(self.changes[own]);
                }
            }
        }
        self.changes[header]
    }

    fn copy_idiom(&mut self, old: &Function, value: Value) -> Value {
        let mut args = [value; 3];
        let args = &mut args[..old.args(value).len()];
        for (copy, &arg) in args.iter_mut().zip(old.args(value)) {
            *copy = self.rebuilder.get(old, arg);
        }
        let builder = &mut self.rebuilder.builder;
        idioms::fold(builder, &old[value], args).unwrap_or_else(|| builder.emit(old[value], args))
    }

    fn copy_other(&mut self, old: &Function, context: &Context, value: Value) -> Value {
        let inst = old[value];
        match inst.op {
            Op::Load | Op::Store if inst.access().is_simple() && context.settings.optimize => {
                let pointer = self.rebuilder.get(old, old.arg(value, 0));
                let bytes = old.ty(*old.args(value).get(1).unwrap_or(&value)).bytes();
                let inst = self.with_known_alignment(inst, pointer, bytes);
                if inst.op == Op::Store {
                    let mut stored = self.rebuilder.get(old, old.arg(value, 1));
                    if old.ty(old.arg(value, 1)) == Type::I1 {
                        stored = self.rebuilder.builder.cast(Op::ZExt, Type::I8, stored);
                    }
                    self.memory.store(&mut self.rebuilder.builder, inst, pointer, stored);
                    return stored;
                }
                // A lone bit takes a byte in memory, and as bytes its accesses can merge.
                let ty = if inst.ty == Type::I1 { Type::I8 } else { inst.ty };
                let inst =
                    if ty == inst.ty { inst } else { inst.with_access(Access { leading_zeros: 0, ..inst.access() }) };
                let loaded = self.constant_at(context, pointer, ty);
                let loaded = loaded
                    .unwrap_or_else(|| self.memory.load(&mut self.rebuilder.builder, inst.with_type(ty), pointer));
                self.rebuilder.builder.cast(Op::Trunc, inst.ty, loaded)
            }
            Op::Intrinsic if inst.intrinsic() == Intrinsic::WavefrontSize => {
                self.rebuilder.builder.i32(context.settings.target.wave_size())
            }
            _ => {
                let copy = self.rebuilder.copy(old, value);
                if inst.traits().intersects(Traits::READS | Traits::WRITES) {
                    self.memory.other(&self.rebuilder.builder, copy);
                }
                copy
            }
        }
    }

    fn with_known_alignment(&mut self, inst: Inst, pointer: Value, bytes: u32) -> Inst {
        let (access, ty) = (inst.access(), self.rebuilder.builder.ty(pointer));
        // Only LDS instructions ask for more than a dword.
        let wanted = if ty.space() == Some(Space::LOCAL) { bytes.min(MAX_ALIGN) } else { 4 };
        if access.align >= wanted || !KnownBits::tracks(ty) {
            return inst;
        }
        let known = 1 << self.rebuilder.builder.known(pointer).trailing_zeros().min(MAX_ALIGN.ilog2());
        inst.with_access(Access { align: access.align.max(known), ..access })
    }

    /// What a load finds in a constant variable.
    fn constant_at(&mut self, context: &Context, pointer: Value, ty: Type) -> Option<Value> {
        let builder = &mut self.rebuilder.builder;
        let extent = Extent::new(&builder.func, pointer, ty);
        let base = Some(&builder.func[extent.base]).filter(|base| base.op == Op::Symbol)?;
        let variable = context.variable(base).filter(|variable| variable.read_only)?;
        let init = variable.init.as_ref().filter(|init| init.pointers.is_empty())?;
        let start = usize::try_from(extent.offset).ok().filter(|_| extent.end() as u64 <= variable.bytes)?;
        if context.module.symbols[base.symbol()].linkage == Linkage::Weak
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
