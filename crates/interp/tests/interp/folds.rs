//! Every fold must refine the instruction that it replaces.
//!
//! An expression's operands are built without folding, and its root through the folding builder. Nothing here names a
//! fold, so a new one is covered by being added. What the analyses say of the root is checked on the way.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use wavec_interp::{Datum, Element, Evaluator};
use wavec_ir::{Attributes, Build, Builder, Flags, Inst, KnownBits, Op, Space, Traits, Type, Value, is_well_typed};

use crate::forms::{Form, edge_value, forms, is_exhaustive, product};

/// Parameters with at most this many combinations of values are tried on all of them.
const MAX_INPUTS: usize = 100;
const SAMPLED_INPUTS: usize = 12;
/// How often an expression is evaluated in search of the undefined values that explain a result.
const CHOICES: usize = 20_000;
/// How far apart two approximate results may be, in units of the last place.
const MAX_ULPS: u64 = 4;

/// An expression that folds in a new way is made again this often, with other constants, flags and immediates.
const VARIATIONS: usize = 10;

type Folder = fn(&mut Builder, Inst, &[Value]) -> Value;

struct Checker {
    builder: Builder,
    evaluator: Evaluator,
    rng: Rng,
    folder: Folder,
    /// Each parameter, with the values that it may have besides poison. None are listed if it may have any.
    params: Vec<(Value, Vec<u64>)>,
}

/// A root, and what the builder made of it.
struct Rewrite {
    before: Value,
    after: Value,
    has_folded: bool,
}

impl Checker {
    fn new(folder: Folder) -> Checker {
        let (builder, evaluator) = Default::default();
        Checker { builder, evaluator, rng: Rng::with_seed(1), folder, params: Vec::new() }
    }

    fn begin(&mut self) {
        self.builder.begin(&Attributes::default(), 0);
        self.params.clear();
    }

    fn param(&mut self, ty: Type, values: Vec<u64>) -> Value {
        let value = self.builder.number(Inst::new(Op::Param, ty).with_param_index(self.params.len()), &[]);
        if let Some(known) = values.iter().map(|&bits| KnownBits::exactly(ty, bits)).reduce(KnownBits::either) {
            self.builder.assume(value, known);
        }
        self.params.push((value, values));
        value
    }

    fn rewrite(&mut self, inst: Inst, args: &[Value]) -> Rewrite {
        let after = (self.folder)(&mut self.builder, inst, args);
        let func = &mut self.builder.func;
        let (new, new_args) = (func[after], func.args(after));
        let is_swapped = inst.traits().contains(Traits::COMMUTATIVE)
            && new_args.len() == args.len()
            && [new_args[1], new_args[0]] == args[..2]
            && new_args[2..] == args[2..];
        let is_same = (new.op, new.ty, new.payload(), new.flags) == (inst.op, inst.ty, inst.payload(), inst.flags)
            && (new_args == args || is_swapped);
        Rewrite { before: func.create(inst, args), after, has_folded: !is_same }
    }

    fn random_input(&mut self, index: usize) -> Datum {
        let (ty, values) = (self.builder.ty(self.params[index].0), &self.params[index].1);
        let mut element = || match self.rng.choice(values) {
            _ if self.rng.u8(..8) == 0 => Element::Poison,
            Some(&bits) => Element::exact(bits),
            None if ty.element_bits() == 128 => {
                let [low, high] = [(); 2].map(|()| u128::from(edge_value(&mut self.rng, ty)));
                Element::exact(high << 64 | low)
            }
            None => Element::exact(edge_value(&mut self.rng, ty)),
        };
        Datum { ty, elements: (0..ty.element_count()).map(|_| element()).collect() }
    }

