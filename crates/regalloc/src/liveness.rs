//! Finds the values that are live into and out of each block, on both graphs.
//!
//! In SSA form on a reducible graph this needs no iteration. One backward pass ignores the back edges, and then
//! whatever is live into a loop's header is live throughout the loop (Brandner et al., *Computing Liveness Sets for
//! SSA-Form Programs*).
//!
//! A bit for each value in each block would be quadratic. So only values that cross blocks get a bit, and two values
//! share one if their [`LiveInterval`]s are disjoint. The number of bits is capped, far above what the registers could
//! hold. Values past the cap are *untracked*, and the spiller keeps them in memory between blocks.

use std::ops::Range;

use wavec_base::IdVec;
use wavec_mir::{Bank, Block, BlockData, BlockKind, Function, Inst, Opcode, Value};

use crate::mask::ones;

/// One of a function's two control-flow graphs. See [`wavec_mir`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graph {
    Linear,
    Logical,
}

impl Graph {
    pub const BOTH: [Graph; 2] = [Graph::Linear, Graph::Logical];

    #[inline]
    pub fn of(bank: Bank) -> Graph {
        if bank == Bank::Sgpr { Graph::Linear } else { Graph::Logical }
    }

    /// The graphs that a block is on.
    #[inline]
    pub fn through(block: &BlockData) -> impl Iterator<Item = Graph> + use<> {
        Graph::BOTH.into_iter().take(if block.kind == BlockKind::Lane { 2 } else { 1 })
    }

    #[inline]
    pub fn preds(self, block: &BlockData) -> &[Block] {
        if self == Graph::Linear { &block.linear_preds } else { &block.logical_preds }
    }

    #[inline]
    pub fn succs(self, block: &BlockData) -> &[Block] {
        if self == Graph::Linear { &block.linear_succs } else { &block.logical_succs }
    }

    /// How many values can be tracked at once: several times what the registers could hold.
    fn max_tracked(self) -> u32 {
        if self == Graph::Linear { 256 } else { 1024 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Bounded,
    /// No cap. For a function whose pressure is known to be bounded, as it is after spilling.
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// It is used only in the block that defines it, and by no phi.
    #[default]
    Local,
    /// It crosses blocks, and has this bit in the live sets.
    Tracked(u16),
    /// It crosses blocks, and has no bit.
    Untracked,
}

/// The blocks, by their place in the layout, outside which a value is dead. `first` defines it.
#[derive(Clone, Copy, Debug, Default)]
pub struct LiveInterval {
    pub first: u32,
    pub last: u32,
    pub reach: Reach,
}

#[derive(Clone, Copy)]
struct Loop {
    header: u32,
    latch: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub intervals: IdVec<Value, LiveInterval>,
    pub has_untracked: PerGraph<bool>,
    /// The tracked values, in the order of their defining blocks.
    tracked: Vec<Value>,
    /// The words of a set that belong to each graph.
    words: PerGraph<Range<usize>>,
    /// Without the block's phis.
    live_in: Vec<u64>,
    /// With the sources that it gives to its successor's phis.
    live_out: Vec<u64>,
    /// Which of its only successor's predecessors a block is.
    pred_number: IdVec<Block, PerGraph<u32>>,
    /// Uses outside the defining block, in layout order.
    far_uses: Vec<(Block, Value)>,
    phi_uses: Vec<(Block, Value)>,
    defined: Vec<Value>,
    open_loops: PerGraph<Vec<Loop>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PerGraph<T>(pub [T; 2]);

impl<T> std::ops::Index<Graph> for PerGraph<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, graph: Graph) -> &T {
        &self.0[graph as usize]
    }
}

impl<T> std::ops::IndexMut<Graph> for PerGraph<T> {
    #[inline(always)]
    fn index_mut(&mut self, graph: Graph) -> &mut T {
        &mut self.0[graph as usize]
    }
}

/// Updates `open`, the loops around `block` from the outermost in, as blocks are visited in layout order. Returns
/// whether the block is a loop's header.
#[inline]
fn track_loops(open: &mut Vec<Loop>, block: Block, preds: &[Block]) -> bool {
    let number = block.index() as u32;
    while open.pop_if(|innermost| innermost.latch < number).is_some() {}
    let latch = preds.last().filter(|&&latch| latch >= block);
    open.extend(latch.map(|latch| Loop { header: number, latch: latch.index() as u32 }));
    latch.is_some()
}

impl Liveness {
    pub fn compute(&mut self, func: &Function, tracking: Tracking) {
        self.number_preds(func);
        self.find_intervals(func);
        self.assign_bits(func, tracking);
        self.flow_backward(func);
        self.fill_loops(func);
    }

