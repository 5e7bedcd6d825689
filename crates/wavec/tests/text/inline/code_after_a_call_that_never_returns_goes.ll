; AFTER: alias @k
; CHECK: llvm.trap
; COUNT 0: call
; COUNT 0: store

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
  %y = call i32 @stop()
  store i32 %y, ptr addrspace(1) %out
  ret void
}

define internal i32 @stop() {
  call void @llvm.trap()
  unreachable
}
