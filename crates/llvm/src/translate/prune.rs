//! Folds the branches that test the device libraries' control variables, such as `__oclc_ISA_version`.
//!
//! ROCm's libraries hold code for every processor behind such tests. Folding them while reading keeps that code, and
//! all that it calls, from being read or refused.

use wavec_ir::{Block, Function, Inst, Op, Type, Value};

/// The result of an integer operation on constants, if it is one that conditions are made of.
pub(super) fn fold_binary(op: Op, ty: Type, left: u64, right: u64) -> Option<u64> {
    use Op::*;
    let is_plain = ty.is_int() && matches!(op, Add | Sub | Mul | UDiv | URem | And | Or | Xor | Shl | LShr);
    if !is_plain {
        return None;
    }
    Some(op.evaluate(ty, [left, right, 0])? & ty.mask())
}

fn fold(func: &Function, value: Value, known: &[Option<u64>]) -> Option<u64> {
    let inst = &func[value];
    if !inst.ty.is_int() || inst.ty.is_vector() || inst.ty.bits() > 64 {
        return None;
    }
    let of = |value: Value| func.constant(value).or(known[value.index()]);
    match (inst.op, func.args(value)) {
        (Op::Trunc | Op::ZExt, &[from]) => Some(of(from)? & inst.ty.mask()),
        (Op::ICmp, &[left, right]) => Some(inst.int_predicate().holds(func.ty(left), of(left)?, of(right)?).into()),
        (Op::Select, &[condition, if_true, if_false]) => of(if of(condition)? != 0 { if_true } else { if_false }),
        (Op::And, &[left, right]) if of(left) == Some(0) || of(right) == Some(0) => Some(0),
        (Op::Or, &[left, right]) if [of(left), of(right)].contains(&Some(inst.ty.mask())) => Some(inst.ty.mask()),
        (op, &[left, right]) => fold_binary(op, inst.ty, of(left)?, of(right)?),
        _ => None,
    }
}

/// Turns each branch on a constant into a jump.
pub(super) fn fold_branches(func: &mut Function) {
    let mut known = vec![None; func.insts.len()];
    for value in func.insts.ids() {
        known[value.index()] = fold(func, value, &known);
    }
    let mut changed = Vec::new();
    for block in func.blocks.ids() {
        let terminator = func.terminator(block);
        if let Some([condition]) = func.matches(terminator, Op::Branch)
            && let Some(bits) = func.constant(condition).or(known[condition.index()])
        {
            changed.push(func[block].succs.remove(usize::from(bits != 0)));
            func.replace(terminator, Inst::new(Op::Jump, Type::VOID).at(func[terminator].pos), &[]);
        }
    }
    changed.sort_unstable();
    changed.dedup();
    for block in changed {
        let kept: Vec<bool> = func[block].preds.iter().map(|&pred| func[pred].succs.contains(&block)).collect();
        keep_edges(func, block, &kept);
    }
}

/// Removes the other predecessors of a block, with their phi operands.
pub(super) fn keep_preds(func: &mut Function, block: Block, keep: impl Fn(Block) -> bool) {
    if !func[block].preds.iter().all(|&pred| keep(pred)) {
        let kept: Vec<bool> = func[block].preds.iter().map(|&pred| keep(pred)).collect();
        keep_edges(func, block, &kept);
    }
}

fn keep_edges(func: &mut Function, block: Block, kept: &[bool]) {
    fn filter<T: Copy, Kept: FromIterator<T>>(items: &[T], kept: &[bool]) -> Kept {
        items.iter().zip(kept).filter_map(|(&item, &kept)| kept.then_some(item)).collect()
    }
    for phi in func[block].phis.clone() {
        let operands: Vec<Value> = filter(func.args(phi), kept);
        func.set_args(phi, &operands);
    }
    func[block].preds = filter(&func[block].preds, kept);
}
