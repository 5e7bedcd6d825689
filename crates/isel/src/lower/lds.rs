//! LDS instructions with two addresses.
//!
//! They serve accesses that are only aligned to half their size, and join two accesses of one base into one
//! instruction: a load joins an earlier one, and a store takes an earlier one along.

use wavec_ir::Access;
use wavec_isa::{Class, Flags, Mods, Op};
use wavec_mir::{Bank, Inst, InstFlags, Opcode, Operand, Slice};

use super::Lowering;
use super::memory::Transfer;
use super::places::part;

/// How many single accesses wait for a partner, and how many instructions may lie between partners.
const MAX_UNPAIRED: usize = 16;
const MAX_APART: usize = 96;

/// A 4-byte or 8-byte access in the current block.
#[derive(Clone, Copy)]
pub(super) struct Unpaired {
    /// Where its instruction is, or will be.
    index: usize,
    op: Op,
    base: Operand,
    offset: i32,
    access: Access,
}

/// The instruction that reaches elements of `size` bytes at two offsets, if one can.
fn two_address(store: bool, size: u32, offsets: [i32; 2]) -> Option<(Op, Mods)> {
    let ops = match (store, size) {
        (false, 4) => [Op::ds_load_2addr_b32, Op::ds_load_2addr_stride64_b32],
        (false, _) => [Op::ds_load_2addr_b64, Op::ds_load_2addr_stride64_b64],
        (true, 4) => [Op::ds_store_2addr_b32, Op::ds_store_2addr_stride64_b32],
        (true, _) => [Op::ds_store_2addr_b64, Op::ds_store_2addr_stride64_b64],
    };
    ops.into_iter().zip([size as i32, 64 * size as i32]).find_map(|(op, unit)| {
        let field = |offset: i32| u8::try_from(offset / unit).ok().filter(|_| offset % unit == 0);
        Some((op, Mods::with_offsets(field(offsets[0])?, field(offsets[1])?)))
    })
}

impl Lowering<'_> {
    /// The two halves of an access of `size` bytes, from a base that is moved if the offsets would not fit.
    fn in_halves(&mut self, transfer: &Transfer, store: bool, at: u32, size: u32) -> (Inst, Operand) {
        let (half, offset) = (size as i32 / 2, transfer.address.offset + at as i32);
        let kept = [offset, offset % (128 * half), 0].into_iter().find_map(|kept| {
            let (op, mods) = two_address(store, size / 2, [kept, kept + half])?;
            Some((kept, Inst { mods, ..transfer.instruction(op, 0).0 }))
        });
        let (kept, inst) = kept.expect("offsets 0 and 1 fit");
        (inst, self.moved_dword(transfer.address.vector, (offset - kept).into()))
    }

    /// Whether an access of `base` may move from `index` to here, or from here to there.
    fn may_cross(&self, index: usize, store: bool) -> bool {
        self.mir.insts[index + 1..].iter().all(|inst| match inst.op {
            _ if inst.flags.contains(InstFlags::ORDERED) => false,
            Opcode::Isa(op) => {
                let info = op.info();
                let touches = matches!(info.class, Class::Ds | Class::Flat) || info.flags.has(Flags::TO_LDS);
                let conflicts = touches && (store || info.flags.has(Flags::STORES | Flags::TO_LDS)) || inst.mods.lds();
                !conflicts && !info.flags.has(Flags::SIDE_EFFECTS)
            }
            Opcode::Copy | Opcode::Collect | Opcode::Undef => true,
            _ => false,
        })
    }

    /// An earlier access to join, with the joint instruction. Without one, this access starts to wait for a partner.
    fn partner(&mut self, transfer: &Transfer, op: Op, at: u32, size: u32) -> Option<(usize, Inst)> {
        if !transfer.access.is_simple() || transfer.access.at_offset(at.into()).align < size {
            return None;
        }
        let store = op.info().flags.has(Flags::STORES);
        let (base, offset) = (transfer.address.vector, transfer.address.offset + at as i32);
        let index = self.mir.insts.len();
        let found = self.tables.unpaired.iter().enumerate().rev().find_map(|(slot, other)| {
            let near =
                (other.op, other.base) == (op, base) && other.offset != offset && index - other.index <= MAX_APART;
            let (op, mods) = near.then(|| two_address(store, size, [other.offset, offset]))??;
            let mut joint = Inst::isa(op).with_mods(mods);
            joint.object =
                other.access.merge(transfer.access).object.and_then(|object| wavec_mir::ObjectId::new(object.number()));
            Some((slot, other.index, joint))
        });
        if let Some((slot, index, joint)) = found
            && self.may_cross(index, store)
        {
            self.tables.unpaired.remove(slot);
            return Some((index, joint));
        }
        if self.tables.unpaired.len() == MAX_UNPAIRED {
            self.tables.unpaired.remove(0);
        }
        self.tables.unpaired.push(Unpaired { index, op, base, offset, access: transfer.access });
        None
    }

    /// A load through a two-address instruction, if it needs one or can share one.
    pub(super) fn paired_lds_load(&mut self, transfer: &Transfer, at: u32, size: u32) -> Option<Operand> {
        if size > 4 && transfer.access.at_offset(at.into()).align < size {
            let (inst, base) = self.in_halves(transfer, false, at, size);
            let loaded = self.new_value(Bank::Vgpr, size / 4);
            self.push(inst, &[loaded], &[base]);
            return Some(loaded);
        }
        let single = match size {
            4 => Op::ds_load_b32,
            8 => Op::ds_load_b64,
            _ => return None,
        };
        let (index, joint) = self.partner(transfer, single, at, size)?;
        let earlier = &mut self.mir.insts[index];
        (earlier.op, earlier.mods, earlier.object) = (joint.op, joint.mods, joint.object);
        // The earlier load's users read it through slices, which stay right when it grows.
        let def = &mut self.mir.operands[earlier.first_operand as usize];
        let both = Slice { dwords: size as u8 / 2, ..def.slice().expect("a load defines a value") };
        *def = Operand::Value(both);
        self.mir.classes[both.value].dwords = both.dwords;
        Some(part(Operand::Value(both), size / 4, size / 4))
    }

    /// Stores through a two-address instruction if it must or can, and returns whether the store is done.
    pub(super) fn paired_lds_store(&mut self, transfer: &Transfer, at: u32, size: u32, dwords: &[Operand]) -> bool {
        if size > 4 && transfer.access.at_offset(at.into()).align < size {
            let (inst, base) = self.in_halves(transfer, true, at, size);
            let (first, second) = dwords.split_at(dwords.len() / 2);
            let srcs = [base, self.collect(first, Bank::Vgpr), self.collect(second, Bank::Vgpr)];
            self.push(inst, &[], &srcs);
            return true;
        }
        let single = match size {
            4 => Op::ds_store_b32,
            8 => Op::ds_store_b64,
            _ => return false,
        };
        let (base, data) = (transfer.address.vector, self.collect(dwords, Bank::Vgpr));
        match self.partner(transfer, single, at, size) {
            Some((index, joint)) => {
                // An `Undef` with no def is swept away.
                let earlier = std::mem::replace(&mut self.mir.insts[index], Inst::new(Opcode::Undef));
                let srcs = [base, self.mir.srcs(&earlier)[1], data];
                self.push(joint, &[], &srcs);
            }
            None => self.push(transfer.instruction(single, at).0, &[], &[base, data]),
        }
        true
    }
}
