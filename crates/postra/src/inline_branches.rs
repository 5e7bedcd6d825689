//! Turns the branches within inline assembly into edges between blocks.
//!
//! Until registers are assigned a statement is one instruction. Waits and hazards must then be followed along its own
//! control flow, and instructions will be inserted into it, so its block is split at each branch and each target.

use wavec_base::{IdVec, Span};
use wavec_isa::Op;
use wavec_mir::{Block, Code, CodeBlock, Exit, Placed};

/// The index of the instruction that the one at `index` branches to, if it does.
fn branch_target(index: usize, placed: &Placed) -> Option<usize> {
    placed.inst.op.is_relative_branch().then(|| index.wrapping_add_signed(placed.inst.mods.offset as isize))
}

pub(crate) fn split_blocks(code: &mut Code) {
    // For each block, where its parts start, and the number of the first.
    let mut parts: IdVec<Block, (Vec<usize>, usize)> = IdVec::new();
    let mut count = 0;
    for data in code.blocks.iter() {
        let mut starts = vec![data.insts.start as usize];
        for index in data.insts.range() {
            if let Some(target) = branch_target(index, &code.insts[index]) {
                starts.extend([index + 1, target]);
            }
        }
        starts.sort_unstable();
        starts.dedup();
        // The entry block must stay without predecessors, so each block keeps an empty first part.
        if starts.len() > 1 {
            starts.insert(0, starts[0]);
        }
        let first = count;
        count += starts.len();
        parts.push((starts, first));
    }

    let (old_blocks, old_insts) = (std::mem::take(&mut code.blocks), std::mem::take(&mut code.insts));
    let renumbered = |block: Block| Block::new(parts[block].1);
    for (data, (starts, first)) in old_blocks.iter().zip(parts.iter()) {
        for (part, &start) in starts.iter().enumerate() {
            let next = Block::new(first + part + 1);
            let (end, mut exit) = match (starts.get(part + 1), data.exit) {
                (Some(&end), _) => (end, Exit::Jump(next)),
                (None, Exit::Jump(to)) => (data.insts.end as usize, Exit::Jump(renumbered(to))),
                (None, Exit::Branch { op, taken, other }) => {
                    (data.insts.end as usize, Exit::Branch { op, taken: renumbered(taken), other: renumbered(other) })
                }
                (None, Exit::End) => (data.insts.end as usize, Exit::End),
            };
            let new_start = code.insts.len();
            for (index, placed) in (start..end).zip(&old_insts[start..end]) {
                let Some(target) = branch_target(index, placed) else {
                    code.insts.push(*placed);
                    continue;
                };
                let taken = Block::new(first + starts.partition_point(|&start| start <= target) - 1);
                exit = match placed.inst.op {
                    op if op != Op::s_branch && taken != next => Exit::Branch { op, taken, other: next },
                    _ => Exit::Jump(taken),
                };
            }
            code.blocks.push(CodeBlock { insts: Span::new(new_start, code.insts.len()), exit, ..*data });
        }
    }
    code.has_inline_branches = false;
}
