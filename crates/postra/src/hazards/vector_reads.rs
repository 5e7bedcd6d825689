//! The two cases in which gfx11's VALU can read a VGPR too early. A wait for `va_vdst` cures both, and so does any
//! VMEM or DS instruction.
//!
//! - It reads a trans result, with under 6 VALU and under 2 trans instructions between (not gfx115x).
//! - In wave64 it reads two recent results, between whose writes the SALU wrote `exec`.

use smallvec::SmallVec;
use wavec_isa::{Family, Generation, Target};
use wavec_mir::Placed;

use crate::kinds::{Kind, Unit};
use crate::registers::Run;

const TRANS_VALUS: u8 = 6;
const TRANS_TRANSES: u8 = 2;
/// The most VALU instructions between the two writes, and between the second and the read.
const BETWEEN_WRITES: u8 = 2;
const BEFORE_READ: u8 = 4;
/// Where more writes meet at a block's start, they count as unknown.
const MAX_WRITES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// With the number of trans instructions since.
    Trans(u8),
    /// Any result in wave64, with its age when `exec` was first written after it.
    Forwarded(Option<u8>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Write {
    regs: Run,
    /// The number of VALU instructions since.
    age: u8,
    origin: Origin,
}

#[derive(Clone, Default)]
pub(super) struct VectorReads {
    writes: SmallVec<[Write; 4]>,
    /// No VGPR is safe to read.
    is_unknown: bool,
    /// Some of the writes that are not listed are ours.
    has_overflowed: bool,
}

impl VectorReads {
    fn has_trans_hazard(target: Target) -> bool {
        target.family() == Family::Gfx1100
    }

    fn has_forwarding_hazard(target: Target) -> bool {
        target.generation() == Generation::Gfx11 && target.wave_size() == 64
    }

    pub fn unknown(target: Target) -> VectorReads {
        let is_unknown = Self::has_trans_hazard(target) || Self::has_forwarding_hazard(target);
        VectorReads { is_unknown, ..VectorReads::default() }
    }

    pub fn join(&mut self, other: &VectorReads) -> bool {
        let old = (self.writes.len(), self.is_unknown, self.has_overflowed);
        for write in &other.writes {
            if !self.writes.contains(write) {
                match self.writes.len() < MAX_WRITES {
                    true => self.writes.push(*write),
                    false => self.has_overflowed = true,
                }
            }
        }
        self.has_overflowed |= other.has_overflowed;
        self.is_unknown |= other.is_unknown || self.has_overflowed;
        old != (self.writes.len(), self.is_unknown, self.has_overflowed)
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.writes.is_empty() && !self.is_unknown
    }

    pub fn is_settled(&self) -> bool {
        self.writes.is_empty() && !self.has_overflowed
    }

    #[inline]
    pub fn clear(&mut self) {
        self.writes.clear();
        (self.is_unknown, self.has_overflowed) = (false, false);
    }

    /// Whether a VALU instruction or pair has to wait.
    #[inline]
    pub fn threaten(&self, issue: &[Placed]) -> bool {
        let reads = |regs: Run| issue.iter().any(|placed| regs.is_read_by(&placed.inst));
        let is_second = |second: &Write, first: &Write, at_exec: u8| {
            let is_after_exec = second.age < first.age - at_exec;
            is_after_exec && second.age <= BEFORE_READ && first.age - second.age - 1 <= BETWEEN_WRITES
        };
        self.is_unknown && reads(Run::VECTORS)
            || self.writes.iter().any(|first| match first.origin {
                Origin::Trans(_) => reads(first.regs),
                Origin::Forwarded(None) => false,
                Origin::Forwarded(Some(at_exec)) => {
                    reads(first.regs)
                        && self.writes.iter().any(|second| is_second(second, first, at_exec) && reads(second.regs))
                }
            })
    }

    #[inline]
    pub fn issue_valu(&mut self, issue: &[Placed], target: Target) {
        let (inst, trans) = (&issue[0].inst, Kind::of(issue[0].inst.op).unit == Unit::Trans);
        if !self.writes.is_empty() {
            self.writes.retain(|write| {
                write.age += 1;
                match &mut write.origin {
                    Origin::Trans(since) => {
                        *since += u8::from(trans);
                        write.age < TRANS_VALUS && *since < TRANS_TRANSES
                    }
                    Origin::Forwarded(None) => write.age <= BEFORE_READ,
                    Origin::Forwarded(Some(_)) => write.age <= BETWEEN_WRITES + 1 + BEFORE_READ,
                }
            });
        }
        if trans && Self::has_trans_hazard(target) {
            self.writes.push(Write { regs: Run::of(inst.defs[0]), age: 0, origin: Origin::Trans(0) });
        }
        if Self::has_forwarding_hazard(target) {
            let results = inst.defs.into_iter().filter(|def| def.is_vector());
            self.writes.extend(results.map(|def| Write {
                regs: Run::of(def),
                age: 0,
                origin: Origin::Forwarded(None),
            }));
        }
    }

    pub fn write_exec(&mut self) {
        for write in self.writes.iter_mut().filter(|write| write.origin == Origin::Forwarded(None)) {
            write.origin = Origin::Forwarded(Some(write.age));
        }
    }
}
