; LAUNCH: block=2
; ARG: u32[2] => 0, 7
; ARG: u32[]: 3, 4

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %tid to i1
  br i1 %odd, label %first, label %between
first:
  %a = load i32, ptr addrspace(1) %in
  br label %between
between:
  %x = phi i32 [%a, %first], [0, %entry]
  br i1 %odd, label %second, label %end
second:
  %index = phi i32 [%tid, %between]
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %b = load i32, ptr addrspace(1) %from
  br label %end
end:
  %y = phi i32 [%b, %second], [0, %between]
  %sum = add i32 %x, %y
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
