//! Lays out the wave's path through a function, and has each block lowered along the way.
//!
//! Uniform branches stay branches. Lanes bound for a deferred block are parked in a mask, and the wave goes on to the
//! earliest block that may have lanes; a block whose mask is empty is skipped. Which blocks may have lanes waiting, and
//! in which masks, is a sorted list that flows along the linear graph, so the masks come out in SSA form. A skip passes
//! over a whole dominator subtree, so scalar definitions still dominate their uses.
//!
//! Two cases need no mask of their own. A block with an anchor runs the lanes that its anchor ran, and the `else` of a
//! plain `if` runs those that the `then` did not.
//!
//! Needs a shaped function. Lists share their tails, so the cost is linear but for edges that pass many waiting blocks.

use smallvec::SmallVec;
use wavec_base::{IdVec, Result, define_id};
use wavec_ir::Block;
use wavec_isa::Op;
use wavec_mir::{self as mir, BlockKind, Operand};

use crate::lower::Lowering;
use wavec_prepare::loop_entries;

define_id!(struct Link, "link");

/// Blocks that may have lanes waiting, earliest first.
type Waiting = Option<Link>;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Parked {
    target: Block,
    /// None if the block finds its lanes another way.
    mask: Operand,
}

/// A linear edge to a block that is not laid out yet.
#[derive(Clone, Copy)]
struct Arrival {
    from: mir::Block,
    /// Which of the source's successors it is.
    slot: usize,
    waiting: Waiting,
}

#[derive(Clone, Default)]
struct BlockState {
    arrivals: SmallVec<[Arrival; 2]>,
    /// `exec` at its end, if it anchors a deferred block or took its lanes from an anchor.
    saved_exec: Operand,
    saves_exec: bool,
    /// It runs the lanes of this block that the blocks between did not.
    complements: Option<Block>,
    /// By header: the phis of its exits' masks.
    mask_phis: Vec<(Block, mir::Inst)>,
}

#[derive(Default)]
pub struct Linearizer {
    links: IdVec<Link, (Parked, Waiting)>,
    states: IdVec<Block, BlockState>,
    prefix: Vec<Parked>,
}

const NO_LANES: Operand = Operand::Const(0);

impl Linearizer {
    pub fn run(&mut self, lower: &mut Lowering) -> Result<()> {
        let func = lower.func;
        self.links.clear();
        self.states.reset(func.blocks.len(), BlockState::default());
        for block in func.blocks.ids().filter(|&block| lower.uniformity.is_deferred(block)) {
            self.states[block].complements = complemented_branch(lower, block);
            if let Some(anchor) = lower.structure.anchor(block).or(self.states[block].complements) {
                self.states[anchor].saves_exec = true;
            }
        }
        for block in func.blocks.ids() {
            let waiting = self.enter(lower, block);
            lower.block_body(block)?;
            self.leave(lower, block, waiting);
        }
        Self::add_logical_edges(lower);
        Ok(())
    }

    fn add_logical_edges(lower: &mut Lowering) {
        let body = |block: &Block| lower.tables.bodies[*block];
        for (block, data) in lower.func.blocks.pairs() {
            let lanes = &mut lower.mir.blocks[body(&block)];
            lanes.logical_preds = data.preds.iter().map(body).collect();
            lanes.logical_preds.sort_unstable();
            lanes.logical_succs = data.succs.iter().map(body).collect();
        }
    }

    fn first(&self, waiting: Waiting) -> Option<Parked> {
        waiting.map(|link| self.links[link].0)
    }

    /// Takes the entry for `target` off the front of a list, if it is there.
    fn take(&self, waiting: &mut Waiting, target: Block) -> Option<Operand> {
        let (first, rest) = self.links[(*waiting)?];
        (first.target == target).then(|| {
            *waiting = rest;
            first.mask
        })
    }

    /// Puts `self.prefix` before a list.
    fn prepend(&mut self, rest: Waiting) -> Waiting {
        self.prefix.drain(..).rev().fold(rest, |rest, parked| Some(self.links.add((parked, rest))))
    }

