//! Which earlier instructions a memory access or an effect must follow.
//!
//! Within an address space stores keep their order, and stay after the loads before them. A load passes the stores
//! that it cannot overlap, up to a bound. An ordered instruction counts as a store to everything.

use wavec_isa::{Class, Flags, Op, Target};
use wavec_mir::{Function, Inst, InstFlags, Opcode, Operand};

use super::graph::Node;

/// How many stores a load may pass.
const MOST_PASSED: usize = 16;

const GLOBAL: u8 = 1;
const LDS: u8 = 2;
const PRIVATE: u8 = 4;
/// Memory that the function does not write.
const CONSTANT: u8 = 8;

#[derive(Default)]
struct Space {
    /// Each with its instruction's index, unless it overlaps everything.
    stores: Vec<(Node, Option<u32>)>,
    loads_since: Vec<Node>,
}

#[derive(Default)]
pub struct MemoryOrder {
    spaces: [Space; 4],
}

impl MemoryOrder {
    pub fn clear(&mut self) {
        for space in &mut self.spaces {
            space.stores.clear();
            space.loads_since.clear();
        }
    }

    /// Adds the instruction at `index`, and reports the nodes that it must follow.
    pub fn add(&mut self, target: Target, func: &Function, index: usize, node: Node, mut follows: impl FnMut(Node)) {
        let inst = &func.insts[index];
        let Opcode::Isa(op) = inst.op else { return };
        let info = op.info();
        let to_lds = inst.mods.lds || info.flags.has(Flags::TO_LDS);
        let is_ordered = inst.flags.intersects(InstFlags::ORDERED | InstFlags::SOFT_WAIT)
            || info.flags.has(Flags::SIDE_EFFECTS)
            || matches!(info.class, Class::Control | Class::Export)
            || to_lds;
        let touched = match info.class {
            _ if is_ordered => GLOBAL | LDS | PRIVATE | CONSTANT,
            _ if !info.flags.has(Flags::LOADS | Flags::STORES) => return,
            _ if inst.flags.contains(InstFlags::INVARIANT) => CONSTANT,
            Class::Ds => LDS,
            Class::Scratch => PRIVATE,
            Class::Buffer if matches!(func.srcs(inst)[1], Operand::Reg(..)) => PRIVATE,
            Class::Flat => GLOBAL | LDS | PRIVATE,
            _ => GLOBAL,
        };
        for (_, space) in self.spaces.iter_mut().enumerate().filter(|&(bit, _)| touched >> bit & 1 != 0) {
            if is_ordered || info.flags.has(Flags::STORES) {
                space.loads_since.drain(..).chain(space.stores.last().map(|&(node, _)| node)).for_each(&mut follows);
                space.stores.push((node, (!is_ordered).then_some(index as u32)));
            } else {
                let passes = |store: Option<u32>| {
                    store.is_some_and(|store| are_disjoint(target, func, inst, &func.insts[store as usize]))
                };
                let mut stores = space.stores.iter().rev().enumerate();
                let blocker = stores.find(|&(passed, &(_, store))| passed == MOST_PASSED || !passes(store));
                blocker.into_iter().for_each(|(_, &(node, _))| follows(node));
                space.loads_since.push(node);
            }
        }
    }
}

/// The offsets that an access touches, at most, and how many of its sources make its address.
fn footprint(target: Target, op: Op, inst: &Inst) -> Option<(std::ops::Range<i32>, usize)> {
    let info = op.info();
    let address = match info.class {
        Class::Ds if !info.flags.has(Flags::TWO_OFFSETS) => 1,
        Class::Global | Class::Scratch | Class::Flat => 2,
        Class::Buffer => 3,
        _ => return None,
    };
    let data = if info.srcs[address].exists() { info.srcs[address] } else { info.defs[0] };
    Some((inst.mods.offset..inst.mods.offset + 4 * i32::from(data.dwords(target)), address))
}

/// Lanes that share memory without a fence race, so it is enough that no one lane's accesses overlap.
fn are_disjoint(target: Target, func: &Function, load: &Inst, store: &Inst) -> bool {
    if load.object != 0 && store.object != 0 && load.object != store.object {
        return true;
    }
    let (Opcode::Isa(load_op), Opcode::Isa(store_op)) = (load.op, store.op) else { return false };
    let (Some((read, address)), Some((written, _))) =
        (footprint(target, load_op, load), footprint(target, store_op, store))
    else {
        return false;
    };
    load_op.info().class == store_op.info().class
        && (read.end <= written.start || written.end <= read.start)
        && (load.mods.offen, load.mods.idxen) == (store.mods.offen, store.mods.idxen)
        && func.srcs(load).iter().take(address).eq(func.srcs(store).iter().take(address))
}
