//! Opcodes and what passes may assume of each.

bitflags::bitflags! {
    /// What an operation does besides computing its value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// Lies in no block, and is available everywhere.
        const FLOATING = 1 << 0;
        /// The first two operands may change places.
        const COMMUTATIVE = 1 << 1;
        /// On vectors it works lane by lane.
        const LANEWISE = 1 << 2;
        const READS = 1 << 3;
        /// Writes memory or has another effect: it stays though unused, and in its order.
        const WRITES = 1 << 4;
        /// Depends on the set of active lanes, which no pass may change.
        const CONVERGENT = 1 << 5;
        /// Means something only where it stands: never merged with a twin, never moved.
        const PINNED = 1 << 6;
        const TERMINATOR = 1 << 7;
        /// Differs between lanes even if its operands do not.
        const DIVERGENT = 1 << 8;
        /// The same in all lanes even if its operands are not.
        const UNIFORM = 1 << 9;
    }
}

impl Traits {
    /// A function of its operands alone. No such operation traps on this hardware, so it may run anywhere.
    #[inline]
    pub const fn is_pure(self) -> bool {
        let impure = Traits::READS.union(Traits::WRITES).union(Traits::CONVERGENT).union(Traits::PINNED);
        !self.intersects(impure.union(Traits::TERMINATOR))
    }

    /// Must stay even if nothing uses its value.
    #[inline]
    pub const fn has_effect(self) -> bool {
        self.intersects(Traits::WRITES.union(Traits::TERMINATOR))
    }
}