    /// Moves the entries before `target` to `self.prefix`, and takes the entry for `target` itself.
    fn seek(&mut self, waiting: &mut Waiting, target: Block) -> Option<Operand> {
        while let Some((first, rest)) = waiting.map(|link| self.links[link]).filter(|(first, _)| first.target < target)
        {
            self.prefix.push(first);
            *waiting = rest;
        }
        self.take(waiting, target)
    }

    fn needs_mask(&self, lower: &Lowering, target: Block) -> bool {
        lower.structure.anchor(target).is_none() && self.states[target].complements.is_none()
    }

    /// Has the lanes that `lanes` computes wait for `target`.
    fn park(
        &mut self,
        lower: &mut Lowering,
        mut waiting: Waiting,
        target: Block,
        lanes: impl FnOnce(&mut Lowering) -> Operand,
    ) -> Waiting {
        let whole = waiting;
        let before = self.seek(&mut waiting, target);
        let mask = match before {
            Some(Operand::None) => {
                self.prefix.clear();
                return whole;
            }
            None if !self.needs_mask(lower, target) => Operand::None,
            None => {
                let lanes = lanes(lower);
                lower.snapshot_mask(lanes)
            }
            Some(before) => {
                let lanes = lanes(lower);
                lower.mask_op(Op::s_or_b32, &[before, lanes])
            }
        };
        self.prefix.push(Parked { target, mask });
        self.prepend(waiting)
    }

    fn arrive(&mut self, lower: &mut Lowering, target: Block, waiting: Waiting) {
        let from = lower.current_block();
        let succs = &mut lower.mir.blocks[from].linear_succs;
        self.states[target].arrivals.push(Arrival { from, slot: succs.len(), waiting });
        // Filled in when the target is laid out.
        succs.push(from);
    }

    /// Ends the current block with an edge to the earliest block that may have lanes.
    fn move_on(&mut self, lower: &mut Lowering, waiting: Waiting) {
        let next = self.first(waiting).expect("parked lanes wait for some block");
        self.arrive(lower, next.target, waiting);
    }

    /// Starts a block that these edges lead to, splitting those that would be critical.
    fn join(lower: &mut Lowering, arrivals: &mut [Arrival], kind: BlockKind, depth: u32) {
        let link = |lower: &mut Lowering, arrival: &Arrival, to: mir::Block| {
            lower.mir.blocks[arrival.from].linear_succs[arrival.slot] = to;
            lower.mir.blocks[to].linear_preds.push(arrival.from);
        };
        if arrivals.len() > 1 {
            for arrival in arrivals.iter_mut() {
                if lower.mir.blocks[arrival.from].linear_succs.len() > 1 {
                    let edge = lower.start_block(BlockKind::Wave, depth);
                    link(lower, arrival, edge);
                    lower.mir.blocks[edge].linear_succs.push(edge);
                    (arrival.from, arrival.slot) = (edge, 0);
                }
            }
        }
        let block = lower.start_block(kind, depth);
        for arrival in arrivals.iter() {
            link(lower, arrival, block);
        }
    }

    /// Goes on in a new block that the current one leads to.
    fn continue_in(lower: &mut Lowering, kind: BlockKind) {
        let from = lower.current_block();
        let block = lower.start_block(kind, lower.mir.blocks[from].loop_depth);
        lower.mir.blocks[from].linear_succs.push(block);
        lower.mir.blocks[block].linear_preds.push(from);
    }

    /// The union of the arriving lists, with a phi wherever their masks differ.
    fn merge(&mut self, lower: &mut Lowering, arrivals: &mut [Arrival]) -> Waiting {
        let mut masks = SmallVec::<[Operand; 4]>::new();
        while arrivals.iter().any(|arrival| arrival.waiting != arrivals[0].waiting) {
            let firsts = arrivals.iter().filter_map(|arrival| self.first(arrival.waiting));
            let target = firsts.map(|parked| parked.target).min().expect("lists that differ are not all empty");
            masks.clear();
            masks.extend(arrivals.iter_mut().map(|each| self.take(&mut each.waiting, target).unwrap_or(NO_LANES)));
            let mask = if !self.needs_mask(lower, target) {
                Operand::None
            } else if masks.iter().all(|&mask| mask == masks[0]) {
                masks[0]
            } else {
                lower.mask_phi(&masks).0
            };
            self.prefix.push(Parked { target, mask });
        }
        self.prepend(arrivals.first().and_then(|arrival| arrival.waiting))
    }

