//! How many wait states must follow an MFMA.

use wavec_isa::{Family, Inst, Op, Operand, Target};

use crate::registers::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pipe {
    /// Plain f32 inputs, from gfx942 on.
    Float,
    /// The matrix core proper.
    Core,
    Double4x4,
    Double16x16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mfma {
    pub pipe: Pipe,
    /// Each takes four cycles.
    passes: u8,
}

impl Mfma {
    /// Between them, these two need the most wait states before any instruction.
    pub const SLOWEST: [Mfma; 2] = [Mfma { pipe: Pipe::Core, passes: 16 }, Mfma { pipe: Pipe::Double16x16, passes: 8 }];

    pub fn of(inst: &Inst, target: Target) -> Mfma {
        use Op::*;
        let is_gfx90a = target.family() == Family::Gfx90a;
        let is_float = matches!(inst.op, v_mfma_f32_4x4x1_16b_f32 | v_mfma_f32_16x16x1_4b_f32 | v_mfma_f32_16x16x4_f32)
            || matches!(inst.op, v_mfma_f32_32x32x1_2b_f32 | v_mfma_f32_32x32x2_f32);
        let pipe = match inst.op {
            v_mfma_f64_4x4x4_4b_f64 => Pipe::Double4x4,
            v_mfma_f64_16x16x4_f64 => Pipe::Double16x16,
            _ if is_float && !is_gfx90a => Pipe::Float,
            _ => Pipe::Core,
        };
        let has_bytes = matches!(inst.op, v_mfma_f32_16x16x128_f8f6f4 | v_mfma_f32_32x32x64_f8f6f4)
            && inst.srcs[..2].iter().any(|src| src.regs().len() == 8);
        let passes = match inst.op {
            v_mfma_f32_4x4x1_16b_f32 | v_mfma_f32_4x4x2bf16 | v_mfma_f32_4x4x4_16b_bf16 => 2,
            v_mfma_f32_4x4x4_16b_f16 | v_mfma_i32_4x4x4_16b_i8 => 2,
            v_mfma_f32_16x16x1_4b_f32 | v_mfma_f32_16x16x2bf16 | v_mfma_f32_16x16x4_4b_bf16 => 8,
            v_mfma_f32_16x16x4_4b_f16 | v_mfma_i32_16x16x4_4b_i8 => 8,
            _ => match inst.defs[0].regs().len() {
                32 => 16,
                16 => 8 << u8::from(is_gfx90a || is_float || has_bytes),
                _ => 4 << u8::from(is_gfx90a || is_float || has_bytes),
            },
        };
        Mfma { pipe, passes }
    }

    pub fn is_double(self) -> bool {
        matches!(self.pipe, Pipe::Double4x4 | Pipe::Double16x16)
    }

    /// gfx950's core takes one more, but for its shortest instructions.
    fn extra(self, target: Target) -> u8 {
        u8::from(target.family() == Family::Gfx950 && self.passes != 2)
    }

    /// Before the VALU reads the result, or an MFMA takes it as A or B.
    pub fn before_read(self, target: Target) -> u8 {
        match self.pipe {
            Pipe::Double16x16 if target.family() == Family::Gfx950 => 19,
            _ => self.before_write(target),
        }
    }

    pub fn before_memory_read(self, target: Target) -> u8 {
        match self.pipe {
            Pipe::Double4x4 => 9,
            Pipe::Double16x16 => 18,
            _ => self.before_write(target),
        }
    }

    pub fn before_write(self, target: Target) -> u8 {
        match self.pipe {
            Pipe::Float => self.passes + 2,
            Pipe::Core => self.passes + 3 + self.extra(target),
            Pipe::Double4x4 => 6,
            Pipe::Double16x16 => 11,
        }
    }

    /// Before its C may be rewritten.
    pub fn before_accumulator_write(self) -> u8 {
        if self.pipe == Pipe::Core { self.passes - 1 } else { 0 }
    }

    /// Before another MFMA, if this one wrote `result`.
    pub fn before_mfma(self, result: Run, next: &Inst, target: Target) -> u8 {
        let (inputs, accumulator) = operands(next);
        if result.meets_any(inputs) {
            return self.before_read(target);
        }
        if !result.meets(accumulator) {
            return 0;
        }
        let (family, second) = (target.family(), Mfma::of(next, target));
        if Run::of(accumulator) == result {
            return match self.pipe {
                Pipe::Double4x4 => 4,
                Pipe::Float | Pipe::Core if self.passes == 2 && family != Family::Gfx90a => 2,
                _ => 0,
            };
        }
        match (self.pipe, second.pipe) {
            (Pipe::Core, _) if family == Family::Gfx90a => self.passes + u8::from(second.is_double()),
            (Pipe::Core, Pipe::Core) => self.passes + 1 + u8::from(family == Family::Gfx950),
            (Pipe::Core, _) => self.passes + 1 + self.extra(target),
            (_, Pipe::Core) => 0,
            (Pipe::Float, _) => self.passes,
            (Pipe::Double4x4, _) => 4,
            (Pipe::Double16x16, _) if family == Family::Gfx950 => 17,
            (Pipe::Double16x16, _) => 9,
        }
    }
}

/// A matrix instruction's inputs, a sparse one's index among them, and its accumulator.
#[inline]
pub(super) fn operands(inst: &Inst) -> (&[Operand], Operand) {
    let last = if inst.op.info().srcs[3].exists() { 3 } else { 2 };
    (&inst.srcs[..last], inst.srcs[last])
}
