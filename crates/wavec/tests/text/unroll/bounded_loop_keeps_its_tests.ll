; It runs at most three times, so two tests remain and no back edge. The sum is that of the copy that a lane leaves from.
; AFTER: slots
; COUNT 2: branch
; COUNT 4: store
; LAUNCH: block=5
; ARG: i32[]: -7, 1, 2, 3, 100 => 1, 1, 4, 13, 13
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %bound = call i32 @llvm.smin.i32(i32 %x, i32 3)
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %scaled = mul i32 %sum, 3
  %more = add i32 %scaled, 1
  store volatile i32 %i, ptr addrspace(1) %at
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %next, %bound
  br i1 %goes, label %loop, label %done, !llvm.loop !0
done:
  store i32 %more, ptr addrspace(1) %at
  ret void
}
!0 = distinct !{!0, !{!"llvm.loop.unroll.enable"}}
