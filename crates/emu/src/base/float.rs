//! Floating-point formats and rounding.
//!
//! The GPU has formats and rounding directions that the host lacks. Every value is therefore computed as an `f64`. A
//! result for a narrower format is rounded to odd, which keeps enough of the lost bits that [`Format::encode`] can then
//! round it correctly in any direction. `f64` results that the host cannot round correctly go through software floats.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

const QUIET_BIT: u64 = 1 << 51;
const FRACTION: u64 = (1 << 52) - 1;

/// A rounding direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    Zero,
}

/// The MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    const FP16_OVFL: u32 = 1 << 23;

    /// `float_mode` is the byte of rounding and denormal modes.
    pub fn new(float_mode: u32, dx10_clamp: bool, ieee: bool) -> Mode {
        Mode(float_mode | if dx10_clamp { Mode::DX10_CLAMP } else { 0 } | if ieee { Mode::IEEE } else { 0 })
    }

    /// Single precision has fields of its own; half and double precision share the others.
    fn field(self, first_bit: u32, single: bool) -> u32 {
        self.0 >> (first_bit + if single { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, single: bool) -> Rounding {
        match self.field(0, single) {
            0 => Rounding::Nearest,
            1 => Rounding::Up,
            2 => Rounding::Down,
            _ => Rounding::Zero,
        }
    }

    pub fn keeps_denormal_inputs(self, single: bool) -> bool {
        self.field(4, single) & 1 != 0
    }

    pub fn keeps_denormal_outputs(self, single: bool) -> bool {
        self.field(4, single) & 2 != 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.0 & Mode::DX10_CLAMP != 0
    }

    pub fn ieee(self) -> bool {
        self.0 & Mode::IEEE != 0
    }

    /// Whether a half or an eight-bit float that overflows becomes the largest number.
    pub fn saturates(self) -> bool {
        self.0 & Mode::FP16_OVFL != 0
    }

    /// Whether single precision behaves as it does on the host: it rounds to nearest, and keeps denormals.
    pub fn is_host_like(self) -> bool {
        self.0 & 0x33 == 0x30
    }
}

/// What a format does with its largest encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// Infinities and NaNs, as in IEEE 754.
    Ieee,
    /// No infinity; all ones is NaN.
    OnesAreNan,
    /// No infinity; negative zero is NaN.
    MinusZeroIsNan,
    /// Every encoding is a number, and what is too large becomes the largest.
    None,
}

/// A binary format of at most 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

pub const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23, bias: 127, specials: Specials::Ieee };
pub const HALF: Format = Format { exponent_bits: 5, fraction_bits: 10, bias: 15, specials: Specials::Ieee };
pub const BFLOAT: Format = Format { exponent_bits: 8, fraction_bits: 7, bias: 127, specials: Specials::Ieee };

pub const FP6: Format = Format { exponent_bits: 2, fraction_bits: 3, bias: 1, specials: Specials::None };
pub const BF6: Format = Format { exponent_bits: 3, fraction_bits: 2, bias: 3, specials: Specials::None };
pub const FP4: Format = Format { exponent_bits: 2, fraction_bits: 1, bias: 1, specials: Specials::None };

/// The eight-bit floats, by their exponent and fraction bits. Mnemonics call them `fp8` and `bf8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float8 {
    E4M3,
    E5M2,
}

impl Float8 {
    /// The format as the OCP standard defines it.
    pub const fn ocp(self) -> Format {
        match self {
            Float8::E4M3 => Format { exponent_bits: 4, fraction_bits: 3, bias: 7, specials: Specials::OnesAreNan },
            Float8::E5M2 => Format { exponent_bits: 5, fraction_bits: 2, bias: 15, specials: Specials::Ieee },
        }
    }

    /// The OCP format, or the FNUZ one, whose bias is one higher.
    pub const fn format(self, is_fnuz: bool) -> Format {
        let ocp = self.ocp();
        if is_fnuz { Format { bias: ocp.bias + 1, specials: Specials::MinusZeroIsNan, ..ocp } } else { ocp }
    }
}

impl Format {
    pub fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// Limits a finite value to the format's range.
    pub fn saturate(self, value: f64) -> f64 {
        let largest = self.decode(self.largest());
        if value.is_finite() { value.clamp(-largest, largest) } else { value }
    }

    pub fn fraction_bits(self) -> u32 {
        self.fraction_bits
    }

