//! Runs one instruction on one wave.

mod access;
mod address;
mod arithmetic;
mod atomic;
mod control;
mod lanes;
pub mod matrix;
mod operands;
mod quick_access;
mod quick_arithmetic;
mod scalar_memory;
mod tuples;

use wavec_isa::{Class, Flags, Inst, Op};

use crate::check::store_order::StoreOrder;
use crate::check::waits::Waits;
use crate::fault::{Checked, Finding, Warnings, finding};
use crate::launch::Export;
use crate::memory::{Cells, Memory};
use crate::program::{Program, Step};
use crate::wave::Wave;

/// How an instruction is run, worked out once.
pub enum Action {
    Scalar(Box<operands::Pass>),
    /// One pass, or two that both read before either writes: VOPD, packed math and swaps.
    Vector(Option<quick_arithmetic::Quick>, Vec<operands::Pass>),
    Lanes,
    Tuple(tuples::Tuple),
    Matrix(matrix::Product),
    Access(access::Access),
    ScalarMemory,
    Control,
    /// It takes register numbers from M0, and runs as a variant with those filled in.
    Relative,
    Nothing,
}

/// Where a wave goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(usize),
    Call(usize),
    /// `s_setpc_b64`: a return, a tail call or a long branch.
    Leave(usize),
    Barrier,
    End,
}

fn unsupported(inst: &Inst) -> Box<Finding> {
    finding!(Unsupported, "the emulator does not run {} in this form", inst.op.name())
}

impl Action {
    pub fn of(program: &Program, inst: &Inst, second: Option<&Inst>) -> Checked<Action> {
        let info = inst.op.info();
        let action = match info.class {
            _ if info.flags.has(Flags::RELATIVE) => Some(Action::Relative),
            _ if matches!(inst.op, Op::v_nop | Op::ds_nop | Op::v_pipeflush | Op::v_clrexcp) => Some(Action::Nothing),
            _ if inst.op == Op::v_mqsad_u32_u8 && inst.mods.clamp => None,
            _ if lanes::handles(inst.op) => Some(Action::Lanes),
            Class::Control | Class::Salu | Class::Export if control::handles(inst.op) => Some(Action::Control),
            Class::Control | Class::Export => None,
            Class::Salu | Class::Valu | Class::Vop3p => {
                tuples::Tuple::of(inst.op).map(Action::Tuple).or_else(|| operands::plan(program, inst, second))
            }
            Class::Matrix => matrix::Product::of(inst, program.target).map(Action::Matrix),
            Class::Smem => scalar_memory::handles(inst.op).then_some(Action::ScalarMemory),
            // Memory is coherent here, so invalidating and writing back caches changes nothing.
            _ if !info.flags.has(Flags::LOADS | Flags::STORES) => Some(Action::Nothing),
            _ => access::Access::of(program, inst).map(Action::Access),
        };
        action.ok_or_else(|| unsupported(inst))
    }
}

/// Where the hardware expects a wave's scratch to be.
#[derive(Clone, Copy, Debug)]
pub enum ScratchHome {
    /// The hardware finds it by itself.
    Architected,
    /// The code must set its resource or FLAT_SCRATCH to this address.
    At(u64),
    /// A shader's driver decides. The first address that the code uses is taken, and reported.
    Unknown,
}

/// What the waves of a launch share.
pub struct Shared<'m> {
    pub memory: Memory<'m>,
    pub lds: Cells,
    /// What messages call a lane's scratch.
    pub scratch_name: &'static str,
    pub stores: StoreOrder,
    pub warnings: Warnings,
    /// Findings that are never errors; none if nobody asked for them.
    pub notes: Option<Warnings>,
    pub exports: Vec<Export>,
}

/// Room for what an instruction works out on its way, kept so that nothing has to clear it.
pub struct Workspace {
    results: [arithmetic::Results; 2],
    addresses: address::Addresses,
}

impl Workspace {
    pub const NEW: Workspace =
        Workspace { results: [arithmetic::Results::NONE; 2], addresses: address::Addresses::NONE };
}

/// One wave at work.
pub struct Core<'a, 'p, 'm> {
    pub program: &'p Program<'p>,
    pub shared: &'a mut Shared<'m>,
    pub wave: &'a mut Wave,
    pub waits: &'a mut Waits<'p>,
    pub scratch_home: &'a mut ScratchHome,
    /// The estimated cycle.
    pub now: u64,
}

impl<'p> Core<'_, 'p, '_> {
    #[inline]
    pub fn execute(&mut self, step: &'p Step, room: &mut Workspace) -> Checked<Flow> {
        match &step.action {
            Action::Scalar(pass) => arithmetic::run_scalar(self.wave, pass),
            Action::Vector(Some(quick), _) if quick.run(self.wave, self.wave.exec()?) => {}
            Action::Vector(_, passes) => arithmetic::run_vector(self.wave, passes, &step.inst, &mut room.results)?,
            Action::Lanes => lanes::run(self.wave, &step.inst, self.program)?,
            Action::Tuple(tuple) => tuple.run(self.wave, &step.inst, self.program)?,
            Action::Matrix(product) => product.run(self.wave, &step.inst, self.program),
            Action::Access(access) => self.access(step, access, &mut room.addresses)?,
            Action::ScalarMemory => self.scalar_memory(step)?,
            Action::Control => return self.control(step),
            Action::Relative | Action::Nothing => {}
        }
        Ok(Flow::Next)
    }
}