    fn inputs(&mut self) -> Vec<Vec<Datum>> {
        let every_value = |(param, values): &(Value, Vec<u64>)| {
            let ty = Some(self.builder.ty(*param)).filter(|ty| ty.bits() <= 4 && !ty.is_vector())?;
            let allowed = (0..=ty.mask()).filter(|bits| values.is_empty() || values.contains(bits));
            Some(allowed.map(|bits| Datum::splat(ty, bits)).chain([Datum::poison(ty)]).collect::<Vec<_>>())
        };
        match self.params.iter().map(every_value).collect::<Option<Vec<_>>>() {
            Some(lists) if lists.iter().map(Vec::len).product::<usize>() <= MAX_INPUTS => product(&lists),
            _ => {
                (0..SAMPLED_INPUTS).map(|_| (0..self.params.len()).map(|it| self.random_input(it)).collect()).collect()
            }
        }
    }

    fn evaluate(&mut self, value: Value, inputs: &[Datum]) -> Datum {
        let func = &self.builder.func;
        let mut leaf = |value: Value| (func.op(value) == Op::Param).then(|| inputs[func[value].param_index()].clone());
        self.evaluator.expression(func, value, &mut leaf).unwrap()
    }

    fn show(&self, value: Value) -> String {
        let inst = self.builder.func[value];
        let args: String = self.builder.func.args(value).iter().map(|&arg| format!(" {}", self.show(arg))).collect();
        let flags: String = inst.flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase())).collect();
        let imm = inst.attribute().map(|attribute| format!(" {attribute:x?}")).unwrap_or_default();
        format!("({}{flags} {}{imm}{args})", inst.op.name(), inst.ty)
    }

    /// Whether flags let `before` round in another way, which may also overflow or underflow at another point.
    fn rounds_otherwise(&mut self, before: Value, inputs: &[Datum], expected: &Datum, actual: &Datum) -> bool {
        let Some(ours) = expected.to_u64().filter(|_| expected.is_approximate()) else { return false };
        let operands = self.builder.func.args(before).to_vec();
        !expected.ty.is_float()
            || expected.has_undefined_bits()
            || actual.to_u64().is_none_or(|theirs| ours.abs_diff(theirs) <= MAX_ULPS)
            || is_extreme(expected)
            || is_extreme(actual)
            || operands.iter().map(|&it| self.evaluate(it, inputs)).any(|it| it.is_approximate() && is_extreme(&it))
    }

    /// Whether each element of `actual` refines that of `before` for some values of its undefined bits.
    fn allows_for_some_choice(&mut self, before: Value, inputs: &[Datum], actual: &Datum) -> bool {
        let mut unexplained: Vec<usize> = (0..actual.elements.len()).collect();
        (0..CHOICES).any(|_| {
            let expected = self.evaluate(before, inputs);
            unexplained.retain(|&lane| !expected.elements[lane].allows(actual.ty.element(), &actual.elements[lane]));
            unexplained.is_empty()
        })
    }

    fn check(&mut self, &Rewrite { before, after, .. }: &Rewrite) -> Result<(), String> {
        let fail = |checker: &Checker, cause: String| {
            Err(format!("{}\n  became {}\n  {cause}", checker.show(before), checker.show(after)))
        };
        let func = &self.builder.func;
        if func.ty(before) != func.ty(after) || !func.placed_values().all(|value| is_well_typed(func, value)) {
            return fail(self, "which is ill-typed".into());
        }
        let is_well_defined = func.is_well_defined(before);
        // What a freeze chose counts as undefined too.
        let has_freeze = func.insts.iter().any(|inst| inst.op == Op::Freeze);
        let known = KnownBits::tracks(func.ty(before)).then(|| self.builder.known(before));
        for inputs in self.inputs() {
            let (expected, actual) = (self.evaluate(before, &inputs), self.evaluate(after, &inputs));
            if known.zip(expected.to_u64()).is_some_and(|(known, bits)| !known.admits(bits)) {
                return fail(self, format!("on {inputs:?} it is {expected:?}, against {known:?}"));
            }
            if is_well_defined && (expected.has_poison() || expected.has_undefined_bits() && !has_freeze) {
                return fail(self, format!("on {inputs:?} it is {expected:?}, yet counts as well defined"));
            }
            let is_allowed = expected.allows(&actual)
                || self.rounds_otherwise(before, &inputs, &expected, &actual)
                || self.allows_for_some_choice(before, &inputs, &actual);
            if !is_allowed {
                return fail(self, format!("on {inputs:?}, {expected:?} became {actual:?}"));
            }
        }
        Ok(())
    }
}

