; LAUNCH: block=1
; ARG: u8[1] => 0
; ARG: u32[]: 0xf0
; WITH: value
; CASE: freeze i32 %flag
; CASE: select i1 %never, i32 %flag, i32 undef

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %flag = load i32, ptr addrspace(1) %in, !range !0
  %never = icmp eq i32 %tid, 5
  %any = ${value}
  %low = and i32 %any, 1
  %byte = trunc i32 %low to i8
  store i8 %byte, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 0, i32 2}
