//! Binary operations, comparisons and casts.

use wavec_base::{Result, bail};
use wavec_ir::{Flags, FloatPredicate, Inst, IntPredicate, Op, Type, Value};

use super::{Operand, Translator, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FloatToUInt,
    FloatToSInt,
    UIntToFloat,
    SIntToFloat,
    FloatTrunc,
    FloatExt,
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddressSpace,
    PtrToAddress,
}

impl Cast {
    fn name(self) -> &'static str {
        match self {
            Cast::Trunc => "trunc",
            Cast::ZExt => "zext",
            Cast::SExt => "sext",
            Cast::FloatToUInt => "fptoui",
            Cast::FloatToSInt => "fptosi",
            Cast::UIntToFloat => "uitofp",
            Cast::SIntToFloat => "sitofp",
            Cast::FloatTrunc => "fptrunc",
            Cast::FloatExt => "fpext",
            Cast::PtrToInt => "ptrtoint",
            Cast::IntToPtr => "inttoptr",
            Cast::Bitcast => "bitcast",
            Cast::AddressSpace => "addrspacecast",
            Cast::PtrToAddress => "ptrtoaddr",
        }
    }

    fn converts(self, from: Type, to: Type) -> bool {
        let (from_bits, to_bits) = (from.element_bits(), to.element_bits());
        match self {
            Cast::Trunc => from.is_int() && to.is_int() && from_bits > to_bits,
            Cast::ZExt | Cast::SExt => from.is_int() && to.is_int() && from_bits < to_bits,
            Cast::FloatToUInt | Cast::FloatToSInt => from.is_float() && to.is_int(),
            Cast::UIntToFloat | Cast::SIntToFloat => from.is_int() && to.is_float(),
            Cast::FloatTrunc => from.is_float() && to.is_float() && from_bits > to_bits,
            Cast::FloatExt => from.is_float() && to.is_float() && from_bits < to_bits,
            Cast::PtrToInt | Cast::PtrToAddress => from.is_pointer() && to.is_int(),
            Cast::IntToPtr => from.is_int() && to.is_pointer(),
            Cast::Bitcast => {
                // Byte types, which are integers here, convert to and from pointers.
                from.bits() == to.bits() && (from.space() == to.space() || from.is_int() || to.is_int())
            }
            Cast::AddressSpace => from.is_pointer() && to.is_pointer(),
        }
    }
}

/// The flags that mean something on an operation.
#[inline]
fn meaningful_flags(op: Op) -> Flags {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => Flags::NUW | Flags::NSW,
        Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => Flags::EXACT,
        Op::Or => Flags::DISJOINT,
        Op::SpaceCast => Flags::NON_NULL,
        Op::ZExt | Op::UIntToFloat => Flags::NON_NEGATIVE,
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FloatCast => Flags::FAST,
        _ => Flags::empty(),
    }
}

impl Translator<'_> {
    #[inline]
    pub fn binary(&mut self, op: Op, flags: Flags, left: Operand, right: Operand) -> Result<Operand> {
        let is_float = matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem);
        let (value, ty) = if is_float { self.floats(left)? } else { self.integers(left)? };
        self.expect_type(left.ty, right.ty)?;
        Ok(Operand::leaf(left.ty, self.flagged(op, ty, flags & meaningful_flags(op), &[value, right.value()])))
    }

    pub fn negate(&mut self, flags: Flags, operand: Operand) -> Result<Operand> {
        if operand.ty == Ty::Fp128 {
            return self.change_fp128_sign(Op::FNeg, &[operand]);
        }
        let (value, ty) = self.floats(operand)?;
        Ok(Operand::leaf(operand.ty, self.flagged(Op::FNeg, ty, flags & Flags::FAST, &[value])))
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.func.ty(left).with_element(Type::I1);
        self.emit(Inst::new(Op::ICmp, ty).with_int_predicate(predicate), &[left, right])
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Operand, right: Operand) -> Result<Operand> {
        let (value, _) = self.checked(left, "an integer or a pointer", |ty| !ty.is_float())?;
        self.expect_type(left.ty, right.ty)?;
        Ok(Operand::leaf(left.ty.with_element(Type::I1), self.compare(predicate, value, right.value())))
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, flags: Flags, left: Operand, right: Operand) -> Result<Operand> {
        let (value, ty) = self.floats(left)?;
        self.expect_type(left.ty, right.ty)?;
        let ty = ty.with_element(Type::I1);
        let result = match predicate {
            FloatPredicate::False => self.number(ty, 0)?,
            FloatPredicate::True => self.number(ty, 1)?,
            _ => {
                let inst = Inst::new(Op::FCmp, ty).with_float_predicate(predicate).with_flags(flags & Flags::FAST);
                self.emit(inst, &[value, right.value()])
            }
        };
        Ok(Operand::leaf(left.ty.with_element(Type::I1), result))
    }

    pub fn cast(&mut self, cast: Cast, flags: Flags, operand: Operand, result: Ty) -> Result<Operand> {
        if let Ty::Unsupported(_) = result {
            return Err(self.types.no_values(result, self.pos));
        }
        let same_shape = || operand.ty.with_element(Type::I1) == result.with_element(Type::I1);
        let types = operand.ty.leaf().zip(result.leaf());
        let Some((from, to)) =
            types.filter(|&(from, to)| cast.converts(from, to) && (cast == Cast::Bitcast || same_shape()))
        else {
            if operand.ty == Ty::Fp128 || result == Ty::Fp128 {
                return self.cast_fp128(cast, operand, result);
            }
            let (from, to) = (self.types.show(operand.ty), self.types.show(result));
            bail!(self.pos, "`{}` cannot convert `{from}` to `{to}`", cast.name());
        };
        let value = operand.value();
        let as_integer = |pointer: Type| pointer.with_element(Type::int(pointer.element_bits()));
        let op = match cast {
            Cast::Trunc => Op::Trunc,
            Cast::ZExt => Op::ZExt,
            Cast::SExt => Op::SExt,
            Cast::FloatToUInt => Op::FloatToUInt,
            Cast::FloatToSInt => Op::FloatToSInt,
            Cast::UIntToFloat => Op::UIntToFloat,
            Cast::SIntToFloat => Op::SIntToFloat,
            Cast::FloatTrunc | Cast::FloatExt => Op::FloatCast,
            Cast::Bitcast => Op::Bitcast,
            Cast::AddressSpace => Op::SpaceCast,
            Cast::PtrToInt | Cast::PtrToAddress => {
                let bits = self.op(Op::Bitcast, as_integer(from), &[value]);
                return Ok(Operand::leaf(result, self.resize(Op::ZExt, to, bits)));
            }
            Cast::IntToPtr => {
                let bits = self.resize(Op::ZExt, as_integer(to), value);
                return Ok(Operand::leaf(result, self.op(Op::Bitcast, to, &[bits])));
            }
        };
        let value = if from == to { value } else { self.flagged(op, to, flags & meaningful_flags(op), &[value]) };
        Ok(Operand::leaf(result, value))
    }

    /// The scalar or vector type that a result must have, given a test that `wanted` describes.
    pub(super) fn result_type(&self, result: Ty, like: Ty, wanted: &str, test: fn(Type) -> bool) -> Result<Type> {
        match result.leaf() {
            Some(ty) if test(ty) && like.with_element(ty.element()) == result => Ok(ty),
            _ => Err(self.wrong_type(wanted, result)),
        }
    }
}
