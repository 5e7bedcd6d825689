; AFTER: reduce
; COUNT ${loads}: load {{.*}} ; global
; WITH: offset | between | loads
; CASE: 0    | store i32 0, ptr addrspace(1) %out   | 0
; CASE: 4    | store i8 0, ptr addrspace(1) %other  | 0
; CASE: 3    | store i8 0, ptr addrspace(1) %other  | 1
; CASE: %tid | store i8 0, ptr addrspace(1) %other  | 1
; CASE: 0    | fence syncscope("workgroup") acquire | 1

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) %any, i32 %n) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %other = getelementptr i8, ptr addrspace(1) %any, i32 ${offset}
  store i32 %n, ptr addrspace(1) %any
  ${between}
  %x = load i32, ptr addrspace(1) %any
  store i32 %x, ptr addrspace(1) %in
  ret void
}
