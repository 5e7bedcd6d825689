//! Small cases that the legalizer once got wrong.

use wavec::{Compiler, OutputKind};

use crate::harness::{BOTH, check, options};
use crate::waves::{listing, per_lane};

#[test]
fn the_widest_integer_has_arithmetic() {
    let ir = per_lane(
        "%wide = sext i32 %x to i65535
         %high = lshr i65535 %wide, 65530
         %r = trunc i65535 %high to i32",
    );
    check(&["gfx1100"], &ir, 2, &[-1, 1], &[31, 0]);
}

#[test]
fn a_bfloat_fma_rounds_once() {
    // 17 * 17 lies halfway between the bfloats 288 and 290, and the addend is too small for a float to keep.
    let ir = per_lane(
        "%bits = trunc i32 %x to i16
         %c = bitcast i16 %bits to bfloat
         %sum = call bfloat @llvm.fma.bf16(bfloat 17.0, bfloat 17.0, bfloat %c)
         %wide = fpext bfloat %sum to float
         %r = fptosi float %wide to i32",
    );
    check(BOTH, &ir, 3, &[0x3000, 0xb000, 0], &[290, 288, 288]);
}

#[test]
fn a_reciprocal_absorbs_a_root_only_if_both_allow_it() {
    for (flags, is_fused) in [("", false), ("contract", true)] {
        let ir = per_lane(&format!(
            "%bits = trunc i32 %x to i16
             %h = bitcast i16 %bits to half
             %root = call contract half @llvm.sqrt.f16(half %h)
             %q = fdiv {flags} half 1.0, %root
             %out16 = bitcast half %q to i16
             %r = zext i16 %out16 to i32"
        ));
        assert_eq!(listing(&ir, "gfx1100").contains("v_rsq_f16"), is_fused);
    }
}

#[test]
fn a_misaligned_atomic_load_is_refused() {
    let ir = per_lane("%r = load atomic i32, ptr addrspace(1) %from monotonic, align 2");
    let error = Compiler::new().compile(&ir, &options("gfx1100")).unwrap_err();
    assert_eq!(error.message(), "an atomic access of 4 bytes cannot have an alignment of 2");
}

#[test]
fn a_nontemporal_buffer_atomic_keeps_its_hint() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(8) %resource, i32 %x) {
                %p = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
                %old = atomicrmw add ptr addrspace(7) %p, i32 %x monotonic, !nontemporal !0
                ret void
              }
              !0 = !{i32 1}";
    let mut options = options("gfx1201");
    options.output = OutputKind::Assembly;
    let text = String::from_utf8(Compiler::new().compile(ir, &options).unwrap().bytes).unwrap();
    assert!(text.contains("TH_ATOMIC_NT"), "{text}");
}
