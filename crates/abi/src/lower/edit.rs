//! Changes a function in place. The ABI touches few instructions, so the function is not rebuilt.

use wavec_base::Pos;
use wavec_ir::{Access, Block, Flags, Function, Input, Inst, Op, Space, Traits, Type, Value};

pub(super) const PRIVATE_POINTER: Type = Type::pointer(Space::PRIVATE);

pub(super) struct Editor<'a> {
    pub func: &'a mut Function,
    pub pos: Pos,
    /// The instructions of the block being written.
    pub placed: Vec<Value>,
    /// What goes at the start of the entry block.
    pub prologue: Vec<Value>,
}

impl<'a> Editor<'a> {
    pub fn new(func: &'a mut Function, pos: Pos) -> Editor<'a> {
        Editor { func, pos, placed: Vec::new(), prologue: Vec::new() }
    }

    pub fn finish(self) {
        self.func[Block::ENTRY].insts.insert_from_slice(0, &self.prologue);
    }

    pub fn emit(&mut self, inst: Inst, args: &[Value]) -> Value {
        let value = self.func.create(inst.at(self.pos), args);
        if !inst.op.traits().contains(Traits::FLOATING) {
            self.placed.push(value);
        }
        value
    }

    /// Makes the users of `old` see `new`, which is floating or was emitted here.
    pub fn redefine(&mut self, old: Value, new: Value) {
        let inst = self.func[new];
        if inst.op.traits().contains(Traits::FLOATING) {
            self.func.replace(old, inst, &[]);
        } else {
            self.func.replace(old, Inst::new(Op::Bitcast, inst.ty).at(self.pos), &[new]);
            self.placed.push(old);
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(Inst::new(Op::Const, ty).with_imm(bits & ty.mask()), &[])
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.emit(Inst::new(Op::Undef, ty), &[])
    }

    pub fn input(&mut self, input: Input, ty: Type) -> Value {
        self.emit(Inst::new(Op::Input, ty).with_imm(input as u64), &[])
    }

    pub fn cast(&mut self, op: Op, ty: Type, value: Value) -> Value {
        if self.func.ty(value) == ty { value } else { self.emit(Inst::new(op, ty), &[value]) }
    }

    /// The bits of a value, as an integer of the same size.
    pub fn bits_of(&mut self, value: Value) -> Value {
        self.cast(Op::Bitcast, Type::int(self.func.ty(value).bits()), value)
    }

    /// The low bits of an integer, as any type that is no larger.
    pub fn low_bits(&mut self, ty: Type, value: Value) -> Value {
        let bits = self.cast(Op::Trunc, Type::int(ty.bits()), value);
        self.cast(Op::Bitcast, ty, bits)
    }

    pub fn shift(&mut self, op: Op, value: Value, amount: u32) -> Value {
        if amount == 0 {
            return value;
        }
        let ty = self.func.ty(value);
        let amount = self.constant(if ty.bits() > 64 { Type::I64 } else { ty }, amount.into());
        let amount = self.cast(Op::ZExt, ty, amount);
        self.emit(Inst::new(op, ty), &[value, amount])
    }

    pub fn extract(&mut self, vector: Value, first: u32, lanes: u32) -> Value {
        let ty = self.func.ty(vector);
        if lanes == ty.lanes() {
            return vector;
        }
        self.emit(Inst::new(Op::Extract, ty.vector(lanes)).with_imm(first.into()), &[vector])
    }

    pub fn vector(&mut self, parts: &[Value]) -> Value {
        if let [only] = *parts {
            return only;
        }
        let lanes = parts.iter().map(|&part| self.func.ty(part).lanes()).sum();
        self.emit(Inst::new(Op::Vector, self.func.ty(parts[0]).vector(lanes)), parts)
    }

    pub fn offset(&mut self, pointer: Value, bytes: u32) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let ty = self.func.ty(pointer);
        let offset = self.constant(ty.space().expect("only pointers have offsets").offset_type(), bytes.into());
        self.emit(Inst::new(Op::PtrAdd, ty).with_flags(Flags::IN_BOUNDS | Flags::NUW), &[pointer, offset])
    }

    /// `access` is that of `base`.
    pub fn load(&mut self, ty: Type, base: Value, offset: u32, access: Access) -> Value {
        let pointer = self.offset(base, offset);
        self.emit(Inst::new(Op::Load, ty).with_imm(access.at_offset(offset.into()).pack()), &[pointer])
    }

    pub fn store(&mut self, value: Value, base: Value, offset: u32, access: Access) {
        let pointer = self.offset(base, offset);
        self.emit(Inst::new(Op::Store, Type::VOID).with_imm(access.at_offset(offset.into()).pack()), &[pointer, value]);
    }

    pub fn copy(&mut self, to: Value, from: Value, bytes: u32, access: Access) {
        let length = self.constant(Type::I32, bytes.into());
        self.emit(Inst::new(Op::MemCopy, Type::VOID).with_imm(access.pack()), &[to, from, length]);
    }

    pub fn stack_object(&mut self, bytes: u32, align: u32) -> Value {
        let inst = Inst::new(Op::Alloca, PRIVATE_POINTER).with_imm(u64::from(bytes) | u64::from(align) << 32);
        let object = self.func.create(inst.at(self.pos), &[]);
        self.prologue.push(object);
        object
    }
}
