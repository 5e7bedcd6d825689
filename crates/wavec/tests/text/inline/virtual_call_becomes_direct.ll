; AFTER: slots @k
; COUNT 0: call
; LAUNCH: block=2
; ARG: u32[]: 2, 5 => 6, 15
@methods = internal addrspace(1) constant [2 x ptr addrspace(1)] [
  ptr addrspace(1) null, ptr addrspace(1) addrspacecast (ptr @triple to ptr addrspace(1))]
define internal i32 @triple(i32 %x) {
  %product = mul i32 %x, 3
  ret i32 %product
}
define internal i32 @dispatch(ptr addrspace(5) %object, i32 %x) {
  %table = load ptr addrspace(1), ptr addrspace(5) %object
  %entry = getelementptr ptr, ptr addrspace(1) %table, i64 1
  %method = load ptr, ptr addrspace(1) %entry
  %result = call i32 %method(i32 %x)
  ret i32 %result
}
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %object = alloca ptr addrspace(1), addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  store ptr addrspace(1) @methods, ptr addrspace(5) %object
  %result = call i32 @dispatch(ptr addrspace(5) %object, i32 %x)
  store i32 %result, ptr addrspace(1) %at
  ret void
}
