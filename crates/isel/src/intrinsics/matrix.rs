//! MFMA and WMMA, dense and sparse.
//!
//! Everything is asked for in VGPRs; the allocator moves accumulators to AGPRs if it must.

use wavec_base::Result;
use wavec_ir::{Intrinsic, IntrinsicGroup, Value};
use wavec_isa::{Abilities, Files, Format, MatrixCtrl, Op, OperandType, is_inline_constant};
use wavec_mir::{Bank, Inst, InstFlags, Operand};

use crate::builder::operand::{Dwords, part};
use crate::lowering::Lowering;

/// The `op_sel` bit with which a 16-bit accumulator lies in the high halves of its registers.
const ACCUMULATOR_HIGH: u8 = 4;
/// The dwords of a factor of an `f8f6f4` MFMA, by the number of its format.
const FORMAT_DWORDS: [u32; 5] = [8, 8, 6, 6, 4];

impl Lowering<'_> {
    pub fn matrix(&mut self, value: Value) -> Result<()> {
        use Intrinsic::*;
        let (intrinsic, op) = (self.func[value].intrinsic(), self.named_opcode(value)?);
        let (mut inst, mut scales) = (Inst::isa(op), None);
        let ([a, b, sum], index) = match *self.func.args(value) {
            [a, b, sum, a_format, b_format, a_byte, a_scale, b_byte, b_scale] => {
                // As in LLVM, two scales that are the constant 0 ask for the unscaled instruction.
                let is_scaled = [a_scale, b_scale].map(|scale| self.func.constant(scale)) != [Some(0); 2];
                if is_scaled {
                    let (a_byte, b_byte) = (
                        self.bounded_immediate(value, a_byte, 3)? as u8,
                        self.bounded_immediate(value, b_byte, 3)? as u8,
                    );
                    (inst.mods.op_sel, inst.mods.op_sel_hi) =
                        (a_byte & 1 | (b_byte & 1) << 1, a_byte >> 1 | b_byte & 2);
                    scales = Some([a_scale, b_scale]);
                }
                let (cbsz, blgp) = (
                    self.bounded_immediate(value, a_format, 4)? as u8,
                    self.bounded_immediate(value, b_format, 4)? as u8,
                );
                inst.mods.set_matrix(MatrixCtrl { cbsz, abid: is_scaled.into(), blgp });
                ([a, b, sum], None)
            }
            [a, b, sum, index, cbsz, abid] if intrinsic.group() == IntrinsicGroup::SparseMfma => {
                inst.mods.set_matrix(self.matrix_controls(value, cbsz, abid, 0)?);
                ([a, b, sum], Some(index))
            }
            [a, b, sum, cbsz, abid, blgp] if intrinsic.group() == IntrinsicGroup::Mfma => {
                inst.mods.set_matrix(self.matrix_controls(
                    value,
                    cbsz,
                    abid,
                    self.bounded_immediate(value, blgp, 7)?,
                )?);
                ([a, b, sum], None)
            }
            [a_signed, a, b_signed, b, sum, ref index @ .., clamp] => {
                inst.mods.neg = (self.matcher.immediate(a_signed) | self.matcher.immediate(b_signed) << 1) as u8;
                inst.mods.clamp = self.matcher.immediate(clamp) != 0;
                ([a, b, sum], index.first().copied())
            }
            [a, b, sum, index] if op.info().tied.is_some() => ([a, b, sum], Some(index)),
            [a, b, sum, high] => {
                let (high, has_halves) =
                    (self.matcher.immediate(high) != 0, self.target.abilities(op).has(Abilities::OP_SEL));
                let keeps_other_halves = matches!(intrinsic, Wmma_f16_16x16x16_f16_tied | Wmma_bf16_16x16x16_bf16_tied);
                if (high || keeps_other_halves) && !has_halves {
                    return Err(self.refusal(value, &format!("cannot write halves on {}", self.target.name())));
                }
                inst.mods.op_sel = u8::from(high) * ACCUMULATOR_HIGH;
                inst.flags.set(InstFlags::KEEPS_LAST_SOURCE, keeps_other_halves);
                ([a, b, sum], None)
            }
            ref args => ([args[0], args[1], args[2]], None),
        };
        self.push_matrix(value, op, inst, [a, b, sum], index, scales)
    }

    fn matrix_controls(&self, value: Value, cbsz: Value, abid: Value, blgp: u32) -> Result<MatrixCtrl> {
        let (cbsz, abid) = (self.bounded_immediate(value, cbsz, 7)?, self.bounded_immediate(value, abid, 15)?);
        Ok(MatrixCtrl { cbsz: cbsz as u8, abid: abid as u8, blgp: blgp as u8 })
    }

    fn push_matrix(
        &mut self,
        value: Value,
        op: Op,
        mut inst: Inst,
        [a, b, sum]: [Value; 3],
        index: Option<Value>,
        scales: Option<[Value; 2]>,
    ) -> Result<()> {
        let (info, mixed_formats) = (op.info(), self.func[value].intrinsic().group() == IntrinsicGroup::ScaledMfma);
        let mut sizes = [info.srcs[0], info.srcs[1], info.defs[0]].map(|ty| u32::from(ty.dwords(self.target)));
        if mixed_formats {
            let MatrixCtrl { cbsz, blgp, .. } = inst.mods.matrix();
            [sizes[0], sizes[1]] = [cbsz, blgp].map(|format| FORMAT_DWORDS[usize::from(format)]);
        }
        for (matrix, dwords) in [a, b, sum].into_iter().zip(sizes) {
            let ty = self.func.ty(matrix);
            if ty.bits() != dwords * 32 && !(mixed_formats && ty.bits() > dwords * 32) {
                let (name, lanes) = (self.target.name(), self.target.wave_size());
                let reason = format!("takes {} bits where it has {ty}, on {name} in wave{lanes}", dwords * 32);
                return Err(self.refusal(value, &reason));
            }
        }
        let [a, b] =
            [(a, sizes[0]), (b, sizes[1])].map(|(factor, dwords)| part(self.operand_in(factor, Bank::Vgpr), 0, dwords));
        let in_place = index.is_some() || inst.flags.contains(InstFlags::KEEPS_LAST_SOURCE);
        let inline = if in_place { None } else { self.inline_accumulator(sum, info.srcs[2]) };
        let sum = inline.unwrap_or_else(|| self.operand_in(sum, Bank::Vgpr));
        inst.flags |= InstFlags::EARLY_CLOBBER;
        let mut srcs = Dwords::from_slice(&[a, b]);
        srcs.extend(index.map(|index| self.dword_in_vgpr(index)));
        srcs.push(sum);
        // Scales go in VGPRs too, since the instruction would take a constant for a float.
        srcs.extend(scales.into_iter().flatten().map(|scale| self.dword_in_vgpr(scale)));
        let result = self.builder.new_value(Bank::Vgpr, sizes[2]);
        self.builder.push(inst, &[result], &srcs);
        self.values.define(value, result);
        Ok(())
    }

    fn dword_in_vgpr(&mut self, value: Value) -> Operand {
        let dword = self.low_dword(value);
        self.builder.in_vgpr(dword)
    }

    /// The inline constant that every element of an accumulator is.
    fn inline_accumulator(&mut self, sum: Value, ty: OperandType) -> Option<Operand> {
        if !ty.files.has(Files::INLINE) || !self.is_scalar(sum) {
            return None;
        }
        let mut defined = self.dwords(sum).into_iter().filter(|&dword| dword != Operand::None);
        let first = defined.next().unwrap_or(Operand::Const(0));
        let Operand::Const(bits) = first else { return None };
        let fills_dwords = matches!(ty.format, Format::F32 | Format::B32) && is_inline_constant(bits, ty.format);
        ((bits == 0 || fills_dwords) && defined.all(|dword| dword == first)).then_some(first)
    }
}
