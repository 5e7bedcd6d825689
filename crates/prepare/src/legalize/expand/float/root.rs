//! Square roots. The hardware's is within one ulp for a float, and has a float's digits for a double.

use wavec_ir::{Accuracy, Flags, FloatClasses, FloatPredicate, Inst, Intrinsic, Op, Type, Value};

use crate::legalize::expand::Expander;

const HARDWARE_ERROR: Accuracy = Accuracy { half_ulps: 2 };
const OWN_ROOTS: FloatClasses = FloatClasses::ZEROS.union(FloatClasses::POSITIVE_INFINITY);

impl Expander<'_> {
    pub(super) fn square_root(&self, inst: Inst, value: Value) -> Value {
        let bare = |value| self.intrinsic(Intrinsic::Sqrt, &[value]);
        match inst.ty {
            Type::F64 => self.with_small_values_scaled(value, -512, 512, |value| self.double_root(value)),
            Type::F32 if !inst.flags.contains(Flags::APPROXIMATE) && inst.accuracy() < HARDWARE_ERROR => {
                self.with_small_values_scaled(value, -64, 64, |value| self.nearest_root(value))
            }
            Type::F32 if !inst.flags.contains(Flags::APPROXIMATE) && self.may_be_denormal(value) => {
                self.with_small_values_scaled(value, -126, 32, bare)
            }
            _ => {
                let root = Inst::new(Op::Intrinsic, inst.ty).with_intrinsic(Intrinsic::Sqrt);
                self.emit(root.with_flags(inst.flags & Flags::CONTRACT), &[value])
            }
        }
    }

    /// Raises values under 2^`min_exponent` by 2^`power`, so that neither they nor their residuals are denormal.
    fn with_small_values_scaled(
        &self,
        value: Value,
        min_exponent: i32,
        power: i32,
        root: impl FnOnce(Value) -> Value,
    ) -> Value {
        let is_small = self.fcmp_imm(FloatPredicate::Olt, value, 2f64.powi(min_exponent));
        self.ldexp_if(is_small, root(self.ldexp_if(is_small, value, power)), -power / 2)
    }

    /// Tuckerman's test: a root is the nearest if the value lies between its products with its two neighbours.
    /// Zeros, infinity and NaN fail both comparisons, and keep the hardware's answer.
    fn nearest_root(&self, value: Value) -> Value {
        let root = self.intrinsic(Intrinsic::Sqrt, &[value]);
        [(Op::Sub, FloatPredicate::Ole), (Op::Add, FloatPredicate::Ogt)].into_iter().fold(root, |best, (step, wins)| {
            let neighbour = self.bitcast(Type::F32, self.binary_imm(step, self.bits_of(root), 1u32));
            self.select(self.fcmp_imm(wins, self.residual(value, neighbour, root), 0.0), neighbour, best)
        })
    }

    /// One of Goldschmidt's steps on the root and half its reciprocal, then two corrections by the residual.
    fn double_root(&self, value: Value) -> Value {
        let estimate = self.intrinsic(Intrinsic::Rsq, &[value]);
        let (root, half_inverse) = (self.binary(Op::FMul, value, estimate), self.scale(estimate, 0.5));
        let error = self.residual(self.float(Type::F64, 0.5), half_inverse, root);
        let [root, half_inverse] = [root, half_inverse].map(|each| self.fma(each, error, each));
        let root = (0..2).fold(root, |root, _| self.fma(self.residual(value, root, root), half_inverse, root));
        let is_own_root = self.emit(Inst::new(Op::IsClass, Type::I1).with_classes(OWN_ROOTS), &[value]);
        self.select(is_own_root, value, root)
    }
}
