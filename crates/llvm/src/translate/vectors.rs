//! Operations on the elements of vectors.

use smallvec::SmallVec;
use wavec_base::{Result, bail};
use wavec_ir::{Flags, Inst, Op, Type, Value};

use super::values::Values;
use super::{ConstId, Operand, Translator, Ty, UNDEFINED_ELEMENT};

/// The index operand of `extractelement` or `insertelement`.
enum ElementIndex {
    Fixed(u32),
    OutOfRange,
    Variable(Value),
}

/// Consecutive elements that a shuffle takes from one operand.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    /// `None` if the elements are undefined.
    source: Option<Value>,
    first: u32,
    length: u32,
}

impl Translator<'_> {
    pub(super) fn vector(&self, operand: Operand) -> Result<(Value, Type)> {
        match operand.ty.leaf() {
            Some(ty) if operand.ty.is_vector() => Ok((operand.value(), ty)),
            _ => Err(self.wrong_type("a vector", operand.ty)),
        }
    }

    #[inline]
    fn element_index(&mut self, vector: Type, index: Operand) -> Result<ElementIndex> {
        let index = self.one_integer(index)?;
        Ok(match self.func.constant(index) {
            Some(position) if position < vector.element_count().into() => ElementIndex::Fixed(position as u32),
            Some(_) => ElementIndex::OutOfRange,
            None if !vector.is_vector() => ElementIndex::Fixed(0),
            None => ElementIndex::Variable(self.resize(Op::ZExt, Type::I32, index)),
        })
    }

    /// `count` elements from `first` up.
    #[inline]
    pub(super) fn extract(&mut self, vector: Value, first: u32, count: u32) -> Value {
        let ty = self.func.ty(vector);
        if count == ty.element_count() {
            return vector;
        }
        self.emit(Inst::new(Op::Extract, ty.vector(count)).with_element_index(first), &[vector])
    }

    /// One element of an operand that is known to be a vector.
    pub(super) fn element(&mut self, vector: Operand, index: u32) -> Operand {
        let element = self.extract(vector.value(), index, 1);
        Operand::leaf(Ty::Leaf(self.func.ty(element)), element)
    }

    pub(super) fn join(&mut self, ty: Type, pieces: &[Value]) -> Value {
        if let [only] = *pieces { only } else { self.op(Op::Vector, ty, pieces) }
    }

    pub fn extract_element(&mut self, vector: Operand, index: Operand) -> Result<Operand> {
        let (value, ty) = self.vector(vector)?;
        let result = match self.element_index(ty, index)? {
            ElementIndex::Fixed(position) => self.extract(value, position, 1),
            ElementIndex::OutOfRange => self.floating(Inst::new(Op::Undef, ty.element())),
            ElementIndex::Variable(position) => self.op(Op::ExtractAt, ty.element(), &[value, position]),
        };
        Ok(Operand::leaf(Ty::Leaf(ty.element()), result))
    }

    pub fn insert_element(&mut self, vector: Operand, element: Operand, index: Operand) -> Result<Operand> {
        let (value, ty) = self.vector(vector)?;
        self.expect_type(Ty::Leaf(ty.element()), element.ty)?;
        let element = element.value();
        let result = match self.element_index(ty, index)? {
            ElementIndex::Fixed(_) if !ty.is_vector() => element,
            ElementIndex::Fixed(position) => {
                self.emit(Inst::new(Op::Insert, ty).with_element_index(position), &[value, element])
            }
            ElementIndex::OutOfRange => self.floating(Inst::new(Op::Undef, ty)),
            ElementIndex::Variable(position) => self.op(Op::InsertAt, ty, &[value, element, position]),
        };
        Ok(Operand::leaf(vector.ty, result))
    }

    pub fn shuffle(&mut self, left: Operand, right: Operand, mask: ConstId) -> Result<Operand> {
        let (_, ty) = self.vector(left)?;
        self.expect_type(left.ty, right.ty)?;
        let mask_type = self.constants.get(mask, self.pos)?.0;
        let Some(count) = mask_type.leaf().filter(|mask| mask.element() == Type::I32 && mask_type.is_vector()) else {
            return Err(self.wrong_type("a mask that is a vector of `i32`", mask_type));
        };
        self.spend(count.element_count().into())?;

        let mut runs: SmallVec<[Run; 16]> = SmallVec::new();
        let [low, high] = [left, right].map(|half| Some(half.value()).filter(|&half| self.func.op(half) != Op::Undef));
        let width = u64::from(ty.element_count());
        for &position in self.constants.mask(mask, count.element_count() as usize, self.pos)?.as_slice() {
            let (source, position) = match position {
                _ if position < width => (low, position as u32),
                _ if position < 2 * width => (high, (position - width) as u32),
                UNDEFINED_ELEMENT => (None, 0),
                _ => bail!(self.pos, "the mask picks element {position} of {}", 2 * width),
            };
            match runs.last_mut() {
                Some(run) if run.source == source && (source.is_none() || run.first + run.length == position) => {
                    run.length += 1
                }
                _ => runs.push(Run { source, first: position, length: 1 }),
            }
        }
        let mut pieces = Values::new();
        for (index, &Run { source, first, length }) in runs.iter().enumerate() {
            pieces.push(match source {
                _ if index > 0 && runs[index - 1] == runs[index] => pieces[index - 1],
                Some(source) => self.extract(source, first, length),
                None => self.floating(Inst::new(Op::Undef, ty.vector(length))),
            });
        }
        Ok(Operand::leaf(mask_type.with_element(ty.element()), self.join(ty.vector(count.element_count()), &pieces)))
    }

    /// Combines all elements: in order if there is a `start` and the flags forbid regrouping, else as a tree.
    pub(super) fn reduce(&mut self, op: Op, flags: Flags, start: Option<Operand>, vector: Operand) -> Result<Operand> {
        let (value, ty) = self.vector(vector)?;
        let element = ty.element();
        self.spend(2 * u64::from(ty.element_count()))?;
        let mut terms = Values::new();
        if let Some(start) = start {
            self.expect_type(Ty::Leaf(element), start.ty)?;
            terms.push(start.value());
        }
        terms.extend((0..ty.element_count()).map(|position| self.extract(value, position, 1)));
        let mut combine = |left, right| self.flagged(op, element, flags, &[left, right]);
        if start.is_some() && !flags.contains(Flags::REASSOCIATE) {
            terms[0] = terms[1..].iter().fold(terms[0], |sum, &term| combine(sum, term));
        } else {
            while terms.len() > 1 {
                terms = terms.chunks(2).map(|pair| pair[1..].iter().fold(pair[0], |a, &b| combine(a, b))).collect();
            }
        }
        Ok(Operand::leaf(Ty::Leaf(element), terms[0]))
    }

    pub(super) fn reverse(&mut self, vector: Operand) -> Result<Operand> {
        let (value, ty) = self.vector(vector)?;
        self.spend(ty.element_count().into())?;
        let elements: Values = (0..ty.element_count()).rev().map(|at| self.extract(value, at, 1)).collect();
        Ok(Operand::leaf(vector.ty, self.join(ty, &elements)))
    }

    /// Where a shorter vector of type `part` starts within `whole`.
    fn subvector_start(&self, whole: Type, part: Ty, index: Operand) -> Result<(u32, u32)> {
        let first = self.immediate(index)?;
        match part.leaf() {
            Some(ty)
                if ty.element() == whole.element()
                    && first.saturating_add(ty.element_count().into()) <= whole.element_count().into() =>
            {
                Ok((first as u32, ty.element_count()))
            }
            _ => bail!(self.pos, "`{whole}` holds no `{}` at element {first}", self.types.show(part)),
        }
    }

    pub(super) fn extract_subvector(&mut self, result: Ty, vector: Operand, index: Operand) -> Result<Operand> {
        let (value, ty) = self.vector(vector)?;
        let (first, count) = self.subvector_start(ty, result, index)?;
        Ok(Operand::leaf(result, self.extract(value, first, count)))
    }

    pub(super) fn insert_subvector(&mut self, vector: Operand, part: Operand, index: Operand) -> Result<Operand> {
        let (value, ty) = self.vector(vector)?;
        let (first, count) = self.subvector_start(ty, part.ty, index)?;
        let mut pieces = Values::new();
        if first > 0 {
            pieces.push(self.extract(value, 0, first));
        }
        pieces.push(part.value());
        if first + count < ty.element_count() {
            pieces.push(self.extract(value, first + count, ty.element_count() - first - count));
        }
        Ok(Operand::leaf(vector.ty, self.join(ty, &pieces)))
    }
}
