//! Finds loads that depend on a store which nothing has waited for.
//!
//! Every store has a serial number, and memory remembers the last one at each place. Two kinds are at risk: a store
//! that another wave still had in flight when it came to the last barrier, and a load into LDS of the same wave.

use std::ops::Range;

use super::waits::{Footprint, Waits};
use crate::fault::{Checked, Finding, finding};
use crate::program::Program;
use crate::wave::Wave;

/// The low bits of a serial number are the index of the wave.
const WAVE_BITS: u32 = 31;

/// A store that was in flight at a barrier.
struct Unsettled {
    serial: u32,
    wave: u32,
    barrier: u64,
    address: usize,
}

#[derive(Default)]
pub struct StoreOrder {
    /// That of the latest store, that of the last one before this workgroup, and before its last two barriers.
    pub serial: u32,
    before_workgroup: u32,
    before_barrier: [u32; 2],
    /// The serial number of each byte of LDS.
    lds: Vec<u32>,
    unsettled: Vec<Unsettled>,
    /// The waves of a workgroup can be on two CUs, so they do not see each other's global accesses in order.
    spans_two_units: bool,
}

impl StoreOrder {
    pub fn new(lds_size: usize, spans_two_units: bool) -> StoreOrder {
        StoreOrder { lds: vec![0; lds_size], spans_two_units, ..StoreOrder::default() }
    }

    /// Returns whether the numbers start again, so that global memory must forget the old ones.
    pub fn start_workgroup(&mut self) -> bool {
        let starts_again = self.serial > u32::MAX / 2;
        if starts_again {
            self.serial = 0;
            self.lds.fill(0);
        }
        (self.before_workgroup, self.before_barrier) = (self.serial, [self.serial; 2]);
        self.unsettled.clear();
        starts_again
    }

    pub fn begin_store(&mut self, wave: &Wave) -> u32 {
        self.serial = (self.serial | WAVE_BITS).wrapping_add(1) | wave.index;
        self.serial
    }

    /// Whether a wave is entitled to see a store of its workgroup: one of its own, or one before a barrier.
    pub fn is_ordered_before(&self, serial: u32, wave: &Wave) -> bool {
        let barrier = self.before_barrier[wave.barriers_awaited as usize % 2];
        serial > self.before_workgroup && (serial & WAVE_BITS == wave.index || serial <= barrier)
    }

    #[inline]
    pub fn stored_to_lds(&mut self, bytes: Range<usize>) {
        self.lds[bytes].fill(self.serial);
    }

    pub fn arrive(&mut self, wave: &Wave, waits: &Waits) {
        let barrier = wave.barriers_signalled;
        self.before_barrier[barrier as usize % 2] = self.serial;
        self.unsettled.retain(|store| store.barrier + 1 >= barrier);
        for store in waits.stores() {
            if let Footprint::Store { serial, lds, scratch: false } = store.footprint
                && (lds || self.spans_two_units)
            {
                self.unsettled.push(Unsettled { serial, wave: wave.index, barrier, address: store.step.address });
            }
        }
    }

    #[inline]
    pub fn needs_watching(&self, waits: &Waits) -> bool {
        !self.unsettled.is_empty() || waits.has_loads_into_lds()
    }

    pub fn lds_writers(&self, bytes: Range<usize>) -> &[u32] {
        &self.lds[bytes.start.min(self.lds.len())..bytes.end.min(self.lds.len())]
    }

    /// Fails if one of `writers` is a load into LDS that is still in flight.
    pub fn check_own(writers: &[u32], waits: &Waits, program: &Program) -> Checked {
        let mut loads = waits.stores().filter(|store| store.step.loads_into_lds);
        match loads.find(|load| matches!(load.footprint, Footprint::Store { serial, .. } if writers.contains(&serial)))
        {
            Some(load) => Err(finding!(
                Wait,
                "LDS is used before {}, which fills it, has been waited for",
                program.mention(load.step)
            )),
            None => Ok(()),
        }
    }

    /// A warning if one of `writers` is another wave's unsettled store. The source may lack the fence, so it is no error.
    pub fn check_others(&self, writers: &[u32], wave: &Wave, program: &Program) -> Option<Box<Finding>> {
        let mut others =
            self.unsettled.iter().filter(|store| store.wave != wave.index && store.barrier == wave.barriers_awaited);
        let Unsettled { wave, address, .. } = others.find(|store| writers.contains(&store.serial))?;
        let store = program.text(*address);
        Some(finding!(
            Wait,
            "this loads what wave {wave} stored with `{store}` at {address:#x}, and did not wait for before the barrier"
        ))
    }
}
