; LAUNCH: block=3
; ARG: u32[4] => 42, 1, 7, 9
; ARG: i32: 40
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %m0 = call i32 asm "s_add_u32 m0, m0, 2", "={m0},0"(i32 %x)
  %scc = call i32 asm "s_cmp_eq_u32 $1, 8 * 5", "={scc},s"(i32 %x)
  %exec = call i32 asm sideeffect "", "={exec_lo}"()
  %picked = call i32 asm "s_cselect_b32 $0, 9, 8", "=s,{scc}"(i32 %scc)
  %v0 = insertelement <4 x i32> poison, i32 %m0, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %scc, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %exec, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %picked, i32 3
  store <4 x i32> %v3, ptr addrspace(1) %out
  ret void
}