    /// The phis that a block feeds on one graph, each with the operand that it gives.
    #[inline]
    pub fn fed_phis<'a>(
        &self,
        func: &'a Function,
        block: Block,
        graph: Graph,
    ) -> impl Iterator<Item = (&'a Inst, usize)> + use<'a> {
        let insts = if let &[succ] = graph.succs(&func.blocks[block]) { func.insts_of(succ) } else { &[] };
        let number = self.pred_number[block][graph] as usize;
        let on_graph = move |phi: &&Inst| Graph::of(func.classes[def_of(func, phi)].bank) == graph;
        let phis = insts.iter().take_while(|inst| inst.op == Opcode::Phi).filter(on_graph);
        phis.map(move |phi| (phi, phi.src_range().start + number))
    }

    #[inline]
    pub fn is_live_in(&self, block: Block, value: Value) -> bool {
        self.holds(&self.live_in, block, value)
    }

    #[inline]
    pub fn is_live_out(&self, block: Block, value: Value) -> bool {
        self.holds(&self.live_out, block, value)
    }

    #[inline]
    fn holds(&self, sets: &[u64], block: Block, value: Value) -> bool {
        let LiveInterval { first, last, reach: Reach::Tracked(bit) } = self.intervals[value] else { return false };
        (first..=last).contains(&(block.index() as u32)) && sets[self.word_of(block, bit)] >> (bit % 64) & 1 != 0
    }

    #[inline]
    fn width(&self) -> usize {
        self.words[Graph::Logical].end
    }

    #[inline]
    fn word_of(&self, block: Block, bit: u16) -> usize {
        block.index() * self.width() + usize::from(bit / 64)
    }

    fn number_preds(&mut self, func: &Function) {
        self.pred_number.reset(func.blocks.len(), PerGraph::default());
        for data in func.blocks.iter() {
            for graph in Graph::through(data) {
                for (number, &pred) in graph.preds(data).iter().enumerate().skip(1) {
                    self.pred_number[pred][graph] = number as u32;
                }
            }
        }
    }

    fn find_intervals(&mut self, func: &Function) {
        self.intervals.reset(func.classes.len(), LiveInterval::default());
        self.far_uses.clear();
        self.phi_uses.clear();
        self.defined.clear();
        if func.blocks.len() == 1 {
            return;
        }
        self.defined.reserve(func.classes.len());
        for loops in &mut self.open_loops.0 {
            loops.clear();
        }
        for (block, data) in func.blocks.pairs() {
            let number = block.index() as u32;
            for graph in Graph::through(data) {
                track_loops(&mut self.open_loops[graph], block, graph.preds(data));
            }
            for inst in func.insts_of(block) {
                if inst.op != Opcode::Phi {
                    for value in func.srcs(inst).iter().filter_map(|src| src.value()) {
                        self.note_use(func, block, value);
                    }
                }
                for value in func.defs(inst).iter().filter_map(|def| def.value()) {
                    self.intervals[value] = LiveInterval { first: number, last: number, reach: Reach::Local };
                    self.defined.push(value);
                }
            }
            for graph in Graph::through(data) {
                for value in self.fed_phis(func, block, graph).filter_map(|(_, src)| func.operands[src].value()) {
                    self.note_use(func, block, value);
                    self.intervals[value].reach = Reach::Untracked;
                    self.phi_uses.push((block, value));
                }
            }
        }
    }

    #[inline]
    fn note_use(&mut self, func: &Function, block: Block, value: Value) {
        let (interval, number) = (&mut self.intervals[value], block.index() as u32);
        if interval.first != number {
            let open = &self.open_loops[Graph::of(func.classes[value].bank)];
            // A use inside a loop that the def is outside keeps the value live until that loop's latch.
            let outermost_entered = open.get(open.partition_point(|open| open.header <= interval.first));
            interval.last = interval.last.max(outermost_entered.map_or(number, |entered| entered.latch));
            interval.reach = Reach::Untracked;
            self.far_uses.push((block, value));
        }
    }

    /// Hands out bits as linear scan hands out registers: a bit is free again once its value's interval has ended.
    fn assign_bits(&mut self, func: &Function, tracking: Tracking) {
        use std::cmp::Reverse;
        self.tracked.clear();
        self.has_untracked = PerGraph::default();
        let mut busy = PerGraph::<std::collections::BinaryHeap<Reverse<(u32, u16)>>>::default();
        for &value in &self.defined {
            let interval = &mut self.intervals[value];
            if interval.reach == Reach::Local {
                continue;
            }
            let graph = Graph::of(func.classes[value].bank);
            let busy = &mut busy[graph];
            let count = busy.len();
            let bit = match busy.peek().filter(|Reverse((last, _))| *last < interval.first) {
                Some(&Reverse((_, bit))) => {
                    busy.pop();
                    bit
                }
                None if tracking == Tracking::All || (count as u32) < graph.max_tracked() => count as u16,
                None => {
                    self.has_untracked[graph] = true;
                    continue;
                }
            };
            busy.push(Reverse((interval.last, bit)));
            interval.reach = Reach::Tracked(bit);
            self.tracked.push(value);
        }
        let [scalar, vector] = busy.0.map(|busy| busy.len().div_ceil(64));
        self.words = PerGraph([0..scalar, scalar..scalar + vector]);
        // A set holds the scalar values' words first.
        for &value in self.tracked.iter().filter(|&&value| func.classes[value].bank != Bank::Sgpr) {
            if let Reach::Tracked(bit) = &mut self.intervals[value].reach {
                *bit += 64 * scalar as u16;
            }
        }
    }

    fn flow_backward(&mut self, func: &Function) {
        let width = self.width();
        for (sets, uses) in [(&mut self.live_in, &self.far_uses), (&mut self.live_out, &self.phi_uses)] {
            sets.clear();
            sets.resize(func.blocks.len() * width, 0);
            for &(block, value) in uses {
                if let Reach::Tracked(bit) = self.intervals[value].reach {
                    sets[block.index() * width + usize::from(bit / 64)] |= 1 << (bit % 64);
                }
            }
        }
        let mut defs = self.tracked.iter().rev().map(|&value| self.intervals[value]).peekable();
        for (block, data) in func.blocks.pairs().rev() {
            let here = block.index() * width;
            for graph in Graph::through(data) {
                for word in self.words[graph].clone() {
                    for succ in graph.succs(data).iter().filter(|&&succ| succ > block) {
                        self.live_out[here + word] |= self.live_in[succ.index() * width + word];
                    }
                    self.live_in[here + word] |= self.live_out[here + word];
                }
            }
            while let Some(interval) = defs.next_if(|interval| interval.first as usize == block.index()) {
                if let Reach::Tracked(bit) = interval.reach {
                    self.live_in[here + usize::from(bit / 64)] &= !(1 << (bit % 64));
                }
            }
        }
    }

    fn fill_loops(&mut self, func: &Function) {
        let width = self.width();
        for loops in &mut self.open_loops.0 {
            loops.clear();
        }
        for (block, data) in func.blocks.pairs() {
            for graph in Graph::through(data) {
                let is_header = track_loops(&mut self.open_loops[graph], block, graph.preds(data));
                // A header first takes from the loop around its own.
                for around in self.open_loops[graph].iter().rev().take(1 + usize::from(is_header)).rev() {
                    for word in self.words[graph].clone() {
                        let throughout = self.live_in[around.header as usize * width + word];
                        self.live_in[block.index() * width + word] |= throughout;
                        self.live_out[block.index() * width + word] |= throughout;
                    }
                }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiveChange {
    Dies,
    BecomesLive,
}

/// The first def of an instruction that is known to define a value.
#[inline]
pub fn def_of(func: &Function, inst: &Inst) -> Value {
    func.operands[inst.first_operand as usize].value().expect("the instruction defines a value")
}

/// Reads the live sets as values. Bits are shared, so it must enter every block in layout order to know which value
/// each bit stands for.
#[derive(Default)]
pub struct LiveCursor {
    owners: Vec<Value>,
    next_tracked: usize,
    previous: PerGraph<Option<Block>>,
}

impl LiveCursor {
    pub fn start(&mut self, live: &Liveness) {
        self.owners.clear();
        self.owners.resize(64 * live.width(), Value::new(0));
        self.next_tracked = 0;
        self.previous = PerGraph::default();
    }

    /// The block of a graph that was entered last.
    pub fn previous(&self, graph: Graph) -> Option<Block> {
        self.previous[graph]
    }

    /// Reports how a block's live-in set differs from the live-out set of the graph's previous block: first the values
    /// that die, then those that become live. Call it before [`LiveCursor::enter`].
    #[inline]
    pub fn changes(&self, live: &Liveness, graph: Graph, block: Block, mut report: impl FnMut(Value, LiveChange)) {
        let Some(previous) = self.previous[graph] else { return };
        let (old, new) = (&live.live_out[live.word_of(previous, 0)..], &live.live_in[live.word_of(block, 0)..]);
        for change in [LiveChange::Dies, LiveChange::BecomesLive] {
            for word in live.words[graph].clone() {
                let changed = match change {
                    LiveChange::Dies => old[word] & !new[word],
                    LiveChange::BecomesLive => new[word] & !old[word],
                };
                for bit in ones(changed) {
                    report(self.owners[64 * word + bit], change);
                }
            }
        }
    }

    #[inline]
    pub fn enter(&mut self, live: &Liveness, func: &Function, block: Block) {
        for graph in Graph::through(&func.blocks[block]) {
            self.previous[graph] = Some(block);
        }
        while let Some(&value) = live.tracked.get(self.next_tracked)
            && let LiveInterval { first, reach: Reach::Tracked(bit), .. } = live.intervals[value]
            && first as usize == block.index()
        {
            self.owners[usize::from(bit)] = value;
            self.next_tracked += 1;
        }
    }

    /// The live-in values of the block that is entered next, or was entered last.
    pub fn live_in(&self, live: &Liveness, graph: Graph, block: Block) -> impl Iterator<Item = Value> {
        self.members(live, graph, &live.live_in[live.word_of(block, 0)..])
    }

    /// The live-out values of the block that was entered last.
    pub fn live_out(&self, live: &Liveness, graph: Graph, block: Block) -> impl Iterator<Item = Value> {
        self.members(live, graph, &live.live_out[live.word_of(block, 0)..])
    }

    fn members(&self, live: &Liveness, graph: Graph, set: &[u64]) -> impl Iterator<Item = Value> {
        live.words[graph].clone().flat_map(move |word| ones(set[word]).map(move |bit| self.owners[64 * word + bit]))
    }
}
