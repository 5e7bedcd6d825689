//! Float literals, in the forms of LLVM's language reference ("Simple Constants").
//!
//! | form | meaning |
//! |---|---|
//! | `1.5e3`, `0x1.8p+1` | a number, rounded to the nearest value of the type |
//! | `f0x3F800000` | the type's bits |
//! | `+inf`, `-qnan`, `+nan(0x1)`, `+snan(0x1)` | an infinity, or a NaN with its payload |
//! | `0xH3C00`, `0xR3F80`, `0xL...` | before LLVM 23, the bits of a `half`, `bfloat` or `fp128` |
//! | `0x3FF0000000000000` | before LLVM 23, the bits of a `double` that has the same value |

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use wavec_ir::Type;

use crate::translate::float_bits;

/// Exact rounding takes quadratic time. The exact decimal form of any `double` is shorter than this.
const MAX_LITERAL_BYTES: usize = 1100;

/// The bits of a `half`, `bfloat`, `float` or `double`.
pub(super) fn parse(ty: Type, token: &[u8]) -> Option<u64> {
    let token = str::from_utf8(token).ok()?;
    let bits = |digits| u64::try_from(hexadecimal(digits)?).ok().filter(|&bits| bits <= ty.mask());
    match (token.as_bytes(), ty) {
        ([b'0', b'x', b'H', ..], Type::F16) | ([b'0', b'x', b'R', ..], Type::BF16) => bits(&token[3..]),
        ([b'0', b'x', ..], _) if !token.contains('.') => {
            Some(float_bits(ty, f64::from_bits(hexadecimal(&token[2..])?.try_into().ok()?)))
        }
        // The standard library also rounds correctly, and is much faster.
        (_, Type::F32) if is_decimal(token) => token.parse::<f32>().ok().map(|number| number.to_bits().into()),
        (_, Type::F64) if is_decimal(token) => token.parse::<f64>().ok().map(f64::to_bits),
        (_, Type::F16) => any_format::<Half>(token).map(|bits| bits as u64),
        (_, Type::BF16) => any_format::<BFloat>(token).map(|bits| bits as u64),
        (_, Type::F32) => any_format::<Single>(token).map(|bits| bits as u64),
        _ => any_format::<Double>(token).map(|bits| bits as u64),
    }
}

pub(super) fn parse_fp128(token: &[u8]) -> Option<u128> {
    let token = str::from_utf8(token).ok()?;
    match token.strip_prefix("0xL") {
        // This form has the low half first.
        Some(digits) if digits.len() == 32 => Some(hexadecimal(digits)?.rotate_left(64)),
        Some(_) => None,
        None => any_format::<Quad>(token),
    }
}

fn is_decimal(token: &str) -> bool {
    token.contains('.') && !token.contains('x')
}

fn hexadecimal(digits: &str) -> Option<u128> {
    if digits.starts_with('+') { None } else { u128::from_str_radix(digits, 16).ok() }
}

fn any_format<F: Float>(token: &str) -> Option<u128> {
    if let Some(digits) = token.strip_prefix("f0x") {
        return if 4 * digits.len() == F::BITS { hexadecimal(digits) } else { None };
    }
    if token.contains('.') && token.len() <= MAX_LITERAL_BYTES {
        return token.parse::<F>().ok().map(F::to_bits);
    }
    let quiet_bit = 1u128 << (F::PRECISION - 2);
    let payload = |digits: &str| hexadecimal(digits.strip_suffix(')')?).filter(|&payload| payload < quiet_bit);
    let name = token.strip_prefix(['+', '-'])?;
    let fraction = match name.split_once("(0x") {
        None if name == "inf" => 0,
        None if name == "qnan" => quiet_bit,
        Some(("nan", digits)) => quiet_bit | payload(digits)?,
        // Without a payload it would be an infinity.
        Some(("snan", digits)) => payload(digits).filter(|&payload| payload != 0)?,
        _ => return None,
    };
    let infinity = if token.starts_with('-') { -F::INFINITY } else { F::INFINITY };
    Some(infinity.to_bits() | fraction)
}
