//! Vector instructions whose operands hold too many elements for a micro-op.

use wavec_isa::{Inst, Op};

use crate::base::float::{BF6, BFLOAT, FP4, FP6, Float8, Format, HALF, SINGLE};

/// gfx950's conversion of `count` elements, scaled by the exponent of the last source: up when they widen, and down
/// when they narrow.
#[derive(Clone, Copy)]
pub struct ScaledConvert {
    pub from: Format,
    pub to: Format,
    pub count: usize,
    /// The second source is a seed for stochastic rounding.
    pub is_stochastic: bool,
}

#[derive(Clone, Copy)]
pub enum WideOp {
    ScaledConvert(ScaledConvert),
    /// `v_mqsad_u32_u8`.
    SlidingDifferences,
}

impl WideOp {
    /// AMD does not say how `clamp` saturates the sums of differences, so that form is left out.
    pub fn of(inst: &Inst) -> Option<WideOp> {
        const FP8: Format = Float8::E4M3.ocp();
        const BF8: Format = Float8::E5M2.ocp();
        let convert = |count, to, from| WideOp::ScaledConvert(ScaledConvert { from, to, count, is_stochastic: false });
        let stochastic =
            |count, to, from| WideOp::ScaledConvert(ScaledConvert { from, to, count, is_stochastic: true });
        Some(match inst.op {
            Op::v_mqsad_u32_u8 if !inst.mods.clamp => WideOp::SlidingDifferences,
            Op::v_cvt_scalef32_2xpk16_bf6_f32 => convert(32, BF6, SINGLE),
            Op::v_cvt_scalef32_2xpk16_fp6_f32 => convert(32, FP6, SINGLE),
            Op::v_cvt_scalef32_f16_bf8 => convert(1, HALF, BF8),
            Op::v_cvt_scalef32_f16_fp8 => convert(1, HALF, FP8),
            Op::v_cvt_scalef32_f32_bf8 => convert(1, SINGLE, BF8),
            Op::v_cvt_scalef32_f32_fp8 => convert(1, SINGLE, FP8),
            Op::v_cvt_scalef32_pk32_bf16_bf6 => convert(32, BFLOAT, BF6),
            Op::v_cvt_scalef32_pk32_bf16_fp6 => convert(32, BFLOAT, FP6),
            Op::v_cvt_scalef32_pk32_bf6_bf16 => convert(32, BF6, BFLOAT),
            Op::v_cvt_scalef32_pk32_bf6_f16 => convert(32, BF6, HALF),
            Op::v_cvt_scalef32_pk32_f16_bf6 => convert(32, HALF, BF6),
            Op::v_cvt_scalef32_pk32_f16_fp6 => convert(32, HALF, FP6),
            Op::v_cvt_scalef32_pk32_f32_bf6 => convert(32, SINGLE, BF6),
            Op::v_cvt_scalef32_pk32_f32_fp6 => convert(32, SINGLE, FP6),
            Op::v_cvt_scalef32_pk32_fp6_bf16 => convert(32, FP6, BFLOAT),
            Op::v_cvt_scalef32_pk32_fp6_f16 => convert(32, FP6, HALF),
            Op::v_cvt_scalef32_pk_bf16_bf8 => convert(2, BFLOAT, BF8),
            Op::v_cvt_scalef32_pk_bf16_fp4 => convert(2, BFLOAT, FP4),
            Op::v_cvt_scalef32_pk_bf16_fp8 => convert(2, BFLOAT, FP8),
            Op::v_cvt_scalef32_pk_bf8_bf16 => convert(2, BF8, BFLOAT),
            Op::v_cvt_scalef32_pk_bf8_f16 => convert(2, BF8, HALF),
            Op::v_cvt_scalef32_pk_bf8_f32 => convert(2, BF8, SINGLE),
            Op::v_cvt_scalef32_pk_f16_bf8 => convert(2, HALF, BF8),
            Op::v_cvt_scalef32_pk_f16_fp4 => convert(2, HALF, FP4),
            Op::v_cvt_scalef32_pk_f16_fp8 => convert(2, HALF, FP8),
            Op::v_cvt_scalef32_pk_f32_bf8 => convert(2, SINGLE, BF8),
            Op::v_cvt_scalef32_pk_f32_fp4 => convert(2, SINGLE, FP4),
            Op::v_cvt_scalef32_pk_f32_fp8 => convert(2, SINGLE, FP8),
            Op::v_cvt_scalef32_pk_fp4_bf16 => convert(2, FP4, BFLOAT),
            Op::v_cvt_scalef32_pk_fp4_f16 => convert(2, FP4, HALF),
            Op::v_cvt_scalef32_pk_fp4_f32 => convert(2, FP4, SINGLE),
            Op::v_cvt_scalef32_pk_fp8_bf16 => convert(2, FP8, BFLOAT),
            Op::v_cvt_scalef32_pk_fp8_f16 => convert(2, FP8, HALF),
            Op::v_cvt_scalef32_pk_fp8_f32 => convert(2, FP8, SINGLE),
            Op::v_cvt_scalef32_sr_bf8_bf16 => stochastic(1, BF8, BFLOAT),
            Op::v_cvt_scalef32_sr_bf8_f16 => stochastic(1, BF8, HALF),
            Op::v_cvt_scalef32_sr_bf8_f32 => stochastic(1, BF8, SINGLE),
            Op::v_cvt_scalef32_sr_fp8_bf16 => stochastic(1, FP8, BFLOAT),
            Op::v_cvt_scalef32_sr_fp8_f16 => stochastic(1, FP8, HALF),
            Op::v_cvt_scalef32_sr_fp8_f32 => stochastic(1, FP8, SINGLE),
            Op::v_cvt_scalef32_sr_pk32_bf6_bf16 => stochastic(32, BF6, BFLOAT),
            Op::v_cvt_scalef32_sr_pk32_bf6_f16 => stochastic(32, BF6, HALF),
            Op::v_cvt_scalef32_sr_pk32_bf6_f32 => stochastic(32, BF6, SINGLE),
            Op::v_cvt_scalef32_sr_pk32_fp6_bf16 => stochastic(32, FP6, BFLOAT),
            Op::v_cvt_scalef32_sr_pk32_fp6_f16 => stochastic(32, FP6, HALF),
            Op::v_cvt_scalef32_sr_pk32_fp6_f32 => stochastic(32, FP6, SINGLE),
            Op::v_cvt_scalef32_sr_pk_fp4_bf16 => stochastic(2, FP4, BFLOAT),
            Op::v_cvt_scalef32_sr_pk_fp4_f16 => stochastic(2, FP4, HALF),
            Op::v_cvt_scalef32_sr_pk_fp4_f32 => stochastic(2, FP4, SINGLE),
            _ => return None,
        })
    }
}
