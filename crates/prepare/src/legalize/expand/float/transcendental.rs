//! Exponentials, logarithms, powers, sines and cosines of half and float, from the hardware's base-2 instructions.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use wavec_ir::{Flags, FloatPredicate, Inst, Intrinsic, Op, Type, Value};

use crate::legalize::expand::Expander;

/// A positive constant as the sum of two positive floats, so that its product with an infinity is no NaN.
fn in_two_floats(constant: f64) -> [f64; 2] {
    let dropped = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let high = f64::from_bits(constant.to_bits() >> dropped << dropped);
    [high, constant - high]
}

impl Expander<'_> {
    pub(super) fn transcendental(&self, inst: Inst, args: &[Value]) -> Value {
        let value = args[0];
        let turns = || self.scale(value, TAU.recip());
        match inst.op {
            Op::Sin => self.intrinsic(Intrinsic::Sin, &[turns()]),
            Op::Cos => self.intrinsic(Intrinsic::Cos, &[turns()]),
            Op::Exp2 => self.exp2(value),
            Op::Exp => self.exponential(inst.flags, value, LOG2_E),
            Op::Exp10 => self.exponential(inst.flags - Flags::APPROXIMATE, value, LOG2_10),
            Op::Log2 => self.log2(value),
            Op::Log => self.logarithm(inst.flags, value, LN_2),
            Op::Log10 => self.logarithm(inst.flags, value, LOG10_2),
            Op::Pow => self.power(inst.flags, value, args[1]),
            _ => self.refuse(&inst),
        }
    }

    fn exp2(&self, value: Value) -> Value {
        if self.ty(value) == Type::F16 || !self.keeps_denormal_results() {
            return self.intrinsic(Intrinsic::Exp2, &[value]);
        }
        let is_small = self.fcmp_imm(FloatPredicate::Olt, value, -126.0);
        let raise = self.select(is_small, self.float(Type::F32, 64.0), self.float(Type::F32, 0.0));
        self.ldexp_if(is_small, self.intrinsic(Intrinsic::Exp2, &[self.binary(Op::FAdd, value, raise)]), -64)
    }

    fn log2(&self, value: Value) -> Value {
        if self.ty(value) == Type::F16 || !self.may_be_denormal(value) {
            return self.intrinsic(Intrinsic::Log2, &[value]);
        }
        let is_small = self.fcmp_imm(FloatPredicate::Olt, value, f32::MIN_POSITIVE.into());
        let raised = self.intrinsic(Intrinsic::Log2, &[self.ldexp_if(is_small, value, 32)]);
        self.binary(Op::FSub, raised, self.select(is_small, self.float(Type::F32, 32.0), self.float(Type::F32, 0.0)))
    }

    /// 2^(`value` * `log2_base`).
    fn exponential(&self, flags: Flags, value: Value, log2_base: f64) -> Value {
        if self.ty(value) == Type::F16 {
            let power = self.scale(self.cast(Op::FloatCast, Type::F32, value), log2_base);
            return self.cast(Op::FloatCast, Type::F16, self.intrinsic(Intrinsic::Exp2, &[power]));
        }
        if flags.contains(Flags::APPROXIMATE) {
            return self.exp2(self.scale(value, log2_base));
        }
        // The whole part of the power comes off before the product is rounded.
        let [high, low] = in_two_floats(log2_base).map(|part| self.float(Type::F32, part));
        let whole = self.unary(Op::RoundEven, self.binary(Op::FMul, value, high));
        let fraction = self.fma(value, low, self.fma(value, high, self.unary(Op::FNeg, whole)));
        let scaled = self.intrinsic(Intrinsic::Exp2, &[fraction]);
        let result = self.binary(Op::Ldexp, scaled, self.cast(Op::FloatToSInt, Type::I32, whole));
        // Far out of range the fraction is not small, and for an infinity it is NaN.
        let limited = |result, predicate, power: f64, limit| {
            self.select(self.fcmp_imm(predicate, value, power / log2_base), result, self.float(Type::F32, limit))
        };
        let result = limited(result, FloatPredicate::Uge, -160.0, 0.0);
        if flags.contains(Flags::NO_INFS) { result } else { limited(result, FloatPredicate::Ule, 160.0, f64::INFINITY) }
    }

    /// log2(`value`) * `factor`.
    fn logarithm(&self, flags: Flags, value: Value, factor: f64) -> Value {
        if flags.contains(Flags::APPROXIMATE) {
            return self.scale(self.log2(value), factor);
        }
        if self.ty(value) == Type::F16 {
            let single = self.scale(self.log2(self.cast(Op::FloatCast, Type::F32, value)), factor);
            return self.cast(Op::FloatCast, Type::F16, single);
        }
        let ([high, low], binary) = (in_two_floats(factor), self.log2(value));
        self.fma(binary, self.float(Type::F32, high), self.scale(binary, low))
    }

    /// The error grows with the logarithm of the result: about one ulp for each doubling.
    fn power(&self, flags: Flags, base: Value, exponent: Value) -> Value {
        let number = |number| self.float(Type::F32, number);
        let logarithm = self.log2(self.unary(Op::FAbs, base));
        let is_zero = |value| self.fcmp_imm(FloatPredicate::Oeq, value, 0.0);
        let is_one = self.binary(Op::Or, is_zero(exponent), is_zero(logarithm));
        let magnitude = self.exp2(self.select(is_one, number(0.0), self.binary(Op::FMul, exponent, logarithm)));
        let is_whole = |value| self.fcmp(FloatPredicate::Oeq, self.unary(Op::FTrunc, value), value);
        let is_odd = self.binary(Op::And, is_whole(exponent), self.not(is_whole(self.scale(exponent, 0.5))));
        let signed = self.select(is_odd, self.binary(Op::CopySign, magnitude, base), magnitude);
        if flags.contains(Flags::NO_NANS) {
            return signed;
        }
        let is_finite = self.fcmp_imm(FloatPredicate::Ogt, base, f64::NEG_INFINITY);
        let is_negative = self.binary(Op::And, is_finite, self.fcmp_imm(FloatPredicate::Olt, base, 0.0));
        self.select(self.binary(Op::And, is_negative, self.not(is_whole(exponent))), self.nan(Type::F32), signed)
    }
}
