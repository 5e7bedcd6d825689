//! Where the arguments and results of a call travel, and which registers survive it.
//!
//! A value is cut into *pieces* of one register each, with no alignment: aggregates by member, integers by dword and
//! vectors by element, except that 16-bit elements go in pairs.

use wavec_base::{Error, Result};
use wavec_ir::{Convention, Param, ParamFlags, Part, Signature, Type};
use wavec_isa::{Feature, Reg, RegSet, Target};

use crate::inputs::PACKED_IDS_IN_CALLEE;
use crate::{Special, Specials};

pub const STACK_ALIGN: u32 = 16;
pub(crate) const STACK_SLOT_BYTES: u32 = 4;
pub(crate) const MAX_GRAPHICS_VGPRS: u16 = 136;
const MAX_STACK_BYTES: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// This many bytes above the stack pointer at the call.
    Stack(u32),
    /// The caller copies what a `byval` pointer points at to this place on the stack.
    Copied(u32),
    /// A pixel shader's input that is not enabled.
    Absent,
}

pub(crate) fn travels_in_pairs(ty: Type) -> bool {
    ty.is_vector() && ty.element_bits() == 16
}

pub(crate) fn piece_count(ty: Type) -> u32 {
    if travels_in_pairs(ty) { ty.element_count().div_ceil(2) } else { ty.element_count() * ty.element().dwords() }
}

/// The part that each piece belongs to.
pub(crate) fn pieces(parts: &[Part]) -> impl Iterator<Item = Part> + Clone {
    parts.iter().flat_map(|&part| std::iter::repeat_n(part, piece_count(part.ty) as usize))
}

#[derive(Clone, Debug, Default)]
pub struct Passing {
    /// One for each piece of each part, in order.
    pub arguments: Vec<Location>,
    /// Likewise. Empty if the result goes to memory.
    pub results: Vec<Reg>,
    /// Where the private pointer to a result that is too large for registers travels.
    pub result_pointer: Option<Reg>,
    pub stack_bytes: u32,
}

impl Passing {
    /// For the C and `amdgpu_gfx` conventions. The callee's `inputs` keep their registers, whether or not they are
    /// passed, and `vgpr_budget` is the callee's too.
    pub fn of_call(signature: &Signature, inputs: Specials, vgpr_budget: u32) -> Result<Passing> {
        let graphics = signature.convention == Convention::Gfx;
        let mut passing = Passing::default();
        let mut vgprs = (Reg::V0.0..PACKED_IDS_IN_CALLEE.0 + u16::from(graphics)).map(Reg);
        let mut taken = RegSet::default();
        for place in inputs.iter().filter_map(Special::call_place) {
            taken.insert(place.reg, place.dwords.into());
        }
        let mut sgprs =
            (if graphics { 4 } else { 0 }..Reg::RETURN_ADDRESS.0).map(Reg).filter(|&reg| !taken.contains(reg));

        let result_count: u64 = signature.result_parts.iter().map(|part| u64::from(piece_count(part.ty))).sum();
        if result_count <= vgpr_budget.min(if graphics { MAX_GRAPHICS_VGPRS.into() } else { 32 }).into() {
            passing.results = (0..result_count as u16).map(Reg::vgpr).collect();
        } else {
            passing.result_pointer = vgprs.next();
        }

        let mut end = 0u64;
        for part in pieces(&signature.parts) {
            let param = &signature.params[part.param as usize];
            let mut push = |bytes: u32, align: u32| {
                let at = end.next_multiple_of(align.max(STACK_SLOT_BYTES).into());
                end = at + u64::from(bytes.max(1)).next_multiple_of(STACK_SLOT_BYTES.into());
                at as u32
            };
            let location = if let Some((bytes, align)) = copied_layout(signature.convention, param) {
                Location::Copied(push(bytes, align))
            } else {
                let reg = if graphics && part.ty == Type::I1 {
                    // `amdgpu_gfx` has no register for an `i1`.
                    None
                } else if !param.flags.contains(ParamFlags::IN_REG) {
                    vgprs.next()
                } else if graphics {
                    sgprs.next()
                } else {
                    sgprs.next().or_else(|| vgprs.next())
                };
                reg.map_or_else(|| Location::Stack(push(STACK_SLOT_BYTES, STACK_SLOT_BYTES)), Location::Reg)
            };
            if end > MAX_STACK_BYTES {
                return Err(Error::new(format!("the arguments take more than {MAX_STACK_BYTES} bytes of stack")));
            }
            passing.arguments.push(location);
        }
        passing.stack_bytes = end as u32;
        Ok(passing)
    }

    /// The locations of each parameter's pieces.
    pub fn by_param<'a>(&'a self, signature: &'a Signature) -> impl Iterator<Item = (&'a Param, &'a [Location])> {
        signature.params.iter().scan(&self.arguments[..], |rest, param| {
            let parts = &signature.parts[param.parts.start as usize..param.parts.end as usize];
            Some((param, rest.split_off(..pieces(parts).count())?))
        })
    }
}

/// The size and alignment of what a `byval` parameter points at.
pub(crate) fn copied_layout(convention: Convention, param: &Param) -> Option<(u32, u32)> {
    if !param.flags.contains(ParamFlags::BY_VAL) || convention != Convention::C {
        return None;
    }
    let pointee = param.pointee?;
    Some((pointee.bytes, param.align.unwrap_or(pointee.align)))
}

/// The register for the base pointer of a function that calls with these conventions. `amdgpu_gfx` clobbers s34.
pub fn base_pointer(mut callees: impl Iterator<Item = Convention>) -> Reg {
    Reg::sgpr(if callees.any(|convention| convention == Convention::Gfx) { 64 } else { 34 })
}

/// What a callee gives back as it found it. Its results are the exception, and so is the return address, which the
/// call itself overwrites.
pub fn preserved_registers(convention: Convention) -> RegSet {
    let sgprs: &[(u16, u16)] = match convention {
        Convention::Gfx => &[(4, 26), (Reg::SP.0, 2), (64, 42)],
        _ => &[(Reg::SP.0, 8), (48, 8), (64, 8), (80, 8), (96, 10)],
    };
    let mut kept = RegSet::default();
    for &(first, count) in sgprs.iter() {
        kept.insert(Reg::sgpr(first), count);
    }
    for first in (40..256).step_by(16) {
        kept.insert(Reg::vgpr(first), 8);
    }
    kept.insert(Reg::agpr(32), 224);
    kept
}

/// Where a callee finds the scratch resource, on a processor that has one.
pub fn scratch_resource_at_calls(target: Target) -> Option<Reg> {
    if target.has(Feature::ArchitectedScratch) {
        return None;
    }
    Special::ScratchResource.call_place().map(|place| place.reg)
}
