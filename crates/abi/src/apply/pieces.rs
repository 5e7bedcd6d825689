//! Cuts values into the pieces that a convention passes, and joins them again.

use wavec_ir::{Build, Op, ParamFlags, Space, Type, Value};

use super::edit::Editor;
use crate::convention::travels_in_pairs;

/// What each piece of a value holds, as an integer of whole bytes. A caller may store no more than this on the stack.
pub(super) fn stored_types(ty: Type) -> impl Iterator<Item = Type> {
    let (count, bits) = if travels_in_pairs(ty) { (1, ty.bits()) } else { (ty.element_count(), ty.element_bits()) };
    let of_piece = move |piece: u32| Type::int((bits - 32 * piece).clamp(8, 32).next_power_of_two());
    (0..count).flat_map(move |_| (0..bits.div_ceil(32)).map(of_piece))
}

/// A buffer pointer travels as its resource and then its offset, though the offset is its low dword.
fn leads_with_offset(ty: Type) -> bool {
    ty.space() == Some(Space::BUFFER_POINTER)
}

/// The elements that go together: the first, and how many.
fn groups(ty: Type) -> impl Iterator<Item = (u32, u32)> {
    let step = if travels_in_pairs(ty) { 2 } else { 1 };
    (0..ty.element_count()).step_by(step as usize).map(move |first| (first, step.min(ty.element_count() - first)))
}

impl Editor<'_> {
    /// Appends the `i32` pieces of a value.
    pub fn split(&mut self, value: Value, flags: ParamFlags, pieces: &mut Vec<Value>) {
        let ty = self.func.ty(value);
        let extend = if flags.contains(ParamFlags::SIGN_EXT) {
            Op::SExt
        } else if flags.contains(ParamFlags::ZERO_EXT) {
            Op::ZExt
        } else {
            Op::AnyExt
        };
        for (first, elements) in groups(ty) {
            let dwords = ty.vector(elements).dwords();
            let start = pieces.len();
            if self.func.op(value) == Op::Undef && extend == Op::AnyExt {
                pieces.resize(start + dwords as usize, self.undef(Type::I32));
                continue;
            }
            let group = self.extract(value, first, elements);
            let bits = self.bits_of(group);
            let wide = self.cast(extend, Type::int(32 * dwords), bits);
            let whole = self.cast(Op::Bitcast, Type::I32.vector(dwords), wide);
            pieces.extend((0..dwords).map(|dword| self.extract(whole, dword, 1)));
            if leads_with_offset(ty) {
                pieces[start..].rotate_left(1);
            }
        }
    }

    /// The value whose `i32` pieces these are.
    pub fn join(&mut self, ty: Type, mut pieces: &mut [Value]) -> Value {
        let join_group = |(_, elements)| {
            let group = ty.vector(elements);
            let dwords = pieces.split_off_mut(..group.dwords() as usize).expect("there is a piece for each dword");
            if leads_with_offset(ty) {
                dwords.rotate_right(1);
            }
            let whole = self.vector(dwords);
            let bits = self.bits_of(whole);
            self.low_bits(group, bits)
        };
        let groups: Vec<Value> = groups(ty).map(join_group).collect();
        self.vector(&groups)
    }
}
