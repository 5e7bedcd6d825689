//! Passes over loops. After a rebuild, each header has a preheader and one latch, in that order.

pub mod induction;
pub(crate) mod rotate;
pub(crate) mod unroll;

use wavec_ir::Function;

pub fn has_loops(func: &Function) -> bool {
    func.blocks.pairs().any(|(block, data)| data.preds.iter().any(|&pred| pred >= block))
}
