//! Brings one bank's pressure under a limit, with spills and reloads.
//!
//! Within a block it evicts the value whose next use is furthest (Belady's rule, as in Braun and Hack, *Register
//! Spilling and Live-Range Splitting for SSA-Form Programs*). A value that is evicted anywhere while it is live across
//! blocks is *banished*: its own block stores it once, and every other block that wants it reloads it. So no phi has
//! to be added. Constants are made again instead. The walk repeats until it banishes nothing new, which the second
//! one nearly always does. A loop's phi and its next value are banished together, and share a slot.
//! Each eviction looks at all resident values.

mod slots;

pub use slots::Slots;

use wavec_base::{IdVec, Pos, Span};
use wavec_isa::Target;
use wavec_mir::{Bank, Block, Function, Inst, Opcode, Operand, Slice, Slot, Value};

use crate::constraints::{extra_need, weight, widest_tuple};
use crate::liveness::{Graph, Liveness, Reach, Tour, def_of};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub anywhere: i32,
    pub across_calls: i32,
    /// The widest tuple that can lie in preserved registers.
    pub widest_across_calls: u8,
}

/// The registers that are best left free in a function that spills anyway.
#[derive(Clone, Copy)]
pub struct Room {
    /// In a full bank a tuple finds its place only by moving many others.
    pub for_tuples: i32,
    /// So that loads and reloads can start early.
    pub for_loads: i32,
}

impl Room {
    pub fn new(func: &Function, bank: Bank, limits: Limits) -> Room {
        let (most, loads) = (limits.anywhere / 16, if bank == Bank::Vgpr { LOADS_IN_FLIGHT } else { 0 });
        Room { for_tuples: widest_tuple(func, bank).max(2).min(most), for_loads: loads.min(most) }
    }
}

const LOADS_IN_FLIGHT: i32 = 12;
const NEVER: u32 = u32::MAX;

/// What holds for a value through all walks.
#[derive(Clone, Copy, Default)]
struct Fate {
    banished: bool,
    /// A phi that has no register: its predecessors store to its slot.
    is_memory_phi: bool,
    /// Of a loop's phi, the value that it takes from the latch, and the other way round.
    partner: Option<Value>,
    is_loop_phi: bool,
    /// The instruction that defines it, if that can simply be repeated.
    remake: Option<u32>,
    /// What banishing it costs: its uses, weighted by loop depth.
    cost: u32,
}

/// What holds for a value at one point of a walk.
#[derive(Clone, Copy)]
struct State {
    /// The value that stands for it in a register.
    resident_as: Option<Value>,
    /// The value whose slot holds it.
    slot: Option<Value>,
    /// An index into the function's instructions.
    next_use: u32,
    /// The last use of it that was made resident: it may not be evicted for that one.
    locked_at: u32,
}

impl Default for State {
    fn default() -> State {
        State { resident_as: None, slot: None, next_use: NEVER, locked_at: NEVER }
    }
}

#[derive(Default)]
pub struct Spiller {
    fates: IdVec<Value, Fate>,
    states: IdVec<Value, State>,
    /// For each source: where its value is used next.
    following_use: Vec<u32>,
    residents: Vec<Value>,
    tour: Tour,
}

struct Walk<'a> {
    spiller: &'a mut Spiller,
    target: Target,
    old: &'a Function,
    new: &'a mut Function,
    live: &'a Liveness,
    slots: &'a mut Slots,
    bank: Bank,
    limits: Limits,
    block: Block,
    pos: Pos,
    load: i32,
    banished_more: bool,
}

impl Spiller {
    /// `func` starts as a copy of `old`.
    /// It does what it can: if one instruction needs more than the limit, assignment finds that out.
    pub fn run(
        &mut self,
        target: Target,
        (old, func): (&Function, &mut Function),
        live: &Liveness,
        bank: Bank,
        limits: Limits,
        slots: &mut Slots,
    ) {
        self.survey(func, live, bank);
        self.following_use.resize(func.operands.len(), NEVER);
        loop {
            func.insts.clear();
            func.operands.clone_from(&old.operands);
            func.classes.truncate(old.classes.len());
            self.states.reset(old.classes.len(), State::default());
            self.tour.start(live);
            let (block, pos) = (Block::new(0), Pos::NONE);
            let (spiller, new, slots) = (&mut *self, &mut *func, &mut *slots);
            let mut walk = Walk {
                spiller,
                target,
                old,
                new,
                live,
                slots,
                bank,
                limits,
                block,
                pos,
                load: 0,
                banished_more: false,
            };
            for block in old.blocks.ids() {
                walk.visit(block);
            }
            if !walk.banished_more {
                return;
            }
        }
    }

