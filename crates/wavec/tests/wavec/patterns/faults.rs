//! Small cases that selection once got wrong.

use wavec::Compiler;

use crate::harness::options;
use crate::waves::{listing, per_lane};

#[test]
fn a_mixed_precision_fma_takes_inexact_inline_constants_in_registers() {
    for (constant, is_inline) in [("0x3FC45F3060000000", false), ("0x36A0000000000000", false), ("4.0", true)] {
        let ir = per_lane(&format!(
            "%low = trunc i32 %x to i16
             %half = bitcast i16 %low to half
             %wide = fpext half %half to float
             %sum = call float @llvm.fma.f32(float %wide, float %wide, float {constant})
             %r = bitcast float %sum to i32"
        ));
        for processor in ["gfx906", "gfx1100"] {
            let text = listing(&ir, processor);
            let mix = text.lines().find(|line| line.contains("v_fma_mix_f32")).unwrap();
            assert_eq!(!mix.split(", ").nth(3).unwrap().starts_with('s'), is_inline, "{mix}");
        }
    }
}

#[test]
fn cube_intrinsics_are_refused_where_the_processor_lacks_them() {
    for name in ["cubeid", "cubema", "cubesc", "cubetc"] {
        let ir = per_lane(&format!(
            "%f = bitcast i32 %x to float
             %c = call float @llvm.amdgcn.{name}(float %f, float %f, float %f)
             %r = bitcast float %c to i32"
        ));
        assert!(Compiler::new().compile(&ir, &options("gfx90a")).is_ok());
        for processor in ["gfx942", "gfx950"] {
            let error = Compiler::new().compile(&ir, &options(processor)).unwrap_err();
            assert_eq!(error.message(), format!("`llvm.amdgcn.{name}` is not supported on {processor}"));
        }
    }
}
