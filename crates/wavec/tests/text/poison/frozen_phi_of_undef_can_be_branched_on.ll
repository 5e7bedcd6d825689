; LAUNCH: block=8
; ARG: u32[8] => 1*8
; ARG: u32[1]

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %zero = load i32, ptr addrspace(1) %in
  %sets = icmp ne i32 %zero, 0
  br i1 %sets, label %set, label %join
set:
  %loaded = load volatile float, ptr addrspace(1) %in
  br label %join
join:
  %maybe = phi float [%loaded, %set], [undef, %entry]
  %frozen = freeze float %maybe
  %small = fcmp olt float %frozen, 1.0
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  br i1 %small, label %yes, label %no
yes:
  %one = zext i1 %small to i32
  store volatile i32 %one, ptr addrspace(1) %at
  ret void
no:
  %other = select i1 %small, i32 0, i32 1
  store i32 %other, ptr addrspace(1) %at
  ret void
}
