; Each of two waves reads what the other wrote. The barriers take no LDS.
; PROCESSORS: gfx1201
; LAUNCH: block=64
; ARG: u32[64] => 1*32, 0*32
; CHECK: s_barrier_init m0
; CHECK: s_barrier_join m0
; CHECK: s_barrier_signal m0
; CHECK: s_barrier_wait 1
; CHECK: s_barrier_leave
; COUNT 1: .amdhsa_group_segment_fixed_size 256
@barriers = internal addrspace(3) global [2 x target("amdgcn.named.barrier", 0)] poison
@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wave = lshr i32 %id, 5
  %second = getelementptr target("amdgcn.named.barrier", 0), ptr addrspace(3) @barriers, i32 1
  %is_first = icmp eq i32 %wave, 0
  br i1 %is_first, label %init, label %work
init:
  call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) %second, i32 2)
  br label %work
work:
  call void @llvm.amdgcn.s.barrier()
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) %second)
  %own = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  store i32 %wave, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) %second, i32 0)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  fence syncscope("workgroup") acquire
  %partner = xor i32 %id, 32
  %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %partner
  %value = load i32, ptr addrspace(3) %theirs
  call void @llvm.amdgcn.s.barrier.leave(i16 1)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %to
  ret void
}
