//! How many wait states must follow an MFMA.
//!
//! An MFMA runs for several passes of four cycles each, and nothing interlocks its registers meanwhile. The distance
//! that a later instruction must keep depends on the MFMA's type and passes, on how its registers are used, and on the
//! chip. Each function below is one table: a trigger in its comment, and a row of wait states for each type of MFMA.
//!
//! Sources: "Dependency Resolution: Required Independent Instructions" in AMD's CDNA3 ISA manual, whose names are used
//! here, and the function of LLVM's `GCNHazardRecognizer` that each table names.

use wavec_isa::{Family, Flags, Inst, Op, Operand, Target};

use self::Mfma::{Dgemm4x4, Dgemm16x16, Sgemm, Xdl};
use crate::registers::RegRange;

/// The type of an MFMA, with its number of passes where the tables depend on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mfma {
    /// Inputs narrower than `f32`.
    Xdl(u8),
    /// `f32` inputs.
    Sgemm(u8),
    /// `f64` inputs.
    Dgemm4x4,
    Dgemm16x16,
}

/// Wait states on gfx90a, gfx942 and gfx950.
#[derive(Clone, Copy)]
struct Row(u8, u8, u8);

impl Row {
    fn on(self, target: Target) -> u8 {
        let Row(gfx90a, gfx942, gfx950) = self;
        match target.family() {
            Family::Gfx90a => gfx90a,
            Family::Gfx942 => gfx942,
            Family::Gfx950 => gfx950,
            Family::Gfx94Generic => gfx942.max(gfx950),
            other => unreachable!("{other:?} has no MFMA"),
        }
    }
}

/// The VALU reads the result, or an MFMA reads it as SrcA or SrcB.
/// Source: `checkMAIVALUHazards` and `checkMAIHazards90A`.
fn alu_reads_result(first: Mfma) -> Row {
    match first {
        Xdl(2) => Row(5, 5, 5),
        Xdl(passes) => Row(passes + 3, passes + 3, passes + 4),
        Sgemm(passes) => Row(passes + 3, passes + 2, passes + 2),
        Dgemm4x4 => Row(6, 6, 6),
        Dgemm16x16 => Row(11, 11, 19),
    }
}

/// A VMEM, DS or export instruction reads the result.
/// Source: `checkMAIVALUHazards`.
fn memory_reads_result(first: Mfma) -> Row {
    match first {
        Xdl(_) | Sgemm(_) => alu_reads_result(first),
        Dgemm4x4 => Row(9, 9, 9),
        Dgemm16x16 => Row(18, 18, 18),
    }
}

/// Anything but an MFMA overwrites the result.
/// Source: `checkMAIVALUHazards`.
fn overwrites_result(first: Mfma) -> Row {
    match first {
        Xdl(_) | Sgemm(_) | Dgemm4x4 => alu_reads_result(first),
        Dgemm16x16 => Row(11, 11, 11),
    }
}

/// Anything but an MFMA overwrites SrcC, which the first is still reading.
/// Source: `checkMAIVALUHazards`.
fn overwrites_src_c(first: Mfma) -> Row {
    match first {
        Xdl(passes) => Row(passes - 1, passes - 1, passes - 1),
        Sgemm(passes) => Row(passes - 1, 0, 0),
        Dgemm4x4 | Dgemm16x16 => Row(0, 0, 0),
    }
}

/// An MFMA's SrcC is exactly the result. This is the usual chain of accumulation, which the hardware forwards.
/// Source: `checkMAIHazards90A`.
fn same_src_c(first: Mfma) -> Row {
    match first {
        Xdl(2) | Sgemm(2) => Row(0, 2, 2),
        Xdl(_) | Sgemm(_) | Dgemm16x16 => Row(0, 0, 0),
        Dgemm4x4 => Row(4, 4, 4),
    }
}

