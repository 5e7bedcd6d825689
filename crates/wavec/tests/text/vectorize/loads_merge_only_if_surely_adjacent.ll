; The indices differ by one only if the addition does not wrap.
; AFTER: reduce
; COUNT ${loads}: load {{.*}} ; global
; WITH: flags | between | loads
; CASE: nsw |                                             | 1
; CASE: nsw | store volatile i32 0, ptr addrspace(3) null | 1
; CASE:     |                                             | 2
; CASE: nsw | store i32 0, ptr addrspace(1) %any          | 2

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %any, i32 %n) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %i = add nsw i32 %n, %tid
  %j = add ${flags} i32 %i, 1
  %p = getelementptr i32, ptr addrspace(1) %any, i32 %i
  %q = getelementptr i32, ptr addrspace(1) %any, i32 %j
  %a = load i32, ptr addrspace(1) %p
  ${between}
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
