//! The wait states that must follow an MFMA.
//!
//! An MFMA runs for many cycles beside the other instructions, and nothing interlocks its registers. How long the next
//! use must wait depends on the unit that runs the MFMA, on its number of passes, and on the kind of use.
//!
//! Source: `checkMAIHazards90A` and `checkMAIVALUHazards` in LLVM's `GCNHazardRecognizer`.

use wavec_isa::{Op, Operand};

use super::wait_states::Requirement;
use crate::alu::Type;
use crate::base::fault::Severity;
use crate::base::hardware::Feature;
use crate::decode::matrix::{Element, MatrixOp};
use crate::decode::{Instruction, Operation, Program};

/// The kinds of MFMA, by the names in AMD's manuals. The rules of gfx90a treat an SGEMM as XDL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// Double precision.
    Dgemm,
    /// Plain single-precision inputs.
    Sgemm,
    Xdl,
}

impl Unit {
    fn of(op: &MatrixOp, program: &Program) -> Unit {
        match op.inputs[0] {
            Element::Plain(Type::Double) => Unit::Dgemm,
            Element::Plain(Type::Single) if program.has(Feature::SgemmUnit) => Unit::Sgemm,
            _ => Unit::Xdl,
        }
    }
}

/// The wait states from one MFMA to each kind of use of its registers.
struct Distances {
    /// A VALU instruction reads the result, or an MFMA reads it as A or B.
    valu_read: u32,
    /// A VMEM or DS instruction reads it.
    memory_read: u32,
    /// A VALU instruction overwrites it.
    valu_write: u32,
    /// An MFMA's C is exactly the result.
    same_c: u32,
    /// An MFMA's C overlaps the result in some other way, by the unit of that MFMA.
    overlap_xdl: u32,
    overlap_sgemm: u32,
    overlap_dgemm: u32,
    /// A VALU instruction overwrites this MFMA's own C.
    c_write: u32,
}

#[rustfmt::skip]
fn distances(op: &MatrixOp, program: &Program) -> Distances {
    use Feature::{HalfRateDgemm, LateXdlResults, SgemmUnit, TwoPassAccumulatorHazard};
    use Unit::*;
    let (p, has) = (op.passes(program), |feature| program.has(feature));
    let same = if p == 2 && has(TwoPassAccumulatorHazard) { 2 } else { 0 };
    let (valu_read, memory_read, valu_write, same_c, overlap_xdl, overlap_sgemm, overlap_dgemm, c_write) =
        match Unit::of(op, program) {
            //                                      VALU   memory VALU   same  C overlaps, in       write
            //                                      read   read   write  C     XDL    SGEMM  DGEMM  to C
            Dgemm if op.size == 4 =>               (6,     9,     6,     4,    0,     4,     4,     0),
            Dgemm if has(HalfRateDgemm) =>         (19,    18,    11,    0,    0,     17,    17,    0),
            Dgemm =>                               (11,    18,    11,    0,    0,     9,     9,     0),
            Sgemm =>                               (p + 2, p + 2, p + 2, same, 0,     p,     p,     0),
            Xdl if has(LateXdlResults) && p > 2 => (p + 4, p + 4, p + 4, same, p + 2, p + 2, p + 2, p - 1),
            Xdl if has(LateXdlResults) =>          (p + 3, p + 3, p + 3, same, p + 2, p + 1, p + 1, p - 1),
            Xdl if has(SgemmUnit) =>               (p + 3, p + 3, p + 3, same, p + 1, p + 1, p + 1, p - 1),
            Xdl =>                                 (p + 3, p + 3, p + 3, same, p,     p,     p + 1, p - 1),
        };
    Distances { valu_read, memory_read, valu_write, same_c, overlap_xdl, overlap_sgemm, overlap_dgemm, c_write }
}

/// A DGEMM shares its multipliers with `v_fma_f64`.
const DGEMM_TO_FMA: u32 = 2;

/// What `second` needs after the MFMA `first`, whose operation is `op`.
pub fn requirement(first: &Instruction, op: &MatrixOp, second: &Instruction, program: &Program) -> Option<Requirement> {
    const NOT_READY: &str = "an MFMA's result is not ready";
    let (distances, result, sources) = (distances(op, program), first.inst.defs[0], &second.inst.srcs);
    let reads_result = |sources: &[Operand]| sources.iter().any(|source| source.overlaps(result));
    let mut strictest: Option<Requirement> = None;
    let mut require = |wait_states: u32, message: &'static str| {
        if strictest.is_none_or(|other| wait_states >= other.wait_states) {
            strictest = Some(Requirement { wait_states, severity: Severity::Error, message });
        }
    };
    if let Operation::Matrix(next) = &second.operation {
        // The index of a sparse MFMA is read like A and B.
        let (factors, addend) = sources.split_at(if next.is_sparse { 3 } else { 2 });
        let reads_as_scale = next.scales.is_some_and(|scales| reads_result(&scales.map(|scale| scale.operand)));
        if reads_result(factors) || reads_as_scale {
            require(distances.valu_read, NOT_READY);
        }
        if reads_result(addend) {
            let wait_states = match Unit::of(next, program) {
                _ if next.addend(&second.inst) == result => distances.same_c,
                Unit::Xdl => distances.overlap_xdl,
                Unit::Sgemm => distances.overlap_sgemm,
                Unit::Dgemm => distances.overlap_dgemm,
            };
            require(wait_states, NOT_READY);
        }
    } else if second.class.is_valu() {
        if reads_result(sources) {
            require(distances.valu_read, NOT_READY);
        }
        if second.writes_to(result) {
            require(distances.valu_write, "an MFMA has yet to write this register");
        }
        if second.writes_to(op.addend(&first.inst)) {
            require(distances.c_write, "an MFMA is still reading its addend");
        }
        if Unit::of(op, program) == Unit::Dgemm && matches!(second.inst.op, Op::v_fma_f64 | Op::v_fmac_f64) {
            require(DGEMM_TO_FMA, "a double-precision MFMA still has the FMA unit");
        }
    } else if reads_result(sources) {
        require(distances.memory_read, NOT_READY);
    }
    strictest
}
