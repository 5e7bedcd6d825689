//! Arithmetic on two lanes at once. Each source picks either half of its register for either lane.

use wavec_ir::{Op as IrOp, Type, Value};
use wavec_isa::{Format, Mods, Op, is_inline_constant};
use wavec_mir::{Bank, Operand, Slice};

use super::Lowering;
use super::places::part;

/// The opcode, whether it clamps, and whether it takes its sources in reverse.
fn opcode(op: IrOp, ty: Type) -> Option<(Op, bool, bool)> {
    let plain = |op| (op, false, false);
    Some(match (ty, op) {
        (Type::V2F16, IrOp::FAdd | IrOp::FSub) => plain(Op::v_pk_add_f16),
        (Type::V2F16, IrOp::FMul) => plain(Op::v_pk_mul_f16),
        (Type::V2F16, IrOp::Fma | IrOp::FMulAdd) => plain(Op::v_pk_fma_f16),
        (Type::V2F16, IrOp::FMin) => plain(Op::v_pk_min_f16),
        (Type::V2F16, IrOp::FMax) => plain(Op::v_pk_max_f16),
        (Type::V2F32, IrOp::FAdd | IrOp::FSub) => plain(Op::v_pk_add_f32),
        (Type::V2F32, IrOp::FMul) => plain(Op::v_pk_mul_f32),
        (Type::V2F32, IrOp::Fma | IrOp::FMulAdd) => plain(Op::v_pk_fma_f32),
        (Type::V2I16, IrOp::Add) => plain(Op::v_pk_add_u16),
        (Type::V2I16, IrOp::Sub) => plain(Op::v_pk_sub_u16),
        (Type::V2I16, IrOp::Mul) => plain(Op::v_pk_mul_lo_u16),
        (Type::V2I16, IrOp::UMin) => plain(Op::v_pk_min_u16),
        (Type::V2I16, IrOp::UMax) => plain(Op::v_pk_max_u16),
        (Type::V2I16, IrOp::SMin) => plain(Op::v_pk_min_i16),
        (Type::V2I16, IrOp::SMax) => plain(Op::v_pk_max_i16),
        (Type::V2I16, IrOp::UAddSat) => (Op::v_pk_add_u16, true, false),
        (Type::V2I16, IrOp::USubSat) => (Op::v_pk_sub_u16, true, false),
        (Type::V2I16, IrOp::SAddSat) => (Op::v_pk_add_i16, true, false),
        (Type::V2I16, IrOp::SSubSat) => (Op::v_pk_sub_i16, true, false),
        (Type::V2I16, IrOp::Shl) => (Op::v_pk_lshlrev_b16, false, true),
        (Type::V2I16, IrOp::LShr) => (Op::v_pk_lshrrev_b16, false, true),
        (Type::V2I16, IrOp::AShr) => (Op::v_pk_ashrrev_i16, false, true),
        _ => return None,
    })
}

/// A source, and whether its low and its high lane read its high half.
type Swizzled = (Operand, [bool; 2]);

const IN_ORDER: [bool; 2] = [false, true];

impl Lowering<'_> {
    pub(super) fn packed(&mut self, value: Value) -> Option<()> {
        let func = self.func;
        let (ir_op, ty, args) = (func.op(value), func.ty(value), func.args(value));
        if ty == Type::V2F16 && matches!(ir_op, IrOp::FNeg | IrOp::FAbs | IrOp::CopySign) {
            self.sign_operation(value, 0x8000_8000);
            return Some(());
        }
        let (op, clamp, reversed) = opcode(ir_op, ty).filter(|&(op, ..)| self.target.supports(op))?;
        let neg = if ir_op == IrOp::FSub { 2 } else { 0 };
        let mut mods = Mods { clamp, neg, neg_hi: neg, ..Mods::default() };
        let mut srcs = [Operand::None; 3];
        for (index, &arg) in args.iter().enumerate() {
            let slot = if reversed { 1 - index } else { index };
            srcs[slot] = self.packed_source(arg, op.info().srcs[slot].format, slot, &mut mods);
        }
        let result = self.valu_with(op, mods, &srcs[..args.len()]);
        self.define(value, result);
        Some(())
    }

    /// A two-lane value as source `slot` of a packed instruction, with its negation and swizzle noted in `mods`.
    pub fn packed_source(&mut self, mut value: Value, format: Format, slot: usize, mods: &mut Mods) -> Operand {
        let func = self.func;
        let bit = 1 << slot;
        if let Some([positive]) = func.matches(value, IrOp::FNeg) {
            (mods.neg, mods.neg_hi, value) = (mods.neg ^ bit, mods.neg_hi ^ bit, positive);
        }
        let mut lanes = func.matches::<2>(value, IrOp::Vector);
        let (operand, [low, high]) = if format == Format::PkF32 {
            let mut dwords = self.halves(value);
            if let Some(lanes) = &mut lanes
                && let [Some([low]), Some([high])] = lanes.map(|lane| func.matches(lane, IrOp::FNeg))
            {
                (mods.neg, mods.neg_hi, dwords) =
                    (mods.neg ^ bit, mods.neg_hi ^ bit, [self.word(low), self.word(high)]);
            }
            self.float_pair(dwords)
        } else {
            lanes.and_then(|lanes| self.halves_of_one_register(lanes)).unwrap_or_else(|| self.half_pair(value, format))
        };
        mods.op_sel |= u8::from(low) << slot;
        mods.op_sel_hi |= u8::from(high) << slot;
        operand
    }

    fn halves_of_one_register(&mut self, lanes: [Value; 2]) -> Option<Swizzled> {
        let [low, high] = lanes.map(|lane| self.field(lane));
        let shared = low.dword == high.dword && matches!(low.dword, Operand::Value(_));
        (shared && (low.shift | high.shift) & 15 == 0).then_some((low.dword, [low.shift != 0, high.shift != 0]))
    }

    fn half_pair(&mut self, value: Value, format: Format) -> Swizzled {
        match self.word(value) {
            Operand::Const(bits) if bits >> 16 == bits & 0xffff && is_inline_constant(bits >> 16, format) => {
                (Operand::Const(bits >> 16), [false; 2])
            }
            dword => (dword, IN_ORDER),
        }
    }

    fn float_pair(&mut self, dwords: [Operand; 2]) -> Swizzled {
        match dwords {
            [Operand::Const(low), Operand::Const(high)] if low == high && is_inline_constant(low, Format::PkF32) => {
                (dwords[0], [false; 2])
            }
            // A constant operand would fill only the low dword.
            [Operand::Const(_), Operand::Const(_)] => (self.collect(&dwords, Bank::Sgpr), IN_ORDER),
            [Operand::Value(low), Operand::Value(high)]
                if low.value == high.value
                    && low.first / 2 == high.first / 2
                    && low.first | 1 < self.mir.classes[low.value].dwords =>
            {
                let pair = Slice { first: low.first & !1, dwords: 2, ..low };
                (Operand::Value(pair), [low.first & 1 != 0, high.first & 1 != 0])
            }
            [low, high] if low == high => {
                let recipe = super::emit::Recipe::Derived(Op::v_pk_mov_b32, low, 0);
                (self.share(recipe, |lower| lower.join(&[part(low, 0, 1), Operand::None])), [false; 2])
            }
            _ => (self.join(&dwords), IN_ORDER),
        }
    }
}
