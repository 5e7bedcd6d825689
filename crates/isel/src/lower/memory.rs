//! Loads and stores, cut into the pieces that the memory and the alignment allow.

use smallvec::SmallVec;
use wavec_base::{Error, Result};
use wavec_ir::{Access, Hints, Os, Space, Value};
use wavec_isa::{Feature, Memory, Op};
use wavec_mir::{Bank, Inst, InstFlags, Operand};

use super::places::{Dwords, part};
use super::vector::Byte;
use super::{Address, Extension, Field, Lowering, Place};
use wavec_prepare::may_load_as_scalar;

/// Opcodes for 1, 2, 4, 8, 12 and 16 bytes.
type BySize = [Op; 6];

#[rustfmt::skip]
fn load_opcodes(memory: Memory) -> BySize {
    use Op::*;
    match memory {
        Memory::Global => [global_load_u8, global_load_u16, global_load_b32, global_load_b64, global_load_b96, global_load_b128],
        Memory::Flat => [flat_load_u8, flat_load_u16, flat_load_b32, flat_load_b64, flat_load_b96, flat_load_b128],
        Memory::Scratch => [scratch_load_u8, scratch_load_u16, scratch_load_b32, scratch_load_b64, scratch_load_b96, scratch_load_b128],
        Memory::Buffer => [buffer_load_u8, buffer_load_u16, buffer_load_b32, buffer_load_b64, buffer_load_b96, buffer_load_b128],
        Memory::Ds => [ds_load_u8, ds_load_u16, ds_load_b32, ds_load_b64, ds_load_b96, ds_load_b128],
        Memory::Scalar | Memory::ScalarBuffer => [s_load_u8, s_load_u16, s_load_b32, s_load_b64, s_load_b96, s_load_b128],
    }
}

/// The opcodes by size, and those that store a byte or a half from bit 16.
#[rustfmt::skip]
fn store_opcodes(memory: Memory) -> (BySize, [Op; 2]) {
    use Op::*;
    match memory {
        Memory::Global => ([global_store_b8, global_store_b16, global_store_b32, global_store_b64, global_store_b96, global_store_b128], [global_store_d16_hi_b8, global_store_d16_hi_b16]),
        Memory::Flat => ([flat_store_b8, flat_store_b16, flat_store_b32, flat_store_b64, flat_store_b96, flat_store_b128], [flat_store_d16_hi_b8, flat_store_d16_hi_b16]),
        Memory::Scratch => ([scratch_store_b8, scratch_store_b16, scratch_store_b32, scratch_store_b64, scratch_store_b96, scratch_store_b128], [scratch_store_d16_hi_b8, scratch_store_d16_hi_b16]),
        Memory::Buffer => ([buffer_store_b8, buffer_store_b16, buffer_store_b32, buffer_store_b64, buffer_store_b96, buffer_store_b128], [buffer_store_d16_hi_b8, buffer_store_d16_hi_b16]),
        Memory::Ds => ([ds_store_b8, ds_store_b16, ds_store_b32, ds_store_b64, ds_store_b96, ds_store_b128], [ds_store_b8_d16_hi, ds_store_b16_d16_hi]),
        Memory::Scalar | Memory::ScalarBuffer => unreachable!("nothing is stored through the scalar cache"),
    }
}

/// The opcodes that load a byte or a half and extend its sign.
fn signed_load_opcodes(memory: Memory) -> [Op; 2] {
    match memory {
        Memory::Global => [Op::global_load_i8, Op::global_load_i16],
        Memory::Flat => [Op::flat_load_i8, Op::flat_load_i16],
        Memory::Scratch => [Op::scratch_load_i8, Op::scratch_load_i16],
        Memory::Buffer => [Op::buffer_load_i8, Op::buffer_load_i16],
        Memory::Ds => [Op::ds_load_i8, Op::ds_load_i16],
        Memory::Scalar | Memory::ScalarBuffer => [Op::s_load_i8, Op::s_load_i16],
    }
}