macro_rules! ops {
    ($($(#[$doc:meta])* $op:ident $name:literal $($traits:ident)*;)*) => {
        /// Operands are given in parentheses; what follows a semicolon is in [`crate::Inst::imm`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            pub fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            /// For an intrinsic or a memory access, [`crate::Inst::traits`] knows more.
            #[inline]
            pub const fn traits(self) -> Traits {
                const TRAITS: &[Traits] = &[$(Traits::empty()$(.union(Traits::$traits))*,)*];
                TRAITS[self as usize]
            }
        }
    };
}

ops! {
    /// (; bits) A scalar of at most 64 bits, zero-extended. Wider constants are built from these.
    Const "const" FLOATING;
    /// Any value of any type, which may differ at each use. See [`crate::poison`].
    Undef "undef" FLOATING;
    /// (; index) One of [`crate::Signature::parts`].
    Param "param" FLOATING;
    /// (; symbol) The address of a function or variable.
    Symbol "symbol" FLOATING;
    /// (; [`crate::Input`]) A special input.
    Input "input" FLOATING;
    /// (one for each predecessor, in their order; 0, or [`crate::Known::phi_immediate`])
    Phi "phi" PINNED;

    Add "add" LANEWISE COMMUTATIVE;
    Sub "sub" LANEWISE;
    Mul "mul" LANEWISE COMMUTATIVE;
    /// The high half of the double-width product.
    UMulHi "umulhi" LANEWISE COMMUTATIVE;
    SMulHi "smulhi" LANEWISE COMMUTATIVE;
    /// Division by zero gives poison.
    UDiv "udiv" LANEWISE;
    SDiv "sdiv" LANEWISE;
    URem "urem" LANEWISE;
    SRem "srem" LANEWISE;
    And "and" LANEWISE COMMUTATIVE;
    Or "or" LANEWISE COMMUTATIVE;
    Xor "xor" LANEWISE COMMUTATIVE;
    /// (value, amount), of one type. An amount of the width or more gives poison.
    Shl "shl" LANEWISE;
    LShr "lshr" LANEWISE;
    AShr "ashr" LANEWISE;
    /// (high, low, amount), the amount taken modulo the width.
    FunnelShl "fshl" LANEWISE;
    FunnelShr "fshr" LANEWISE;
    UMin "umin" LANEWISE COMMUTATIVE;
    UMax "umax" LANEWISE COMMUTATIVE;
    SMin "smin" LANEWISE COMMUTATIVE;
    SMax "smax" LANEWISE COMMUTATIVE;
    Abs "abs" LANEWISE;
    UAddSat "uadd.sat" LANEWISE COMMUTATIVE;
    SAddSat "sadd.sat" LANEWISE COMMUTATIVE;
    USubSat "usub.sat" LANEWISE;
    SSubSat "ssub.sat" LANEWISE;
    /// Whether the operation overflows, as an `i1`. Its value is a separate instruction.
    UAddOverflow "uadd.overflow" LANEWISE COMMUTATIVE;
    SAddOverflow "sadd.overflow" LANEWISE COMMUTATIVE;
    USubOverflow "usub.overflow" LANEWISE;
    SSubOverflow "ssub.overflow" LANEWISE;
    UMulOverflow "umul.overflow" LANEWISE COMMUTATIVE;
    SMulOverflow "smul.overflow" LANEWISE COMMUTATIVE;
    /// (value; 0 if zero gives the width, 1 if it gives any result, 2 if it gives all ones)
    LeadingZeros "ctlz" LANEWISE;
    TrailingZeros "cttz" LANEWISE;
    PopCount "ctpop" LANEWISE;
    ByteSwap "bswap" LANEWISE;
    BitReverse "bitreverse" LANEWISE;
    /// (left, right; [`crate::IntPredicate`]) on integers or pointers.
    ICmp "icmp" LANEWISE;

    FAdd "fadd" LANEWISE COMMUTATIVE;
    FSub "fsub" LANEWISE;
    FMul "fmul" LANEWISE COMMUTATIVE;
    /// (left, right; the error that `!fpmath` allows, in halves of an ulp, or 0 if correctly rounded)
    FDiv "fdiv" LANEWISE;
    FRem "frem" LANEWISE;
    Fma "fma" LANEWISE COMMUTATIVE;
    /// Fused or not, whichever is faster.
    FMulAdd "fmuladd" LANEWISE COMMUTATIVE;
    FNeg "fneg" LANEWISE;
    FAbs "fabs" LANEWISE;
    CopySign "copysign" LANEWISE;
    /// A NaN operand gives the other: `minnum` and `minimumnum`.
    FMin "fmin" LANEWISE COMMUTATIVE;
    FMax "fmax" LANEWISE COMMUTATIVE;
    /// A NaN operand gives NaN, and -0 is less than +0.
    FMinimum "fminimum" LANEWISE COMMUTATIVE;
    FMaximum "fmaximum" LANEWISE COMMUTATIVE;
    Canonicalize "canonicalize" LANEWISE;
    Floor "floor" LANEWISE;
    Ceil "ceil" LANEWISE;
    FTrunc "ftrunc" LANEWISE;
    /// Ties to even: `rint`, `nearbyint` and `roundeven`.
    RoundEven "roundeven" LANEWISE;
    /// Ties away from zero.
    Round "round" LANEWISE;
    /// (value; as for `FDiv`)
    Sqrt "sqrt" LANEWISE;
    Exp "exp" LANEWISE;
    Exp2 "exp2" LANEWISE;
    Exp10 "exp10" LANEWISE;
    Log "log" LANEWISE;
    Log2 "log2" LANEWISE;
    Log10 "log10" LANEWISE;
    Sin "sin" LANEWISE;
    Cos "cos" LANEWISE;
    Pow "pow" LANEWISE;
    /// (value, integer exponent)
    Ldexp "ldexp" LANEWISE;
    /// The two results of `frexp`.
    FrexpMantissa "frexp.mantissa" LANEWISE;
    FrexpExponent "frexp.exponent" LANEWISE;
    /// (left, right; [`crate::FloatPredicate`])
    FCmp "fcmp" LANEWISE;
    /// (value; the ten class bits of `llvm.is.fpclass`, which are `v_cmp_class`'s too)
    IsClass "is.fpclass" LANEWISE;

    Trunc "trunc" LANEWISE;
    ZExt "zext" LANEWISE;
    SExt "sext" LANEWISE;
    /// Widens an integer with unspecified high bits.
    AnyExt "anyext" LANEWISE;
    /// To a float of another format, in either direction.
    FloatCast "fpcast" LANEWISE;
    FloatToUInt "fptoui" LANEWISE;
    FloatToSInt "fptosi" LANEWISE;
    FloatToUIntSat "fptoui.sat" LANEWISE;
    FloatToSIntSat "fptosi.sat" LANEWISE;
    UIntToFloat "uitofp" LANEWISE;
    SIntToFloat "sitofp" LANEWISE;
    /// Between any two types of one size, so between pointers and integers too.
    Bitcast "bitcast";
    /// To another address space. Null stays null, unless the flag `NON_NULL` says that it cannot be.
    SpaceCast "addrspacecast" LANEWISE;
    /// (pointer, bytes; 1 if neighbouring accesses share it as their base, so that folds leave it whole)
    /// The offset is of [`crate::Space::offset_type`].
    PtrAdd "ptradd" LANEWISE;
    /// (condition, if true, if false). The condition of a vector may be one `i1`.
    Select "select" LANEWISE;
    /// (value) The same, with fixed bits in place of poison and undefined ones. See [`crate::poison`].
    Freeze "freeze";

    /// Its operands, scalars or vectors of the result's element, joined from lane 0 up.
    Vector "vector";
    /// (vector; first lane) As many lanes as the result has.
    Extract "extract";
    /// (vector, scalar; lane)
    Insert "insert";
    /// (vector, `i32` lane). A lane out of range gives poison.
    ExtractAt "extract.at";
    /// (vector, scalar, `i32` lane)
    InsertAt "insert.at";

    /// (; bytes in 31:0, alignment in 63:32) A private pointer to an object that lives as long as the function.
    /// Only in the entry block.
    Alloca "alloca" PINNED;
    /// (`i32` bytes; alignment)
    DynamicAlloca "alloca.dynamic" WRITES;
    StackSave "stacksave" READS PINNED;
    /// (what `StackSave` gave)
    StackRestore "stackrestore" WRITES;
    /// (pointer; [`crate::Access`])
    Load "load" READS;
    /// (pointer, value; access)
    Store "store" WRITES;
    /// (pointer, value; access) The old value.
    AtomicRmw "atomicrmw" READS WRITES DIVERGENT;
    /// (pointer, expected, new; access) The old value. It never fails spuriously.
    CmpXchg "cmpxchg" READS WRITES DIVERGENT;
    /// (; access)
    Fence "fence" READS WRITES;
    /// (to, from, bytes; access) The access's `align` is of `to`, its `source_align` of `from`.
    MemCopy "memcpy" READS WRITES;
    MemMove "memmove" READS WRITES;
    /// (to, `i8` value, bytes; access)
    MemSet "memset" WRITES;

    /// (callee, parts...; [`crate::SignatureId`]) Of type void: its values are `Result`s.
    Call "call" READS WRITES CONVERGENT DIVERGENT;
    /// (inputs...; index into [`crate::Module::assembly`]) Of type void: its values are `Result`s.
    Asm "asm" READS WRITES CONVERGENT DIVERGENT;
    /// (LLVM's operands; [`crate::Intrinsic`]) If LLVM's result is a struct it is void, and its values are `Result`s.
    Intrinsic "intrinsic";
    /// (producer; index) One value of the instruction that it follows, with only other `Result`s between.
    Result "result" PINNED;

    Jump "jump" TERMINATOR;
    /// (condition) To the first successor if true, else to the second, which is another block.
    Branch "branch" TERMINATOR;
    /// (parts...)
    Return "return" TERMINATOR;
    Unreachable "unreachable" TERMINATOR;
}
