; LAUNCH: block=1
; ARG: u32[2] => 0xffff0000, 5
; ARG: u32[1]

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %second = getelementptr i32, ptr addrspace(1) %out, i64 1
  store i32 -1, ptr addrspace(1) %out
  store i16 0, ptr addrspace(1) %out, !nontemporal !0
  store i32 5, ptr addrspace(1) %second
  ret void
}

!0 = !{i32 1}
