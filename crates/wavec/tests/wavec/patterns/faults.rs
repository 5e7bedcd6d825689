//! Small cases that selection once got wrong.

use wavec::Compiler;

use crate::harness::{ALL, check, options};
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
fn a_packed_shift_is_not_fused_into_a_dword_instruction() {
    let ir = per_lane(
        "%v = bitcast i32 %x to <2 x i16>
         %others = bitcast i32 %id to <2 x i16>
         %shifted = shl <2 x i16> %v, <i16 4, i16 1>
         %both = or <2 x i16> %shifted, %others
         %r = bitcast <2 x i16> %both to i32",
    );
    check(ALL, &ir, 2, &[0x0001_f001u32; 2], &[0x0002_0010u32, 0x0002_0011]);
}

#[test]
fn a_load_extends_its_sign_only_for_its_sole_user() {
    let ir = per_lane(
        "%h = load i16, ptr addrspace(1) %in, align 2, !invariant.load !{}
         %same = call i16 @llvm.amdgcn.readfirstlane.i16(i16 %h)
         %signed = sext i16 %same to i32
         %unsigned = zext i16 %h to i32
         %r = xor i32 %signed, %unsigned",
    );
    check(ALL, &ir, 1, &[0x8001], &[0xffff_0000u32]);
}

#[test]
fn a_frozen_byte_is_a_byte_whatever_its_operand_promised() {
    let ir = per_lane(
        "%p = getelementptr i32, ptr addrspace(1) %in, i32 1
         %small = load i32, ptr addrspace(1) %p, !range !{i32 0, i32 16}
         %byte = trunc i32 %small to i8
         %frozen = freeze i8 %byte
         %r = zext i8 %frozen to i32",
    );
    check(ALL, &ir, 1, &[0, 0x1234], &[0x34]);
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
