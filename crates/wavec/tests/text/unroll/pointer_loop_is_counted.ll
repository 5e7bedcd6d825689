; AFTER: slots
; COUNT 0: branch
; WITH: predicate
; CASE: ne
; CASE: ult
; LAUNCH: block=1
; ARG: u32[5] => 7, 7, 7, 7, 0
define amdgpu_kernel void @k(ptr addrspace(1) %first) {
entry:
  %end = getelementptr inbounds i32, ptr addrspace(1) %first, i64 4
  br label %loop
loop:
  %at = phi ptr addrspace(1) [%first, %entry], [%next, %loop]
  store i32 7, ptr addrspace(1) %at
  %next = getelementptr inbounds i32, ptr addrspace(1) %at, i64 1
  %goes = icmp ${predicate} ptr addrspace(1) %next, %end
  br i1 %goes, label %loop, label %done
done:
  ret void
}
