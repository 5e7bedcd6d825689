; AFTER: slots
; COUNT 0: branch
; LAUNCH: block=1
; ARG: u32[]: 2000000000 => 1
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %i, 1
  %goes = icmp slt i32 %next, %x
  br i1 %goes, label %loop, label %done
done:
  store i32 1, ptr addrspace(1) %at
  ret void
}
