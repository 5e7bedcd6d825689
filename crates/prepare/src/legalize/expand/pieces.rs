//! Type legalization: values that no one register tuple holds, and the bits of any value as dwords.
//!
//! A value of an illegal type becomes a *split value*: a `Vector` that lies in no block, with the value's type and its
//! legal pieces as operands. It only records the pieces for the expander, and no placed instruction uses one.
//! - An integer of an odd width is promoted. It has one piece, of its [`promoted_type`], with unspecified high bits.
//! - A wider integer is expanded into 64-bit pieces, from the lowest up.
//! - A long vector is split into shorter ones, and a vector of illegal elements is scalarized.
//! - A buffer pointer has an offset, then a resource.

use wavec_ir::{Inst, Op, Space, Type, Value};

use super::{Expander, Values};
use crate::legalize::legal::{MAX_TUPLE_BITS, is_legal_type};

/// The narrowest integer of at least this width that has arithmetic of its own.
pub(super) fn promoted_type(ty: Type) -> Type {
    if ty.bits() <= 32 { Type::I32 } else { Type::int(ty.bits().next_multiple_of(64)) }
}

/// How many elements each piece of a vector has, but for the last.
pub(super) fn elements_per_piece(ty: Type) -> u32 {
    if is_legal_type(ty.element().vector(2)) { MAX_TUPLE_BITS / ty.element_bits() } else { 1 }
}

fn piece_count(ty: Type) -> u32 {
    match ty {
        _ if ty.is_vector() => ty.element_count().div_ceil(elements_per_piece(ty)),
        _ if ty.is_pointer() => 2,
        _ if ty == promoted_type(ty) => ty.bits() / 64,
        _ => 1,
    }
}

fn piece_type(ty: Type, index: u32) -> Type {
    match ty {
        _ if ty.is_vector() => {
            ty.vector(elements_per_piece(ty).min(ty.element_count() - index * elements_per_piece(ty)))
        }
        _ if ty.is_pointer() && index == 0 => Type::int(ty.bits() - Space::BUFFER_RESOURCE.pointer_bits()),
        _ if ty.is_pointer() => Type::pointer(Space::BUFFER_RESOURCE),
        _ if ty == promoted_type(ty) => Type::I64,
        _ => promoted_type(ty),
    }
}

/// The dwords in which a type that is not legal crosses into an intrinsic or inline assembly.
fn as_dwords(ty: Type) -> Type {
    Type::I32.vector(ty.dwords())
}

