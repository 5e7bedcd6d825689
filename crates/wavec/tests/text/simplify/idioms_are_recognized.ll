; AFTER: reduce
; CHECK: [[x:%\d+]] = ${op} i32
; CHECK: store {{.*}}, [[x]]
; WITH: a | b | x | op
; CASE: icmp slt i32 %tid, %n | add i32 0, 0    | select i1 %a, i32 %n, i32 %tid | smax
; CASE: icmp ult i32 %tid, %n | add i32 0, 0    | select i1 %a, i32 %tid, i32 %n | umin
; CASE: shl i32 %n, 13        | lshr i32 %n, 19 | add i32 %a, %b                 | fshr
; CASE: shl i32 1, %tid       | add i32 0, 0    | udiv i32 %n, %a                | lshr

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %n) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %a = ${a}
  %b = ${b}
  %x = ${x}
  store i32 %x, ptr addrspace(1) %out
  ret void
}
