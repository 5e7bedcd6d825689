; The loop adds what its previous round loaded, so it needs a wait that only its back edge shows.
; PROCESSORS: all
; LAUNCH: block=1
; ARG: u32[1] => 21
; ARG: u32[]: 1, 7
; ARG: i32: 4
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %count) {
  %all = call {i32, i32, i32} asm sideeffect "v_mov_b32 $0, 0
      v_mov_b32 $1, 0
      s_branch .Ltest${:uid}
      v_mov_b32 $0, 100
  1:  v_lshl_add_u32 $0, $1, 0, $0 ; a comment: with a colon
      global_load_dword $1, $4, off offset:(1 + 2 * 3 << 1) % 9
      s_sub_u32 $2, $2, 1
  .Ltest${:uid}:
      s_cmp_eq_u32 $2, 0
      s_cbranch_scc1 1f
      s_branch 1b
  1:", "=&v,=&v,=s,2,v,~{SCC},~{flat_scratch}"(i32 %count, ptr addrspace(1) %in)
  %sum = extractvalue {i32, i32, i32} %all, 0
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
