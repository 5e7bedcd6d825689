//! The wait counters, and the instructions that wait on them.

use std::ops::{Index, IndexMut};

use wavec_isa::{Feature, Inst, Op, Reg, Target, Waitcnt};

/// Named as on gfx12. Earlier generations count scalar loads with DS, and gfx9 counts stores with loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counter {
    Load,
    Ds,
    Scalar,
    Export,
    Store,
}

impl Counter {
    pub const ALL: [Counter; 5] = [Counter::Load, Counter::Ds, Counter::Scalar, Counter::Export, Counter::Store];
    /// Those whose operations tie up registers.
    pub const GUARDING: [Counter; 4] = [Counter::Load, Counter::Ds, Counter::Scalar, Counter::Export];

    pub const fn bit(self) -> u8 {
        1 << self as u8
    }

    #[inline]
    pub fn of_scalar_loads(target: Target) -> Counter {
        if target.has(Feature::SplitCounters) { Counter::Scalar } else { Counter::Ds }
    }

    #[inline]
    pub fn of_stores(target: Target) -> Counter {
        if target.has(Feature::StoreCounter) { Counter::Store } else { Counter::Load }
    }
}

/// For each counter, how many operations may stay pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counts([u8; 8]);

impl Index<Counter> for Counts {
    type Output = u8;

    #[inline]
    fn index(&self, counter: Counter) -> &u8 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Counts {
    #[inline]
    fn index_mut(&mut self, counter: Counter) -> &mut u8 {
        &mut self.0[counter as usize]
    }
}

impl Counts {
    pub const ANY: u8 = u8::MAX;
    /// No wait at all.
    pub const NONE: Counts = Counts([Counts::ANY; 8]);

    pub fn zero(counters: &[Counter]) -> Counts {
        let mut counts = Counts::NONE;
        for &counter in counters.iter() {
            counts[counter] = 0;
        }
        counts
    }

    /// The largest count of each field, which waits for nothing.
    pub fn largest(target: Target) -> Counts {
        let Waitcnt { vm, exp, lgkm } = Waitcnt::none(target);
        Counts([vm, lgkm, 31, exp, 63, 0, 0, 0])
    }

    #[inline]
    #[must_use]
    pub fn min(self, other: Counts) -> Counts {
        match (self, other) {
            (Counts::NONE, only) | (only, Counts::NONE) => only,
            _ => Counts(std::array::from_fn(|index| self.0[index].min(other.0[index]))),
        }
    }

    /// What an instruction waits for, if it is a wait.
    pub fn of_wait(inst: &Inst, target: Target) -> Option<Counts> {
        let (mut counts, imm) = (Counts::NONE, inst.mods.offset);
        // A register's value would be added to the count.
        let count = if inst.srcs[0].reg().is_none_or(|reg| reg == Reg::NULL) { imm.min(63) as u8 } else { 63 };
        match inst.op {
            Op::s_waitcnt => {
                let Waitcnt { vm, exp, lgkm } = Waitcnt::unpack(target, imm);
                (counts[Counter::Load], counts[Counter::Export], counts[Counter::Ds]) = (vm, exp, lgkm);
            }
            Op::s_wait_loadcnt_dscnt => (counts[Counter::Load], counts[Counter::Ds]) = Waitcnt::unpack_with_ds(imm),
            Op::s_wait_storecnt_dscnt => (counts[Counter::Store], counts[Counter::Ds]) = Waitcnt::unpack_with_ds(imm),
            Op::s_wait_loadcnt | Op::s_waitcnt_vmcnt => counts[Counter::Load] = count,
            Op::s_wait_dscnt | Op::s_waitcnt_lgkmcnt => counts[Counter::Ds] = count,
            Op::s_wait_kmcnt => counts[Counter::Scalar] = count,
            Op::s_wait_expcnt | Op::s_waitcnt_expcnt => counts[Counter::Export] = count,
            Op::s_wait_storecnt | Op::s_waitcnt_vscnt => counts[Counter::Store] = count,
            Op::s_wait_samplecnt | Op::s_wait_bvhcnt => {}
            _ => return None,
        }
        let largest = Counts::largest(target);
        for counter in Counter::ALL {
            if counts[counter] >= largest[counter] {
                counts[counter] = Counts::ANY;
            }
        }
        Some(counts)
    }

    /// Gives `put` the fewest instructions that wait for these counts.
    pub fn instructions(self, target: Target, mut put: impl FnMut(Inst)) {
        let count = |counter| Some(self[counter]).filter(|&count| count != Counts::ANY);
        let [mut load, mut ds, scalar, export, mut store] = Counter::ALL.map(count);
        if !target.has(Feature::SplitCounters) {
            if load.or(ds).or(export).is_some() {
                let [vm, exp, lgkm] = [load, export, ds].map(|count| count.unwrap_or(Counts::ANY));
                put(Inst::with_imm(Op::s_waitcnt, Waitcnt { vm, exp, lgkm }.pack(target)));
            }
            if let Some(count) = store {
                put(Inst::with_imm(Op::s_waitcnt_vscnt, count.into()));
            }
            return;
        }
        for (vmem, op) in [(&mut load, Op::s_wait_loadcnt_dscnt), (&mut store, Op::s_wait_storecnt_dscnt)] {
            if let (Some(first), Some(second)) = (*vmem, ds) {
                put(Inst::with_imm(op, Waitcnt::pack_with_ds(first, second)));
                (*vmem, ds) = (None, None);
            }
        }
        let ops = [Op::s_wait_loadcnt, Op::s_wait_dscnt, Op::s_wait_kmcnt, Op::s_wait_expcnt, Op::s_wait_storecnt];
        for (op, count) in ops.into_iter().zip([load, ds, scalar, export, store]) {
            if let Some(count) = count {
                put(Inst::with_imm(op, count.into()));
            }
        }
    }
}
