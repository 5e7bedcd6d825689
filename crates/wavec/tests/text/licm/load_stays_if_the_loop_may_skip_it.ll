; AFTER: reduce
; CHECK: [[loop:b\d+]] from {{b\d+, b\d+}}:
; CHECK: load {{.*}} ; global
; CHECK: branch {{.*}} [[loop]]

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %i, %n
  br i1 %goes, label %body, label %done
body:
  %now = icmp eq i32 %i, %tid
  br i1 %now, label %read, label %join
read:
  %x = load i32, ptr addrspace(1) %in
  br label %join
join:
  %term = phi i32 [%x, %read], [1, %body]
  br label %latch
latch:
  %more = add i32 %sum, %term
  br label %test
done:
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
