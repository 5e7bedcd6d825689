//! The intrinsics that rearrange or search the elements of vectors. Each becomes operations on single elements.

use wavec_base::{Result, bail};
use wavec_ir::{Build, Flags, Inst, IntPredicate, Op, Type, Value};

use super::values::Values;
use super::{Operand, Translator, Ty};

#[derive(Clone, Copy, Debug)]
pub(super) enum VectorIntrinsic {
    Step,
    ActiveMask,
    Length,
    Interleave(usize),
    Deinterleave(usize),
    /// The form before LLVM 22, whose offset is negative for `SpliceRight`.
    Splice,
    SpliceLeft,
    SpliceRight,
    Compress,
    FirstNonzero,
    LastActive,
    Match,
    PartialReduce(Op),
    /// `fminimumnum` or `fmaximumnum`.
    ReduceNumber(Op),
    /// Division never traps here, so the mask does not matter.
    MaskedDivide(Op),
}

impl Translator<'_> {
    pub(super) fn vector_intrinsic(
        &mut self,
        intrinsic: VectorIntrinsic,
        flags: Flags,
        result: Ty,
        operands: &[Operand],
    ) -> Result<Operand> {
        use VectorIntrinsic::*;
        let types = operands.iter().map(|operand| operand.ty).chain([result]);
        self.spend(types.filter_map(Ty::leaf).map(|ty| 4 * u64::from(ty.element_count())).sum())?;
        match (intrinsic, operands) {
            (Step, []) => {
                let ty = self.result_type(result, result, "a vector of integers", Type::is_int)?;
                Ok(Operand::leaf(result, self.step_vector(ty)?))
            }
            (ActiveMask, &[base, limit]) => {
                let ty = self.result_type(result, result, "a mask", |ty| ty.element() == Type::I1)?;
                let first = self.one_integer(base)?;
                self.expect_type(base.ty, limit.ty)?;
                let steps = self.step_vector(ty.with_element(self.func.ty(first)))?;
                let (firsts, limits) =
                    (self.splat(first, ty.element_count())?, self.splat(limit.value(), ty.element_count())?);
                let indices = self.cursor().binary(Op::UAddSat, firsts, steps);
                Ok(Operand::leaf(result, self.compare(IntPredicate::Ult, indices, limits)))
            }
            (Length, &[remaining, width, scalable]) => {
                if self.immediate(scalable)? != 0 {
                    bail!(self.pos, "scalable vectors are not supported");
                }
                let (remaining, width) = (self.one_integer(remaining)?, self.immediate(width)?);
                let ty = Type::int(self.func.ty(remaining).bits().max(32));
                let (remaining, width) = (self.resize(Op::ZExt, ty, remaining), self.number(ty, width)?);
                let length = self.op(Op::UMin, ty, &[remaining, width]);
                Ok(Operand::leaf(Ty::I32, self.resize(Op::ZExt, Type::I32, length)))
            }
            (Interleave(count), &[first, ..]) if operands.len() == count => {
                let mut sources = Vec::new();
                for &operand in operands {
                    self.expect_type(first.ty, operand.ty)?;
                    sources.push(self.elements(operand)?);
                }
                let elements = (0..sources[0].len()).flat_map(|index| sources.iter().map(move |source| source[index]));
                self.of_elements(&elements.collect::<Values>())
            }
            (Deinterleave(count), &[vector]) => {
                let elements = self.elements(vector)?;
                if !elements.len().is_multiple_of(count) {
                    return Err(self.wrong_type(&format!("a multiple of {count} elements"), vector.ty));
                }
                let (mut parts, mut types) = (Values::new(), Vec::new());
                for first in 0..count {
                    let part =
                        self.of_elements(&elements[first..].iter().step_by(count).copied().collect::<Values>())?;
                    parts.push(part.value());
                    types.push(part.ty);
                }
                let ty = self.types.structure(&types, false);
                Ok(self.of_parts(ty, &parts))
            }
            (Splice | SpliceLeft | SpliceRight, &[low, high, offset]) => self.splice(intrinsic, low, high, offset),
            (Compress, &[vector, mask, otherwise]) => {
                self.check_mask(vector.ty, mask)?;
                self.expect_type(vector.ty, otherwise.ty)?;
                let (mut packed, mut count) = (otherwise, self.scalar(Type::I32, 0));
                for (element, is_on) in self.elements(vector)?.into_iter().zip(self.elements(mask)?) {
                    self.spend(self.func.ty(packed.value()).element_count().into())?;
                    let inserted =
                        self.insert_element(packed, Operand::leaf(self.member_type(vector.ty, 0), element), count)?;
                    packed = self.select(Flags::empty(), Operand::leaf(Ty::I1, is_on), inserted, packed)?;
                    let step = self.op(Op::ZExt, Type::I32, &[is_on]);
                    count = self.binary(Op::Add, Flags::empty(), count, Operand::leaf(Ty::I32, step))?;
                }
                Ok(packed)
            }
            (FirstNonzero, &[vector, _]) => self.first_nonzero(result, vector, None),
            (LastActive, &[vector, mask, otherwise]) => {
                let ty = self.check_mask(vector.ty, mask)?;
                self.expect_type(Ty::Leaf(ty.element()), otherwise.ty)?;
                let mut last = otherwise.value();
                for (element, is_on) in self.elements(vector)?.into_iter().zip(self.elements(mask)?) {
                    last = self.cursor().select(is_on, element, last);
                }
                Ok(Operand::leaf(otherwise.ty, last))
            }
            (Match, &[vector, needles, mask]) => {
                let ty = self.check_mask(vector.ty, mask)?;
                self.integers(vector)?;
                self.expect_type(Ty::Leaf(ty.element()), self.member_type(needles.ty, 0))?;
                let mut found = self.number(ty.with_element(Type::I1), 0)?;
                for needle in self.elements(needles)? {
                    let repeated = self.splat(needle, ty.element_count())?;
                    let equal = self.compare(IntPredicate::Eq, vector.value(), repeated);
                    found = self.cursor().binary(Op::Or, found, equal);
                }
                Ok(Operand::leaf(mask.ty, self.cursor().binary(Op::And, found, mask.value())))
            }
            (PartialReduce(op), &[mut total, vector]) => {
                let width = self.vector(total)?.1.element_count() as usize;
                for chunk in self.elements(vector)?.chunks(width) {
                    let chunk = self.of_elements(chunk)?;
                    total = self.binary(op, flags, total, chunk)?;
                }
                Ok(total)
            }
            (ReduceNumber(op), &[vector]) => {
                self.floats(vector)?;
                let quiet = self.elementwise(Op::Canonicalize, flags, &[vector])?;
                self.reduce(op, flags, None, quiet)
            }
            (MaskedDivide(op), &[left, right, _]) => self.binary(op, Flags::empty(), left, right),
            _ => bail!(self.pos, "it cannot take {} arguments", operands.len()),
        }
    }

    fn elements(&mut self, vector: Operand) -> Result<Values> {
        let (value, ty) = self.vector(vector)?;
        Ok((0..ty.element_count()).map(|index| self.extract(value, index, 1)).collect())
    }

    fn of_elements(&mut self, elements: &[Value]) -> Result<Operand> {
        let ty = Ty::Leaf(self.func.ty(elements[0])).vector(elements.len() as u64);
        let vector = ty.leaf().ok_or_else(|| self.types.no_values(ty, self.pos))?;
        Ok(Operand::leaf(ty, self.join(vector, elements)))
    }

    /// The integers from 0 up.
    pub(super) fn step_vector(&mut self, ty: Type) -> Result<Value> {
        self.spend(ty.element_count().into())?;
        let steps = (0..ty.element_count()).map(|index| self.number(ty.element(), index.into()));
        let steps: Values = steps.collect::<Result<_>>()?;
        Ok(self.join(ty, &steps))
    }

    /// The index of the first element that is not zero. If there is none, it is `otherwise` or the count of elements.
    pub(super) fn first_nonzero(&mut self, result: Ty, vector: Operand, otherwise: Option<Operand>) -> Result<Operand> {
        let ty = self.result_type(result, Ty::I1, "an integer result", Type::is_int)?;
        let (_, vector_type) = self.integers(vector)?;
        let zero = self.number(vector_type.element(), 0)?;
        let mut first = match otherwise {
            Some(count) => self.resize(Op::ZExt, ty, count.value()),
            None => self.number(ty, vector_type.element_count().into())?,
        };
        for (index, element) in self.elements(vector)?.into_iter().enumerate().rev() {
            let (is_set, index) = (self.compare(IntPredicate::Ne, element, zero), self.number(ty, index as u64)?);
            first = self.cursor().select(is_set, index, first);
        }
        Ok(Operand::leaf(result, first))
    }

    /// A window of one vector's length into the two vectors joined.
    fn splice(&mut self, form: VectorIntrinsic, low: Operand, high: Operand, offset: Operand) -> Result<Operand> {
        self.expect_type(low.ty, high.ty)?;
        self.expect_type(Ty::I32, offset.ty)?;
        let both = [self.elements(low)?, self.elements(high)?].concat();
        let (length, offset) = (both.len() as u64 / 2, offset.value());
        let constant = self.func.signed_constant(offset);
        let joined = self.of_elements(&both)?.value();
        let start = match (form, constant) {
            (VectorIntrinsic::SpliceRight, _) => {
                let length = self.small_constant(Type::I32, length);
                self.op(Op::Sub, Type::I32, &[length, offset])
            }
            (VectorIntrinsic::Splice, Some(..0)) => self.cursor().binary_imm(Op::Add, offset, length),
            _ => offset,
        };
        let (element, mut window) = (self.func.ty(both[0]), Values::new());
        for index in 0..length {
            let position = self.cursor().binary_imm(Op::Add, start, index);
            window.push(self.emit(Inst::new(Op::ExtractAt, element), &[joined, position]));
        }
        self.of_elements(&window)
    }
}
