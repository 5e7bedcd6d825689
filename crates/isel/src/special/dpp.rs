//! DPP moves, and their folding into the instruction that uses them.

use wavec_base::Result;
use wavec_ir::{IntrinsicGroup, Op as IrOp, Value};
use wavec_isa::{self as isa, Class, Dpp8, Dpp16, Feature, Files, Form, Format, Mods, Op, Reg, Target};
use wavec_mir::{Inst, InstFlags, Opcode, Operand};

use crate::lower::integer::ZERO;
use crate::lower::{Lowering, Types};

/// The first source with which `op` gives its second.
fn left_identity(op: Op) -> Option<u64> {
    match op {
        Op::v_add_nc_u32 | Op::v_or_b32 | Op::v_xor_b32 | Op::v_max_u32 => Some(0),
        Op::v_and_b32 | Op::v_min_u32 => Some(u32::MAX.into()),
        Op::v_min_i32 => Some(0x7fff_ffff),
        Op::v_max_i32 => Some(0x8000_0000),
        _ => None,
    }
}

/// Whether `op` can read its first source through DPP. The reversed integer instructions permute their second source
/// instead (llvm-project pull 216835). No later pass exchanges the sources of a DPP instruction.
fn permutes_first_source(target: Target, op: Op, form: Form) -> bool {
    match op {
        Op::v_subrev_nc_u32 => false,
        Op::v_lshlrev_b32 | Op::v_lshrrev_b32 | Op::v_ashrrev_i32 if target.has(Feature::DppReversedShiftBug) => false,
        _ => target.supports_form(op, form),
    }
}

fn writes_all_rows(dpp: Dpp16) -> bool {
    dpp.row_mask == 15 && dpp.bank_mask == 15
}

impl Lowering<'_> {
    pub(super) fn dpp(&mut self, value: Value) -> Result<()> {
        let mut inst = Inst::isa(Op::v_mov_b32);
        let (old, source) = match *self.func.args(value) {
            [source, lanes] => {
                inst.form = Form::Dpp8;
                inst.mods.set_dpp8(Dpp8 { lanes: self.bounded(value, lanes, 0xff_ffff)?, fetch_inactive: false });
                (None, source)
            }
            [ref moved @ .., ctrl, rows, banks, bound] => {
                let dpp = Dpp16 {
                    ctrl: self.bounded(value, ctrl, 0x1ff)? as u16,
                    row_mask: self.bounded(value, rows, 15)? as u8,
                    bank_mask: self.bounded(value, banks, 15)? as u8,
                    bound_ctrl: self.immediate(bound) != 0,
                    fetch_inactive: false,
                };
                inst.form = Form::Dpp16;
                inst.mods.set_dpp16(dpp);
                // `mov.dpp` has one operand for both.
                ((!dpp.bound_ctrl || !writes_all_rows(dpp)).then_some(moved[0]), moved[moved.len() - 1])
            }
            _ => unreachable!("the reader checks the number of operands"),
        };
        let v0 = [isa::Operand::Reg(Reg::V0, 1)];
        let sample = isa::Inst { form: inst.form, mods: inst.mods, ..isa::Inst::new(Op::v_mov_b32, &v0, &v0) };
        if isa::check(self.target, &sample).is_err() {
            return Err(self.refusal(value, &format!("has a control that {} lacks", self.target.name())));
        }

        let mut moved = self.movable_dwords(source);
        let old = old.map(|old| self.movable_dwords(old));
        for (index, dword) in moved.iter_mut().enumerate() {
            let mut inst = inst;
            *dword = match old.as_ref().map_or(Operand::None, |old| old[index]) {
                Operand::None | ZERO if inst.form == Form::Dpp16 && writes_all_rows(inst.mods.dpp16()) => {
                    inst.mods.set_dpp16(Dpp16 { bound_ctrl: true, ..inst.mods.dpp16() });
                    self.valu_full(inst, &[*dword])[0]
                }
                Operand::None => self.valu_full(inst, &[*dword])[0],
                kept => self.valu_full(inst.with_flags(InstFlags::KEEPS_LAST_SOURCE), &[*dword, kept])[0],
            };
        }
        self.define_moved(value, &moved);
        self.tables.has_dpp = true;
        Ok(())
    }

    /// Lets the instruction just made for `user` do the DPP move that only it needs.
    pub fn fold_dpp(&mut self, user: Value) {
        let Some(&inst) = self.mir.insts.last() else { return };
        let (Opcode::Isa(op), &[left, right]) = (inst.op, self.mir.srcs(&inst)) else { return };
        let info = op.info();
        let is_dword =
            |ty: isa::OperandType| matches!(ty.format, Format::B32 | Format::F32) && ty.files.has(Files::VGPR);
        let signs_only = Mods { neg: 0, abs: 0, ..inst.mods } == Mods::default();
        let simple = info.class == Class::Valu && [info.defs[0], info.srcs[0], info.srcs[1]].into_iter().all(is_dword);
        if !(simple && signs_only && inst.form == Form::Plain && !info.defs[1].exists()) {
            return;
        }
        for &arg in self.func.args(user) {
            let Some(old) = self.own_dpp_move(arg) else { continue };
            let moved = self.word(arg);
            let swap = |bits: u8| bits >> 1 & 1 | (bits & 1) << 1;
            let swapped = Mods { neg: swap(inst.mods.neg), abs: swap(inst.mods.abs), ..inst.mods };
            let (op, mods, other) = match info.swapped {
                _ if left == moved && right != moved => (op, inst.mods, right),
                Some(op) if right == moved && left != moved => (op, swapped, left),
                _ => continue,
            };
            let Some(mover) = self.local_definition(moved) else { continue };
            let keeps = mover.flags.contains(InstFlags::KEEPS_LAST_SOURCE);
            // Where the move would keep an identity, the folded instruction keeps its other source.
            let same_result = if keeps {
                old.is_some() && old == left_identity(op)
            } else {
                mover.form == Form::Dpp8 || writes_all_rows(mover.mods.dpp16())
            };
            let takes_signs = mover.form == Form::Dpp16 || mods == Mods::default();
            if same_result && takes_signs && self.is_vector(other) && permutes_first_source(self.target, op, mover.form)
            {
                let srcs = [self.mir.srcs(&mover)[0], other, other];
                let def = self.mir.defs(&inst)[0];
                let mods = Mods { control: mover.mods.control, ..mods };
                self.mir.insts.pop();
                let folded = Inst { op: Opcode::Isa(op), form: mover.form, flags: mover.flags, mods, ..inst };
                self.push(folded, &[def], &srcs[..2 + usize::from(keeps)]);
                return;
            }
        }
    }

    /// If `value` is a DPP move of one dword with one use: the constant that it keeps, if any.
    fn own_dpp_move(&self, mut value: Value) -> Option<Option<u64>> {
        while let Some([source]) = self.fusable(value, IrOp::Bitcast, Types::Dword) {
            value = source;
        }
        let inst = &self.func[value];
        let is_move =
            inst.op == IrOp::Intrinsic && inst.intrinsic().group() == IntrinsicGroup::Dpp && inst.ty.bits() == 32;
        (is_move && self.uses[value] == 1).then(|| self.func.constant(self.func.arg(value, 0)))
    }
}
