; AFTER: slots
; COUNT 4: store
; COUNT 0: alloca
; LAUNCH: block=4
; ARG: u32[]: 0, 1, 2, 9 => 1, 4, 13, 13
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %scaled = mul i32 %sum, 3
  %more = add i32 %scaled, 1
  %found = icmp eq i32 %i, %x
  br i1 %found, label %done, label %latch
latch:
  store volatile i32 %i, ptr addrspace(1) %at
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %next, 3
  br i1 %goes, label %loop, label %done
done:
  store i32 %more, ptr addrspace(1) %at
  ret void
}
