//! Gives each spilled value a slot. Values of one size share it if their stretches of the layout are disjoint.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavec_base::IdVec;
use wavec_mir::{Function, Opcode, Slot, Value};

use crate::liveness::{Graph, Liveness, PerGraph, Reach};

#[derive(Default)]
pub struct Slots {
    /// The first dword of a value's slot, counted apart for scalar and vector values.
    first: IdVec<Value, Option<u32>>,
    /// Phis, each with a value that is kept in its slot after it.
    pub tenants: Vec<(Value, Value)>,
    pub dwords: PerGraph<u32>,
    /// The dwords of all spilled values.
    pub spilled: PerGraph<u32>,
}

impl Slots {
    pub fn clear(&mut self) {
        (self.dwords, self.spilled) = Default::default();
        self.first.clear();
        self.tenants.clear();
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
        let mut stretches: IdVec<Value, Option<(u32, u32)>> = IdVec::filled(func.classes.len(), None);
        let mut owners = Vec::new();
        for (block, data) in func.blocks.pairs() {
            for (index, inst) in data.insts.range().zip(func.insts_of(block)) {
                if let Opcode::Spill(slot) | Opcode::Reload(slot) = inst.op
                    && let owner = slot.owner()
                    && Graph::of(func.classes[owner].bank) == graph
                {
                    let (_, end) = stretches[owner].get_or_insert_with(|| {
                        owners.push(owner);
                        (index as u32, 0)
                    });
                    let crossing = live.extents.get(owner.index()).filter(|extent| extent.reach != Reach::Local);
                    *end = crossing.map_or(0, |extent| func.blocks.as_slice()[extent.last as usize].insts.end);
                    *end = (*end).max(index as u32 + 1);
                }
            }
        }
        for &(phi, tenant) in &self.tenants {
            if let Some((_, end)) = &mut stretches[phi] {
                *end = (*end).max(func.blocks.as_slice()[live.extents[tenant].last as usize].insts.end);
            }
        }
        let mut busy_by_size: [BinaryHeap<Reverse<(u32, u32)>>; 33] = std::array::from_fn(|_| BinaryHeap::new());
        for owner in owners {
            let Some((start, end)) = stretches[owner] else { continue };
            let dwords = func.classes[owner].dwords;
            let busy = &mut busy_by_size[usize::from(dwords)];
            let first = match busy.peek() {
                Some(&Reverse((free_from, first))) if free_from <= start => busy.pop().map_or(first, |_| first),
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
