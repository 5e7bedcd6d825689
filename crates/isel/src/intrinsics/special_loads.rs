//! Loads straight into LDS, loads that transpose, and the LDS counters.

use wavec_base::Result;
use wavec_ir::{Intrinsic, Space, Value};
use wavec_isa::{Memory, Op};
use wavec_mir::{Bank, Inst, InstFlags, Operand};

use crate::builder::operand::M0;
use crate::lowering::Lowering;
use crate::ops::address::Address;

impl Lowering<'_> {
    pub fn special_load(&mut self, value: Value) -> Result<()> {
        match self.func[value].intrinsic() {
            Intrinsic::GlobalToLds | Intrinsic::PointerToLds => self.global_to_lds(value),
            Intrinsic::DsAppend | Intrinsic::DsConsume => self.lds_counter(value),
            _ => self.transposing_load(value),
        }
    }

    fn address_in(&mut self, value: Value, spaces: &[Space], bytes: u32) -> Result<Address> {
        let pointer = self.func.arg(value, 0);
        let ty = self.func.ty(pointer);
        let address =
            if ty.space().is_some_and(|space| spaces.contains(&space)) { self.address(pointer, bytes) } else { None };
        address.ok_or_else(|| self.refusal(value, &format!("is not supported on {ty}")))
    }

    fn transposing_load(&mut self, value: Value) -> Result<()> {
        let (op, ty) = (self.named_opcode(value)?, self.func.ty(value));
        let dwords = u32::from(op.info().defs[0].dwords(self.target));
        if ty.bits() != dwords * 32 {
            return Err(self.refusal(value, &format!("gives {} bits here, not {ty}", dwords * 32)));
        }
        let (inst, srcs) = self.address_in(value, &[Space::GLOBAL, Space::LOCAL], 1)?.instruction(op);
        let loaded = self.builder.new_value(Bank::Vgpr, dwords);
        self.builder.push(inst, &[loaded], &srcs);
        self.values.define(value, loaded);
        Ok(())
    }

    /// The global and the buffer instruction that load as many bytes as `size` says.
    fn lds_load_opcodes(&self, value: Value, size: Value) -> Result<(Op, Op)> {
        let (global, buffer) = match self.matcher.immediate(size) {
            1 => (Op::global_load_lds_ubyte, Op::buffer_load_u8),
            2 => (Op::global_load_lds_ushort, Op::buffer_load_u16),
            4 => (Op::global_load_lds_dword, Op::buffer_load_b32),
            12 => (Op::global_load_lds_dwordx3, Op::buffer_load_b96),
            16 => (Op::global_load_lds_dwordx4, Op::buffer_load_b128),
            size => return Err(self.refusal(value, &format!("cannot load {size} bytes"))),
        };
        Ok((self.require(value, global)?, buffer))
    }

    /// The offset that moves both the source and the place in LDS.
    fn common_offset(&self, value: Value, memory: Memory) -> Result<i32> {
        let args = self.func.args(value);
        match self.matcher.immediate(args[args.len() - 2]) as i32 {
            offset if self.target.offset_range(memory).contains(&offset) => Ok(offset),
            offset => Err(self.refusal(value, &format!("cannot hold the offset {offset} on {}", self.target.name()))),
        }
    }

    fn global_to_lds(&mut self, value: Value) -> Result<()> {
        let args = self.func.args(value);
        let (op, _) = self.lds_load_opcodes(value, args[2])?;
        let mut address = self.address_in(value, &[Space::GLOBAL], 1)?;
        if address.offset != 0 {
            // It would move the place in LDS too.
            address = Address { vector: self.operand_in(args[0], Bank::Vgpr), scalar: Operand::None, ..address };
        }
        let (mut inst, srcs) =
            Address { offset: self.common_offset(value, Memory::Global)?, ..address }.instruction(op);
        inst.mods.cache = self.policy_bits(args[4]);
        let destination = self.low_dword(args[1]);
        self.builder.set_m0(destination);
        self.builder.push_ordered(inst, &srcs);
        Ok(())
    }

    pub fn buffer_to_lds(&mut self, value: Value) -> Result<()> {
        let args = self.func.args(value);
        let (_, op) = self.lds_load_opcodes(value, args[2])?;
        let offset = self.common_offset(value, Memory::Buffer)?;
        let (mut inst, mut srcs) = self.buffer_access(value, 0).instruction(op, offset as u32);
        inst.mods.set_lds(true);
        srcs.push(M0);
        let destination = self.low_dword(args[1]);
        self.builder.set_m0(destination);
        self.builder.push_ordered(inst, &srcs);
        Ok(())
    }

    fn lds_counter(&mut self, value: Value) -> Result<()> {
        let (op, pointer) = (self.named_opcode(value)?, self.func.arg(value, 0));
        if self.func.ty(pointer).space() != Some(Space::LOCAL) {
            return Err(self.refusal(value, "is supported only on LDS"));
        }
        let address = self.low_dword(pointer);
        self.builder.set_m0(address);
        let old = self.builder.new_value(Bank::Vgpr, 1);
        self.builder.push(Inst::isa(op).with_flags(InstFlags::ORDERED), &[old], &[]);
        self.values.define(value, old);
        Ok(())
    }
}
