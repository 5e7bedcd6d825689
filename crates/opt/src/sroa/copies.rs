//! Turns short copies and fills of stack objects into loads and stores, which promotion understands.

use smallvec::SmallVec;
use wavec_base::BitSet;
use wavec_ir::{Access, Build, Cursor, Function, Op, Type, Value};

use super::objects::Objects;
use crate::bytes::concat_bytes;

/// Returns whether there were any.
pub fn expand(func: &mut Function, found: &Objects) -> bool {
    let mut wanted = found.copies.iter().filter(|&&(_, object)| !found.objects[object].escapes).peekable();
    if wanted.peek().is_none() {
        return false;
    }
    let mut chosen = BitSet::new(func.insts.len());
    for &(copy, _) in wanted {
        chosen.insert(copy.index());
    }
    for block in func.blocks.ids() {
        func.edit_each(block, |cursor, value| match chosen.contains(value.index()) {
            true => expand_one(cursor, value),
            false => cursor.keep(value),
        });
    }
    true
}

/// All loads come first, so the two ends may overlap.
fn expand_one(cursor: &mut Cursor, value: Value) {
    let inst = cursor.func[value];
    let [to, from, length] = cursor.func.matches(value, inst.op).expect("a copy has three operands");
    let length = cursor.func.constant(length).expect("only copies of constant length are listed") as u32;
    let access = Access { source_align: 1, ..inst.access() };
    let mut pieces: SmallVec<[(u32, Value); 8]> = SmallVec::new();
    let mut at = 0;
    while at < length {
        let bytes = 1 << (length - at).min(16).ilog2();
        let ty = if bytes < 4 { Type::int(8 * bytes) } else { Type::I32.vector(bytes / 4) };
        let piece = if inst.op == Op::MemSet {
            let byte = if bytes == 1 { from } else { cursor.op(Op::ZExt, ty.element(), &[from]) };
            let lane = cursor.binary_imm(Op::Mul, byte, 0x0101_0101);
            concat_bytes(cursor, &[lane; 4][..ty.element_count() as usize], ty)
        } else {
            cursor.load_at(ty, from, at, Access { align: inst.access().source_align, ..access })
        };
        pieces.push((at, piece));
        at += bytes;
    }
    for (at, piece) in pieces {
        cursor.store_at(to, at, piece, access);
    }
}
