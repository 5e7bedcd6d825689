; AFTER: alias
; COUNT 1: store
; CHECK: store {{.*}}, i32 0x55007788

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
  %a = alloca [2 x i64], addrspace(5)
  %b = alloca i64, addrspace(5)
  store i64 u0x1122334455667788, ptr addrspace(5) %b
  call void @llvm.memcpy.p5.p5.i32(ptr addrspace(5) %a, ptr addrspace(5) %b, i32 8, i1 false)
  %at = getelementptr i8, ptr addrspace(5) %a, i32 2
  store i8 0, ptr addrspace(5) %at
  %x = load i32, ptr addrspace(5) %a
  store i32 %x, ptr addrspace(1) %out
  ret void
}
