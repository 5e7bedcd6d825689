//! Builds functions in the machine IR, and allocates them.

use wavec_base::Pos;
use wavec_isa::{self as isa, Op, Reg, Target};
use wavec_mir::{Bank, Block, BlockData, BlockKind, Budget, Code, Function, Inst, Opcode, Operand, Slice};
use wavec_regalloc::{Allocator, Settings};

pub struct Builder {
    pub target: Target,
    pub func: Function,
    /// The last lane block.
    pub lanes: Block,
}

pub fn part(whole: Operand, first: u8, dwords: u8) -> Operand {
    let slice = whole.slice().expect("only values have parts");
    Operand::Value(Slice { first: slice.first + first, dwords, ..slice })
}

pub fn fixed(operand: Operand, reg: Reg) -> Operand {
    Operand::Fixed(operand.slice().expect("only values can be fixed"), reg)
}

pub fn ops(code: &Code) -> Vec<Op> {
    code.insts.iter().map(|placed| placed.inst.op).collect()
}

pub fn count(code: &Code, prefixes: &[&str]) -> usize {
    ops(code).iter().filter(|op| prefixes.iter().any(|prefix| op.name().starts_with(prefix))).count()
}

impl Builder {
    pub fn new(processor: &str, vgprs: u32, sgprs: u32) -> Builder {
        let target = Target::parse(processor).unwrap();
        let budget = Budget { vgprs, sgprs, save_agprs: 0, max_waves: target.max_waves() };
        let mut builder = Builder { target, func: Function { budget, ..Function::default() }, lanes: Block::new(0) };
        if !target.has(isa::Feature::ArchitectedScratch) {
            builder.func.frame.scratch_resource = Some(Reg::sgpr(0));
            builder.func.frame.reserved.insert(Reg::sgpr(0), 4);
        }
        builder.block(BlockKind::Lane, &[], &[]);
        builder
    }

    /// A kernel with all the registers there are. Returns it with a scalar pointer and a lane's offset.
    pub fn kernel(processor: &str) -> (Builder, Operand, Operand) {
        let target = Target::parse(processor).unwrap();
        let mut builder = Builder::new(processor, target.addressable_vgprs(), target.addressable_sgprs());
        let [pointer, offset] = builder.entry([(Reg::sgpr(4), 2), (Reg::V0, 1)]);
        (builder, pointer, offset)
    }

    pub fn entry<const N: usize>(&mut self, regs: [(Reg, u8); N]) -> [Operand; N] {
        let values = regs.map(|(reg, dwords)| self.value(Bank::of(reg), dwords));
        let defs: Vec<_> = values.iter().zip(regs).map(|(&value, (reg, _))| fixed(value, reg)).collect();
        self.push(Inst::new(Opcode::Entry), &defs, &[]);
        values
    }

    pub fn current(&self) -> Block {
        Block::new(self.func.blocks.len() - 1)
    }

    pub fn block(&mut self, kind: BlockKind, linear: &[Block], logical: &[Block]) -> Block {
        let block = self.func.blocks.add(BlockData::empty(kind, self.func.insts.len(), 0));
        self.edges(linear, logical, block);
        if kind == BlockKind::Lane {
            self.lanes = block;
        }
        block
    }

    /// A lane block that follows these on both graphs.
    pub fn after(&mut self, preds: &[Block]) -> Block {
        self.block(BlockKind::Lane, preds, preds)
    }

    pub fn edges(&mut self, linear: &[Block], logical: &[Block], to: Block) {
        let blocks = &mut self.func.blocks;
        for &from in linear.iter() {
            blocks[from].linear_succs.push(to);
        }
        for &from in logical.iter() {
            blocks[from].logical_succs.push(to);
        }
        blocks[to].linear_preds.extend_from_slice(linear);
        blocks[to].logical_preds.extend_from_slice(logical);
    }

