//! Run-time values, with what the IR leaves open about them.

use std::fmt;

use num_bigint::{BigInt, BigUint};
use num_traits::{ToPrimitive, Zero};
use wavec_ir::Type;

use crate::pure::float;

/// An element that is not wholly poison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    /// One of the outcomes that the IR allows.
    pub value: BigUint,
    /// The bits in which another outcome may differ: they stem from `undef`, a NaN's payload or the like.
    /// It may include bits that cannot differ.
    pub undefined: BigUint,
    /// The bits that are poison. Only operations that move bits keep them apart from the rest.
    pub poison: BigUint,
    /// It stems from a float result that may be rounded in another way, such as one that may be fused or flushed.
    pub approximate: bool,
}

/// A scalar, or one element of a vector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    Poison,
    Bits(Bits),
}

/// A scalar or a vector.
#[derive(Clone, PartialEq, Eq)]
pub struct Datum {
    pub ty: Type,
    pub elements: Vec<Element>,
}

pub(crate) fn ones(width: u32) -> BigUint {
    match width {
        1..=64 => (u64::MAX >> (64 - width)).into(),
        _ => (BigUint::from(1u8) << width) - 1u8,
    }
}

/// Reads bits as two's complement.
pub(crate) fn signed(value: &BigUint, width: u32) -> BigInt {
    let number = BigInt::from(value.clone());
    if value.bit(u64::from(width) - 1) { number - (BigInt::from(1) << width) } else { number }
}

/// The low bits of a number in two's complement.
pub(crate) fn wrap(number: BigInt, width: u32) -> BigUint {
    (number & BigInt::from(ones(width))).into_parts().1
}

impl Element {
    pub fn exact(value: impl Into<BigUint>) -> Element {
        Element::Bits(Bits { value: value.into(), ..Bits::default() })
    }

    /// `None` if any bit is poison.
    pub fn bits(&self) -> Option<&Bits> {
        match self {
            Element::Bits(bits) if bits.poison.is_zero() => Some(bits),
            _ => None,
        }
    }

    /// Whether `actual` refines this element of type `ty`. An approximate element allows only its own rounding.
    pub fn allows(&self, ty: Type, actual: &Element) -> bool {
        match (self, actual) {
            (Element::Poison, _) => true,
            (_, Element::Poison) => false,
            (Element::Bits(expected), Element::Bits(actual)) => {
                if &actual.poison | &expected.poison != expected.poison {
                    return false;
                }
                if ty.is_float() && expected.poison.is_zero() && float::is_any_nan(ty, expected) {
                    return float::is_nan(ty, &actual.value);
                }
                let open = &expected.undefined | &expected.poison;
                &expected.value | &open == &actual.value | &open
            }
        }
    }
}

impl Datum {
    pub fn scalar(ty: Type, element: Element) -> Datum {
        Datum { ty, elements: vec![element] }
    }

    /// The low bits of `bits` in every element.
    pub fn splat(ty: Type, bits: u64) -> Datum {
        Datum { ty, elements: vec![Element::exact(bits & ty.mask()); ty.element_count() as usize] }
    }

    pub fn poison(ty: Type) -> Datum {
        Datum { ty, elements: vec![Element::Poison; ty.element_count() as usize] }
    }

    /// The value that a load of these bytes gives.
    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Datum {
        let whole = Element::exact(BigUint::from_bytes_le(bytes));
        Datum::repack(ty, ty.bits(), &[whole])
    }

    /// The bytes that a store writes, with zeros for poison.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut whole = BigUint::ZERO;
        for element in self.elements.iter().rev() {
            whole <<= self.ty.element_bits();
            if let Element::Bits(bits) = element {
                whole |= &bits.value;
            }
        }
        let mut bytes = whole.to_bytes_le();
        bytes.resize(self.ty.bytes() as usize, 0);
        bytes
    }

    /// The first element's value, unless it is poison or too large.
    pub fn to_u64(&self) -> Option<u64> {
        self.elements[0].bits()?.value.to_u64()
    }

    pub fn has_poison(&self) -> bool {
        self.elements.iter().any(|element| element.bits().is_none())
    }

    pub fn has_undefined_bits(&self) -> bool {
        self.elements.iter().filter_map(Element::bits).any(|bits| !bits.undefined.is_zero())
    }

    pub fn is_approximate(&self) -> bool {
        self.elements.iter().filter_map(Element::bits).any(|bits| bits.approximate)
    }

    /// Whether `actual` refines this value: see [`Element::allows`].
    pub fn allows(&self, actual: &Datum) -> bool {
        let ty = self.ty.element();
        self.ty == actual.ty && self.elements.iter().zip(&actual.elements).all(|(ours, theirs)| ours.allows(ty, theirs))
    }

    /// Lays `parts` of `part_width` bits end to end, and cuts them into the elements of `ty`. Bits beyond the parts
    /// are zero.
    pub(crate) fn repack(ty: Type, part_width: u32, parts: &[Element]) -> Datum {
        let width = ty.element_bits();
        let cut = |start: u32| {
            let mut result = Bits::default();
            for index in start / part_width..(start + width).div_ceil(part_width).min(parts.len() as u32) {
                let at = index * part_width;
                let place = |bits: &BigUint| bits >> start.saturating_sub(at) << at.saturating_sub(start);
                let Element::Bits(part) = &parts[index as usize] else {
                    result.poison |= place(&ones(part_width));
                    continue;
                };
                result.poison |= place(&part.poison);
                result.value |= place(&part.value);
                result.undefined |= place(&part.undefined);
                result.approximate |= part.approximate;
            }
            result.value &= ones(width);
            result.undefined &= ones(width);
            result.poison &= ones(width);
            if result.poison == ones(width) { Element::Poison } else { Element::Bits(result) }
        };
        Datum { ty, elements: (0..ty.element_count()).map(|lane| cut(lane * width)).collect() }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Element::Bits(bits) = self else { return f.write_str("poison") };
        write!(f, "{}{:#x}", if bits.approximate { "~" } else { "" }, bits.value)?;
        if !bits.undefined.is_zero() {
            write!(f, " (undefined in {:#x})", bits.undefined)?;
        }
        if !bits.poison.is_zero() {
            write!(f, " (poison in {:#x})", bits.poison)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elements: Vec<String> = self.elements.iter().map(Element::to_string).collect();
        write!(f, "{} {}", self.ty, elements.join(", "))
    }
}
