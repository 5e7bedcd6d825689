//! Rough latencies, for ordering instructions and for hints. Nothing's correctness depends on them.
//!
//! The unit of time is one ordinary instruction: a cycle on RDNA in wave32, and four on gfx9.

use wavec_isa::{Class, Family, Format, Generation, Implicit, Inst, Op, Target};

use crate::kinds::{is_dot, is_trans};
use crate::mfma::Mfma;

/// A unit that takes no further instruction for a while, though others do.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Pipe {
    #[default]
    Main,
    Trans,
    Matrix,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    /// From its issue until another instruction can read its result.
    pub latency: u16,
    pub pipe: Pipe,
    /// From its issue until its pipe is free.
    pub occupancy: u8,
}

impl Timing {
    #[inline]
    pub fn of(inst: &Inst, target: Target) -> Timing {
        if target.generation() == Generation::Gfx9 { Timing::on_gfx9(inst, target) } else { Timing::on_rdna(inst) }
    }

    const fn main(latency: u16) -> Timing {
        Timing { latency, pipe: Pipe::Main, occupancy: 1 }
    }

    #[inline]
    fn on_rdna(inst: &Inst) -> Timing {
        let (op, info) = (inst.op, inst.op.info());
        Timing::main(match info.class {
            Class::Valu if info.srcs[0].format == Format::F64 || info.defs[0].format == Format::F64 => 38,
            Class::Valu if is_trans(op) => return Timing { latency: 10, pipe: Pipe::Trans, occupancy: 4 },
            Class::Valu if is_long_multiply(op) => return Timing { latency: 8, pipe: Pipe::Main, occupancy: 4 },
            Class::Valu if info.srcs[1].format == Format::B64 || info.srcs[1].format == Format::I64 => {
                return Timing { latency: 6, pipe: Pipe::Main, occupancy: 2 };
            }
            Class::Valu | Class::Vop3p => 5,
            Class::Matrix => return Timing { latency: 36, pipe: Pipe::Matrix, occupancy: 32 },
            Class::Salu if info.reads.has(Implicit::MODE) => 4,
            Class::Salu | Class::Control | Class::Export => 2,
            Class::Smem => 32,
            Class::Ds => 64,
            Class::Global | Class::Scratch | Class::Flat | Class::Buffer => 320,
        })
    }

    /// Results are ready for the next instruction, but for the wait states of hazards.
    #[inline]
    fn on_gfx9(inst: &Inst, target: Target) -> Timing {
        let forwards = matches!(target.family(), Family::Gfx942 | Family::Gfx950);
        Timing::main(match inst.op.info().class {
            Class::Valu if forwards && (inst.defs[0].is_scalar_reg() || inst.defs[1].is_some()) => 3,
            Class::Valu if forwards && is_trans(inst.op) => 2,
            Class::Valu | Class::Vop3p if is_dot(inst.op) => 4,
            Class::Valu | Class::Vop3p | Class::Salu | Class::Control | Class::Export => 1,
            Class::Matrix => {
                let mfma = Mfma::of(inst, target);
                let latency = u16::from(mfma.before_read(target)) + 1;
                return Timing { latency, pipe: Pipe::Matrix, occupancy: mfma.passes };
            }
            Class::Smem => 8,
            Class::Ds => 16,
            Class::Global | Class::Scratch | Class::Flat | Class::Buffer => 80,
        })
    }
}

#[inline]
fn is_long_multiply(op: Op) -> bool {
    matches!(op, Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32 | Op::v_mad_u64_u32 | Op::v_mad_i64_i32)
}
