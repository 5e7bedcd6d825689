//! Rounding modes and the floating-point environment.
//!
//! The environment lives in the hardware registers MODE and TRAPSTS, so reading and writing it become `s.getreg` and
//! `s.setreg`. The values are those that llc gives, so that they can pass between code from the two compilers.

use wavec_base::{Result, bail};
use wavec_ir::{Build, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use super::{Call, Cast, Operand, Translator, Ty};

#[derive(Clone, Copy, Debug)]
pub(super) enum Environment {
    GetRounding,
    SetRounding,
    GetMode,
    Get,
    Set,
}

/// The operand of `s.getreg` that names the low `bits` bits of a hardware register.
const fn low_bits(register: u32, bits: u32) -> u32 {
    register | (bits - 1) << 11
}

const MODE: u32 = 1;
const TRAPSTS: u32 = 3;
/// Two bits for `float`, then two for `double` and `half`.
const ROUNDING: u32 = low_bits(MODE, 4);
const ENVIRONMENT_MODE: u32 = low_bits(MODE, 23);
const EXCEPTION_FLAGS: u32 = low_bits(TRAPSTS, 5);
/// Rounding, denormals, clamping, IEEE mode, the exception enables and the overflow of halves.
const FLOAT_MODE_BITS: u64 = 0x87_f3ff;

/// `FLT_ROUNDS` has four standard values, and the target's own from 8 on. Closing that gap makes each fit four bits.
const GAP: u64 = 4;

/// The `FLT_ROUNDS` of the hardware's rounding bits, with the gap closed. The hardware numbers the modes nearest, up,
/// down and towards zero; C starts with towards zero. The twelve mixed modes follow in the hardware's order.
fn flt_rounds(bits: u64) -> u64 {
    let (float, double) = (bits & 3, bits >> 2);
    if float == double { (float + 1) % 4 } else { 4 + 3 * float + double - u64::from(double > float) }
}

impl Translator<'_> {
    pub(super) fn float_environment(&mut self, access: Environment, operands: &[Operand]) -> Result<Operand> {
        match (access, operands) {
            (Environment::GetRounding, []) => {
                let bits = self.get_register(ROUNDING);
                let closed = self.nibble((0..16).map(|bits| flt_rounds(bits) << (4 * bits)).sum(), bits);
                let mut cursor = self.cursor();
                let (gap, opened) = (cursor.i32(GAP as u32), cursor.binary_imm(Op::Add, closed, GAP));
                let is_standard = cursor.icmp(IntPredicate::Ult, closed, gap);
                Ok(Operand::leaf(Ty::I32, cursor.select(is_standard, closed, opened)))
            }
            (Environment::SetRounding, &[mode]) => {
                self.expect_type(Ty::I32, mode.ty)?;
                let mut cursor = self.cursor();
                // For a standard value the subtraction wraps, so the minimum is the value itself.
                let lowered = cursor.binary_imm(Op::Sub, mode.value(), GAP);
                let closed = cursor.binary(Op::UMin, mode.value(), lowered);
                let bits = self.nibble((0..16).map(|bits| bits << (4 * flt_rounds(bits))).sum(), closed);
                self.set_register(ROUNDING, bits);
                Ok(Operand::VOID)
            }
            (Environment::GetMode, []) => {
                let mode = self.get_register(low_bits(MODE, 24));
                Ok(Operand::leaf(Ty::I32, self.cursor().binary_imm(Op::And, mode, FLOAT_MODE_BITS)))
            }
            (Environment::Get, []) => {
                let dwords = [ENVIRONMENT_MODE, EXCEPTION_FLAGS].map(|field| self.get_register(field));
                let mut cursor = self.cursor();
                let both = cursor.vector(&dwords);
                Ok(Operand::leaf(Ty::Leaf(Type::I64), cursor.bitcast(Type::I64, both)))
            }
            (Environment::Set, &[environment]) => {
                self.expect_type(Ty::Leaf(Type::I64), environment.ty)?;
                let both = self.cursor().bitcast(Type::I32.vector(2), environment.value());
                for (index, field) in [(0, ENVIRONMENT_MODE), (1, EXCEPTION_FLAGS)] {
                    let dword = self.cursor().extract(both, index, 1);
                    self.set_register(field, dword);
                }
                Ok(Operand::VOID)
            }
            _ => bail!(self.pos, "it cannot take {} arguments", operands.len()),
        }
    }

    fn get_register(&mut self, field: u32) -> Value {
        let mut cursor = self.cursor();
        let field = cursor.i32(field);
        cursor.intrinsic(Intrinsic::GetRegister, Type::I32, &[field])
    }

    fn set_register(&mut self, field: u32, bits: Value) {
        let mut cursor = self.cursor();
        let field = cursor.i32(field);
        cursor.intrinsic(Intrinsic::SetRegister, Type::VOID, &[field, bits]);
    }

    /// Entry `index` of a table of sixteen four-bit numbers.
    fn nibble(&mut self, table: u64, index: Value) -> Value {
        let mut cursor = self.cursor();
        let index = cursor.binary_imm(Op::And, index, 15);
        let shift = cursor.binary_imm(Op::Shl, index, 2);
        let (table, shift) = (cursor.constant(Type::I64, table), cursor.cast(Op::ZExt, Type::I64, shift));
        let shifted = cursor.binary(Op::LShr, table, shift);
        let low = cursor.cast(Op::Trunc, Type::I32, shifted);
        cursor.binary_imm(Op::And, low, 15)
    }

    /// `fptrunc.round`. The ordinary conversion gives one of the two neighbours of the exact value. If it is the wrong
    /// one, the other is the next bit pattern up or down, so the mode register need not change.
    pub(super) fn truncate_with_rounding(&mut self, call: &Call) -> Result<Operand> {
        let ([source, _], Some(mode)) = (call.args, call.strings.first()) else {
            bail!(self.pos, "expected a float and a rounding mode such as `!\"round.upward\"`");
        };
        let nearest = self.cast(Cast::FloatTrunc, Flags::empty(), source.operand, call.result)?;
        // How the source compares with zero if its magnitude is to be rounded up.
        let away_from_zero = match &mode[..] {
            b"round.tonearest" => return Ok(nearest),
            b"round.upward" => FloatPredicate::Ogt,
            b"round.downward" => FloatPredicate::Olt,
            b"round.towardzero" => FloatPredicate::False,
            other => bail!(self.pos, "the rounding mode `{}` is not supported", String::from_utf8_lossy(other)),
        };
        let (wide, narrow) = (self.func.ty(source.operand.value()), self.func.ty(nearest.value()));
        self.spend(16 * u64::from(wide.element_count()))?;
        let mut elements = Vec::new();
        for index in 0..wide.element_count() {
            let [exact, rounded] = [source.operand, nearest].map(|each| self.extract(each.value(), index, 1));
            let mut cursor = self.cursor();
            let (zero, widened) =
                (cursor.constant(wide.element(), 0), cursor.cast(Op::FloatCast, wide.element(), rounded));
            let goes_up = cursor.fcmp(away_from_zero, exact, zero);
            let (exact, widened) = (cursor.unary(Op::FAbs, exact), cursor.unary(Op::FAbs, widened));
            let is_below = cursor.fcmp(FloatPredicate::Olt, widened, exact);
            let is_above = cursor.fcmp(FloatPredicate::Ogt, widened, exact);
            let bits = cursor.bits_of(rounded);
            let bits_type = cursor.ty(bits);
            let (up, down) = (cursor.cast(Op::ZExt, bits_type, is_below), cursor.cast(Op::SExt, bits_type, is_above));
            let step = cursor.select(goes_up, up, down);
            let bits = cursor.binary(Op::Add, bits, step);
            elements.push(cursor.bitcast(narrow.element(), bits));
        }
        Ok(Operand::leaf(call.result, self.join(narrow, &elements)))
    }
}
