; AFTER: alias
; CHECK: store {{.*}}, i32 285
; COUNT 0: branch

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %i, 10
  br i1 %goes, label %body, label %done
body:
  %term = mul i32 %i, %i
  br label %latch
latch:
  %more = add i32 %sum, %term
  br label %test
done:
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