/// Whether it is a float that is zero, denormal or infinite.
fn is_extreme(datum: &Datum) -> bool {
    let class = Inst::new(Op::IsClass, Type::I1).with_classes(wavec_ir::FloatClasses::from_bits_retain(0x2f4));
    datum.ty.is_float() && Evaluator::default().evaluate(&class, &[datum]).unwrap().to_u64() == Some(1)
}

/// What an expression's leaves mostly are. Folds wait for several of a kind, which independent choices seldom give.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Constants,
    /// Values that the expression has used already.
    Shared,
    /// Parameters that are known to be extensions of their low halves.
    Extended,
}

/// Makes random expressions, and spends its time on the operations that turn out to have folds.
struct Search {
    checker: Checker,
    /// By the type of the result, then by operation.
    forms: HashMap<Type, Vec<Vec<Form>>>,
    folding: HashSet<(Op, Type)>,
    /// Chooses operations and types, and leaves the rest to the checker's generator.
    shape: Rng,
    style: Style,
}

impl Search {
    fn form(&mut self, ty: Type, user: Option<Op>) -> (Inst, Vec<Type>) {
        let (rng, groups) = (&mut self.shape, &self.forms[&ty]);
        let mut group = &groups[rng.usize(..groups.len())];
        for _ in 0..8 {
            if !self.folding.contains(&(group[0].inst.op, ty)) {
                group = &groups[rng.usize(..groups.len())];
            }
        }
        if rng.u8(..4) == 0 {
            group = groups.iter().find(|group| Some(group[0].inst.op) == user).unwrap_or(group);
        }
        let (types, rng) = (&group[rng.usize(..group.len())].operands, &mut self.checker.rng);
        let form = rng.choice(group.iter().filter(|form| form.operands == *types).collect::<Vec<_>>()).unwrap();
        let flags = [0, u16::MAX, rng.u16(..), rng.u16(..)][rng.usize(..4)];
        (form.inst.with_flags(form.flags() & Flags::from_bits_retain(flags)), form.operands.clone())
    }

    fn operands(&mut self, user: Op, types: &[Type], depth: u32) -> Vec<Value> {
        types.iter().enumerate().map(|(index, &ty)| self.operand(user, ty, depth, index == 0)).collect()
    }

    fn operand(&mut self, user: Op, ty: Type, depth: u32, is_first: bool) -> Value {
        let Checker { builder, rng, .. } = &mut self.checker;
        let (constants, reused) = match self.style {
            _ if is_first => (9, 16),
            Style::Constants => (65, 80),
            Style::Shared if depth == 0 => (10, 30),
            Style::Shared => (10, 90),
            Style::Extended => (25, 30),
        };
        let dice = self.shape.u8(..100);
        if dice < 4 {
            return builder.undef(ty);
        }
        if dice < constants && ty.element_bits() <= 64 {
            let is_twin = |&value: &Value| builder.func.op(value) == Op::Const && builder.ty(value) == ty;
            if let Some(twin) = builder.func.insts.ids().rfind(is_twin).filter(|_| rng.u8(..4) == 0) {
                return twin;
            }
            let lanes: Vec<_> =
                (0..ty.element_count()).map(|_| builder.constant(ty.element(), edge_value(rng, ty))).collect();
            return builder.vector(&lanes);
        }
        if dice < reused {
            let earlier: Vec<Value> = builder.func.insts.ids().filter(|&value| builder.ty(value) == ty).collect();
            if let Some(value) = rng.choice(earlier) {
                return value;
            }
        }
        if depth == 0 || self.shape.u8(..6) == 0 {
            let is_extended = self.style == Style::Extended;
            let count = if KnownBits::tracks(ty) && (is_extended || rng.u8(..4) == 0) { rng.usize(1..5) } else { 0 };
            let (part, is_signed) = (if is_extended { Type::int(ty.bits().div_ceil(2)) } else { ty }, rng.bool());
            let extend = |bits| if is_signed { part.sign_extend(bits) as u64 & ty.mask() } else { bits };
            let values = (0..count).map(|_| extend(edge_value(rng, part))).collect();
            return self.checker.param(ty, values);
        }
        let (inst, types) = self.form(ty, Some(user));
        let args = self.operands(inst.op, &types, depth - 1);
        self.checker.builder.number(inst, &args)
    }
}

