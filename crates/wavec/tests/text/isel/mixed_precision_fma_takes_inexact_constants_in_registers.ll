; PROCESSORS: gfx906, gfx1100
; CHECK: v_fma_mix_f32 {{v\d+, v\d+, v\d+}}, ${operand}
; WITH: constant | operand
; CASE: 0x3FC45F3060000000 | s{{\d+}}
; CASE: 0x36A0000000000000 | s{{\d+}}
; CASE: 4.0                | 4.0

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %low = trunc i32 %x to i16
  %half = bitcast i16 %low to half
  %wide = fpext half %half to float
  %sum = call float @llvm.fma.f32(float %wide, float %wide, float ${constant})
  %r = bitcast float %sum to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
