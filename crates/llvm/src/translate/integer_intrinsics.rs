//! The integer intrinsics for which the hardware has no instruction: fixed-point math and bit manipulation.

use wavec_base::{Result, bail};
use wavec_ir::{Build, IntPredicate, Op, Type, Value};

use super::{Operand, Translator};

/// `llvm.{s,u}{mul,div}.fix`, with or without `.sat`.
#[derive(Clone, Copy, Debug)]
pub(super) struct FixedPoint {
    pub divides: bool,
    pub signed: bool,
    pub saturates: bool,
}

impl FixedPoint {
    pub fn from_name(name: &str) -> Option<FixedPoint> {
        let saturates = name.ends_with(".sat");
        let operation = name.strip_suffix(if saturates { ".fix.sat" } else { ".fix" })?;
        let (signed, divides) = (operation.starts_with('s'), operation.ends_with("div"));
        matches!(operation, "smul" | "umul" | "sdiv" | "udiv").then_some(FixedPoint { divides, signed, saturates })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum BitLoop {
    CarrylessMultiply,
    Deposit,
    Extract,
}

impl Translator<'_> {
    /// Computes exactly in twice the width. Like LLVM, it rounds down.
    pub(super) fn fixed_point(&mut self, form: FixedPoint, [left, right, scale]: [Operand; 3]) -> Result<Operand> {
        let ((_, ty), scale) = (self.integers(left)?, self.immediate(scale)?);
        self.expect_type(left.ty, right.ty)?;
        if scale > ty.element_bits().into() || 2 * ty.element_bits() > Type::MAX_INT_BITS {
            bail!(self.pos, "`{ty}` cannot have a scale of {scale}");
        }
        let wide = ty.with_element(Type::int(2 * ty.element_bits()));
        let extend = if form.signed { Op::SExt } else { Op::ZExt };
        let [a, b] = [left, right].map(|operand| self.op(extend, wide, &[operand.value()]));
        let scale = self.number(wide, scale)?;
        let mut exact = if form.divides {
            let scaled = self.op(Op::Shl, wide, &[a, scale]);
            if form.signed { self.floor_divide(scaled, b)? } else { self.op(Op::UDiv, wide, &[scaled, b]) }
        } else {
            let product = self.op(Op::Mul, wide, &[a, b]);
            self.op(if form.signed { Op::AShr } else { Op::LShr }, wide, &[product, scale])
        };
        if form.saturates {
            let ones = self.number(wide, u64::MAX)?;
            let [width, sign_bits] = [ty.element_bits(), form.signed.into()].map(|bits| self.number(wide, bits.into()));
            let unsigned_greatest = self.op(Op::LShr, wide, &[ones, width?]);
            let greatest = self.op(Op::LShr, wide, &[unsigned_greatest, sign_bits?]);
            exact = self.op(if form.signed { Op::SMin } else { Op::UMin }, wide, &[exact, greatest]);
            if form.signed {
                let least = self.op(Op::Xor, wide, &[greatest, ones]);
                exact = self.op(Op::SMax, wide, &[exact, least]);
            }
        }
        Ok(Operand::leaf(left.ty, self.op(Op::Trunc, ty, &[exact])))
    }

    fn floor_divide(&mut self, left: Value, right: Value) -> Result<Value> {
        let zero = self.number(self.func.ty(left), 0)?;
        let mut cursor = self.cursor();
        let quotient = cursor.binary(Op::SDiv, left, right);
        let whole = cursor.binary(Op::Mul, quotient, right);
        let signs = cursor.binary(Op::Xor, left, right);
        let (is_inexact, is_negative) =
            (cursor.icmp(IntPredicate::Ne, whole, left), cursor.icmp(IntPredicate::Slt, signs, zero));
        let was_rounded_up = cursor.binary(Op::And, is_inexact, is_negative);
        let correction = cursor.cast(Op::SExt, cursor.ty(left), was_rounded_up);
        Ok(cursor.binary(Op::Add, quotient, correction))
    }

    /// `clmul`, `pdep` or `pext`, with one step for each bit of `mask`. Steps for a constant's zeros fold away.
    pub(super) fn bit_loop(&mut self, form: BitLoop, operand: Operand, mask: Operand) -> Result<Operand> {
        let (mut value, ty) = self.integers(operand)?;
        self.expect_type(operand.ty, mask.ty)?;
        let (bits, mask) = (u64::from(ty.element_bits()), mask.value());
        if bits == 1 {
            return Ok(Operand::leaf(operand.ty, self.op(Op::And, ty, &[value, mask])));
        }
        self.spend(8 * bits)?;
        let (zero, one) = (self.number(ty, 0)?, self.number(ty, 1)?);
        let mut result = zero;
        for step in 0..bits {
            let position = self.number(ty, if let BitLoop::Extract = form { bits - 1 - step } else { step })?;
            let mut apply = |op, left, right| self.op(op, ty, &[left, right]);
            let shifted_mask = apply(Op::LShr, mask, position);
            let mask_bit = apply(Op::And, shifted_mask, one);
            result = match form {
                BitLoop::CarrylessMultiply => {
                    let (shifted, all_or_none) = (apply(Op::Shl, value, position), apply(Op::Sub, zero, mask_bit));
                    let term = apply(Op::And, shifted, all_or_none);
                    apply(Op::Xor, result, term)
                }
                BitLoop::Deposit => {
                    let bit = apply(Op::And, value, mask_bit);
                    value = apply(Op::LShr, value, mask_bit);
                    let placed = apply(Op::Shl, bit, position);
                    apply(Op::Or, result, placed)
                }
                BitLoop::Extract => {
                    let shifted = apply(Op::LShr, value, position);
                    let (bit, room) = (apply(Op::And, shifted, mask_bit), apply(Op::Shl, result, mask_bit));
                    apply(Op::Or, room, bit)
                }
            };
        }
        Ok(Operand::leaf(operand.ty, result))
    }
}
