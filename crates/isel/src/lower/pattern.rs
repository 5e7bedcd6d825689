//! Matching on the IR, for patterns that cover several instructions.
//!
//! One IR opcode serves many types, but a machine instruction does not: `v_lshl_or_b32` is wrong for `<2 x i16>`. So
//! every match names the types that its pattern was written for. `clippy.toml` forbids the IR's untyped matchers here.

use wavec_ir::{Op, Type, Value};

use super::Lowering;

/// The result types that a pattern accepts.
#[derive(Clone, Copy)]
pub(crate) enum Types {
    Only(Type),
    /// A scalar integer or pointer of 32 bits.
    Int32,
    /// A scalar integer or pointer of 64 bits.
    Int64,
    Int32Or64,
    /// Any type of 32 bits, vectors included. It suits bitwise operations, where no bit affects another.
    Dword,
    /// For operations that only move bits.
    Any,
}

impl Types {
    #[inline]
    pub fn contain(self, ty: Type) -> bool {
        match self {
            Types::Only(only) => ty == only,
            Types::Int32 => ty.is_machine_integer() && ty.element_bits() == 32,
            Types::Int64 => ty.is_machine_integer() && ty.element_bits() == 64,
            Types::Int32Or64 => ty.is_machine_integer() && matches!(ty.element_bits(), 32 | 64),
            Types::Dword => ty.bits() == 32,
            Types::Any => true,
        }
    }
}

impl Lowering<'_> {
    /// The operands of `value`, if it is an `op` of one of these types.
    #[inline]
    pub fn matches<const N: usize>(&self, value: Value, op: Op, types: Types) -> Option<[Value; N]> {
        let inst = &self.func[value];
        if inst.op == op && types.contain(inst.ty) { self.func.args(value).try_into().ok() } else { None }
    }

    /// As [`Lowering::matches`], for an operation whose right operand is a constant.
    #[inline]
    pub fn with_constant(&self, value: Value, op: Op, types: Types) -> Option<(Value, u64)> {
        let [left, right] = self.matches(value, op, types)?;
        Some((left, self.func.constant(right)?))
    }

    /// As [`Lowering::matches`], if the only user of `value` can absorb it at no cost to other paths.
    #[inline]
    pub fn fusable<const N: usize>(&self, value: Value, op: Op, types: Types) -> Option<[Value; N]> {
        let args = self.matches(value, op, types)?;
        (self.uses[value] == 1 && self.def_blocks[value] == self.block).then_some(args)
    }
}
