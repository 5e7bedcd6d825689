//! Float quotients and remainders, from the hardware's reciprocal.
//!
//! That is within one ulp for a float, but reads and writes denormals as zero. For a double it has a float's digits.
//! Markstein, *IA-64 and Elementary Functions*, shows that the last of the corrections here rounds correctly.

use wavec_ir::{Accuracy, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Type, Value};

use crate::legalize::expand::Expander;

/// Errors that `!fpmath` may allow.
const RECIPROCAL_ERROR: Accuracy = Accuracy { half_ulps: 2 };
const PRODUCT_ERROR: Accuracy = Accuracy { half_ulps: 5 };

impl Expander<'_> {
    pub(super) fn float_quotient(&self, inst: Inst, a: Value, b: Value) -> Value {
        let (ty, flags) = (inst.ty, inst.flags);
        let times = |inverse| self.emit(Inst::new(Op::FMul, ty).with_flags(flags & Flags::CONTRACT), &[a, inverse]);
        let is_unit = self.unary(Op::FAbs, a) == self.float(ty, 1.0);
        let may_invert = is_unit || flags.contains(Flags::RECIPROCAL);
        let approximate = flags.contains(Flags::APPROXIMATE);
        let estimate = || {
            if flags.intersects(Flags::CONTRACT | Flags::APPROXIMATE) {
                self.contracted_reciprocal(b)
            } else {
                self.reciprocal(b)
            }
        };
        match ty {
            Type::F16 if approximate || may_invert => times(estimate()),
            Type::F16 => self.half_quotient(a, b),
            Type::F64 if approximate => {
                let inverse = self.refined(self.refined(estimate(), b), b);
                self.improved(self.binary(Op::FMul, a, inverse), a, b, inverse)
            }
            Type::F64 => self.scaled_quotient(a, b),
            _ if approximate => times(estimate()),
            _ if may_invert && inst.accuracy() >= RECIPROCAL_ERROR => {
                let sees_denormals = self.may_be_denormal(b) || self.keeps_denormal_results();
                times(if sees_denormals { self.full_range_reciprocal(b) } else { estimate() })
            }
            _ if inst.accuracy() >= PRODUCT_ERROR => self.product_quotient(a, b),
            _ => self.rounded_float_quotient(a, b),
        }
    }

    fn reciprocal(&self, value: Value) -> Value {
        self.intrinsic(Intrinsic::Rcp, &[value])
    }

    /// One instruction does the reciprocal of a square root, if the root allows contraction too.
    fn contracted_reciprocal(&self, value: Value) -> Value {
        let source = self.builder().func[value];
        if source.op == Op::Intrinsic && source.intrinsic() == Intrinsic::Sqrt && source.flags.contains(Flags::CONTRACT)
        {
            let radicand = self.builder().func.arg(value, 0);
            return self.intrinsic(Intrinsic::Rsq, &[radicand]);
        }
        self.reciprocal(value)
    }

    /// One of Newton's steps on `1 / divisor`.
    fn refined(&self, inverse: Value, divisor: Value) -> Value {
        let error = self.residual(self.float(self.ty(divisor), 1.0), divisor, inverse);
        self.fma(error, inverse, inverse)
    }

    fn improved(&self, quotient: Value, dividend: Value, divisor: Value, inverse: Value) -> Value {
        self.fma(self.residual(dividend, divisor, quotient), inverse, quotient)
    }

    /// Puts in the results for zeros, infinities and NaNs.
    fn fixed_up(&self, quotient: Value, dividend: Value, divisor: Value) -> Value {
        self.intrinsic(Intrinsic::DivFixup, &[quotient, divisor, dividend])
    }

    /// No quotient of halves is so near a tie that a float's rounding could cross it.
    fn half_quotient(&self, dividend: Value, divisor: Value) -> Value {
        let [a, b] = [dividend, divisor].map(|half| self.cast(Op::FloatCast, Type::F32, half));
        let inverse = self.intrinsic(Intrinsic::Rcp, &[b]);
        let quotient = self.improved(self.binary(Op::FMul, a, inverse), a, b, inverse);
        self.fixed_up(self.cast(Op::FloatCast, Type::F16, quotient), dividend, divisor)
    }

    fn full_range_reciprocal(&self, value: Value) -> Value {
        let power = self.binary(Op::Sub, self.i32(0), self.exponent(value));
        self.binary(Op::Ldexp, self.reciprocal(self.mantissa(value)), power)
    }

    /// A float quotient within 2.5 ulp.
    fn product_quotient(&self, a: Value, b: Value) -> Value {
        let inverse = self.constant_bits(b).map(|bits| f32::from_bits(bits as u32).recip());
        if let Some(inverse) = inverse.filter(|inverse| inverse.is_normal()) {
            return self.scale(a, inverse.into());
        }
        if self.may_be_denormal(b) || self.keeps_denormal_results() {
            return self.by_mantissas(a, b, |a, b| self.binary(Op::FMul, a, self.reciprocal(b)));
        }
        // The reciprocal of a huge divisor would be flushed.
        let is_huge = self.fcmp_imm(FloatPredicate::Ogt, self.unary(Op::FAbs, b), 2f64.powi(126));
        let factor = self.select(is_huge, self.float(Type::F32, 0.25), self.float(Type::F32, 1.0));
        let inverse = self.reciprocal(self.binary(Op::FMul, b, factor));
        self.binary(Op::FMul, self.binary(Op::FMul, a, inverse), factor)
    }

    fn by_mantissas(&self, a: Value, b: Value, divide: impl FnOnce(Value, Value) -> Value) -> Value {
        let quotient = divide(self.mantissa(a), self.mantissa(b));
        self.binary(Op::Ldexp, quotient, self.binary(Op::Sub, self.exponent(a), self.exponent(b)))
    }

    fn rounded_float_quotient(&self, a: Value, b: Value) -> Value {
        let mode = self.denormals;
        match (mode.dynamic, mode.flush_inputs, mode.flush_outputs) {
            (false, false, false) => self.scaled_quotient(a, b),
            // `v_div_scale_f32` counts on denormal residuals. Those of mantissas are normal, so the mode can stay.
            (false, true, true) => {
                let quotient = self.by_mantissas(a, b, |a, b| {
                    let inverse = self.refined(self.reciprocal(b), b);
                    let first = self.improved(self.binary(Op::FMul, a, inverse), a, b, inverse);
                    self.improved(first, a, b, inverse)
                });
                self.fixed_up(quotient, a, b)
            }
            // The conversions follow whatever the mode is.
            _ => {
                let [a, b] = [a, b].map(|single| self.cast(Op::FloatCast, Type::F64, single));
                self.cast(Op::FloatCast, Type::F32, self.scaled_quotient(a, b))
            }
        }
    }

    /// The hardware's own way, which scales the operands into a safe range and the last correction back.
    fn scaled_quotient(&self, dividend: Value, divisor: Value) -> Value {
        let ty = self.ty(dividend);
        let scaled = |of_dividend: bool| {
            let which = self.constant(Type::I1, of_dividend.into());
            let inst = Inst::new(Op::Intrinsic, Type::VOID).with_intrinsic(Intrinsic::DivScale);
            let producer = self.append(inst, &[dividend, divisor, which]);
            [(0, ty), (1, Type::I1)]
                .map(|(index, ty)| self.append(Inst::new(Op::Result, ty).with_result_index(index), &[producer]))
        };
        let [b, _] = scaled(false);
        let mut inverse = self.refined(self.intrinsic(Intrinsic::Rcp, &[b]), b);
        if ty == Type::F64 {
            inverse = self.refined(inverse, b);
        }
        let [a, rescales] = scaled(true);
        let mut quotient = self.binary(Op::FMul, a, inverse);
        if ty == Type::F32 {
            quotient = self.improved(quotient, a, b, inverse);
        }
        let last = self.intrinsic(Intrinsic::DivFmas, &[self.residual(a, b, quotient), inverse, quotient, rescales]);
        self.fixed_up(last, dividend, divisor)
    }

    /// Long division of the mantissas, in digits short enough that each remainder is exact.
    pub(super) fn float_remainder(&self, inst: Inst, dividend: Value, divisor: Value) -> Value {
        let ty = inst.ty;
        let quotient = |a, b| self.emit(Inst::new(Op::FDiv, ty).with_flags(Flags::APPROXIMATE), &[a, b]);
        if inst.flags.contains(Flags::APPROXIMATE) {
            return self.residual(dividend, self.unary(Op::FTrunc, quotient(dividend, divisor)), divisor);
        }
        let digit_bits: u32 = if ty == Type::F64 { 48 } else { 20 };
        let [x, y] = [dividend, divisor].map(|value| self.unary(Op::FAbs, value));
        let (modulus, power) = (self.mantissa(y), self.exponent(y));
        let inverse = quotient(self.float(ty, 1.0), modulus);
        let bits_left = self.binary_imm(Op::SMax, self.binary(Op::Sub, self.exponent(x), power), 0u32);
        let [rest, _] = self.repeat([self.mantissa(x), bits_left], |[rest, bits_left]| {
            let step = self.binary_imm(Op::UMin, bits_left, digit_bits);
            let raised = self.binary(Op::Ldexp, rest, step);
            let digit = self.unary(Op::RoundEven, self.binary(Op::FMul, raised, inverse));
            let rest = self.residual(raised, digit, modulus);
            let overshot = self.fcmp_imm(FloatPredicate::Olt, rest, 0.0);
            let rest = self.select(overshot, self.binary(Op::FAdd, rest, modulus), rest);
            let bits_left = self.binary(Op::Sub, bits_left, step);
            ([rest, bits_left], self.icmp_imm(IntPredicate::Ne, bits_left, 0))
        });
        let (is_small, small) = (self.fcmp(FloatPredicate::Olt, x, y), self.unary(Op::Canonicalize, x));
        let magnitude = self.select(is_small, small, self.binary(Op::Ldexp, rest, power));
        let is_finite = self.fcmp_imm(FloatPredicate::Olt, x, f64::INFINITY);
        let is_defined = self.binary(Op::And, is_finite, self.fcmp_imm(FloatPredicate::Ogt, y, 0.0));
        self.select(is_defined, self.binary(Op::CopySign, magnitude, dividend), self.nan(ty))
    }
}
