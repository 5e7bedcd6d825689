//! What must come before what, in each stretch of a block that can be reordered.
//!
//! A node is a run of instructions that stay together: SCC and M0 never live from one node to another, and a tuple is
//! split by the node that defines it. Linear.

use std::ops::{Add, AddAssign, Range, Sub, SubAssign};

use wavec_base::{IdVec, Span, define_id};
use wavec_isa::{Class, Flags, Implicit, Op, Reg, Target};
use wavec_mir::{Bank, BlockData, Function, Inst, InstFlags, Opcode, Operand, Slot, Value};

use super::memory::MemoryOrder;
use super::timing::{Kind, Timing, Timings};
use crate::constraints::{clobbers_early, extra_need, has_spare_agprs, weight, widest_tuple};
use crate::pressure::{Load, Pressure};

define_id!(pub struct Node, "node");
define_id!(
    /// A value, within one region.
    pub struct Temp, "temp"
);

/// A number of SGPRs and of VGPRs. Whole sets of accumulators go to AGPRs, so those need no count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub scalar: i32,
    pub vector: i32,
}

impl Count {
    pub fn of(load: Load) -> Count {
        Count { scalar: load[Bank::Sgpr], vector: load[Bank::Vgpr] }
    }

    #[inline]
    pub fn max(self, other: Count) -> Count {
        Count { scalar: self.scalar.max(other.scalar), vector: self.vector.max(other.vector) }
    }

    #[inline]
    pub fn exceeds(self, limit: Count) -> bool {
        (self.scalar > limit.scalar) | (self.vector > limit.vector)
    }

    /// The most that may be live where `growth` is to be added. A bank that does not grow may be past its limit.
    #[inline]
    pub fn less(self, growth: Count) -> Count {
        let room = |limit: i32, growth: i32| if growth > 0 { limit - growth } else { i32::MAX };
        Count { scalar: room(self.scalar, growth.scalar), vector: room(self.vector, growth.vector) }
    }
}

macro_rules! by_bank {
    ($trait:ident $method:ident $assign_trait:ident $assign_method:ident) => {
        impl $trait for Count {
            type Output = Count;

            #[inline]
            fn $method(self, other: Count) -> Count {
                Count { scalar: self.scalar.$method(other.scalar), vector: self.vector.$method(other.vector) }
            }
        }

        impl $assign_trait for Count {
            #[inline]
            fn $assign_method(&mut self, other: Count) {
                *self = self.$method(other);
            }
        }
    };
}

by_bank!(Add add AddAssign add_assign);
by_bank!(Sub sub SubAssign sub_assign);

#[derive(Clone, Copy)]
pub struct NodeData {
    pub insts: Span,
    pub needs: Span,
    /// The registers of its results.
    pub gain: Count,
    /// What it needs for a moment beyond its results: the unread parts of a tuple.
    pub waste: Count,
    /// The VGPRs that it needs while all its sources are still live.
    pub overlap: i32,
    pub timing: Timing,
}

impl NodeData {
    /// The registers in use while it runs, given those that are live before and after it.
    #[inline]
    pub fn need(&self, before: Count, after: Count) -> Count {
        (after + self.waste).max(Count { vector: before.vector + self.overlap, ..before })
    }
}

/// Something that a node waits for. Without a temp it is a matter of order alone.
#[derive(Clone, Copy)]
pub struct Need {
    pub maker: Option<Node>,
    pub temp: Option<Temp>,
}

#[derive(Clone, Copy)]
pub struct TempData {
    pub maker: Option<Node>,
    last_reader: Option<Node>,
    pub readers: u32,
    /// What is free once all have read it: nothing, if it outlives the region.
    pub freed: Count,
}

#[derive(Clone, Copy)]
pub struct Region {
    pub nodes: Span,
    pub temps: Span,
    pub entry: Count,
    pub exit: Count,
    pub peak: Count,
    pub has_loads: bool,
    pub has_slow_alu: bool,
    pub is_in_loop: bool,
}

