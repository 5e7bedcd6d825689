//! Strength reduction: the product of a counter and an invariant becomes a counter of its own.
//!
//! Only slow multiplications are worth the registers: those of 64 bits, and those in the vector unit that are too wide
//! for its 24-bit multiplier. It runs after hoisting, which has put the invariants in front of their loops. Linear.

use smallvec::SmallVec;
use wavec_base::IdVec;
use wavec_ir::{Attributes, Block, Flags, Function, Inst, Known, KnownBits, Loop, Loops, Op, Type, Value};

use super::counters::Counter;
use crate::edit::{at_end, make_copy};
use crate::variation::Variations;

/// Each takes registers for itself and for its step.
const MOST_PER_LOOP: usize = 4;
const FAST_MULTIPLIER_BITS: u32 = 24;

/// `extend(counter) * factor + addend`, which `value` computes.
struct Product {
    value: Value,
    header: Block,
    counter: Counter,
    extend: Option<Op>,
    factor: Value,
    addend: Option<Value>,
}

#[derive(Default)]
pub struct Reduction {
    products: Vec<Product>,
    homes: IdVec<Value, Block>,
    known: KnownBits,
}

impl Reduction {
    /// Returns whether anything changed, which leaves dead code. `uses` counts the operands that name a value.
    pub fn run(
        &mut self,
        func: &mut Function,
        attributes: &Attributes,
        loops: &Loops,
        variations: &Variations,
        uses: impl Fn(Value) -> u32,
    ) -> bool {
        self.homes.clear();
        for id in loops.ids().filter(|&id| loops[id].is_innermost) {
            self.find_products(func, loops, id, variations, &uses);
        }
        if self.products.is_empty() {
            return false;
        }
        self.known.compute(func, attributes);
        let mut changed = false;
        for product in self.products.drain(..) {
            let is_narrow = |value| self.known.of(value).fits_signed(FAST_MULTIPLIER_BITS);
            if func.ty(product.value) == Type::I64 || !(is_narrow(product.counter.phi) && is_narrow(product.factor)) {
                product.reduce(func, self.known.of(product.value).phi_immediate());
                changed = true;
            }
        }
        changed
    }

    /// Looks in the header and the latch, which run in every iteration.
    fn find_products(
        &mut self,
        func: &Function,
        loops: &Loops,
        id: Loop,
        variations: &Variations,
        uses: impl Fn(Value) -> u32,
    ) {
        let header = loops[id].header;
        let [_, latch] = func[header].preds[..] else { return };
        let mut found = SmallVec::<[Product; MOST_PER_LOOP]>::new();
        for &value in [header, latch].iter().take(1 + usize::from(latch != header)).flat_map(|&it| &func[it].insts) {
            let (op, ty) = (func.op(value), func.ty(value));
            let is_candidate = match op {
                Op::Mul => ty == Type::I64 || (ty == Type::I32 && variations.values[value].is_divergent),
                _ => op == Op::Add && !found.is_empty(),
            };
            let Some([left, right]) = is_candidate.then(|| func.matches(value, op)).flatten() else { continue };
            if self.homes.is_empty() {
                func.find_homes(&mut self.homes);
            }
            let is_invariant = |&(_, other): &(Value, Value)| !loops.contains(id, self.homes[other]);
            let Some((varying, invariant)) = [(left, right), (right, left)].into_iter().find(is_invariant) else {
                continue;
            };
            if op == Op::Add {
                let is_bare = |product: &&mut Product| product.value == varying && product.addend.is_none();
                if let Some(product) = found.iter_mut().find(is_bare).filter(|_| uses(varying) == 1) {
                    (product.value, product.addend) = (value, Some(invariant));
                }
            } else if let Some((counter, extend)) = extended_counter(func, varying)
                && self.homes[counter.phi] == header
                && found.len() < MOST_PER_LOOP
            {
                found.push(Product { value, header, counter, extend, factor: invariant, addend: None });
            }
        }
        self.products.extend(found);
    }
}

/// The counter that a value is, or extends. An extended one must not wrap.
fn extended_counter(func: &Function, value: Value) -> Option<(Counter, Option<Op>)> {
    let extend = func.op(value);
    if !matches!(extend, Op::SExt | Op::ZExt) {
        return Some((Counter::of(func, value)?, None));
    }
    let counter = Counter::of(func, func.arg(value, 0))?;
    let promises = |flag| func[counter.next].flags.contains(flag);
    let reads_as_signed = extend == Op::SExt || Known::of_phi(&func[counter.phi]).is_non_negative();
    let never_wraps =
        (reads_as_signed && promises(Flags::NSW)) || (extend == Op::ZExt && counter.step > 0 && promises(Flags::NUW));
    never_wraps.then_some((counter, Some(extend)))
}

impl Product {
    /// `bounds` is the new phi's immediate.
    fn reduce(&self, func: &mut Function, bounds: u64) {
        let (ty, [preheader, latch]) = (func.ty(self.value), [0, 1].map(|edge| func[self.header].preds[edge]));
        let (start, step) = at_end(func, preheader, |cursor| {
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
        let phi = func.append(self.header, Inst::new(Op::Phi, ty).with_imm(bounds).at(func[self.value].pos), &[]);
        let next = at_end(func, latch, |cursor| cursor.op(Op::Add, ty, &[phi, step]));
        func.set_args(phi, &[start, next]);
        make_copy(func, self.value, phi);
    }
}
