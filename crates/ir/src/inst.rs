//! One instruction, and the meanings of its flags and immediate.

use wavec_base::Pos;

use crate::access::numbered;
use crate::{Access, Intrinsic, Op, SignatureId, Symbol, Traits, Type, Value};

bitflags::bitflags! {
    /// Promises about an instruction. Dropping one is always safe, but for `MUST_TAIL`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1 << 0;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        /// An `Or` whose operands share no set bit.
        const DISJOINT = 1 << 3;
        /// The operand of a `ZExt` or `UIntToFloat` is not negative.
        const NON_NEGATIVE = 1 << 4;
        /// A `PtrAdd` stays within its object.
        const IN_BOUNDS = 1 << 5;
        const NON_NULL = 1 << 6;
        const NO_NANS = 1 << 7;
        const NO_INFS = 1 << 8;
        const NO_SIGNED_ZEROS = 1 << 9;
        const RECIPROCAL = 1 << 10;
        const CONTRACT = 1 << 11;
        const APPROXIMATE = 1 << 12;
        const REASSOCIATE = 1 << 13;
        /// A `Call` that touches none of the caller's stack objects.
        const TAIL = 1 << 14;
        const MUST_TAIL = 1 << 15;
        const FAST = 0x7f << 7;
    }
}

numbered! {
    /// What `!llvm.loop` asks for. It is the immediate of the `Jump` or `Branch` that closes the loop.
    Unrolling { Free, Never, Wanted, }
}

numbered! {
    IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle, }
}

impl IntPredicate {
    /// What holds exactly when this does not.
    #[must_use]
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same test with its operands exchanged.
    #[must_use]
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self >= IntPredicate::Sgt
    }

    pub fn is_equality(self) -> bool {
        self <= IntPredicate::Ne
    }
}

numbered! {
    /// Numbered as a set: 1 is equal, 2 greater, 4 less and 8 unordered.
    FloatPredicate { False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True, }
}

impl FloatPredicate {
    #[must_use]
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::ALL[self as usize ^ 15]
    }

    #[must_use]
    pub fn swapped(self) -> FloatPredicate {
        let set = self as usize;
        FloatPredicate::ALL[set & 9 | (set & 2) << 1 | (set & 4) >> 1]
    }
}

numbered! {
    /// The special inputs that IR can read.
    Input {
        WorkItemIdX, WorkItemIdY, WorkItemIdZ, WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ,
        DispatchPtr, QueuePtr, KernargPtr, ImplicitArgPtr, DispatchId, ImplicitBufferPtr, LdsKernelId,
        /// Null in an entry point.
        ReturnAddress,
        /// The register that holds all three ids, for passing it on. Only the ABI's pass makes this and the next.
        PackedWorkItemIds,
        /// A private pointer to the arguments that came on the stack.
        StackArguments,
    }
}

impl Input {
    /// 0, 1 or 2 for a work-item id.
    pub fn work_item_axis(self) -> Option<usize> {
        (self <= Input::WorkItemIdZ).then_some(self as usize)
    }

    pub fn is_divergent(self) -> bool {
        self <= Input::WorkItemIdZ || self == Input::PackedWorkItemIds
    }
}

/// Its operands are reached through [`crate::Function::args`].
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// How many of `inline` are operands; past three, `inline` holds a span of the function's pool.
    pub(crate) count: u8,
    pub flags: Flags,
    pub ty: Type,
    pub(crate) inline: [Value; 3],
    pub pos: Pos,
    pub imm: u64,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    /// An instruction with no operands yet.
    #[inline]
    pub const fn new(op: Op, ty: Type) -> Inst {
        Inst { op, count: 0, flags: Flags::empty(), ty, inline: [Value::new(0); 3], pos: Pos::NONE, imm: 0 }
    }

    #[inline]
    #[must_use]
    pub const fn with_imm(self, imm: u64) -> Inst {
        Inst { imm, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_type(self, ty: Type) -> Inst {
        Inst { ty, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn at(self, pos: Pos) -> Inst {
        Inst { pos, ..self }
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        match self.op {
            Op::Intrinsic => self.intrinsic().traits(),
            Op::Load if !self.access().is_simple() => Traits::READS | Traits::WRITES,
            op => op.traits(),
        }
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::unpack(self.imm)
    }

    #[inline]
    pub fn intrinsic(&self) -> Intrinsic {
        Intrinsic::ALL[self.imm as usize]
    }

    #[inline]
    pub fn int_predicate(&self) -> IntPredicate {
        IntPredicate::ALL[self.imm as usize]
    }

    #[inline]
    pub fn float_predicate(&self) -> FloatPredicate {
        FloatPredicate::ALL[self.imm as usize]
    }

    #[inline]
    pub fn input(&self) -> Input {
        Input::ALL[self.imm as usize]
    }

    #[inline]
    pub fn symbol(&self) -> Symbol {
        Symbol::new(self.imm as usize)
    }

    #[inline]
    pub fn signature(&self) -> SignatureId {
        SignatureId::new(self.imm as usize)
    }

    /// The size and alignment of an `Alloca`, in bytes.
    #[inline]
    pub fn stack_object(&self) -> (u32, u32) {
        (self.imm as u32, (self.imm >> 32) as u32)
    }
}