/// Fails with the first fault among random expressions.
fn search(types: &[Type], folder: Folder, expressions: usize) -> Result<(), String> {
    let mut search = Search {
        checker: Checker::new(folder),
        forms: HashMap::new(),
        folding: HashSet::new(),
        shape: Rng::with_seed(0),
        style: Style::Constants,
    };
    let all = forms(types);
    for &ty in types {
        let of_type: Vec<Form> = all.iter().filter(|form| form.inst.ty == ty).cloned().collect();
        search.forms.insert(ty, of_type.chunk_by(|a, b| a.inst.op == b.inst.op).map(<[Form]>::to_vec).collect());
    }
    let mut seen = HashMap::new();
    let (mut fresh, mut repeated) = (0..expressions, Vec::new());
    while let Some(seed) = repeated.pop().or_else(|| fresh.next()) {
        search.checker.begin();
        search.shape.seed(seed as u64);
        search.style = [Style::Constants, Style::Constants, Style::Shared, Style::Extended][search.shape.usize(..4)];
        let (inst, operand_types) = search.form(types[seed % types.len()], None);
        let depth = search.shape.u32(..2) + u32::from(search.style != Style::Extended);
        let args = search.operands(inst.op, &operand_types, depth);
        let rewrite = search.checker.rewrite(inst, &args);
        let func = &search.checker.builder.func;
        if rewrite.has_folded && args.iter().any(|&arg| !matches!(func.op(arg), Op::Const | Op::Undef)) {
            search.folding.insert((inst.op, inst.ty));
        }
        // The more often a kind of rewrite has come up, the less often it is evaluated.
        let is_operand = args.iter().position(|&arg| arg == rewrite.after);
        let result = is_operand.is_none().then(|| func.op(rewrite.after));
        // A fold that gives neither a constant nor an operand has probably looked into its operands.
        let is_deep = rewrite.has_folded && result.is_some_and(|op| op != Op::Const);
        let inner = is_deep.then(|| func.op(args[0]));
        let has_undef = args.iter().any(|&arg| func.op(arg) == Op::Undef);
        let is_trivial = func.op(args[0]) == Op::Const || args.windows(2).any(|pair| pair[0] == pair[1]);
        let count =
            seen.entry((inst.op, rewrite.has_folded, is_operand, result, inner, has_undef, is_trivial)).or_insert(0);
        *count += 1;
        if is_deep && *count == 1 {
            repeated.extend([seed; VARIATIONS]);
        }
        let quota = 1 + expressions / if rewrite.has_folded && !is_trivial { 1000 } else { 10_000 };
        if search.checker.rng.usize(..*count) < quota {
            search.checker.check(&rewrite)?;
        }
    }
    Ok(())
}

#[track_caller]
fn check_random(types: &[Type]) {
    if let Err(fault) = search(types, Builder::emit, if is_exhaustive() { 500_000 } else { 10_000 }) {
        panic!("{fault}");
    }
}

const NARROW: [Type; 4] = [Type::I1, Type::int(2), Type::int(3), Type::int(4)];
const VECTORS: [Type; 8] =
    [Type::I1, Type::I16, Type::I32, Type::I64, Type::V2I16, Type::I16.vector(4), Type::V2I32, Type::I32.vector(4)];

#[test]
fn narrow_integers() {
    check_random(&NARROW);
}

#[test]
fn wide_integers() {
    check_random(&[Type::I1, Type::I8, Type::I32, Type::int(33), Type::I64, Type::I128]);
}

