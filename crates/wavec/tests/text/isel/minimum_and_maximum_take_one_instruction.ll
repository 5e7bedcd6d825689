; WITH: processor | op | suffix | plain
; CASE: gfx950 | maximum | 3_f32 | max
; CASE: gfx950 | minimum | 3_f32 | min
; CASE: gfx1201 | maximum | _f32 | max
; CASE: gfx1201 | minimum | _f32 | min
; PROCESSORS: ${processor}
; COUNT 0: v_cndmask

; CHECK: fused:
; CHECK-NOT: v_${op}
; CHECK: v_${op}3_f32 v0, v0, -v1, v2
; CHECK-NOT: v_${op}
define float @fused(float %a, float %b, float %c) {
  %minus = fneg float %b
  %x = call float @llvm.${op}.f32(float %a, float %minus)
  %y = call float @llvm.${op}.f32(float %x, float %c)
  ret float %y
}

; CHECK: inner_has_two_uses:
; CHECK: v_${op}${suffix} [[inner:v[0-9]+]], v0, v1
; CHECK: v_${op}${suffix} {{v[0-9]+}}, {{(v2, )?}}[[inner]]
define float @inner_has_two_uses(float %a, float %b, float %c) {
  %x = call float @llvm.${op}.f32(float %a, float %b)
  %y = call float @llvm.${op}.f32(float %x, float %c)
  %sum = fadd float %x, %y
  ret float %sum
}

; CHECK: no_nans:
; CHECK: v_${plain}_{{(num_)?}}f32
define float @no_nans(float %a, float %b) {
  %x = call nnan float @llvm.${op}.f32(float %a, float %b)
  ret float %x
}

; CHECK: from_another_lane:
; CHECK: v_${op}${suffix}
define float @from_another_lane(float %a, float %b) {
  %moved = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 177, i32 15, i32 15, i1 true)
  %x = call float @llvm.${op}.f32(float %moved, float %b)
  %y = call float @llvm.${op}.f32(float %b, float 100.0)
  %sum = fadd float %x, %y
  ret float %sum
}
