//! Lowers a block's phis and body, and passes values along its edges.
//!
//! An `i1` that lanes bring by different edges or in different iterations travels as 0 or 1 in a VGPR, where each lane
//! writes only its own; elsewhere it stays a mask.

use smallvec::smallvec;
use wavec_base::Result;
use wavec_ir::{Block, Op as IrOp, Type, Value};
use wavec_isa::Op;
use wavec_mir::{self as mir, Bank, BlockData, BlockKind, Inst, Opcode, Operand};

use super::places::Dwords;
use super::{Lowering, Place};
use wavec_prepare::Spread;
use wavec_prepare::loop_entries;

/// How many dwords of phis are set before a branch. The wave usually runs both sides of a divergent one anyway.
const EARLY_DIVERGENT: u32 = 32;
const EARLY_UNIFORM: u32 = 4;

pub(super) struct OpenLoop {
    pub preheader: mir::Block,
    /// Values before this one are defined outside the loop.
    pub first_value: mir::Value,
    pub hoisted_sgprs: u32,
    pub hoisted_vgprs: u32,
    pub hoisted_tuple_dwords: u32,
}

impl Lowering<'_> {
    #[inline]
    pub fn current_block(&self) -> mir::Block {
        mir::Block::new(self.mir.blocks.len() - 1)
    }

    /// Each block's instructions run up to the start of the next.
    pub fn start_block(&mut self, kind: BlockKind, loop_depth: u32) -> mir::Block {
        self.mir.blocks.add(BlockData::empty(kind, self.mir.insts.len(), loop_depth))
    }

    pub fn set_branch(&mut self, op: Op) {
        let block = self.current_block();
        self.mir.blocks[block].branch = Some(op);
    }

    pub fn mask_phi(&mut self, masks: &[Operand]) -> (Operand, Inst) {
        let mask = self.new_value(Bank::Sgpr, self.target.mask_dwords().into());
        self.push(Inst::new(Opcode::Phi), &[mask], masks);
        (mask, *self.mir.insts.last().expect("the phi was just appended"))
    }

    pub fn block_body(&mut self, block: Block) -> Result<()> {
        let func = self.func;
        self.block = block;
        let body = self.current_block();
        self.tables.bodies.push(body);
        self.tables.unpaired.clear();
        if block == Block::ENTRY {
            self.enter_function()?;
        }
        self.receive_phis(block);
        for (index, &value) in func[block].insts.iter().enumerate() {
            self.tables.cursor = index;
            self.instruction(value)?;
        }
        for &succ in &func[block].succs {
            let first_value = self.mir.classes.next_id();
            self.pass_phis(block, succ);
            if succ <= block {
                self.tables.loops.pop();
            } else if loop_entries(func, succ).is_some() {
                let preheader = self.current_block();
                self.tables.loops.push(OpenLoop {
                    preheader,
                    first_value,
                    hoisted_sgprs: 0,
                    hoisted_vgprs: 0,
                    hoisted_tuple_dwords: 0,
                });
            }
        }
        Ok(())
    }

    fn travels_as_number(&self, block: Block, phi: Value) -> bool {
        self.func.ty(phi) == Type::I1 && self.uniformity.mixes_lanes(self.func, block)
    }

    fn receive_phis(&mut self, block: Block) {
        let data = &self.func[block];
        if data.preds.len() > 1 {
            for phi in &data.phis {
                self.mir.insts.push(self.tables.phis[phi]);
            }
        }
        for &phi in &data.phis {
            if self.travels_as_number(block, phi) {
                let number = self.word(phi);
                let mask = self.valu(Op::v_cmp_ne_u32, &[Operand::Const(0), number]);
                self.define(phi, mask);
            }
        }
    }

    fn pass_phis(&mut self, from: Block, to: Block) {
        let func = self.func;
        let is_join = func[to].preds.len() > 1;
        let slot = if is_join { self.tables.pred_slots[from] as usize } else { 0 };
        let edge = self.tables.edges_lowered[to] as usize;
        self.tables.edges_lowered[to] += 1;
        let branch = self.early_home(from, to).filter(|_| is_join);
        for &phi in &func[to].phis {
            let (arg, ty) = (func.arg(phi, slot), func.ty(phi));
            let as_number = self.travels_as_number(to, phi);
            let scalar = if ty == Type::I1 { !as_number } else { self.uniformity.spread(phi) == Spread::Scalar };
            let bank = if scalar { Bank::Sgpr } else { Bank::Vgpr };
            let dwords = if as_number { 1 } else { self.dwords_in(ty) };

            if !is_join && !as_number && (!self.uniformity.is_deferred(to) || self.survives_loop(arg)) {
                let place = self.place(arg);
                self.set_place(phi, place);
                continue;
            }
            let source = match branch.and_then(|branch| self.set_before(branch, arg, bank, dwords)) {
                Some(source) => source,
                None if as_number => self.mask_as_number(arg, 1),
                None => self.phi_source(arg, bank, dwords),
            };
            if !is_join {
                self.define(phi, source);
                continue;
            }
            if edge == 0 {
                let def = self.new_value(bank, dwords);
                let inst = self.mir.with_operands(Inst::new(Opcode::Phi), &[def], &[]);
                let src_count = func[to].preds.len();
                self.mir.operands.extend(std::iter::repeat_n(Operand::None, src_count));
                self.tables.phis.insert(phi, Inst { src_count: src_count as u32, pos: func[phi].pos, ..inst });
                self.define(phi, def);
            }
            self.mir.srcs_mut(&self.tables.phis[&phi])[edge] = source;
        }
    }

    /// The block that branches to `edge`, if that only stands for an edge whose moves are better done beforehand.
    fn early_home(&self, edge: Block, to: Block) -> Option<mir::Block> {
        let (func, structure) = (self.func, self.structure);
        let &[branch] = &func[edge].preds[..] else { return None };
        let bare = func[edge].insts.len() == 1 && func[edge].phis.is_empty();
        let same_loop = [edge, to].iter().all(|&each| structure.header(each) == structure.header(branch));
        let most = if self.uniformity.branch_diverges(func, branch) { EARLY_DIVERGENT } else { EARLY_UNIFORM };
        let few = || func[to].phis.iter().map(|&phi| func.ty(phi).dwords()).sum::<u32>() <= most;
        (bare && same_loop && few()).then(|| self.tables.bodies[branch])
    }

    /// A phi source that needs a move anyway, moved before the branch. That leaves an `if` with no `else` to run, and
    /// no write that must wait for the other side's loads.
    fn set_before(&mut self, branch: mir::Block, value: Value, bank: Bank, dwords: u32) -> Option<Operand> {
        let inst = &self.func[value];
        let sources: Dwords = match (inst.op, self.tables.places[value]) {
            (IrOp::Const, _) if inst.ty == Type::I1 && bank == Bank::Vgpr => smallvec![Operand::Const(inst.bits())],
            (IrOp::Const, _) => self.dwords(value),
            (_, Place::Whole(_) | Place::Pieces(_)) if inst.ty != Type::I1 && bank == Bank::Vgpr => self.dwords(value),
            _ => return None,
        };
        if !self.all_scalar(&sources) || sources.iter().all(|&source| source == Operand::None) {
            return None;
        }
        let def = self.new_value(bank, dwords);
        let op = if dwords == 1 { Opcode::Copy } else { Opcode::Collect };
        let inst = self.mir.with_operands(Inst { pos: self.pos, ..Inst::new(op) }, &[def], &sources);
        self.tables.hoisted.push((branch, inst));
        Some(def)
    }

    /// Whether each lane keeps its own copy, which later iterations of other lanes leave alone.
    fn survives_loop(&mut self, value: Value) -> bool {
        let own = |lower: &Self, dword| matches!(dword, Operand::Const(_) | Operand::None) || lower.is_vector(dword);
        match self.place(value) {
            Place::Whole(operand) => own(self, operand),
            Place::Field(field) => own(self, field.dword),
            Place::Pieces(span) => self.tables.pieces[span.range()].iter().all(|&dword| own(self, dword)),
            Place::Stack(..) | Place::Unset => false,
        }
    }

    /// Never a shared copy: the phi is free to take over its register.
    fn phi_source(&mut self, value: Value, bank: Bank, dwords: u32) -> Operand {
        let whole = match self.place(value) {
            Place::Pieces(_) => {
                let pieces = self.dwords(value);
                return self.collect(&pieces, bank);
            }
            _ => self.operand(value),
        };
        match whole {
            Operand::Const(_) | Operand::None => whole,
            Operand::Value(slice) if self.mir.classes[slice.value].bank == bank => whole,
            _ if bank == Bank::Sgpr => self.in_bank(whole, dwords, bank),
            _ => {
                let copy = self.new_value(bank, dwords);
                self.push(Inst::new(Opcode::Copy), &[copy], &[whole]);
                copy
            }
        }
    }
}
