//! Atomic operations and fences.

use wavec_base::{Result, bail};
use wavec_ir::{Access, Build, Flags, Inst, IntPredicate, Op, Ordering, Rmw, Type, Value};

use super::values::Values;
use super::{Operand, Translator, Ty};

/// The operation of an `atomicrmw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperation {
    Plain(Rmw),
    /// `fminimumnum` or `fmaximumnum`, as `FMin` or `FMax`. They take a signalling NaN for a missing operand.
    Number(Op),
}

impl Translator<'_> {
    pub(super) fn check_atomic(&self, ty: Ty, access: Access, forbidden: &[Ordering]) -> Result<()> {
        if forbidden.contains(&access.ordering) {
            bail!(self.pos, "this operation cannot have the ordering {:?}", access.ordering);
        }
        match ty.leaf() {
            Some(leaf) if leaf.bits() >= 8 && leaf.bits().is_power_of_two() => Ok(()),
            _ => Err(self.wrong_type("a type of 1, 2, 4 or 8 bytes in an atomic operation", ty)),
        }
    }

    pub fn atomic_rmw(
        &mut self,
        operation: AtomicOperation,
        pointer: Operand,
        operand: Operand,
        access: Access,
    ) -> Result<Operand> {
        let pointer = self.one_pointer(pointer)?;
        self.check_atomic(operand.ty, access, &[Ordering::NotAtomic, Ordering::Unordered])?;
        let rmw = match operation {
            AtomicOperation::Plain(rmw) => rmw,
            AtomicOperation::Number(op) => return self.atomic_min_max_number(op, pointer, operand, access),
        };
        let value = match rmw {
            Rmw::Xchg => operand.value(),
            Rmw::FAdd | Rmw::FSub | Rmw::FMax | Rmw::FMin | Rmw::FMaximum | Rmw::FMinimum => self.floats(operand)?.0,
            _ => self.one_integer(operand)?,
        };
        let inst = Inst::new(Op::AtomicRmw, self.func.ty(value)).with_access(Access { rmw, ..access });
        Ok(Operand::leaf(operand.ty, self.emit(inst, &[pointer, value])))
    }

    /// A compare-and-swap loop, since a signalling NaN in memory must be quieted before it is compared.
    fn atomic_min_max_number(&mut self, op: Op, pointer: Value, operand: Operand, access: Access) -> Result<Operand> {
        let (value, ty) = self.floats(operand)?;
        let bits = Type::int(ty.bits());
        let quiet = self.op(Op::Canonicalize, ty, &[value]);
        let first_guess = self.cursor().load(bits, pointer, Access { ordering: Ordering::Monotonic, ..access });
        let old = self.do_while(first_guess, |translator, expected| {
            let mut cursor = translator.cursor();
            let current = cursor.bitcast(ty, expected);
            let current = cursor.unary(Op::Canonicalize, current);
            let new = cursor.binary(op, current, quiet);
            let new = cursor.bitcast(bits, new);
            let found = cursor.emit(Inst::new(Op::CmpXchg, bits).with_access(access), &[pointer, expected, new]);
            Ok((found, cursor.icmp(IntPredicate::Ne, found, expected)))
        })?;
        Ok(Operand::leaf(operand.ty, self.convert(Op::Bitcast, ty, old)))
    }

    /// `access` has the ordering for success, and `failure` is the other.
    pub fn compare_exchange(
        &mut self,
        operands: [Operand; 3],
        mut access: Access,
        failure: Ordering,
    ) -> Result<Operand> {
        let [pointer, expected, new] = operands;
        let pointer = self.one_pointer(pointer)?;
        self.check_atomic(expected.ty, access, &[Ordering::NotAtomic, Ordering::Unordered])?;
        let (value, ty) = self.checked(expected, "an integer or a pointer", |ty| !ty.is_float() && !ty.is_vector())?;
        self.expect_type(expected.ty, new.ty)?;
        access.ordering = match (access.ordering, failure) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, Ordering::Monotonic | Ordering::Acquire) => success,
            _ => bail!(self.pos, "a failed `cmpxchg` cannot have the ordering {failure:?}"),
        };
        let old = self.emit(Inst::new(Op::CmpXchg, ty).with_access(access), &[pointer, value, new.value()]);
        let swapped = self.compare(IntPredicate::Eq, old, value);
        let pair = self.types.structure(&[expected.ty, Ty::I1], false);
        Ok(self.of_parts(pair, &[old, swapped]))
    }

    pub fn fence(&mut self, access: Access) -> Result<()> {
        if access.ordering < Ordering::Acquire {
            bail!(self.pos, "a fence cannot have the ordering {:?}", access.ordering);
        }
        self.emit(Inst::new(Op::Fence, Type::VOID).with_access(access), &[]);
        Ok(())
    }

    /// The address and access of each element of a vector in memory.
    fn element_places(&mut self, ty: Ty, pointer: Operand, access: Access) -> Result<Vec<(Operand, Access)>> {
        let vector = ty.as_vector().ok_or_else(|| self.wrong_type("a vector in an `elementwise` operation", ty))?;
        let base = self.one_pointer(pointer)?;
        self.spend(4 * u64::from(vector.element_count()))?;
        let offsets = (0..vector.element_count()).map(|index| u64::from(index * vector.element().bytes()));
        let place = |offset| {
            Ok((Operand::leaf(pointer.ty, self.offset(base, offset, Flags::IN_BOUNDS)?), access.at_offset(offset)))
        };
        offsets.map(place).collect()
    }

    /// `elementwise` makes the access to each element atomic, but not that to the whole vector.
    pub fn elementwise_load(&mut self, ty: Ty, pointer: Operand, access: Access) -> Result<Operand> {
        let mut elements = Values::new();
        for (address, access) in self.element_places(ty, pointer, access)? {
            elements.push(self.load(self.member_type(ty, 0), address, access)?.value());
        }
        Ok(Operand::leaf(ty, self.cursor().vector(&elements)))
    }

    pub fn elementwise_store(&mut self, vector: Operand, pointer: Operand, access: Access) -> Result<()> {
        for (index, (address, access)) in (0..).zip(self.element_places(vector.ty, pointer, access)?) {
            let element = self.element(vector, index);
            self.store(element, address, access)?;
        }
        Ok(())
    }

    pub fn elementwise_rmw(
        &mut self,
        operation: AtomicOperation,
        pointer: Operand,
        vector: Operand,
        access: Access,
    ) -> Result<Operand> {
        // The hardware adds a pair of 16-bit floats in one instruction, but a single one only in a loop.
        let is_pair = vector.ty.as_vector().is_some_and(|ty| ty.is_float() && ty.bits() == 32);
        if is_pair && access.align >= 4 {
            return self.atomic_rmw(operation, pointer, vector, access);
        }
        let mut elements = Values::new();
        for (index, (address, access)) in (0..).zip(self.element_places(vector.ty, pointer, access)?) {
            let element = self.element(vector, index);
            elements.push(self.atomic_rmw(operation, address, element, access)?.value());
        }
        Ok(Operand::leaf(vector.ty, self.cursor().vector(&elements)))
    }
}
