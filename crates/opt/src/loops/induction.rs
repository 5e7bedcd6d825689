//! Counters: phis that change by a constant in each iteration. They give a loop's trip count, and get their bounds
//! from it. O(1) for each phi.

use wavec_ir::{Block, Flags, Function, IntPredicate, KnownBits, Op, Type, Value};

/// A counter that is shifted or multiplied ends within this many iterations, or never.
const MAX_SIMULATED: u64 = 64;

#[derive(Clone, Copy)]
pub struct Counter {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub step: i64,
}

impl Counter {
    pub fn of(func: &Function, phi: Value) -> Option<Counter> {
        let [start, next] = func.matches(phi, Op::Phi)?;
        let (inner, step) = func.with_constant(next, Op::Add)?;
        (inner == phi).then(|| Counter { phi, start, next, step: func.ty(phi).sign_extend(step) })
    }
}

/// The comparison in a latch: the loop goes on while `predicate` holds between `left` and `right`.
#[derive(Clone, Copy)]
pub struct Test {
    pub predicate: IntPredicate,
    pub left: Value,
    pub right: Value,
}

impl Test {
    pub fn of(func: &Function, header: Block) -> Option<Test> {
        let [_, latch] = func[header].preds[..] else { return None };
        let [condition] = func.matches(func.terminator(latch), Op::Branch)?;
        let [left, right] = func.matches(condition, Op::ICmp)?;
        let predicate = func[condition].int_predicate();
        let predicate = if func[latch].succs[0] == header { predicate } else { predicate.inverse() };
        KnownBits::tracks(func.ty(left)).then_some(Test { predicate, left, right })
    }
}

/// How often the header runs, unless the loop is left before its latch.
pub fn trip_count(func: &Function, header: Block) -> Option<u64> {
    let Test { predicate, left, right } = Test::of(func, header)?;
    let (ty, bound) = (func.ty(left), func.constant(right)?);
    let tested = func.matches(left, Op::Trunc).map_or(left, |[wide]| wide);
    let (phi, ahead) = func.with_constant(tested, Op::Add).unwrap_or((tested, 0));
    let is_own = |phi: Value| func[header].phis.contains(&phi);
    if let Some(counter) = Counter::of(func, phi).filter(|_| is_own(phi)) {
        let first = func.constant(counter.start)?.wrapping_add(ahead);
        return steps_while(predicate, ty, first, counter.step, bound)?.checked_add(1);
    }
    let (phi, amount) = func.with_constant(left, func.op(left)).filter(|&(phi, _)| is_own(phi))?;
    let [start, _] = func.matches(phi, Op::Phi).filter(|&[_, next]| next == left)?;
    let mut value = func.constant(start)?;
    for trips in 1..=MAX_SIMULATED {
        value = func.op(left).evaluate(ty, [value, amount, 0])? & ty.mask();
        if !predicate.holds(ty, value, bound) {
            return Some(trips);
        }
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

/// Writes into each counter of a loop the values that it has in every `stride`th iteration.
pub fn bound_counters(
    func: &mut Function,
    header: Block,
    trips: Option<u64>,
    stride: u64,
    mut known: impl FnMut(&Function, Value) -> KnownBits,
) {
    let test = Test::of(func, header);
    for index in 0..func[header].phis.len() {
        let phi = func[header].phis[index];
        let Some(counter) = Counter::of(func, phi).filter(|_| KnownBits::tracks(func.ty(phi))) else { continue };
        let (ty, start) = (func.ty(phi), known(func, counter.start));
        let travel = trips.and_then(|trips| (trips - stride).checked_mul(counter.step.unsigned_abs()));
        let counted = travel.and_then(|travel| match counter.step > 0 {
            true => start.max.checked_add(travel).filter(|&max| max <= ty.mask()),
            false => (start.ones >= travel).then_some(start.max),
        });
        let tested =
            test.filter(|_| counted.is_none()).and_then(|test| greatest_by_test(func, counter, test, &mut known));
        let stays_positive =
            counter.step > 0 && start.is_non_negative() && func[counter.next].flags.contains(Flags::NSW);
        let max = counted.or(tested.map(|max| max.max(start.max))).unwrap_or(u64::MAX);
        let max = if stays_positive { max.min(ty.mask() >> 1) } else { max };
        let zeros = start.trailing_zeros().min(stride.wrapping_mul(counter.step as u64).trailing_zeros());
        let before = KnownBits::of_phi(&func[phi]);
        let bounds = KnownBits::bounded(ty, max.min(before.max), zeros.max(before.trailing_zeros())).phi_bounds();
        func[phi].set_phi_bounds(bounds);
    }
}

/// The most that a counter can be when it comes round again, given the test that it has passed.
fn greatest_by_test(
    func: &Function,
    counter: Counter,
    test: Test,
    known: &mut impl FnMut(&Function, Value) -> KnownBits,
) -> Option<u64> {
    let (predicate, bound) = match test {
        _ if test.left == counter.next => (test.predicate, test.right),
        _ if test.right == counter.next => (test.predicate.swapped(), test.left),
        _ => return None,
    };
    let (start, bound) = (known(func, counter.start), known(func, bound));
    let greatest_signed = func.ty(counter.phi).mask() >> 1;
    let signed_bound = u64::try_from(bound.signed_range().1).unwrap_or(0);
    let (max, is_signed) = match predicate {
        IntPredicate::Ult => (bound.max.saturating_sub(1), false),
        IntPredicate::Ule => (bound.max, false),
        IntPredicate::Slt => (signed_bound.saturating_sub(1), true),
        IntPredicate::Sle => (signed_bound, true),
        _ => return None,
    };
    let never_negative = start.is_non_negative()
        && counter.step > 0
        && (func[counter.next].flags.contains(Flags::NSW)
            || max.max(start.max).saturating_add(counter.step as u64) <= greatest_signed);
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
