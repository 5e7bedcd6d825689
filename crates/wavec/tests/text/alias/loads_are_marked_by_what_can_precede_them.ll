; AFTER: alias
; CHECK: load i32 {{.*}} [align 4${hints}{{(, object \d+)?}}]
; WITH: before | pointer | after | hints
; CASE: store i32 0, ptr addrspace(1) %own | %in | | , invariant
; CASE: store ptr addrspace(1) %in, ptr addrspace(1) %any | %in | |
; CASE: | %any | store i32 0, ptr addrspace(1) %own | , unclobbered
; CASE: store i32 0, ptr addrspace(1) %own | %any | |
; CASE: call void @llvm.amdgcn.s.barrier() | %any | store i32 0, ptr addrspace(1) %own |
; CASE: fence acquire | %any | |

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) %any) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %any, i32 %tid
  ${before}
  %x = load i32, ptr addrspace(1) ${pointer}
  ${after}
  store i32 %x, ptr addrspace(1) %out
  ret void
}
