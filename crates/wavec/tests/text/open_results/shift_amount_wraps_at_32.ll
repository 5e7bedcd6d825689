; The IR leaves this open, and wavec makes LLVM's choice. See docs/arithmetic.md.
; PROCESSORS: all
; LAUNCH: block=3
; ARG: u32[3] => 3, 6, 0x80000000
; ARG: i32[]: 32, 33, -1

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %r = shl i32 3, %x
  store i32 %r, ptr addrspace(1) %to
  ret void
}
