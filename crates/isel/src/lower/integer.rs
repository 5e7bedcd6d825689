//! 32-bit integer arithmetic, on either unit.

use wavec_ir::{Op as IrOp, Value};
use wavec_isa::{Mods, Op};
use wavec_mir::{Bank, Inst, Operand};

use super::{Lowering, Place, Types};

pub(crate) const ZERO: Operand = Operand::Const(0);
pub(crate) const ONES: Operand = Operand::Const(0xffff_ffff);

#[inline]
pub(crate) fn imm(bits: u32) -> Operand {
    Operand::Const(bits.into())
}

/// The scalar and the vector opcode, and whether the latter takes its sources in reverse.
fn opcodes(op: IrOp) -> Option<(Op, Op, bool)> {
    Some(match op {
        IrOp::Add | IrOp::PtrAdd => (Op::s_add_i32, Op::v_add_nc_u32, false),
        IrOp::Sub => (Op::s_sub_i32, Op::v_sub_nc_u32, false),
        IrOp::Mul => (Op::s_mul_i32, Op::v_mul_lo_u32, false),
        IrOp::UMulHi => (Op::s_mul_hi_u32, Op::v_mul_hi_u32, false),
        IrOp::SMulHi => (Op::s_mul_hi_i32, Op::v_mul_hi_i32, false),
        IrOp::And => (Op::s_and_b32, Op::v_and_b32, false),
        IrOp::Or => (Op::s_or_b32, Op::v_or_b32, false),
        IrOp::Xor => (Op::s_xor_b32, Op::v_xor_b32, false),
        IrOp::Shl => (Op::s_lshl_b32, Op::v_lshlrev_b32, true),
        IrOp::LShr => (Op::s_lshr_b32, Op::v_lshrrev_b32, true),
        IrOp::AShr => (Op::s_ashr_i32, Op::v_ashrrev_i32, true),
        IrOp::UMin => (Op::s_min_u32, Op::v_min_u32, false),
        IrOp::UMax => (Op::s_max_u32, Op::v_max_u32, false),
        IrOp::SMin => (Op::s_min_i32, Op::v_min_i32, false),
        IrOp::SMax => (Op::s_max_i32, Op::v_max_i32, false),
        _ => return None,
    })
}

/// The identities that show up once wide values are cut into dwords.
fn trivial(op: IrOp, left: Operand, right: Operand) -> Option<Operand> {
    use IrOp::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, UMulHi, Xor};
    if let (Operand::Const(a), Operand::Const(b)) = (left, right) {
        let (a, b) = (a as u32, b as u32);
        return Some(imm(match op {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a.wrapping_shl(b),
            LShr => a.wrapping_shr(b),
            AShr => (a as i32).wrapping_shr(b) as u32,
            _ => return None,
        }));
    }
    match (op, left, right) {
        (Add | Or | Xor, ZERO, other) | (And, ONES, other) | (Mul, Operand::Const(1), other) => Some(other),
        (Add | Sub | Or | Xor | Shl | LShr | AShr, other, ZERO) => Some(other),
        (And, other, ONES) | (Mul, other, Operand::Const(1)) => Some(other),
        (And | Mul | UMulHi | Shl | LShr | AShr, ZERO, _) | (And | Mul | UMulHi, _, ZERO) => Some(ZERO),
        (Or, ONES, _) | (Or, _, ONES) => Some(ONES),
        _ => None,
    }
}

