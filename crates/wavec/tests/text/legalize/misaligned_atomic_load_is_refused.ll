; ERROR: an atomic access of 4 bytes cannot have an alignment of 2

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %r = load atomic i32, ptr addrspace(1) %in monotonic, align 2
  store i32 %r, ptr addrspace(1) %out
  ret void
}
