//! Finds loads that depend on a store which may not have reached memory.
//!
//! A barrier does not order memory: a wave must wait for its stores before it arrives, or the others may load the old
//! value afterwards. Nor does the scalar cache see vector stores. To find such loads, every store instruction that runs
//! gets a [`StoreId`], and shadow memory records the last store to each byte of LDS and each dword of global memory. A
//! load then looks up the stores that it reads from.

use super::waits::{Footprint, InFlight};
use crate::base::fault::{Checked, finding};
use crate::decode::Program;
use crate::exec::Wave;
use crate::exec::memory::{GlobalMemory, Location};

/// One execution of a store instruction. Later ones are greater, and the low bits hold the index of the wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoreId(u32);

impl StoreId {
    const NONE: StoreId = StoreId(0);
    const WAVE_MASK: u32 = 31;

    fn next(self, wave: &Wave) -> StoreId {
        StoreId((self.0 | StoreId::WAVE_MASK).wrapping_add(1) | wave.index)
    }

    fn wave(self) -> u32 {
        self.0 & StoreId::WAVE_MASK
    }
}

/// A store that was still in flight when its wave arrived at a barrier.
struct UnfencedStore {
    id: StoreId,
    /// How many barriers the wave had arrived at, with this one.
    barrier: u64,
    address: usize,
}

/// The last store to each whole dword of a region of global memory.
struct RegionShadow {
    dwords: usize,
    /// Empty until the first store.
    writers: Vec<StoreId>,
}

pub struct StoreOrder {
    latest: StoreId,
    /// The last store before this workgroup started.
    before_workgroup: StoreId,
    /// The last store before each of the two latest barriers, by the parity of the barrier's count.
    before_barrier: [StoreId; 2],
    lds: Vec<StoreId>,
    global: Vec<RegionShadow>,
    unfenced: Vec<UnfencedStore>,
    /// The waves of a workgroup can be on two CUs, so they do not see each other's global accesses in order.
    is_wgp_mode: bool,
}

impl StoreOrder {
    pub fn new(global: &GlobalMemory, lds_size: usize, is_wgp_mode: bool) -> StoreOrder {
        let shadows = global
            .regions
            .iter()
            .map(|region| RegionShadow { dwords: region.bytes.len().div_ceil(4), writers: Vec::new() });
        StoreOrder {
            latest: StoreId::NONE,
            before_workgroup: StoreId::NONE,
            before_barrier: [StoreId::NONE; 2],
            lds: vec![StoreId::NONE; lds_size],
            global: shadows.collect(),
            unfenced: Vec::new(),
            is_wgp_mode,
        }
    }

    /// A workgroup starts, or goes on after others have run. Its own earlier stores are then forgotten too.
    pub fn switch_workgroup(&mut self) {
        // Stores of earlier workgroups do not matter, so the ids can start again here before they overflow.
        if self.latest.0 > u32::MAX / 2 {
            self.latest = StoreId::NONE;
            self.lds.fill(StoreId::NONE);
            self.forget_global_stores();
        }
        (self.before_workgroup, self.before_barrier) = (self.latest, [self.latest; 2]);
        self.unfenced.clear();
    }

    pub(super) fn forget_global_stores(&mut self) {
        for shadow in &mut self.global {
            shadow.writers.clear();
        }
    }

    pub(super) fn begin_store(&mut self, wave: &Wave) -> StoreId {
        self.latest = self.latest.next(wave);
        self.latest
    }

    /// Notes that the current store has written some bytes.
    #[inline(always)]
    pub(super) fn record(&mut self, location: Location, bytes: usize) {
        match location {
            Location::Lds { offset } => self.lds[offset..offset + bytes].fill(self.latest),
            Location::Global { region, offset } if bytes >= 4 => {
                let shadow = &mut self.global[region];
                if shadow.writers.is_empty() {
                    shadow.writers = vec![StoreId::NONE; shadow.dwords];
                }
                shadow.writers[offset / 4..][..bytes / 4].fill(self.latest);
            }
            Location::Global { .. } | Location::Scratch { .. } => {}
        }
    }

    /// The last stores to some bytes.
    pub(super) fn last_writers(&self, location: Location, bytes: usize) -> &[StoreId] {
        match location {
            Location::Lds { offset } => &self.lds[offset.min(self.lds.len())..(offset + bytes).min(self.lds.len())],
            Location::Global { region, offset } => {
                self.global[region].writers.get(offset / 4..(offset + bytes).div_ceil(4)).unwrap_or_default()
            }
            Location::Scratch { .. } => &[],
        }
    }

    /// Whether some dwords of global memory hold a store that `wave` is entitled to see: one of its own, or one of its
    /// workgroup from before a barrier.
    pub(super) fn has_visible_store(&self, location: Location, dwords: usize, wave: &Wave) -> bool {
        let Location::Global { region, offset } = location else { return false };
        let barrier = self.before_barrier[wave.barriers_awaited as usize % 2];
        let mut writers = self.global[region].writers.iter().skip(offset / 4).take(dwords);
        writers.any(|&id| id > self.before_workgroup && (id.wave() == wave.index || id <= barrier))
    }

    /// Notes which stores a wave has in flight as it arrives at a barrier.
    pub(super) fn signal_barrier<'a>(&mut self, wave: &Wave, in_flight: impl Iterator<Item = &'a InFlight<'a>>) {
        let barrier = wave.barriers_signalled;
        self.before_barrier[barrier as usize % 2] = self.latest;
        self.unfenced.retain(|store| store.barrier + 1 >= barrier);
        for store in in_flight {
            if let Footprint::Store { id, lds, scratch: false } = store.footprint
                && (lds || self.is_wgp_mode)
            {
                self.unfenced.push(UnfencedStore { id, barrier, address: store.instruction.address });
            }
        }
    }

    #[inline]
    pub(super) fn has_unfenced(&self) -> bool {
        !self.unfenced.is_empty()
    }

    /// Fails if one of `writers` is a store that another wave had in flight at the barrier that `wave` last passed.
    pub(super) fn check_unfenced(&self, writers: &[StoreId], wave: &Wave, program: &Program) -> Checked {
        for &UnfencedStore { id, barrier, address } in &self.unfenced {
            if id.wave() != wave.index && barrier == wave.barriers_awaited && writers.contains(&id) {
                let (other, store) = (id.wave(), program.text(address));
                return Err(finding!(
                    Wait,
                    "this loads what wave {other} stored with `{store}` at {address:#x}, and did not wait for before the barrier"
                ));
            }
        }
        Ok(())
    }
}
