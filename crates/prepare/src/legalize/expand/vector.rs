//! Vectors: cutting and joining, elements picked at run time, and operations element by element.

use wavec_ir::{Build, Inst, IntPredicate, Op, Type, Value};

use super::pieces::elements_per_piece;
use super::{Expander, Values};
use crate::legalize::legal::{is_legal_type, is_packed};

impl Expander<'_> {
    /// `count` elements from `first` up.
    pub(super) fn extract(&self, vector: Value, first: u32, count: u32) -> Value {
        let ty = self.ty(vector);
        if count == ty.element_count() || is_legal_type(ty) {
            return self.builder().extract(vector, first, count);
        }
        let step = elements_per_piece(ty);
        let parts = runs(first, count, step).map(|(element_index, count)| {
            self.extract(self.piece(vector, (element_index / step) as usize), element_index % step, count)
        });
        self.join(&parts.collect::<Values>())
    }

    pub(super) fn elements(&self, vector: Value) -> Values {
        (0..self.ty(vector).element_count()).map(|element_index| self.extract(vector, element_index, 1)).collect()
    }

    /// Joins scalars or vectors of one element type.
    pub(super) fn join(&self, parts: &[Value]) -> Value {
        let ty = self.ty(parts[0]).vector(parts.iter().map(|&part| self.ty(part).element_count()).sum());
        if parts.len() == 1 || is_legal_type(ty) {
            return self.builder().vector(parts);
        }
        let step = elements_per_piece(ty);
        let (mut pieces, mut pending, mut start) = (Values::new(), Values::new(), 0);
        for &part in parts {
            let elements = self.ty(part).element_count();
            for (element_index, count) in runs(start, elements, step) {
                pending.push(self.extract(part, element_index - start, count));
                if (element_index + count).is_multiple_of(step) || element_index + count == ty.element_count() {
                    pieces.push(self.join(&pending));
                    pending.clear();
                }
            }
            start += elements;
        }
        self.split_value(ty, &pieces)
    }

    pub(super) fn insert(&self, into: Value, element: Value, element_index: u32) -> Value {
        let ty = self.ty(into);
        if is_legal_type(ty) || !ty.is_vector() {
            let mut elements = self.elements(into);
            elements[element_index as usize] = element;
            return self.join(&elements);
        }
        let (step, mut pieces) = (elements_per_piece(ty), self.pieces(into));
        let piece = &mut pieces[(element_index / step) as usize];
        *piece = self.insert(*piece, element, element_index % step);
        self.split_value(ty, &pieces)
    }

    pub(super) fn extract_at(&self, vector: Value, element_index: Value) -> Value {
        let ty = self.ty(vector);
        if !shares_dwords(ty) {
            return self.pick(self.elements(vector), element_index);
        }
        let (index, shift) = self.position_of_element(ty, element_index);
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

    /// The dword that a narrow element lies in, and the bit where it starts.
    fn position_of_element(&self, ty: Type, element_index: Value) -> (Value, Value) {
        let bit = self.binary_imm(Op::Mul, element_index, ty.element_bits());
        (
            self.binary_imm(Op::LShr, element_index, (32 / ty.element_bits()).ilog2()),
            self.binary_imm(Op::And, bit, 31u32),
        )
    }

    pub(super) fn insert_at(&self, into: Value, element: Value, element_index: Value) -> Value {
        let ty = self.ty(into);
        let at = |index: Value, place: u64, new: Value, other: Value| {
            self.select(self.icmp_imm(IntPredicate::Eq, index, place), new, other)
        };
        if !shares_dwords(ty) {
            return self.join(
                &(0..).zip(self.elements(into)).map(|(n, old)| at(element_index, n, element, old)).collect::<Values>(),
            );
        }
        let (index, shift) = self.position_of_element(ty, element_index);
        let mask = self.binary(Op::Shl, self.constant(Type::I32, ty.mask()), shift);
        let moved = self.binary(Op::Shl, self.dwords(element)[0], shift);
        let updated = (0..).zip(self.dwords(into)).map(|(n, old)| {
            self.blend(if ty.dwords() == 1 { mask } else { at(index, n, mask, self.i32(0)) }, moved, old)
        });
        self.assemble(ty, &updated.collect::<Values>())
    }

    /// An elementwise operation, as many elements at a time as an instruction takes.
    pub(super) fn elementwise(&self, inst: Inst, args: &[Value]) -> Value {
        let ty = inst.ty;
        if ty.bits() < 32 && is_legal_type(ty) && matches!(inst.op, Op::And | Op::Or | Op::Xor) {
            return self.assemble(ty, &[self.binary(inst.op, self.dwords(args[0])[0], self.dwords(args[1])[0])]);
        }
        let step =
            [4, 2].into_iter().find(|&elements| is_packed(self.target, inst.op, ty.vector(elements))).unwrap_or(1);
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
