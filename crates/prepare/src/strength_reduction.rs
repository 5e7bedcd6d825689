//! Strength reduction: the product of a counter and an invariant becomes a counter of its own.
//!
//! Only slow multiplications are worth the registers: those of 64 bits, and those in the vector unit that are too wide
//! for its 24-bit multiplier. It runs after hoisting, which has put the invariants in front of their loops. Linear.

use smallvec::SmallVec;
use wavec_ir::{
    Analyses, Attributes, Block, Build, Flags, Function, Inst, KnownBits, Loop, Op, PhiBounds, Type, Value,
};
use wavec_opt::loops::induction::InductionVariable;

use crate::address::variability::VariabilityEstimate;

/// Each takes registers for itself and for its step.
const MAX_PER_LOOP: usize = 4;
const FAST_MULTIPLIER_BITS: u32 = 24;

/// `extend(counter) * factor + addend`, which `value` computes.
struct Product {
    value: Value,
    header: Block,
    counter: InductionVariable,
    extend: Option<Op>,
    factor: Value,
    addend: Option<Value>,
}

#[derive(Default)]
pub struct StrengthReduction {
    products: Vec<Product>,
}

impl StrengthReduction {
    /// Returns whether anything changed, which leaves dead code.
    pub fn run(
        &mut self,
        func: &mut Function,
        analyses: &Analyses,
        attributes: &Attributes,
        variability: &VariabilityEstimate,
    ) -> bool {
        let loops = analyses.loops(func);
        for id in loops.ids().filter(|&id| loops[id].is_innermost) {
            self.find_products(func, analyses, id, variability);
        }
        if self.products.is_empty() {
            return false;
        }
        let known = analyses.known_bits(func, attributes);
        let mut changed = false;
        for product in self.products.drain(..) {
            let is_narrow = |value| known.of(value).fits_signed(FAST_MULTIPLIER_BITS);
            if func.ty(product.value) == Type::I64 || !(is_narrow(product.counter.phi) && is_narrow(product.factor)) {
                product.reduce(func, known.of(product.value).phi_bounds());
                changed = true;
            }
        }
        changed
    }

    /// Looks in the header and the latch, which run in every iteration.
    fn find_products(&mut self, func: &Function, analyses: &Analyses, id: Loop, variability: &VariabilityEstimate) {
        let loops = analyses.loops(func);
        let header = loops[id].header;
        let [_, latch] = func[header].preds[..] else { return };
        let mut found = SmallVec::<[Product; MAX_PER_LOOP]>::new();
        for &value in [header, latch].iter().take(1 + usize::from(latch != header)).flat_map(|&it| &func[it].insts) {
            let (op, ty) = (func.op(value), func.ty(value));
            let is_candidate = match op {
                Op::Mul => ty == Type::I64 || (ty == Type::I32 && variability.values[value].is_divergent),
                _ => op == Op::Add && !found.is_empty(),
            };
            if !is_candidate {
                continue;
            }
            let Some([left, right]) = func.matches(value, op) else { continue };
            let def_blocks = analyses.def_blocks(func);
            let is_invariant = |&(_, other): &(Value, Value)| !loops.contains(id, def_blocks[other]);
            let Some((varying, invariant)) = [(left, right), (right, left)].into_iter().find(is_invariant) else {
                continue;
            };
            if op == Op::Add {
                let is_bare = |product: &&mut Product| product.value == varying && product.addend.is_none();
                if let Some(product) = found.iter_mut().find(is_bare)
                    && analyses.use_counts(func)[varying] == 1
                {
                    (product.value, product.addend) = (value, Some(invariant));
                }
            } else if let Some((counter, extend)) = extended_counter(func, varying)
                && def_blocks[counter.phi] == header
                && found.len() < MAX_PER_LOOP
            {
                found.push(Product { value, header, counter, extend, factor: invariant, addend: None });
            }
        }
        self.products.extend(found);
    }
}

/// The counter that a value is, or extends. An extended one must not wrap.
fn extended_counter(func: &Function, value: Value) -> Option<(InductionVariable, Option<Op>)> {
    let extend = func.op(value);
    if !matches!(extend, Op::SExt | Op::ZExt) {
        return Some((InductionVariable::of(func, value)?, None));
    }
    let counter = InductionVariable::of(func, func.arg(value, 0))?;
    let promises = |flag| func[counter.next].flags.contains(flag);
    let reads_as_signed = extend == Op::SExt || KnownBits::of_phi(&func[counter.phi]).is_non_negative();
    let never_wraps =
        (reads_as_signed && promises(Flags::NSW)) || (extend == Op::ZExt && counter.step > 0 && promises(Flags::NUW));
    never_wraps.then_some((counter, Some(extend)))
}

impl Product {
    fn reduce(&self, func: &mut Function, bounds: Option<PhiBounds>) {
        let (ty, [preheader, latch]) = (func.ty(self.value), [0, 1].map(|edge| func[self.header].preds[edge]));
        let (start, step) = func.edit_end(preheader, |cursor| {
            let first = self.extend.map_or(self.counter.start, |extend| cursor.op(extend, ty, &[self.counter.start]));
            let product = match cursor.func.constant(self.counter.start) {
                Some(0) => None,
                _ => Some(cursor.op(Op::Mul, ty, &[first, self.factor])),
            };
            let start = product.into_iter().chain(self.addend).reduce(|a, b| cursor.op(Op::Add, ty, &[a, b]));
            let step = match (cursor.func.constant(self.factor), self.counter.step as u64) {
                (_, 1) => self.factor,
                (Some(factor), step) => cursor.constant(ty, factor.wrapping_mul(step)),
                (None, step) => cursor.binary_imm(Op::Mul, self.factor, step),
            };
            (start.unwrap_or_else(|| cursor.constant(ty, 0)), step)
        });
        let phi =
            func.append(self.header, Inst::new(Op::Phi, ty).with_phi_bounds(bounds).at(func[self.value].pos), &[]);
        let next = func.edit_end(latch, |cursor| cursor.op(Op::Add, ty, &[phi, step]));
        func.set_args(phi, &[start, next]);
        func.replace_with_copy(self.value, phi);
    }
}