    fn survey(&mut self, func: &Function, live: &Liveness, bank: Bank) {
        self.fates.reset(func.classes.len(), Fate::default());
        for data in func.blocks.iter() {
            let cost = 1 << (3 * data.loop_depth.min(6));
            for (index, inst) in data.insts.range().zip(&func.insts[data.insts.range()]) {
                for value in func.operands[inst.operand_range()].iter().filter_map(|operand| operand.value()) {
                    self.fates[value].cost = self.fates[value].cost.saturating_add(cost);
                }
                let is_constant = |src: &Operand| matches!(src, Operand::Const(_) | Operand::None);
                let can_remake = matches!(inst.op, Opcode::Copy | Opcode::Collect | Opcode::Undef)
                    && func.srcs(inst).iter().all(is_constant);
                for value in func.defs(inst).iter().filter_map(|def| def.value()) {
                    let fate = &mut self.fates[value];
                    fate.remake = can_remake.then_some(index as u32);
                    let reach = live.extents.get(value.index()).map(|extent| extent.reach);
                    fate.banished = func.classes[value].bank == bank && reach == Some(Reach::Untracked);
                    fate.is_memory_phi = fate.banished && inst.op == Opcode::Phi;
                }
            }
        }
        self.pair_loop_phis(func, live, bank);
    }

    fn pair_loop_phis(&mut self, func: &Function, live: &Liveness, bank: Bank) {
        for header in
            func.blocks.ids().filter(|&block| func.blocks[block].preds(bank).iter().any(|&pred| pred >= block))
        {
            let phis = func.phis_of(header).map(|phi| (def_of(func, phi), func.srcs(phi)[1]));
            let phis: Vec<_> = phis.filter(|&(phi, _)| func.classes[phi].bank == bank).collect();
            // Until the pairs are made, each phi stands as its own partner, so that it is not taken for a next value.
            for &(phi, _) in phis.iter() {
                self.fates[phi].partner = self.fates[phi].partner.or(Some(phi));
            }
            for (phi, source) in phis {
                let next = source.slice().filter(|&slice| slice == func.whole(slice.value)).map(|slice| slice.value);
                let next = next.filter(|&next| {
                    let fate = self.fates[next];
                    live.extents[next].first as usize >= header.index()
                        && fate.partner.is_none()
                        && fate.remake.is_none()
                });
                if let Some(next) = next.filter(|_| self.fates[phi].partner == Some(phi)) {
                    (self.fates[phi].partner, self.fates[next].partner) = (Some(next), Some(phi));
                    self.fates[phi].is_loop_phi = true;
                }
            }
        }
    }
}