#[test]
fn floats() {
    check_random(&[Type::I1, Type::I64, Type::F16, Type::BF16, Type::F32, Type::F64]);
}

#[test]
fn vectors() {
    check_random(&VECTORS);
}

#[test]
fn vectors_of_bits_and_bytes() {
    let (bits, bytes) = (|lanes| Type::I1.vector(lanes), |lanes| Type::I8.vector(lanes));
    check_random(&[Type::I1, Type::int(2), Type::I8, Type::F16, bits(2), bits(8), bytes(2), bytes(3)]);
}

#[test]
fn pointers() {
    let spaces = [Space::FLAT, Space::GLOBAL, Space::LOCAL, Space::PRIVATE, Space::CONSTANT_32];
    check_random(&[&spaces.map(Type::pointer)[..], &[Type::I1, Type::I32, Type::I64]].concat());
}

/// An operand in the exhaustive search.
#[derive(Clone, Copy, PartialEq)]
enum Leaf {
    Param(usize),
    Constant(u64),
    Undef,
    Inner,
}

/// Every operation of up to two operands on every other, with all flags, constants and inputs. The quick run takes
/// the commonest shape, `(x op constant) op constant`, and a sample of the others.
#[test]
fn every_pair_of_narrow_operations() {
    let types = [Type::I1, Type::int(3)];
    let mut nodes: Vec<(Inst, Vec<(Type, Leaf)>)> = Vec::new();
    for form in forms(&types).iter().filter(|form| form.operands.len() <= 2) {
        let leaves = |&ty: &Type| {
            let constants = (0..=ty.mask()).map(Leaf::Constant);
            constants.chain([Leaf::Param(0), Leaf::Param(1), Leaf::Undef, Leaf::Inner]).map(|it| (ty, it)).collect()
        };
        let lists = product(&form.operands.iter().map(leaves).collect::<Vec<_>>());
        nodes.extend(form.flagged().flat_map(|inst| lists.iter().map(move |list| (inst, list.clone()))));
    }
    let has = |operands: &[(Type, Leaf)], leaf: Leaf| operands.iter().any(|operand| operand.1 == leaf);
    let (outers, plain): (Vec<_>, Vec<_>) = nodes.iter().partition(|node| has(&node.1, Leaf::Inner));
    let inners: Vec<_> = plain.iter().filter(|node| has(&node.1, Leaf::Param(0))).collect();

    let mut checker = Checker::new(Builder::emit);
    let operands = |checker: &mut Checker, leaves: &[(Type, Leaf)], inner: Option<Value>| -> Vec<Value> {
        let operand = |&(ty, leaf): &(Type, Leaf)| match leaf {
            Leaf::Param(index) => {
                let of_type =
                    checker.params.iter().map(|it| it.0).filter(|&it| checker.builder.ty(it) == ty).nth(index);
                of_type.unwrap_or_else(|| checker.param(ty, Vec::new()))
            }
            Leaf::Constant(bits) => checker.builder.constant(ty, bits),
            Leaf::Undef => checker.builder.undef(ty),
            Leaf::Inner => inner.unwrap(),
        };
        leaves.iter().map(operand).collect()
    };
    let (is_whole, mut folding) = (is_exhaustive(), HashSet::new());
    for (index, (inst, leaves)) in plain.iter().enumerate() {
        checker.begin();
        let args = operands(&mut checker, leaves, None);
        let rewrite = checker.rewrite(*inst, &args);
        if rewrite.has_folded && has(leaves, Leaf::Param(0)) {
            folding.insert(inst.op);
        }
        if is_whole || index % 13 == 0 {
            checker.check(&rewrite).unwrap_or_else(|fault| panic!("{fault}"));
        }
    }
    let is_link = |(inst, leaves): &(Inst, Vec<(Type, Leaf)>)| {
        matches!(leaves[..], [(ty, _), (_, Leaf::Constant(_))] if ty != Type::I1 && ty == inst.ty)
            && inst.flags.is_empty()
            && folding.contains(&inst.op)
    };
    let inner_links: Vec<bool> = inners.iter().map(|inner| is_link(inner)).collect();
    let mut count = 0;
    for outer in outers {
        let is_outer_link = is_link(outer);
        for (inner, &is_inner_link) in inners.iter().zip(&inner_links) {
            count += 1;
            let is_tried = is_outer_link && is_inner_link || count % 997 == 0 || is_whole;
            if !is_tried || outer.1.iter().any(|&(ty, leaf)| leaf == Leaf::Inner && ty != inner.0.ty) {
                continue;
            }
            checker.begin();
            let args = operands(&mut checker, &inner.1, None);
            let value = checker.builder.number(inner.0, &args);
            let args = operands(&mut checker, &outer.1, Some(value));
            let rewrite = checker.rewrite(outer.0, &args);
            if rewrite.has_folded {
                checker.check(&rewrite).unwrap_or_else(|fault| panic!("{fault}"));
            }
        }
    }
}

