//! The keywords of instructions: opcodes, predicates, orderings and atomic operations.

use wavec_ir::{Flags, FloatPredicate, IntPredicate, Op, Ordering, Rmw};

use crate::translate::{AtomicOperation, Cast};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opcode {
    Binary(Op),
    Cast(Cast),
    Negate,
    ICmp,
    FCmp,
    Select,
    Freeze,
    Phi,
    Gep,
    ExtractElement,
    InsertElement,
    Shuffle,
    ExtractValue,
    InsertValue,
    Alloca,
    Load,
    Store,
    AtomicRmw,
    CmpXchg,
    Fence,
    Call,
    /// One of the words that may come before `call`.
    MarkedCall(Flags),
    VaArg,
    Branch,
    Switch,
    Return,
    Unreachable,
}

impl Opcode {
    pub fn ends_block(self) -> bool {
        matches!(self, Opcode::Branch | Opcode::Switch | Opcode::Return | Opcode::Unreachable)
    }
}

#[inline]
pub fn opcode(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"add" => Opcode::Binary(Op::Add),
        b"sub" => Opcode::Binary(Op::Sub),
        b"mul" => Opcode::Binary(Op::Mul),
        b"udiv" => Opcode::Binary(Op::UDiv),
        b"sdiv" => Opcode::Binary(Op::SDiv),
        b"urem" => Opcode::Binary(Op::URem),
        b"srem" => Opcode::Binary(Op::SRem),
        b"and" => Opcode::Binary(Op::And),
        b"or" => Opcode::Binary(Op::Or),
        b"xor" => Opcode::Binary(Op::Xor),
        b"shl" => Opcode::Binary(Op::Shl),
        b"lshr" => Opcode::Binary(Op::LShr),
        b"ashr" => Opcode::Binary(Op::AShr),
        b"fadd" => Opcode::Binary(Op::FAdd),
        b"fsub" => Opcode::Binary(Op::FSub),
        b"fmul" => Opcode::Binary(Op::FMul),
        b"fdiv" => Opcode::Binary(Op::FDiv),
        b"frem" => Opcode::Binary(Op::FRem),
        b"trunc" => Opcode::Cast(Cast::Trunc),
        b"zext" => Opcode::Cast(Cast::ZExt),
        b"sext" => Opcode::Cast(Cast::SExt),
        b"fptoui" => Opcode::Cast(Cast::FloatToUInt),
        b"fptosi" => Opcode::Cast(Cast::FloatToSInt),
        b"uitofp" => Opcode::Cast(Cast::UIntToFloat),
        b"sitofp" => Opcode::Cast(Cast::SIntToFloat),
        b"fptrunc" => Opcode::Cast(Cast::FloatTrunc),
        b"fpext" => Opcode::Cast(Cast::FloatExt),
        b"ptrtoint" => Opcode::Cast(Cast::PtrToInt),
        b"ptrtoaddr" => Opcode::Cast(Cast::PtrToAddress),
        b"inttoptr" => Opcode::Cast(Cast::IntToPtr),
        b"bitcast" => Opcode::Cast(Cast::Bitcast),
        b"addrspacecast" => Opcode::Cast(Cast::AddressSpace),
        b"fneg" => Opcode::Negate,
        b"icmp" => Opcode::ICmp,
        b"fcmp" => Opcode::FCmp,
        b"select" => Opcode::Select,
        b"freeze" => Opcode::Freeze,
        b"phi" => Opcode::Phi,
        b"getelementptr" => Opcode::Gep,
        b"extractelement" => Opcode::ExtractElement,
        b"insertelement" => Opcode::InsertElement,
        b"shufflevector" => Opcode::Shuffle,
        b"extractvalue" => Opcode::ExtractValue,
        b"insertvalue" => Opcode::InsertValue,
        b"alloca" => Opcode::Alloca,
        b"load" => Opcode::Load,
        b"store" => Opcode::Store,
        b"atomicrmw" => Opcode::AtomicRmw,
        b"cmpxchg" => Opcode::CmpXchg,
        b"fence" => Opcode::Fence,
        b"call" => Opcode::Call,
        b"tail" => Opcode::MarkedCall(Flags::TAIL),
        b"musttail" => Opcode::MarkedCall(Flags::TAIL | Flags::MUST_TAIL),
        b"notail" => Opcode::MarkedCall(Flags::empty()),
        b"va_arg" => Opcode::VaArg,
        b"br" => Opcode::Branch,
        b"switch" => Opcode::Switch,
        b"ret" => Opcode::Return,
        b"unreachable" => Opcode::Unreachable,
        _ => return None,
    })
}

