//! Integer operations of any width.

mod bits;
mod constant_divisor;
mod derived;
mod divide;
mod promote;
mod wide;

use wavec_ir::{Inst, IntPredicate, Op, Type, Value};

pub(super) use divide::{Divided, Division};

use super::pieces::promoted_type;
use super::{Expander, Values};

/// Wider integers are refused in arithmetic, where the code for a product would grow with the square of the width.
const MAX_ARITHMETIC_BITS: u32 = 1 << 13;

/// The extension that keeps a number's value.
pub(super) fn extension(signed: bool) -> Op {
    if signed { Op::SExt } else { Op::ZExt }
}

impl Expander<'_> {
    pub(super) fn expand_integer(&self, inst: Inst, args: &[Value]) -> Value {
        use Op::*;
        let ty = self.ty(args[0]);
        let multiplies = matches!(inst.op, Mul | UMulHi | SMulHi | UMulOverflow | SMulOverflow);
        if multiplies && ty.bits() > MAX_ARITHMETIC_BITS {
            let message = format!("cannot multiply {ty}: the widest product has {MAX_ARITHMETIC_BITS} bits");
            return self.refuse_because(inst.ty, message);
        }
        let direct = match (inst.op, args) {
            _ if ty != promoted_type(ty) => self.promoted(inst, args),
            (UDiv | SDiv | URem | SRem, &[left, right]) => Some(self.divide(inst, left, right)),
            (LeadingZeros | TrailingZeros | PopCount | ByteSwap | BitReverse, &[from]) => {
                Some(self.by_dwords(inst, from))
            }
            (_, &[left, right]) if ty.bits() > 64 => self.by_limbs(inst, left, right),
            _ => None,
        };
        direct.unwrap_or_else(|| self.derived(inst, args))
    }

    /// The integer whose low `count` bits are set.
    pub(super) fn low_ones(&self, ty: Type, count: u32) -> Value {
        let dword = |index: u32| self.i32(((1u64 << count.saturating_sub(32 * index).min(32)) - 1) as u32);
        self.assemble(ty, &(0..ty.dwords()).map(dword).collect::<Values>())
    }

    pub(super) fn not(&self, value: Value) -> Value {
        let ty = self.ty(value);
        self.binary(Op::Xor, value, self.low_ones(ty, ty.bits()))
    }

    fn negate(&self, value: Value) -> Value {
        self.binary(Op::Sub, self.constant(self.ty(value), 0), value)
    }

    pub(super) fn is_negative(&self, value: Value) -> Value {
        self.icmp_imm(IntPredicate::Slt, value, 0)
    }

    /// All ones if negative, else zero.
    pub(super) fn sign_mask(&self, value: Value) -> Value {
        self.binary_imm(Op::AShr, value, self.ty(value).bits() - 1)
    }

    /// `sign` is all ones to negate, or zero.
    pub(super) fn negate_by(&self, value: Value, sign: Value) -> Value {
        self.binary(Op::Sub, self.binary(Op::Xor, value, sign), sign)
    }

    /// The bits of `ones` where `mask` is set, and of `zeros` elsewhere.
    pub(super) fn blend(&self, mask: Value, ones: Value, zeros: Value) -> Value {
        self.binary(Op::Or, self.binary(Op::And, ones, mask), self.binary(Op::And, zeros, self.not(mask)))
    }

    /// Whether a value of a promoted type is known to be its low `bits` bits, extended.
    pub(super) fn fits(&self, value: Value, signed: bool, bits: u32) -> bool {
        let known = self.known(value);
        self.ty(value).bits() <= 64 && if signed { known.fits_signed(bits) } else { known.fits_unsigned(bits) }
    }

    /// The nearest number that a narrower integer can hold.
    pub(super) fn clamp_to_width(&self, value: Value, signed: bool, bits: u32) -> Value {
        let greatest = self.low_ones(self.ty(value), bits - u32::from(signed));
        if signed {
            self.binary(Op::SMin, self.binary(Op::SMax, value, self.not(greatest)), greatest)
        } else {
            self.binary(Op::UMin, value, greatest)
        }
    }
}
