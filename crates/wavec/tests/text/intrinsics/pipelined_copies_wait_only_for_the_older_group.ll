; Two copies are in flight while the row before them is read, and the barrier's fence does not wait for them.
; PROCESSORS: gfx942, gfx950
; LAUNCH: block=2
; ARG: u32[2] => 9, 12
; ARG: u32[]: 1, 2, 3, 4, 5, 6, 7, 8
; ARG: i32: 3
; CHECK: s_waitcnt vmcnt(2)
; CHECK-NOT: vmcnt
; CHECK: ds_read_b32
@rows = addrspace(3) global [8 x [64 x i32]] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %count) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %in, i16 0, i64 32, i32 159744)
  %own = getelementptr i32, ptr addrspace(7) %buffer, i32 %id
  call void @llvm.amdgcn.load.async.to.lds.p7(ptr addrspace(7) %own, ptr addrspace(3) @rows, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.asyncmark(i32 0)
  br label %loop
loop:
  %row = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %next = add i32 %row, 1
  %from = getelementptr [2 x i32], ptr addrspace(7) %own, i32 %next
  %to = getelementptr [64 x i32], ptr addrspace(3) @rows, i32 %next
  %spare = getelementptr [64 x i32], ptr addrspace(3) %to, i32 4
  call void @llvm.amdgcn.load.async.to.lds.p7(ptr addrspace(7) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.load.async.to.lds.p7(ptr addrspace(7) %from, ptr addrspace(3) %spare, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.asyncmark(i32 0)
  call void @llvm.amdgcn.wait.asyncmark(i16 1, i32 0)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %at = getelementptr [64 x i32], ptr addrspace(3) @rows, i32 %row, i32 %id
  %value = load i32, ptr addrspace(3) %at
  %more = add i32 %sum, %value
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %more, ptr addrspace(1) %result
  ret void
}
