; AFTER: reduce
; COUNT ${branches}: branch
; COUNT ${selects}: select
; WITH: arm | branches | selects
; CASE: xor i32 %tid, %n                                  | 0 | 1
; CASE: udiv i32 %tid, %n                                 | 1 | 0
; CASE: load i32, ptr addrspace(1) %in                    | 1 | 0
; CASE: call i32 @llvm.amdgcn.readfirstlane.i32(i32 %tid) | 1 | 0

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %small = icmp ult i32 %tid, 7
  br i1 %small, label %arm, label %join
arm:
  %x = ${arm}
  br label %join
join:
  %y = phi i32 [%x, %arm], [%n, %entry]
  store i32 %y, ptr addrspace(1) %out
  ret void
}
