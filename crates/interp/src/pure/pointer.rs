//! Pointer arithmetic, and casts between address spaces.

use num_bigint::{BigInt, BigUint};
use wavec_ir::{Flags, Inst, Space};

use super::Operand;
use super::integer::Reading;
use crate::datum::{Element, ones, wrap};

/// The high halves of the flat addresses of LDS and of scratch. A driver chooses them, so any will do.
pub(crate) const LOCAL_APERTURE: u64 = 0x1_0000;
pub(crate) const PRIVATE_APERTURE: u64 = 0x2_0000;

/// Whether an `inbounds` sum stays in its object is not known here, but it must not wrap.
pub(super) fn add(inst: &Inst, pointer: &BigUint, offset: &Operand) -> Element {
    // A buffer pointer keeps its resource above its offset.
    let width = offset.ty.bits();
    let address = BigInt::from(pointer & ones(width));
    for (flags, reading) in [(Flags::NUW, Reading::Unsigned), (Flags::NSW | Flags::IN_BOUNDS, Reading::Signed)] {
        if inst.flags.intersects(flags) && !Reading::Unsigned.fits(&(&address + reading.of(offset)), width) {
            return Element::Poison;
        }
    }
    Element::exact(pointer >> width << width | wrap(address + Reading::Unsigned.of(offset), width))
}

fn aperture(space: Space) -> Option<u64> {
    match space {
        Space::LOCAL => Some(LOCAL_APERTURE),
        Space::PRIVATE => Some(PRIVATE_APERTURE),
        _ => None,
    }
}

/// Address 0 of LDS and of scratch is in use, so their null is all ones.
fn null(space: Space) -> u64 {
    if aperture(space).is_some() { u32::MAX.into() } else { 0 }
}

/// `None` for buffer and region pointers.
pub(super) fn cast(inst: &Inst, from: &Operand) -> Option<Element> {
    let (source, target) = (from.ty.space()?, inst.ty.space()?);
    if [source, target].iter().any(|&space| space == Space::REGION || space.pointer_bits() > 64) {
        return None;
    }
    let address = from.to_u64();
    Some(if source == target {
        Element::exact(address)
    } else if address != null(source) {
        Element::exact((aperture(source).unwrap_or(0) << 32 | address) & inst.ty.mask())
    } else if inst.flags.contains(Flags::NON_NULL) {
        Element::Poison
    } else {
        Element::exact(null(target))
    })
}