    /// Opens the lane block of `block`, with its lanes in `exec`.
    fn enter(&mut self, lower: &mut Lowering, block: Block) -> Waiting {
        let mut arrivals = std::mem::take(&mut self.states[block].arrivals);
        let depth = lower.structure.loop_depth(block);
        if !lower.uniformity.is_deferred(block) {
            // A divergent loop expects lanes at every exit. Of its uniform exits, those that were passed over got none.
            for arrival in &mut arrivals {
                self.seek(&mut arrival.waiting, block);
            }
            self.prefix.clear();
            Self::join(lower, &mut arrivals, BlockKind::Lane, depth);
            let waiting = self.merge(lower, &mut arrivals);
            let heads_divergent_loop =
                loop_entries(lower.func, block).is_some() && lower.uniformity.loop_diverges(block);
            return if heads_divergent_loop { self.open_loop(lower, block, waiting) } else { waiting };
        }

        Self::join(lower, &mut arrivals, BlockKind::Wave, depth);
        let mut waiting = self.merge(lower, &mut arrivals);
        let parked = self.take(&mut waiting, block).expect("a deferred block is reached when it is the earliest");
        if let Some(anchor) = lower.structure.anchor(block) {
            self.states[block].saved_exec = self.states[anchor].saved_exec;
            lower.set_exec(Op::s_mov_b32, &[self.states[anchor].saved_exec]);
        } else {
            match self.states[block].complements {
                Some(branch) => lower.set_exec(Op::s_and_not1_b32, &[self.states[branch].saved_exec, lower.exec()]),
                None => lower.set_exec(Op::s_mov_b32, &[parked]),
            }
            if waiting.is_some() {
                self.skip_if_empty(lower, waiting);
            }
        }
        Self::continue_in(lower, BlockKind::Lane);
        waiting
    }

    fn skip_if_empty(&mut self, lower: &mut Lowering, waiting: Waiting) {
        lower.set_branch(Op::s_cbranch_execz);
        self.move_on(lower, waiting);
    }

    /// From its header on, a divergent loop may have lanes waiting at any exit.
    fn open_loop(&mut self, lower: &mut Lowering, header: Block, mut waiting: Waiting) -> Waiting {
        for &target in lower.structure.exits(header) {
            let before = self.seek(&mut waiting, target).unwrap_or(NO_LANES);
            let mut mask = Operand::None;
            if self.needs_mask(lower, target) {
                let phi;
                (mask, phi) = lower.mask_phi(&[before, Operand::None]);
                self.states[header].mask_phis.push((target, phi));
            }
            self.prefix.push(Parked { target, mask });
        }
        self.prepend(waiting)
    }

    fn close_loop(&mut self, lower: &mut Lowering, header: Block, mut waiting: Waiting) {
        for (target, phi) in std::mem::take(&mut self.states[header].mask_phis) {
            lower.mir.srcs_mut(&phi)[1] = self.seek(&mut waiting, target).expect("exits wait throughout their loop");
        }
        self.prefix.clear();
        let (latch, top) = (lower.current_block(), lower.tables.bodies[header]);
        lower.mir.blocks[latch].linear_succs.push(top);
        lower.mir.blocks[top].linear_preds.push(latch);
    }

    fn must_save_exec(&self, block: Block) -> bool {
        self.states[block].saves_exec && self.states[block].saved_exec == Operand::None
    }

