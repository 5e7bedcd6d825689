; PROCESSORS: all
; LAUNCH: block=4
; ARG: u32[4] => 13*4
; ARG: u32[]: 0, 1, 2, 3

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %left = getelementptr i32, ptr addrspace(3) @left, i32 %tid
  %right = getelementptr i32, ptr addrspace(3) @right, i32 %tid
  store i32 10, ptr addrspace(3) %left
  store i32 20, ptr addrspace(3) %right
  fence syncscope("workgroup") acq_rel
  %own = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %index = load i32, ptr addrspace(1) %own
  %also_right = getelementptr i32, ptr addrspace(3) @right, i32 %index
  store i32 3, ptr addrspace(3) %also_right
  %a = load i32, ptr addrspace(3) %left
  %b = load i32, ptr addrspace(3) %right
  %sum = add i32 %a, %b
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %sum, ptr addrspace(1) %at
  ret void
}

@left = internal addrspace(3) global [4 x i32] undef
@right = internal addrspace(3) global [4 x i32] undef
