//! The shapes and element types of MFMA and WMMA instructions.

use wavec_isa::{Inst, Op, Operand};

use super::Program;
use crate::alu::{I8, I32, Type};
use crate::base::float::Float8::{self, E4M3, E5M2};
use crate::base::float::{BF6, FP4, FP6, Format, SINGLE};
use crate::base::hardware::{Feature, MatrixLayout};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Plain(Type),
    /// A float of at most eight bits.
    Small(Format),
    /// Single precision with only 10 bits of fraction.
    Xf32,
}

/// Where a scaled MFMA finds the exponents for A or B. Each lane has one, for 32 elements of a row or a column.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub operand: Operand,
    /// The bit at which the exponent starts.
    pub shift: usize,
}

impl Scale {
    pub const BLOCK: usize = 32;

    /// `op_sel` and `op_sel_hi` pick a byte of a VGPR. A constant is a float, of which only the exponent counts.
    /// Source: "MFMA with Block Exponent Scaling" in the CDNA4 ISA manual.
    fn of(scales: &Inst, slot: usize) -> Scale {
        let operand = scales.srcs[slot];
        let byte = scales.mods.op_sel >> slot & 1 | (scales.mods.op_sel_hi >> slot & 1) << 1;
        Scale { operand, shift: if operand.is_vector() { 8 * usize::from(byte) } else { 23 } }
    }
}

pub fn takes_scales(op: Op) -> bool {
    matches!(op, Op::v_mfma_f32_16x16x128_f8f6f4 | Op::v_mfma_f32_32x32x64_f8f6f4)
}

/// `blocks` products of a `size` by `depth` matrix with a `depth` by `size` one.
#[derive(Clone, Copy, Debug)]
pub struct MatrixOp {
    pub layout: MatrixLayout,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub inputs: [Element; 2],
    pub result: Type,
    /// A holds two of every four elements, and a third source says which. The addend is the destination.
    pub is_sparse: bool,
    /// `cbsz` and `blgp` of an MFMA broadcast and move lanes, unless they have another use.
    pub is_rearranged: bool,
    pub scales: Option<[Scale; 2]>,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Element::Plain(ty) => ty.bits() as usize,
            Element::Small(format) => format.bits() as usize,
            Element::Xf32 => 32,
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Element::Plain(ty) if ty.is_float() => f64::from_bits(ty.widen(bits, true)),
            Element::Plain(ty) => ty.widen(bits, true) as i64 as f64,
            Element::Small(format) => format.decode(bits as u32),
            Element::Xf32 => SINGLE.decode(bits as u32 & !0x1fff),
        }
    }
}

impl MatrixOp {
    /// `scales` is the `v_mfma_ld_scale_b32` before it.
    pub fn of(program: &Program, inst: &Inst, scales: Option<&Inst>) -> Option<MatrixOp> {
        let Shape { result, size, depth, inputs, is_sparse } = shape(inst.op)?;
        let controls = inst.mods.matrix();
        let element = |slot: usize| {
            Some(match inputs[slot] {
                Input::Plain(ty) => Element::Plain(ty),
                Input::Xf32 => Element::Xf32,
                Input::Float8(kind) => Element::Small(kind.format(program.has(Feature::Fp8Fnuz))),
                Input::AnySmallFloat => {
                    Element::Small(small_float(if slot == 0 { controls.cbsz } else { controls.blgp })?)
                }
                Input::AnySign(bits) if inst.mods.neg >> slot & 1 != 0 => Element::Plain(Type::Signed(bits)),
                Input::AnySign(bits) => Element::Plain(Type::Unsigned(bits)),
            })
        };
        let layout = program.hardware.matrix_layout;
        let is_mfma = layout == MatrixLayout::Cdna;
        let results = inst.defs[0].regs().len() * 64 * 32 / result.bits() as usize;
        Some(MatrixOp {
            layout,
            size,
            depth,
            blocks: if is_mfma { results / (size * size) } else { 1 },
            inputs: [element(0)?, element(1)?],
            result,
            is_sparse,
            is_rearranged: is_mfma
                && result != Type::Double
                && !is_sparse
                && !matches!(inputs[0], Input::AnySmallFloat),
            scales: scales.map(|scales| [Scale::of(scales, 0), Scale::of(scales, 1)]),
        })
    }

    /// The matrix C.
    pub fn addend(&self, inst: &Inst) -> Operand {
        if self.is_sparse { inst.defs[0] } else { inst.srcs[2] }
    }

