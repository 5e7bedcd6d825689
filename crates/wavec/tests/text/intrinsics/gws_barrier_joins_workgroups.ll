; Each of two workgroups reads what the other wrote.
; PROCESSORS: gfx900, gfx90a, gfx1030, gfx1100
; LAUNCH: block=1 groups=2
; ARG: u32[4] => 5, 6, 6, 5
; ARG: i32: 3
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %resource) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %group
  %value = add i32 %group, 5
  store i32 %value, ptr addrspace(1) %own
  fence syncscope("agent") release
  call void @llvm.amdgcn.ds.gws.barrier(i32 1, i32 %resource)
  fence syncscope("agent") acquire
  %partner = xor i32 %group, 1
  %theirs = getelementptr i32, ptr addrspace(1) %out, i32 %partner
  %read = load i32, ptr addrspace(1) %theirs
  %to = getelementptr i32, ptr addrspace(1) %own, i32 2
  store i32 %read, ptr addrspace(1) %to
  ret void
}
