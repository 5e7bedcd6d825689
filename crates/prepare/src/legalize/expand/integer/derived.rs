//! Operations that are defined by simpler ones, the same way at every width.

use wavec_ir::{Inst, IntPredicate, Op, Type, Value};

use super::extension;
use crate::legalize::expand::Expander;

impl Expander<'_> {
    pub(super) fn derived(&self, inst: Inst, args: &[Value]) -> Value {
        use IntPredicate::{Ne, Sgt, Slt, Ugt, Ult};
        use Op::*;
        let (op, ty) = (inst.op, self.ty(args[0]));
        let (a, b) = match *args {
            [value] if op == Abs => return self.negate_by(value, self.sign_mask(value)),
            [high, low, amount] => return self.funnel(op, high, low, amount),
            [left, right] => (left, right),
            _ => return self.refuse(&inst),
        };
        let test = |op| self.op(op, Type::I1, args);
        match op {
            UMin => self.min_or_max(op, Ult, a, b),
            UMax => self.min_or_max(op, Ugt, a, b),
            SMin => self.min_or_max(op, Slt, a, b),
            SMax => self.min_or_max(op, Sgt, a, b),
            UAddOverflow => self.icmp(Ult, self.binary(Add, a, b), a),
            USubOverflow => self.icmp(Ult, a, b),
            // The result lies on the wrong side of the left operand.
            SAddOverflow => self.binary(Xor, self.icmp(Slt, self.binary(Add, a, b), a), self.is_negative(b)),
            SSubOverflow => self.binary(Xor, self.icmp(Sgt, self.binary(Sub, a, b), a), self.is_negative(b)),
            UMulOverflow => self.icmp_imm(Ne, self.binary(UMulHi, a, b), 0),
            SMulOverflow => self.icmp(Ne, self.binary(SMulHi, a, b), self.sign_mask(self.binary(Mul, a, b))),
            UAddSat => self.select(test(UAddOverflow), self.low_ones(ty, ty.bits()), self.binary(Add, a, b)),
            USubSat => self.select(test(USubOverflow), self.constant(ty, 0), self.binary(Sub, a, b)),
            SAddSat | SSubSat => {
                let (plain, overflow) = if op == SAddSat { (Add, SAddOverflow) } else { (Sub, SSubOverflow) };
                let limit = self.binary(Xor, self.sign_mask(a), self.low_ones(ty, ty.bits() - 1));
                self.select(test(overflow), limit, self.binary(plain, a, b))
            }
            // Read as unsigned, a negative factor adds the other one to the high half.
            SMulHi if ty.bits() >= 64 => {
                [(a, b), (b, a)].into_iter().fold(self.binary(UMulHi, a, b), |high, (x, y)| {
                    self.binary(Sub, high, self.binary(And, self.sign_mask(x), y))
                })
            }
            UMulHi | SMulHi => {
                let [a, b] = [a, b].map(|factor| self.cast(extension(op == SMulHi), Type::int(2 * ty.bits()), factor));
                self.cast(Trunc, ty, self.binary_imm(LShr, self.binary(Mul, a, b), ty.bits()))
            }
            _ => self.refuse(&inst),
        }
    }

    fn min_or_max(&self, op: Op, keeps_left: IntPredicate, left: Value, right: Value) -> Value {
        let signed = keeps_left.is_signed();
        if self.fits(left, signed, 32) && self.fits(right, signed, 32) {
            let [a, b] = [left, right].map(|value| self.cast(Op::Trunc, Type::I32, value));
            return self.cast(extension(signed), self.ty(left), self.binary(op, a, b));
        }
        self.select(self.icmp(keeps_left, left, right), left, right)
    }
}
