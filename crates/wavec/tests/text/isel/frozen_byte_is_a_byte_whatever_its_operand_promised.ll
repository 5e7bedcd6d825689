; PROCESSORS: all
; LAUNCH: block=1
; ARG: u32[1] => 0x34
; ARG: u32[]: 0, 0x1234

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %p = getelementptr i32, ptr addrspace(1) %in, i32 1
  %small = load i32, ptr addrspace(1) %p, !range !{i32 0, i32 16}
  %byte = trunc i32 %small to i8
  %frozen = freeze i8 %byte
  %r = zext i8 %frozen to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
