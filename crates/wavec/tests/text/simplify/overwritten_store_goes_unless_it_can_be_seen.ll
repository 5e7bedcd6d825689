; AFTER: reduce
; COUNT ${stores}: store
; CHECK: store {{.*}}, i32 2
; WITH: between | stores
; CASE:                                    | 1
; CASE: call void @llvm.amdgcn.s.barrier() | 2

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
  store i32 1, ptr addrspace(1) %out
  ${between}
  store i32 2, ptr addrspace(1) %out
  ret void
}
