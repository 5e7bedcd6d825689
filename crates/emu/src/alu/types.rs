//! The types of sources and results, and their conversion to and from the 64 bits in which arithmetic is done.

use wavec_isa::OperandType;

use crate::base::bits::{ones, sign_extend};
use crate::base::float::{BFLOAT, Format, HALF, Rounding, SINGLE};

/// How the bits of a source or result are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    Half,
    Bfloat,
    Single,
    Double,
}

pub const U8: Type = Type::Unsigned(8);
pub const U16: Type = Type::Unsigned(16);
pub const U32: Type = Type::Unsigned(32);
pub const U64: Type = Type::Unsigned(64);
pub const I8: Type = Type::Signed(8);
pub const I16: Type = Type::Signed(16);
pub const I32: Type = Type::Signed(32);
pub const I64: Type = Type::Signed(64);

impl Type {
    /// The type of an operand, or of one element of a packed one. The instruction table does not say which integers
    /// are signed, so all come back as unsigned.
    pub fn of(operand: OperandType) -> Type {
        use wavec_isa::Format::*;
        match operand.format {
            B16 | PkB16 => U16,
            B32 | Mask | None => U32,
            B64 | I64 => U64,
            F16 | PkF16 => Type::Half,
            Bf16 | PkBf16 => Type::Bfloat,
            F32 | PkF32 => Type::Single,
            F64 => Type::Double,
        }
    }

    pub fn signed(self) -> Type {
        Type::Signed(self.bits() as u8)
    }

    pub fn unsigned(self) -> Type {
        Type::Unsigned(self.bits() as u8)
    }

    pub fn bits(self) -> u32 {
        match self {
            Type::Unsigned(bits) | Type::Signed(bits) => bits.into(),
            Type::Half | Type::Bfloat => 16,
            Type::Single => 32,
            Type::Double => 64,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Type::Unsigned(_) | Type::Signed(_))
    }

    /// The smallest and largest value of an integer type under 64 bits.
    pub(super) fn range(self) -> (i64, i64) {
        match self {
            Type::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, ones(self.bits()) as i64),
        }
    }

    /// Widens a register's bits. A denormal becomes zero unless `keep_denormals`.
    #[inline(always)]
    pub fn widen(self, raw: u64, keep_denormals: bool) -> u64 {
        let decode = |format: Format| format.decode(if keep_denormals { raw as u32 } else { format.flush(raw as u32) });
        match self {
            Type::Unsigned(bits) => raw & ones(bits.into()),
            Type::Signed(bits) => sign_extend(raw, bits.into()),
            Type::Half => decode(HALF).to_bits(),
            Type::Bfloat => BFLOAT.decode(raw as u32).to_bits(),
            Type::Single if f32::from_bits(raw as u32).is_normal() => f64::from(f32::from_bits(raw as u32)).to_bits(),
            Type::Single => decode(SINGLE).to_bits(),
            Type::Double if !keep_denormals && f64::from_bits(raw).is_subnormal() => raw & 1 << 63,
            Type::Double => raw,
        }
    }

    /// Widens many values. Each common type gets its own copy of the loop, which the host's compiler can vectorize.
    pub fn widen_all(self, values: &mut [u64], keep_denormals: bool) {
        #[inline(always)]
        fn each(ty: Type, values: &mut [u64], keep_denormals: bool) {
            for value in values {
                *value = ty.widen(*value, keep_denormals);
            }
        }
        match self {
            Type::Unsigned(64) | Type::Signed(64) => {}
            Type::Unsigned(bits) => each(Type::Unsigned(bits), values, keep_denormals),
            Type::Signed(bits) => each(Type::Signed(bits), values, keep_denormals),
            Type::Single => each(Type::Single, values, keep_denormals),
            other => each(other, values, keep_denormals),
        }
    }

    /// The inverse of [`Type::widen`].
    #[inline(always)]
    pub fn narrow(self, wide: u64, rounding: Rounding, keep_denormals: bool) -> u64 {
        let encode = |format: Format| {
            let bits = format.encode(f64::from_bits(wide), rounding);
            u64::from(if keep_denormals { bits } else { format.flush(bits) })
        };
        match self {
            Type::Unsigned(bits) | Type::Signed(bits) => wide & ones(bits.into()),
            Type::Half => encode(HALF),
            Type::Bfloat => BFLOAT.encode(f64::from_bits(wide), Rounding::Nearest).into(),
            Type::Single => match f64::from_bits(wide) as f32 {
                nearest if nearest.is_normal() && rounding == Rounding::Nearest => nearest.to_bits().into(),
                _ => encode(SINGLE),
            },
            Type::Double => self.widen(wide, keep_denormals),
        }
    }
}
