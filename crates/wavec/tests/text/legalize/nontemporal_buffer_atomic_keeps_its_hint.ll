; PROCESSORS: gfx1201
; CHECK: buffer_atomic_add{{.*}}TH_ATOMIC_NT

define amdgpu_kernel void @k(ptr addrspace(8) %resource, i32 %x) {
  %p = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  %old = atomicrmw add ptr addrspace(7) %p, i32 %x monotonic, !nontemporal !0
  ret void
}

!0 = !{i32 1}
