//! `llvm.experimental.constrained.*`: float operations that depend on the rounding mode and raise exception flags.
//!
//! The instructions are the ordinary ones, since they read the mode register anyway. But the optimizer must not fold
//! them, fuse them, or move them across a change of the mode. So each operand and the result pass through empty inline
//! assembly with side effects, which hides their values and keeps its place.

use wavec_base::{Error, Result, bail};
use wavec_ir::{Assembly, Build, Flags, Inst, Op, Type, Value};

use super::intrinsic_names::look_up;
use super::values::Values;
use super::{Argument, Call, Operand, Translator, Ty};
use crate::text::{Opcode, float_predicate, int_predicate, opcode};

impl Translator<'_> {
    /// `name` is what follows `constrained.`, with its type suffixes.
    pub(super) fn constrained(&mut self, name: &str, call: &Call) -> Result<Operand> {
        let mut args = Vec::new();
        for arg in call.args.iter().filter(|arg| arg.operand.ty != Ty::Marker) {
            args.push(Argument { operand: self.pin(arg.operand)?, ..*arg });
        }
        let stem = name.split('.').next().unwrap_or_default();
        let result = self.named_operation(stem, call, &args)?;
        let mode = call.strings.iter().find(|string| string.starts_with(b"round."));
        if mode.is_some_and(|&mode| mode != b"round.tonearest") && !follows_rounding_mode(stem, &args, call.result) {
            bail!(self.pos, "this operation is supported only with `!\"round.tonearest\"`");
        }
        self.pin(result)
    }

    /// The instruction or intrinsic that a constrained or predicated intrinsic is named after.
    pub(super) fn named_operation(&mut self, name: &str, call: &Call, args: &[Argument]) -> Result<Operand> {
        let operands: Vec<Operand> = args.iter().map(|arg| arg.operand).collect();
        let (flags, comparison) = (call.flags & Flags::FAST, call.strings.first().copied().unwrap_or_default());
        let no_comparison = Error::at(self.pos, "expected the name of a comparison");
        let instruction = if name == "fcmps" { Some(Opcode::FCmp) } else { opcode(name.as_bytes()) };
        match (instruction, &operands[..]) {
            (Some(Opcode::Binary(op)), &[left, right]) => self.binary(op, flags, left, right),
            (Some(Opcode::Negate), &[value]) => self.negate(flags, value),
            // `trunc` also names an intrinsic, for floats.
            (Some(Opcode::Cast(cast)), &[value]) if value.ty != call.result => {
                self.cast(cast, flags, value, call.result)
            }
            (Some(Opcode::ICmp), &[left, right]) => {
                self.icmp(int_predicate(comparison).ok_or(no_comparison)?, left, right)
            }
            (Some(Opcode::FCmp), &[left, right]) => {
                self.fcmp(float_predicate(comparison).ok_or(no_comparison)?, flags, left, right)
            }
            _ => match look_up(name) {
                Some(translation) => self.known_intrinsic(translation, flags, call.result, args),
                None => bail!(self.pos, "this operation is not supported"),
            },
        }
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

/// Whether the operation is one instruction. Longer sequences are right only when the hardware rounds to nearest.
fn follows_rounding_mode(name: &str, args: &[Argument], result: Ty) -> bool {
    let element = |ty: Ty| ty.leaf().map(Type::element).unwrap_or_default();
    let (from, to) = (args.first().map(|arg| element(arg.operand.ty)).unwrap_or_default(), element(result));
    match name {
        "fadd" | "fsub" | "fmul" | "fma" | "fmuladd" | "ldexp" => to != Type::BF16,
        "fptrunc" => matches!((from, to), (Type::F64, Type::F32) | (Type::F32, Type::F16)),
        "uitofp" | "sitofp" => from.bits() <= 32 && matches!(to, Type::F32 | Type::F64),
        _ => false,
    }
}
