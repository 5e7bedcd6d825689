//! Takes addresses apart into a constant and multiples of values.
//!
//! An extension is moved down to the operands of a sum wherever flags or known bits show that the sum cannot wrap.
//! Each value is split once for each way of reading it, to a bounded depth and number of terms.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavec_base::{IdVec, Span};
use wavec_ir::{Flags, Function, Input, KnownBits, KnownBitsAnalysis, Loops, Op, Value};

use crate::address::variance::{Variation, Variations};

const MAX_DEPTH: u32 = 16;
const MAX_TERMS: usize = 10;
/// A value with a wider range than this will not fit a 32-bit offset once it is scaled.
const WIDEST_INDEX: u64 = 1 << 30;

/// How a value counts towards an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reading {
    /// It has 64 bits, as the address has.
    Whole,
    Signed,
    Unsigned,
    /// Only its low 32 bits count, as the address has no more.
    Low,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub value: Value,
    pub reading: Reading,
    pub factor: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    /// In order of their variation.
    pub terms: Span,
    pub constant: i64,
}

type Terms = SmallVec<[Term; 2 * MAX_TERMS]>;

#[derive(Default)]
pub struct Sums {
    pub known: KnownBitsAnalysis,
    pub variations: Variations,
    /// One of the instructions that read each special input.
    inputs: [Option<Value>; Input::ALL.len()],
    pool: Vec<Term>,
    sums: Vec<Sum>,
    /// For each reading, 1 more than an index into `sums`.
    memo: IdVec<Value, [u32; 4]>,
    /// The first address with each hash of terms.
    families: FxHashMap<u64, (Value, Span)>,
}

impl Sums {
    pub fn analyze(&mut self, func: &Function, loops: &Loops, context: &wavec_opt::Context) {
        self.known.compute(func, context.attributes);
        self.variations.compute(func, loops, context);
        self.inputs.fill(None);
        self.pool.clear();
        self.sums.clear();
        self.memo.clear();
        self.families.clear();
    }

    pub fn terms(&self, terms: Span) -> &[Term] {
        &self.pool[terms.range()]
    }

    pub fn variation(&self, term: &Term) -> Variation {
        self.variations.values[term.value]
    }

    pub fn joint_variation(&self, terms: Span) -> Variation {
        self.terms(terms).iter().fold(Variation::default(), |all, term| all.with(self.variation(term)))
    }

    /// The least and the greatest that a term's value is, before its factor, if they fit in 32 bits.
    pub fn range(&self, func: &Function, term: &Term) -> Option<(i64, i64)> {
        let known = self.known.of(term.value);
        match term.reading {
            _ if func.ty(term.value).is_pointer() => None,
            Reading::Signed | Reading::Whole if !known.is_non_negative() && known.fits_signed(32) => {
                Some(known.signed_range())
            }
            _ => known.fits_unsigned(32).then_some((0, known.max as i64)),
        }
    }

