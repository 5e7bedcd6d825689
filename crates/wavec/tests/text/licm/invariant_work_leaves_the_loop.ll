; AFTER: reduce
; CHECK: load {{.*}} ; global
; CHECK: = mul
; CHECK: [[loop:b\d+]] from {{b\d+, b\d+}}:
; CHECK-NOT: load
; CHECK-NOT: = mul
; CHECK: branch {{.*}} [[loop]]

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %any, i32 %n) {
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
  %x = load i32, ptr addrspace(1) %any
  %y = mul i32 %x, %tid
  %term = xor i32 %y, %i
  br label %latch
latch:
  %more = add i32 %sum, %term
  br label %test
done:
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