    fn leave(&mut self, lower: &mut Lowering, block: Block, waiting: Waiting) {
        let diverges = lower.uniformity.branch_diverges(lower.func, block);
        if self.must_save_exec(block) && !diverges {
            self.states[block].saved_exec = lower.snapshot_mask(lower.exec());
        }
        match lower.func[block].succs[..] {
            [header] if header <= block => self.close_loop(lower, header, waiting),
            [target] => self.send_all(lower, target, waiting),
            [if_true, if_false] if diverges => self.fork(lower, block, [if_true, if_false], waiting),
            [if_true, if_false] => self.branch(lower, block, [if_true, if_false], waiting),
            _ => {}
        }
    }

    /// Sends every active lane to `target`.
    fn send_all(&mut self, lower: &mut Lowering, target: Block, waiting: Waiting) {
        if lower.uniformity.is_deferred(target) {
            let waiting = self.park(lower, waiting, target, |lower| lower.exec());
            self.move_on(lower, waiting);
        } else {
            self.arrive(lower, target, waiting);
        }
    }

    fn branch(&mut self, lower: &mut Lowering, block: Block, targets: [Block; 2], waiting: Waiting) {
        let condition = lower.func.arg(lower.func.terminator(block), 0);
        let negated = lower.test(condition);
        lower.set_branch(if negated { Op::s_cbranch_scc0 } else { Op::s_cbranch_scc1 });
        let from = lower.current_block();
        lower.mir.blocks[from].linear_succs.extend([from; 2]);
        for (slot, target) in targets.into_iter().enumerate() {
            let arrival = Arrival { from, slot, waiting };
            if lower.uniformity.is_deferred(target) {
                Self::join(lower, &mut [arrival], BlockKind::Wave, lower.structure.loop_depth(block));
                self.send_all(lower, target, waiting);
            } else {
                self.states[target].arrivals.push(arrival);
            }
        }
    }

    fn fork(&mut self, lower: &mut Lowering, block: Block, targets: [Block; 2], mut waiting: Waiting) {
        let (near, far) = (targets[0].min(targets[1]), targets[0].max(targets[1]));
        let condition = lower.func.arg(lower.func.terminator(block), 0);
        let (mask, negated) = lower.condition_mask(condition, near != targets[0]);
        let [keep_near, keep_far] =
            if negated { [Op::s_and_not1_b32, Op::s_and_b32] } else { [Op::s_and_b32, Op::s_and_not1_b32] };
        let exec = lower.exec();
        Self::continue_in(lower, BlockKind::Wave);

        waiting = self.park(lower, waiting, far, |lower| lower.mask_op(keep_far, &[exec, mask]));
        let saves_exec = self.must_save_exec(block);
        if lower.uniformity.is_deferred(near) {
            if saves_exec {
                self.states[block].saved_exec = lower.snapshot_mask(exec);
            }
            waiting = self.park(lower, waiting, near, |lower| lower.mask_op(keep_near, &[exec, mask]));
            return self.move_on(lower, waiting);
        }
        if saves_exec {
            let op = if negated { Op::s_and_not0_saveexec_b32 } else { Op::s_and_saveexec_b32 };
            self.states[block].saved_exec = lower.mask_op(op, &[mask]);
        } else {
            // With nothing else in the block, the write that restored `exec` then goes away.
            let saved = self.states[block].saved_exec;
            let is_bare = lower.func[block].insts.len() == 1 && saved != Operand::None;
            lower.set_exec(keep_near, &[if is_bare { saved } else { exec }, mask]);
        }
        self.skip_if_empty(lower, waiting);
        self.arrive(lower, near, waiting);
    }
}

/// The divergent branch whose far side is `block`, if the wave gets there with exactly the near side's lanes in `exec`.
fn complemented_branch(lower: &Lowering, block: Block) -> Option<Block> {
    let (func, structure) = (lower.func, lower.structure);
    let &[branch] = &func[block].preds[..] else { return None };
    let (first, last) = (Block::new(branch.index() + 1), Block::new(block.index() - 1));
    let plain = first < block
        && func[branch].succs.contains(&first)
        && lower.uniformity.branch_diverges(func, branch)
        && !lower.uniformity.is_deferred(first)
        && [last, block].iter().all(|&each| structure.header(each) == structure.header(branch))
        && func[last].succs.len() == 1
        && structure.funnels(first, last);
    plain.then_some(branch)
}
