//! Induction variables: phis that change by a constant in each iteration. They give a loop's trip count, and get their
//! bounds from it. O(1) for each phi.

use wavec_ir::{Block, Flags, Function, IntPredicate, KnownBits, Op, Type, Value};

/// A variable that is shifted, multiplied or divided ends within this many iterations, or never.
const MAX_SIMULATED: u64 = 64;

/// An integer or a pointer.
#[derive(Clone, Copy)]
pub struct InductionVariable {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub step: i64,
}

impl InductionVariable {
    pub fn of(func: &Function, phi: Value) -> Option<InductionVariable> {
        let [start, next] = func.matches(phi, Op::Phi)?;
        let (inner, step) = split_constant(func, next);
        (inner == Some(phi) && next != phi && KnownBits::tracks(func.ty(phi))).then(|| InductionVariable {
            phi,
            start,
            next,
            step: func.ty(phi).sign_extend(step),
        })
    }
}

/// A value as another value, if any, plus a constant.
fn split_constant(func: &Function, value: Value) -> (Option<Value>, u64) {
    if let Some(bits) = func.constant(value) {
        return (None, bits);
    }
    let sum = func.with_constant(value, Op::Add).or_else(|| func.with_constant(value, Op::PtrAdd));
    sum.map_or((Some(value), 0), |(base, constant)| (Some(base), constant))
}

/// Whether a sum with a constant is promised not to wrap around, in the order that `predicate` uses.
fn cannot_wrap(func: &Function, sum: Value, predicate: IntPredicate) -> bool {
    let flags = func[sum].flags;
    match func.op(sum) {
        Op::Add if predicate.is_signed() => flags.contains(Flags::NSW),
        Op::Add => flags.contains(Flags::NUW) && func.signed_constant(func.arg(sum, 1)).is_some_and(|it| it >= 0),
        // No object lies across the end of the address space.
        Op::PtrAdd => flags.contains(Flags::IN_BOUNDS) && !predicate.is_signed(),
        _ => false,
    }
}

/// The comparison that a block branches on: the loop goes on while `predicate` holds between `left` and `right`.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub predicate: IntPredicate,
    pub left: Value,
    pub right: Value,
}

impl ExitTest {
    /// `stays` tells whether a successor lies in the loop.
    pub fn of(func: &Function, block: Block, stays: impl Fn(Block) -> bool) -> Option<ExitTest> {
        let [condition] = func.matches(func.terminator(block), Op::Branch)?;
        let [left, right] = func.matches(condition, Op::ICmp)?;
        let predicate = match [0, 1].map(|slot| stays(func[block].succs[slot])) {
            [true, false] => func[condition].int_predicate(),
            [false, true] => func[condition].int_predicate().inverse(),
            _ => return None,
        };
        KnownBits::tracks(func.ty(left)).then_some(ExitTest { predicate, left, right })
    }

    fn swapped(self) -> ExitTest {
        ExitTest { predicate: self.predicate.swapped(), left: self.right, right: self.left }
    }
}

/// A test that runs in each iteration, and compares an induction variable plus a constant with a bound.
#[derive(Clone, Copy)]
pub struct CountedTest {
    pub variable: InductionVariable,
    /// The constant that is added to the variable.
    pub ahead: u64,
    /// With the variable on the left.
    pub test: ExitTest,
}

impl CountedTest {
    pub fn of(func: &Function, header: Block, test: ExitTest) -> Option<CountedTest> {
        [test, test.swapped()].into_iter().find_map(|test| {
            let tested = func.matches(test.left, Op::Trunc).map_or(test.left, |[wide]| wide);
            let (phi, ahead) = split_constant(func, tested);
            let variable = InductionVariable::of(func, phi.filter(|phi| func[header].phis.contains(phi))?)?;
            Some(CountedTest { variable, ahead, test })
        })
    }

    /// How often the test runs, if the start and the bound are constants, or a constant apart.
    pub fn exact_trips(self, func: &Function) -> Option<u64> {
        let (ExitTest { predicate, left, right }, variable) = (self.test, self.variable);
        let ((base, start), (bound_base, bound)) = (split_constant(func, variable.start), split_constant(func, right));
        let ty = func.ty(left);
        if base != bound_base {
            return None;
        }
        if base.is_none() || predicate.is_equality() {
            return steps_while(predicate, ty, start.wrapping_add(self.ahead), variable.step, bound)?.checked_add(1);
        }
        // If nothing wraps, the values are in the order of their signed distances from the base.
        let is_exact = |value: Value, from: Option<Value>| Some(value) == from || cannot_wrap(func, value, predicate);
        if !(is_exact(variable.start, base)
            && is_exact(right, base)
            && is_exact(variable.next, None)
            && is_exact(left, Some(variable.phi)))
        {
            return None;
        }
        let [start, ahead, bound] = [start, self.ahead, bound].map(|bits| ty.sign_extend(bits));
        let first = start.checked_add(ahead)? as u64;
        steps_while(signed(predicate), Type::I64, first, variable.step, bound as u64)?.checked_add(1)
    }

