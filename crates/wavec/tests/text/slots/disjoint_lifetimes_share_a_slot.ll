; The first two objects share a slot. The third is alive beside both.
; AFTER: slots
; COUNT 2: alloca
; LAUNCH: block=2
; ARG: u32[]: 0, 99 => 12, 111
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %a = alloca [100 x i32], addrspace(5)
  %b = alloca [100 x i32], addrspace(5)
  %c = alloca [100 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %in_a = getelementptr i32, ptr addrspace(5) %a, i32 %x
  %in_b = getelementptr i32, ptr addrspace(5) %b, i32 %x
  %in_c = getelementptr i32, ptr addrspace(5) %c, i32 %x
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %c)
  store volatile i32 %x, ptr addrspace(5) %in_c
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %a)
  store volatile i32 5, ptr addrspace(5) %in_a
  %five = load volatile i32, ptr addrspace(5) %in_a
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %a)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %b)
  store volatile i32 7, ptr addrspace(5) %in_b
  %seven = load volatile i32, ptr addrspace(5) %in_b
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %b)
  %kept = load volatile i32, ptr addrspace(5) %in_c
  %twelve = add i32 %five, %seven
  %sum = add i32 %twelve, %kept
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
