//! Passes over loops. Hoisting needs each header to have a preheader and one latch, as a rewrite leaves it.

pub mod counters;
pub mod hoist;
pub mod reduce;
pub mod rotate;
pub mod unroll;

use wavec_ir::Function;

pub fn has_loops(func: &Function) -> bool {
    func.blocks.pairs().any(|(block, data)| data.preds.iter().any(|&pred| pred >= block))
}
