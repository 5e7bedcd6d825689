//! `llvm.experimental.constrained.*`: float operations that depend on the rounding mode and raise exception flags.
//!
//! The instructions are the ordinary ones, since they read the mode register anyway. But the optimizer must not fold
//! them, fuse them, or move them across a change of the mode. So each operand and the result pass through empty inline
//! assembly with side effects, which hides their values and keeps its place.

use wavec_base::{Result, bail};
use wavec_ir::{Assembly, Build, Flags, FloatPredicate, Inst, Op, Type, Value};

use super::intrinsic_names::look_up;
use super::values::Values;
use super::{Argument, Call, Cast, Operand, Translator, Ty};
use crate::text::float_predicate;

impl Translator<'_> {
    /// `name` is what follows `constrained.`, with its type suffixes.
    pub(super) fn constrained(&mut self, name: &str, call: &Call) -> Result<Operand> {
        let mut args = Vec::new();
        for arg in call.args.iter().filter(|arg| arg.operand.ty != Ty::Marker) {
            args.push(Argument { operand: self.pin(arg.operand)?, ..*arg });
        }
        let operands: Vec<Operand> = args.iter().map(|arg| arg.operand).collect();
        let (flags, stem) = (call.flags & Flags::FAST, name.split('.').next().unwrap_or_default());
        let result = match (stem, &operands[..]) {
            ("fadd", &[left, right]) => self.binary(Op::FAdd, flags, left, right),
            ("fsub", &[left, right]) => self.binary(Op::FSub, flags, left, right),
            ("fmul", &[left, right]) => self.binary(Op::FMul, flags, left, right),
            ("fdiv", &[left, right]) => self.binary(Op::FDiv, flags, left, right),
            ("frem", &[left, right]) => self.binary(Op::FRem, flags, left, right),
            ("fptrunc", &[value]) => self.cast(Cast::FloatTrunc, flags, value, call.result),
            ("fpext", &[value]) => self.cast(Cast::FloatExt, flags, value, call.result),
            ("fptoui", &[value]) => self.cast(Cast::FloatToUInt, flags, value, call.result),
            ("fptosi", &[value]) => self.cast(Cast::FloatToSInt, flags, value, call.result),
            ("uitofp", &[value]) => self.cast(Cast::UIntToFloat, flags, value, call.result),
            ("sitofp", &[value]) => self.cast(Cast::SIntToFloat, flags, value, call.result),
            ("fcmp" | "fcmps", &[left, right]) => {
                let predicate: Option<FloatPredicate> = call.strings.first().and_then(|name| float_predicate(name));
                let Some(predicate) = predicate else { bail!(self.pos, "expected a comparison such as `!\"oeq\"`") };
                self.fcmp(predicate, flags, left, right)
            }
            _ => match look_up(stem) {
                Some(translation) => self.known_intrinsic(translation, flags, call.result, &args),
                None => bail!(self.pos, "this operation is not supported"),
            },
        }?;
        self.pin(result)
    }

    /// The same value, made at this point by something that the optimizer cannot see through.
    fn pin(&mut self, operand: Operand) -> Result<Operand> {
        let Some(ty) = operand.ty.leaf() else { return Err(self.wrong_type("a float or an integer", operand.ty)) };
        if ty.element_bits() > 64 {
            return Err(self.wrong_type("a float or an integer of at most 64 bits", operand.ty));
        }
        self.spend(8 * u64::from(ty.element_count()))?;
        let mut elements = Values::new();
        for index in 0..ty.element_count() {
            let element = self.extract(operand.value(), index, 1);
            elements.push(self.pin_scalar(element));
        }
        Ok(Operand::leaf(operand.ty, self.join(ty, &elements)))
    }

    fn pin_scalar(&mut self, value: Value) -> Value {
        let ty = self.func.ty(value);
        let register = Type::int(ty.bits().next_multiple_of(32));
        let (text, constraints) = (String::new(), "=v,0".to_owned());
        let assembly =
            self.module.assembly.add(Assembly { text, constraints, side_effects: true, results: vec![register] });
        let mut cursor = self.cursor();
        let bits = cursor.bits_of(value);
        let bits = cursor.resize(Op::ZExt, register, bits);
        let producer = cursor.emit(Inst::new(Op::Asm, Type::VOID).with_assembly(assembly), &[bits]);
        let pinned = cursor.emit(Inst::new(Op::Result, register).with_result_index(0), &[producer]);
        let bits = cursor.resize(Op::ZExt, Type::int(ty.bits()), pinned);
        cursor.bitcast(ty, bits)
    }
}
