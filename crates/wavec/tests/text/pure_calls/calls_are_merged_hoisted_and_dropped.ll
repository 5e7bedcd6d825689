; One call is left, before the loop.
; AFTER: slots @k
; COUNT 1: call
; CHECK: call
; CHECK: phi
; LAUNCH: block=2
; ARG: u32[]: 2, 3 => 24, 54
; ARG: i32: 3
define internal i32 @square(i32 %x) noinline {
  %product = mul i32 %x, %x
  ret i32 %product
}
define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %unused = call i32 @square(i32 %i)
  %first = call i32 @square(i32 %x)
  %second = call i32 @square(i32 %x)
  %both = add i32 %first, %second
  %more = add i32 %sum, %both
  %next = add i32 %i, 1
  %goes = icmp slt i32 %next, %n
  br i1 %goes, label %loop, label %done
done:
  store i32 %more, ptr addrspace(1) %at
  ret void
}
