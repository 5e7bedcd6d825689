//! 64-bit integer and pointer arithmetic, over pairs of dwords.

use wavec_ir::{Op as IrOp, Value};
use wavec_isa::Op;
use wavec_mir::{Bank, Operand};

use super::emit::wide_opcode;
use super::integer::{ZERO, imm};
use super::places::part;
use super::{Lowering, Types};

/// The low dword, then the high one.
pub(crate) type Pair = [Operand; 2];

pub(crate) fn pair_of(whole: Operand) -> Pair {
    [part(whole, 0, 1), part(whole, 1, 1)]
}

/// The largest shift that `v_lshl_add_u64` takes.
const MAX_FUSED_SHIFT: u64 = 4;

impl Lowering<'_> {
    pub(super) fn wide(&mut self, value: Value) -> Option<()> {
        let func = self.func;
        let (op, &[left, right]) = (func.op(value), func.args(value)) else { return None };
        let low_decides = matches!(op, IrOp::Add | IrOp::Sub | IrOp::Mul | IrOp::And | IrOp::Or | IrOp::Xor)
            || (op == IrOp::Shl && self.fits_unsigned(right, 5));
        let result = if low_decides && self.fits_unsigned(value, 32) {
            [self.low_dword(op, left, right), ZERO]
        } else {
            match op {
                IrOp::Add | IrOp::PtrAdd => self.fused_add(left, right).or_else(|| self.fused_add(right, left)),
                _ => None,
            }
            .or_else(|| self.plain_wide(op, left, right))?
        };
        self.define_dwords(value, &result);
        Some(())
    }

    fn low_dword(&mut self, op: IrOp, left: Value, right: Value) -> Operand {
        let srcs = [self.word(left), self.word(right)];
        if op == IrOp::Mul && !self.all_scalar(&srcs) && self.narrow_product(left, right) == Some(false) {
            return self.valu(Op::v_mul_u32_u24, &srcs);
        }
        self.binary(op, srcs[0], srcs[1])
    }

    /// A value's dwords, with a high one that is known to be zero shown as such.
    pub fn known_halves(&mut self, value: Value) -> Pair {
        [self.word(value), if self.fits_unsigned(value, 32) { ZERO } else { self.dword(value, 1) }]
    }

    fn plain_wide(&mut self, op: IrOp, left: Value, right: Value) -> Option<Pair> {
        if matches!(op, IrOp::Shl | IrOp::LShr | IrOp::AShr) {
            return Some(self.wide_shift(op, left, right));
        }
        let (a, b) = (self.known_halves(left), self.known_halves(right));
        Some(match op {
            IrOp::Add | IrOp::PtrAdd => self.add_pairs(a, b),
            IrOp::Sub => self.subtract_pairs(a, b),
            IrOp::Mul => self.wide_product(left, right, [ZERO; 2]),
            IrOp::And | IrOp::Or | IrOp::Xor => self.wide_logic(op, a, b),
            _ => return None,
        })
    }

    /// Whether two dwords can be read as one operand without a copy.
    pub(super) fn is_one_operand(&self, pair: Pair) -> bool {
        match pair {
            [Operand::Const(low), Operand::Const(high)] => (-16..=64).contains(&((low | high << 32) as i64)),
            [Operand::Value(low), high] => {
                high == part(pair[0], 1, 1) && self.is_aligned(wavec_mir::Slice { dwords: 2, ..low })
            }
            _ => false,
        }
    }

    fn wide_logic(&mut self, op: IrOp, a: Pair, b: Pair) -> Pair {
        if self.all_scalar(a.as_slice()) && self.all_scalar(&b) && self.is_one_operand(a) && self.is_one_operand(b) {
            let narrow = match op {
                IrOp::And => Op::s_and_b32,
                IrOp::Or => Op::s_or_b32,
                _ => Op::s_xor_b32,
            };
            let srcs = [self.join(&a), self.join(&b)];
            return pair_of(self.salu(wide_opcode(narrow), &srcs));
        }
        [self.binary(op, a[0], b[0]), self.binary(op, a[1], b[1])]
    }

    pub fn add_pairs(&mut self, a: Pair, b: Pair) -> Pair {
        if a[0] == ZERO || b[0] == ZERO {
            return [self.binary(IrOp::Add, a[0], b[0]), self.binary(IrOp::Add, a[1], b[1])];
        }
        if self.all_scalar(&a) && self.all_scalar(&b) {
            return self.scalar_chain([Op::s_add_u32, Op::s_addc_u32, Op::s_add_nc_u64], a, b);
        }
        if self.target.supports(Op::v_lshl_add_u64) {
            let srcs = [self.join(&a), ZERO, self.join(&b)];
            return pair_of(self.valu(Op::v_lshl_add_u64, &srcs));
        }
        let [low, carry] = self.with_carry(Op::v_add_co_u32, &[a[0], b[0]]);
        [low, self.valu(Op::v_add_co_ci_u32, &[a[1], b[1], carry])]
    }

    fn subtract_pairs(&mut self, a: Pair, b: Pair) -> Pair {
        if self.all_scalar(&a) && self.all_scalar(&b) {
            return self.scalar_chain([Op::s_sub_u32, Op::s_subb_u32, Op::s_sub_nc_u64], a, b);
        }
        let [low, borrow] = self.with_carry(Op::v_sub_co_u32, &[a[0], b[0]]);
        [low, self.valu(Op::v_sub_co_ci_u32, &[a[1], b[1], borrow])]
    }

    fn scalar_chain(&mut self, [first, second, whole]: [Op; 3], a: Pair, b: Pair) -> Pair {
        let small = matches!(b, [Operand::Const(..0x8000_0000), ZERO]);
        if self.target.supports(whole) && self.is_one_operand(a) && (small || self.is_one_operand(b)) {
            let srcs = [self.join(&a), self.join(&b)];
            return pair_of(self.salu(whole, &srcs));
        }
        [self.salu(first, &[a[0], b[0]]), self.salu(second, &[a[1], b[1]])]
    }

    /// A scaled index or a product, added in the same instruction.
    fn fused_add(&mut self, scaled: Value, addend: Value) -> Option<Pair> {
        if self.is_scalar(scaled) {
            return None;
        }
        if let Some([left, right]) = self.fusable(scaled, IrOp::Mul, Types::Int64) {
            let addend = self.known_halves(addend);
            return Some(self.wide_product(left, right, addend));
        }
        let (index, amount) = self.with_constant(scaled, IrOp::Shl, Types::Int64)?;
        if self.fits_unsigned(scaled, 32) || amount > 30 {
            return None;
        }
        let (op, srcs) = if let Some(signed) = self.dword_factor(index).filter(|_| self.uses[scaled] <= 3) {
            let op = if signed { Op::v_mad_i64_i32 } else { Op::v_mad_u64_u32 };
            (op, [self.word(index), imm(1 << amount), self.operand(addend)])
        } else if amount <= MAX_FUSED_SHIFT && self.target.supports(Op::v_lshl_add_u64) {
            (Op::v_lshl_add_u64, [self.operand(index), Operand::Const(amount), self.operand(addend)])
        } else {
            return None;
        };
        Some(pair_of(self.valu(op, &srcs)))
    }

    /// If a value is its low dword extended: whether by its sign.
    fn dword_factor(&self, value: Value) -> Option<bool> {
        if self.fits_unsigned(value, 32) { Some(false) } else { self.fits_signed(value, 32).then_some(true) }
    }

    /// `left * right + addend`.
    fn wide_product(&mut self, left: Value, right: Value, addend: Pair) -> Pair {
        let (a, b) = (self.known_halves(left), self.known_halves(right));
        let unsigned = a[1] == ZERO && b[1] == ZERO;
        let signed = !unsigned && self.fits_signed(left, 32) && self.fits_signed(right, 32);
        let scalar = self.all_scalar(&a) && self.all_scalar(&b);
        if scalar && !signed && !unsigned && self.target.supports(Op::s_mul_u64) {
            let srcs = [self.join(&a), self.join(&b)];
            let product = pair_of(self.salu(Op::s_mul_u64, &srcs));
            return self.add_pairs(product, addend);
        }
        let [low, mut high] = if scalar {
            let high_half = if signed { IrOp::SMulHi } else { IrOp::UMulHi };
            let product = [self.binary(IrOp::Mul, a[0], b[0]), self.binary(high_half, a[0], b[0])];
            self.add_pairs(product, addend)
        } else {
            let srcs = [a[0], b[0], self.join(&addend)];
            pair_of(self.valu(if signed { Op::v_mad_i64_i32 } else { Op::v_mad_u64_u32 }, &srcs))
        };
        if !signed {
            let cross = [self.binary(IrOp::Mul, a[0], b[1]), self.binary(IrOp::Mul, a[1], b[0])];
            high = if !scalar && !cross.contains(&ZERO) {
                self.valu(Op::v_add3_u32, &[high, cross[0], cross[1]])
            } else {
                cross.into_iter().fold(high, |sum, term| self.binary(IrOp::Add, sum, term))
            };
        }
        [low, high]
    }

    fn wide_shift(&mut self, op: IrOp, source: Value, amount: Value) -> Pair {
        let [low, high] = self.known_halves(source);
        let count = self.shift_amount(amount, 64);
        if let Operand::Const(count @ 32..) = count {
            let rest = imm(count as u32 & 31);
            if op == IrOp::AShr
                && let Some((narrow, up)) = self.with_constant(source, IrOp::Shl, Types::Int64)
                && up == count
            {
                let word = self.word(narrow);
                let low = self.bit_field(word, 0, 64 - count as u32, true);
                return [low, self.binary(op, low, imm(31))];
            }
            return match op {
                IrOp::AShr if count == 63 => [self.binary(op, high, rest); 2],
                IrOp::Shl => [ZERO, self.binary(op, low, rest)],
                IrOp::LShr => [self.binary(op, high, rest), ZERO],
                _ => [self.binary(op, high, rest), self.binary(op, high, imm(31))],
            };
        }
        if op != IrOp::Shl && high == ZERO && self.fits_unsigned(amount, 5) {
            return [self.binary(IrOp::LShr, low, count), ZERO];
        }
        let scalar = self.all_scalar(&[low, high, count]);
        if let Operand::Const(bits @ 1..) = count {
            // Two full-rate instructions beat the 64-bit shift when its operand would have to be put together first.
            let rest = imm(32 - bits as u32);
            let made_for_this = self.uses[source] == 1
                && matches!(self.func.op(source), IrOp::Add | IrOp::Sub)
                && [low, high].iter().all(|&half| self.is_vector(half));
            match (op, self.dword_factor(source)) {
                (IrOp::Shl, Some(signed)) => {
                    let down = if signed { IrOp::AShr } else { IrOp::LShr };
                    return [self.binary(op, low, count), self.binary(down, low, rest)];
                }
                _ if scalar || self.is_one_operand([low, high]) || made_for_this => {}
                (IrOp::Shl, None) => return [self.binary(op, low, count), self.funnel_right(high, low, rest)],
                _ => return [self.funnel_right(high, low, count), self.binary(op, high, count)],
            }
        }
        let (scalar_op, vector_op) = match op {
            IrOp::Shl => (Op::s_lshl_b64, Op::v_lshlrev_b64),
            IrOp::LShr => (Op::s_lshr_b64, Op::v_lshrrev_b64),
            _ => (Op::s_ashr_i64, Op::v_ashrrev_i64),
        };
        pair_of(if scalar {
            let whole = self.collect(&[low, high], Bank::Sgpr);
            self.salu(scalar_op, &[whole, count])
        } else {
            let whole = self.join(&[low, high]);
            self.valu(vector_op, &[count, whole])
        })
    }
}
