//! Vectors: cutting and joining, lanes picked at run time, and operations lane by lane.

use wavec_ir::{Build, Inst, IntPredicate, Op, Type, Value};

use super::pieces::lanes_per_piece;
use super::{Rewriter, Values};
use crate::legalize::legal::{is_held, is_packed};

impl Rewriter<'_> {
    /// `count` lanes from `first` up.
    pub(super) fn extract(&self, vector: Value, first: u32, count: u32) -> Value {
        let ty = self.ty(vector);
        if count == ty.element_count() || is_held(ty) {
            return self.builder().extract(vector, first, count);
        }
        let step = lanes_per_piece(ty);
        let parts = runs(first, count, step)
            .map(|(lane, count)| self.extract(self.piece(vector, (lane / step) as usize), lane % step, count));
        self.join(&parts.collect::<Values>())
    }

    pub(super) fn lanes(&self, vector: Value) -> Values {
        (0..self.ty(vector).element_count()).map(|lane| self.extract(vector, lane, 1)).collect()
    }

    /// Joins scalars or vectors of one element type.
    pub(super) fn join(&self, parts: &[Value]) -> Value {
        let ty = self.ty(parts[0]).vector(parts.iter().map(|&part| self.ty(part).element_count()).sum());
        if parts.len() == 1 || is_held(ty) {
            return self.builder().vector(parts);
        }
        let step = lanes_per_piece(ty);
        let (mut pieces, mut pending, mut start) = (Values::new(), Values::new(), 0);
        for &part in parts {
            let lanes = self.ty(part).element_count();
            for (lane, count) in runs(start, lanes, step) {
                pending.push(self.extract(part, lane - start, count));
                if (lane + count).is_multiple_of(step) || lane + count == ty.element_count() {
                    pieces.push(self.join(&pending));
                    pending.clear();
                }
            }
            start += lanes;
        }
        self.bundle(ty, &pieces)
    }

    pub(super) fn insert(&self, into: Value, element: Value, lane: u32) -> Value {
        let ty = self.ty(into);
        if is_held(ty) || !ty.is_vector() {
            let mut lanes = self.lanes(into);
            lanes[lane as usize] = element;
            return self.join(&lanes);
        }
        let (step, mut pieces) = (lanes_per_piece(ty), self.pieces(into));
        let piece = &mut pieces[(lane / step) as usize];
        *piece = self.insert(*piece, element, lane % step);
        self.bundle(ty, &pieces)
    }

    pub(super) fn extract_at(&self, vector: Value, lane: Value) -> Value {
        let ty = self.ty(vector);
        if !shares_dwords(ty) {
            return self.pick(self.lanes(vector), lane);
        }
        let (index, shift) = self.place_of_lane(ty, lane);
        let dword = self.pick(self.dwords(vector), index);
        self.assemble(ty.element(), &[self.binary(Op::LShr, dword, shift)])
    }

    /// A tree of selects, with one test for each bit of the index.
    fn pick(&self, mut choices: Values, index: Value) -> Value {
        let mut bit = 1u64;
        while choices.len() > 1 {
            let is_odd = match choices.len() {
                2 => self.icmp_imm(IntPredicate::Uge, index, bit),
                _ => self.icmp_imm(IntPredicate::Ne, self.binary_imm(Op::And, index, bit), 0),
            };
            choices = choices.chunks(2).map(|pair| self.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
            bit *= 2;
        }
        choices[0]
    }

    /// The dword that a narrow lane lies in, and the bit where it starts.
    fn place_of_lane(&self, ty: Type, lane: Value) -> (Value, Value) {
        let bit = self.binary_imm(Op::Mul, lane, ty.element_bits());
        (self.binary_imm(Op::LShr, lane, (32 / ty.element_bits()).ilog2()), self.binary_imm(Op::And, bit, 31u32))
    }

    pub(super) fn insert_at(&self, into: Value, element: Value, lane: Value) -> Value {
        let ty = self.ty(into);
        let at = |index: Value, place: u64, new: Value, other: Value| {
            self.select(self.icmp_imm(IntPredicate::Eq, index, place), new, other)
        };
        if !shares_dwords(ty) {
            return self
                .join(&(0..).zip(self.lanes(into)).map(|(n, old)| at(lane, n, element, old)).collect::<Values>());
        }
        let (index, shift) = self.place_of_lane(ty, lane);
        let mask = self.binary(Op::Shl, self.constant(Type::I32, ty.mask()), shift);
        let moved = self.binary(Op::Shl, self.dwords(element)[0], shift);
        let updated = (0..).zip(self.dwords(into)).map(|(n, old)| {
            self.blend(if ty.dwords() == 1 { mask } else { at(index, n, mask, self.i32(0)) }, moved, old)
        });
        self.assemble(ty, &updated.collect::<Values>())
    }

    /// A lanewise operation, as many lanes at a time as an instruction takes.
    pub(super) fn lanewise(&self, inst: Inst, args: &[Value]) -> Value {
        let ty = inst.ty;
        if ty.bits() < 32 && is_held(ty) && matches!(inst.op, Op::And | Op::Or | Op::Xor) {
            return self.assemble(ty, &[self.binary(inst.op, self.dwords(args[0])[0], self.dwords(args[1])[0])]);
        }
        let step = [4, 2].into_iter().find(|&lanes| is_packed(self.target, inst.op, ty.vector(lanes))).unwrap_or(1);
        let part = |(first, count): (u32, u32)| {
            let operands: Values = args.iter().map(|&arg| self.extract(arg, first, count)).collect();
            self.emit(inst.with_type(ty.vector(count)), &operands)
        };
        self.join(&runs(0, ty.element_count(), step).map(part).collect::<Values>())
    }
}

fn shares_dwords(ty: Type) -> bool {
    matches!(ty.element_bits(), 8 | 16)
}

/// Cuts `count` items from `first` up at each multiple of `step`, into starts and counts.
pub(super) fn runs(first: u32, count: u32, step: u32) -> impl Iterator<Item = (u32, u32)> {
    (first / step..(first + count).div_ceil(step)).map(move |index| {
        let start = first.max(index * step);
        (start, (first + count).min((index + 1) * step) - start)
    })
}
