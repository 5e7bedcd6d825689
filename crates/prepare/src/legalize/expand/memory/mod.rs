//! Loads and stores of any type.

mod atomic;
mod buffer;
mod bulk;

use wavec_ir::{Access, Flags, Inst, Op, Ordering, Space, Type, Value};

use super::vector::runs;
use super::{Expander, Values};
use crate::legalize::legal::{VECTOR_ACCESS_BYTES, has_atomic_size, is_legal_type, max_load_bytes};

/// A type of this many bytes, in the widest elements of up to a dword that divide it.
fn container(bytes: u32) -> Type {
    let element_bytes = 1 << bytes.trailing_zeros().min(2);
    Type::int(8 * element_bytes).vector(bytes / element_bytes)
}

/// Whether a vector can be cut between any two elements into types that are legal.
fn splits_between_elements(ty: Type) -> bool {
    ty.is_vector() && is_legal_type(ty.element().vector(2))
}

fn has_flat_view(pointer: Type) -> bool {
    matches!(
        pointer.space(),
        Some(Space::GLOBAL | Space::CONSTANT | Space::CONSTANT_32 | Space::LOCAL | Space::PRIVATE)
    )
}

impl Expander<'_> {
    pub(super) fn expand_memory(&self, inst: Inst, args: &[Value]) -> Value {
        let (mut access, pointer) = (inst.access(), args[0]);
        let ty = if inst.op == Op::Store { self.ty(args[1]) } else { inst.ty };
        let space = self.space(pointer);
        if !matches!(space.pointer_bits(), 32 | 64) && space != Space::BUFFER_POINTER {
            return self.refuse_because(inst.ty, format!("memory in address space {} cannot be accessed", space.0));
        }
        if access.ordering != Ordering::NotAtomic {
            if !has_atomic_size(ty) {
                return self.refuse_because(inst.ty, format!("an atomic access of type {ty} is not supported"));
            }
            let (bytes, align) = (ty.bytes(), access.align);
            if align < bytes {
                // No other lane sees scratch, so there a plain access does as well.
                if space != Space::PRIVATE {
                    let message = format!("an atomic access of {bytes} bytes cannot have an alignment of {align}");
                    return self.refuse_because(inst.ty, message);
                }
                access.ordering = Ordering::NotAtomic;
            }
        }
        match (inst.op, args) {
            (Op::Load, _) => return self.split_load(ty, pointer, access),
            (Op::AtomicRmw, &[_, operand]) => return self.read_modify_write(pointer, self.defined(operand), access),
            (Op::CmpXchg, &[_, expected, new]) => {
                return self.compare_exchange(pointer, self.defined(expected), new, access);
            }
            (Op::Store, &[_, value]) => self.split_store(pointer, value, access),
            (op, _) => self.bulk(op, pointer, args[1], args[2], access),
        }
        self.undef(Type::VOID)
    }

    /// Operations on pointers wider than 64 bits, and casts between spaces that do not meet.
    pub(super) fn expand_pointer(&self, inst: Inst, args: &[Value]) -> Value {
        let is_fat = inst.ty.space() == Some(Space::BUFFER_POINTER);
        match (inst.op, args) {
            (Op::PtrAdd, &[base, bytes]) if is_fat => {
                let flags = inst.flags & Flags::NUW;
                let offset = self.emit(Inst::new(Op::Add, Type::I32).with_flags(flags), &[self.piece(base, 0), bytes]);
                self.split_value(inst.ty, &[offset, self.piece(base, 1)])
            }
            (Op::ICmp, &[left, right]) => self.emit(inst, &[self.bits_of(left), self.bits_of(right)]),
            (Op::SpaceCast, &[from]) if is_fat && self.space(from) == Space::BUFFER_RESOURCE => self.buffer_start(from),
            (Op::SpaceCast, &[from]) if self.ty(from) == inst.ty => from,
            // LLVM makes poison of these. They turn up in code that a test of the space guards.
            (Op::SpaceCast, &[from]) if [self.ty(from), inst.ty].into_iter().all(has_flat_view) => {
                self.cast(Op::SpaceCast, inst.ty, self.cast(Op::SpaceCast, Type::pointer(Space::FLAT), from))
            }
            _ => self.refuse(&inst),
        }
    }

    fn space(&self, pointer: Value) -> Space {
        self.ty(pointer).space().expect("an address is a pointer")
    }

    /// A pointer further on within the same object.
    fn advance(&self, pointer: Value, bytes: Value) -> Value {
        let bytes = self.resize(Op::ZExt, self.space(pointer).offset_type(), bytes);
        self.emit(Inst::new(Op::PtrAdd, self.ty(pointer)).with_flags(Flags::IN_BOUNDS | Flags::NUW), &[pointer, bytes])
    }

    fn load(&self, ty: Type, pointer: Value, access: Access) -> Value {
        self.emit(Inst::new(Op::Load, ty).with_access(access), &[pointer])
    }

    fn store(&self, pointer: Value, value: Value, access: Access) {
        self.emit(Inst::new(Op::Store, Type::VOID).with_access(access), &[pointer, value]);
    }

    fn load_at(&self, ty: Type, pointer: Value, offset: u32, access: Access) -> Value {
        self.load(ty, self.advance(pointer, self.i32(offset)), access.at_offset(offset.into()))
    }

    fn store_at(&self, pointer: Value, offset: u32, value: Value, access: Access) {
        self.store(self.advance(pointer, self.i32(offset)), value, access.at_offset(offset.into()));
    }

    fn split_load(&self, ty: Type, pointer: Value, access: Access) -> Value {
        let space = self.space(pointer);
        let max_bytes = max_load_bytes(space, access);
        if space == Space::BUFFER_POINTER && is_legal_type(ty) && ty != Type::I1 && ty.bytes() <= max_bytes {
            return self.buffer_load(ty, pointer, access);
        }
        if splits_between_elements(ty) {
            let size = ty.element().bytes();
            let parts = runs(0, ty.element_count(), max_bytes / size)
                .map(|(first, elements)| self.load_at(ty.vector(elements), pointer, first * size, access));
            return self.join(&parts.collect::<Values>());
        }
        let parts =
            runs(0, ty.bytes(), max_bytes).map(|(at, bytes)| self.load_at(container(bytes), pointer, at, access));
        self.assemble(ty, &parts.flat_map(|part| self.dwords(part)).collect::<Values>())
    }

    fn split_store(&self, pointer: Value, value: Value, access: Access) {
        let ty = self.ty(value);
        let is_one_piece = is_legal_type(ty) && ty != Type::I1 && ty.bytes() <= VECTOR_ACCESS_BYTES;
        if self.space(pointer) == Space::BUFFER_POINTER && is_one_piece {
            return self.buffer_store(pointer, value, access);
        }
        if splits_between_elements(ty) {
            let size = ty.element().bytes();
            for (first, elements) in runs(0, ty.element_count(), VECTOR_ACCESS_BYTES / size) {
                self.store_at(pointer, first * size, self.extract(value, first, elements), access);
            }
            return;
        }
        let has_spare_bits = !ty.is_vector() && !ty.bits().is_multiple_of(8);
        let dwords = self.dwords(if has_spare_bits { self.widen(Op::ZExt, value) } else { value });
        for (at, bytes) in runs(0, ty.bytes(), VECTOR_ACCESS_BYTES) {
            self.store_at(pointer, at, self.assemble(container(bytes), &dwords[at as usize / 4..]), access);
        }
    }
}