#[track_caller]
fn assert_caught(types: &[Type], op: Op, folder: Folder) {
    let fault = search(types, folder, 500_000).unwrap_err();
    assert!(fault.starts_with(&format!("({}", op.name())), "{fault}");
}

#[test]
fn a_fold_that_keeps_a_flag_is_caught() {
    assert_caught(&NARROW, Op::Sub, |builder, inst, args| match (inst.op, args) {
        (Op::Sub, &[left, right]) if let Some(bits) = builder.func.constant(right) => {
            let opposite = builder.constant(inst.ty, bits.wrapping_neg());
            builder.binary_flagged(Op::Add, inst.flags & Flags::NSW, left, opposite)
        }
        _ => builder.emit(inst, args),
    });
}

#[test]
fn a_fold_that_puts_poison_for_undef_is_caught() {
    assert_caught(&VECTORS, Op::Select, |builder, inst, args| match (inst.op, args) {
        (Op::Select, &[_, if_true, if_false]) if builder.func.op(if_false) == Op::Undef => if_true,
        _ => builder.emit(inst, args),
    });
}

#[test]
fn a_fold_that_forgets_negative_zero_is_caught() {
    assert_caught(&[Type::I1, Type::F32], Op::FAdd, |builder, inst, args| match (inst.op, args) {
        (Op::FAdd, &[left, right]) if builder.func.constant(right) == Some(0) => left,
        _ => builder.emit(inst, args),
    });
}

/// Builds an expression, folds its root and checks that.
#[track_caller]
fn check_case(build: impl FnOnce(&mut Checker) -> (Inst, Vec<Value>)) {
    let mut checker = Checker::new(Builder::emit);
    checker.begin();
    let (inst, args) = build(&mut checker);
    let rewrite = checker.rewrite(inst, &args);
    (0..20).try_for_each(|_| checker.check(&rewrite)).unwrap();
}

#[test]
fn an_undefined_lane_does_not_become_poison() {
    check_case(|checker| {
        let (vector, hole) = (checker.param(Type::V2I32, Vec::new()), checker.builder.undef(Type::I32));
        (Inst::new(Op::Vector, Type::V2I32), vec![checker.builder.extract(vector, 0, 1), hole])
    });
}

#[test]
fn a_true_bit_keeps_hiding_poison() {
    let or = Inst::new(Op::Or, Type::I1);
    check_case(|checker| (or, vec![checker.param(Type::I1, vec![1]), checker.param(Type::I1, Vec::new())]));
    check_case(|checker| {
        let [a, b] = [(); 2].map(|()| checker.param(Type::I1, Vec::new()));
        (or, vec![checker.builder.binary_flagged(Op::Or, Flags::DISJOINT, a, b), a])
    });
}

#[test]
fn offsets_whose_sum_overflows_are_not_in_bounds() {
    check_case(|checker| {
        let add = Inst::new(Op::PtrAdd, Type::pointer(Space::LOCAL)).with_flags(Flags::IN_BOUNDS);
        let (base, offset) = (checker.param(add.ty, vec![0, 1]), checker.builder.i32(i32::MAX as u32));
        (add, vec![checker.builder.emit(add, &[base, offset]), offset])
    });
}
