//! Read-modify-write and compare-and-swap instructions. The legalizer has made loops of those that the target lacks.

use wavec_base::{Error, Result};
use wavec_ir::{ElementKind, Op as IrOp, Rmw, Type, Value};
use wavec_isa::{Memory, Op, Target};
use wavec_mir::{Bank, Inst, InstFlags, Operand};

use crate::lower::{Address, Lowering};

/// The instruction for an operation, or for compare-and-swap if there is none, if the target has it.
pub(super) fn atomic_opcode(target: Target, memory: Memory, rmw: Option<Rmw>, ty: Type, returns: bool) -> Option<Op> {
    let in_lds = memory == Memory::Ds;
    let (operation, format) = match rmw {
        None => (if in_lds { "cmpstore" } else { "cmpswap" }, "b"),
        Some(Rmw::Xchg) => (if in_lds { "storexchg" } else { "swap" }, "b"),
        Some(Rmw::Add) => ("add", "u"),
        Some(Rmw::Sub) => ("sub", "u"),
        Some(Rmw::And) => ("and", "b"),
        Some(Rmw::Or) => ("or", "b"),
        Some(Rmw::Xor) => ("xor", "b"),
        Some(Rmw::SMax) => ("max", "i"),
        Some(Rmw::SMin) => ("min", "i"),
        Some(Rmw::UMax) => ("max", "u"),
        Some(Rmw::UMin) => ("min", "u"),
        Some(Rmw::UIncWrap) => ("inc", "u"),
        Some(Rmw::UDecWrap) => ("dec", "u"),
        Some(Rmw::USubCond) => ("cond_sub", "u"),
        Some(Rmw::USubSat) => (if in_lds { "sub_clamp" } else { "csub" }, "u"),
        Some(Rmw::FAdd) if ty.is_vector() => ("pk_add", if ty.kind() == ElementKind::BFloat { "bf" } else { "f" }),
        Some(Rmw::FAdd) => ("add", "f"),
        Some(Rmw::FMax) => ("max", "f"),
        Some(Rmw::FMin) => ("min", "f"),
        Some(Rmw::Nand | Rmw::FSub | Rmw::FMaximum | Rmw::FMinimum) => return None,
    };
    let bits = if format == "b" { ty.bits() } else { ty.element_bits() };
    let fits = if operation == "pk_add" { ty.bits() == 32 } else { bits == ty.bits() };
    let name = match memory {
        Memory::Ds if returns => format!("ds_{operation}_rtn_{format}{bits}"),
        Memory::Ds => format!("ds_{operation}_{format}{bits}"),
        Memory::Global => format!("global_atomic_{operation}_{format}{bits}"),
        Memory::Flat => format!("flat_atomic_{operation}_{format}{bits}"),
        Memory::Buffer => format!("buffer_atomic_{operation}_{format}{bits}"),
        Memory::Scratch | Memory::Scalar | Memory::ScalarBuffer => return None,
    };
    Op::from_name(&name).filter(|&op| fits && target.supports(op))
}

/// One atomic instruction, but for its address.
pub(super) struct Atomic {
    /// None for compare-and-swap.
    pub rmw: Option<Rmw>,
    pub data: Value,
    pub expected: Option<Value>,
}

impl Lowering<'_> {
    pub fn atomic(&mut self, value: Value) -> Result<()> {
        let (inst, args) = (&self.func[value], self.func.args(value));
        let atomic = match inst.op {
            IrOp::CmpXchg => Atomic { rmw: None, data: args[2], expected: Some(args[1]) },
            _ => Atomic { rmw: Some(inst.access().rmw), data: args[1], expected: None },
        };
        let address = self.address(args[0], inst.ty.bytes()).ok_or_else(|| self.unsupported(value))?;
        let (mut template, srcs) = address.instruction(Op::s_nop);
        template.mods.cache = self.cache_bits(value);
        let (op, data) = self.prepare_atomic(value, &atomic, &address).ok_or_else(|| {
            let (ty, pointer, target) = (inst.ty, self.func.ty(args[0]), self.target.name());
            Error::at(self.pos, format!("this atomic on {ty} through {pointer} is not supported on {target}"))
        })?;
        self.order_before(value);
        self.push_atomic(value, op, template, &[&srcs[..], &data[..]].concat());
        self.order_after(value);
        Ok(())
    }

    /// Whether the instruction must give the old value: it is used, or the operation has no other form.
    fn returns_old(&self, value: Value, rmw: Option<Rmw>, memory: Memory) -> bool {
        self.uses[value] > 0
            || (rmw == Some(Rmw::Xchg) && memory == Memory::Ds)
            || (matches!(rmw, Some(Rmw::USubSat | Rmw::USubCond)) && memory != Memory::Ds)
    }

    /// The opcode with whether it returns, and the sources that follow the address.
    pub(super) fn prepare_atomic(
        &mut self,
        value: Value,
        atomic: &Atomic,
        address: &Address,
    ) -> Option<((Op, bool), Vec<Operand>)> {
        let (ty, returns) = (self.func.ty(value), self.returns_old(value, atomic.rmw, address.memory));
        let op = atomic_opcode(self.target, address.memory, atomic.rmw, ty, returns)?;
        let data = match atomic.expected {
            None => vec![self.operand_in(atomic.data, Bank::Vgpr)],
            Some(expected) if address.memory == Memory::Ds => {
                [atomic.data, expected].map(|each| self.operand_in(each, Bank::Vgpr)).to_vec()
            }
            Some(expected) => {
                let both = [self.dwords(atomic.data), self.dwords(expected)].concat();
                vec![self.collect(&both, Bank::Vgpr)]
            }
        };
        Some(((op, returns), data))
    }

    pub(super) fn push_atomic(&mut self, value: Value, (op, returns): (Op, bool), template: Inst, srcs: &[Operand]) {
        let inst = Inst::isa(op).with_mods(template.mods).with_flags(InstFlags::ORDERED);
        if returns {
            let old = self.new_value(Bank::Vgpr, self.func.ty(value).dwords());
            self.push(inst, &[old], srcs);
            self.define(value, old);
        } else {
            self.push(inst, &[], srcs);
        }
    }
}
