//! `llvm.convert.{from,to}.arbitrary.fp`: floats of 4, 6 and 8 bits, which LLVM keeps in integers.
//!
//! The conversions are done with integer operations, so they work on every processor and in every rounding mode.

use wavec_base::{Result, bail};
use wavec_ir::{Build, Cursor, IntPredicate, Op, Type, Value};

use super::{Call, Operand, Translator};

/// Which encodings are not finite numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NonFinite {
    /// Those with the greatest exponent.
    Ieee,
    /// The greatest magnitude is NaN.
    AllOnes,
    /// What would be -0 is NaN.
    NegativeZero,
    None,
}

#[derive(Clone, Copy)]
struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: u64,
    non_finite: NonFinite,
}

/// Unsigned, with no fraction and no zero.
const SCALE_FORMAT: &[u8] = b"Float8E8M0FNU";
const F32_QUIET_NAN: u64 = 0x7fc0_0000;

impl Format {
    fn named(name: &[u8]) -> Option<Format> {
        let (exponent_bits, fraction_bits, bias, non_finite) = match name {
            b"Float8E5M2" => (5, 2, 15, NonFinite::Ieee),
            b"Float8E4M3" => (4, 3, 7, NonFinite::Ieee),
            b"Float8E3M4" => (3, 4, 3, NonFinite::Ieee),
            b"Float8E4M3FN" => (4, 3, 7, NonFinite::AllOnes),
            b"Float8E5M2FNUZ" => (5, 2, 16, NonFinite::NegativeZero),
            b"Float8E4M3FNUZ" => (4, 3, 8, NonFinite::NegativeZero),
            b"Float8E4M3B11FNUZ" => (4, 3, 11, NonFinite::NegativeZero),
            b"Float6E3M2FN" => (3, 2, 3, NonFinite::None),
            b"Float6E2M3FN" => (2, 3, 1, NonFinite::None),
            b"Float4E2M1FN" => (2, 1, 1, NonFinite::None),
            _ => return None,
        };
        Some(Format { exponent_bits, fraction_bits, bias, non_finite })
    }

    fn magnitude_bits(self) -> u32 {
        self.exponent_bits + self.fraction_bits
    }

    fn sign(self) -> u64 {
        1 << self.magnitude_bits()
    }

    fn greatest_finite(self) -> u64 {
        match self.non_finite {
            NonFinite::Ieee => self.sign() - (1 << self.fraction_bits) - 1,
            NonFinite::AllOnes => self.sign() - 2,
            NonFinite::NegativeZero | NonFinite::None => self.sign() - 1,
        }
    }

    /// The bits of the `float` with the value of `code`, an `i32`.
    fn decode(self, cursor: &mut Cursor, code: Value) -> Value {
        let ty = cursor.ty(code);
        let magnitude = cursor.binary_imm(Op::And, code, self.sign() - 1);
        let aligned = cursor.binary_imm(Op::Shl, magnitude, (23 - self.fraction_bits).into());
        let normal = cursor.binary_imm(Op::Add, aligned, (127 - self.bias) << 23);
        let steps = cursor.op(Op::UIntToFloat, ty.with_element(Type::F32), &[magnitude]);
        let denormal = cursor.binary_imm(Op::FMul, steps, (128 - self.bias - u64::from(self.fraction_bits)) << 23);
        let denormal = cursor.bitcast(ty, denormal);
        let is_denormal = compare(cursor, IntPredicate::Ult, magnitude, 1 << self.fraction_bits);
        let finite = cursor.select(is_denormal, denormal, normal);
        let (is_special, special) = match self.non_finite {
            NonFinite::NegativeZero => {
                (compare(cursor, IntPredicate::Eq, code, self.sign()), cursor.constant(ty, F32_QUIET_NAN))
            }
            _ => (
                compare(cursor, IntPredicate::Ugt, magnitude, self.greatest_finite()),
                cursor.binary_imm(Op::Or, aligned, 0x7f80_0000),
            ),
        };
        let unsigned = cursor.select(is_special, special, finite);
        let sign = cursor.binary_imm(Op::LShr, code, self.magnitude_bits().into());
        let sign = cursor.binary_imm(Op::Shl, sign, 31);
        cursor.binary(Op::Or, unsigned, sign)
    }

