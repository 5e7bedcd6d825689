//! Cuts values apart and joins them as their bytes would lie in memory.

use smallvec::SmallVec;
use wavec_ir::{Build, Type, Value};

/// Whether a value of this type is just its bytes in memory, so that it may be cut and joined.
pub fn is_plain_bytes(ty: Type) -> bool {
    ty.element_bits().is_multiple_of(8) && ty.bytes() <= 1024 && (!ty.is_pointer() || ty.element_bits() <= 128)
}

/// An element type whose size divides every number that is ORed into `sizes`: that of `like`, if it will do.
pub fn common_unit(like: Type, sizes: u32) -> Type {
    let largest = 1 << sizes.trailing_zeros().min(8);
    let element = like.element();
    let suits = !element.is_pointer() && element.bytes().is_power_of_two() && element.bytes() <= largest.min(8);
    if suits { element } else { Type::int(8 * largest.min(4)) }
}

/// The bytes of `whole` from `offset` on, as a `ty`. Both types must be [`is_plain_bytes`].
pub fn extract_bytes(builder: &mut impl Build, whole: Value, offset: u32, ty: Type) -> Value {
    let from = builder.ty(whole);
    if from.bytes() == ty.bytes() {
        return builder.bitcast(ty, whole);
    }
    let unit = common_unit(from, offset | ty.bytes() | from.bytes());
    let units = builder.bitcast(unit.vector(from.bytes() / unit.bytes()), whole);
    let piece = builder.extract(units, offset / unit.bytes(), ty.bytes() / unit.bytes());
    builder.bitcast(ty, piece)
}

/// The bytes of `parts`, one after another, as a `ty`. All types must be [`is_plain_bytes`].
pub fn concat_bytes(builder: &mut impl Build, parts: &[Value], ty: Type) -> Value {
    if let [only] = *parts {
        return builder.bitcast(ty, only);
    }
    let unit = common_unit(ty, parts.iter().fold(0, |sizes, &part| sizes | builder.ty(part).bytes()));
    let in_units = |bytes: u32| unit.vector(bytes / unit.bytes());
    let parts: SmallVec<[Value; 16]> =
        parts.iter().map(|&part| builder.bitcast(in_units(builder.ty(part).bytes()), part)).collect();
    let whole = builder.vector(&parts);
    builder.bitcast(ty, whole)
}
