; PROCESSORS: gfx1201
; CHECK: s_prefetch_data {{s\[.*\]}}, 0x0, null, 31
; CHECK: s_buffer_prefetch_data {{s\[.*\]}}, 0x80, {{s[0-9]+}}, 0
; CHECK: s_get_barrier_state {{s[0-9]+}}, -1
; CHECK: global_atomic_ordered_add_b64 {{.*}} th:TH_ATOMIC_RETURN
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(8) %buffer, i32 %length) {
  call void @llvm.amdgcn.s.prefetch.data.p1(ptr addrspace(1) %out, i32 63)
  call void @llvm.amdgcn.s.buffer.prefetch.data(ptr addrspace(8) %buffer, i32 128, i32 %length)
  %state = call i32 @llvm.amdgcn.s.get.barrier.state(i32 -1)
  %wide = zext i32 %state to i64
  %old = call i64 @llvm.amdgcn.global.atomic.ordered.add.b64(ptr addrspace(1) %out, i64 %wide)
  ret void
}
