; A store through the phi writes both objects, though only one is alive. They must then not share a slot.
; LAUNCH: block=2
; ARG: u32[]: 0, 1 => 69, 63
define internal i32 @peek(ptr addrspace(5) %at) noinline {
  %value = load volatile i32, ptr addrspace(5) %at
  ret i32 %value
}
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %a = alloca i32, addrspace(5)
  %b = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %odd = icmp ne i32 %x, 0
  br i1 %odd, label %left, label %right
left:
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %a)
  store i32 20, ptr addrspace(5) %a
  br label %join
right:
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %b)
  store i32 22, ptr addrspace(5) %b
  br label %join
join:
  %p = phi ptr addrspace(5) [%a, %left], [%b, %right]
  %first = load i32, ptr addrspace(5) %p
  %second = add i32 %first, 1
  store i32 %second, ptr addrspace(5) %p
  %again = load i32, ptr addrspace(5) %p
  %third = mul i32 %again, 3
  store i32 %third, ptr addrspace(5) %p
  %seen = call i32 @peek(ptr addrspace(5) %p)
  store i32 %seen, ptr addrspace(1) %at
  ret void
}
