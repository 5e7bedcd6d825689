//! Reorders nearby instructions so that fewer have to wait for a result, and joins VOPD pairs.
//!
//! It acts as an out-of-order processor would: of the instructions in a window whose dependences have been issued, the
//! oldest that need not wait goes next. Memory instructions keep their order, and nothing passes a write of `exec` or
//! an instruction with side effects. Needs short forms, and no waits yet. Linear: dependences are bit masks.

mod pairs;

use std::ops::Range;

use wavec_isa::{Class, Feature, Flags, Implicit, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Code, InstFlags, Placed};

use crate::timing::{Pipe, Timing};
use pairs::Half;

/// A set of the window's instructions, each by its index modulo the number of bits.
type Slots = u64;
const SLOTS: usize = Slots::BITS as usize;
/// How far past the oldest waiting instruction others may be issued.
const WINDOW: usize = 32;
/// How long an instruction is held back for a partner's sources.
const PAIR_PATIENCE: u32 = 2;

#[inline]
fn slot_of(index: usize) -> Slots {
    1 << (index % SLOTS)
}

#[inline]
fn members(mut slots: Slots) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (slots != 0).then(|| slots.trailing_zeros() as usize)?;
        slots &= slots - 1;
        Some(slot)
    })
}

/// The last uses of a register among the instructions that have entered the window.
#[derive(Clone, Copy, Default)]
struct Uses {
    /// Each is one past an instruction's index, and 0 for none.
    written: u32,
    read: u32,
    /// Those since the write. It may hold a few more, which only costs freedom.
    readers: Slots,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// What must be issued first, and which of those must also finish.
    after: Slots,
    results: Slots,
    before: Slots,
    earliest: u32,
    timing: Timing,
    half: Half,
}

pub(crate) struct Scheduler {
    uses: Box<[Uses; Reg::COUNT]>,
    nodes: Box<[Node; SLOTS]>,
    /// When each issued instruction's result is there, by one past its index.
    finishes: Vec<u32>,
    /// For each place in the code, the index of the instruction that goes there.
    order: Vec<u32>,
}

impl Default for Scheduler {
    fn default() -> Self {
        let (uses, nodes) = (Box::new([Uses::default(); Reg::COUNT]), Box::new([Node::default(); SLOTS]));
        Scheduler { uses, nodes, finishes: Vec::new(), order: Vec::new() }
    }
}

impl Scheduler {
    pub fn run(&mut self, code: &mut Code, target: Target) {
        self.uses.fill(Uses::default());
        self.finishes.clear();
        self.finishes.resize(code.insts.len() + 1, 0);
        self.order.clear();
        self.order.extend(0..code.insts.len() as u32);
        let mut window = Window {
            target,
            pairs: target.has(Feature::DualIssue) && target.wave_size() == 32,
            insts: &mut code.insts,
            uses: &mut self.uses,
            nodes: &mut self.nodes,
            finishes: &mut self.finishes,
            order: &mut self.order,
            sets: Sets::default(),
            oldest: 0,
            place: 0,
            now: 0,
            pipes: [0; 3],
        };
        code.blocks.iter().for_each(|block| window.block(block.insts.range()));
        permute(&mut code.insts, &mut self.order);
    }
}

/// Follows each cycle of the permutation, so that only what moves is copied.
fn permute(insts: &mut [Placed], order: &mut [u32]) {
    for start in 0..insts.len() {
        if order[start] as usize == start {
            continue;
        }
        let (first, mut place) = (insts[start], start);
        loop {
            let from = std::mem::replace(&mut order[place], place as u32) as usize;
            if from == start {
                break;
            }
            (insts[place], place) = (insts[from], from);
        }
        insts[place] = first;
    }
}

#[derive(Default)]
struct Sets {
    /// In the window and not issued.
    waiting: Slots,
    /// Waiting only for time to pass.
    ready: Slots,
    /// Those that can be half of a pair, by the parity of their destination.
    halves: [Slots; 2],
    /// The youngest memory instruction, and all of them.
    last_access: Slots,
    accesses: Slots,
    /// The instruction that continues a run of accesses which has just been begun.
    next_access: Slots,
}

struct Window<'a> {
    target: Target,
    pairs: bool,
    insts: &'a mut [Placed],
    uses: &'a mut [Uses; Reg::COUNT],
    nodes: &'a mut [Node; SLOTS],
    finishes: &'a mut [u32],
    order: &'a mut [u32],
    sets: Sets,
    /// The index of the oldest instruction that has not been issued, and the place for the next that is.
    oldest: usize,
    place: usize,
    now: u32,
    /// When each pipe is free.
    pipes: [u32; 3],
}

