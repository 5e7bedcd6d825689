//! Lays out the spill slots.
//!
//! Scratch memory and lanes are scarce too, so slots of one size share their place if their live intervals in the
//! layout are disjoint. This is a linear scan. O(n log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavec_base::IdVec;
use wavec_mir::{Class, Function, Opcode, Slot, Value};

use crate::liveness::{Graph, Liveness, PerGraph, Reach};

#[derive(Default)]
pub struct Slots {
    /// The first dword of a value's slot, counted apart for scalar and vector values.
    first: IdVec<Value, Option<u32>>,
    /// Loop phis, each with the value from its latch, which is stored in the phi's slot.
    pub shared_with_phis: Vec<(Value, Value)>,
    /// The phis that live in their slots.
    pub memory_phis: Vec<Value>,
    pub dwords: PerGraph<u32>,
    /// The dwords of all spilled values.
    pub spilled: PerGraph<u32>,
}

impl Slots {
    pub fn clear(&mut self) {
        (self.dwords, self.spilled) = Default::default();
        self.first.clear();
        self.memory_phis.clear();
        self.shared_with_phis.clear();
    }

    pub fn first_dword(&self, slot: Slot) -> u32 {
        self.of(slot.owner()).expect("every spill and reload has a slot")
    }

    pub fn of(&self, value: Value) -> Option<u32> {
        *self.first.get(value.index())?
    }

    /// `live` is of the function before it was spilled.
    pub fn lay_out(&mut self, func: &Function, live: &Liveness, graph: Graph) {
        self.first.resize(func.classes.len(), None);
        let mut slot_intervals: IdVec<Value, Option<(u32, u32)>> = IdVec::filled(func.classes.len(), None);
        let mut owners = Vec::new();
        for (block, data) in func.blocks.pairs() {
            for (index, inst) in data.insts.range().zip(func.insts_of(block)) {
                if let Opcode::Spill(slot) | Opcode::Reload(slot) = inst.op
                    && let owner = slot.owner()
                    && Graph::of(func.classes[owner].bank) == graph
                {
                    let (_, end) = slot_intervals[owner].get_or_insert_with(|| {
                        owners.push(owner);
                        (index as u32, 0)
                    });
                    let crossing = live.intervals.get(owner.index()).filter(|interval| interval.reach != Reach::Local);
                    *end = crossing.map_or(0, |interval| func.blocks.as_slice()[interval.last as usize].insts.end);
                    *end = (*end).max(index as u32 + 1);
                }
            }
        }
        // A loop's phi that is undefined on entry has no store before the loop, but the back edge brings a value in
        // its slot to the very top of the header.
        for &phi in &self.memory_phis {
            if let Some((start, _)) = &mut slot_intervals[phi] {
                *start = (*start).min(func.blocks.as_slice()[live.intervals[phi].first as usize].insts.start);
            }
        }
        for &(phi, sharer) in &self.shared_with_phis {
            if let Some((_, end)) = &mut slot_intervals[phi] {
                *end = (*end).max(func.blocks.as_slice()[live.intervals[sharer].last as usize].insts.end);
            }
        }
        let mut busy_by_size: [BinaryHeap<Reverse<(u32, u32)>>; Class::MAX_DWORDS as usize + 1] =
            std::array::from_fn(|_| BinaryHeap::new());
        for owner in owners {
            let Some((start, end)) = slot_intervals[owner] else { continue };
            let dwords = func.classes[owner].dwords;
            let busy = &mut busy_by_size[usize::from(dwords)];
            let first = match busy.peek() {
                Some(&Reverse((free_from, first))) if free_from <= start => {
                    busy.pop();
                    first
                }
                _ => {
                    self.dwords[graph] += u32::from(dwords);
                    self.dwords[graph] - u32::from(dwords)
                }
            };
            busy.push(Reverse((end, first)));
            self.first[owner] = Some(first);
            self.spilled[graph] += u32::from(dwords);
        }
    }
}
