//! Algebraic simplification, applied to each pure instruction as it is built.

use crate::{Builder, Inst, Op, Value};

/// A value equal to the instruction, if there is a simpler one than the instruction itself.
pub(crate) fn fold(builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<Value> {
    match inst.op {
        Op::Bitcast if builder.func.ty(args[0]) == inst.ty => Some(args[0]),
        _ => None,
    }
}