/// The SrcC of `second` overlaps the result, but is not the same registers.
/// Source: `checkMAIHazards90A`.
fn overlapping_src_c(first: Mfma, second: Mfma) -> Row {
    match (first, second) {
        (Xdl(passes), Xdl(_)) => Row(passes, passes + 1, passes + 2),
        (Xdl(2), Sgemm(_)) => Row(2, 3, 3),
        (Xdl(passes), Sgemm(_)) => Row(passes, passes + 1, passes + 2),
        (Xdl(2), Dgemm4x4 | Dgemm16x16) => Row(3, 3, 3),
        (Xdl(passes), Dgemm4x4 | Dgemm16x16) => Row(passes + 1, passes + 1, passes + 2),
        (Sgemm(passes), Xdl(_)) => Row(passes, 0, 0),
        (Sgemm(passes), Sgemm(_)) => Row(passes, passes, passes),
        (Sgemm(passes), Dgemm4x4 | Dgemm16x16) => Row(passes + 1, passes, passes),
        (Dgemm4x4 | Dgemm16x16, Xdl(_)) => Row(0, 0, 0),
        (Dgemm4x4, Sgemm(_)) => Row(0, 4, 4),
        (Dgemm4x4, Dgemm4x4 | Dgemm16x16) => Row(4, 4, 4),
        (Dgemm16x16, Sgemm(_)) => Row(0, 9, 17),
        (Dgemm16x16, Dgemm4x4 | Dgemm16x16) => Row(9, 9, 17),
    }
}

impl Mfma {
    /// Whatever follows, one of these two needs the most wait states.
    pub const SLOWEST: [Mfma; 2] = [Xdl(16), Dgemm16x16];

    /// The passes are those of LLVM's scheduling model, which `llvm-mca` prints as the reciprocal throughput.
    pub fn of(inst: &Inst, target: Target) -> Mfma {
        use Op::*;
        match inst.op {
            v_mfma_f64_4x4x4_4b_f64 => Dgemm4x4,
            v_mfma_f64_16x16x4_f64 => Dgemm16x16,
            v_mfma_f32_4x4x1_16b_f32 => Sgemm(2),
            v_mfma_f32_16x16x1_4b_f32 | v_mfma_f32_16x16x4_f32 => Sgemm(8),
            v_mfma_f32_32x32x1_2b_f32 | v_mfma_f32_32x32x2_f32 => Sgemm(16),
            v_mfma_f32_4x4x2bf16 | v_mfma_f32_4x4x4_16b_bf16 => Xdl(2),
            v_mfma_f32_4x4x4_16b_f16 | v_mfma_i32_4x4x4_16b_i8 => Xdl(2),
            v_mfma_f32_16x16x2bf16 | v_mfma_f32_16x16x4_4b_bf16 => Xdl(8),
            v_mfma_f32_16x16x4_4b_f16 | v_mfma_i32_16x16x4_4b_i8 => Xdl(8),
            // These take twice as long if an input has 8-bit elements, and so 8 dwords.
            v_mfma_f32_16x16x128_f8f6f4 if inst.srcs[..2].iter().any(|src| src.regs().len() == 8) => Xdl(8),
            v_mfma_f32_32x32x64_f8f6f4 if inst.srcs[..2].iter().any(|src| src.regs().len() == 8) => Xdl(16),
            // The others' passes follow from the size of the result.
            _ => Xdl(match inst.defs[0].regs().len() {
                32 => 16,
                16 => Row(16, 8, 8).on(target),
                _ => Row(8, 4, 4).on(target),
            }),
        }
    }

    pub fn is_dgemm(self) -> bool {
        matches!(self, Dgemm4x4 | Dgemm16x16)
    }

    pub fn before_alu_read(self, target: Target) -> u8 {
        alu_reads_result(self).on(target)
    }

    pub fn before_memory_read(self, target: Target) -> u8 {
        memory_reads_result(self).on(target)
    }

    pub fn before_result_write(self, target: Target) -> u8 {
        overwrites_result(self).on(target)
    }

    pub fn before_src_c_write(self, target: Target) -> u8 {
        overwrites_src_c(self).on(target)
    }

    /// Before the MFMA `next`, if this one wrote `result`.
    pub fn before_mfma(self, result: RegRange, next: &Inst, target: Target) -> u8 {
        let (inputs, src_c) = matrix_sources(next);
        if result.overlaps_any(inputs) {
            self.before_alu_read(target)
        } else if RegRange::of(src_c) == result {
            same_src_c(self).on(target)
        } else if result.overlaps(src_c) {
            overlapping_src_c(self, Mfma::of(next, target)).on(target)
        } else {
            0
        }
    }
}

/// Splits the sources of an MFMA or WMMA into SrcA, SrcB and a sparse one's index on the one hand, and SrcC on the other.
#[inline]
pub(super) fn matrix_sources(inst: &Inst) -> (&[Operand], Operand) {
    let src_c = if inst.op.info().flags.has(Flags::SPARSE) { 3 } else { 2 };
    (&inst.srcs[..src_c], inst.srcs[src_c])
}
