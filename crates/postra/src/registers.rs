//! Sets of registers that answer for a whole operand at once.

use std::ops::Range;

use wavec_isa::{Inst, Operand, Reg};

/// A power of two above every register's number, so that indexing needs no check.
const ROOM: usize = Reg::COUNT.next_power_of_two();

/// A value for each register.
pub(crate) struct ByRegister<T>(Box<[T; ROOM]>);

impl<T: Copy + Default> Default for ByRegister<T> {
    fn default() -> Self {
        ByRegister(Box::new([T::default(); ROOM]))
    }
}

impl<T> ByRegister<T> {
    #[inline(always)]
    pub fn each(&mut self, operand: &Operand, mut visit: impl FnMut(&mut T)) {
        if let Operand::Reg(reg, dwords) = *operand {
            let first = usize::from(reg.0);
            visit(&mut self.0[first % ROOM]);
            let mut dword = 1;
            while dword < usize::from(dwords) {
                visit(&mut self.0[(first + dword) % ROOM]);
                dword += 1;
            }
        }
    }
}

/// It has words to spare, so that any tuple can be read from two neighbours.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Registers([u64; ROOM / 64]);

impl Registers {
    /// The word of an operand's first register, and its bits in that word and the next.
    #[inline]
    fn place(operand: Operand) -> Option<(usize, u64, u64)> {
        let Operand::Reg(reg, dwords) = operand else { return None };
        let bits = u128::from((1u64 << (dwords % 64)) - 1) << (reg.0 % 64);
        Some((usize::from(reg.0 / 64), bits as u64, (bits >> 64) as u64))
    }

    #[inline(always)]
    pub fn meets(&self, operand: Operand) -> bool {
        let Operand::Reg(reg, dwords) = operand else { return false };
        let word = |at: usize| u128::from(self.0[at % (ROOM / 64)]);
        let at = usize::from(reg.0 / 64);
        (((word(at + 1) << 64 | word(at)) >> (reg.0 % 64)) as u64).trailing_zeros() < dwords.into()
    }

    #[inline(always)]
    pub fn meets_operand_of(&self, inst: &Inst) -> bool {
        inst.srcs.iter().any(|&src| self.meets(src)) || inst.defs.iter().any(|&def| self.meets(def))
    }

    #[inline]
    pub fn insert(&mut self, operand: Operand) {
        if let Some((at, low, high)) = Self::place(operand) {
            self.0[at] |= low;
            self.0[at + 1] |= high;
        }
    }

    #[inline]
    pub fn remove_all(&mut self, operand: Operand) {
        if let Some((at, low, high)) = Self::place(operand) {
            self.0[at] &= !low;
            self.0[at + 1] &= !high;
        }
    }

    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0[number / 64] >> (number % 64) & 1 != 0
    }

    #[inline]
    pub fn remove(&mut self, number: usize) {
        self.0[number / 64] &= !(1 << (number % 64));
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        wavec_base::ones(&self.0)
    }
}

/// Neighbouring registers: an operand's, or a whole file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    start: u16,
    end: u16,
}

impl Run {
    pub const NONE: Run = Run { start: 0, end: 0 };
    pub const SCALARS: Run = Run { start: 0, end: Reg::EXEC_HI.0 + 1 };
    pub const VECTORS: Run = Run { start: Reg::V0.0, end: Reg::COUNT as u16 };

    #[inline]
    pub fn of(operand: Operand) -> Run {
        let Range { start, end } = operand.regs();
        Run { start: start as u16, end: end as u16 }
    }

    #[inline]
    pub fn meets(self, operand: Operand) -> bool {
        matches!(operand, Operand::Reg(reg, dwords) if reg.0 < self.end && self.start < reg.0 + u16::from(dwords))
    }

    #[inline]
    pub fn meets_any(self, operands: &[Operand]) -> bool {
        operands.iter().any(|&operand| self.meets(operand))
    }

    #[inline]
    pub fn is_read_by(self, inst: &Inst) -> bool {
        self.meets_any(&inst.srcs)
    }

    #[inline]
    pub fn is_written_by(self, inst: &Inst) -> bool {
        self.meets_any(&inst.defs)
    }

    /// Whether it stands for whatever code on the other side of a call may have touched.
    pub fn is_whole_file(self) -> bool {
        self == Run::SCALARS || self == Run::VECTORS
    }

    /// The shortest run that holds both.
    pub fn spanning(self, other: Run) -> Run {
        match (self, other) {
            (Run::NONE, only) | (only, Run::NONE) => only,
            _ => Run { start: self.start.min(other.start), end: self.end.max(other.end) },
        }
    }
}
