; PROCESSORS: gfx1100
; COUNT ${fused}: v_rsq_f16
; WITH: flags | fused
; CASE:          | 0
; CASE: contract | 1

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %bits = trunc i32 %x to i16
  %h = bitcast i16 %bits to half
  %root = call contract half @llvm.sqrt.f16(half %h)
  %q = fdiv ${flags} half 1.0, %root
  %out16 = bitcast half %q to i16
  %r = zext i16 %out16 to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