fn for_size(opcodes: BySize, bytes: u32) -> Op {
    opcodes[if bytes < 4 { bytes - 1 } else { bytes / 4 + 1 } as usize]
}

/// What the pieces of one access have in common.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub address: Address,
    pub access: Access,
    /// Its flags, object and cache bits are used.
    pub template: Inst,
    /// A swizzled buffer, which keeps a lane's dwords apart.
    pub dwords_only: bool,
}

impl Transfer {
    pub fn instruction(&self, op: Op, at: u32) -> (Inst, SmallVec<[Operand; 4]>) {
        let (mut inst, srcs) = Address { offset: self.address.offset + at as i32, ..self.address }.instruction(op);
        (inst.flags, inst.object, inst.mods.cache) =
            (self.template.flags, self.template.object, self.template.mods.cache);
        if self.template.mods.idxen() {
            inst.mods.set_idxen(true);
            inst.mods.set_offen(self.template.mods.offen());
        }
        (inst, srcs)
    }
}

impl Lowering<'_> {
    fn transfer(&mut self, value: Value, bytes: u32, scalar: bool) -> Result<Transfer> {
        let (pointer, access) = (self.func.arg(value, 0), self.func[value].access());
        let space = self.func.ty(pointer).space().expect("an address is a pointer");
        let address = match scalar {
            true => Some(self.scalar_address(pointer, bytes, access.align.min(4).into())),
            false => self.address(pointer, bytes),
        };
        let address =
            address.ok_or_else(|| Error::at(self.pos, format!("address space {} is not supported", space.0)))?;
        let mut template = Inst::isa(Op::s_nop);
        template.object = access.object.and_then(|object| wavec_mir::ObjectId::new(object.number()));
        template.flags.set(InstFlags::ORDERED, !access.is_simple());
        let constant = matches!(space, Space::CONSTANT | Space::CONSTANT_32) || access.hints.contains(Hints::INVARIANT);
        template.flags.set(InstFlags::INVARIANT, access.is_simple() && (constant || scalar));
        template.flags.set(InstFlags::STORED_LATER, scalar && !constant);
        if !scalar {
            template.mods.cache = self.cache_bits(value);
        }
        Ok(Transfer { address, access, template, dwords_only: address.memory == Memory::Buffer })
    }

    /// The size of the piece that starts `at` bytes into an access of `bytes`.
    fn piece_size(&self, transfer: &Transfer, at: u32, bytes: u32) -> u32 {
        let align = transfer.access.at_offset(at.into()).align;
        // Only the HSA runtime is known to allow misaligned addresses.
        let misalignable =
            self.module.os == Os::Hsa && self.target.has(Feature::UnalignedAccess) && !transfer.dwords_only;
        let most = match transfer.address.memory {
            _ if align < 4 && !misalignable => align,
            Memory::Scalar => 64,
            Memory::Ds if align >= 16 => 16,
            Memory::Ds if align == 8 && bytes - at >= 16 => 16,
            Memory::Ds if align >= 4 => 8,
            Memory::Ds => 4,
            _ if transfer.dwords_only => 4,
            _ => 16,
        };
        let has_twelve = self.target.supports(for_size(load_opcodes(transfer.address.memory), 12));
        match (bytes - at).min(most) {
            12..16 if has_twelve => 12,
            size => 1 << size.ilog2(),
        }
    }

    pub(super) fn load(&mut self, value: Value) -> Result<()> {
        let (inst, pointer) = (&self.func[value], self.func.arg(value, 0));
        let space = self.func.ty(pointer).space().expect("an address is a pointer");
        let scalar = self.is_scalar(pointer) && may_load_as_scalar(self.target, inst, space);
        let exact = inst.ty.bytes() < 4 && self.target.supports(Op::s_load_u8);
        // An aligned dword never crosses into a page that its first byte is not in.
        let bytes = if scalar && !exact { inst.ty.dwords() * 4 } else { inst.ty.bytes() };
        let transfer = self.transfer(value, bytes, scalar)?;
        self.order_before(value);
        self.load_pieces(value, &transfer, bytes);
        self.order_after(value);
        Ok(())
    }

    /// Defines `value` as `bytes` bytes from memory.
    pub fn load_pieces(&mut self, value: Value, transfer: &Transfer, bytes: u32) {
        if bytes <= 2
            && self.tables.sign_extended.contains(value.index())
            && self.piece_size(transfer, 0, bytes) == bytes
        {
            let dword =
                self.push_load(transfer, signed_load_opcodes(transfer.address.memory)[bytes as usize - 1], 0, 1);
            return self.set_place(value, Place::Field(Field { dword, shift: 0, above: Extension::Sign }));
        }
        let mut loaded = SmallVec::<[Byte; 16]>::new();
        let mut at = 0;
        while at < bytes {
            let size = self.piece_size(transfer, at, bytes);
            let piece = self.load_piece(transfer, at, size);
            match size {
                _ if size < bytes => loaded.extend((0..size).map(|byte| (part(piece, byte / 4, 1), byte as u8 % 4))),
                4.. => return self.define(value, piece),
                _ => {
                    return self
                        .set_place(value, Place::Field(Field { dword: piece, shift: 0, above: Extension::Zeros }));
                }
            }
            at += size;
        }
        self.define_bytes(value, &loaded);
    }

    fn load_piece(&mut self, transfer: &Transfer, at: u32, size: u32) -> Operand {
        let memory = transfer.address.memory;
        if memory == Memory::Ds
            && let Some(paired) = self.paired_lds_load(transfer, at, size)
        {
            return paired;
        }
        let op = match size {
            32 => Op::s_load_b256,
            64 => Op::s_load_b512,
            _ => for_size(load_opcodes(memory), size),
        };
        self.prepare_half_load(op);
        self.push_load(transfer, op, at, size.div_ceil(4))
    }

    fn push_load(&mut self, transfer: &Transfer, op: Op, at: u32, dwords: u32) -> Operand {
        let (inst, srcs) = transfer.instruction(op, at);
        let bank = if transfer.address.memory == Memory::Scalar { Bank::Sgpr } else { Bank::Vgpr };
        let piece = self.new_value(bank, dwords);
        self.push(inst, &[piece], &srcs);
        piece
    }

    pub(super) fn store(&mut self, value: Value) -> Result<()> {
        let data = self.func.arg(value, 1);
        let transfer = self.transfer(value, self.func.ty(data).bytes(), false)?;
        self.order_before(value);
        self.store_pieces(data, &transfer);
        self.order_after(value);
        Ok(())
    }

    pub fn store_pieces(&mut self, data: Value, transfer: &Transfer) {
        let (opcodes, high_opcodes) = store_opcodes(transfer.address.memory);
        let bytes = self.func.ty(data).bytes();
        let mut at = 0;
        while at < bytes {
            let size = self.piece_size(transfer, at, bytes);
            let mut op = for_size(opcodes, size);
            let dwords: Dwords = if size >= 4 {
                (at / 4..(at + size) / 4).map(|index| self.dword(data, index)).collect()
            } else {
                let (dword, byte) = self.byte(data, at);
                let high = byte == 2 && self.is_vector(dword);
                if high {
                    op = high_opcodes[size as usize - 1];
                }
                let shift = if high { 0 } else { 8 * byte };
                smallvec::smallvec![self.shifted_down(Field { dword, shift, above: Extension::Junk })]
            };
            if transfer.address.memory != Memory::Ds || !self.paired_lds_store(transfer, at, size, &dwords) {
                let (inst, mut srcs) = transfer.instruction(op, at);
                srcs.push(if size == bytes && size > 4 {
                    self.operand_in(data, Bank::Vgpr)
                } else {
                    self.collect(&dwords, Bank::Vgpr)
                });
                self.push(inst, &[], &srcs);
            }
            at += size;
        }
    }
}
