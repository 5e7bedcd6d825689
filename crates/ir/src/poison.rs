//! The rules for poison, `undef` and `freeze`.
//!
//! A register always holds some bits, so poison is never seen at run time. It matters because passes draw conclusions
//! from promises: an address trusts `nuw`, and known bits trust `!range`. Poison marks the values for which such
//! conclusions may be false. The rules are LLVM's, except where they say otherwise.
//!
//! **What makes poison.** A broken promise: a flag of [`crate::Flags`], [`crate::Access::leading_zeros`], or the bounds
//! of a phi. An operand out of range: a shift by the width or more, a conversion to an integer that is too small, or
//! an element index past the end. Unlike in LLVM, a division by zero or by poison, or one that overflows, gives poison
//! too and is not undefined behaviour. So every pure operation may be speculated.
//!
//! **How it spreads.** An element of a result is poison if it is computed from any poison bit, with these exceptions:
//! - `Select` and `Phi` pass on only the operand that they choose. A poison condition gives poison.
//! - Operations that only move bits move poison bit by bit: `Bitcast`, `Vector`, `Extract`, `Insert`, loads, stores
//!   and copies of memory. This lets passes merge and split accesses. LLVM tracks whole elements.
//! - An `And` of `i1` with a false operand is false, and an `Or` of `i1` with a true operand is true, whatever the
//!   other is. This lets a short-circuit test become one operation. LLVM needs a `select` for that.
//!
//! **Where it is undefined behaviour.** As the condition of a branch, as an address, or as a callee.
//!
//! **`Undef`** stands for both `undef` and `poison` of the source. It is any value that is not poison, and each use may
//! see another. The high bits of an `AnyExt` and memory that nothing wrote are undefined in the same way.
//!
//! **`Freeze`** gives its operand, with arbitrary but fixed bits in place of those that are poison or undefined. All
//! its users see the same value. Nothing that is known of the operand is known of the result, so no analysis or pattern
//! may look through it. It stays until instruction selection, where it costs nothing.
//!
//! **A pass may refine:** replace poison by any value, and undefined bits by particular ones. It may drop a promise but
//! never add one that it has not proved. Where one instruction takes over the work of two, only what both promise is
//! kept: [`crate::Builder::number`] intersects flags, and [`crate::Access::merge`] does the same for accesses.

use crate::{Flags, Function, Op, Value};

/// The search of [`Function::is_well_defined`] gives up after this many values.
const MAX_VISITED: u32 = 16;

impl Function {
    /// Whether a short search shows that no bit of a value is ever poison or undefined.
    pub fn is_well_defined(&self, value: Value) -> bool {
        self.search_well_defined(value, &mut 0)
    }

    fn search_well_defined(&self, value: Value, visited: &mut u32) -> bool {
        use Op::*;
        let inst = &self[value];
        match inst.op {
            Const | Symbol | Input | Alloca | Freeze => return true,
            Add | Sub | Mul | And | Or | Xor | UMin | UMax | SMin | SMax | ICmp | Select => {}
            Copy | Trunc | ZExt | SExt | Bitcast | Vector | Extract => {}
            Shl | LShr | AShr if self.constant(self.arg(value, 1)).is_some_and(|by| by < inst.ty.bits().into()) => {}
            _ => return false,
        }
        *visited += 1;
        inst.flags == Flags::empty()
            && *visited <= MAX_VISITED
            && self.args(value).iter().all(|&arg| self.search_well_defined(arg, visited))
    }
}
