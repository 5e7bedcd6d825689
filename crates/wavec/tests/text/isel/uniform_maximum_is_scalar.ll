; PROCESSORS: gfx1201
; CHECK: s_maximum_f32
; LAUNCH: block=1
; ARG: u32[1] => 0
; ARG: f32: -0.0
; ARG: f32: 0.0
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, float %b) {
  %x = call float @llvm.maximum.f32(float %a, float %b)
  store float %x, ptr addrspace(1) %out
  ret void
}