    /// The most times that the test runs, from the ranges of the start and the bound.
    pub fn most_trips(self, func: &Function, known: impl Fn(Value) -> KnownBits) -> Option<u64> {
        use IntPredicate::*;
        let (ExitTest { predicate, left, right }, variable) = (self.test, self.variable);
        let ty = func.ty(left);
        if ty != func.ty(variable.phi) {
            return None;
        }
        let range = |value: Value| match signed_range(func, &known, value, 0) {
            (least, most) if predicate.is_signed() || least >= 0 => (least, most),
            _ => (known(value).ones.into(), known(value).max.into()),
        };
        let limits = if predicate.is_signed() {
            !i128::from(ty.mask() >> 1)..=(ty.mask() >> 1).into()
        } else {
            0..=ty.mask().into()
        };
        let (step, ahead) = (i128::from(variable.step), i128::from(ty.sign_extend(self.ahead)));
        let ((least_start, most_start), (least_bound, most_bound)) = (range(variable.start), range(right));
        let (distance, beyond) = match predicate {
            Ult | Ule | Slt | Sle if step > 0 => (most_bound - (least_start + ahead), most_bound + step),
            Ugt | Uge | Sgt | Sge if step < 0 => (most_start + ahead - least_bound, least_bound + step),
            _ => return None,
        };
        let wraps = [least_start + ahead, most_start + ahead, beyond].iter().any(|value| !limits.contains(value));
        let distance = (distance + i128::from(matches!(predicate, Ule | Sle | Uge | Sge))).max(0).unsigned_abs();
        if wraps { None } else { u64::try_from(distance.div_ceil(step.unsigned_abs()) + 1).ok() }
    }

    /// Whether the test must fail in the end, given that the bound does not change.
    pub fn terminates(self, func: &Function) -> bool {
        use IntPredicate::*;
        let (predicate, InductionVariable { step, next, .. }) = (self.test.predicate, self.variable);
        let step = func.ty(self.test.left).sign_extend(step as u64);
        let never_wraps = func[next].flags.intersects(Flags::NSW | Flags::NUW | Flags::IN_BOUNDS);
        match predicate {
            _ if step == 0 => false,
            // An odd step reaches every value, and one of them fails a strict test.
            Eq | Ne | Ult | Ugt | Slt | Sgt if step % 2 != 0 => true,
            _ => never_wraps,
        }
    }
}

/// The least and the greatest of a value, read as signed. Known bits cannot bound `min(n, 4)` if `n` may be negative.
fn signed_range(func: &Function, known: &impl Fn(Value) -> KnownBits, value: Value, depth: u32) -> (i128, i128) {
    const MAX_DEPTH: u32 = 6;
    let (least, most) = known(value).signed_range();
    let by_bits = (i128::from(least), i128::from(most));
    let (op, &[left, right]) = (func.op(value), func.args(value)) else { return by_bits };
    if depth == MAX_DEPTH || !matches!(op, Op::SMin | Op::SMax | Op::Add | Op::Sub | Op::SDiv | Op::AShr) {
        return by_bits;
    }
    let [a, b] = [left, right].map(|operand| signed_range(func, known, operand, depth + 1));
    let derived = match op {
        Op::SMin => (a.0.min(b.0), a.1.min(b.1)),
        Op::SMax => (a.0.max(b.0), a.1.max(b.1)),
        Op::Add => (a.0 + b.0, a.1 + b.1),
        Op::Sub => (a.0 - b.1, a.1 - b.0),
        Op::SDiv if b.0 == b.1 && b.0 > 0 => (a.0 / b.0, a.1 / b.0),
        Op::AShr if b.0 == b.1 && (0..func.ty(value).bits().into()).contains(&b.0) => (a.0 >> b.0, a.1 >> b.0),
        _ => return by_bits,
    };
    let greatest = i128::from(func.ty(value).mask() >> 1);
    let may_wrap = derived.0 < !greatest || derived.1 > greatest;
    if may_wrap { by_bits } else { (derived.0.max(by_bits.0), derived.1.min(by_bits.1)) }
}

fn signed(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        Ult => Slt,
        Ule => Sle,
        Ugt => Sgt,
        Uge => Sge,
        other => other,
    }
}

/// How often a test runs that compares a variable with a constant, if one operation with a constant steps it.
pub fn simulated_trips(func: &Function, header: Block, test: ExitTest) -> Option<u64> {
    let (ty, bound) = (func.ty(test.left), func.constant(test.right)?);
    let tests_next = func.op(test.left) != Op::Phi;
    let phi = if tests_next { *func.args(test.left).first()? } else { test.left };
    let [start, next] = func.matches(phi, Op::Phi)?;
    let (stepped, amount) = func.with_constant(next, func.op(next))?;
    if !func[header].phis.contains(&phi) || stepped != phi || (tests_next && next != test.left) {
        return None;
    }
    let mut value = func.constant(start)?;
    for trips in 1..=MAX_SIMULATED {
        let following = func.op(next).evaluate(ty, [value, amount, 0])? & ty.mask();
        if !test.predicate.holds(ty, if tests_next { following } else { value }, bound) {
            return Some(trips);
        }
        value = following;
    }
    None
}

