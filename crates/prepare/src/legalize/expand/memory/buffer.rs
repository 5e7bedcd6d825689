//! Pointers into buffers (address space 7): a resource and an offset, accessed through the buffer intrinsics.

use wavec_ir::{Access, Build, Hints, Inst, Intrinsic, Op, Ordering, Rmw, Space, Type, Value};
use wavec_isa::Feature;

use crate::legalize::expand::Expander;

// Bits of the last operand of a buffer intrinsic.
const VOLATILE: u32 = 1 << 31;
/// gfx12's nontemporal hint for loads and stores. In an atomic, this bit asks for the old value instead.
const TH_NT: u32 = 1;
/// The nontemporal hint of older processors, and of gfx12's atomics.
const SLC: u32 = 2;

fn intrinsic_of(rmw: Rmw) -> Intrinsic {
    use Intrinsic::*;
    match rmw {
        Rmw::Xchg => BufferAtomicSwap,
        Rmw::Add => BufferAtomicAdd,
        Rmw::Sub => BufferAtomicSub,
        Rmw::And => BufferAtomicAnd,
        Rmw::Or => BufferAtomicOr,
        Rmw::Xor => BufferAtomicXor,
        Rmw::SMax => BufferAtomicSMax,
        Rmw::SMin => BufferAtomicSMin,
        Rmw::UMax => BufferAtomicUMax,
        Rmw::UMin => BufferAtomicUMin,
        Rmw::FAdd => BufferAtomicFAdd,
        Rmw::FMax => BufferAtomicFMax,
        Rmw::FMin => BufferAtomicFMin,
        Rmw::UIncWrap => BufferAtomicInc,
        Rmw::UDecWrap => BufferAtomicDec,
        Rmw::USubCond => BufferAtomicSubCond,
        Rmw::USubSat => BufferAtomicSubSat,
        Rmw::Nand | Rmw::FSub | Rmw::FMaximum | Rmw::FMinimum => unreachable!("{rmw:?} is always a loop"),
    }
}

impl Expander<'_> {
    pub(in crate::legalize::expand) fn buffer_start(&self, resource: Value) -> Value {
        self.split_value(Type::pointer(Space::BUFFER_POINTER), &[self.i32(0), resource])
    }

    /// `load.to.lds` or its asynchronous form, through a buffer pointer.
    pub(in crate::legalize::expand) fn buffer_to_lds(&self, load: Intrinsic, args: &[Value]) -> Value {
        let &[pointer, lds, size, offset, policy] = args else {
            unreachable!("the reader checks the number of operands")
        };
        let intrinsic = if load.is_async_copy() { Intrinsic::BufferToLdsAsync } else { Intrinsic::BufferToLds };
        let args = [self.piece(pointer, 1), lds, size, self.piece(pointer, 0), self.i32(0), offset, policy];
        self.builder().intrinsic(intrinsic, Type::VOID, &args)
    }

    pub(super) fn buffer_load(&self, ty: Type, pointer: Value, access: Access) -> Value {
        let intrinsic = if access.is_simple() { Intrinsic::BufferLoad } else { Intrinsic::BufferLoadAtomic };
        self.buffer_access(intrinsic, ty, &[], pointer, access, !access.is_simple())
    }

    pub(super) fn buffer_store(&self, pointer: Value, value: Value, access: Access) {
        self.buffer_access(Intrinsic::BufferStore, Type::VOID, &[value], pointer, access, !access.is_simple());
    }

    pub(super) fn buffer_atomic(&self, op: Op, pointer: Value, operands: &[Value], access: Access) -> Value {
        let ty = self.ty(operands[0]);
        match (op, operands) {
            (Op::CmpXchg, &[expected, new]) => {
                self.buffer_access(Intrinsic::BufferCompareSwap, ty, &[new, expected], pointer, access, false)
            }
            _ => self.buffer_access(intrinsic_of(access.rmw), ty, operands, pointer, access, false),
        }
    }

    /// The intrinsics have no ordering, so fences give it. An access that is `uncached` sees other waves' stores.
    fn buffer_access(
        &self,
        intrinsic: Intrinsic,
        ty: Type,
        data: &[Value],
        pointer: Value,
        access: Access,
        uncached: bool,
    ) -> Value {
        let fence = |ordering| {
            let fence = Access { ordering, scope: access.scope, ..Access::plain(1) };
            self.emit(Inst::new(Op::Fence, Type::VOID).with_access(fence), &[]);
        };
        let is_transfer = matches!(intrinsic, Intrinsic::BufferLoad | Intrinsic::BufferStore);
        let policy = if uncached {
            VOLATILE
        } else if !access.hints.contains(Hints::NONTEMPORAL) {
            0
        } else if is_transfer && self.target.has(Feature::TemporalHints) {
            TH_NT
        } else {
            SLC
        };
        if access.ordering.releases() {
            fence(Ordering::Release);
        }
        let address = [self.piece(pointer, 1), self.piece(pointer, 0), self.i32(0), self.i32(policy)];
        let result = self.builder().intrinsic(intrinsic, ty, &[data, &address].concat());
        if access.ordering.acquires() {
            fence(Ordering::Acquire);
        }
        result
    }
}