#[inline]
pub fn int_predicate(word: &[u8]) -> Option<IntPredicate> {
    Some(match word {
        b"eq" => IntPredicate::Eq,
        b"ne" => IntPredicate::Ne,
        b"ugt" => IntPredicate::Ugt,
        b"uge" => IntPredicate::Uge,
        b"ult" => IntPredicate::Ult,
        b"ule" => IntPredicate::Ule,
        b"sgt" => IntPredicate::Sgt,
        b"sge" => IntPredicate::Sge,
        b"slt" => IntPredicate::Slt,
        b"sle" => IntPredicate::Sle,
        _ => return None,
    })
}

#[inline]
pub fn float_predicate(word: &[u8]) -> Option<FloatPredicate> {
    Some(match word {
        b"false" => FloatPredicate::False,
        b"oeq" => FloatPredicate::Oeq,
        b"ogt" => FloatPredicate::Ogt,
        b"oge" => FloatPredicate::Oge,
        b"olt" => FloatPredicate::Olt,
        b"ole" => FloatPredicate::Ole,
        b"one" => FloatPredicate::One,
        b"ord" => FloatPredicate::Ord,
        b"uno" => FloatPredicate::Uno,
        b"ueq" => FloatPredicate::Ueq,
        b"ugt" => FloatPredicate::Ugt,
        b"uge" => FloatPredicate::Uge,
        b"ult" => FloatPredicate::Ult,
        b"ule" => FloatPredicate::Ule,
        b"une" => FloatPredicate::Une,
        b"true" => FloatPredicate::True,
        _ => return None,
    })
}

#[inline]
pub fn ordering(word: &[u8]) -> Option<Ordering> {
    Some(match word {
        b"unordered" => Ordering::Unordered,
        b"monotonic" => Ordering::Monotonic,
        b"acquire" => Ordering::Acquire,
        b"release" => Ordering::Release,
        b"acq_rel" => Ordering::AcqRel,
        b"seq_cst" => Ordering::SeqCst,
        _ => return None,
    })
}

#[inline]
pub fn atomic_operation(word: &[u8]) -> Option<AtomicOperation> {
    Some(AtomicOperation::Plain(match word {
        b"xchg" => Rmw::Xchg,
        b"add" => Rmw::Add,
        b"sub" => Rmw::Sub,
        b"and" => Rmw::And,
        b"nand" => Rmw::Nand,
        b"or" => Rmw::Or,
        b"xor" => Rmw::Xor,
        b"max" => Rmw::SMax,
        b"min" => Rmw::SMin,
        b"umax" => Rmw::UMax,
        b"umin" => Rmw::UMin,
        b"fadd" => Rmw::FAdd,
        b"fsub" => Rmw::FSub,
        b"fmax" => Rmw::FMax,
        b"fmin" => Rmw::FMin,
        b"fmaximumnum" => return Some(AtomicOperation::Number(Op::FMax)),
        b"fminimumnum" => return Some(AtomicOperation::Number(Op::FMin)),
        b"fmaximum" => Rmw::FMaximum,
        b"fminimum" => Rmw::FMinimum,
        b"uinc_wrap" => Rmw::UIncWrap,
        b"udec_wrap" => Rmw::UDecWrap,
        b"usub_cond" => Rmw::USubCond,
        b"usub_sat" => Rmw::USubSat,
        _ => return None,
    }))
}
