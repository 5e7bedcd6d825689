//! Plans the fast path of a vector instruction whose micro-ops all have a [`SimdFn`].
//!
//! Those functions read only vector registers, so each scalar or constant source is first broadcast to a temporary one.
//! They also write their results at once, so two micro-ops must be ordered such that the second does not read what the
//! first writes.

use super::Allocation;
use super::arithmetic::MicroOp;
use super::operand::{Source, Storage};
use crate::alu::simd::{Operands, SimdFn};

/// Vector registers after a wave's own, which no instruction can name: one for each source of two micro-ops.
pub const TEMPORARY_VECTORS: usize = 6;

#[derive(Clone, Copy)]
pub struct SimdCall {
    pub function: SimdFn,
    pub operands: Operands,
}

pub struct SimdPlan {
    pub first: SimdCall,
    pub second: Option<SimdCall>,
    /// The scalar and constant sources, each with the temporary register that it is broadcast to.
    pub broadcasts: Box<[(Source, usize)]>,
    /// The first scalar registers of lane masks. A VOPD pair can only read VCC, and writes none.
    pub mask_in: Option<u8>,
    pub mask_out: Option<u8>,
    pub writes_exec: bool,
    pub is_float: bool,
}

impl SimdPlan {
    pub fn of(micro_ops: &[MicroOp], allocation: Allocation) -> Option<SimdPlan> {
        let (mut calls, mut broadcasts, mut mask_in, mut mask_out) = (Vec::new(), Vec::new(), None, None);
        for micro_op in micro_ops {
            let result = match micro_op.result.storage {
                Storage::Vector(index) => index,
                // A comparison has only a mask, and writes its dummy result to the last temporary.
                _ => allocation.vector_count() + TEMPORARY_VECTORS - 1,
            };
            let mut sources = [0; 3];
            for (slot, source) in micro_op.sources.iter().enumerate() {
                sources[slot] = match source.field.storage {
                    // Repeating the first source adds no undefined lane.
                    _ if slot >= micro_op.semantics.arity => sources[0],
                    Storage::Vector(index) => index as u16,
                    _ => {
                        let temporary = allocation.vector_count() + broadcasts.len();
                        broadcasts.push((*source, temporary));
                        temporary as u16
                    }
                };
            }
            match micro_op.flags_in.storage {
                Storage::Scalar(first) => mask_in = Some(first as u8),
                Storage::Constant(0) => {}
                _ => return None,
            }
            if let Storage::Scalar(first) = micro_op.flags_out.storage {
                mask_out = Some(first as u8);
            }
            calls.push(SimdCall { function: micro_op.simd?, operands: Operands { sources, result: result as u16 } });
        }
        let feeds = |writer: SimdCall, reader: SimdCall| reader.operands.sources.contains(&writer.operands.result);
        let (first, second) = match calls[..] {
            [only] => (only, None),
            [x, y] if !feeds(x, y) => (x, Some(y)),
            [x, y] if !feeds(y, x) => (y, Some(x)),
            _ => return None,
        };
        let is_float =
            micro_ops.iter().any(|each| each.semantics.sources[0].is_float() || each.semantics.result.is_float());
        let writes_exec = micro_ops[0].writes_exec;
        Some(SimdPlan { first, second, broadcasts: broadcasts.into(), mask_in, mask_out, writes_exec, is_float })
    }
}