    /// The code for the bits of a `float` or a `double`, in an integer of that width.
    fn encode(self, cursor: &mut Cursor, bits: Value, rounding: Rounding, saturates: bool) -> Value {
        let ty = cursor.ty(bits);
        let (fraction_bits, bias) = if ty.element_bits() == 32 { (23, 127) } else { (52, 1023) };
        let magnitude = cursor.binary_imm(Op::And, bits, ty.mask() >> 1);
        let is_negative = compare(cursor, IntPredicate::Slt, bits, 0);

        // The number is `significand` at `exponent`. Below the least normal exponent, more of its bits are dropped.
        let field = cursor.binary_imm(Op::LShr, magnitude, fraction_bits);
        let exponent = cursor.binary_imm(Op::UMax, field, 1);
        let excess = cursor.binary_imm(Op::Sub, exponent, 1);
        let excess = cursor.binary_imm(Op::Shl, excess, fraction_bits);
        let significand = cursor.binary(Op::Sub, magnitude, excess);
        let least_normal = cursor.constant(ty, bias - self.bias + 1);
        let deficit = cursor.binary(Op::USubSat, least_normal, exponent);
        let dropped = cursor.binary_imm(Op::Add, deficit, fraction_bits - u64::from(self.fraction_bits));
        let dropped = cursor.binary_imm(Op::UMin, dropped, fraction_bits + 2);
        let increment = rounding.increment(cursor, significand, dropped, is_negative);
        let rounded = cursor.binary(Op::Add, significand, increment);
        let rounded = cursor.binary(Op::LShr, rounded, dropped);
        // The leading bit of the significand, and any carry, add to the exponent.
        let above = cursor.binary(Op::USubSat, exponent, least_normal);
        let above = cursor.binary_imm(Op::Shl, above, self.fraction_bits.into());
        let unbounded = cursor.binary(Op::Add, above, rounded);

        let overflows_to_infinity = !saturates && self.non_finite == NonFinite::Ieee;
        let mut code =
            cursor.binary_imm(Op::UMin, unbounded, self.greatest_finite() + u64::from(overflows_to_infinity));
        let is_nan = compare(cursor, IntPredicate::Ugt, magnitude, (2 * bias + 1) << fraction_bits);
        let mut has_sign = is_negative;
        if self.non_finite == NonFinite::NegativeZero {
            let is_nonzero = compare(cursor, IntPredicate::Ne, code, 0);
            has_sign = cursor.binary(Op::And, is_negative, is_nonzero);
        }
        let signed = cursor.binary_imm(Op::Or, code, self.sign());
        code = cursor.select(has_sign, signed, code);
        let nan = match self.non_finite {
            NonFinite::Ieee => self.greatest_finite() + 1 + (1 << (self.fraction_bits - 1)),
            NonFinite::AllOnes => self.sign() - 1,
            NonFinite::NegativeZero => self.sign(),
            NonFinite::None => return code,
        };
        let nan = cursor.constant(ty, nan);
        cursor.select(is_nan, nan, code)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    fn named(name: &[u8]) -> Option<Rounding> {
        Some(match name {
            b"round.tonearest" => Rounding::NearestEven,
            b"round.tonearestaway" => Rounding::NearestAway,
            b"round.towardzero" => Rounding::TowardZero,
            b"round.upward" => Rounding::Up,
            b"round.downward" => Rounding::Down,
            _ => return None,
        })
    }

    /// What to add to a magnitude before its lowest `dropped` bits are cut off.
    fn increment(self, cursor: &mut Cursor, significand: Value, dropped: Value, is_negative: Value) -> Value {
        let ty = cursor.ty(significand);
        let (zero, one) = (cursor.constant(ty, 0), cursor.constant(ty, 1));
        let unit = cursor.binary(Op::Shl, one, dropped);
        let almost_unit = cursor.binary(Op::Sub, unit, one);
        match self {
            Rounding::TowardZero => zero,
            Rounding::Up => cursor.select(is_negative, zero, almost_unit),
            Rounding::Down => cursor.select(is_negative, almost_unit, zero),
            Rounding::NearestAway => cursor.binary(Op::LShr, unit, one),
            Rounding::NearestEven => {
                let kept = cursor.binary(Op::LShr, significand, dropped);
                let (is_odd, almost_half) =
                    (cursor.binary(Op::And, kept, one), cursor.binary(Op::LShr, almost_unit, one));
                cursor.binary(Op::Add, almost_half, is_odd)
            }
        }
    }
}

fn compare(cursor: &mut Cursor, predicate: IntPredicate, value: Value, bound: u64) -> Value {
    let bound = cursor.constant(cursor.ty(value), bound);
    cursor.icmp(predicate, value, bound)
}

fn decode_scale(cursor: &mut Cursor, code: Value) -> Value {
    // The least value, 2^-127, is a denormal `float`.
    let shifted = cursor.binary_imm(Op::Shl, code, 23);
    let finite = cursor.binary_imm(Op::UMax, shifted, 1 << 22);
    let (is_nan, nan) =
        (compare(cursor, IntPredicate::Eq, code, 0xff), cursor.constant(cursor.ty(code), F32_QUIET_NAN));
    cursor.select(is_nan, nan, finite)
}

impl Translator<'_> {
    /// The format of this name, once it is checked that the elements of `code` have its width.
    fn minifloat_format(&mut self, name: &[u8], code: Type) -> Result<Format> {
        let Some(format) = Format::named(name) else {
            bail!(self.pos, "the format \"{}\" is not supported", name.escape_ascii());
        };
        if code.element_bits() != format.magnitude_bits() + 1 {
            bail!(self.pos, "`{code}` cannot hold the format \"{}\"", name.escape_ascii());
        }
        Ok(format)
    }

