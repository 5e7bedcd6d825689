//! Cleans up the control flow that linearization leaves, now that it is known which blocks got copies.
//!
//! Edges pass over empty blocks, mask computations and `exec` writes that nothing reads go, short harmless code loses
//! the branch around it, and blocks that always follow each other are joined. Needs assigned registers and no waits.
//! Linear: two walks backward and one forward.

mod compares;
mod liveness;

use wavec_base::{BitSet, IdVec, Span};
use wavec_isa::{Class, Flags, Op, Target};
use wavec_mir::{Block, Code, CodeBlock, Exit, InstFlags, Placed};

use liveness::Scalars;

/// Running this many instructions with no lanes costs about as much as a branch around them.
const SHORT: u32 = 8;
const MEMORY_COST: u32 = 3;
const MAX_LATCH_MOVES: usize = 4;

#[derive(Default)]
pub struct Tidier {
    live_in: IdVec<Block, Scalars>,
    /// Where an edge to each block really leads.
    forward: IdVec<Block, Block>,
    /// What each block's remaining instructions cost with no lanes, if that is harmless.
    idle_cost: IdVec<Block, Option<u32>>,
    /// By instruction: it is deleted, or it is the last reader of a mask.
    dead: BitSet,
    ends_mask: BitSet,
    /// The open loops' headers, with what is live around their back edges.
    loops: Vec<(Block, Scalars)>,
    edge_counts: IdVec<Block, u32>,
    numbers: IdVec<Block, Block>,
    blocks: IdVec<Block, CodeBlock>,
}

fn retargeted(exit: Exit, to: impl Fn(Block) -> Block) -> Exit {
    match exit {
        Exit::Branch { taken, other, .. } if to(taken) == to(other) => Exit::Jump(to(taken)),
        Exit::Branch { op, taken, other } => Exit::Branch { op, taken: to(taken), other: to(other) },
        Exit::Jump(target) => Exit::Jump(to(target)),
        Exit::End => Exit::End,
    }
}

/// Scalar loads, messages and lane reads ignore `exec`, so they must stay guarded. A store with no lanes is still
/// counted, so a fence would wait for it.
fn idle_cost(placed: &Placed, fence_follows: bool) -> Option<u32> {
    let info = placed.inst.op.info();
    let reads_lane = info.flags.has(Flags::CROSS_LANE) || placed.inst.op == Op::v_writelane_b32;
    if reads_lane || placed.flags.contains(InstFlags::ORDERED) || info.flags.has(Flags::SIDE_EFFECTS | Flags::BRANCH) {
        return None;
    }
    match info.class {
        Class::Salu | Class::Valu | Class::Vop3p => Some(1),
        Class::Global | Class::Buffer if fence_follows && info.flags.has(Flags::STORES) => None,
        Class::Global | Class::Buffer | Class::Ds => Some(MEMORY_COST),
        Class::Control | Class::Smem | Class::Matrix | Class::Scratch | Class::Flat | Class::Export => None,
    }
}

impl Tidier {
    pub fn run(&mut self, code: &mut Code, target: Target) {
        if code.blocks.len() > 1 {
            self.find_live_in_headers(code);
            self.sweep(code, target);
            self.join_blocks(code, target);
        }
    }

    /// What a loop's header needs, leaving back edges aside.
    fn find_live_in_headers(&mut self, code: &Code) {
        self.live_in.reset(code.blocks.len(), Scalars::NONE);
        let headers = code.blocks.pairs().flat_map(|(block, data)| data.exit.targets().filter(move |&to| to <= block));
        let Some(first_header) = headers.min() else { return };
        for (block, data) in code.blocks.pairs().skip(first_header.index()).rev() {
            let later = data.exit.targets().filter(|&to| to > block);
            let out = later.fold(Scalars::read_by(data.exit), |live, to| live | self.live_in[to]);
            self.live_in[block] = code.insts[data.insts.range()].iter().rev().fold(out, Scalars::needed_before);
        }
    }

