//! Integers of narrow or odd widths, which are computed in the next promoted type.

use wavec_ir::{CountOfZero, Flags, Inst, IntPredicate, Op, Type, Value};

use super::extension;
use crate::legalize::expand::pieces::promoted_type;
use crate::legalize::expand::{Expander, Values};
use crate::legalize::legal::is_legal_type;

impl Expander<'_> {
    /// The value in its promoted type.
    pub(in crate::legalize::expand) fn widen(&self, extend: Op, value: Value) -> Value {
        let ty = self.ty(value);
        if ty == promoted_type(ty) || is_legal_type(ty) {
            self.cast(extend, promoted_type(ty), value)
        } else {
            self.extend_within(extend, self.piece(value, 0), ty.bits())
        }
    }

    fn extend_within(&self, extend: Op, full: Value, bits: u32) -> Value {
        let ty = self.ty(full);
        match extend {
            Op::AnyExt => full,
            _ if ty.bits() > 64 => {
                let mut limbs = self.pieces(full);
                let top = limbs.len() - 1;
                limbs[top] = self.extend_within(extend, limbs[top], bits % 64);
                self.split_value(ty, &limbs)
            }
            Op::ZExt => self.binary(Op::And, full, self.low_ones(ty, bits)),
            _ => self.binary_imm(Op::AShr, self.binary_imm(Op::Shl, full, ty.bits() - bits), ty.bits() - bits),
        }
    }

    /// The low bits of a value of the promoted type of `ty`.
    fn narrow(&self, ty: Type, full: Value) -> Value {
        match ty {
            Type::I1 => self.icmp_imm(IntPredicate::Ne, self.binary_imm(Op::And, full, 1u32), 0),
            _ if ty == promoted_type(ty) || is_legal_type(ty) => self.cast(Op::Trunc, ty, full),
            _ => self.split_value(ty, &[full]),
        }
    }

    pub(in crate::legalize::expand) fn resize_pieces(&self, op: Op, ty: Type, from: Value) -> Value {
        let extend = if op == Op::Trunc { Op::AnyExt } else { op };
        let (source, full) = (self.widen(extend, from), promoted_type(ty));
        let is_wide = self.ty(source).bits() > 64;
        if full.bits() <= 64 {
            return self.narrow(ty, self.resize(extend, full, if is_wide { self.piece(source, 0) } else { source }));
        }
        let mut limbs =
            if is_wide { self.pieces(source) } else { Values::from_elem(self.cast(extend, Type::I64, source), 1) };
        let fill = if op == Op::SExt { self.sign_mask(limbs[limbs.len() - 1]) } else { self.constant(Type::I64, 0) };
        limbs.resize(full.bits() as usize / 64, fill);
        self.narrow(ty, self.split_value(full, &limbs))
    }

    /// None if the operation gains nothing from the spare bits.
    pub(super) fn promoted(&self, inst: Inst, args: &[Value]) -> Option<Value> {
        use Op::*;
        let ty = self.ty(args[0]);
        let (op, bits, full) = (inst.op, ty.bits(), promoted_type(ty));
        let spare = full.bits() - bits;
        let in_full = |op: Op, extensions: &[Op]| {
            let operands: Values = args.iter().zip(extensions).map(|(&arg, &extend)| self.widen(extend, arg)).collect();
            self.emit(Inst::new(op, full).with_flags(inst.flags & Flags::EXACT), &operands)
        };
        let result = match op {
            ICmp => return Some(self.promoted_comparison(inst.int_predicate(), args[0], args[1])),
            Add | Sub if ty == Type::I1 => return Some(self.binary(Xor, args[0], args[1])),
            Mul if bits <= 16 => self.narrow_product(args[0], args[1]),
            Add | Sub | Mul | And | Or | Xor => in_full(op, &[AnyExt; 2]),
            Shl => in_full(op, &[AnyExt, ZExt]),
            AShr => in_full(op, &[SExt, ZExt]),
            LShr | UDiv | URem | UMin | UMax | USubSat | PopCount => in_full(op, &[ZExt; 2]),
            SDiv | SRem | SMin | SMax | Abs => in_full(op, &[SExt; 2]),
            UAddSat => self.clamp_to_width(in_full(Add, &[ZExt; 2]), false, bits),
            SAddSat => self.clamp_to_width(in_full(Add, &[SExt; 2]), true, bits),
            SSubSat => self.clamp_to_width(in_full(Sub, &[SExt; 2]), true, bits),
            ByteSwap | BitReverse => self.binary_imm(LShr, in_full(op, &[AnyExt]), spare),
            LeadingZeros | TrailingZeros => {
                let value = self.widen(AnyExt, args[0]);
                // A bit just past the value ends the count in a zero.
                let (value, stop) = match op {
                    LeadingZeros => (self.binary_imm(Shl, value, spare), spare - 1),
                    _ => (value, bits),
                };
                let stop = self.binary_imm(
                    Shl,
                    self.constant(full, (inst.count_of_zero() == CountOfZero::Width).into()),
                    stop,
                );
                self.emit(
                    Inst::new(op, full).with_count_of_zero(CountOfZero::Unspecified),
                    &[self.binary(Or, value, stop)],
                )
            }
            _ => return None,
        };
        Some(self.narrow(ty, result))
    }

    /// Extending the factors lets the 24-bit multiplier do it, which is four times as fast.
    fn narrow_product(&self, left: Value, right: Value) -> Value {
        let factor = |value| Some(self.widen(Op::AnyExt, value)).filter(|&full| self.fits(full, false, 24));
        let [left, right] = [left, right].map(|value| factor(value).unwrap_or_else(|| self.widen(Op::ZExt, value)));
        self.binary(Op::Mul, left, right)
    }

    fn promoted_comparison(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        if self.ty(left) == Type::I1 && predicate.is_equality() {
            let differ = self.binary(Op::Xor, left, right);
            return self.binary_imm(Op::Xor, differ, predicate == IntPredicate::Eq);
        }
        let extend = extension(predicate.is_signed());
        self.icmp(predicate, self.widen(extend, left), self.widen(extend, right))
    }
}