    fn sign_bit(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn infinity(self) -> u32 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.infinity() - 1,
            Specials::OnesAreNan => self.sign_bit() - 2,
            Specials::MinusZeroIsNan | Specials::None => self.sign_bit() - 1,
        }
    }

    /// Turns a denormal into a zero of its sign.
    #[inline]
    pub fn flush(self, bits: u32) -> u32 {
        if bits & self.infinity() == 0 { bits & self.sign_bit() } else { bits }
    }

    /// The exact value. A NaN keeps its payload, and stays signalling if it is.
    #[inline]
    pub fn decode(self, bits: u32) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let negative = bits & self.sign_bit() != 0;
        let fraction = u64::from(magnitude & ((1 << self.fraction_bits) - 1)) << (52 - self.fraction_bits);
        let exponent = (magnitude >> self.fraction_bits) as i32;
        let wide = if magnitude > self.largest() {
            0x7ff << 52 | fraction
        } else if exponent != 0 {
            ((exponent - self.bias + 1023) as u64) << 52 | fraction
        } else if magnitude == 0 && negative && self.specials == Specials::MinusZeroIsNan {
            f64::NAN.to_bits()
        } else {
            (f64::from(magnitude) * power_of_two(1 - self.bias - self.fraction_bits as i32)).to_bits()
        };
        f64::from_bits(wide | u64::from(negative) << 63)
    }

    /// Rounds to this format. Where it has no infinity, overflow gives NaN.
    #[inline]
    pub fn encode(self, value: f64, rounding: Rounding) -> u32 {
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign_bit() } else { 0 };
        let beyond_largest = match self.specials {
            Specials::MinusZeroIsNan => self.sign_bit(),
            Specials::None => sign | self.largest(),
            _ => sign | (self.largest() + 1),
        };
        let bits = value.to_bits();
        if !value.is_finite() {
            let payload = ((bits & FRACTION) >> (52 - self.fraction_bits)) as u32;
            let keeps_payload = value.is_nan() && self.specials == Specials::Ieee;
            return beyond_largest | if keeps_payload { payload.max(1) } else { 0 };
        }
        let wide_exponent = (bits >> 52 & 0x7ff) as i32;
        let significand = bits & FRACTION | u64::from(wide_exponent != 0) << 52;
        let exponent = wide_exponent - 1023 + self.bias;
        let dropped = (52 - self.fraction_bits + (1 - exponent).max(0) as u32).min(63);
        let (kept, rest, half) = (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1));
        let away = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let nearest = rounding == Rounding::Nearest;
        let up = if nearest { rest + (kept & 1) > half } else { away && rest != 0 };
        // The hidden bit in `kept` adds the last 1 to the exponent, and a carry out of the fraction one more.
        let magnitude = (((exponent - 1).max(0) as u64) << self.fraction_bits) + kept + u64::from(up);
        if magnitude > u64::from(self.largest()) {
            if nearest || away { beyond_largest } else { sign | self.largest() }
        } else if magnitude == 0 && self.specials == Specials::MinusZeroIsNan {
            0
        } else {
            sign | magnitude as u32
        }
    }

    /// Stochastic rounding of a value that came from the format `source`: the top bits of `seed` are added below this
    /// format's last place, and the sum is truncated. The result may overflow the format.
    ///
    /// AMD's manuals leave the details out. These are from its emulator rocjitsu.
    pub fn round_stochastically(self, value: f64, source: Format, seed: u32) -> f64 {
        if !value.is_finite() {
            return value;
        }
        let last_place = power_of_two((frexp(value).1 - 1).max(1 - self.bias) - self.fraction_bits as i32);
        // A denormal result is aligned first, within the width of the source's fraction.
        let precision = power_of_two((source.fraction_bits - self.fraction_bits) as i32);
        let units = (value.abs() / last_place * precision).floor() / precision;
        let noise_bits = SINGLE.fraction_bits - self.fraction_bits;
        let noise = f64::from(seed >> (32 - noise_bits)) / power_of_two(noise_bits as i32);
        ((units + noise).floor() * last_place).copysign(value)
    }

    /// The nearest value of this format.
    pub fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value, Rounding::Nearest))
    }
}

/// 2 to a power between -1022 and 1023.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The value of a block's scale, which has eight bits of exponent and nothing else.
pub fn scale_factor(exponent: u32) -> f64 {
    if exponent == 255 { f64::NAN } else { power_of_two(exponent as i32 - 127) }
}

pub fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET_BIT == 0
}

pub fn quiet(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(value.to_bits() | QUIET_BIT) } else { value }
}

/// Splits a finite, non-zero value into a fraction in [0.5, 1) and an exponent. Others keep their value.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_subnormal() { 64 } else { 0 };
    let bits = (value * power_of_two(lift)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - lift)
}

/// `a + b`, rounded to odd. `rounding` only decides the sign of a zero.
#[inline]
pub fn add_to_odd(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = a + b;
    if sum == 0.0 && rounding == Rounding::Down {
        return -(-a - b);
    }
    // Knuth's two-sum gives the exact error.
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if !sum.is_finite() || error == 0.0 {
        return sum;
    }
    let overshot = (error < 0.0) != (sum < 0.0);
    f64::from_bits((sum.to_bits() - u64::from(overshot)) | 1)
}

/// `(a * b + c) * 2^scale` in double precision, rounded once.
pub fn scaled_fma(a: f64, b: f64, c: f64, scale: i32, rounding: Rounding) -> f64 {
    if (scale == 0 && rounding == Rounding::Nearest) || ![a, b, c].iter().all(|value| value.is_finite()) {
        return a.mul_add(b, c);
    }
    let widen = |value: f64| -> Quad { Double::from_bits(value.to_bits().into()).convert(&mut false).value };
    let direction = match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Up => Round::TowardPositive,
        Rounding::Down => Round::TowardNegative,
        Rounding::Zero => Round::TowardZero,
    };
    let product = (widen(a) * widen(b)).value;
    let sum = product.add_r(widen(c), if rounding == Rounding::Nearest { Round::TowardZero } else { direction });
    let sticky = rounding == Rounding::Nearest && sum.status.contains(Status::INEXACT);
    let odd = Quad::from_bits(sum.value.to_bits() | u128::from(sticky));
    let narrow: Double = odd.scalbn(scale).convert_r(direction, &mut false).value;
    f64::from_bits(narrow.to_bits() as u64)
}
