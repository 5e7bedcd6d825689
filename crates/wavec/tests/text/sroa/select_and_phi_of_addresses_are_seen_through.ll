; AFTER: slots
; COUNT 0: alloca
; LAUNCH: block=4
; ARG: u32[]: 0, 1, 2, 3 => 20, 110, 120, 10
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %a = alloca i32, addrspace(5)
  %b = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  store i32 10, ptr addrspace(5) %a
  store i32 20, ptr addrspace(5) %b
  %low = icmp ult i32 %x, 2
  %written = select i1 %low, ptr addrspace(5) %a, ptr addrspace(5) %b
  %old = load i32, ptr addrspace(5) %written
  %new = add i32 %old, 100
  store i32 %new, ptr addrspace(5) %written
  %odd = trunc i32 %x to i1
  br i1 %odd, label %side, label %join
side:
  store volatile i32 0, ptr addrspace(1) %at
  br label %join
join:
  %read = phi ptr addrspace(5) [%a, %side], [%b, %entry]
  %result = load i32, ptr addrspace(5) %read
  store i32 %result, ptr addrspace(1) %at
  ret void
}
