; AFTER: addresses
; CHECK: [[narrow:%\d+]] = shl{{[a-z ]*}} i32
; CHECK: [[offset:%\d+]] = zext{{[a-z_ ]*}} i64 [[narrow]]
; CHECK: [[address:%\d+]] = ptradd {{.*}}, [[offset]]
; CHECK: load <2 x i32> [[address]]

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %any, i32 %n) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %i = add nsw i32 %n, %tid
  %j = add nsw i32 %i, 1
  %p = getelementptr i32, ptr addrspace(1) %any, i32 %i
  %q = getelementptr i32, ptr addrspace(1) %any, i32 %j
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