    /// Ends the current block with a uniform branch.
    pub fn branch(&mut self, on: Operand) -> Block {
        self.push(Inst::isa(Op::s_cmp_eq_u32), &[], &[on, Operand::Const(0)]);
        let block = self.current();
        self.func.blocks[block].branch = Some(Op::s_cbranch_scc1);
        block
    }

    pub fn value(&mut self, bank: Bank, dwords: u8) -> Operand {
        Operand::Value(self.func.new_value(bank, dwords))
    }

    pub fn push(&mut self, inst: Inst, defs: &[Operand], srcs: &[Operand]) -> Inst {
        // Positions count the instructions, so that a test can see how they were reordered.
        let inst = Inst { pos: Pos(self.func.insts.len() as u32 + 1), ..inst };
        let (inst, block) = (self.func.with_operands(inst, defs, srcs), self.current());
        self.func.insts.push(inst);
        self.func.blocks[block].insts.end += 1;
        inst
    }

    pub fn define(&mut self, inst: Inst, bank: Bank, dwords: u8, srcs: &[Operand]) -> Operand {
        let def = self.value(bank, dwords);
        self.push(inst, &[def], srcs);
        def
    }

    /// A real instruction with one result, of the class that the table gives.
    pub fn op(&mut self, op: Op, srcs: &[Operand]) -> Operand {
        let ty = op.info().defs[0];
        let bank = if ty.files.has(isa::Files::VGPR) { Bank::Vgpr } else { Bank::Sgpr };
        self.define(Inst::isa(op), bank, ty.dwords(self.target), srcs)
    }

    pub fn store(&mut self, pointer: Operand, offset: Operand, data: Operand) {
        let op = [Op::global_store_b32, Op::global_store_b64, Op::global_store_b96, Op::global_store_b128];
        self.push(Inst::isa(op[usize::from(data.dwords().unwrap()) - 1]), &[], &[offset, pointer, data]);
    }

    /// A loop that passes values from one iteration to the next. Returns their last ones.
    pub fn repeat(
        &mut self,
        initial: &[Operand],
        on: Operand,
        body: impl FnOnce(&mut Builder, &[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let header = self.after(&[self.current()]);
        let (mut phis, mut values) = (Vec::new(), Vec::new());
        for &source in initial {
            let slice = source.slice().unwrap();
            values.push(self.value(self.func.classes[slice.value].bank, slice.dwords));
            phis.push(self.push(Inst::new(Opcode::Phi), &values[values.len() - 1..], &[source, Operand::None]));
        }
        let next = body(self, &values);
        for (phi, &source) in phis.iter().zip(&next) {
            self.func.srcs_mut(phi)[1] = source;
        }
        let test = self.branch(on);
        let latch = self.after(&[test]);
        self.edges(&[latch], &[latch], header);
        for block in header.index()..=latch.index() {
            self.func.blocks[Block::new(block)].loop_depth += 1;
        }
        self.after(&[test]);
        next
    }

    pub fn try_allocate(mut self, results: &[Operand], optimize: bool) -> wavec_base::Result<Code> {
        self.push(Inst::new(Opcode::Return), &[], results);
        let (mut code, settings) = (Code::default(), Settings { target: self.target, optimize, verify: true });
        let mut allocator = Allocator::default();
        for pass in [Allocator::find_liveness, Allocator::schedule, Allocator::spill, Allocator::assign] {
            pass(&mut allocator, settings, &mut self.func)?;
        }
        allocator.expand(settings.target, &mut self.func, &mut code)?;
        for inst in code.insts.iter().map(|placed| placed.inst) {
            // Before RDNA only the short form, which is picked later, takes a literal.
            isa::check(self.target, &inst).or_else(|fault| {
                isa::check(self.target, &isa::Inst { form: isa::Form::E32, ..inst }).map_err(|_| fault)
            })?;
        }
        Ok(code)
    }

    pub fn allocate(self) -> Code {
        self.try_allocate(&[], true).unwrap()
    }
}
