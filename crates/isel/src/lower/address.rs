//! Addressing modes: scalar bases, lane offsets and immediate offsets.

use wavec_ir::{Flags, Op as IrOp, Space, Value};
use wavec_isa::{Feature, Memory, Mods, Op};
use wavec_mir::{Bank, Inst, Operand};

use super::emit::Recipe;
use super::integer::{ZERO, imm};
use super::wide::pair_of;
use super::{Lowering, Place, Types};

/// The largest access that may start at an immediate offset: its pieces' offsets must fit too.
const MAX_ACCESS_BYTES: i32 = 64;

/// The address operands of a memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub memory: Memory,
    /// `vaddr`, or the address of DS. None if `off`.
    pub vector: Operand,
    /// `saddr` or `soffset`. None if `off`.
    pub scalar: Operand,
    /// The resource of a buffer, or the base of a scalar load.
    pub base: Operand,
    pub offset: i32,
}

impl Address {
    fn new(memory: Memory, vector: Operand, scalar: Operand, offset: i32) -> Address {
        Address { memory, vector, scalar, base: Operand::None, offset }
    }

    /// An instruction at this address, and the sources that come before its data.
    pub fn instruction(&self, op: Op) -> (Inst, smallvec::SmallVec<[Operand; 4]>) {
        let mut mods = Mods::with_offset(self.offset);
        mods.set_offen(self.memory == Memory::Buffer && self.vector != Operand::None);
        let srcs: &[Operand] = match self.memory {
            Memory::Ds => &[self.vector],
            Memory::Scalar | Memory::ScalarBuffer => &[self.base, self.scalar],
            Memory::Buffer => &[self.vector, self.base, self.scalar],
            Memory::Global | Memory::Scratch | Memory::Flat => &[self.vector, self.scalar],
        };
        (Inst::isa(op).with_mods(mods), srcs.into())
    }
}