    /// Splits a scalar pointer of 32 or 64 bits. Also gives one address for all that differ from it by a constant.
    pub fn of_address(&mut self, func: &Function, pointer: Value) -> (Sum, Value) {
        if self.memo.len() < func.insts.len() {
            self.memo.resize(func.insts.len(), [0; 4]);
        }
        let reading = if func.ty(pointer).bits() == 64 { Reading::Whole } else { Reading::Low };
        let sum = self.split(func, pointer, reading, 0);
        let terms = &self.pool[sum.terms.range()];
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (terms, func.ty(pointer)));
        let &mut (first, first_terms) = self.families.entry(hash).or_insert((pointer, sum.terms));
        let is_kin = self.pool[first_terms.range()] == *terms && func.ty(first) == func.ty(pointer);
        (sum, if is_kin { first } else { pointer })
    }

    fn split(&mut self, func: &Function, value: Value, reading: Reading, depth: u32) -> Sum {
        if let Some(bits) = func.constant(value) {
            let constant = if reading == Reading::Unsigned { bits as i64 } else { func.ty(value).sign_extend(bits) };
            return Sum { terms: Span::default(), constant };
        }
        let value = if func.op(value) == Op::Input {
            *self.inputs[func[value].input() as usize].get_or_insert(value)
        } else {
            value
        };
        if let Some(index) = self.memo[value][reading as usize].checked_sub(1) {
            return self.sums[index as usize];
        }
        let opened = if depth < MAX_DEPTH { self.open(func, value, reading, depth + 1) } else { None };
        let mut sum = opened.unwrap_or_else(|| self.leaf(value, reading));
        if reading == Reading::Low {
            sum.constant = (sum.constant as i32).into();
        }
        self.sums.push(sum);
        self.memo[value][reading as usize] = self.sums.len() as u32;
        sum
    }

    fn leaf(&mut self, value: Value, reading: Reading) -> Sum {
        let is_unsigned = reading == Reading::Signed && self.known.of(value).is_non_negative();
        let term = Term { value, reading: if is_unsigned { Reading::Unsigned } else { reading }, factor: 1 };
        Sum { terms: Span::append(&mut self.pool, [term]), constant: 0 }
    }

    fn open(&mut self, func: &Function, value: Value, reading: Reading, depth: u32) -> Option<Sum> {
        let inst = &func[value];
        // What was made after the analysis is not known.
        if func.args(value).iter().any(|&arg| arg.index() >= self.variations.values.len() && func.op(arg) != Op::Const)
        {
            return None;
        }
        let (left, right) = match *func.args(value) {
            [from] => {
                return self.open_cast(func, value, from, reading).map(|inner| self.split(func, from, inner, depth));
            }
            [left, right] => (left, right),
            _ => return None,
        };
        let factor = match inst.op {
            Op::PtrAdd | Op::Add => 1,
            Op::Sub => -1,
            Op::Or | Op::Xor if inst.flags.contains(Flags::DISJOINT) || self.share_no_bits(left, right) => 1,
            Op::Shl => 1 << func.constant(right).filter(|&amount| amount + 1 < inst.ty.bits().into())?,
            Op::Mul => func.signed_constant(right).filter(|&factor| factor > 0 || reading != Reading::Unsigned)?,
            _ => return None,
        };
        let inner = self.reading_of_operands(func, value, reading, factor)?;
        let mut first = self.split(func, left, inner, depth);
        if matches!(inst.op, Op::Shl | Op::Mul) {
            return self.combine(Sum { terms: Span::default(), constant: 0 }, first, factor);
        }
        let second = self.split(func, right, inner, depth);
        if inst.op == Op::PtrAdd
            && !second.terms.is_empty()
            && reading == Reading::Whole
            && self.gains_nothing(func, first)
        {
            first = self.leaf(left, reading);
        }
        let sum = self.combine(first, second, factor)?;
        (inst.op == Op::PtrAdd || reading == Reading::Low || !self.gains_nothing(func, sum)).then_some(sum)
    }

    /// How to read the operand of a cast.
    fn open_cast(&self, func: &Function, value: Value, from: Value, reading: Reading) -> Option<Reading> {
        let (inst, source) = (&func[value], &func[from]);
        let is_positive_sum =
            inst.flags.contains(Flags::NON_NEGATIVE) && source.flags & (Flags::NSW | Flags::NUW) == Flags::NSW;
        match (inst.op, reading) {
            _ if !KnownBits::tracks(source.ty) => None,
            (Op::Copy, _) => Some(reading),
            (Op::Trunc | Op::ZExt | Op::SExt | Op::AnyExt, Reading::Low) => (source.ty.bits() >= 32).then_some(reading),
            (Op::Bitcast, Reading::Low) => source.ty.is_int().then_some(reading),
            // Narrower values are extended in their register first, whatever is done here.
            _ if source.ty.bits() != 32 => None,
            (Op::ZExt, _) => Some(if is_positive_sum { Reading::Signed } else { Reading::Unsigned }),
            (Op::SExt, Reading::Whole | Reading::Signed) => Some(Reading::Signed),
            _ => None,
        }
    }

    fn share_no_bits(&self, left: Value, right: Value) -> bool {
        self.known.of(left).possible() & self.known.of(right).possible() == 0
    }

    /// A reading under which the operation is exact, and that gives what `reading` does.
    fn reading_of_operands(&self, func: &Function, value: Value, reading: Reading, factor: i64) -> Option<Reading> {
        let inst = &func[value];
        if matches!(reading, Reading::Whole | Reading::Low) || matches!(inst.op, Op::Or | Op::Xor) {
            return Some(reading);
        }
        let is_exact = |reading: Reading| {
            let (flag, least) =
                if reading == Reading::Signed { (Flags::NSW, -1 << (inst.ty.bits() - 1)) } else { (Flags::NUW, 0) };
            inst.flags.contains(flag) || {
                let [(a, b), (c, d)] = [0, 1].map(|operand| {
                    let known = self.known.of(func.arg(value, operand));
                    let (low, high) = if reading == Reading::Signed {
                        known.signed_range()
                    } else {
                        (known.ones as i64, known.max as i64)
                    };
                    (i128::from(low), i128::from(high))
                });
                let ends = match inst.op {
                    Op::Add => [a + c, b + d],
                    Op::Sub => [a - d, b - c],
                    _ => [a, b].map(|end| end * i128::from(factor)),
                };
                ends.iter().all(|end| (least..=least + i128::from(inst.ty.mask())).contains(end))
            }
        };
        let other = if reading == Reading::Signed { Reading::Unsigned } else { Reading::Signed };
        let is_other_exact = || self.known.of(value).is_non_negative() && factor > 0 && is_exact(other);
        if is_exact(reading) { Some(reading) } else { is_other_exact().then_some(other) }
    }

    /// `first + second * factor`, unless it has too many terms.
    fn combine(&mut self, first: Sum, second: Sum, factor: i64) -> Option<Sum> {
        let constant = first.constant.wrapping_add(second.constant.wrapping_mul(factor));
        if second.terms.is_empty() || (first.terms.is_empty() && factor == 1) {
            return Some(Sum { terms: if second.terms.is_empty() { first.terms } else { second.terms }, constant });
        }
        let mut terms = Terms::from_slice(self.terms(first.terms));
        for term in self.terms(second.terms) {
            let (key, scaled) = (self.order(term), term.factor.wrapping_mul(factor));
            let place = terms.iter().position(|other| self.order(other) >= key).unwrap_or(terms.len());
            match terms.get_mut(place).filter(|twin| (twin.value, twin.reading) == (term.value, term.reading)) {
                Some(twin) => twin.factor = twin.factor.wrapping_add(scaled),
                None => terms.insert(place, Term { factor: scaled, ..*term }),
            }
        }
        let kept = terms.iter().copied().filter(|term| term.factor != 0);
        (terms.len() <= MAX_TERMS).then(|| Sum { terms: Span::append(&mut self.pool, kept), constant })
    }

    fn order(&self, term: &Term) -> (Variation, Value, Reading) {
        (self.variation(term), term.value, term.reading)
    }

    /// Whether a sum is best left whole: its wide terms would each take 64-bit arithmetic, and it has no constant,
    /// no part that could leave a loop, and no uniform part that could be kept from a narrow divergent one.
    fn gains_nothing(&self, func: &Function, sum: Sum) -> bool {
        let terms = self.terms(sum.terms);
        let (Some(first), Some(last)) = (terms.first(), terms.last()) else { return false };
        let joint = self.variation(last);
        if sum.constant != 0 || terms.len() == 1 || self.variation(first).level != joint.level {
            return false;
        }
        let is_narrow = |term: &Term| {
            let width = self
                .range(func, term)
                .and_then(|(low, high)| low.abs_diff(high).checked_mul(term.factor.unsigned_abs()));
            width.is_some_and(|width| width < WIDEST_INDEX)
        };
        terms.iter().any(|term| self.variation(term) == joint && !is_narrow(term))
    }
}
