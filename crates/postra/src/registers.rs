//! Sets and maps of physical registers, which answer for all the registers of an operand at once.

use std::ops::Range;

use wavec_isa::{Inst, Operand, Reg};

/// A power of two above every register's number, so that indexing needs no check.
const CAPACITY: usize = Reg::COUNT.next_power_of_two();

/// A value for each register.
pub(crate) struct PerRegister<T>(Box<[T; CAPACITY]>);

impl<T: Copy + Default> Default for PerRegister<T> {
    fn default() -> Self {
        PerRegister(Box::new([T::default(); CAPACITY]))
    }
}

impl<T> PerRegister<T> {
    #[inline(always)]
    pub fn for_each(&mut self, operand: &Operand, mut visit: impl FnMut(&mut T)) {
        if let Operand::Reg(reg, dwords) = *operand {
            let first = usize::from(reg.0);
            visit(&mut self.0[first % CAPACITY]);
            let mut dword = 1;
            while dword < usize::from(dwords) {
                visit(&mut self.0[(first + dword) % CAPACITY]);
                dword += 1;
            }
        }
    }
}

/// A set with a bit for each register. It is longer than it needs to be, so that any tuple can be read from two
/// neighbouring `u64`s.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegMask([u64; CAPACITY / 64]);

impl RegMask {
    /// The index of the `u64` with an operand's first register, and the operand's bits in that one and the next.
    #[inline]
    fn position(operand: Operand) -> Option<(usize, u64, u64)> {
        let Operand::Reg(reg, dwords) = operand else { return None };
        let bits = u128::from((1u64 << (dwords % 64)) - 1) << (reg.0 % 64);
        Some((usize::from(reg.0 / 64), bits as u64, (bits >> 64) as u64))
    }

    #[inline(always)]
    pub fn overlaps(&self, operand: Operand) -> bool {
        let Operand::Reg(reg, dwords) = operand else { return false };
        let chunk = |at: usize| u128::from(self.0[at % (CAPACITY / 64)]);
        let at = usize::from(reg.0 / 64);
        (((chunk(at + 1) << 64 | chunk(at)) >> (reg.0 % 64)) as u64).trailing_zeros() < dwords.into()
    }

    #[inline(always)]
    pub fn overlaps_operand_of(&self, inst: &Inst) -> bool {
        inst.srcs.iter().any(|&src| self.overlaps(src)) || inst.defs.iter().any(|&def| self.overlaps(def))
    }

    #[inline]
    pub fn insert(&mut self, operand: Operand) {
        if let Some((at, low, high)) = Self::position(operand) {
            self.0[at] |= low;
            self.0[at + 1] |= high;
        }
    }

    #[inline]
    pub fn remove_all(&mut self, operand: Operand) {
        if let Some((at, low, high)) = Self::position(operand) {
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

/// Consecutive registers: an operand's, or a whole file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegRange {
    start: u16,
    end: u16,
}

impl RegRange {
    pub const EMPTY: RegRange = RegRange { start: 0, end: 0 };
    pub const ALL_SCALARS: RegRange = RegRange { start: 0, end: Reg::EXEC_HI.0 + 1 };
    pub const ALL_VECTORS: RegRange = RegRange { start: Reg::V0.0, end: Reg::COUNT as u16 };

    #[inline]
    pub fn of(operand: Operand) -> RegRange {
        let Range { start, end } = operand.regs();
        RegRange { start: start as u16, end: end as u16 }
    }

    #[inline]
    pub fn overlaps(self, operand: Operand) -> bool {
        matches!(operand, Operand::Reg(reg, dwords) if reg.0 < self.end && self.start < reg.0 + u16::from(dwords))
    }

    #[inline]
    pub fn overlaps_any(self, operands: &[Operand]) -> bool {
        operands.iter().any(|&operand| self.overlaps(operand))
    }

    #[inline]
    pub fn is_read_by(self, inst: &Inst) -> bool {
        self.overlaps_any(&inst.srcs)
    }

    #[inline]
    pub fn is_written_by(self, inst: &Inst) -> bool {
        self.overlaps_any(&inst.defs)
    }

    /// Whether it stands for whatever code on the other side of a call may have touched.
    pub fn is_whole_file(self) -> bool {
        self == RegRange::ALL_SCALARS || self == RegRange::ALL_VECTORS
    }

    /// The shortest range that holds both.
    pub fn hull(self, other: RegRange) -> RegRange {
        match (self, other) {
            (RegRange::EMPTY, only) | (only, RegRange::EMPTY) => only,
            _ => RegRange { start: self.start.min(other.start), end: self.end.max(other.end) },
        }
    }
}