impl Lowering<'_> {
    /// Peels constants off a pointer or an offset, for as long as `allowed` holds for the addition and its base.
    pub fn peel_offset(&self, mut value: Value, allowed: impl Fn(Value, Value) -> bool) -> (Value, i64) {
        let func = self.func;
        let mut total = 0i64;
        loop {
            let inst = &func[value];
            let adds = matches!(inst.op, IrOp::PtrAdd | IrOp::Add)
                || (inst.op == IrOp::Or && inst.flags.contains(Flags::DISJOINT));
            match *func.args(value) {
                [base] if inst.op == IrOp::Copy => value = base,
                [base] if inst.op == IrOp::Bitcast && !func.ty(base).is_vector() && !func.ty(base).is_float() => {
                    value = base;
                }
                [base, offset] if adds && func.constant(offset).is_some() && allowed(value, base) => {
                    total = total.wrapping_add(func.signed_constant(offset).unwrap_or(0));
                    value = base;
                }
                _ => return (value, total),
            }
        }
    }

    /// Cuts an offset into what the immediate field holds and a round rest, which neighbours are likely to share.
    pub fn split_offset(&self, memory: Memory, offset: i64, bytes: u32) -> (i32, i64) {
        let range = self.target.offset_range(memory);
        let room = (bytes as i32 - 1).min(MAX_ACCESS_BYTES);
        if (i64::from(*range.start())..=i64::from(*range.end() - room)).contains(&offset) {
            return (offset as i32, 0);
        }
        let mut kept = (offset & i64::from(*range.end())) as i32;
        if kept > *range.end() - room {
            kept &= MAX_ACCESS_BYTES - 1;
        }
        (kept, offset.wrapping_sub(kept.into()))
    }

    /// A 64-bit base moved by a constant, in a bank.
    fn moved_base(&mut self, base: Value, by: i64, bank: Bank) -> Operand {
        let whole = if self.is_scalar(base) { self.operand_in(base, Bank::Sgpr) } else { self.operand_in(base, bank) };
        if by == 0 {
            return self.in_bank(whole, 2, bank);
        }
        let moved = self.share(Recipe::Derived(Op::s_addc_u32, whole, by), |lower| {
            let sum = lower.add_pairs(pair_of(whole), pair_of(Operand::Const(by as u64)));
            lower.join(&sum)
        });
        self.in_bank(moved, 2, bank)
    }

    /// A dword moved by a constant.
    pub fn moved_dword(&mut self, dword: Operand, by: i64) -> Operand {
        if by == 0 {
            return dword;
        }
        self.share(Recipe::Derived(Op::s_add_i32, dword, by), |lower| lower.binary(IrOp::Add, dword, imm(by as u32)))
    }

    /// A pointer as a scalar base and an unsigned 32-bit offset.
    fn base_and_index(&mut self, pointer: Value) -> Option<(Value, Operand)> {
        let sum = |op| self.matches(pointer, op, Types::Int64);
        let [left, right] = sum(IrOp::PtrAdd).or(sum(IrOp::Add))?;
        let (base, index) = if self.is_scalar(left) { (left, right) } else { (right, left) };
        let fits = self.is_scalar(base) && self.known_halves(index)[1] == ZERO;
        fits.then(|| (base, self.word(index)))
    }

    /// For the vector unit, in any address space. `bytes` from there on can be reached by raising the offset.
    pub fn address(&mut self, pointer: Value, bytes: u32) -> Option<Address> {
        Some(match self.func.ty(pointer).space()? {
            Space::GLOBAL | Space::CONSTANT => self.global_address(pointer, bytes),
            Space::CONSTANT_32 => {
                let widened = self.widened_constant_pointer(pointer);
                Address::new(Memory::Global, self.collect(&widened, Bank::Vgpr), Operand::None, 0)
            }
            Space::FLAT => self.flat_address(pointer, bytes),
            Space::LOCAL => self.lds_address(pointer, bytes),
            Space::PRIVATE => self.private_address(pointer, bytes),
            _ => return None,
        })
    }

    fn global_address(&mut self, pointer: Value, bytes: u32) -> Address {
        let (base, offset) = self.peel_offset(pointer, |_, _| true);
        let (offset, rest) = self.split_offset(Memory::Global, offset, bytes);
        let (vector, scalar) = if self.is_scalar(base) {
            match u32::try_from(rest) {
                Ok(rest) => (imm(rest), self.moved_base(base, 0, Bank::Sgpr)),
                Err(_) => (ZERO, self.moved_base(base, rest, Bank::Sgpr)),
            }
        } else if let Some((base, index)) = self.base_and_index(base) {
            (index, self.moved_base(base, rest, Bank::Sgpr))
        } else {
            return Address::new(Memory::Global, self.moved_base(base, rest, Bank::Vgpr), Operand::None, offset);
        };
        Address::new(Memory::Global, self.in_vgpr(vector), scalar, offset)
    }

    fn flat_address(&mut self, pointer: Value, bytes: u32) -> Address {
        // The hardware picks LDS, scratch or global memory before it adds the offset.
        let (base, offset) = self.peel_offset(pointer, |sum, _| self.func[sum].flags.contains(Flags::IN_BOUNDS));
        let (offset, rest) = match self.split_offset(Memory::Flat, offset, bytes) {
            (_, ..0) => (0, offset),
            split => split,
        };
        Address::new(Memory::Flat, self.moved_base(base, rest, Bank::Vgpr), Operand::None, offset)
    }

    /// The dword that holds a 32-bit pointer's variable part, and its constant part.
    fn segment_parts(&mut self, base: Value, offset: i64, any_base: bool) -> (Operand, i64) {
        if let Some([start, index]) = self.matches(base, IrOp::PtrAdd, Types::Int32)
            && let Place::Whole(Operand::Const(start)) = self.place(start)
            && (any_base || self.fits_unsigned(index, 31))
        {
            let (index, more) = self.peel_offset(index, |_, base| any_base || self.fits_unsigned(base, 31));
            return (self.word(index), (offset.wrapping_add(more).wrapping_add(start as i64) as i32).into());
        }
        match self.word(base) {
            Operand::Const(start) => (ZERO, (offset.wrapping_add(start as i64) as i32).into()),
            dword => (dword, (offset as i32).into()),
        }
    }

    fn lds_address(&mut self, pointer: Value, bytes: u32) -> Address {
        let (base, offset) = self.peel_offset(pointer, |_, _| true);
        let (base, offset) = self.segment_parts(base, offset, true);
        let (offset, rest) = if offset < 0 { (0, offset) } else { self.split_offset(Memory::Ds, offset, bytes) };
        let base = self.moved_dword(base, rest);
        Address::new(Memory::Ds, self.in_vgpr(base), Operand::None, offset)
    }

    fn private_address(&mut self, pointer: Value, bytes: u32) -> Address {
        let resource = self.mir.frame.scratch_resource;
        let memory = if resource.is_some() { Memory::Buffer } else { Memory::Scratch };
        let signed = self.target.has(Feature::SignedScratchBase);
        let direct = match self.place(pointer) {
            Place::Stack(base, offset @ 0..) if self.split_offset(memory, offset.into(), bytes).1 == 0 => {
                Some((Operand::Reg(base, 1), offset))
            }
            _ => None,
        };
        let (register, offset) = direct.unwrap_or_else(|| {
            // An address register is unsigned, so an offset may be left out of it only if the rest is not negative.
            let (base, offset) = self.peel_offset(pointer, |sum, base| {
                signed || self.func[sum].flags.intersects(Flags::NUW | Flags::IN_BOUNDS) || self.fits_unsigned(base, 31)
            });
            let (base, offset) = self.segment_parts(base, offset, signed);
            let (offset, rest) = if offset < 0 { (0, offset) } else { self.split_offset(memory, offset, bytes) };
            (self.moved_dword(base, rest), offset)
        });
        if let Some(resource) = resource {
            let (vector, scalar) = match register {
                ZERO => (Operand::None, ZERO),
                Operand::Reg(..) => (Operand::None, register),
                _ => (self.in_vgpr(register), ZERO),
            };
            return Address { base: Operand::Reg(resource, 4), ..Address::new(memory, vector, scalar, offset) };
        }
        let (vector, scalar) = match register {
            ZERO if self.target.has(Feature::ScratchNoAddress) => (Operand::None, Operand::None),
            Operand::Reg(..) => (Operand::None, register),
            _ if self.is_vector(register) => (register, Operand::None),
            _ => (Operand::None, self.in_bank(register, 1, Bank::Sgpr)),
        };
        Address::new(memory, vector, scalar, offset)
    }

    /// For the scalar unit. The pointer is scalar, and aligned to `unit` bytes.
    pub(super) fn scalar_address(&mut self, pointer: Value, bytes: u32, unit: i64) -> Address {
        let scalar_load =
            |base, scalar, offset| Address { base, ..Address::new(Memory::Scalar, Operand::None, scalar, offset) };
        if self.func.ty(pointer).bits() == 32 {
            let widened = self.widened_constant_pointer(pointer);
            return scalar_load(self.collect(&widened, Bank::Sgpr), Operand::None, 0);
        }
        let (base, offset) = match self.peel_offset(pointer, |_, _| true) {
            (base, offset @ 0..) if offset % unit == 0 => (base, offset),
            _ => (pointer, 0),
        };
        let (offset, rest) = self.split_offset(Memory::Scalar, offset, bytes);
        // Each part of the sum must be aligned.
        let aligned_index = |&[_, index]: &[Value; 2]| self.known.of(index).trailing_zeros() >= unit.ilog2();
        if self.matches(base, IrOp::PtrAdd, Types::Int64).filter(aligned_index).is_some()
            && let Some((base, index)) = self.base_and_index(base)
        {
            let (base, index) = (self.moved_base(base, rest, Bank::Sgpr), self.in_bank(index, 1, Bank::Sgpr));
            return scalar_load(base, index, offset);
        }
        scalar_load(self.moved_base(base, rest, Bank::Sgpr), Operand::None, offset)
    }
}