impl Lowering<'_> {
    /// Whichever of two instructions suits where the sources lie.
    pub fn either(&mut self, scalar: Op, vector: Op, srcs: &[Operand]) -> Operand {
        if self.all_scalar(srcs) { self.salu(scalar, srcs) } else { self.valu(vector, srcs) }
    }

    /// A plain two-operand operation on dwords.
    pub fn binary(&mut self, op: IrOp, left: Operand, right: Operand) -> Operand {
        if let Some(result) = trivial(op, left, right) {
            return result;
        }
        if op == IrOp::Xor && right == ONES {
            return self.either(Op::s_not_b32, Op::v_not_b32, &[left]);
        }
        let (scalar, vector, reversed) = opcodes(op).expect("a plain integer operation");
        if self.all_scalar(&[left, right]) {
            self.salu(scalar, &[left, right])
        } else {
            self.valu(vector, &if reversed { [right, left] } else { [left, right] })
        }
    }

    /// `width` bits from `shift` up, extended to a dword.
    pub fn bit_field(&mut self, dword: Operand, shift: u32, width: u32, signed: bool) -> Operand {
        let scalar = !self.is_vector(dword);
        if shift + width == 32 {
            self.binary(if signed { IrOp::AShr } else { IrOp::LShr }, dword, imm(shift))
        } else if let Operand::Const(bits) = dword {
            self.bit_field(imm((bits as u32) << (32 - shift - width)), 32 - width, width, signed)
        } else if shift == 0 && !signed {
            self.binary(IrOp::And, dword, imm((1 << width) - 1))
        } else if scalar && shift == 0 && (width == 8 || width == 16) {
            self.salu(if width == 8 { Op::s_sext_i32_i8 } else { Op::s_sext_i32_i16 }, &[dword])
        } else if scalar {
            self.salu(if signed { Op::s_bfe_i32 } else { Op::s_bfe_u32 }, &[dword, imm(width << 16 | shift)])
        } else {
            self.valu(if signed { Op::v_bfe_i32 } else { Op::v_bfe_u32 }, &[dword, imm(shift), imm(width)])
        }
    }

    /// The bits of `ones` where `mask` is set, and of `zeros` elsewhere.
    pub fn blend_bits(&mut self, mask: u32, ones: Operand, zeros: Operand) -> Operand {
        let constant = |operand| matches!(operand, Operand::Const(_));
        if !self.all_scalar(&[ones, zeros]) && !constant(ones) && !constant(zeros) {
            return self.valu(Op::v_bfi_b32, &[imm(mask), ones, zeros]);
        }
        let (ones, zeros) = (self.binary(IrOp::And, ones, imm(mask)), self.binary(IrOp::And, zeros, imm(!mask)));
        self.binary(IrOp::Or, ones, zeros)
    }

    /// The low dword of `high:low` shifted right by `amount` modulo 32.
    pub fn funnel_right(&mut self, high: Operand, low: Operand, amount: Operand) -> Operand {
        if !self.all_scalar(&[high, low, amount]) {
            return self.valu(Op::v_alignbit_b32, &[high, low, amount]);
        }
        let (pair, amount) = (self.collect(&[low, high], Bank::Sgpr), self.binary(IrOp::And, amount, imm(31)));
        super::places::part(self.salu(Op::s_lshr_b64, &[pair, amount]), 0, 1)
    }

    /// A shift's amount, without a mask that the hardware applies anyway.
    pub fn shift_amount(&mut self, amount: Value, width: u64) -> Operand {
        let func = self.func;
        let widened = self.matches(amount, IrOp::ZExt, Types::Int64).filter(|&[narrow]| func.ty(narrow).bits() == 32);
        let amount = widened.map_or(amount, |[narrow]| narrow);
        let redundant = |&[_, mask]: &[Value; 2]| func.constant(mask).is_some_and(|mask| !mask & (width - 1) == 0);
        let masked = self.matches(amount, IrOp::And, Types::Int32Or64).filter(redundant);
        let amount = masked.map_or(amount, |[unmasked, _]| unmasked);
        match self.word(amount) {
            Operand::Const(bits) => Operand::Const(bits & (width - 1)),
            register => register,
        }
    }

    pub(super) fn integer(&mut self, value: Value) -> Option<()> {
        let func = self.func;
        let (op, args) = (func.op(value), func.args(value));
        if op == IrOp::PtrAdd
            && let (Place::Stack(base, offset), Some(more)) = (self.place(args[0]), func.signed_constant(args[1]))
        {
            self.set_place(value, Place::Stack(base, offset.wrapping_add(more as i32)));
            return Some(());
        }
        let result = match *args {
            [source] => self.unary_integer(value, source)?,
            [left, right] => match self.fused_integer(op, left, right) {
                Some(fused) => fused,
                None => self.binary_integer(op, left, right)?,
            },
            [high, low, amount] if op == IrOp::FunnelShr => {
                let (high, low, amount) = (self.word(high), self.word(low), self.shift_amount(amount, 32));
                self.funnel_right(high, low, amount)
            }
            _ => return None,
        };
        self.define(value, result);
        Some(())
    }

    fn unary_integer(&mut self, value: Value, source: Value) -> Option<Operand> {
        let (inst, word) = (&self.func[value], self.word(source));
        let scalar = !self.is_vector(word);
        Some(match inst.op {
            IrOp::Abs if scalar => self.salu(Op::s_abs_i32, &[word]),
            IrOp::Abs => {
                let negated = self.binary(IrOp::Sub, ZERO, word);
                self.binary(IrOp::SMax, word, negated)
            }
            IrOp::LeadingZeros | IrOp::TrailingZeros => {
                let count = match inst.op {
                    IrOp::LeadingZeros => self.either(Op::s_clz_i32_u32, Op::v_clz_i32_u32, &[word]),
                    _ => self.either(Op::s_ctz_i32_b32, Op::v_ctz_i32_b32, &[word]),
                };
                // The hardware counts -1 in a zero.
                if inst.count_of_zero() == wavec_ir::CountOfZero::Width {
                    self.binary(IrOp::UMin, count, imm(32))
                } else {
                    count
                }
            }
            IrOp::PopCount if scalar => self.salu(Op::s_bcnt1_i32_b32, &[word]),
            IrOp::PopCount => self.valu(Op::v_bcnt_u32_b32, &[word, ZERO]),
            IrOp::BitReverse => self.either(Op::s_brev_b32, Op::v_bfrev_b32, &[word]),
            IrOp::ByteSwap => self.valu(Op::v_perm_b32, &[ZERO, word, imm(0x0001_0203)]),
            _ => return None,
        })
    }

    fn binary_integer(&mut self, op: IrOp, left: Value, right: Value) -> Option<Operand> {
        let is_shift = matches!(op, IrOp::Shl | IrOp::LShr | IrOp::AShr);
        let srcs = [self.word(left), if is_shift { self.shift_amount(right, 32) } else { self.word(right) }];
        let [a, b] = srcs;
        let scalar = self.all_scalar(&srcs);
        let clamped = |lower: &mut Self, op| lower.valu_with(op, Mods { clamp: true, ..Mods::default() }, &srcs);
        Some(match op {
            IrOp::PtrAdd => self.binary(IrOp::Add, a, b),
            IrOp::Mul if !scalar => match self.narrow_product(left, right) {
                Some(signed) => {
                    let srcs = [left, right].map(|factor| self.word(self.low_24_bits(factor)));
                    self.valu(if signed { Op::v_mul_i32_i24 } else { Op::v_mul_u32_u24 }, &srcs)
                }
                None => self.multiply(a, b),
            },
            IrOp::UMulHi if !scalar && self.narrow_product(left, right) == Some(false) => {
                self.valu(Op::v_mul_hi_u32_u24, &srcs)
            }
            IrOp::UAddSat | IrOp::USubSat if scalar => {
                let (op, limit) = if op == IrOp::UAddSat { (Op::s_add_u32, ONES) } else { (Op::s_sub_u32, ZERO) };
                let wrapped = self.salu(op, &srcs);
                self.salu(Op::s_cselect_b32, &[limit, wrapped])
            }
            IrOp::UAddSat => clamped(self, Op::v_add_nc_u32),
            IrOp::USubSat => clamped(self, Op::v_sub_nc_u32),
            IrOp::SAddSat => clamped(self, Op::v_add_nc_i32),
            IrOp::SSubSat => clamped(self, Op::v_sub_nc_i32),
            _ => {
                opcodes(op)?;
                self.binary(op, a, b)
            }
        })
    }

    /// If both factors fit the full-rate 24-bit multiplier: whether they must be read as signed.
    pub(super) fn narrow_product(&self, left: Value, right: Value) -> Option<bool> {
        if self.fits_unsigned(left, 24) && self.fits_unsigned(right, 24) {
            return Some(false);
        }
        (self.fits_signed(left, 24) && self.fits_signed(right, 24)).then_some(true)
    }

    /// A factor without the extension from 24 bits that the 24-bit multiplier makes anyway.
    pub(super) fn low_24_bits(&self, factor: Value) -> Value {
        let operand_of = |value, op, constant| {
            let (operand, found) = self.with_constant(value, op, Types::Int32)?;
            (found == constant).then_some(operand)
        };
        let sign_extended = || operand_of(operand_of(factor, IrOp::AShr, 8)?, IrOp::Shl, 8);
        operand_of(factor, IrOp::And, 0xff_ffff).or_else(sign_extended).unwrap_or(factor)
    }

    fn multiply(&mut self, left: Operand, right: Operand) -> Operand {
        match right {
            Operand::Const(factor) if factor > 2 && (factor - 1).is_power_of_two() => {
                self.valu(Op::v_lshl_add_u32, &[left, imm((factor - 1).ilog2()), left])
            }
            _ => self.binary(IrOp::Mul, left, right),
        }
    }

    /// A vector instruction with a carry out, which is returned second.
    pub fn with_carry(&mut self, op: Op, srcs: &[Operand]) -> [Operand; 2] {
        self.valu_full(Inst::isa(op), srcs)
    }
}