    /// How many passes of four cycles an MFMA takes, as `llvm-mca` gives them.
    pub fn passes(&self, program: &Program) -> u32 {
        let is_doubled =
            self.blocks == 1 && self.inputs[0] != Element::Plain(Type::Single) && program.has(Feature::DoubleRateXdl);
        match (self.result, self.size) {
            (Type::Double, 4) => 4,
            (Type::Double, _) if program.has(Feature::HalfRateDgemm) => 16,
            (Type::Double, _) => 8,
            (_, 4) => 2,
            // With an eight-bit input, the shapes that take any small float run at half their rate.
            (_, size)
                if !self.is_sparse
                    && size * self.depth == 2048
                    && self.inputs.iter().any(|input| input.bits() == 8) =>
            {
                size as u32 / 2
            }
            (_, size) => size as u32 / if is_doubled { 4 } else { 2 },
        }
    }
}

/// The format that `cbsz` or `blgp` selects in an `f8f6f4` instruction.
fn small_float(selector: u8) -> Option<Format> {
    match selector {
        0 => Some(E4M3.ocp()),
        1 => Some(E5M2.ocp()),
        2 => Some(FP6),
        3 => Some(BF6),
        4 => Some(FP4),
        _ => None,
    }
}

/// What an opcode says of the elements of A or B.
#[derive(Clone, Copy)]
enum Input {
    Plain(Type),
    Xf32,
    Float8(Float8),
    /// A modifier selects the format.
    AnySmallFloat,
    /// Integers of this many bits, which are signed if the source's `neg` bit is set.
    AnySign(u8),
}

struct Shape {
    result: Type,
    size: usize,
    depth: usize,
    inputs: [Input; 2],
    is_sparse: bool,
}

