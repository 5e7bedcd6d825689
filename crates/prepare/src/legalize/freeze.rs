//! Gives the value zero to each `Undef` that a `Freeze` depends on.
//!
//! Selection gives `Undef` no register, so its uses may read different bits, and its lanes may differ although the
//! value counts as uniform. Once none reaches a `Freeze`, the operand's registers serve as the frozen value. Linear.

use wavec_base::BitSet;
use wavec_ir::{Block, Function, Inst, Op, Type, Value};

pub(crate) fn define_frozen_undefs(func: &mut Function) {
    let mut pending: Vec<Value> = func.placed_values().filter(|&value| func.op(value) == Op::Freeze).collect();
    let mut visited = BitSet::new(func.insts.len());
    // What goes at the top of the entry block to build the zeros.
    let mut prologue = Vec::new();
    while let Some(value) = pending.pop() {
        if visited.contains(value.index()) {
            continue;
        }
        visited.insert(value.index());
        if func.op(value) != Op::Phi && !func[value].traits().is_pure() {
            continue;
        }
        for index in 0..func.args(value).len() {
            let arg = func.arg(value, index);
            if func.op(arg) == Op::Undef {
                func.args_mut(value)[index] = zero(func, func.ty(arg), &mut prologue);
            } else {
                pending.push(arg);
            }
        }
    }
    func[Block::ENTRY].insts.insert_from_slice(0, &prologue);
}

fn zero(func: &mut Function, ty: Type, prologue: &mut Vec<Value>) -> Value {
    let (op, args) = if ty.element_bits() > 64 {
        (Op::Bitcast, vec![zero(func, Type::I32.vector(ty.dwords()), prologue)])
    } else if ty.is_vector() {
        (Op::Vector, vec![zero(func, ty.element(), prologue); ty.element_count() as usize])
    } else {
        return func.create(Inst::new(Op::Const, ty), &[]);
    };
    let value = func.create(Inst::new(op, ty), &args);
    prologue.push(value);
    value
}