#[derive(Default)]
pub struct Graph {
    pub regions: Vec<Region>,
    pub nodes: IdVec<Node, NodeData>,
    pub temps: IdVec<Temp, TempData>,
    pub needs: Vec<Need>,
    /// The registers in use at each node, in the order that the nodes came in.
    pub loads: Vec<Count>,
    /// The most that is live outside the regions.
    pub fixed_peak: Count,
    pub widest_vector: i32,
    temp_of: IdVec<Value, Option<Temp>>,
    last_spills: IdVec<Value, Option<Node>>,
    /// For each instruction of the block.
    bonds: Vec<Bond>,
    memory: MemoryOrder,
    timings: Timings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bond {
    /// It ends a node.
    Free,
    ToNext,
    /// Nothing passes it.
    Fence,
}

/// Fewer instructions are not worth a graph.
const SMALLEST_REGION: usize = 3;

/// Whether an instruction's readers may have to wait for it. Before RDNA the plain ALU hides its latency, but from
/// gfx942 on a mask must be a few instructions old when it is read.
#[inline]
fn is_slow(timing: Timing) -> bool {
    timing.latency > timing.issue
}

const SCC: u8 = 1;
const M0: u8 = 2;

/// The unnamed state that an instruction reads and writes, and whether nothing may pass it.
#[inline]
fn hidden_state(func: &Function, inst: &Inst) -> (u8, u8, bool) {
    let bits =
        |implicit: Implicit| u8::from(implicit.has(Implicit::SCC)) * SCC + u8::from(implicit.has(Implicit::M0)) * M0;
    let (mut reads, mut writes, mut is_fence) = match inst.op {
        Opcode::Isa(op) => {
            let info = op.info();
            let is_fence = info.writes.has(Implicit::EXEC | Implicit::MODE)
                || info.flags.has(Flags::BRANCH)
                || op == Op::s_setprio;
            (bits(info.reads) | (u8::from(inst.mods.lds()) * M0), bits(info.writes), is_fence)
        }
        Opcode::Copy | Opcode::Collect | Opcode::Split | Opcode::Undef => (0, 0, false),
        Opcode::PcRelative(_) => (0, SCC, false),
        Opcode::Absolute(_) | Opcode::Spill(_) | Opcode::Reload(_) => (0, 0, false),
        Opcode::Phi | Opcode::Barrier => return (0, 0, true),
        Opcode::Entry | Opcode::Call(_) | Opcode::Return | Opcode::TailCall | Opcode::Asm(_) => (0, SCC | M0, true),
    };
    for (index, operand) in func.operands[inst.operand_range()].iter().enumerate() {
        let Operand::Reg(reg, _) = *operand else { continue };
        match (reg, index < inst.def_count.into()) {
            (Reg::M0, true) => writes |= M0,
            (Reg::M0, false) => reads |= M0,
            (Reg::SCC, false) => reads |= SCC,
            (_, true) => is_fence |= reg != Reg::NULL,
            _ => {}
        }
    }
    (reads, writes, is_fence)
}

struct Builder<'a> {
    graph: &'a mut Graph,
    target: Target,
    func: &'a Function,
    ends: &'a [bool],
    load: Count,
}

impl Graph {
    /// Leaves out the blocks that have no stall to hide and need no more registers than are `harmless`.
    pub fn build(&mut self, target: Target, func: &Function, pressure: &Pressure, harmless: Count) {
        self.regions.clear();
        self.nodes.clear();
        self.temps.clear();
        self.needs.clear();
        self.loads.clear();
        self.last_spills.clear();
        self.fixed_peak = Count::default();
        self.widest_vector = widest_tuple(func, Bank::Vgpr);
        self.nodes.reserve(func.insts.len());
        self.temps.reserve(func.classes.len());
        self.needs.reserve(func.operands.len());
        self.loads.reserve(func.insts.len());
        self.temp_of.reset(func.classes.len(), None);
        self.memory.start_function(func);
        self.timings.set_target(target);
        let mut builder = Builder { graph: self, target, func, ends: &pressure.ends, load: Count::default() };
        for (data, loads) in func.blocks.iter().zip(pressure.blocks.iter()) {
            let may_stall = |inst: &Inst| match inst.op {
                Opcode::Isa(op) => is_slow(builder.graph.timings.of(target, op)),
                Opcode::Absolute(_) => is_slow(builder.graph.timings.of(target, Op::s_mov_b32)),
                op => matches!(op, Opcode::Reload(_)),
            };
            let insts = &func.insts[data.insts.range()];
            if insts.len() < SMALLEST_REGION
                || !(Count::of(loads.peak).exceeds(harmless) || insts.iter().any(may_stall))
            {
                builder.graph.fixed_peak = builder.graph.fixed_peak.max(Count::of(loads.peak));
            } else {
                builder.load = Count::of(loads.entry);
                builder.block(data);
            }
        }
    }

    #[inline]
    pub fn needs_of(&self, node: Node) -> &[Need] {
        &self.needs[self.nodes[node].needs.range()]
    }

