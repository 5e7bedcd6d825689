//! Counting, reversing and rotating bits.

use wavec_ir::{CountOfZero, Inst, Op, Type, Value};

use crate::legalize::expand::{Expander, Values};

impl Expander<'_> {
    /// A count or a reversal, of 64 bits or more.
    pub(super) fn by_dwords(&self, inst: Inst, value: Value) -> Value {
        let (op, mut dwords) = (inst.op, self.dwords(value));
        let count = match op {
            Op::ByteSwap | Op::BitReverse => {
                let reversed: Values = dwords.iter().rev().map(|&dword| self.unary(op, dword)).collect();
                return self.assemble(inst.ty, &reversed);
            }
            Op::PopCount => {
                dwords.iter().fold(self.i32(0), |sum, &dword| self.binary(Op::Add, sum, self.unary(op, dword)))
            }
            _ => {
                if op == Op::LeadingZeros {
                    dwords.reverse();
                }
                let count = |(before, &dword): (u32, &Value)| {
                    let within = self.emit(Inst::new(op, Type::I32).with_count_of_zero(CountOfZero::AllOnes), &[dword]);
                    self.binary_imm(Op::Or, within, before)
                };
                let counts = (0..).step_by(32).zip(&dwords).map(count);
                let limit =
                    self.i32(if inst.count_of_zero() == CountOfZero::Width { inst.ty.bits() } else { u32::MAX });
                counts.chain([limit]).fold(self.i32(u32::MAX), |least, count| self.binary(Op::UMin, least, count))
            }
        };
        self.cast(Op::ZExt, inst.ty, count)
    }

    pub(super) fn funnel(&self, op: Op, high: Value, low: Value, amount: Value) -> Value {
        let ty = self.ty(high);
        let (bits, leftwards) = (ty.bits(), op == Op::FunnelShl);
        let right = |high, low, amount| self.op(Op::FunnelShr, Type::I32, &[high, low, amount]);
        let amount = if bits.is_power_of_two() {
            self.binary_imm(Op::And, amount, bits - 1)
        } else {
            self.binary_imm(Op::URem, amount, bits)
        };
        if let Some(constant) = self.constant_bits(self.resize(Op::ZExt, Type::I32, amount)) {
            let down = if leftwards { bits - constant as u32 } else { constant as u32 };
            return self.window(high, low, down);
        }
        match ty {
            Type::I32 if high == low => right(high, low, self.negate(self.unmasked(amount))),
            // One bit goes first, since no amount moves the pair right by 32.
            Type::I32 => {
                let (high, low) = (self.binary_imm(Op::LShr, high, 1u32), right(high, low, self.i32(1)));
                right(high, low, self.not(self.unmasked(amount)))
            }
            _ => {
                let rest = self.binary(Op::Sub, self.constant(ty, (bits - 1).into()), amount);
                let (high, low) = if leftwards {
                    let low = self.binary_imm(Op::LShr, low, 1u32);
                    (self.binary(Op::Shl, high, amount), self.binary(Op::LShr, low, rest))
                } else {
                    let high = self.binary_imm(Op::Shl, high, 1u32);
                    (self.binary(Op::Shl, high, rest), self.binary(Op::LShr, low, amount))
                };
                self.binary(Op::Or, high, low)
            }
        }
    }

    fn unmasked(&self, amount: Value) -> Value {
        match self.builder().func.with_constant(amount, Op::And) {
            Some((inner, 31)) => inner,
            _ => amount,
        }
    }

    /// The bits of `high:low` from `down` up, which is at most the width.
    fn window(&self, high: Value, low: Value, down: u32) -> Value {
        let ty = self.ty(high);
        if down == 0 || down == ty.bits() {
            return if down == 0 { low } else { high };
        }
        if !ty.bits().is_multiple_of(32) {
            let high = self.binary_imm(Op::Shl, high, ty.bits() - down);
            return self.binary(Op::Or, high, self.binary_imm(Op::LShr, low, down));
        }
        let both: Values = self.dwords(low).into_iter().chain(self.dwords(high)).collect();
        let pairs = both[down as usize / 32..].windows(2).take(ty.dwords() as usize);
        let dwords = pairs.map(|pair| self.op(Op::FunnelShr, Type::I32, &[pair[1], pair[0], self.i32(down % 32)]));
        self.assemble(ty, &dwords.collect::<Values>())
    }
}
