; PROCESSORS: gfx1100
; LAUNCH: block=2
; ARG: i32[2] => 31, 0
; ARG: i32[]: -1, 1

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %wide = sext i32 %x to i65535
  %high = lshr i65535 %wide, 65530
  %r = trunc i65535 %high to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
