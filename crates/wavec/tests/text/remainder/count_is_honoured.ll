; The loop is split once: four loads in the main loop, and one in the remainder. Each lane has its own trip count.
; AFTER: unroll-partly
; COUNT 5: load
; LAUNCH: block=9
; ARG: u32[9] => 1, 5, 18, 58, 179, 543, 1636, 4916, 14757
; ARG: u32[]: 1, 2, 3, 4, 5, 6, 7, 8, 9
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %i
  %term = load i32, ptr addrspace(1) %at
  %scaled = mul i32 %sum, 3
  %more = add i32 %scaled, %term
  %next = add nsw i32 %i, 1
  %goes = icmp sle i32 %next, %id
  br i1 %goes, label %loop, label %done, !llvm.loop !0
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %more, ptr addrspace(1) %to
  ret void
}
!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 4}}
