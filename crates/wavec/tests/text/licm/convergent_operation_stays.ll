; AFTER: reduce
; CHECK: [[loop:b\d+]] from {{b\d+, b\d+}}:
; CHECK: readfirstlane
; CHECK: branch {{.*}} [[loop]]

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %i, %tid
  br i1 %goes, label %body, label %done
body:
  %term = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %tid)
  br label %latch
latch:
  %more = add i32 %sum, %term
  br label %test
done:
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
