//! Edits a function in place. Nothing is folded here: the next rewrite does that.

use smallvec::SmallVec;
use wavec_base::{IdVec, Pos};
use wavec_ir::{Access, Block, Function, Inst, Op, Type, Value};

/// Appends instructions to a block.
pub struct Cursor<'a> {
    pub func: &'a mut Function,
    pub block: Block,
    pub pos: Pos,
}

impl Cursor<'_> {
    pub fn emit(&mut self, inst: Inst, args: &[Value]) -> Value {
        self.func.append(self.block, inst.at(self.pos), args)
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit(Inst::new(op, ty), args)
    }

    /// Lists an instruction that exists already.
    pub fn keep(&mut self, value: Value) {
        self.func[self.block].insts.push(value);
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.create(Inst::new(Op::Const, ty).with_imm(bits & ty.mask()), &[])
    }

    pub fn binary_imm(&mut self, op: Op, left: Value, right: u64) -> Value {
        let ty = self.func.ty(left);
        let right = self.constant(ty, right);
        self.op(op, ty, &[left, right])
    }

    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.func.ty(value) == ty { value } else { self.op(Op::Bitcast, ty, &[value]) }
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let ty = self.func.ty(pointer);
        let bytes = self.constant(ty.space().expect("only pointers have offsets").offset_type(), bytes as u64);
        self.emit(Inst::new(Op::PtrAdd, ty).with_flags(wavec_ir::Flags::IN_BOUNDS), &[pointer, bytes])
    }

    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.emit(Inst::new(Op::Load, ty).with_imm(access.pack()), &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: Access) -> Value {
        self.emit(Inst::new(Op::Store, Type::VOID).with_imm(access.pack()), &[pointer, value])
    }

    pub fn extract(&mut self, vector: Value, first: u32, lanes: u32) -> Value {
        let ty = self.func.ty(vector).vector(lanes);
        self.emit(Inst::new(Op::Extract, ty).with_imm(first.into()), &[vector])
    }

    /// The bytes of `whole` from `offset` on, as a `ty`. Both types must be [`is_plain_bytes`].
    pub fn piece(&mut self, whole: Value, offset: u32, ty: Type) -> Value {
        let from = self.func.ty(whole);
        if from.bytes() == ty.bytes() {
            return self.bitcast(ty, whole);
        }
        let unit = common_unit(from, offset | ty.bytes() | from.bytes());
        let lanes = self.bitcast(unit.vector(from.bytes() / unit.bytes()), whole);
        let piece = self.extract(lanes, offset / unit.bytes(), ty.bytes() / unit.bytes());
        self.bitcast(ty, piece)
    }

    /// The bytes of `parts`, one after another, as a `ty`. All types must be [`is_plain_bytes`].
    pub fn join(&mut self, parts: &[Value], ty: Type) -> Value {
        if let [only] = *parts {
            return self.bitcast(ty, only);
        }
        let unit = common_unit(ty, parts.iter().fold(0, |sizes, &part| sizes | self.func.ty(part).bytes()));
        let in_units = |bytes: u32| unit.vector(bytes / unit.bytes());
        let parts: SmallVec<[Value; 16]> =
            parts.iter().map(|&part| self.bitcast(in_units(self.func.ty(part).bytes()), part)).collect();
        let whole = self.op(Op::Vector, in_units(ty.bytes()), &parts);
        self.bitcast(ty, whole)
    }
}

/// An element whose size divides every number that is ORed into `sizes`: that of `like`, if it will do.
pub fn common_unit(like: Type, sizes: u32) -> Type {
    let most = 1 << sizes.trailing_zeros().min(8);
    let element = like.element();
    let suits = !element.is_pointer() && element.bytes().is_power_of_two() && element.bytes() <= most.min(8);
    if suits { element } else { Type::int(8 * most.min(4)) }
}

/// Whether a value of this type is just its bytes in memory, so that it may be cut and joined.
pub fn is_plain_bytes(ty: Type) -> bool {
    ty.element_bits().is_multiple_of(8) && ty.bytes() <= 1024 && (!ty.is_pointer() || ty.element_bits() <= 128)
}

/// Runs `edit` just before the terminator of a block.
pub fn at_end<T>(func: &mut Function, block: Block, edit: impl FnOnce(&mut Cursor) -> T) -> T {
    let terminator = func[block].insts.pop().expect("a block ends in a terminator");
    let mut cursor = Cursor { pos: func[terminator].pos, func, block };
    let result = edit(&mut cursor);
    cursor.keep(terminator);
    result
}

/// Lets `edit` put anything in the place of each instruction of a block; it must keep those that stay.
pub fn each_inst(func: &mut Function, block: Block, mut edit: impl FnMut(&mut Cursor, Value)) {
    let insts = std::mem::take(&mut func[block].insts);
    func[block].insts.reserve(insts.len());
    let mut cursor = Cursor { func, block, pos: Pos::NONE };
    for value in insts {
        cursor.pos = cursor.func[value].pos;
        edit(&mut cursor, value);
    }
}

/// Turns `value` into a copy of `source`: a cast to its own type, which the next rewrite folds.
pub fn make_copy(func: &mut Function, value: Value, source: Value) {
    func.replace(value, Inst::new(Op::Bitcast, func.ty(source)).at(func[value].pos), &[source]);
}

/// What `value` is a copy of, or `value` itself.
pub fn copied(func: &Function, value: Value) -> Value {
    func.matches(value, Op::Bitcast).map(|[source]| source).filter(|&it| func.ty(it) == func.ty(value)).unwrap_or(value)
}

pub fn undef(func: &mut Function, ty: Type) -> Value {
    func.create(Inst::new(Op::Undef, ty), &[])
}

/// For each block and each of its successors, which operand of that successor's phis the block gives.
pub fn find_phi_operands(func: &Function, operands: &mut IdVec<Block, [u32; 2]>) {
    operands.reset(func.blocks.len(), [0; 2]);
    for (block, data) in func.blocks.pairs() {
        for (index, &pred) in data.preds.iter().enumerate() {
            operands[pred][usize::from(func[pred].succs[0] != block)] = index as u32;
        }
    }
}
