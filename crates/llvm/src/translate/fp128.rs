//! `fp128`, which the hardware lacks. As in LLVM, it can be moved and its sign changed, but not computed with.
//!
//! Its bits are an `i128`. It is aligned more strictly than that, so it is kept like an aggregate with one leaf.

use wavec_base::{Error, Pos, Result};
use wavec_ir::{Build, Op, Type, Value};

use super::{Cast, Operand, Translator, Ty};

pub(super) const BITS: Type = Type::int(128);

pub(super) fn no_arithmetic(pos: Pos) -> Error {
    Error::at(pos, "arithmetic on `fp128` is not supported; it can only be moved, negated and bitcast")
}

impl Translator<'_> {
    /// A cast from or to `fp128`.
    pub(super) fn cast_fp128(&mut self, cast: Cast, operand: Operand, result: Ty) -> Result<Operand> {
        if cast != Cast::Bitcast {
            return Err(no_arithmetic(self.pos));
        }
        let as_bits = |ty| if ty == Ty::Fp128 { Ty::Leaf(BITS) } else { ty };
        let from =
            if operand.ty == Ty::Fp128 { Operand::leaf(Ty::Leaf(BITS), self.parts(operand)?[0]) } else { operand };
        let bits = self.cast(cast, Default::default(), from, as_bits(result))?.value();
        Ok(self.of_parts(result, &[bits]))
    }

    /// `FNeg`, `FAbs` or `CopySign`. Each changes only the top bit, so it is done on the high half as a `double`.
    pub(super) fn change_fp128_sign(&mut self, op: Op, operands: &[Operand]) -> Result<Operand> {
        if !matches!(op, Op::FNeg | Op::FAbs | Op::CopySign) {
            return Err(no_arithmetic(self.pos));
        }
        let mut pairs = Vec::new();
        for &operand in operands {
            self.expect_type(Ty::Fp128, operand.ty)?;
            let bits = self.parts(operand)?[0];
            pairs.push(self.convert(Op::Bitcast, Type::F64.vector(2), bits));
        }
        let high_halves: Vec<Value> = pairs.iter().map(|&pair| self.extract(pair, 1, 1)).collect();
        let halves = [self.extract(pairs[0], 0, 1), self.op(op, Type::F64, &high_halves)];
        let pair = self.cursor().vector(&halves);
        let bits = self.convert(Op::Bitcast, BITS, pair);
        Ok(self.of_parts(Ty::Fp128, &[bits]))
    }
}
