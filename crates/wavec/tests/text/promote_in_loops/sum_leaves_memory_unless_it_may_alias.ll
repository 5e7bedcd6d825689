; The sum is stored after the loop only if the terms cannot be the same memory.
; WITH: attribute | first | second
; CASE: noalias | branch | store
; CASE: nonnull | store | branch
; AFTER: remainder
; CHECK: ${first}
; CHECK: ${second}
; LAUNCH: block=1
; ARG: u32[]: 100 => 106
; ARG: u32[]: 1, 2, 3
; ARG: i32: 3
define amdgpu_kernel void @k(ptr addrspace(1) ${attribute} %sum, ptr addrspace(1) %terms, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %at = getelementptr i32, ptr addrspace(1) %terms, i32 %i
  %term = load i32, ptr addrspace(1) %at
  %old = load i32, ptr addrspace(1) %sum
  %new = add i32 %old, %term
  store i32 %new, ptr addrspace(1) %sum
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %next, %n
  br i1 %goes, label %loop, label %done
done:
  ret void
}
