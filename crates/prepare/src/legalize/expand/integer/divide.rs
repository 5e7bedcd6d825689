//! Integer division, from the float reciprocal. That is within one ulp, and exact for a power of two.
//!
//! Below, u is 2^-24, the relative error of one rounding to float.

use wavec_ir::{Block, Flags, Inst, IntPredicate, Intrinsic, Op, Type, Value};

use super::extension;
use crate::legalize::expand::Expander;

const U: f64 = 1.0 / (1 << 24) as f64;
const DWORD_RANGE: f64 = (1u64 << 32) as f64;

/// Up to this width, the error of a float quotient stays under half a step of the dividend.
const ROUNDED_BITS: u32 = 21;
/// Up to this width, a float quotient is off by at most one.
const CORRECTED_BITS: u32 = 24;

/// Past this width, straight code for a small constant divisor is too long.
const MAX_SHORT_DIVISION_BITS: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::legalize::expand) struct Division {
    signed: bool,
    dividend: Value,
    divisor: Value,
}

/// A quotient and remainder that took branches, which value numbering cannot see through, and where they are ready.
pub(in crate::legalize::expand) type Divided = ([Value; 2], Block);

impl Expander<'_> {
    /// Of a promoted type.
    pub(super) fn divide(&self, inst: Inst, dividend: Value, divisor: Value) -> Value {
        let is_remainder = matches!(inst.op, Op::URem | Op::SRem);
        let both = |signed, bits| self.fits(dividend, signed, bits) && self.fits(divisor, signed, bits);
        let signed = matches!(inst.op, Op::SDiv | Op::SRem) && !both(false, inst.ty.bits() - 1);
        // The least number divided by -1 needs one more bit.
        if inst.ty == Type::I64 && both(signed, 32 - u32::from(signed)) {
            let op = match inst.op {
                Op::SDiv if !signed => Op::UDiv,
                Op::SRem if !signed => Op::URem,
                op => op,
            };
            let operands = [dividend, divisor].map(|value| self.cast(Op::Trunc, Type::I32, value));
            let result = self.emit(Inst::new(op, Type::I32).with_flags(inst.flags), &operands);
            return self.cast(extension(signed), inst.ty, result);
        }
        let division = Division { signed, dividend, divisor };
        let [quotient, remainder] = match self.constant_bits(divisor) {
            Some(0) => [dividend; 2],
            Some(bits) if !signed && is_remainder && bits.is_power_of_two() => {
                return self.binary_imm(Op::And, dividend, bits - 1);
            }
            Some(bits) => {
                let exact = inst.flags.contains(Flags::EXACT);
                self.with_remainder(division, self.constant_quotient(signed, exact, dividend, bits))
            }
            None if inst.ty != Type::I32 => self.shared_division(division),
            None if both(signed, ROUNDED_BITS) => self.with_remainder(division, self.rounded_quotient(division)),
            None => self.by_magnitudes(division, Self::divide_dwords),
        };
        if is_remainder { remainder } else { quotient }
    }

    fn with_remainder(&self, division: Division, quotient: Value) -> [Value; 2] {
        [quotient, self.binary(Op::Sub, division.dividend, self.binary(Op::Mul, quotient, division.divisor))]
    }

    fn by_magnitudes(&self, division: Division, unsigned: fn(&Self, Value, Value) -> [Value; 2]) -> [Value; 2] {
        let Division { signed, dividend, divisor } = division;
        if !signed {
            return unsigned(self, dividend, divisor);
        }
        let [quotient, remainder] = unsigned(self, self.magnitude(dividend), self.magnitude(divisor));
        let sign = self.sign_mask(dividend);
        let signs_differ = self.binary(Op::Xor, sign, self.sign_mask(divisor));
        [self.negate_by(quotient, signs_differ), self.negate_by(remainder, sign)]
    }

    fn magnitude(&self, value: Value) -> Value {
        let (ty, sign_bits) = (self.ty(value), u32::from(self.known(value).sign_bits));
        let fresh = self.builder().func.insts.next_id();
        let magnitude = self.unary(Op::Abs, value);
        if ty == Type::I32 && magnitude >= fresh && self.constant_bits(magnitude).is_none() {
            self.builder().assume(magnitude, wavec_ir::KnownBits::bounded(ty, 1 << (32 - sign_bits), 0));
        }
        magnitude
    }

    /// Half a step more in the dividend puts the quotient far enough from any integer that truncating it is right.
    fn rounded_quotient(&self, Division { signed, dividend, divisor }: Division) -> Value {
        let [a, b] = [dividend, divisor].map(|value| self.cast(Op::SIntToFloat, Type::F32, value));
        let half = self.float(Type::F32, 0.5);
        let nudged = self.binary(Op::FAdd, a, if signed { self.binary(Op::CopySign, half, a) } else { half });
        let estimate = self.binary(Op::FMul, nudged, self.intrinsic(Intrinsic::Rcp, &[b]));
        let fresh = self.builder().func.insts.next_id();
        let quotient = self.cast(Op::FloatToSInt, Type::I32, estimate);
        if !signed && quotient >= fresh {
            let max = self.known(dividend).max;
            self.builder().assume(quotient, wavec_ir::KnownBits::bounded(Type::I32, max, 0));
        }
        quotient
    }

    /// Adds one to a quotient that is one short.
    fn corrected(&self, [quotient, remainder]: [Value; 2], divisor: Value) -> [Value; 2] {
        let is_short = self.icmp(IntPredicate::Uge, remainder, divisor);
        let reduced = self.binary(Op::Sub, remainder, divisor);
        let remainder = match self.ty(divisor) {
            Type::I32 => self.binary(Op::UMin, remainder, reduced),
            _ => self.select(is_short, reduced, remainder),
        };
        [self.binary(Op::Add, quotient, self.cast(Op::ZExt, self.ty(quotient), is_short)), remainder]
    }

    fn divide_dwords(&self, dividend: Value, divisor: Value) -> [Value; 2] {
        let division = Division { signed: false, dividend, divisor };
        let to_float = |value| self.cast(Op::UIntToFloat, Type::F32, value);
        let to_int = |value| self.cast(Op::FloatToUInt, Type::I32, value);
        let inverse = self.intrinsic(Intrinsic::Rcp, &[to_float(divisor)]);
        if self.fits(dividend, false, CORRECTED_BITS) && self.fits(divisor, false, CORRECTED_BITS) {
            let estimate = to_int(self.binary(Op::FMul, to_float(dividend), inverse));
            let [_, remainder] = self.with_remainder(division, estimate);
            let excess = self.sign_mask(remainder);
            let remainder = self.binary(Op::Add, remainder, self.binary(Op::And, excess, divisor));
            return self.corrected([self.binary(Op::Add, estimate, excess), remainder], divisor);
        }
        // Rodeheffer, *Software Integer Division*. 2^32 / divisor from below, and one of Newton's steps on it, leave
        // the quotient at most two short.
        let inverse = to_int(self.scale(inverse, DWORD_RANGE * (1.0 - 4.0 * U)));
        let shortfall = self.binary(Op::Mul, self.negate(divisor), inverse);
        let inverse = self.binary(Op::Add, inverse, self.binary(Op::UMulHi, inverse, shortfall));
        let estimate = self.with_remainder(division, self.binary(Op::UMulHi, dividend, inverse));
        self.corrected(self.corrected(estimate, divisor), divisor)
    }

    fn shared_division(&self, division: Division) -> [Value; 2] {
        let earlier = self.buffers.divisions.borrow().get(&division).copied();
        let here = self.builder().current();
        if let Some((results, _)) = earlier.filter(|&(_, block)| self.builder().dominates(block, here)) {
            return results;
        }
        let results = match self.ty(division.dividend) {
            Type::I64 => self.divide_pairs(division),
            _ => self.by_magnitudes(division, Self::divide_wide),
        };
        self.buffers.divisions.borrow_mut().insert(division, (results, self.builder().current()));
        results
    }

    /// Most 64-bit operands are indices, so a branch to the 32-bit code pays.
    fn divide_pairs(&self, division: Division) -> [Value; 2] {
        let [a, b] = [division.dividend, division.divisor].map(|value| self.halves(value));
        self.if_else(
            self.icmp_imm(IntPredicate::Ne, self.binary(Op::Or, a[1], b[1]), 0),
            || self.by_magnitudes(division, Self::divide_in_digits),
            || self.divide_dwords(a[0], b[0]).map(|result| self.cast(Op::ZExt, Type::I64, result)),
        )
    }

    /// Long division in which each digit is a float quotient. Its roundings add up to 8u, so scaled down by 10u it is
    /// never too large, and takes more than 19 bits off what is left: from 64 to 45, 25, 5 and at most 1.
    fn divide_in_digits(&self, dividend: Value, divisor: Value) -> [Value; 2] {
        let to_float = |value| {
            let [low, high] = self.halves(value).map(|half| self.cast(Op::UIntToFloat, Type::F32, half));
            self.fma(high, self.float(Type::F32, DWORD_RANGE), low)
        };
        let inverse = self.scale(self.intrinsic(Intrinsic::Rcp, &[to_float(divisor)]), 1.0 - 10.0 * U);
        let digit = |remainder, shift: u32| {
            let estimate = self.binary(Op::FMul, to_float(remainder), self.scale(inverse, 0.5f64.powi(shift as i32)));
            self.cast(Op::FloatToUInt, Type::I32, estimate)
        };
        let (top, [low, high]) = (digit(dividend, 32), self.halves(dividend));
        let taken = self.binary(Op::Mul, top, self.halves(divisor)[0]);
        let mut results = [self.pair(self.i32(0), top), self.pair(low, self.binary(Op::Sub, high, taken))];
        for shift in [13, 0, 0] {
            let [quotient, remainder] = results;
            let digit = self.cast(Op::ZExt, Type::I64, digit(remainder, shift));
            let taken = self.binary_imm(Op::Shl, self.binary(Op::Mul, digit, divisor), shift);
            let gained = self.binary_imm(Op::Shl, digit, shift);
            results = [self.binary(Op::Add, quotient, gained), self.binary(Op::Sub, remainder, taken)];
        }
        self.corrected(results, divisor)
    }

    fn divide_wide(&self, dividend: Value, divisor: Value) -> [Value; 2] {
        let ty = self.ty(dividend);
        let digits = self.dwords(divisor);
        let is_short = ty.bits() <= MAX_SHORT_DIVISION_BITS
            && self.constant_bits(digits[0]).is_some()
            && digits[1..].iter().all(|&digit| self.constant_bits(digit) == Some(0));
        if !is_short {
            return self.divide_bit_by_bit(dividend, divisor);
        }
        // Short division, from the highest dword down.
        let (divisor, mut remainder) = (self.cast(Op::ZExt, Type::I64, digits[0]), self.i32(0));
        let mut quotient = self.dwords(dividend);
        for digit in quotient.iter_mut().rev() {
            let next = self.cast(Op::Trunc, Type::I32, self.binary(Op::UDiv, self.pair(*digit, remainder), divisor));
            remainder = self.binary(Op::Sub, *digit, self.binary(Op::Mul, next, digits[0]));
            *digit = next;
        }
        [self.assemble(ty, &quotient), self.cast(Op::ZExt, ty, remainder)]
    }

    /// One trip for each bit of the quotient.
    fn divide_bit_by_bit(&self, dividend: Value, divisor: Value) -> [Value; 2] {
        let ty = self.ty(dividend);
        let zeros = |value| self.cast(Op::Trunc, Type::I32, self.unary(Op::LeadingZeros, value));
        let steps = self.binary(Op::USubSat, zeros(divisor), zeros(dividend));
        let aligned = self.binary(Op::Shl, divisor, self.cast(Op::ZExt, ty, steps));
        let start = [self.constant(ty, 0), dividend, aligned, steps];
        let [quotient, remainder, ..] = self.repeat(start, |[quotient, remainder, aligned, steps]| {
            let goes = self.icmp(IntPredicate::Uge, remainder, aligned);
            let next = [
                self.binary(Op::Or, self.binary_imm(Op::Shl, quotient, 1u32), self.cast(Op::ZExt, ty, goes)),
                self.select(goes, self.binary(Op::Sub, remainder, aligned), remainder),
                self.binary_imm(Op::LShr, aligned, 1u32),
                self.binary_imm(Op::Sub, steps, 1u32),
            ];
            (next, self.icmp_imm(IntPredicate::Ne, steps, 0))
        });
        [quotient, remainder]
    }
}