#[rustfmt::skip]
fn shape(op: Op) -> Option<Shape> {
    use Op::*;
    use Type::{Bfloat, Double, Half, Single};
    const F16: Input = Input::Plain(Half);
    const BF16: Input = Input::Plain(Bfloat);
    const F32: Input = Input::Plain(Single);
    const F64: Input = Input::Plain(Double);
    const FP8: Input = Input::Float8(E4M3);
    const BF8: Input = Input::Float8(E5M2);
    let dense = |result, size, depth, inputs| Shape { result, size, depth, inputs, is_sparse: false };
    let sparse = |result, size, depth, inputs| Shape { result, size, depth, inputs, is_sparse: true };
    Some(match op {
        v_wmma_bf16_16x16x16_bf16 => dense(Bfloat, 16, 16, [BF16; 2]),
        v_wmma_f16_16x16x16_f16 => dense(Half, 16, 16, [F16; 2]),
        v_mfma_f32_4x4x2bf16 => dense(Single, 4, 2, [BF16; 2]),
        v_mfma_f32_4x4x4_16b_bf16 => dense(Single, 4, 4, [BF16; 2]),
        v_mfma_f32_16x16x2bf16 => dense(Single, 16, 2, [BF16; 2]),
        v_mfma_f32_16x16x4_4b_bf16 => dense(Single, 16, 4, [BF16; 2]),
        v_mfma_f32_16x16x8bf16 => dense(Single, 16, 8, [BF16; 2]),
        v_mfma_f32_16x16x16_bf16 | v_wmma_f32_16x16x16_bf16 => dense(Single, 16, 16, [BF16; 2]),
        v_mfma_f32_16x16x32_bf16 => dense(Single, 16, 32, [BF16; 2]),
        v_mfma_f32_32x32x2bf16 => dense(Single, 32, 2, [BF16; 2]),
        v_mfma_f32_32x32x4_2b_bf16 | v_mfma_f32_32x32x4bf16 => dense(Single, 32, 4, [BF16; 2]),
        v_mfma_f32_32x32x8_bf16 => dense(Single, 32, 8, [BF16; 2]),
        v_mfma_f32_32x32x16_bf16 => dense(Single, 32, 16, [BF16; 2]),
        v_wmma_f32_16x16x16_bf8_fp8 => dense(Single, 16, 16, [BF8, FP8]),
        v_mfma_f32_16x16x32_bf8_fp8 => dense(Single, 16, 32, [BF8, FP8]),
        v_mfma_f32_32x32x16_bf8_fp8 => dense(Single, 32, 16, [BF8, FP8]),
        v_wmma_f32_16x16x16_bf8_bf8 => dense(Single, 16, 16, [BF8; 2]),
        v_mfma_f32_16x16x32_bf8_bf8 => dense(Single, 16, 32, [BF8; 2]),
        v_mfma_f32_32x32x16_bf8_bf8 => dense(Single, 32, 16, [BF8; 2]),
        v_mfma_f32_4x4x4_16b_f16 => dense(Single, 4, 4, [F16; 2]),
        v_mfma_f32_16x16x4_4b_f16 => dense(Single, 16, 4, [F16; 2]),
        v_mfma_f32_16x16x16_f16 | v_wmma_f32_16x16x16_f16 => dense(Single, 16, 16, [F16; 2]),
        v_mfma_f32_16x16x32_f16 => dense(Single, 16, 32, [F16; 2]),
        v_mfma_f32_32x32x4_2b_f16 => dense(Single, 32, 4, [F16; 2]),
        v_mfma_f32_32x32x8_f16 => dense(Single, 32, 8, [F16; 2]),
        v_mfma_f32_32x32x16_f16 => dense(Single, 32, 16, [F16; 2]),
        v_mfma_f32_4x4x1_16b_f32 => dense(Single, 4, 1, [F32; 2]),
        v_mfma_f32_16x16x1_4b_f32 => dense(Single, 16, 1, [F32; 2]),
        v_mfma_f32_16x16x4_f32 => dense(Single, 16, 4, [F32; 2]),
        v_mfma_f32_32x32x1_2b_f32 => dense(Single, 32, 1, [F32; 2]),
        v_mfma_f32_32x32x2_f32 => dense(Single, 32, 2, [F32; 2]),
        v_wmma_f32_16x16x16_fp8_bf8 => dense(Single, 16, 16, [FP8, BF8]),
        v_mfma_f32_16x16x32_fp8_bf8 => dense(Single, 16, 32, [FP8, BF8]),
        v_mfma_f32_32x32x16_fp8_bf8 => dense(Single, 32, 16, [FP8, BF8]),
        v_wmma_f32_16x16x16_fp8_fp8 => dense(Single, 16, 16, [FP8; 2]),
        v_mfma_f32_16x16x32_fp8_fp8 => dense(Single, 16, 32, [FP8; 2]),
        v_mfma_f32_32x32x16_fp8_fp8 => dense(Single, 32, 16, [FP8; 2]),
        v_mfma_f32_16x16x128_f8f6f4 => dense(Single, 16, 128, [Input::AnySmallFloat; 2]),
        v_mfma_f32_32x32x64_f8f6f4 => dense(Single, 32, 64, [Input::AnySmallFloat; 2]),
        v_mfma_f32_16x16x8_xf32 => dense(Single, 16, 8, [Input::Xf32; 2]),
        v_mfma_f32_32x32x4_xf32 => dense(Single, 32, 4, [Input::Xf32; 2]),
        v_mfma_f64_4x4x4_4b_f64 => dense(Double, 4, 4, [F64; 2]),
        v_mfma_f64_16x16x4_f64 => dense(Double, 16, 4, [F64; 2]),
        v_wmma_i32_16x16x16_iu4 => dense(I32, 16, 16, [Input::AnySign(4); 2]),
        v_wmma_i32_16x16x32_iu4 => dense(I32, 16, 32, [Input::AnySign(4); 2]),
        v_wmma_i32_16x16x16_iu8 => dense(I32, 16, 16, [Input::AnySign(8); 2]),
        v_mfma_i32_4x4x4_16b_i8 => dense(I32, 4, 4, [Input::Plain(I8); 2]),
        v_mfma_i32_16x16x4_4b_i8 => dense(I32, 16, 4, [Input::Plain(I8); 2]),
        v_mfma_i32_16x16x16i8 => dense(I32, 16, 16, [Input::Plain(I8); 2]),
        v_mfma_i32_16x16x32_i8 => dense(I32, 16, 32, [Input::Plain(I8); 2]),
        v_mfma_i32_16x16x64_i8 => dense(I32, 16, 64, [Input::Plain(I8); 2]),
        v_mfma_i32_32x32x4_2b_i8 => dense(I32, 32, 4, [Input::Plain(I8); 2]),
        v_mfma_i32_32x32x8i8 => dense(I32, 32, 8, [Input::Plain(I8); 2]),
        v_mfma_i32_32x32x16_i8 => dense(I32, 32, 16, [Input::Plain(I8); 2]),
        v_mfma_i32_32x32x32_i8 => dense(I32, 32, 32, [Input::Plain(I8); 2]),
        v_swmmac_bf16_16x16x32_bf16 => sparse(Bfloat, 16, 32, [BF16; 2]),
        v_swmmac_f16_16x16x32_f16 => sparse(Half, 16, 32, [F16; 2]),
        v_smfmac_f32_16x16x32_bf16 | v_swmmac_f32_16x16x32_bf16 => sparse(Single, 16, 32, [BF16; 2]),
        v_smfmac_f32_16x16x64_bf16 => sparse(Single, 16, 64, [BF16; 2]),
        v_smfmac_f32_32x32x16_bf16 => sparse(Single, 32, 16, [BF16; 2]),
        v_smfmac_f32_32x32x32_bf16 => sparse(Single, 32, 32, [BF16; 2]),
        v_swmmac_f32_16x16x32_bf8_fp8 => sparse(Single, 16, 32, [BF8, FP8]),
        v_smfmac_f32_16x16x64_bf8_fp8 => sparse(Single, 16, 64, [BF8, FP8]),
        v_smfmac_f32_16x16x128_bf8_fp8 => sparse(Single, 16, 128, [BF8, FP8]),
        v_smfmac_f32_32x32x32_bf8_fp8 => sparse(Single, 32, 32, [BF8, FP8]),
        v_smfmac_f32_32x32x64_bf8_fp8 => sparse(Single, 32, 64, [BF8, FP8]),
        v_swmmac_f32_16x16x32_bf8_bf8 => sparse(Single, 16, 32, [BF8; 2]),
        v_smfmac_f32_16x16x64_bf8_bf8 => sparse(Single, 16, 64, [BF8; 2]),
        v_smfmac_f32_16x16x128_bf8_bf8 => sparse(Single, 16, 128, [BF8; 2]),
        v_smfmac_f32_32x32x32_bf8_bf8 => sparse(Single, 32, 32, [BF8; 2]),
        v_smfmac_f32_32x32x64_bf8_bf8 => sparse(Single, 32, 64, [BF8; 2]),
        v_smfmac_f32_16x16x32_f16 | v_swmmac_f32_16x16x32_f16 => sparse(Single, 16, 32, [F16; 2]),
        v_smfmac_f32_16x16x64_f16 => sparse(Single, 16, 64, [F16; 2]),
        v_smfmac_f32_32x32x16_f16 => sparse(Single, 32, 16, [F16; 2]),
        v_smfmac_f32_32x32x32_f16 => sparse(Single, 32, 32, [F16; 2]),
        v_swmmac_f32_16x16x32_fp8_bf8 => sparse(Single, 16, 32, [FP8, BF8]),
        v_smfmac_f32_16x16x64_fp8_bf8 => sparse(Single, 16, 64, [FP8, BF8]),
        v_smfmac_f32_16x16x128_fp8_bf8 => sparse(Single, 16, 128, [FP8, BF8]),
        v_smfmac_f32_32x32x32_fp8_bf8 => sparse(Single, 32, 32, [FP8, BF8]),
        v_smfmac_f32_32x32x64_fp8_bf8 => sparse(Single, 32, 64, [FP8, BF8]),
        v_swmmac_f32_16x16x32_fp8_fp8 => sparse(Single, 16, 32, [FP8; 2]),
        v_smfmac_f32_16x16x64_fp8_fp8 => sparse(Single, 16, 64, [FP8; 2]),
        v_smfmac_f32_16x16x128_fp8_fp8 => sparse(Single, 16, 128, [FP8; 2]),
        v_smfmac_f32_32x32x32_fp8_fp8 => sparse(Single, 32, 32, [FP8; 2]),
        v_smfmac_f32_32x32x64_fp8_fp8 => sparse(Single, 32, 64, [FP8; 2]),
        v_swmmac_i32_16x16x32_iu4 => sparse(I32, 16, 32, [Input::AnySign(4); 2]),
        v_swmmac_i32_16x16x64_iu4 => sparse(I32, 16, 64, [Input::AnySign(4); 2]),
        v_swmmac_i32_16x16x32_iu8 => sparse(I32, 16, 32, [Input::AnySign(8); 2]),
        v_smfmac_i32_16x16x64_i8 => sparse(I32, 16, 64, [Input::Plain(I8); 2]),
        v_smfmac_i32_16x16x128_i8 => sparse(I32, 16, 128, [Input::Plain(I8); 2]),
        v_smfmac_i32_32x32x32_i8 => sparse(I32, 32, 32, [Input::Plain(I8); 2]),
        v_smfmac_i32_32x32x64_i8 => sparse(I32, 32, 64, [Input::Plain(I8); 2]),
        _ => return None,
    })
}
