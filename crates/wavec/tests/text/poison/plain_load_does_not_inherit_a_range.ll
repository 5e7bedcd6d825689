; LAUNCH: block=1
; ARG: u32[1] => 0x42
; ARG: u32[]: 0x4200

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %flag = load i32, ptr addrspace(1) %in, !range !0
  %number = load i32, ptr addrspace(1) %in
  %high = lshr i32 %number, 8
  %never = icmp eq i32 %tid, 5
  %result = select i1 %never, i32 %flag, i32 %high
  store i32 %result, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 0, i32 2}
