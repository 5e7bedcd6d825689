; AFTER: alias
; COUNT ${allocas}: alloca
; COUNT ${extracts}: extract.at
; WITH: length | qualifier | allocas | extracts
; CASE: 8   |          | 0 | 1
; CASE: 8   | volatile | 1 | 0
; CASE: 100 |          | 1 | 0

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %n) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %a = alloca [${length} x i32], addrspace(5)
  store i32 %n, ptr addrspace(5) %a
  %at = getelementptr i32, ptr addrspace(5) %a, i32 %tid
  %x = load ${qualifier} i32, ptr addrspace(5) %at
  store i32 %x, ptr addrspace(1) %out
  ret void
}
