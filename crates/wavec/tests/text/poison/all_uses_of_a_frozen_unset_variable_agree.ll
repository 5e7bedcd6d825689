; LAUNCH: block=1
; ARG: u32[64] => 0*64
; ARG: u32[64]
; WITH: ty
; CASE: i1
; CASE: i7
; CASE: i32
; CASE: i64
; CASE: i200
; CASE: <3 x i8>
; CASE: <5 x i1>
; CASE: <40 x i32>

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %slot = alloca ${ty}, addrspace(5)
  %unset = load ${ty}, ptr addrspace(5) %slot
  %frozen = freeze ${ty} %unset
  %zero = load volatile ${ty}, ptr addrspace(1) %in
  %same = or ${ty} %zero, %frozen
  store volatile ${ty} %same, ptr addrspace(1) %in
  %again = load volatile ${ty}, ptr addrspace(1) %in
  %difference = xor ${ty} %again, %frozen
  store ${ty} %difference, ptr addrspace(1) %out
  ret void
}
