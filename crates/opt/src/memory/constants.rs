//! Folds loads from constant variables, tables of pointers included.

use wavec_ir::{Build, Builder, Initializer, Inst, Op, Space, Type, Value};

use super::alias::Extent;
use crate::Context;
use crate::bytes::is_plain_bytes;
use crate::rebuild::Values;

const POINTER_BYTES: u64 = 8;

/// What a load of `ty` finds, if `pointer` is a constant distance into a constant variable.
pub fn constant_at(builder: &mut Builder, context: &Context, pointer: Value, ty: Type) -> Option<Value> {
    let extent = Extent::new(&builder.func, pointer, ty);
    if builder.func.op(extent.base) != Op::Symbol || !is_plain_bytes(ty) || ty.element_bits() > 64 {
        return None;
    }
    let variable = context.constant_variable(&builder.func[extent.base])?;
    let (init, start) = (variable.init.as_ref()?, u64::try_from(extent.offset).ok()?);
    let end = start + u64::from(ty.bytes());
    if end > variable.bytes {
        return None;
    }
    let next_pointer = init.pointers.get(init.pointers.partition_point(|each| each.offset + POINTER_BYTES <= start));
    let Some(held) = next_pointer.filter(|held| held.offset < end) else {
        return Some(plain_bytes(builder, init, start as usize, ty));
    };
    let space = context.module.symbols[held.symbol].variable().map_or(Space::FLAT, |variable| variable.space);
    if held.offset != start || ty.is_vector() || !ty.is_pointer() || [ty.bits(), space.pointer_bits()] != [64; 2] {
        return None;
    }
    let symbol = builder.emit(Inst::new(Op::Symbol, Type::pointer(space)).with_symbol(held.symbol), &[]);
    let addend = builder.constant(Type::I64, held.addend as u64);
    let address = builder.binary(Op::PtrAdd, symbol, addend);
    Some(builder.cast(Op::SpaceCast, ty, address))
}

fn plain_bytes(builder: &mut Builder, init: &Initializer, start: usize, ty: Type) -> Value {
    let size = ty.element().bytes() as usize;
    let byte = |at: usize| u64::from(*init.data.get(at).unwrap_or(&0));
    let elements = (start..start + ty.bytes() as usize).step_by(size).map(|at| {
        let bits = (at..at + size).rev().fold(0, |high, at| high << 8 | byte(at));
        builder.constant(ty.element(), bits)
    });
    let elements: Values = elements.collect();
    builder.vector(&elements)
}
