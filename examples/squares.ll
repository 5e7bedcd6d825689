; Each work-item stores the square of its id.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @squares(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %square = mul i32 %id, %id
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %square, ptr addrspace(1) %at
  ret void
}
