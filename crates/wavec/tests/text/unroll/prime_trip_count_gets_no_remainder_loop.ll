; AFTER: reduce
; COUNT 1: branch
; COUNT 1: load {{.*}} ; global

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %i, 4099
  br i1 %goes, label %body, label %done
body:
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %i
  %term = load i32, ptr addrspace(1) %at
  br label %latch
latch:
  %more = add i32 %sum, %term
  br label %test
done:
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
