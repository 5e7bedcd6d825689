//! Target intrinsics, atomics, the memory model and inline assembly.

mod arithmetic;
mod assembly;
mod atomic;
mod buffer;
mod constraint;
mod control;
mod dpp;
mod lanes;
mod matrix;
mod memory_model;
mod narrow_floats;
mod transfers;

use wavec_base::{Error, Result};
use wavec_ir::{Function, Intrinsic, Op as IrOp, Traits, Value};
use wavec_isa::{Op, Reg};
use wavec_mir::{Inst, InstFlags, Operand};

use crate::lower::Lowering;

fn loads_into_lds(func: &Function) -> bool {
    use Intrinsic::*;
    let mut intrinsics = func.insts.iter().filter(|inst| inst.op == IrOp::Intrinsic);
    intrinsics.any(|inst| matches!(inst.intrinsic(), GlobalToLds | PointerToLds | BufferToLds))
}

impl Lowering<'_> {
    pub fn intrinsic(&mut self, value: Value) -> Result<()> {
        use wavec_ir::IntrinsicGroup::*;
        let intrinsic = self.func[value].intrinsic();
        if self.uses[value] == 0 && !intrinsic.traits().contains(Traits::WRITES) {
            return Ok(());
        }
        match intrinsic.group() {
            BufferLoad | BufferStore | BufferAtomic | BufferToLds | ScalarBuffer => self.buffer(value),
            OverloadedFloat | Arithmetic | DotProduct => self.arithmetic(value),
            UnscaledWidening | UnscaledNarrowing | ScaledConversion => self.narrow_float_conversion(value),
            Mfma | ScaledMfma | SparseMfma | Wmma => self.matrix(value),
            Dpp => self.dpp(value),
            CrossLane => self.across_lanes(value),
            TransposingLoad | LoadToLds | LdsCounter => self.special_transfer(value),
            // An earlier pass replaces these wherever they are supported.
            Launch | WaveReduction => Err(self.lacking(value)),
            ApertureTest => {
                self.aperture_test(value);
                Ok(())
            }
            Control => self.control(value),
        }
    }

    /// The error for an intrinsic that the target lacks.
    #[cold]
    fn lacking(&self, value: Value) -> Error {
        self.refusal(value, &format!("is not supported on {}", self.target.name()))
    }

    #[cold]
    fn refusal(&self, value: Value, reason: &str) -> Error {
        Error::at(self.pos, format!("`llvm.{}` {reason}", self.func[value].intrinsic().name()))
    }

    /// `op`, if there is one and the target has it.
    fn require(&self, value: Value, op: impl Into<Option<Op>>) -> Result<Op> {
        op.into().filter(|&op| self.target.supports(op)).ok_or_else(|| self.lacking(value))
    }

    /// The instruction that the table of intrinsics names.
    fn named_opcode(&self, value: Value) -> Result<Op> {
        self.require(value, Op::from_name(self.func[value].intrinsic().mnemonic()))
    }

    /// An operand that the signature makes a constant.
    fn immediate(&self, arg: Value) -> u32 {
        self.func.constant(arg).expect("the reader checks that an immediate is a constant") as u32
    }

    /// As [`Lowering::immediate`], for a field that holds at most `most`.
    fn bounded(&self, value: Value, arg: Value, most: u32) -> Result<u32> {
        match self.immediate(arg) {
            bits if bits <= most => Ok(bits),
            bits => Err(self.refusal(value, &format!("takes at most {most} where it has {bits}"))),
        }
    }

    /// Appends an instruction that has no result and keeps its place among memory accesses.
    fn push_ordered(&mut self, inst: Inst, srcs: &[Operand]) {
        self.push(inst.with_flags(InstFlags::ORDERED), &[], srcs);
    }

    fn set_m0(&mut self, dword: Operand) {
        let source = if dword == Operand::None { Operand::Const(0) } else { self.as_scalar(dword) };
        self.push(Inst::isa(Op::s_mov_b32), &[M0], &[source]);
    }

    /// Defines the `Result`s of the instruction being lowered.
    fn define_results(&mut self, producer: Value, operands: &[Operand]) {
        for (index, result) in self.results(producer) {
            self.define(result, operands[index]);
        }
    }
}

const M0: Operand = Operand::Reg(Reg::M0, 1);
