; LAUNCH: block=1
; ARG: u32[1] => 9
; ARG: u32[]: 9

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %first = load i32, ptr addrspace(1) %own, !invariant.load !0
  store i32 %first, ptr addrspace(1) %out
  call void @stop_if(i32 %first)
  %beyond = getelementptr i32, ptr addrspace(1) %own, i32 1
  %second = load i32, ptr addrspace(1) %beyond, !invariant.load !0
  store i32 %second, ptr addrspace(1) %out
  ret void
}

define internal void @stop_if(i32 %x) noinline {
  %stops = icmp ne i32 %x, 0
  br i1 %stops, label %stop, label %back
stop:
  call void @llvm.amdgcn.endpgm()
  unreachable
back:
  ret void
}

!0 = !{}
