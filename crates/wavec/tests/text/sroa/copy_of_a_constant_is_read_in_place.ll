; The table is too large for registers, and is never copied.
; AFTER: slots
; COUNT 0: alloca
; LAUNCH: block=3
; ARG: u32[]: 2, 0, 99 => 7, 5, 0
@table = internal addrspace(4) constant {[3 x i32], [97 x i32]} {[3 x i32] [i32 5, i32 6, i32 7], [97 x i32] zeroinitializer}
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %copy = alloca [100 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 4 %copy, ptr addrspace(4) align 4 @table, i64 400, i1 false)
  %from = getelementptr i32, ptr addrspace(5) %copy, i32 %x
  %result = load i32, ptr addrspace(5) %from
  store i32 %result, ptr addrspace(1) %at
  ret void
}
