; AFTER: alias
; CHECK: i32 1 {{.*}} ; global
; CHECK: i32 2 {{.*}} ; flat
; CHECK: i32 3 {{.*}} ; local

@lds = addrspace(3) global i32 undef

define amdgpu_kernel void @k(ptr %a, ptr %b, i1 %which) {
  %global = select i1 %which, ptr %a, ptr %b
  store i32 1, ptr %global
  %either = select i1 %which, ptr %a, ptr addrspacecast (ptr addrspace(3) @lds to ptr)
  store i32 2, ptr %either
  store i32 3, ptr addrspacecast (ptr addrspace(3) @lds to ptr)
  ret void
}
