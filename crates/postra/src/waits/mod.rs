//! Waits for each memory result just before it is used, and for no more operations than the next few instructions need.
//!
//! The memory model's soft waits move down to the next instruction that they order, and lose the counters that are
//! idle. A wait that only a loop's first round needs goes before the loop. Forward dataflow: see [`crate::flow`].

mod counts;
mod scoreboard;

use wavec_base::IdVec;
use wavec_isa::{Class, Feature, Flags, Generation, Implicit, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Block, Code, Exit, FrameKind, InstFlags, Placed};

use crate::edits::Edits;
use crate::flow::{Flow, is_call, issues};
use crate::kinds::{Kind, loads_into_lds};
use crate::registers::Registers;
use counts::{Counter, Counts};
use scoreboard::{Activity, Pending, Scoreboard};

/// Two numbers that name no register stand for memory: LDS that a load fills, and what a scalar load reads.
const FILLED_LDS: Operand = Operand::Reg(Reg(254), 1);
const SCALAR_SOURCE: Operand = Operand::Reg(Reg(255), 1);
const MSG_DEALLOC_VGPRS: i32 = 3;
/// How many of a loop's instructions decide which waits go before it.
const LOOP_SCAN: usize = 256;
/// How many neighbouring instructions share one wait.
const SHARED_WAIT: usize = 4;

#[derive(Default)]
pub(crate) struct Waiter {
    flow: Flow<Pending>,
    board: Scoreboard,
    /// For a loop's header, the end of the loop's instructions.
    loop_ends: IdVec<Block, Option<u32>>,
}

impl Waiter {
    pub fn run(&mut self, code: &mut Code, target: Target, edits: &mut Edits) {
        self.loop_ends.reset(code.blocks.len(), None);
        for (block, data) in code.blocks.pairs() {
            for to in data.exit.targets().filter(|&to| to <= block) {
                self.loop_ends[to] = Some(data.insts.end);
            }
        }
        self.board.set_target(target);
        let start = if code.kind == FrameKind::Callable { after_call(target) } else { Pending::default() };
        let frees_vgprs = target.generation() >= Generation::Gfx11
            && target.waves_for_vgprs(code.resources.vgprs) < target.max_waves();
        self.flow.rewrite(code, edits, start, |code, block, entry, edits| {
            self.board.restore(entry);
            let (board, halves) = (&mut self.board, None);
            let mut walk = Walk { target, board, edits, soft: Counts::NONE, halves, frees_vgprs };
            walk.block(code, block, &self.loop_ends);
            self.board.save()
        });
    }
}

/// Only stores cross into a function, or back out of one.
fn after_call(target: Target) -> Pending {
    let stores = if target.has(Feature::StoreCounter) { Counter::Store.bit() } else { 0 };
    Pending::of(Activity { busy: stores, unordered: 0, scratch: stores })
}

/// 0 or 1, for a load into the low or high half of a VGPR, where the two halves are written independently.
#[inline]
fn filled_half(inst: &Inst, target: Target) -> Option<usize> {
    let info = inst.op.info();
    let keeps_half = info.tied.is_some() && info.flags.has(Flags::LOADS) && !info.flags.has(Flags::STORES);
    (keeps_half && target.generation() == Generation::Gfx11).then(|| inst.op.name().contains("_hi").into())
}

struct Walk<'a> {
    target: Target,
    board: &'a mut Scoreboard,
    edits: &'a mut Edits,
    /// The soft waits that are on their way down.
    soft: Counts,
    /// The VGPRs whose last load in this block came from LDS and filled only the low half, or only the high one.
    halves: Option<[Registers; 2]>,
    /// Whether other waves could use the VGPRs while the last stores finish.
    frees_vgprs: bool,
}

