//! Each rule of the known bits, on all that can be known of narrow operands. `folds` tries them at full width.

use wavec_interp::{Datum, Evaluator};
use wavec_ir::{Attributes, Builder, Inst, IntPredicate, KnownBits, Op, Type};

use crate::forms::{Form, forms, is_exhaustive, product};

/// Each form is tried on this many combinations of facts, unless the search is exhaustive.
const SAMPLE: usize = 100;

/// What is known of a value, and the values that agree with it.
type Fact = (KnownBits, Vec<u64>);

/// All that can be known of a set of values, and the looser facts that a bound alone gives.
fn facts(ty: Type) -> Vec<Fact> {
    let mut all: Vec<KnownBits> = Vec::new();
    let exact = || (0..=ty.mask()).map(|bits| KnownBits::exactly(ty, bits));
    let bounds = (0..=ty.mask()).flat_map(|max| (0..ty.bits()).map(move |zeros| KnownBits::bounded(ty, max, zeros)));
    let mut pending: Vec<KnownBits> = exact().chain(bounds).collect();
    while let Some(known) = pending.pop() {
        if !all.contains(&known) {
            all.push(known);
            pending.extend(exact().map(|other| known.either(other)));
        }
    }
    all.into_iter().map(|known| (known, (0..=ty.mask()).filter(|&bits| known.admits(bits)).collect())).collect()
}

/// The first result of `form` that contradicts what `rule` knows of it.
fn contradiction(form: &Form, facts: &[&[Fact]], rule: impl Fn(&mut Builder, &[&Fact]) -> KnownBits) -> Option<String> {
    let (mut builder, mut evaluator, mut rng) = (Builder::default(), Evaluator::default(), fastrand::Rng::with_seed(1));
    // Flags only add poison, so the form without them has the most results.
    let mut results = std::collections::HashMap::new();
    let total: usize = facts.iter().map(|list| list.len()).product();
    let tries = if is_exhaustive() && form.operands.len() <= 2 { total } else { total.min(SAMPLE) };
    for index in 0..tries {
        let mut rest = if tries == total { index } else { rng.usize(..total) };
        let pick = |list: &&[Fact]| {
            let index = rest % list.len();
            rest /= list.len();
            index
        };
        let picks: Vec<usize> = facts.iter().map(pick).collect();
        let chosen: Vec<&Fact> = facts.iter().zip(picks).map(|(list, index)| &list[index]).collect();
        let known = rule(&mut builder, &chosen);
        if known == KnownBits::any(form.inst.ty) {
            continue;
        }
        for values in product(&chosen.iter().map(|fact| fact.1.clone()).collect::<Vec<_>>()) {
            let result = results.entry(values.clone()).or_insert_with(|| {
                let args: Vec<_> = form.operands.iter().zip(&values).map(|(&ty, &it)| Datum::splat(ty, it)).collect();
                let result = evaluator.evaluate(&form.inst, &args.iter().collect::<Vec<_>>()).unwrap();
                let open = result.elements[0].bits().map_or(0, |bits| u64::try_from(&bits.undefined).unwrap());
                result.to_u64().map(|bits| [bits & !open, bits | open])
            });
            if let Some(bits) = result.iter().flatten().find(|&&bits| !known.admits(bits)) {
                return Some(format!("{:?} of {values:?} is {bits}, but {chosen:?} gave {known:?}", form.inst.op));
            }
        }
    }
    None
}

fn derive(builder: &mut Builder, form: &Form, facts: &[&Fact]) -> KnownBits {
    builder.begin(&Attributes::default(), 0);
    let param = |(index, (&ty, fact)): (usize, (&Type, &&Fact))| {
        let value = builder.number(Inst::new(Op::Param, ty).with_param_index(index), &[]);
        builder.assume(value, fact.0);
        value
    };
    let args: Vec<_> = form.operands.iter().zip(facts).enumerate().map(param).collect();
    let value = builder.number(form.inst, &args);
    builder.known(value)
}

#[test]
fn every_rule_holds_at_small_widths() {
    let types = [1, 2, 3, 4].map(Type::int);
    let all = types.map(facts);
    for form in forms(&types) {
        let facts: Vec<&[Fact]> = form.operands.iter().map(|ty| &all[ty.bits() as usize - 1][..]).collect();
        assert_eq!(contradiction(&form, &facts, |builder, facts| derive(builder, &form, facts)), None);
    }
}

#[test]
fn a_wrong_rule_is_caught() {
    let ty = Type::int(3);
    let (form, facts) = (Form { inst: Inst::new(Op::Add, ty), operands: vec![ty; 2] }, facts(ty));
    let forgets_carries = |_: &mut Builder, facts: &[&Fact]| facts[0].0.either(facts[1].0);
    assert!(contradiction(&form, &[&facts, &facts], forgets_carries).is_some());
}

#[test]
fn what_follows_from_a_fact_holds() {
    let ty = Type::int(if is_exhaustive() { 4 } else { 3 });
    let facts = facts(ty);
    for (known, values) in &facts {
        let as_phi = KnownBits::of_phi(&Inst::new(Op::Phi, ty).with_phi_bounds(known.phi_bounds()));
        for &bits in values {
            let (signed, (least, most)) = (ty.sign_extend(bits), known.signed_range());
            assert!(as_phi.admits(bits) && (least..=most).contains(&signed), "{known:?} {bits}");
            assert!(known.constant().is_none_or(|only| only == bits));
            for width in 1..=ty.bits() {
                assert!(!known.fits_unsigned(width) || bits >> width == 0);
                assert!(!known.fits_signed(width) || Type::int(width).sign_extend(bits) == signed);
            }
        }
        for ((other, others), &predicate) in facts.iter().flat_map(|it| IntPredicate::ALL.iter().map(move |p| (it, p)))
        {
            if let Some(outcome) = known.compare(predicate, *other) {
                let always = values.iter().all(|&a| others.iter().all(|&b| predicate.holds(ty, a, b) == outcome));
                assert!(always, "{known:?} {predicate:?} {other:?}");
            }
        }
    }
}
