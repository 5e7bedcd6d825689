//! With XNACK, a run of adjacent scalar loads, or of adjacent VMEM accesses, may be replayed whole. So in a run of two
//! or more, none may write a register that any of them reads, and no store may follow a load.

use wavec_isa::{Class, Flags, Inst};

use crate::kinds::loads_into_lds;
use crate::registers::Registers;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Scalar,
    Vector,
}

impl Unit {
    #[inline]
    pub fn of(class: Class) -> Option<Unit> {
        if class == Class::Smem { Some(Unit::Scalar) } else { class.is_vmem().then_some(Unit::Vector) }
    }
}

#[derive(Default)]
pub(super) struct Replay {
    pub unit: Option<Unit>,
    read: Registers,
    written: Registers,
    has_result: bool,
    fills_lds: bool,
    /// Nothing may join it: it began in another block, or its only member overwrites its own source.
    is_closed: bool,
}

impl Replay {
    /// The run that a block falls into.
    pub fn continued(unit: Option<Unit>) -> Replay {
        Replay { unit, is_closed: true, ..Replay::default() }
    }

    /// Whether something must come between the run and this access.
    pub fn refuses(&self, unit: Unit, inst: &Inst) -> bool {
        let changes_memory = inst.op.info().flags.has(Flags::STORES | Flags::SIDE_EFFECTS);
        self.unit == Some(unit)
            && (self.is_closed
                || changes_memory && (self.has_result || self.fills_lds && !loads_into_lds(inst))
                || self.read.meets(inst.defs[0])
                || inst.srcs.iter().any(|&src| self.written.meets(src) || src.overlaps(inst.defs[0])))
    }

    pub fn add(&mut self, unit: Unit, inst: &Inst) {
        if self.unit != Some(unit) {
            *self = Replay { unit: Some(unit), ..Replay::default() };
        }
        for &src in inst.srcs.iter() {
            self.read.insert(src);
        }
        self.written.insert(inst.defs[0]);
        self.has_result |= inst.defs[0].is_some();
        self.fills_lds |= loads_into_lds(inst);
        self.is_closed = self.read.meets(inst.defs[0]);
    }
}