    fn sweep(&mut self, code: &mut Code, target: Target) {
        self.forward = code.blocks.ids().collect();
        self.idle_cost.reset(code.blocks.len(), None);
        self.dead.reset(code.insts.len());
        self.ends_mask.reset(code.insts.len());
        self.loops.clear();
        let mut fence_follows = false;
        for block in code.blocks.ids().rev() {
            self.take_latch_moves(code, block);
            let exit = retargeted(code.blocks[block].exit, |to| self.forward[to]);
            let exit = self.without_short_skip(code, exit).unwrap_or(exit);
            code.blocks[block].exit = exit;

            while self.loops.pop_if(|(header, _)| *header > block).is_some() {}
            let mut live = Scalars::read_by(exit);
            for to in exit.targets() {
                if to <= block && self.loops.last().is_none_or(|&(header, _)| header < to) {
                    let outer = self.loops.last().map_or(Scalars::NONE, |&(_, live)| live);
                    self.loops.push((to, self.live_in[to] | outer));
                }
                live |= if to > block { self.live_in[to] } else { self.around(to) };
            }

            let (mut cost, mut empty) = (Some(0), true);
            for index in code.blocks[block].insts.range().rev() {
                let placed = &mut code.insts[index];
                if live.ignores(placed) {
                    self.dead.insert(index);
                    continue;
                }
                if compares::is_last_use_of_mask(placed, live, target) {
                    self.ends_mask.insert(index);
                }
                live = live.before(placed);
                fence_follows |= placed.flags.contains(InstFlags::SOFT_WAIT);
                cost = cost.filter(|&sum| sum <= SHORT).and_then(|sum| Some(sum + idle_cost(placed, fence_follows)?));
                empty = false;
            }
            (self.live_in[block], self.idle_cost[block]) = (live, cost);
            if let (true, Exit::Jump(to)) = (empty, exit) {
                self.forward[block] = to;
            }
        }
    }

    /// Does the few scalar moves of a latch before the branch to it, so that the branch goes straight to the header.
    fn take_latch_moves(&mut self, code: &mut Code, block: Block) {
        let CodeBlock { insts, exit: exit @ Exit::Branch { taken, other, .. }, .. } = code.blocks[block] else {
            return;
        };
        let (latch, out) = (taken.min(other), self.forward[taken.max(other)]);
        let CodeBlock { insts: moves, exit: Exit::Jump(header), .. } = code.blocks[latch] else { return };
        if header > block || out <= block || moves.start != insts.end || moves.range().len() > MAX_LATCH_MOVES {
            return;
        }
        let kept = self.live_in[out] | Scalars::read_by(exit);
        let is_move = |placed: &Placed| matches!(placed.inst.op, Op::s_mov_b32 | Op::s_mov_b64);
        if code.insts[moves.range()].iter().all(|placed| is_move(placed) && kept.ignores(placed)) {
            code.blocks[block].insts.end = moves.end;
            code.blocks[latch].insts.start = moves.end;
            self.forward[latch] = header;
        }
    }

    /// What is live on a back edge to `header`.
    fn around(&self, header: Block) -> Scalars {
        self.loops.iter().rev().find(|&&(each, _)| each <= header).map_or(Scalars::ALL, |&(_, live)| live)
    }

    fn without_short_skip(&self, code: &Code, exit: Exit) -> Option<Exit> {
        let Exit::Branch { op: Op::s_cbranch_execz, taken, other } = exit else { return None };
        let (mut block, mut total) = (other, 0);
        while block < taken && total <= SHORT {
            total += self.idle_cost[block]?;
            block = match code.blocks[block].exit {
                Exit::Jump(next) if next > block => next,
                _ => return None,
            };
        }
        (block == taken && total <= SHORT).then_some(Exit::Jump(other))
    }

    /// Moves together the blocks that are still reached, without their dead instructions.
    fn join_blocks(&mut self, code: &mut Code, target: Target) {
        let entry = Block::new(0);
        self.edge_counts.reset(code.blocks.len(), 0);
        self.edge_counts[entry] = 2;
        for block in code.blocks.ids() {
            // A back edge may still lead to an empty header.
            code.blocks[block].exit = retargeted(code.blocks[block].exit, |to| self.forward[to]);
            if self.edge_counts[block] > 0 {
                for to in code.blocks[block].exit.targets() {
                    self.edge_counts[to] += 1;
                }
            }
        }

        self.numbers.reset(code.blocks.len(), entry);
        self.blocks.clear();
        let mut end = 0;
        for (block, data) in code.blocks.pairs().filter(|&(block, _)| self.edge_counts[block] > 0) {
            let follows = self.edge_counts[block] == 1;
            let before = self.blocks.pop_if(|before| follows && before.exit == Exit::Jump(block));
            let start = before.map_or(end, |before| before.insts.start as usize);
            let mut exit = data.exit;
            for index in data.insts.range().filter(|&index| !self.dead.contains(index)) {
                if end != index {
                    code.insts[end] = code.insts[index];
                }
                end += 1;
                if self.ends_mask.contains(index) {
                    let is_last = index + 1 == data.insts.end as usize;
                    let (insts, exit) = (&mut code.insts[start..end], is_last.then_some(&mut exit));
                    end = compares::absorb_mask(insts, exit, target).map_or(end, |left| start + left);
                }
            }
            let loop_depth = before.map_or(data.loop_depth, |before| before.loop_depth);
            self.numbers[block] = self.blocks.add(CodeBlock { insts: Span::new(start, end), exit, loop_depth });
        }
        for data in self.blocks.iter_mut() {
            data.exit = retargeted(data.exit, |to| self.numbers[to]);
        }
        std::mem::swap(&mut code.blocks, &mut self.blocks);
        code.insts.truncate(end);
    }
}
