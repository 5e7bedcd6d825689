//! Conversions between integer widths, float formats and address spaces.

use wavec_ir::{Flags, Op as IrOp, Space, Type, Value};
use wavec_isa::{Feature, Op, Reg};
use wavec_mir::{Bank, Operand};

use super::integer::{ONES, ZERO, imm};
use super::places::part;
use super::{Extension, Field, Lowering, Place, Types};
use wavec_prepare::Spread;

impl Lowering<'_> {
    pub(super) fn resize(&mut self, value: Value) -> Option<()> {
        let func = self.func;
        let (op, ty, source) = (func.op(value), func.ty(value), func.arg(value, 0));
        if ty.is_vector() || ty == Type::I1 || func.ty(source).bits() > 64 {
            return None;
        }
        if op == IrOp::Trunc {
            let place = self.truncated(source, ty.bits());
            self.set_place(value, place);
            return Some(());
        }
        let low = match op {
            _ if func.ty(source) == Type::I1 => self.extended_bit(source, if op == IrOp::SExt { u32::MAX } else { 1 }),
            IrOp::AnyExt => self.word(source),
            _ => self.extended(source, op == IrOp::SExt),
        };
        let high = match op {
            _ if ty.bits() <= 32 => {
                self.define(value, low);
                return Some(());
            }
            IrOp::SExt if func.ty(source) == Type::I1 => low,
            IrOp::SExt if !self.fits_unsigned(value, 32) => self.binary(IrOp::AShr, low, imm(31)),
            _ => ZERO,
        };
        self.define_dwords(value, &[low, high]);
        Some(())
    }

    fn truncated(&mut self, source: Value, bits: u32) -> Place {
        let func = self.func;
        let shifted_by = |shift| self.with_constant(source, shift, Types::Int32Or64);
        if let Some((whole, amount)) = shifted_by(IrOp::LShr).or(shifted_by(IrOp::AShr))
            && amount < func.ty(source).bits().into()
        {
            let (index, shift) = (amount as u32 / 32, amount as u32 % 32);
            if shift % 8 == 0 && shift + bits <= 32 {
                let dword = self.dword(whole, index);
                return Place::Field(Field { dword, shift: shift as u8, above: Extension::Junk });
            }
            if index == 0 && func.ty(source) == Type::I64 && self.uses[source] == 1 && !self.is_scalar(whole) {
                let [low, high] = self.halves(whole);
                return Place::Whole(self.funnel_right(high, low, imm(shift)));
            }
        }
        let above = if self.fits_unsigned(source, bits) && func.ty(source).bits() >= 32 {
            Extension::Zeros
        } else {
            Extension::Junk
        };
        let field = self.field(source);
        Place::Field(Field { above: if field.shift == 0 { above } else { Extension::Junk }, ..field })
    }

    fn extended_bit(&mut self, bit: Value, one: u32) -> Operand {
        match self.uniformity.spread(bit) {
            Spread::Scalar => self.choose(bit, &[imm(one)], &[ZERO])[0],
            _ => self.mask_as_number(bit, one),
        }
    }

    /// A value of at most 32 bits, extended to a dword.
    pub fn extended(&mut self, value: Value, signed: bool) -> Operand {
        let (field, bits) = (self.field(value), self.func.ty(value).bits());
        let wanted = if signed { Extension::Sign } else { Extension::Zeros };
        if bits == 32 || field.above == wanted {
            return self.shifted_down(field);
        }
        self.bit_field(field.dword, field.shift.into(), bits, signed)
    }

    pub(super) fn convert(&mut self, value: Value) -> Option<()> {
        let func = self.func;
        let (op, source) = (func.op(value), func.arg(value, 0));
        let (vector_op, scalar_op) = match (op, func.ty(source), func.ty(value)) {
            (IrOp::FloatCast, Type::F16, Type::F32) => (Op::v_cvt_f32_f16, Some(Op::s_cvt_f32_f16)),
            (IrOp::FloatCast, Type::F32, Type::F16) => (Op::v_cvt_f16_f32, Some(Op::s_cvt_f16_f32)),
            (IrOp::FloatCast, Type::F32, Type::F64) => (Op::v_cvt_f64_f32, None),
            (IrOp::FloatCast, Type::F64, Type::F32) => (Op::v_cvt_f32_f64, None),
            (IrOp::FloatCast, Type::F32, Type::BF16) => (Op::v_cvt_pk_bf16_f32, None),
            (IrOp::FloatToSInt, Type::F16, Type::I16) => (Op::v_cvt_i16_f16, None),
            (IrOp::FloatToUInt, Type::F16, Type::I16) => (Op::v_cvt_u16_f16, None),
            (IrOp::FloatToSInt, Type::F32, Type::I32) => (Op::v_cvt_i32_f32, Some(Op::s_cvt_i32_f32)),
            (IrOp::FloatToUInt, Type::F32, Type::I32) => (Op::v_cvt_u32_f32, Some(Op::s_cvt_u32_f32)),
            (IrOp::FloatToSInt, Type::F64, Type::I32) => (Op::v_cvt_i32_f64, None),
            (IrOp::FloatToUInt, Type::F64, Type::I32) => (Op::v_cvt_u32_f64, None),
            (IrOp::SIntToFloat, Type::I32, Type::F32) => (Op::v_cvt_f32_i32, Some(Op::s_cvt_f32_i32)),
            (IrOp::UIntToFloat, Type::I32, Type::F32) => (Op::v_cvt_f32_u32, Some(Op::s_cvt_f32_u32)),
            (IrOp::SIntToFloat, Type::I32, Type::F64) => (Op::v_cvt_f64_i32, None),
            (IrOp::UIntToFloat, Type::I32, Type::F64) => (Op::v_cvt_f64_u32, None),
            _ => return None,
        };
        let result = match scalar_op.filter(|_| self.target.has(Feature::ScalarFloat) && self.is_scalar(source)) {
            Some(scalar_op) => {
                let word = self.word(source);
                let word = if let (Operand::Const(bits), Type::F16) = (word, func.ty(source)) {
                    Operand::Const(bits & 0xffff)
                } else {
                    word
                };
                self.salu(scalar_op, &[word])
            }
            None if !self.target.supports(vector_op) => return None,
            None if vector_op == Op::v_cvt_pk_bf16_f32 => self.float_valu(vector_op, &[source], &[ZERO]),
            None => match self.converted_byte(vector_op, source) {
                Some(converted) => converted,
                None => self.float_valu(vector_op, &[source], &[]),
            },
        };
        self.define(value, result);
        Some(())
    }

    /// An unsigned byte, converted where it lies.
    fn converted_byte(&mut self, conversion: Op, source: Value) -> Option<Operand> {
        let func = self.func;
        if !matches!(conversion, Op::v_cvt_f32_i32 | Op::v_cvt_f32_u32) {
            return None;
        }
        let (dword, shift) = match (func.op(source), func.args(source)) {
            (IrOp::ZExt, &[byte]) if func.ty(byte) == Type::I8 => {
                let field = self.field(byte);
                (field.dword, field.shift)
            }
            (IrOp::And, &[masked, mask]) if func.constant(mask) == Some(0xff) => match self.truncated(masked, 8) {
                Place::Field(field) => (field.dword, field.shift),
                _ => return None,
            },
            (IrOp::LShr, &[whole, amount]) if func.constant(amount) == Some(24) => (self.word(whole), 24),
            _ => return None,
        };
        let ops = [Op::v_cvt_f32_ubyte0, Op::v_cvt_f32_ubyte1, Op::v_cvt_f32_ubyte2, Op::v_cvt_f32_ubyte3];
        Some(self.valu(ops[usize::from(shift / 8)], &[dword]))
    }

    /// The high dword of the flat addresses of LDS or scratch.
    pub fn aperture(&mut self, space: Space) -> Operand {
        let base = Operand::Reg(if space == Space::LOCAL { Reg::SHARED_BASE } else { Reg::PRIVATE_BASE }, 2);
        // Only a 64-bit read gives the aperture.
        let recipe = super::emit::Recipe::Copy(base, 2, Bank::Sgpr);
        part(self.share(recipe, |lower| lower.salu(Op::s_mov_b64, &[base])), 1, 1)
    }

    pub(super) fn space_cast(&mut self, value: Value) -> Option<()> {
        let func = self.func;
        let source = func.arg(value, 0);
        let (from, to) = (func.ty(source).space()?, func.ty(value).space()?);
        let is_segment = |space| matches!(space, Space::LOCAL | Space::PRIVATE);
        let non_null = func[value].flags.contains(Flags::NON_NULL) || matches!(self.place(source), Place::Stack(..));
        match (from.pointer_bits(), to.pointer_bits()) {
            (64, 64) => {
                let place = self.place(source);
                self.set_place(value, place);
            }
            (32, 64) if from == Space::CONSTANT_32 => {
                let widened = self.widened_constant_pointer(source);
                self.define_dwords(value, &widened);
            }
            (64, 32) if to == Space::CONSTANT_32 => {
                let low = self.word(source);
                self.define(value, low);
            }
            (32, 64) if is_segment(from) && to == Space::FLAT => {
                let offset = self.word(source);
                let mut flat = [offset, self.aperture(from)];
                match offset {
                    ONES => flat = [ZERO; 2],
                    Operand::Const(_) => {}
                    _ if non_null => {}
                    _ => self.unless_equal([Op::s_cmp_lg_u32, Op::v_cmp_ne_u32], [offset, ONES], &mut flat, ZERO),
                }
                self.define_dwords(value, &flat);
            }
            (64, 32) if from == Space::FLAT && is_segment(to) => {
                let mut offset = [self.word(source)];
                if !non_null {
                    let flat = self.operand(source);
                    self.unless_equal([Op::s_cmp_lg_u64, Op::v_cmp_ne_u64], [flat, ZERO], &mut offset, ONES);
                }
                self.define(value, offset[0]);
            }
            _ => return None,
        }
        Some(())
    }

    /// Replaces each of `dwords` by `null` where the two `compared` are equal.
    fn unless_equal(&mut self, differ: [Op; 2], compared: [Operand; 2], dwords: &mut [Operand], null: Operand) {
        let scalar = self.all_scalar(&compared);
        let mask = self.either(differ[0], differ[1], &compared);
        for dword in dwords {
            *dword = match scalar {
                true => self.salu(Op::s_cselect_b32, &[*dword, null]),
                false => self.valu(Op::v_cndmask_b32, &[null, *dword, mask]),
            };
        }
    }

    pub(super) fn widened_constant_pointer(&mut self, pointer: Value) -> [Operand; 2] {
        [self.word(pointer), imm(self.abi.address_high_bits())]
    }
}
