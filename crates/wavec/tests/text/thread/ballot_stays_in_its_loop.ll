; Each ballot counts the lanes that hold one key. After the loop it would count them all.
; LAUNCH: block=5
; ARG: u32[]: 7, 9, 7, 7, 9 => 3, 2, 3, 3, 2
define amdgpu_kernel void @k(ptr addrspace(1) %keys) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %keys, i32 %id
  %key = load i32, ptr addrspace(1) %at
  br label %next
next:
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %key)
  %same = icmp eq i32 %key, %first
  br i1 %same, label %count, label %latch
count:
  %peers = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %wide = call i64 @llvm.ctpop.i64(i64 %peers)
  %number = trunc i64 %wide to i32
  store i32 %number, ptr addrspace(1) %at
  br label %latch
latch:
  br i1 %same, label %exit, label %next
exit:
  ret void
}
