//! Breaks the soft clauses that XNACK could not replay.
//!
//! | trigger | fix | source |
//! |---|---|---|
//! | In a soft clause of two or more, an access writes a register that one of them reads. | `s_nop` between | `checkSoftClauseHazards` in LLVM's `GCNHazardRecognizer` |
//! | In a soft clause, a store follows a load. | the same | the same |
//!
//! A soft clause is a run of adjacent scalar memory accesses, or of adjacent VMEM accesses. With XNACK on, a page fault
//! may make the hardware issue all of it again, so it must leave its own inputs intact.

use wavec_isa::{Class, Flags, Inst};

use crate::registers::RegMask;
use crate::traits::loads_into_lds;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClauseType {
    Smem,
    Vmem,
}

impl ClauseType {
    #[inline]
    pub fn of(class: Class) -> Option<ClauseType> {
        match class {
            Class::Smem => Some(ClauseType::Smem),
            _ if class.is_vmem() => Some(ClauseType::Vmem),
            _ => None,
        }
    }
}

/// The soft clause that the last instruction belongs to.
#[derive(Default)]
pub(super) struct SoftClause {
    /// `None` between clauses, where the other fields mean nothing.
    ty: Option<ClauseType>,
    read: RegMask,
    written: RegMask,
    has_result: bool,
    loads_into_lds: bool,
    /// Nothing may join it: it began in another block, or its only member overwrites its own source.
    is_closed: bool,
}

impl SoftClause {
    /// At the start of a block that a clause may fall into.
    pub fn continued(ty: Option<ClauseType>) -> SoftClause {
        SoftClause { ty, is_closed: true, ..SoftClause::default() }
    }

    pub fn ty(&self) -> Option<ClauseType> {
        self.ty
    }

    #[inline]
    pub fn end(&mut self) {
        self.ty = None;
    }

    /// Whether another instruction must come between the clause and this access.
    pub fn must_end_before(&self, ty: ClauseType, inst: &Inst) -> bool {
        let changes_memory = inst.op.info().flags.has(Flags::STORES | Flags::SIDE_EFFECTS);
        self.ty == Some(ty)
            && (self.is_closed
                || changes_memory && (self.has_result || self.loads_into_lds && !loads_into_lds(inst))
                || self.read.overlaps(inst.defs[0])
                || inst.srcs.iter().any(|&src| self.written.overlaps(src) || src.overlaps(inst.defs[0])))
    }

    pub fn add(&mut self, ty: ClauseType, inst: &Inst) {
        if self.ty != Some(ty) {
            *self = SoftClause { ty: Some(ty), ..SoftClause::default() };
        }
        for &src in &inst.srcs {
            self.read.insert(src);
        }
        self.written.insert(inst.defs[0]);
        self.has_result |= inst.defs[0].is_some();
        self.loads_into_lds |= loads_into_lds(inst);
        self.is_closed = self.read.overlaps(inst.defs[0]);
    }
}
