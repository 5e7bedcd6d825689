; PROCESSORS: gfx90a
; CHECK: v_${name}_f32
; WITH: name
; CASE: cubeid
; CASE: cubema
; CASE: cubesc
; CASE: cubetc

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %f = bitcast i32 %x to float
  %c = call float @llvm.amdgcn.${name}(float %f, float %f, float %f)
  %r = bitcast float %c to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
