//! Arithmetic on integers of several 64-bit limbs.

use wavec_ir::{Inst, IntPredicate, Op, Type, Value};

use crate::legalize::expand::{Expander, Values};

impl Expander<'_> {
    /// None for an operation that is derived from others.
    pub(super) fn by_limbs(&self, inst: Inst, left: Value, right: Value) -> Option<Value> {
        let (op, ty) = (inst.op, self.ty(left));
        let (a, b) = (self.pieces(left), self.pieces(right));
        Some(match op {
            Op::And | Op::Or | Op::Xor => self.split_value_of(ty, |index, _| self.binary(op, a[index], b[index])),
            Op::Add | Op::Sub => {
                let mut carry = self.constant(Type::I1, 0);
                self.split_value_of(ty, |index, _| self.limb_sum(op, a[index], b[index], &mut carry))
            }
            Op::Mul => self.assemble(ty, &self.digit_product(&self.dwords(left), &self.dwords(right))),
            Op::Shl | Op::LShr | Op::AShr => self.wide_shift(op, left, self.cast(Op::Trunc, Type::I32, b[0])),
            Op::ICmp => self.wide_comparison(inst.int_predicate(), &a, &b),
            _ => return None,
        })
    }

    fn limb_sum(&self, op: Op, left: Value, right: Value, carry: &mut Value) -> Value {
        let partial = self.binary(op, left, right);
        let whole = self.binary(op, partial, self.cast(Op::ZExt, Type::I64, *carry));
        let wrapped = if op == Op::Add { IntPredicate::Ult } else { IntPredicate::Ugt };
        *carry = self.binary(Op::Or, self.icmp(wrapped, partial, left), self.icmp(wrapped, whole, partial));
        whole
    }

    /// Long multiplication, cut to the factors' length. A digit product plus two digits always fits 64 bits.
    fn digit_product(&self, left: &[Value], right: &[Value]) -> Values {
        let long = |digit| self.cast(Op::ZExt, Type::I64, digit);
        let mut digits = Values::from_elem(self.i32(0), left.len());
        for (row, &factor) in right.iter().enumerate() {
            let mut carry = self.i32(0);
            let (top, lower) = digits[row..].split_last_mut().expect("a row has a digit");
            for (digit, &other) in lower.iter_mut().zip(left) {
                let product = self.binary(Op::Mul, long(other), long(factor));
                let sum = self.binary(Op::Add, self.binary(Op::Add, product, long(*digit)), long(carry));
                [*digit, carry] = self.halves(sum);
            }
            let product = self.binary(Op::Mul, left[lower.len()], factor);
            *top = self.binary(Op::Add, self.binary(Op::Add, product, *top), carry);
        }
        digits
    }

    /// Moves whole dwords, by one row of selects for each bit of their number, and then the bits within dwords.
    fn wide_shift(&self, op: Op, value: Value, amount: Value) -> Value {
        let mut dwords = self.dwords(value);
        let count = dwords.len();
        let fill = if op == Op::AShr { self.sign_mask(dwords[count - 1]) } else { self.i32(0) };
        // Whichever way the bits move, they now come from higher indices.
        if op == Op::Shl {
            dwords.reverse();
        }
        let source = |dwords: &Values, index: usize| dwords.get(index).copied().unwrap_or(fill);
        for step in (0..count.next_power_of_two().ilog2()).rev().map(|bit| 1 << bit) {
            let moves = self.icmp_imm(IntPredicate::Ne, self.binary_imm(Op::And, amount, 32 * step as u64), 0);
            dwords = (0..count).map(|index| self.select(moves, source(&dwords, index + step), dwords[index])).collect();
        }
        let within = self.binary_imm(Op::And, amount, 31u32);
        let shifted = |index: usize| match (dwords[index], dwords.get(index + 1)) {
            (last, None) => self.binary(op, last, within),
            (high, Some(&low)) if op == Op::Shl => self.op(Op::FunnelShl, Type::I32, &[high, low, within]),
            (low, Some(&high)) => self.op(Op::FunnelShr, Type::I32, &[high, low, within]),
        };
        let mut result: Values = (0..count).map(shifted).collect();
        if op == Op::Shl {
            result.reverse();
        }
        self.assemble(self.ty(value), &result)
    }

    fn wide_comparison(&self, predicate: IntPredicate, left: &[Value], right: &[Value]) -> Value {
        use IntPredicate::*;
        let lower = match predicate {
            Sgt => Ugt,
            Sge => Uge,
            Slt => Ult,
            Sle => Ule,
            unsigned => unsigned,
        };
        (1..left.len()).fold(self.icmp(lower, left[0], right[0]), |below, index| {
            let (a, b) = (left[index], right[index]);
            let here = if index + 1 == left.len() { predicate } else { lower };
            match predicate {
                Eq => self.binary(Op::And, below, self.icmp(Eq, a, b)),
                Ne => self.binary(Op::Or, below, self.icmp(Ne, a, b)),
                _ => self.select(self.icmp(Eq, a, b), below, self.icmp(here, a, b)),
            }
        })
    }
}