impl Walk<'_> {
    fn block(&mut self, code: &Code, block: Block, loop_ends: &IdVec<Block, Option<u32>>) {
        let data = code.blocks[block];
        if block.index() == 0 && code.kind == FrameKind::Callable {
            self.wait_for_caller(data.insts.start as usize, code.stays_in_module);
        }
        for (index, issue) in issues(code, block) {
            if !Kind::of(issue[0].inst.op).is_plain {
                self.special(index, &issue[0]);
            } else if self.board.may_guard() && issue.iter().any(|placed| self.board.may_concern(&placed.inst)) {
                let needed = issue.iter().fold(Counts::NONE, |all, placed| all.min(self.for_operands(&placed.inst)));
                if needed != Counts::NONE {
                    let needed = self.with_next_waits(needed, &code.insts[index..data.insts.end as usize]);
                    self.wait(index, needed);
                }
            }
        }

        let mut needed = Counts::NONE;
        if self.board.may_guard() {
            needed = match data.exit {
                Exit::End if code.kind == FrameKind::EntryFallingThrough => Counts::zero(&Counter::GUARDING),
                Exit::Branch { op: Op::s_cbranch_vccz | Op::s_cbranch_vccnz, .. } => {
                    self.board.guarding(self.target.vcc())
                }
                _ => Counts::NONE,
            };
            for to in data.exit.targets() {
                if let Some(pair) = code.spare_pair {
                    needed = needed.min(self.board.guarding(Operand::Reg(pair, 2)));
                }
                if let Some(end) = loop_ends[to].filter(|_| to > block) {
                    let body = &code.insts[code.blocks[to].insts.start as usize..end as usize];
                    needed = needed.min(self.before_loop(&body[..body.len().min(LOOP_SCAN)]));
                }
            }
        }
        self.wait(data.insts.end as usize, needed);
    }

    /// A caller may pass arguments that are still being loaded, by any instruction.
    fn wait_for_caller(&mut self, index: usize, is_ours: bool) {
        let mut counts = Counts::zero(&[Counter::Load, Counter::Ds, Counter::of_scalar_loads(self.target)]);
        if !is_ours {
            counts[Counter::Export] = 0;
            for op in [Op::s_wait_samplecnt, Op::s_wait_bvhcnt].into_iter().filter(|&op| self.target.supports(op)) {
                self.edits.insert(index, Inst::with_imm(op, 0));
            }
        }
        counts.instructions(self.target, |wait| _ = self.edits.insert(index, wait));
    }

    /// Also makes the soft waits.
    fn wait(&mut self, index: usize, needed: Counts) {
        let counts = needed.min(std::mem::replace(&mut self.soft, Counts::NONE));
        if counts != Counts::NONE {
            let counts = self.board.weakened(counts);
            counts.instructions(self.target, |wait| _ = self.edits.insert(index, wait));
            self.board.wait(counts);
        }
    }

    fn for_sources(&mut self, inst: &Inst) -> Counts {
        let mut needed = self.board.guarding_any(&inst.srcs);
        // An export only reads its registers.
        needed[Counter::Export] = Counts::ANY;
        needed
    }

    fn for_operands(&mut self, inst: &Inst) -> Counts {
        self.for_sources(inst).min(self.board.guarding_any(&inst.defs))
    }

    /// Adds what the few instructions after the first wait for. They would gain less by running before their own wait
    /// than that takes to issue.
    fn with_next_waits(&mut self, needed: Counts, insts: &[Placed]) -> Counts {
        let is_quick = |inst: &Inst| Kind::of(inst.op).is_plain && inst.op.info().class != Class::Matrix;
        let quick = insts.iter().map(|placed| &placed.inst).take(SHARED_WAIT).take_while(|inst| is_quick(inst));
        let mut merged = quick.skip(1).fold(needed, |merged, inst| merged.min(self.for_operands(inst)));
        if needed[Counter::Scalar] == Counts::ANY {
            merged[Counter::Scalar] = Counts::ANY;
        }
        merged
    }

    /// Anything but plain arithmetic.
    fn special(&mut self, index: usize, placed: &Placed) {
        let (inst, target) = (&placed.inst, self.target);
        if inst.op.info().class == Class::Control
            && let Some(counts) = Counts::of_wait(inst, target)
        {
            if !placed.flags.contains(InstFlags::SOFT_WAIT) {
                return self.board.wait(counts);
            }
            self.edits.remove(index);
            self.soft = self.soft.min(counts);
            // A fence that orders LDS also orders the loads into it.
            if counts[Counter::Ds] == 0 {
                self.soft = self.soft.min(self.board.guarding(FILLED_LDS));
            }
            return;
        }
        let needed = self.for_special(inst);
        self.wait(index, needed);
        if inst.op == Op::s_endpgm {
            self.free_vgprs(index);
        } else if is_call(inst.op) {
            self.board.restore(&after_call(target));
        } else {
            self.count(placed);
        }
    }

    fn for_special(&mut self, inst: &Inst) -> Counts {
        let (info, target) = (inst.op.info(), self.target);
        if !self.board.may_guard() {
            return Counts::NONE;
        }
        let drains = inst.op == Op::s_barrier && target.generation() == Generation::Gfx9 && !target.has(Feature::Agprs);
        if drains || inst.op == Op::s_setpc_b64 || info.flags.has(Flags::RELATIVE) || inst.op == Op::s_set_gpr_idx_on {
            return Counts::zero(&Counter::GUARDING);
        }

        let mut for_result = self.board.guarding(inst.defs[0]);
        let follows_in_order = matches!(info.class, Class::Global | Class::Scratch | Class::Buffer)
            && for_result[Counter::Ds] == Counts::ANY
            && self.board.is_ordered(Counter::Load)
            && !target.has(Feature::SplitCounters);
        if follows_in_order {
            for_result[Counter::Load] = Counts::ANY;
        }
        let mut needed = match filled_half(inst, target) {
            // The half that it keeps is not really read.
            Some(half) => {
                if info.class == Class::Ds && self.halves.is_some_and(|halves| halves[1 - half].meets(inst.defs[0])) {
                    for_result[Counter::Ds] = Counts::ANY;
                }
                let mut address = *inst;
                address.srcs[usize::from(info.tied.unwrap_or(3))] = Operand::None;
                self.for_sources(&address)
            }
            None => self.for_sources(inst),
        };
        needed = needed.min(for_result).min(self.board.guarding(inst.defs[1]));
        // Loads of second halves come in runs, which then share a few waits.
        if info.class == Class::Ds && info.tied.is_some() && needed[Counter::Ds] != Counts::ANY {
            needed[Counter::Ds] /= 2;
        }
        if matches!(info.class, Class::Ds | Class::Flat) && info.flags.has(Flags::LOADS | Flags::STORES) {
            needed = needed.min(self.board.guarding(FILLED_LDS));
        }
        if info.reads.has(Implicit::VCC) {
            needed = needed.min(self.board.guarding(target.vcc()));
        }
        if info.writes.has(Implicit::EXEC) {
            needed = needed.min(self.board.guarding(target.exec()));
        }
        // After a barrier, another wave may do the store.
        let lets_store = match info.class {
            Class::Global | Class::Flat | Class::Buffer | Class::Smem => info.flags.has(Flags::STORES),
            _ => matches!(inst.op, Op::s_barrier | Op::s_barrier_signal | Op::s_barrier_signal_isfirst),
        };
        if lets_store {
            needed = needed.min(self.board.guarding(SCALAR_SOURCE));
        }
        needed
    }

    /// Puts an operation on its counters.
    fn count(&mut self, placed: &Placed) {
        let (inst, info, target) = (&placed.inst, placed.inst.op.info(), self.target);
        let (scalar, board) = (Counter::of_scalar_loads(target), &mut *self.board);
        match inst.op {
            // These finish in no known order, so they make no earlier operation older.
            Op::buffer_wbl2 | Op::global_inv => return board.activity.busy |= Counter::Load.bit(),
            Op::global_wb | Op::global_wbinv => return board.activity.busy |= Counter::Store.bit(),
            _ => {}
        }
        if target.generation() == Generation::Gfx11 {
            for halves in self.halves.iter_mut().flatten() {
                halves.remove_all(inst.defs[0]);
            }
            if let Some(half) = filled_half(inst, target).filter(|_| info.class == Class::Ds) {
                self.halves.get_or_insert_default()[half].insert(inst.defs[0]);
            }
        }
        let is_message = matches!(inst.op, Op::s_sendmsg | Op::s_sendmsghalt | Op::s_barrier_signal_isfirst)
            || matches!(inst.op, Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64 | Op::s_get_barrier_state);
        if info.class == Class::Smem || is_message {
            let is_fixed = placed.flags & (InstFlags::INVARIANT | InstFlags::STORED_LATER) == InstFlags::INVARIANT;
            let source = if info.flags.has(Flags::LOADS) && !is_fixed { SCALAR_SOURCE } else { Operand::None };
            board.issue(scalar, &[inst.defs[0], source]);
            board.activity.unordered |= scalar.bit();
        } else if info.class == Class::Ds {
            board.issue(Counter::Ds, &inst.defs[..1]);
        } else if info.class == Class::Export {
            let [a, b, c, d] = inst.srcs;
            board.issue(Counter::Export, &[a, b, c, d, target.exec()]);
            board.activity.unordered |= Counter::Export.bit();
        } else if info.class.is_vmem() && info.flags.has(Flags::LOADS | Flags::STORES) {
            let result = if loads_into_lds(inst) { FILLED_LDS } else { inst.defs[0] };
            let counter = if result.is_some() { Counter::Load } else { Counter::of_stores(target) };
            let is_async = placed.flags.contains(InstFlags::ASYNC);
            board.issue(counter, &[if is_async { Operand::None } else { result }]);
            if result.is_none() && matches!(info.class, Class::Scratch | Class::Flat) {
                board.activity.scratch |= counter.bit();
            }
            if info.class == Class::Flat {
                board.issue(Counter::Ds, &[result]);
                if target.generation() == Generation::Gfx9 {
                    board.activity.unordered |= Counter::Load.bit() | Counter::Ds.bit();
                }
            }
        }
    }

    fn free_vgprs(&mut self, index: usize) {
        if self.frees_vgprs && self.board.is_busy(Counter::Store) && self.board.activity.scratch == 0 {
            self.edits.insert(index, Inst::with_imm(Op::s_nop, 0));
            self.edits.insert(index, Inst::with_imm(Op::s_sendmsg, MSG_DEALLOC_VGPRS));
        }
    }

    /// What the loop would wait for in every round, though only the first has to.
    fn before_loop(&mut self, body: &[Placed]) -> Counts {
        let (mut reloaded, mut needed) = (Registers::default(), Counts::NONE);
        for inst in body.iter().map(|placed| &placed.inst) {
            let info = inst.op.info();
            if info.flags.has(Flags::LOADS) || info.class == Class::Ds {
                reloaded.insert(inst.defs[0]);
            }
            // A pending scalar load would turn the loop's first partial wait for DS into a full one.
            if info.class == Class::Ds && !self.board.is_ordered(Counter::Ds) {
                needed[Counter::Ds] = 0;
            }
        }
        // Once the loop has a load of its own under way, waiting here would put two latencies in a row.
        let mut has_loaded = false;
        for inst in body.iter().map(|placed| &placed.inst) {
            for &operand in inst.srcs.iter().chain(&inst.defs).filter(|&&operand| !reloaded.meets(operand)) {
                let mut counts = self.board.guarding(operand);
                if has_loaded {
                    counts[Counter::Load] = Counts::ANY;
                }
                needed = needed.min(counts);
            }
            has_loaded |= inst.op.info().class.is_vmem() && inst.defs[0].is_some();
        }
        needed
    }
}
