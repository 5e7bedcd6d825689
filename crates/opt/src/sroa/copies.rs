//! Turns short copies and fills of stack objects into loads and stores, which promotion understands.

use smallvec::SmallVec;
use wavec_base::BitSet;
use wavec_ir::{Access, Function, Op, Type, Value};

use super::objects::Objects;
use crate::edit::{Cursor, each_inst};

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
        each_inst(func, block, |cursor, value| match chosen.contains(value.index()) {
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
            cursor.join(&[lane; 4][..ty.lanes() as usize], ty)
        } else {
            let source = cursor.offset(from, at.into());
            cursor.load(ty, source, Access { align: inst.access().source_align, ..access }.at_offset(at.into()))
        };
        pieces.push((at, piece));
        at += bytes;
    }
    for (at, piece) in pieces {
        let target = cursor.offset(to, at.into());
        cursor.store(target, piece, access.at_offset(at.into()));
    }
}
