//! Division by a constant, as a product with its scaled reciprocal.
//!
//! Granlund and Montgomery, *Division by Invariant Integers using Multiplication*. Known bounds shorten the factor.

use wavec_ir::{Op, Type, Value};

use crate::legalize::expand::Expander;

/// The least shift from `min_shift` up, and the factor, for which `n * factor >> shift` is `n / divisor` for all `n`
/// up to `max`. The divisor is under 2^63.
fn reciprocal(divisor: u64, max: u64, min_shift: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let fits = |shift: u32| {
        let factor = (1u128 << shift).div_ceil(divisor);
        let excess = factor * divisor - (1 << shift);
        (excess * u128::from(max) < 1 << shift).then_some((factor, shift))
    };
    (min_shift.max(divisor.ilog2())..128).find_map(fits).expect("the widths of the operands add up to a shift")
}

/// The inverse of an odd number modulo 2^64. Each of Newton's steps doubles the three bits that are right at first.
fn modular_inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))))
}

impl Expander<'_> {
    /// The dividend is an `i32` or `i64`, and the divisor is not zero.
    pub(super) fn constant_quotient(&self, signed: bool, exact: bool, dividend: Value, divisor: u64) -> Value {
        let ty = self.ty(dividend);
        let negative = signed && ty.sign_extend(divisor) < 0;
        let magnitude = if negative { divisor.wrapping_neg() & ty.mask() } else { divisor };
        let quotient = if exact {
            let twos = magnitude.trailing_zeros();
            let odd_multiple = self.binary_imm(if signed { Op::AShr } else { Op::LShr }, dividend, twos);
            self.binary_imm(Op::Mul, odd_multiple, modular_inverse(magnitude >> twos))
        } else if signed && !self.known(dividend).is_non_negative() {
            self.signed_by_constant(dividend, magnitude)
        } else {
            self.unsigned_by_constant(dividend, magnitude)
        };
        if negative { self.negate(quotient) } else { quotient }
    }

    fn unsigned_by_constant(&self, dividend: Value, divisor: u64) -> Value {
        let ty = self.ty(dividend);
        let (bits, max) = (ty.bits(), self.known(dividend).max);
        if divisor.is_power_of_two() {
            return self.binary_imm(Op::LShr, dividend, divisor.ilog2());
        }
        if divisor > max / 2 {
            return self.cast(Op::ZExt, ty, self.icmp_imm(wavec_ir::IntPredicate::Uge, dividend, divisor));
        }
        let (factor, shift) = reciprocal(divisor, max, 0);
        if ty == Type::I32 && factor * u128::from(max) < 1 << bits {
            return self.binary_imm(Op::LShr, self.binary_imm(Op::Mul, dividend, factor as u64), shift);
        }
        let (factor, shift) = reciprocal(divisor, max, bits);
        if factor < 1 << bits {
            return self.binary_imm(Op::LShr, self.binary_imm(Op::UMulHi, dividend, factor as u64), shift - bits);
        }
        let twos = divisor.trailing_zeros();
        if twos > 0 {
            return self.unsigned_by_constant(self.binary_imm(Op::LShr, dividend, twos), divisor >> twos);
        }
        // The factor's top bit adds the dividend. Halving the difference keeps that sum from overflowing.
        let high = self.binary_imm(Op::UMulHi, dividend, factor as u64);
        let half = self.binary_imm(Op::LShr, self.binary(Op::Sub, dividend, high), 1u32);
        self.binary_imm(Op::LShr, self.binary(Op::Add, half, high), shift - bits - 1)
    }

    fn signed_by_constant(&self, dividend: Value, divisor: u64) -> Value {
        let ty = self.ty(dividend);
        let bits = ty.bits();
        if divisor == 1 {
            return dividend;
        }
        if divisor.is_power_of_two() {
            let sign = if divisor == 2 { dividend } else { self.sign_mask(dividend) };
            let bias = self.binary_imm(Op::LShr, sign, bits - divisor.ilog2());
            return self.binary_imm(Op::AShr, self.binary(Op::Add, dividend, bias), divisor.ilog2());
        }
        let max = 1u64 << (bits - u32::from(self.known(dividend).sign_bits));
        let (factor, shift) = reciprocal(divisor, max, 0);
        let floor = if ty == Type::I32 && factor * u128::from(max) < 1 << (bits - 1) {
            self.binary_imm(Op::AShr, self.binary_imm(Op::Mul, dividend, factor as u64), shift.min(bits - 1))
        } else {
            let (factor, shift) = reciprocal(divisor, max, bits);
            let high = self.binary_imm(Op::SMulHi, dividend, factor as u64);
            let reads_as_negative = factor >> (bits - 1) != 0;
            let high = if reads_as_negative { self.binary(Op::Add, high, dividend) } else { high };
            self.binary_imm(Op::AShr, high, shift - bits)
        };
        self.binary(Op::Add, floor, self.binary_imm(Op::LShr, dividend, bits - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_every_number_in_range() {
        for divisor in 3..200 {
            let (factor, shift) = reciprocal(divisor, 4095, 0);
            assert!((0..4096).all(|n| (n * factor) >> shift == n / u128::from(divisor)), "{divisor}");
        }
    }

    #[test]
    fn inverses_multiply_to_one() {
        for odd in [1, 3, 12345, u64::MAX, 0x1234_5678_9abc_def1] {
            assert_eq!(modular_inverse(odd).wrapping_mul(odd), 1);
        }
    }
}