impl Expander<'_> {
    pub(super) fn split_value(&self, ty: Type, pieces: &[Value]) -> Value {
        debug_assert_eq!(pieces.len(), piece_count(ty) as usize);
        self.builder().func.create(Inst::new(Op::Vector, ty), pieces)
    }

    /// A split value whose pieces are made from their index and type.
    pub(super) fn split_value_of(&self, ty: Type, mut piece: impl FnMut(usize, Type) -> Value) -> Value {
        let pieces: Values = (0..piece_count(ty)).map(|index| piece(index as usize, piece_type(ty, index))).collect();
        self.split_value(ty, &pieces)
    }

    pub(super) fn pieces(&self, split_value: Value) -> Values {
        self.builder().func.args(split_value).into()
    }

    pub(super) fn piece(&self, split_value: Value, index: usize) -> Value {
        self.builder().func.arg(split_value, index)
    }

    pub(super) fn select_pieces(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.split_value_of(self.ty(if_true), |index, _| {
            self.select(condition, self.piece(if_true, index), self.piece(if_false, index))
        })
    }

    /// The low and the high dword of an `i64`.
    pub(super) fn halves(&self, value: Value) -> [Value; 2] {
        [value, self.binary_imm(Op::LShr, value, 32u32)].map(|half| self.cast(Op::Trunc, Type::I32, half))
    }

    pub(super) fn pair(&self, low: Value, high: Value) -> Value {
        match self.constant_bits(high) {
            Some(0) => self.cast(Op::ZExt, Type::I64, low),
            _ => self.bitcast(Type::I64, self.join(&[low, high])),
        }
    }

    /// A value's bits from the lowest up. The last dword's spare bits are unspecified.
    pub(super) fn dwords(&self, value: Value) -> Values {
        let ty = self.ty(value);
        if ty == Type::I64 {
            return Values::from_slice(&self.halves(value));
        }
        if !is_legal_type(ty) {
            if ty.is_vector() && !piece_type(ty, 0).bits().is_multiple_of(32) {
                return self.pack_elements(value);
            }
            let all = self.pieces(value).into_iter().flat_map(|piece| self.dwords(piece));
            return all.take(ty.dwords() as usize).collect();
        }
        let spare_elements = (ty.dwords() * 32 - ty.bits()) / ty.element_bits();
        let padded = match spare_elements {
            0 => value,
            _ if ty.is_vector() => self.join(&[value, self.undef(ty.vector(spare_elements))]),
            _ => self.cast(Op::AnyExt, Type::I32, self.bits_of(value)),
        };
        self.elements(self.bitcast(as_dwords(ty), padded))
    }

    /// The value whose bits start `dwords`.
    pub(super) fn assemble(&self, ty: Type, dwords: &[Value]) -> Value {
        if ty == Type::I64 {
            return self.pair(dwords[0], dwords.get(1).copied().unwrap_or_else(|| self.i32(0)));
        }
        if ty.is_vector() && !is_legal_type(ty) && !piece_type(ty, 0).bits().is_multiple_of(32) {
            return self.unpack_elements(ty, dwords);
        }
        if !is_legal_type(ty) {
            let mut start = 0;
            return self.split_value_of(ty, |_, piece| {
                let rest = &dwords[start..];
                start += piece.dwords() as usize;
                self.assemble(piece, rest)
            });
        }
        if ty.bits() < 32 && !ty.is_vector() {
            return self.bitcast(ty, self.cast(Op::Trunc, Type::int(ty.bits()), dwords[0]));
        }
        let padded = ty.vector(ty.dwords() * 32 / ty.element_bits());
        self.extract(self.bitcast(padded, self.join(&dwords[..ty.dwords() as usize])), 0, ty.element_count())
    }

    /// Joins integer elements that do not fill whole dwords. Spare bits are zero.
    fn pack_elements(&self, vector: Value) -> Values {
        let ty = self.ty(vector);
        let mut packed = Values::from_elem(self.i32(0), ty.dwords() as usize);
        let mut merge = |index: u32, bits: Value| {
            packed[index as usize] = self.binary(Op::Or, packed[index as usize], bits);
        };
        for (element_index, value) in (0..).zip(self.pieces(vector)) {
            let dwords = self.dwords(self.widen(Op::ZExt, value));
            for ((index, shift, width), dword) in fields(ty, element_index).zip(dwords) {
                merge(index, self.binary_imm(Op::Shl, dword, shift));
                if shift + width > 32 {
                    merge(index + 1, self.binary_imm(Op::LShr, dword, 32 - shift));
                }
            }
        }
        packed
    }

    fn unpack_elements(&self, ty: Type, packed: &[Value]) -> Value {
        self.split_value_of(ty, |element_index, element| {
            let field = |(index, shift, width): (u32, u32, u32)| match packed[index as usize..] {
                [low, high, ..] if shift + width > 32 => {
                    self.op(Op::FunnelShr, Type::I32, &[high, low, self.i32(shift)])
                }
                _ => self.binary_imm(Op::LShr, packed[index as usize], shift),
            };
            self.assemble(element, &fields(ty, element_index as u32).map(field).collect::<Values>())
        })
    }

    /// An instruction that is opaque to the expander, with whatever is not legal passed as dwords.
    pub(super) fn with_dword_operands(&self, inst: Inst, args: &[Value]) -> Value {
        let too_long =
            |ty: Type| !is_legal_type(ty) && !is_legal_type(Type::I32.vector(ty.dwords().min(Type::MAX_ELEMENTS)));
        if let Some(ty) = args.iter().map(|&arg| self.ty(arg)).chain([inst.ty]).find(|&ty| too_long(ty)) {
            return self.refuse_because(inst.ty, format!("a value of type {ty} does not fit in a register tuple"));
        }
        let carry = |&arg: &Value| if is_legal_type(self.ty(arg)) { arg } else { self.join(&self.dwords(arg)) };
        let args: Values = args.iter().map(carry).collect();
        if is_legal_type(inst.ty) {
            return self.append(inst, &args);
        }
        self.reassemble(inst.ty, self.append(inst.with_type(as_dwords(inst.ty)), &args))
    }

    /// Neither folded nor numbered, so that `Result`s may follow it.
    pub(super) fn append(&self, inst: Inst, args: &[Value]) -> Value {
        let mut builder = self.builder();
        let (block, pos) = (builder.current(), builder.pos);
        builder.func.append(block, inst.at(pos), args)
    }

    /// A `Result` whose type is not legal, as dwords for [`Expander::reassemble`].
    pub fn result_as_dwords(&self, inst: Inst, producer: Value) -> Value {
        if inst.ty.bits() > MAX_TUPLE_BITS {
            return self.refuse(&inst);
        }
        self.append(inst.with_type(as_dwords(inst.ty)), &[producer])
    }

    pub fn reassemble(&self, ty: Type, as_dwords: Value) -> Value {
        self.assemble(ty, &self.dwords(as_dwords))
    }
}

/// For each dword of an element: the dword of the packed vector where it starts, at which bit, and how many bits it has.
fn fields(ty: Type, element_index: u32) -> impl Iterator<Item = (u32, u32, u32)> {
    let bits = ty.element_bits();
    (0..bits)
        .step_by(32)
        .map(move |at| ((element_index * bits + at) / 32, (element_index * bits + at) % 32, (bits - at).min(32)))
}