/// For how many of `first`, `first + step`, ... the predicate holds before it fails, if none of them wraps around.
fn steps_while(predicate: IntPredicate, ty: Type, first: u64, step: i64, bound: u64) -> Option<u64> {
    use IntPredicate::*;
    let (first, step) = (first & ty.mask(), ty.sign_extend(step as u64));
    if !predicate.holds(ty, first, bound) {
        return Some(0);
    }
    let distance = if step > 0 { bound.wrapping_sub(first) } else { first.wrapping_sub(bound) } & ty.mask();
    let stride = Some(step.unsigned_abs()).filter(|&stride| stride != 0)?;
    let count = match (predicate, step > 0) {
        (Eq, _) => return Some(1),
        (Ne, _) => return distance.is_multiple_of(stride).then_some(distance / stride),
        (Ult | Slt, true) | (Ugt | Sgt, false) => distance.div_ceil(stride),
        (Ule | Sle, true) | (Uge | Sge, false) => (distance / stride).checked_add(1)?,
        _ => return None,
    };
    let last = first.wrapping_add(count.wrapping_mul(step as u64)) & ty.mask();
    (!predicate.holds(ty, last, bound)).then_some(count)
}

/// Writes into each induction variable of a loop the values that it has in every `stride`th iteration.
pub fn bound_variables(
    func: &mut Function,
    header: Block,
    trips: Option<u64>,
    stride: u64,
    mut known: impl FnMut(&Function, Value) -> KnownBits,
) {
    let test = func[header].preds.get(1).and_then(|&latch| ExitTest::of(func, latch, |succ| succ == header));
    for index in 0..func[header].phis.len() {
        let phi = func[header].phis[index];
        let Some(variable) = InductionVariable::of(func, phi) else { continue };
        if func.ty(phi).is_pointer() {
            continue;
        }
        let (ty, start) = (func.ty(phi), known(func, variable.start));
        let travel = trips.and_then(|trips| (trips - stride).checked_mul(variable.step.unsigned_abs()));
        let counted = travel.and_then(|travel| {
            if variable.step > 0 {
                start.max.checked_add(travel).filter(|&max| max <= ty.mask())
            } else {
                (start.ones >= travel).then_some(start.max)
            }
        });
        let stays_positive =
            variable.step > 0 && start.is_non_negative() && func[variable.next].flags.contains(Flags::NSW);
        let max = counted
            .or_else(|| Some(greatest_by_test(func, variable, test?, &mut known)?.max(start.max)))
            .unwrap_or(u64::MAX);
        let max = if stays_positive { max.min(ty.mask() >> 1) } else { max };
        let zeros = start.trailing_zeros().min(stride.wrapping_mul(variable.step as u64).trailing_zeros());
        let before = KnownBits::of_phi(&func[phi]);
        let bounds = KnownBits::bounded(ty, max.min(before.max), zeros.max(before.trailing_zeros())).phi_bounds();
        func[phi].set_phi_bounds(bounds);
    }
}

/// The most that an induction variable can be when it comes round again, given the test that it has passed.
fn greatest_by_test(
    func: &Function,
    variable: InductionVariable,
    test: ExitTest,
    known: &mut impl FnMut(&Function, Value) -> KnownBits,
) -> Option<u64> {
    let (predicate, bound) = if test.left == variable.next {
        (test.predicate, test.right)
    } else if test.right == variable.next {
        (test.predicate.swapped(), test.left)
    } else {
        return None;
    };
    let (start, bound) = (known(func, variable.start), known(func, bound));
    let greatest_signed = func.ty(variable.phi).mask() >> 1;
    let signed_bound = u64::try_from(bound.signed_range().1).unwrap_or(0);
    let (max, is_signed) = match predicate {
        IntPredicate::Ult => (bound.max.saturating_sub(1), false),
        IntPredicate::Ule => (bound.max, false),
        IntPredicate::Slt => (signed_bound.saturating_sub(1), true),
        IntPredicate::Sle => (signed_bound, true),
        _ => return None,
    };
    let never_negative = start.is_non_negative()
        && variable.step > 0
        && (func[variable.next].flags.contains(Flags::NSW)
            || max.max(start.max).saturating_add(variable.step as u64) <= greatest_signed);
    (!is_signed || never_negative).then_some(max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closed_forms_agree_with_counting() {
        let ty = Type::int(5);
        let mut answered = 0;
        for &predicate in IntPredicate::ALL {
            for (first, step, bound) in
                (0..32 * 32 * 32u64).map(|all| (all & 31, (all >> 5 & 31) as i64 - 16, all >> 10))
            {
                let Some(count) = steps_while(predicate, ty, first, step, bound) else { continue };
                let holds = |index: i64| predicate.holds(ty, (first as i64 + index * step) as u64 & 31, bound);
                assert_eq!(
                    (0..64).position(|index| !holds(index)),
                    Some(count as usize),
                    "{predicate:?} {first} {step} {bound}"
                );
                answered += usize::from(count > 1);
            }
        }
        assert!(answered > 10_000);
    }
}
