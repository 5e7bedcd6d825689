; AFTER: abi
; CHECK: store {{.*}}, i32 42
; COUNT 0: @double

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
  %y = call i32 @double(i32 21)
  store i32 %y, ptr addrspace(1) %out
  ret void
}

define internal i32 @double(i32 %x) {
  %y = shl i32 %x, 1
  ret i32 %y
}