    /// The temps that a node reads.
    #[inline]
    pub fn reads_of(&self, node: Node) -> impl Iterator<Item = Temp> {
        self.needs_of(node).iter().filter_map(|need| need.temp)
    }

    #[inline]
    pub fn makers_of(&self, node: Node) -> impl Iterator<Item = Node> {
        self.needs_of(node).iter().filter_map(|need| need.maker)
    }
}

impl Builder<'_> {
    fn block(&mut self, block: &BlockData) {
        self.find_bonds(block);
        let (mut start, all) = (block.insts.start as usize, block.insts.range());
        for end in all.start..=all.end {
            if self.graph.bonds.get(end - all.start).is_none_or(|&bond| bond == Bond::Fence) {
                if end - start >= SMALLEST_REGION {
                    self.region(start..end, block);
                    start = end;
                }
                for index in start..all.end.min(end + 1) {
                    self.pass_over(&self.func.insts[index]);
                }
                start = end + 1;
            }
        }
    }

    fn find_bonds(&mut self, block: &BlockData) {
        let (func, bonds) = (self.func, &mut self.graph.bonds);
        bonds.clear();
        bonds.resize(block.insts.len(), Bond::Free);
        let mut live = if matches!(block.branch, Some(Op::s_cbranch_scc0 | Op::s_cbranch_scc1)) { SCC } else { 0 };
        // A node with a fence in it is all fences. So is one that sets SCC for the block's branch.
        let (mut node_end, mut in_fence, mut next_is_split) = (bonds.len(), true, false);
        for (index, inst) in func.insts[block.insts.range()].iter().enumerate().rev() {
            let (reads, writes, is_fence) = hidden_state(func, inst);
            if live != 0 || next_is_split || inst.op == Opcode::Undef {
                bonds[index] = if in_fence { Bond::Fence } else { Bond::ToNext };
            } else {
                (node_end, in_fence) = (index + 1, false);
            }
            if is_fence && !in_fence {
                bonds[index..node_end].fill(Bond::Fence);
                in_fence = true;
            }
            (live, next_is_split) = (live & !writes | reads, inst.op == Opcode::Split);
        }
    }

    #[inline]
    fn count(&self, value: Value) -> Count {
        let class = self.func.classes[value];
        let weight = weight(self.target, class);
        match class.bank {
            Bank::Sgpr => Count { scalar: weight, vector: 0 },
            Bank::Vgpr => Count { scalar: 0, vector: weight },
            Bank::Agpr => Count::default(),
        }
    }

    fn pass_over(&mut self, inst: &Inst) {
        let operands = if inst.op == Opcode::Phi { inst.def_range() } else { inst.operand_range() };
        for operand in operands {
            let Some(value) = self.func.operands[operand].value() else { continue };
            match (operand < inst.def_range().end, self.ends[operand]) {
                (true, false) => self.load += self.count(value),
                (false, true) => self.load -= self.count(value),
                _ => {}
            }
        }
        self.graph.fixed_peak = self.graph.fixed_peak.max(self.load);
    }

    fn region(&mut self, insts: Range<usize>, block: &BlockData) {
        let (block_start, is_in_loop) = (block.insts.start as usize, block.loop_depth > 0);
        let (first_node, first_temp) = (self.graph.nodes.len(), self.graph.temps.len());
        let (entry, mut peak, mut has_loads, mut has_slow_alu) = (self.load, self.load, false, false);
        self.graph.memory.clear();
        let mut start = insts.start;
        for index in insts.clone() {
            if self.graph.bonds[index - block_start] == Bond::Free {
                let before = self.load;
                let node = self.node(start..index + 1, first_temp);
                has_loads |= node.timing.kind == Kind::Load;
                has_slow_alu |= matches!(node.timing.kind, Kind::Alu | Kind::Matrix) && is_slow(node.timing);
                let need = node.need(before, self.load);
                peak = peak.max(need);
                self.graph.loads.push(need);
                self.graph.nodes.push(node);
                start = index + 1;
            }
        }
        let (nodes, temps) =
            (Span::new(first_node, self.graph.nodes.len()), Span::new(first_temp, self.graph.temps.len()));
        self.graph.regions.push(Region {
            nodes,
            temps,
            entry,
            exit: self.load,
            peak,
            has_loads,
            has_slow_alu,
            is_in_loop,
        });
    }

    #[inline]
    fn new_temp(&mut self, value: Value, maker: Option<Node>) -> Temp {
        let temp = self.graph.temps.add(TempData { maker, last_reader: maker, readers: 0, freed: Count::default() });
        *self.graph.temp_of[value].insert(temp)
    }

    #[inline]
    fn node(&mut self, insts: Range<usize>, first_temp: usize) -> NodeData {
        let (func, node, first_need) = (self.func, self.graph.nodes.next_id(), self.graph.needs.len());
        let (mut gain, mut overlap, mut timing) = (Count::default(), 0, Timing::default());
        let mut most_gain = gain;
        for (index, inst) in insts.clone().zip(&func.insts[insts.clone()]) {
            for (src, operand) in inst.src_range().zip(func.srcs(inst)) {
                let Some(value) = operand.value() else { continue };
                let known = self.graph.temp_of[value].filter(|temp| temp.index() >= first_temp);
                let temp = known.unwrap_or_else(|| self.new_temp(value, None));
                let freed = if self.ends[src] { self.count(value) } else { Count::default() };
                let data = &mut self.graph.temps[temp];
                if data.last_reader.replace(node) != Some(node) {
                    data.readers += 1;
                    self.graph.needs.push(Need { maker: data.maker, temp: Some(temp) });
                }
                if data.maker == Some(node) {
                    gain -= freed;
                } else {
                    data.freed += freed;
                    self.load -= freed;
                }
            }
            for (def, operand) in inst.def_range().zip(func.defs(inst)) {
                if let Some(value) = operand.value().filter(|_| !self.ends[def]) {
                    self.new_temp(value, Some(node));
                    gain += self.count(value);
                }
            }
            most_gain = most_gain.max(gain);
            if clobbers_early(self.target, inst) {
                overlap = overlap.max(extra_need(self.target, func, inst, |src| self.ends[src])[Bank::Vgpr]);
            }
            self.add_timing(&mut timing, index, node);
        }
        self.load += gain;
        NodeData {
            insts: Span::new(insts.start, insts.end),
            needs: Span::new(first_need, self.graph.needs.len()),
            gain,
            waste: most_gain - gain,
            overlap,
            timing,
        }
    }

    #[inline]
    fn add_timing(&mut self, total: &mut Timing, index: usize, node: Node) {
        let (inst, Graph { timings, memory, needs, .. }) = (&self.func.insts[index], &mut *self.graph);
        let mut own = match inst.op {
            Opcode::Isa(op) => timings.of(self.target, op),
            Opcode::Absolute(_) => timings.of(self.target, Op::s_mov_b32),
            Opcode::Copy => timings.of(self.target, Op::v_mov_b32),
            Opcode::Spill(slot) | Opcode::Reload(slot) => return self.add_slot_access(total, inst, slot, node),
            _ => return,
        };
        let is_plain = |op: Op| op.info().class != Class::Salu || !op.info().flags.has(Flags::SIDE_EFFECTS);
        if inst.flags.contains(InstFlags::ORDERED)
            || inst.mods.lds()
            || matches!(inst.op, Opcode::Isa(op) if !is_plain(op))
        {
            own.kind = Kind::Effect;
        }
        if matches!(own.kind, Kind::Load | Kind::Effect) {
            memory.add(self.target, self.func, index, node, |maker| {
                needs.extend((maker != node).then_some(Need { maker: Some(maker), temp: None }));
            });
        }
        *total = Timing {
            kind: if own.kind as u8 > total.kind as u8 { own.kind } else { total.kind },
            issue: total.issue.saturating_add(own.issue),
            latency: total.latency.max(total.issue.saturating_add(own.latency)),
        };
    }

    /// It orders a reload after its spill, and no more: nothing but reloads may then be moved, and only up.
    fn add_slot_access(&mut self, total: &mut Timing, inst: &Inst, slot: Slot, node: Node) {
        let (graph, owner) = (&mut *self.graph, slot.owner());
        graph.last_spills.resize(self.func.classes.len(), None);
        if matches!(inst.op, Opcode::Spill(_)) {
            (graph.last_spills[owner], total.kind) = (Some(node), Kind::Effect);
            return;
        }
        let first_node = graph.regions.last().map_or(0, |before| before.nodes.end as usize);
        let spill = graph.last_spills[owner].filter(|spill| (first_node..node.index()).contains(&spill.index()));
        graph.needs.extend(spill.map(|spill| Need { maker: Some(spill), temp: None }));
        if self.func.classes[owner].bank != Bank::Sgpr
            && total.kind == Kind::Alu
            && !has_spare_agprs(self.target, self.func)
        {
            *total = graph.timings.of(self.target, Op::scratch_load_b32);
        }
    }
}
