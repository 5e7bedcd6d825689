; The IR leaves this open, and wavec makes LLVM's choice. See docs/arithmetic.md.
; PROCESSORS: all
; LAUNCH: block=5
; ARG: u32[5] => 253, 128, 0, 200, 44
; ARG: f32[]: -3, -128, -0.5, 200, 300
; WITH: ty | narrowing
; CASE: float | bitcast float %f to float
; CASE: half  | fptrunc float %f to half

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %f = bitcast i32 %x to float
  %n = ${narrowing}
  %byte = fptoui ${ty} %n to i8
  %r = zext i8 %byte to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
