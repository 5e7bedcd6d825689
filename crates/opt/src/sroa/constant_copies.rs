//! Removes stack objects that only hold a copy of constant memory, by reading the original.
//!
//! clang copies a kernel's struct arguments and a local table's initializer to the stack. Reading the original needs
//! no scratch memory for an index that is not constant, and shows that a pointer in a struct came from the host. Linear.

use wavec_base::IdVec;
use wavec_ir::{Access, Block, Build, Cursor, Function, Hints, Inst, Op, ParamFlags, Space, Type, Value};

use super::objects::{Object, Objects, UseKind};
use crate::Context;
use crate::memory::alias::Extent;

/// Constant memory that can be read anywhere in the function.
#[derive(Clone, Copy)]
struct Original {
    /// A parameter or a symbol.
    base: Value,
    offset: u32,
    /// Of `base + offset`.
    align: u32,
}

/// Returns whether anything changed.
pub fn forward(func: &mut Function, found: &Objects, context: &Context) -> bool {
    let mut originals: IdVec<Object, Option<Original>> = IdVec::filled(found.objects.len(), None);
    for &(copy, object) in &found.copies {
        let data = &found.objects[object];
        // An index is taken from the bits of a private pointer.
        let has_private_indices = !data.is_indexed || !data.is_cast;
        if !data.escapes && data.writes == 1 && has_private_indices && originals[object].is_none() {
            originals[object] = original_of(func, found, context, copy, object);
        }
    }
    if originals.iter().all(Option::is_none) {
        return false;
    }
    let mut is_dropped = IdVec::filled(func.insts.len(), false);
    for each in found.uses.iter().filter(|each| originals[each.at.object].is_some()) {
        is_dropped[each.value] = matches!(each.kind, UseKind::Marker);
    }
    let mut entry_loads = Vec::new();
    for block in func.blocks.ids() {
        func.edit_each(block, |cursor, value| {
            let copied = |operand: usize| {
                let at = found.pointers[cursor.func.arg(value, operand)]?;
                Some((at, originals[at.object]?))
            };
            let read = match cursor.func.op(value) {
                _ if is_dropped[value] => return,
                Op::MemCopy | Op::MemMove if copied(0).is_some() => return,
                Op::MemCopy | Op::MemMove => 1,
                Op::Load => 0,
                _ => return cursor.keep(value),
            };
            let Some((at, original)) = copied(read) else { return cursor.keep(value) };
            let (inst, mut access) = (cursor.func[value], cursor.func[value].access());
            if let (Op::Load, Some(offset)) = (inst.op, at.offset) {
                entry_loads.push((value, original, offset as u32));
                return cursor.keep(value);
            }
            let index = match at.offset {
                Some(offset) => cursor.i32(offset as u32),
                None => {
                    let [end, start] = [cursor.func.arg(value, read), found.objects[at.object].alloca];
                    let [end, start] = [end, start].map(|pointer| cursor.bitcast(Type::I32, pointer));
                    cursor.binary(Op::Sub, end, start)
                }
            };
            let (start, index) =
                (cursor.offset(original.base, original.offset.into()), cursor.cast(Op::ZExt, Type::I64, index));
            cursor.func.args_mut(value)[read] =
                cursor.binary_flagged(Op::PtrAdd, wavec_ir::Flags::IN_BOUNDS, start, index);
            if inst.op == Op::Load {
                access.align = access.align.min(original.align);
                access.hints |= Hints::INVARIANT;
            } else {
                access.source_align = access.source_align.min(original.align);
            }
            cursor.func[value].set_access(access);
            cursor.keep(value);
        });
    }
    load_at_entry(func, &entry_loads);
    // With the object at address 0, each pointer into it is its own offset.
    for (object, data) in found.objects.pairs() {
        if originals[object].is_some() {
            let zero = func.create(Inst::new(Op::Const, func.ty(data.alloca)), &[]);
            func.replace_with_copy(data.alloca, zero);
        }
    }
    true
}

/// Loads at constant offsets go first in the function, where neighbours merge and are waited for once.
fn load_at_entry(func: &mut Function, loads: &[(Value, Original, u32)]) {
    let body = std::mem::take(&mut func[Block::ENTRY].insts);
    for &(load, original, offset) in loads {
        let inst = func[load];
        let mut cursor = Cursor { func, block: Block::ENTRY, pos: inst.pos };
        let start = cursor.offset(original.base, original.offset.into());
        let access = Access { hints: Hints::INVARIANT, ..Access::plain(original.align) };
        let loaded = cursor.load_at(inst.ty, start, offset, access);
        func.replace_with_copy(load, loaded);
    }
    func[Block::ENTRY].insts.extend(body);
}

/// The source of `copy`, if that is constant and fills the whole object.
fn original_of(func: &Function, found: &Objects, context: &Context, copy: Value, object: Object) -> Option<Original> {
    let [to, from, length] = func.matches(copy, Op::MemCopy)?;
    let bytes = func[found.objects[object].alloca].stack_object().bytes;
    let target = found.pointers[to]?;
    if target.object != object || target.offset != Some(0) || func.constant(length) != Some(bytes.into()) {
        return None;
    }
    let from = func.matches(from, Op::SpaceCast).map_or(from, |[inner]| inner);
    let Extent { base, offset, .. } = Extent::new(func, from, Type::I8);
    let size = match (func.op(base), func.ty(base).space()?) {
        (Op::Param, Space::CONSTANT) if context.param(&func[base]).flags.contains(ParamFlags::BY_REF) => {
            context.param(&func[base]).pointee?.bytes.into()
        }
        (Op::Symbol, Space::CONSTANT | Space::GLOBAL) => context.constant_variable(&func[base])?.bytes,
        _ => return None,
    };
    let offset = u32::try_from(offset).ok()?;
    let fits = u64::from(offset) + u64::from(bytes) <= size;
    fits.then_some(Original { base, offset, align: func[copy].access().source_align })
}
