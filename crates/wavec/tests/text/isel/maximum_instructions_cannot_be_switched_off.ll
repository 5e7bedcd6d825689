; WITH: processor | feature
; CASE: gfx950 | minimum3-maximum3-f32
; CASE: gfx1201 | minimum3-maximum3-f16
; CASE: gfx1201 | ieee-minimum-maximum-insts
; CASE: gfx1201 | salu-minimum-maximum-insts
; PROCESSORS: ${processor}
; ERROR: feature '-${feature}' is not supported
define amdgpu_kernel void @k() "target-features"="-${feature}" {
  ret void
}
