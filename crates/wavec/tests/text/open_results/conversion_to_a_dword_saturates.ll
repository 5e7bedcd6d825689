; The IR leaves this open, and wavec makes LLVM's choice. See docs/arithmetic.md.
; PROCESSORS: all
; LAUNCH: block=4
; ARG: i32[4] => ${answer}
; ARG: f32[]: -3, 1e20, -1e20, nan
; WITH: op | answer
; CASE: fptoui | 0, 0xffffffff, 0, 0
; CASE: fptosi | -3, 0x7fffffff, 0x80000000, 0

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %f = bitcast i32 %x to float
  %r = ${op} float %f to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
