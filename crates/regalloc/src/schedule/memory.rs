//! Which earlier instructions a memory access or an effect must follow.
//!
//! Within an address space stores keep their order, and stay after the loads before them. A load passes the stores
//! that it cannot overlap, up to a bound. An ordered instruction counts as a store to everything.

use wavec_isa::{Class, Flags, Op, Target};
use wavec_mir::{Function, Inst, InstFlags, Opcode, Operand};

use super::graph::Node;
use crate::mask::ones;

/// How many stores a load may pass.
const MAX_PASSED: usize = 16;

/// Sets of spaces. An address space is divided by object, and the first part takes the objects that are not known.
type Spaces = u16;

const GLOBAL: Spaces = 0xff;
const LDS: Spaces = 0xf << 8;
const PRIVATE: Spaces = 0x7 << 12;
/// Memory that the function does not write.
const CONSTANT: Spaces = 1 << 15;

#[derive(Default)]
struct Space {
    /// Each with its instruction's index, unless it overlaps everything.
    stores: Vec<(Node, Option<u32>)>,
    loads_since: Vec<Node>,
}

#[derive(Default)]
pub struct MemoryOrder {
    spaces: [Space; Spaces::BITS as usize],
    /// Those that the function has any use for.
    in_use: Spaces,
}

impl MemoryOrder {
    pub fn start_function(&mut self, func: &Function) {
        self.in_use = Spaces::MAX;
        self.clear();
        let named = func.insts.iter().filter(|inst| inst.object.is_some());
        let firsts =
            [GLOBAL, LDS, PRIVATE, CONSTANT].into_iter().fold(0, |all, spaces| all | 1 << spaces.trailing_zeros());
        self.in_use = named.fold(firsts, |all, inst| all | touched_by(func, inst));
    }

    pub fn clear(&mut self) {
        for index in ones(self.in_use.into()) {
            self.spaces[index].stores.clear();
            self.spaces[index].loads_since.clear();
        }
    }

    /// Adds the instruction at `index`, and reports the nodes that it must follow.
    pub fn add(&mut self, target: Target, func: &Function, index: usize, node: Node, mut follows: impl FnMut(Node)) {
        let inst = &func.insts[index];
        let Opcode::Isa(op) = inst.op else { return };
        let info = op.info();
        let to_lds = inst.mods.lds() || info.flags.has(Flags::TO_LDS);
        let is_ordered = inst.flags.intersects(InstFlags::ORDERED | InstFlags::SOFT_WAIT)
            || info.flags.has(Flags::SIDE_EFFECTS)
            || matches!(info.class, Class::Control | Class::Export)
            || to_lds;
        if !is_ordered && !info.flags.has(Flags::LOADS | Flags::STORES) {
            return;
        }
        let touched = if is_ordered { Spaces::MAX } else { touched_by(func, inst) };
        if inst.flags.contains(InstFlags::STORED_LATER) {
            for index in ones((GLOBAL & self.in_use).into()) {
                self.spaces[index].loads_since.push(node);
            }
        }
        let mut last = None;
        let mut follows = |maker: Node| {
            if last.replace(maker) != Some(maker) {
                follows(maker);
            }
        };
        for space in ones((touched & self.in_use).into()) {
            let space = &mut self.spaces[space];
            if is_ordered || info.flags.has(Flags::STORES) {
                for item in space.loads_since.drain(..).chain(space.stores.last().map(|&(node, _)| node)) {
                    follows(item);
                }
                space.stores.push((node, (!is_ordered).then_some(index as u32)));
            } else {
                let passes = |store: Option<u32>| {
                    store.is_some_and(|store| are_disjoint(target, func, inst, &func.insts[store as usize]))
                };
                let mut stores = space.stores.iter().rev().enumerate();
                let blocker = stores.find(|&(passed, &(_, store))| passed == MAX_PASSED || !passes(store));
                if let Some((_, &(node, _))) = blocker {
                    follows(node);
                }
                space.loads_since.push(node);
            }
        }
    }
}

fn touched_by(func: &Function, access: &Inst) -> Spaces {
    let Opcode::Isa(op) = access.op else { return 0 };
    let part_of = |spaces: Spaces| match access.object {
        None => spaces,
        Some(object) => 2 << (spaces.trailing_zeros() + u32::from(object.number()) % (spaces.count_ones() - 1)),
    };
    match op.info().class {
        _ if access.flags.contains(InstFlags::INVARIANT) => CONSTANT,
        Class::Ds => part_of(LDS),
        Class::Scratch => part_of(PRIVATE),
        Class::Buffer if matches!(func.srcs(access)[1], Operand::Reg(..)) => part_of(PRIVATE),
        Class::Flat => part_of(GLOBAL) | part_of(LDS) | part_of(PRIVATE),
        _ => part_of(GLOBAL),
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
    if load.object.is_some() && store.object.is_some() && load.object != store.object {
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
        && (load.mods.offen(), load.mods.idxen()) == (store.mods.offen(), store.mods.idxen())
        && func.srcs(load).iter().take(address).eq(func.srcs(store).iter().take(address))
}
