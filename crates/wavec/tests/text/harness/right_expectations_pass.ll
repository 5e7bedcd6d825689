; PROCESSORS: gfx1100 +wavefrontsize64 +cumode
; AFTER: read @k
; CHECK-NOT: load
; CHECK: b0:
; CHECK-NEXT: store ptr addrspace(1) param0, i32 7 [align 4] ; global
; ASSEMBLY:
; CHECK: v_mov_b32{{(_e32)?}} [[seven:v\d+]], 7
; CHECK: global_store_b32 v{{\d+}}, [[seven]]
; COUNT 1: s_endpgm
; WARNING: frobnicate
; LAUNCH: block=1
; ARG: u32[]: 1, 2*2, 3 => 7, 2, 0x2, _

define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-features"="+frobnicate" {
  store i32 7, ptr addrspace(1) %out
  ret void
}