impl Walk<'_> {
    fn visit(&mut self, block: Block) {
        let (old, graph) = (self.old, Graph::of(self.bank));
        let start = self.new.insts.len();
        self.block = block;
        self.spiller.tour.enter(self.live, old, block);
        let range = old.blocks[block].insts.range();
        let on_graph = Graph::through(&old.blocks[block]).any(|through| through == graph);
        if on_graph && (!range.is_empty() || self.fed_phis().next().is_some()) {
            let body = range.start + old.phis_of(block).count();
            self.find_next_uses(body..range.end);
            self.enter();
            for index in body..range.end {
                self.step(index);
            }
            self.leave(range.end as u32);
        } else {
            self.new.insts.extend_from_slice(&old.insts[range]);
        }
        self.new.blocks[block].insts = Span::new(start, self.new.insts.len());
    }

    fn value_at(&self, operand: usize) -> Option<Value> {
        self.old.operands[operand].value().filter(|&value| self.old.classes[value].bank == self.bank)
    }

    fn weight(&self, value: Value) -> i32 {
        weight(self.target, self.old.classes[value])
    }

    /// Each phi of the bank that the block feeds, with the operand.
    fn fed_phis(&self) -> impl Iterator<Item = (Value, usize)> + use<'_> {
        let fed = self.live.fed_phis(self.old, self.block, Graph::of(self.bank));
        fed.filter_map(|(phi, src)| Some((self.value_at(phi.def_range().start)?, src)))
    }

    fn find_next_uses(&mut self, body: std::ops::Range<usize>) {
        for (_, src) in self.live.fed_phis(self.old, self.block, Graph::of(self.bank)) {
            if let Some(value) = self.value_at(src) {
                self.spiller.states[value].next_use = body.end as u32;
            }
        }
        for index in body.rev() {
            let sources = self.old.insts[index].src_range();
            for src in sources.clone() {
                if let Some(value) = self.value_at(src) {
                    self.spiller.following_use[src] = self.spiller.states[value].next_use;
                }
            }
            for src in sources {
                if let Some(value) = self.value_at(src) {
                    self.spiller.states[value].next_use = index as u32;
                }
            }
        }
    }

    fn enter(&mut self) {
        let Spiller { tour, residents, fates, states, .. } = &mut *self.spiller;
        residents.clear();
        let live_in = tour.live_in(self.live, Graph::of(self.bank), self.block);
        residents.extend(live_in.filter(|&value| self.old.classes[value].bank == self.bank && !fates[value].banished));
        for &value in residents.iter() {
            states[value].resident_as = Some(value);
        }
        self.load = self.spiller.residents.iter().map(|&value| self.weight(value)).sum();
        for phi in self.old.phis_of(self.block) {
            self.pos = phi.pos;
            let value = def_of(self.old, phi);
            if self.old.classes[value].bank == self.bank && !self.spiller.fates[value].is_memory_phi {
                self.admit(value, value);
                while self.load > self.limits.anywhere && self.evict_at_entry() {}
            }
        }
        for phi in self.old.phis_of(self.block) {
            let value = def_of(self.old, phi);
            if self.spiller.fates[value].is_memory_phi {
                self.spiller.states[value].slot = Some(value);
            } else {
                self.new.insts.push(*phi);
            }
        }
        for phi in self.old.phis_of(self.block) {
            self.drop_dead_defs(phi);
        }
    }

    fn evict_at_entry(&mut self) -> bool {
        let Some(victim) = self.choose_victim(|_, _| true) else { return false };
        let is_phi = self.live.extents[victim].first as usize == self.block.index();
        self.spiller.fates[victim].is_memory_phi |= is_phi;
        self.banish(victim);
        self.release(victim);
        true
    }

    fn banish(&mut self, value: Value) {
        self.banished_more = true;
        for value in [value].into_iter().chain(self.spiller.fates[value].partner) {
            let fate = &mut self.spiller.fates[value];
            (fate.banished, fate.is_memory_phi) = (true, fate.is_memory_phi || fate.is_loop_phi);
        }
    }

    fn step(&mut self, index: usize) {
        let (old, inst, now) = (self.old, &self.old.insts[index], index as u32);
        self.pos = inst.pos;
        if let Some(value) = inst.def_range().next().and_then(|def| self.value_at(def))
            && let Fate { banished: true, remake: Some(_), .. } = self.spiller.fates[value]
        {
            return;
        }
        self.fetch(inst.src_range(), now);
        for src in inst.src_range() {
            if let Some(value) = self.value_at(src) {
                self.spiller.states[value].next_use = self.spiller.following_use[src];
            }
        }
        let is_first_mention = |walk: &Self, src: usize| {
            walk.value_at(src).filter(|&value| {
                matches!(inst.op, Opcode::Call(_))
                    || !(inst.src_range().start..src).any(|other| old.operands[other].value() == Some(value))
            })
        };
        let ends = |walk: &Self, src: usize| is_first_mention(walk, src).is_some_and(|value| walk.is_done(value));
        if !matches!(inst.op, Opcode::Call(_)) {
            while self.load + extra_need(self.target, old, inst, |src| ends(self, src))[self.bank]
                > self.limits.anywhere
                && self.evict(|_, state| state.locked_at != now)
            {}
        }
        for src in inst.src_range() {
            if let Some(value) = self.value_at(src).filter(|&value| self.is_done(value)) {
                self.retire(value);
            }
        }
        // From here on a source may be evicted too: it is stored before the instruction, and ends there.
        if matches!(inst.op, Opcode::Call(_)) {
            let widest = self.limits.widest_across_calls;
            while self.evict(|value, _| old.classes[value].dwords > widest) {}
            while self.load > self.limits.across_calls && self.evict(|_, _| true) {}
        }
        let defined: i32 = inst.def_range().filter_map(|def| self.value_at(def)).map(|value| self.weight(value)).sum();
        while self.load + defined > self.limits.anywhere && self.evict(|_, _| true) {}
        self.new.insts.push(*inst);
        for def in inst.def_range() {
            if let Some(value) = self.value_at(def) {
                self.admit(value, value);
            }
        }
        self.drop_dead_defs(inst);
    }

    fn drop_dead_defs(&mut self, inst: &Inst) {
        for def in inst.def_range() {
            if let Some(value) = self.value_at(def).filter(|&value| self.is_done(value)) {
                self.retire(value);
            }
        }
    }

    /// Makes the values of some sources resident together, and renames the sources.
    fn fetch(&mut self, sources: impl Iterator<Item = usize> + Clone, now: u32) {
        for src in sources.clone() {
            if let Some(value) = self.value_at(src) {
                self.spiller.states[value].locked_at = now;
            }
        }
        for src in sources {
            let Some(value) = self.value_at(src) else { continue };
            let name = self.spiller.states[value].resident_as.unwrap_or_else(|| {
                self.make_room(self.weight(value), now);
                let name = self.reload(value, None);
                self.admit(value, name);
                name
            });
            if let Operand::Value(slice) | Operand::Fixed(slice, _) = &mut self.new.operands[src] {
                slice.value = name;
            }
        }
    }

    fn make_room(&mut self, needed: i32, now: u32) -> bool {
        while self.load + needed > self.limits.anywhere {
            if !self.evict(|_, state| state.locked_at != now) {
                return false;
            }
        }
        true
    }

    fn leave(&mut self, end: u32) {
        let (in_memory, mut in_registers): (Vec<_>, Vec<_>) =
            self.fed_phis().partition(|&(phi, _)| self.spiller.fates[phi].is_memory_phi);
        // Room for one store is kept even while no phi is known to need it, lest each walk reach one block further.
        let room = self.fed_phis().map(|(phi, src)| self.room_to_store(phi, src)).max().unwrap_or(0);
        self.make_room(room, NEVER - 1);
        // A slot that this edge overwrites is read first: into a register or, for a phi in memory, a slot of its own.
        let succ = Graph::of(self.bank).succs(&self.old.blocks[self.block]).first().map(|succ| succ.index() as u32);
        let mut set_aside = Vec::new();
        for &(phi, src) in &in_memory {
            let overwritten = |&value: &Value| {
                value != phi && self.spiller.fates[value].is_memory_phi && Some(self.live.extents[value].first) == succ
            };
            set_aside.push(self.value_at(src).filter(overwritten).map(|value| {
                let copy = self.reload(value, None);
                self.store(self.new.whole(copy), copy);
                copy
            }));
        }
        let mut kept_sources = 0;
        in_registers.retain(|&(phi, src)| {
            kept_sources += self.value_at(src).map_or(0, |value| self.weight(value));
            let fits = kept_sources + room <= self.limits.anywhere;
            if !fits {
                self.spiller.fates[phi].is_memory_phi = true;
                self.banish(phi);
            }
            fits
        });
        self.fetch(in_registers.iter().map(|&(_, src)| src), end);
        self.make_room(room, end);
        for (&(phi, src), set_aside) in in_memory.iter().zip(set_aside) {
            self.feed_memory_phi(phi, src, set_aside);
        }
        for (_, src) in in_memory.into_iter().chain(in_registers) {
            if let Some(value) = self.value_at(src) {
                self.spiller.states[value].next_use = NEVER;
            }
        }
        while let Some(&value) = self.spiller.residents.last() {
            self.retire(value);
        }
        // An index can be both one block's end and the next one's first instruction.
        for (_, src) in self.live.fed_phis(self.old, self.block, Graph::of(self.bank)) {
            if let Some(value) = self.value_at(src) {
                self.spiller.states[value] = State { slot: self.spiller.states[value].slot, ..State::default() };
            }
        }
    }

    fn room_to_store(&self, phi: Value, src: usize) -> i32 {
        self.weight(self.value_at(src).unwrap_or(phi))
    }

    fn feed_memory_phi(&mut self, phi: Value, src: usize, set_aside: Option<Value>) {
        let source = match self.old.operands[src] {
            Operand::None => return,
            Operand::Value(slice) | Operand::Fixed(slice, _) => {
                if self.spiller.states[slice.value].slot == Some(phi) {
                    return;
                }
                let resident = self.spiller.states[slice.value].resident_as;
                let value = resident.unwrap_or_else(|| self.reload(slice.value, set_aside));
                Slice { value, ..slice }
            }
            other => {
                let copy = self.new.new_value(self.bank, self.old.classes[phi].dwords);
                self.push(Inst::new(Opcode::Copy), &[Operand::Value(copy)], &[other]);
                copy
            }
        };
        self.store(source, phi);
    }

    /// Whether a resident value has no further claim to its register.
    fn is_done(&self, value: Value) -> bool {
        let state = self.spiller.states[value];
        state.resident_as.is_some()
            && state.next_use == NEVER
            && (self.spiller.fates[value].banished || !self.live.is_live_out(self.block, value))
    }

    fn choose_victim(&self, may_go: impl Fn(Value, &State) -> bool) -> Option<Value> {
        let candidates = self.spiller.residents.iter().filter(|&&value| may_go(value, &self.spiller.states[value]));
        candidates.copied().max_by_key(|&value| {
            let (fate, state) = (self.spiller.fates[value], self.spiller.states[value]);
            let cost = fate.cost / u32::from(self.old.classes[value].dwords);
            (
                fate.remake.is_some(),
                state.next_use,
                state.slot.is_some(),
                std::cmp::Reverse(cost),
                self.live.extents[value].last,
            )
        })
    }

    fn evict(&mut self, may_go: impl Fn(Value, &State) -> bool) -> bool {
        let Some(victim) = self.choose_victim(may_go) else { return false };
        let fate = self.spiller.fates[victim];
        if !fate.banished
            && (self.live.extents[victim].reach != Reach::Local || fate.remake.is_some() || fate.is_loop_phi)
        {
            self.banish(victim);
        }
        self.save(victim);
        self.release(victim);
        true
    }

    /// Frees the register of a value that the block is done with.
    fn retire(&mut self, value: Value) {
        let extent = self.live.extents[value];
        if self.spiller.fates[value].banished && extent.last as usize > self.block.index() {
            self.save(value);
        }
        self.release(value);
    }

    fn save(&mut self, value: Value) {
        let (state, fate) = (self.spiller.states[value], self.spiller.fates[value]);
        if let (Some(name), None, None) = (state.resident_as, state.slot, fate.remake) {
            let slot = fate.partner.filter(|&phi| !fate.is_loop_phi && self.is_spent_memory_phi(phi));
            self.slots.tenants.extend(slot.map(|phi| (phi, value)));
            let slot = *self.spiller.states[value].slot.insert(slot.unwrap_or(value));
            self.store(self.new.whole(name), slot);
        }
    }

    /// Whether a loop's phi has a slot that nothing will read again in this iteration.
    fn is_spent_memory_phi(&self, phi: Value) -> bool {
        let Fate { is_memory_phi, is_loop_phi, .. } = self.spiller.fates[phi];
        let is_tracked = self.live.extents[phi].reach != Reach::Untracked;
        let is_spent = self.spiller.states[phi].next_use == NEVER && !self.live.is_live_out(self.block, phi);
        is_memory_phi && is_loop_phi && is_tracked && is_spent
    }

    fn admit(&mut self, value: Value, name: Value) {
        self.spiller.states[value].resident_as = Some(name);
        self.spiller.residents.push(value);
        self.load += self.weight(value);
    }

    fn release(&mut self, value: Value) {
        let residents = &mut self.spiller.residents;
        residents.swap_remove(residents.iter().rposition(|&other| other == value).expect("the value is resident"));
        self.spiller.states[value].resident_as = None;
        self.load -= self.weight(value);
    }

    fn store(&mut self, source: Slice, slot: Value) {
        self.push(Inst::new(Opcode::Spill(Slot::of(slot))), &[], &[Operand::Value(source)]);
    }

    fn reload(&mut self, value: Value, set_aside: Option<Value>) -> Value {
        let (old, slot) = (self.old, set_aside.or(self.spiller.states[value].slot).unwrap_or(value));
        let name = self.new.new_value(self.bank, old.classes[value].dwords);
        let (inst, srcs) = match self.spiller.fates[value].remake {
            Some(index) => (old.insts[index as usize], old.srcs(&old.insts[index as usize])),
            None => (Inst::new(Opcode::Reload(Slot::of(slot))), &[][..]),
        };
        self.push(inst, &[Operand::Value(name)], srcs);
        name.value
    }

    fn push(&mut self, inst: Inst, defs: &[Operand], srcs: &[Operand]) {
        let inst = self.new.with_operands(Inst { pos: self.pos, ..inst }, defs, srcs);
        self.new.insts.push(inst);
    }
}