/// Whether nothing may pass it in either direction.
#[inline]
fn is_fence(placed: &Placed) -> bool {
    let (inst, info) = (&placed.inst, placed.inst.op.info());
    let is_alu = info.class.is_valu() || info.class == Class::Salu;
    info.flags.has(Flags::SIDE_EFFECTS | Flags::RELATIVE)
        || info.writes.has(Implicit::EXEC | Implicit::MODE)
        || matches!(inst.defs[0].reg(), Some(Reg::EXEC | Reg::EXEC_HI | Reg::FLAT_SCRATCH | Reg::FLAT_SCRATCH_HI))
        || is_alu && placed.flags.contains(InstFlags::ORDERED)
}

impl Window<'_> {
    fn block(&mut self, range: Range<usize>) {
        (self.oldest, self.place) = (range.start, range.start);
        let mut is_prefixed = false;
        for index in range.clone() {
            let stands_alone = is_prefixed || is_fence(&self.insts[index]);
            is_prefixed = self.insts[index].inst.op == Op::v_mfma_ld_scale_b32;
            self.issue_before(if stands_alone { index } else { (index + 1).saturating_sub(WINDOW) }, index);
            self.enter(index, stands_alone);
            if stands_alone {
                self.issue_before(index + 1, index + 1);
            }
        }
        self.issue_before(range.end, range.end);
    }

    /// Issues instructions until none below `limit` waits. Those below `entered` are in the window.
    #[inline]
    fn issue_before(&mut self, limit: usize, entered: usize) {
        while self.oldest < limit {
            let (index, time) = self.pick();
            self.issue(index, time);
            if (self.sets.halves[0] | self.sets.halves[1]) & slot_of(index) != 0 {
                self.find_partner(index);
            }
            let rest = self.sets.waiting.rotate_right(self.oldest as u32);
            self.oldest = entered.min(self.oldest + rest.trailing_zeros() as usize);
        }
    }

    /// The indices of a set's members, oldest first.
    #[inline]
    fn by_age(&self, slots: Slots) -> impl Iterator<Item = usize> + use<> {
        let oldest = self.oldest;
        members(slots.rotate_right(oldest as u32)).map(move |distance| oldest + distance)
    }

    #[inline]
    fn pick(&self) -> (usize, u32) {
        let start = |index: usize| {
            let node = &self.nodes[index % SLOTS];
            node.earliest.max(self.pipes[node.timing.pipe as usize])
        };
        // Accesses go as soon as they can, which also keeps clauses whole.
        if let Some(access) = self.by_age(self.sets.ready & self.sets.accesses).next()
            && (start(access) <= self.now || self.sets.next_access == slot_of(access) && start(access) <= self.now + 1)
        {
            return (access, start(access).max(self.now));
        }
        let mut best = (self.oldest, u32::MAX);
        for index in self.by_age(self.sets.ready) {
            match start(index) {
                time if time <= self.now => return (index, self.now),
                time if time < best.1 => best = (index, time),
                _ => {}
            }
        }
        best
    }

    #[inline]
    fn issue(&mut self, index: usize, time: u32) {
        let (Node { before, timing, .. }, slot) = (self.nodes[index % SLOTS], slot_of(index));
        let finish = time + u32::from(timing.latency);
        self.finishes[index + 1] = finish;
        self.pipes[timing.pipe as usize] = time + u32::from(timing.occupancy);
        self.now = (time + 1).max(self.pipes[Pipe::Main as usize]);
        self.order[self.place] = index as u32;
        self.place += 1;
        self.sets.waiting &= !slot;
        self.sets.ready &= !slot;
        self.sets.next_access = if self.sets.accesses & slot != 0 { slot.rotate_left(1) } else { 0 };
        for later in members(before) {
            let node = &mut self.nodes[later];
            node.after &= !slot;
            if node.results & slot != 0 {
                node.earliest = node.earliest.max(finish);
            }
            self.sets.ready |= Slots::from(node.after == 0) << later;
        }
    }

    /// Looks for an instruction to issue together with the one that just was.
    fn find_partner(&mut self, first: usize) {
        let (half, time) = (self.nodes[first % SLOTS].half, self.now - 1);
        for second in self.by_age(self.sets.ready & self.sets.halves[usize::from(!half.is_odd)]) {
            let node = &self.nodes[second % SLOTS];
            if node.earliest <= time + PAIR_PATIENCE
                && node.results & slot_of(first) == 0
                && let Some(commutes) = half.commutes_beside(node.half)
                && let Ok([a, b]) = self.insts.get_disjoint_mut([first, second])
                && let Some(is_reversed) = half.join([&mut a.inst, &mut b.inst], commutes, self.target)
            {
                self.issue(second, time.max(node.earliest));
                self.finishes[first + 1] = self.finishes[second + 1];
                if is_reversed {
                    self.order.swap(self.place - 2, self.place - 1);
                }
                return;
            }
        }
    }

    /// The slot of an instruction, given as in [`Uses`], if it has not been issued.
    #[inline]
    fn waiting_slot(&self, past_index: u32) -> Slots {
        if past_index as usize > self.oldest { slot_of(past_index as usize - 1) & self.sets.waiting } else { 0 }
    }

    #[inline]
    fn enter(&mut self, index: usize, stands_alone: bool) {
        let (placed, slot) = (&self.insts[index], slot_of(index));
        let half = if self.pairs && !stands_alone { Half::of(placed, self.target) } else { None };
        let timing = Timing::of(&placed.inst, self.target);
        let mut node = Node { timing, half: half.unwrap_or_default(), ..Node::default() };
        self.sets.halves = [false, true].map(|is_odd| {
            let others = self.sets.halves[usize::from(is_odd)] & !slot;
            if half.is_some_and(|half| half.is_odd == is_odd) { others | slot } else { others }
        });

        let class = placed.inst.op.info().class;
        let is_access = !class.is_valu() && class != Class::Salu;
        self.sets.accesses &= !slot;
        self.sets.last_access &= self.sets.waiting;
        if is_access {
            node.after = std::mem::replace(&mut self.sets.last_access, slot);
            self.sets.accesses |= slot;
        }
        self.note_operands(index, is_access, &mut node);

        node.after = (node.after | node.results) & self.sets.waiting;
        members(node.after).for_each(|earlier| self.nodes[earlier].before |= slot);
        self.sets.waiting |= slot;
        self.sets.ready |= if node.after == 0 { slot } else { 0 };
        self.nodes[index % SLOTS] = node;
    }

    #[inline]
    fn note_operands(&mut self, index: usize, is_access: bool, node: &mut Node) {
        let Inst { op, defs, srcs, mods, .. } = self.insts[index].inst;
        let info = op.info();
        for src in srcs {
            // An accumulator is passed on early, and a load does not look at the half that it keeps.
            let is_passed_on = (is_access && info.tied.is_some() || node.timing.pipe == Pipe::Matrix) && src == defs[0];
            if !is_passed_on {
                src.regs().for_each(|reg| self.read(reg, index, node));
            }
        }
        if info.reads.has(Implicit::SCC | Implicit::VCC | Implicit::M0) || mods.lds {
            let [scc, m0] = [Reg::SCC, Reg::M0].map(|reg| Operand::Reg(reg, 1));
            for (bit, src) in [(Implicit::SCC, scc), (Implicit::VCC, self.target.vcc()), (Implicit::M0, m0)] {
                if info.reads.has(bit) || bit == Implicit::M0 && mods.lds {
                    src.regs().for_each(|reg| self.read(reg, index, node));
                }
            }
        }
        for def in defs.into_iter().filter(|def| def.reg() != Some(Reg::NULL)) {
            def.regs().for_each(|reg| self.write(reg, index, is_access, node));
        }
        // Through SCC, the additions to one program counter stay ahead of the next `s_getpc_b64`.
        if info.writes.has(Implicit::SCC) || op == Op::s_getpc_b64 {
            self.write(Reg::SCC.0.into(), index, false, node);
        }
    }

    #[inline]
    fn read(&mut self, reg: usize, index: usize, node: &mut Node) {
        let Uses { written, read, readers } = self.uses[reg];
        node.results |= self.waiting_slot(written);
        node.earliest = node.earliest.max(self.finishes[written as usize]);
        let readers = if read as usize > self.oldest { readers } else { 0 };
        self.uses[reg] = Uses { written, read: index as u32 + 1, readers: readers | slot_of(index) };
    }

    #[inline]
    fn write(&mut self, reg: usize, index: usize, is_access: bool, node: &mut Node) {
        let Uses { written, read, readers } = self.uses[reg];
        let writer = self.waiting_slot(written);
        node.after |= writer | if read as usize > self.oldest { readers } else { 0 };
        // Overwriting a load's destination takes a wait.
        if !is_access {
            node.results |= writer & self.sets.accesses;
        }
        self.uses[reg] = Uses { written: index as u32 + 1, read: 0, readers: 0 };
    }
}
