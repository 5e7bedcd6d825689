//! Moves what a loop does not change in front of it, while registers last.
//!
//! Each hoisted value lives through the whole loop, so a loop takes only so many registers' worth: fewer, the more it
//! carries itself. One walk; an instruction leaves all the loops that it can in one move, O(log depth) away.

use wavec_base::IdVec;
use wavec_ir::{Analyses, Block, Dominators, Function, Loop, Loops, Op, Traits, Type, Value};

use crate::address::variance::Variations;
use wavec_opt::cost::cost;
use wavec_opt::memory::alias::{Footprint, Regions};

/// What a loop's phis and hoisted values may take together.
const MAX_VGPRS: i32 = 96;
const MAX_SGPRS: i32 = 56;
/// What may be hoisted however much the loop carries.
const FEWEST_REGISTERS: i32 = 12;
/// A load is not hoisted from a loop with more writes than this, unless its memory never changes.
const MAX_WRITES: usize = 8;
/// An instruction leaves at most this many loops.
const MAX_LEVELS: usize = 8;

#[derive(Clone, Default)]
struct Room {
    /// SGPRs, then VGPRs.
    registers: [i32; 2],
    /// What it changes, inner loops included. When there is too much, one entry stands for all.
    writes: smallvec::SmallVec<[Footprint; 2]>,
    /// The first block that may leave it or start its next iteration.
    first_exit: Option<Block>,
}

#[derive(Default)]
pub struct Hoisting {
    rooms: IdVec<Loop, Room>,
    def_blocks: IdVec<Value, Block>,
    /// The registers that each hoisted value is charged with.
    charges: IdVec<Value, u8>,
}

impl Hoisting {
    pub fn run(&mut self, func: &mut Function, analyses: &Analyses, variations: &Variations) {
        let (loops, dominators, uses) = (analyses.loops(func), analyses.dominators(func), analyses.use_counts(func));
        self.survey(func, loops, variations);
        self.def_blocks.clone_from(analyses.def_blocks(func));
        self.charges.reset(func.insts.len(), 0);
        for block in func.blocks.ids().filter(|&block| loops.depth(block) > 0) {
            let mut insts = std::mem::take(&mut func[block].insts);
            insts.retain(|&mut value| {
                let Some(left) = self.outermost_left(func, loops, dominators, block, value) else { return true };
                if !self.pay(func, loops, variations, uses, value, [loops.innermost(block).unwrap_or(left), left]) {
                    return true;
                }
                let preheader = func[loops[left].header].preds[0];
                let place = func[preheader].insts.len() - 1;
                func[preheader].insts.insert(place, value);
                self.def_blocks[value] = preheader;
                false
            });
            func[block].insts = insts;
        }
    }

    fn survey(&mut self, func: &Function, loops: &Loops, variations: &Variations) {
        self.rooms.reset(loops.len(), Room { registers: [MAX_SGPRS, MAX_VGPRS], ..Room::default() });
        for &block in loops.nested_order().iter().rev() {
            let Some(id) = loops.innermost(block) else { continue };
            let room = &mut self.rooms[id];
            for it in func[block].insts.iter().filter_map(|&value| Footprint::changed_by(func, value)) {
                room.add_write(it);
            }
            if func[block].succs.iter().any(|&succ| succ == loops[id].header || !loops.contains(id, succ)) {
                room.first_exit = Some(block);
            }
            if block != loops[id].header {
                continue;
            }
            for &phi in &func[block].phis {
                let left = &mut room.registers[bank(func, variations, phi)];
                *left = (*left - func.ty(phi).dwords() as i32).max(FEWEST_REGISTERS);
            }
            if let Some(parent) = loops[id].parent {
                for write in self.rooms[id].writes.clone() {
                    self.rooms[parent].add_write(write);
                }
            }
        }
    }

    /// The outermost loop that an instruction in `block` may leave.
    fn outermost_left(
        &self,
        func: &Function,
        loops: &Loops,
        dominators: &Dominators,
        block: Block,
        value: Value,
    ) -> Option<Loop> {
        let inst = &func[value];
        let is_load = inst.op == Op::Load && inst.access().is_simple();
        if !(inst.traits().is_pure() || is_load) || inst.traits().contains(Traits::TERMINATOR) {
            return None;
        }
        let may_leave = |&id: &Loop| {
            func.args(value).iter().all(|&arg| !loops.contains(id, self.def_blocks[arg]))
                && (!is_load || self.load_may_leave(func, loops, dominators, id, block, value))
        };
        let around = std::iter::successors(loops.innermost(block), |&id| loops[id].parent);
        around.take(MAX_LEVELS).take_while(may_leave).last()
    }

    /// It must run whenever the loop is entered, and always find the same.
    fn load_may_leave(
        &self,
        func: &Function,
        loops: &Loops,
        dominators: &Dominators,
        id: Loop,
        block: Block,
        load: Value,
    ) -> bool {
        let (room, footprint) = (&self.rooms[id], Footprint::of_access(func, load));
        let latch = func[loops[id].header].preds[1];
        loops.innermost(block) == Some(id)
            && loops[id].is_innermost
            && room.first_exit.is_some_and(|exit| block <= exit && dominators.dominates(block, exit))
            && dominators.dominates(block, latch)
            && room.writes.iter().all(|write| write.regions != Regions::ALL && !write.may_overlap(func, footprint))
    }

    /// Takes the registers for a value from the loops that it leaves, the first and last of which are given.
    fn pay(
        &mut self,
        func: &Function,
        loops: &Loops,
        variations: &Variations,
        uses: &IdVec<Value, u32>,
        value: Value,
        [inner, outer]: [Loop; 2],
    ) -> bool {
        let mut needed = [0; 2];
        let is_free = cost(func, value) == 0 && func.op(value) != Op::Vector
            || func.op(value) == Op::ZExt && func.ty(value) == Type::I64;
        // An operand that nothing else uses is no longer needed in the loop.
        for &arg in func.args(value).iter().filter(|&&arg| uses[arg] == 1) {
            needed[bank(func, variations, arg)] -= i32::from(self.charges[arg]);
        }
        let charge = if is_free { -needed[0] - needed[1] } else { func.ty(value).dwords() as i32 };
        needed[bank(func, variations, value)] += charge;
        let left = || std::iter::successors(Some(inner), |&id| loops[id].parent.filter(|_| id != outer));
        if !is_free && left().any(|id| (0..2).any(|bank| needed[bank] > self.rooms[id].registers[bank].max(0))) {
            return false;
        }
        for id in left() {
            for (bank, count) in needed.into_iter().enumerate() {
                self.rooms[id].registers[bank] -= count;
            }
        }
        self.charges[value] = charge.min(255) as u8;
        true
    }
}

impl Room {
    fn add_write(&mut self, write: Footprint) {
        self.writes.push(write);
        if self.writes.len() > MAX_WRITES {
            let regions = self.writes.drain(..).fold(Regions::NONE, |all, write| all.union(write.regions));
            self.writes.push(Footprint::anywhere_in(regions));
        }
    }
}

/// 0 for SGPRs, which hold lane masks too, and 1 for VGPRs.
fn bank(func: &Function, variations: &Variations, value: Value) -> usize {
    let ty = func.ty(value);
    usize::from(ty != Type::I1 && (variations.values[value].is_divergent || ty.is_float()))
}
