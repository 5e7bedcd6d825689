//! Packs two 16-bit values for free, by having what makes the second write the high half of the first's register.

use wavec_ir::{Op as IrOp, Value};
use wavec_isa::{Class, Feature, Form, Generation, Mods, Op, SdwaSel, SdwaUnused};
use wavec_mir::{Bank, Inst, InstFlags, Opcode, Operand};

use super::places::Dwords;
use super::{Extension, Field, Lowering, Place, Types};

/// The loads that write only the low and only the high half, where `op` writes the whole register.
fn half_loads(op: Op) -> Option<[Op; 2]> {
    Some(match op {
        Op::global_load_u16 => [Op::global_load_d16_b16, Op::global_load_d16_hi_b16],
        Op::buffer_load_u16 => [Op::buffer_load_d16_b16, Op::buffer_load_d16_hi_b16],
        Op::ds_load_u16 => [Op::ds_load_u16_d16, Op::ds_load_u16_d16_hi],
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Whether instructions name either half freely. On gfx12 AMD's assembler has no way to write that for the short
    /// instructions, and two loads into one register need a wait between them, as they do before gfx11.
    pub(super) fn names_halves(&self) -> bool {
        self.target.has(Feature::True16) && self.target.generation() == Generation::Gfx11
    }

    /// To be called right before a load is appended: the value that it keeps if it becomes the first of a pair.
    pub(super) fn prepare_half_load(&mut self, op: Op) {
        if self.pairs_loads(op).is_some() {
            self.in_vgpr(Operand::None);
        }
    }

    /// Where the second load must wait for the first, only LDS is quick enough. With ECC no load keeps the other half.
    fn pairs_loads(&self, op: Op) -> Option<[Op; 2]> {
        let pays = self.names_halves() || (op == Op::ds_load_u16 && !self.target.has(Feature::D16LoadClobberBug));
        half_loads(op).filter(|_| pays)
    }

    /// The dword with `low` and `high` in its halves, if that takes no instruction of its own.
    pub(super) fn packed_at_source(&mut self, low: Value, high: Value) -> Option<Operand> {
        let (producer, index) = self.sole_producer(high)?;
        if self.func.op(producer) == IrOp::Load {
            return self.loaded_pair([low, high]);
        }
        let kept = self.field(low);
        let inst = self.writing_high_half(self.mir.insts[index])?;
        if kept.shift != 0 || !self.is_vector(kept.dword) {
            return None;
        }
        let mut srcs = Dwords::from_slice(self.mir.srcs(&inst));
        srcs.push(kept.dword);
        let pair = self.new_value(Bank::Vgpr, 1);
        self.push(inst.with_flags(InstFlags::KEEPS_LAST_SOURCE), &[pair], &srcs);
        Some(pair)
    }

    /// What makes a 16-bit value in this block for just one user, and where its machine instruction is.
    fn sole_producer(&mut self, mut value: Value) -> Option<(Value, usize)> {
        while let Some([source]) = self.fusable(value, IrOp::Bitcast, Types::Any) {
            value = source;
        }
        let rearranges =
            matches!(self.func.op(value), IrOp::Copy | IrOp::Bitcast | IrOp::Trunc | IrOp::Extract | IrOp::Phi);
        if rearranges || self.uses[value] != 1 || self.def_blocks[value] != self.block {
            return None;
        }
        let field = self.field(value);
        let index = self.definition(field.dword).filter(|_| field.shift == 0 && self.is_vector(field.dword))?;
        let here = index >= self.mir.blocks[self.current_block()].insts.start as usize;
        (here && !self.mir.insts[index].flags.contains(InstFlags::ORDERED)).then_some((value, index))
    }

    fn writing_high_half(&self, mut inst: Inst) -> Option<Inst> {
        let Opcode::Isa(mut op) = inst.op else { return None };
        let plain_arm = |arm: &Operand| matches!(arm, Operand::Value(_) | Operand::Const(0));
        if op == Op::v_cndmask_b32 && self.names_halves() && self.mir.srcs(&inst)[..2].iter().all(plain_arm) {
            op = Op::v_cndmask_b16;
        }
        let info = op.info();
        if info.class != Class::Valu || !info.defs[0].format.is_16_bit() || !inst.flags.is_empty() {
            return None;
        }
        if self.names_halves() && inst.form == Form::Plain && self.target.abilities(op).halves() & Mods::DST_HI != 0 {
            inst.mods.op_sel |= Mods::DST_HI;
            return Some(Inst { op: Opcode::Isa(op), ..inst });
        }
        let has_literal = self.mir.srcs(&inst).iter().zip(info.srcs).any(|(src, ty)| match *src {
            Operand::Const(bits) => !wavec_isa::is_inline_constant(bits, ty.format),
            _ => false,
        });
        let mut sdwa = match inst.form {
            Form::Sdwa => inst.mods.sdwa(),
            Form::Plain if self.takes_sdwa(op) && !has_literal && inst.mods.op_sel == 0 => Default::default(),
            _ => return None,
        };
        (sdwa.dst_sel, sdwa.dst_unused) = (SdwaSel::Word1, SdwaUnused::Preserve);
        inst.mods.set_sdwa(sdwa);
        Some(Inst { form: Form::Sdwa, ..inst })
    }

    /// Rewrites two loads where they stand, so that no store is crossed.
    fn loaded_pair(&mut self, mut halves: [Value; 2]) -> Option<Operand> {
        let loads = [self.sole_producer(halves[0])?, self.sole_producer(halves[1])?];
        let [Opcode::Isa(op), other] = loads.map(|(_, index)| self.mir.insts[index].op) else { return None };
        let both_load = loads.iter().all(|&(load, _)| self.func.op(load) == IrOp::Load);
        let ops = self.pairs_loads(op).filter(|_| both_load && other == Opcode::Isa(op))?;
        let order = if loads[0].1 < loads[1].1 { [0, 1] } else { [1, 0] };
        let mut kept = self.mir.defs(&self.mir.insts[loads[order[0]].1 - 1])[0];
        for half in order {
            let index = loads[half].1;
            let inst = Inst { op: Opcode::Isa(ops[half]), ..self.mir.insts[index] };
            let mut srcs = Dwords::from_slice(self.mir.srcs(&inst));
            srcs.push(kept);
            kept = self.mir.defs(&inst)[0];
            self.mir.insts[index] = self.mir.with_operands(inst, &[kept], &srcs);
        }
        for (value, shift) in halves.iter_mut().zip([0, 16]) {
            loop {
                self.set_place(*value, Place::Field(Field { dword: kept, shift, above: Extension::Junk }));
                let Some([source]) = self.matches(*value, IrOp::Bitcast, Types::Any) else { break };
                *value = source;
            }
        }
        Some(kept)
    }

    /// A select between 16-bit values of which one lies in a high half.
    pub(super) fn select_halves(&mut self, value: Value, condition: Value, arms: [Value; 2]) -> Option<()> {
        let fields = arms.map(|arm| self.field(arm));
        let high = fields.map(|field| field.shift == 16 && self.is_vector(field.dword));
        let raised = |field: Field| match field.dword {
            Operand::Const(bits) if field.shift == 0 => Some(Operand::Const((bits & 0xffff) << 16)),
            dword => (field.shift == 16).then_some(dword),
        };
        if !high.contains(&true) {
            return None;
        }
        if let [Some(if_true), Some(if_false)] = fields.map(raised) {
            let dword = self.choose(condition, &[if_true], &[if_false])[0];
            self.set_place(value, Place::Field(Field { dword, shift: 16, above: Extension::Junk }));
            return Some(());
        }
        if !self.names_halves() || !fields.iter().all(|field| field.shift % 16 == 0 && self.is_vector(field.dword)) {
            return None;
        }
        let mods = Mods { op_sel: u8::from(high[1]) | u8::from(high[0]) << 1, ..Mods::default() };
        let srcs = [fields[1].dword, fields[0].dword, self.operand_in(condition, Bank::Sgpr)];
        let chosen = self.valu_with(Op::v_cndmask_b16, mods, &srcs);
        self.define(value, chosen);
        Some(())
    }
}
