//! Vector accesses under a mask, and the other memory intrinsics that need control flow.
//!
//! The hardware masks lanes of a wave, not elements of a vector. An element that is switched off may lie outside its
//! buffer, so each element gets a scalar access behind a branch, as in LLVM's ScalarizeMaskedMemIntrin.

use wavec_base::{Result, bail};
use wavec_ir::{Access, Build, Flags, Hints, IntPredicate, Op, Type, Value};

use super::values::Values;
use super::{Argument, Operand, Translator, Ty, known_align};

/// Where the elements of a masked access lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Addressing {
    /// One after another, whether or not they are on: `load` and `store`.
    Contiguous,
    /// Each at its own pointer: `gather` and `scatter`.
    Scattered,
    /// Those that are on, one after another: `expandload` and `compressstore`.
    Packed,
}

/// One element of a masked access.
struct ElementAccess {
    is_on: Value,
    address: Value,
    access: Access,
}

impl Translator<'_> {
    /// Checks that `mask` has an `i1` for each element of `vector`.
    pub(super) fn check_mask(&self, vector: Ty, mask: Operand) -> Result<Type> {
        let ty = vector.as_vector().ok_or_else(|| self.wrong_type("a vector", vector))?;
        self.expect_type(vector.with_element(Type::I1), mask.ty)?;
        Ok(ty)
    }

    /// Before LLVM 22 the alignment was an operand, and now it is an attribute of the pointer.
    pub(super) fn with_alignment(&self, mut pointer: Argument, operand: Operand) -> Result<Argument> {
        pointer.attributes.align = Some(known_align(self.immediate(operand)?.max(1), self.pos)?);
        Ok(pointer)
    }

    fn element_accesses(
        &mut self,
        addressing: Addressing,
        vector: Ty,
        pointer: Argument,
        mask: Operand,
    ) -> Result<Vec<ElementAccess>> {
        let ty = self.check_mask(vector, mask)?;
        if !ty.element_bits().is_multiple_of(8) {
            return Err(self.wrong_type("elements of whole bytes", vector));
        }
        self.spend(16 * u64::from(ty.element_count()))?;
        let (mut next, pointer_type) = self.checked(pointer.operand, "a pointer", Type::is_pointer)?;
        let shape = if addressing == Addressing::Scattered { vector } else { Ty::I1 };
        self.expect_type(shape.with_element(pointer_type.element()), pointer.operand.ty)?;
        let (base, access) = (next, Access::plain(pointer.attributes.align.unwrap_or(1)));
        let bytes = u64::from(ty.element().bytes());
        let mut elements = Vec::new();
        for index in 0..ty.element_count() {
            let is_on = self.extract(mask.value(), index, 1);
            let (address, access) = match addressing {
                Addressing::Scattered => (self.extract(base, index, 1), access),
                Addressing::Contiguous => {
                    let offset = u64::from(index) * bytes;
                    (self.offset(base, offset, Flags::empty())?, access.at_offset(offset))
                }
                Addressing::Packed => {
                    let (address, stepped) = (next, self.offset(next, bytes, Flags::empty())?);
                    next = self.cursor().select(is_on, stepped, address);
                    (address, access.at_offset(bytes))
                }
            };
            elements.push(ElementAccess { is_on, address, access });
        }
        Ok(elements)
    }

    /// The elements that are off come from `otherwise`.
    pub(super) fn masked_load(
        &mut self,
        addressing: Addressing,
        pointer: Argument,
        mask: Operand,
        otherwise: Operand,
    ) -> Result<Operand> {
        let mut elements = Values::new();
        for (index, each) in (0..).zip(self.element_accesses(addressing, otherwise.ty, pointer, mask)?) {
            let skipped = self.extract(otherwise.value(), index, 1);
            let ty = self.func.ty(skipped);
            let loaded =
                self.if_then(each.is_on, |translator| Ok(translator.cursor().load(ty, each.address, each.access)))?;
            elements.push(self.op(Op::Phi, ty, &[skipped, loaded]));
        }
        Ok(Operand::leaf(otherwise.ty, self.cursor().vector(&elements)))
    }

    pub(super) fn masked_store(
        &mut self,
        addressing: Addressing,
        vector: Operand,
        pointer: Argument,
        mask: Operand,
    ) -> Result<Operand> {
        for (index, each) in (0..).zip(self.element_accesses(addressing, vector.ty, pointer, mask)?) {
            self.if_then(each.is_on, |translator| {
                let element = translator.extract(vector.value(), index, 1);
                translator.cursor().store(each.address, element, each.access);
                Ok(())
            })?;
        }
        Ok(Operand::VOID)
    }

    /// Combines `operand` into what each pointer names, in order, so that pointers may repeat.
    pub(super) fn histogram(&mut self, op: Op, pointers: Argument, operand: Operand, mask: Operand) -> Result<Operand> {
        let value = self.one_integer(operand)?;
        let ty = self.func.ty(value);
        for each in
            self.element_accesses(Addressing::Scattered, pointers.operand.ty.with_element(ty), pointers, mask)?
        {
            self.if_then(each.is_on, |translator| {
                let (mut cursor, access) = (translator.cursor(), Access::plain(ty.align()));
                let old = cursor.load(ty, each.address, access);
                let new = cursor.binary(op, old, value);
                cursor.store(each.address, new, access);
                Ok(())
            })?;
        }
        Ok(Operand::VOID)
    }

    /// `llvm.experimental.memset.pattern`: stores a value `count` times in a row.
    pub(super) fn fill_with_pattern(
        &mut self,
        to: Argument,
        [pattern, count, volatile]: [Operand; 3],
    ) -> Result<Operand> {
        let (base, count) = (self.one_pointer(to.operand)?, self.one_integer(count)?);
        let stride = u64::from(self.types.layout(pattern.ty, self.pos)?.bytes);
        let mut access = Access::plain(to.attributes.align.unwrap_or(1)).at_offset(stride);
        access.hints.set(Hints::VOLATILE, self.immediate(volatile)? != 0);
        let offset_type = self.func.ty(base).space().expect("checked to be a pointer").offset_type();
        let (count, zero) = (self.resize(Op::ZExt, offset_type, count), self.small_constant(offset_type, 0));
        let has_any = self.compare(IntPredicate::Ne, count, zero);
        self.if_then(has_any, |translator| {
            translator.do_while(zero, |translator, index| {
                let offset = translator.cursor().binary_imm(Op::Mul, index, stride);
                let address = translator.cursor().binary(Op::PtrAdd, base, offset);
                translator.store_parts(pattern, address, access)?;
                let next = translator.cursor().binary_imm(Op::Add, index, 1);
                Ok((next, translator.compare(IntPredicate::Ne, next, count)))
            })
        })?;
        Ok(Operand::VOID)
    }

    /// `llvm.load.relative`: a table holds 32-bit distances from its own start.
    pub(super) fn load_relative(&mut self, table: Operand, offset: Operand) -> Result<Operand> {
        let (base, offset) = (self.one_pointer(table)?, self.one_integer(offset)?);
        let Some(space) = self.func.ty(base).space() else { bail!(self.pos, "expected a pointer") };
        let mut cursor = self.cursor();
        let offset = cursor.resize(Op::SExt, space.offset_type(), offset);
        let entry = cursor.binary(Op::PtrAdd, base, offset);
        let distance = cursor.load(Type::I32, entry, Access::plain(4));
        // The result lies in another object, so it must not seem to derive from the table's pointer.
        let start = cursor.bits_of(base);
        let distance = cursor.resize(Op::SExt, cursor.ty(start), distance);
        let address = cursor.binary(Op::Add, start, distance);
        Ok(Operand::leaf(table.ty, cursor.bitcast(cursor.ty(base), address)))
    }
}
