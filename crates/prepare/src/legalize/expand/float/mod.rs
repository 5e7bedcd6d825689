//! Float operations that no one instruction does.

mod convert;
mod divide;
mod root;
mod transcendental;

use wavec_ir::{Build, Flags, FloatPredicate, Inst, Intrinsic, Op, Type, Value};

use super::{Expander, Values};

impl Expander<'_> {
    pub(super) fn expand_float(&self, inst: Inst, args: &[Value]) -> Value {
        use Op::*;
        let (op, ty) = (inst.op, self.ty(args[0]));
        match (op, args) {
            (FloatCast, &[from]) => self.change_format(inst, from),
            (UIntToFloat | SIntToFloat, &[from]) => self.int_to_float(op == SIntToFloat, inst.ty, from),
            (FloatToUInt | FloatToSInt, &[from]) => self.float_to_int(op == FloatToSInt, inst.ty, from),
            (FloatToUIntSat | FloatToSIntSat, &[from]) => self.saturate_to_int(op == FloatToSIntSat, inst.ty, from),
            (Fma, &[left, right, addend]) if ty == Type::BF16 && !inst.flags.contains(Flags::APPROXIMATE) => {
                self.bfloat_fma([left, right], addend)
            }
            _ if ty == Type::BF16 => self.in_float(inst, args),
            (FrexpExponent | FRem | Pow, _) if ty == Type::F16 => self.in_float(inst, args),
            (FDiv, &[dividend, divisor]) => self.float_quotient(inst, dividend, divisor),
            (FRem, &[dividend, divisor]) => self.float_remainder(inst, dividend, divisor),
            (Sqrt, &[value]) => self.square_root(inst, value),
            (FrexpMantissa, &[value]) => self.mantissa(value),
            (FrexpExponent, &[value]) => self.resize(SExt, inst.ty, self.exponent(value)),
            (Ldexp, &[value, power]) => {
                let is_wide = self.ty(power).bits() > 32;
                let power = if is_wide { self.clamp_to_width(power, true, 32) } else { power };
                self.binary(Ldexp, value, self.resize(SExt, Type::I32, power))
            }
            // With exactly a half, the sum would round up from just under it.
            (Round, &[value]) => {
                let almost_half = self.binary_imm(Sub, self.bits_of(self.float(ty, 0.5)), 1u32);
                let nudge = self.binary(CopySign, self.bitcast(ty, almost_half), value);
                self.unary(FTrunc, self.binary(FAdd, value, nudge))
            }
            // The hardware orders the zeros already.
            (FMinimum | FMaximum, &[left, right]) => {
                let number = self.binary(if op == FMinimum { FMin } else { FMax }, left, right);
                if inst.flags.contains(Flags::NO_NANS) {
                    number
                } else {
                    self.select(self.fcmp(FloatPredicate::Uno, left, right), self.nan(ty), number)
                }
            }
            _ if ty == Type::F64 => self.refuse(&inst),
            _ => self.transcendental(inst, args),
        }
    }

    /// An operation on a 16-bit format, done in float.
    fn in_float(&self, inst: Inst, args: &[Value]) -> Value {
        let widen = |&arg: &Value| if self.ty(arg).is_float() { self.cast(Op::FloatCast, Type::F32, arg) } else { arg };
        let args: Values = args.iter().map(widen).collect();
        if !inst.ty.is_float() {
            return self.emit(inst, &args);
        }
        self.cast(Op::FloatCast, inst.ty, self.emit(inst.with_type(Type::F32), &args))
    }

    fn nan(&self, ty: Type) -> Value {
        self.float(ty, f64::from_bits(0x7ff8 << 48))
    }

    pub(super) fn fma(&self, left: Value, right: Value, addend: Value) -> Value {
        self.op(Op::Fma, self.ty(left), &[left, right, addend])
    }

    /// `minuend - left * right`, rounded once.
    fn residual(&self, minuend: Value, left: Value, right: Value) -> Value {
        self.fma(self.unary(Op::FNeg, left), right, minuend)
    }

    pub(super) fn scale(&self, value: Value, factor: f64) -> Value {
        self.binary(Op::FMul, value, self.float(self.ty(value), factor))
    }

    fn fcmp_imm(&self, predicate: FloatPredicate, left: Value, right: f64) -> Value {
        self.fcmp(predicate, left, self.float(self.ty(left), right))
    }

    /// Multiplies by 2^`power` where a condition holds.
    fn ldexp_if(&self, condition: Value, value: Value, power: i32) -> Value {
        self.binary(Op::Ldexp, value, self.select(condition, self.i32(power as u32), self.i32(0)))
    }

    /// In [0.5, 1), with the value's sign.
    fn mantissa(&self, value: Value) -> Value {
        self.intrinsic(Intrinsic::FrexpMant, &[value])
    }

    /// Of a float or double.
    fn exponent(&self, value: Value) -> Value {
        self.builder().intrinsic(Intrinsic::FrexpExp, Type::I32, &[value])
    }

    /// Whether a float may be a denormal that counts. The transcendental unit reads those as zero in every mode.
    fn may_be_denormal(&self, value: Value) -> bool {
        let builder = self.builder();
        let func = &builder.func;
        let is_normal = match func.op(value) {
            Op::FloatCast => func.ty(func.arg(value, 0)) == Type::F16,
            Op::SIntToFloat | Op::UIntToFloat => true,
            Op::Intrinsic => matches!(func[value].intrinsic(), Intrinsic::FrexpMant | Intrinsic::Sqrt),
            _ => false,
        };
        !is_normal && (self.denormals.dynamic || !self.denormals.flush_inputs)
    }

    pub(super) fn keeps_denormal_results(&self) -> bool {
        self.denormals.dynamic || !self.denormals.flush_outputs
    }
}
