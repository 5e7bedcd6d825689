//! Copies a function, rewriting each instruction that selection does not take. One walk, linear in its output.

use wavec_base::{IdVec, Result};
use wavec_ir::{Attributes, Block, DeadCode, Function, Inst, Op, Traits, Value};
use wavec_isa::Target;

use crate::legal::{is_held, is_legal};
use crate::rewrite::{Buffers, Rewriter, Values};

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub struct Legalizer {
    buffers: Buffers,
    tables: Tables,
    dead_code: DeadCode,
}

#[derive(Default)]
struct Tables {
    images: IdVec<Value, Option<Image>>,
    /// The first and the last of the new blocks that each block became.
    blocks: IdVec<Block, [Block; 2]>,
    /// Results that wait to be converted until the last result of their producer is in place.
    carried: Vec<(Value, Value)>,
}

/// What an old value became.
#[derive(Clone, Copy)]
struct Image {
    value: Value,
    /// It is no mere copy, so its users may fold anew.
    changed: bool,
}

impl Legalizer {
    /// Takes an ordered function without dead code, and leaves one that is legal too.
    pub fn apply(&mut self, func: &mut Function, target: Target, attributes: &Attributes) -> Result<()> {
        if func.placed_values().all(|value| is_legal(target, func, &func[value], func.args(value))) {
            return Ok(());
        }
        self.buffers.begin(attributes, func.insts.len());
        let rewriter = Rewriter::new(&mut self.buffers, target, attributes);
        Walk { old: func, rewriter, tables: &mut self.tables }.run();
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
    old: &'a Function,
    rewriter: Rewriter<'a>,
    tables: &'a mut Tables,
}

impl Walk<'_> {
    fn run(&mut self) {
        let old = self.old;
        self.tables.images.reset(old.insts.len(), None);
        self.tables.blocks.reset(1, [Block::ENTRY; 2]);
        for _ in 1..old.blocks.len() {
            self.tables.blocks.push([self.rewriter.builder().add_block(); 2]);
        }
        for block in old.blocks.ids() {
            self.block(block);
        }
        for (block, data) in old.blocks.pairs() {
            let blocks = &self.tables.blocks;
            self.rewriter.builder().func[blocks[block][0]].preds =
                data.preds.iter().map(|&pred| blocks[pred][1]).collect();
            for &phi in &data.phis {
                let args: Values = old.args(phi).iter().map(|&arg| self.image(arg).value).collect();
                let phi = self.image(phi).value;
                self.rewriter.fill_phi(phi, &args);
            }
        }
    }

    fn block(&mut self, block: Block) {
        let old = self.old;
        if block != Block::ENTRY {
            self.rewriter.builder().enter(self.tables.blocks[block][0]);
        }
        for &phi in &old[block].phis {
            let value = self.rewriter.empty_phi(old[phi]);
            self.tables.images[phi] = Some(Image { value, changed: false });
        }
        for &value in &old[block].insts {
            self.instruction(value);
        }
        let mut builder = self.rewriter.builder();
        let last = builder.current();
        self.tables.blocks[block][1] = last;
        for &succ in &old[block].succs {
            builder.func.add_edge(last, self.tables.blocks[succ][0]);
        }
    }

    #[inline]
    fn image(&mut self, value: Value) -> Image {
        self.tables.images[value].unwrap_or_else(|| {
            debug_assert!(self.old[value].traits().contains(Traits::FLOATING));
            let image = Image { value: self.rewriter.emit(self.old[value], &[]), changed: false };
            *self.tables.images[value].insert(image)
        })
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.old[value];
        if inst.op != Op::Result {
            while let Some((result, carrier)) = self.tables.carried.pop() {
                let value = self.rewriter.unloaded(self.old.ty(result), carrier);
                self.tables.images[result] = Some(Image { value, changed: true });
            }
        }
        let (mut args, mut changed) = (Values::new(), false);
        for &arg in self.old.args(value) {
            let image = self.image(arg);
            args.push(image.value);
            changed |= image.changed;
        }
        if inst.op == Op::Result && !is_held(inst.ty) {
            self.tables.carried.push((value, self.rewriter.carried_result(inst, args[0])));
            return;
        }
        self.tables.images[value] = Some(self.rewrite(inst, &args, changed));
    }

    fn rewrite(&mut self, inst: Inst, args: &[Value], operands_changed: bool) -> Image {
        let mut builder = self.rewriter.builder();
        if !is_legal(self.rewriter.target, &builder.func, &inst, args) {
            builder.pos = inst.pos;
            drop(builder);
            return Image { value: self.rewriter.expand(inst, args), changed: true };
        }
        // The optimizer has folded and numbered the rest. Expansions extract lanes too, and should find their twins.
        if operands_changed && inst.ty != wavec_ir::Type::VOID || inst.op == Op::Extract {
            builder.pos = inst.pos;
            let next = builder.func.insts.next_id();
            let value = builder.emit(inst, args);
            let is_copy = value == next && builder.func.op(value) == inst.op;
            return Image { value, changed: !is_copy || matches!(inst.op, Op::Bitcast | Op::Vector | Op::Trunc) };
        }
        let block = builder.current();
        Image { value: builder.func.append(block, inst, args), changed: false }
    }
}
