//! Changes a function in place. The ABI touches few instructions, so the function is not rebuilt.

use wavec_base::Pos;
use wavec_ir::{Block, Build, Function, Inst, Op, Space, StackObject, Traits, Type, Value};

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

    /// Makes the users of `old` see `new`, which is floating or was emitted here.
    pub fn redefine(&mut self, old: Value, new: Value) {
        let inst = self.func[new];
        if inst.op.traits().contains(Traits::FLOATING) {
            self.func.replace(old, inst, &[]);
        } else {
            self.func.replace(old, Inst::new(Op::Copy, inst.ty).at(self.pos), &[new]);
            self.placed.push(old);
        }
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

    pub fn stack_object(&mut self, bytes: u32, align: u32) -> Value {
        let inst = Inst::new(Op::Alloca, PRIVATE_POINTER).with_stack_object(StackObject { bytes, align });
        let object = self.func.create(inst.at(self.pos), &[]);
        self.prologue.push(object);
        object
    }
}

impl Build for Editor<'_> {
    fn emit(&mut self, inst: Inst, args: &[Value]) -> Value {
        let value = self.func.create(inst.at(self.pos), args);
        if !inst.op.traits().contains(Traits::FLOATING) {
            self.placed.push(value);
        }
        value
    }

    fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }
}