    pub(super) fn widen_minifloat(&mut self, call: &Call) -> Result<Operand> {
        let (&[code, _], &[name]) = (call.args, call.strings) else { bail!(self.pos, "expected a value and a format") };
        let (value, ty) = self.integers(code.operand)?;
        let result = self.result_type(call.result, code.operand.ty, "a float result", Type::is_float)?;
        self.spend(16 * u64::from(ty.element_count()))?;
        let value = self.resize(Op::ZExt, ty.with_element(Type::I32), value);
        let bits = if name == SCALE_FORMAT && ty.element() == Type::I8 {
            decode_scale(&mut self.cursor(), value)
        } else {
            self.minifloat_format(name, ty)?.decode(&mut self.cursor(), value)
        };
        let float = self.convert(Op::Bitcast, ty.with_element(Type::F32), bits);
        Ok(Operand::leaf(call.result, self.convert(Op::FloatCast, result, float)))
    }

    pub(super) fn narrow_to_minifloat(&mut self, call: &Call) -> Result<Operand> {
        let (&[number, _, _, saturates], &[name, rounding]) = (call.args, call.strings) else {
            bail!(self.pos, "expected a value, a format, a rounding mode and whether to saturate");
        };
        let ((value, ty), saturates) = (self.floats(number.operand)?, self.immediate(saturates.operand)? != 0);
        let result = self.result_type(call.result, number.operand.ty, "an integer result", Type::is_int)?;
        let format = self.minifloat_format(name, result)?;
        let Some(rounding) = Rounding::named(rounding) else {
            bail!(self.pos, "the rounding mode \"{}\" is not supported", rounding.escape_ascii());
        };
        self.spend(32 * u64::from(ty.element_count()))?;
        let (float, integer) = if ty.element() == Type::F64 { (Type::F64, Type::I64) } else { (Type::F32, Type::I32) };
        let wide = self.convert(Op::FloatCast, ty.with_element(float), value);
        let bits = self.convert(Op::Bitcast, ty.with_element(integer), wide);
        let code = format.encode(&mut self.cursor(), bits, rounding, saturates);
        Ok(Operand::leaf(call.result, self.op(Op::Trunc, result, &[code])))
    }
}
