; HIP calls ROCm's allocator as returning an integer. A declared function is called as the call says.
; OPTIONS: -O0
; LAUNCH: block=1
; ARG: u32[1] => 7
declare extern_weak void @absent(i8)

define internal ptr addrspace(1) @same(ptr addrspace(1) %p) {
  ret ptr addrspace(1) %p
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %address = call i64 @same(ptr addrspace(1) %out)
  %p = inttoptr i64 %address to ptr addrspace(1)
  store i32 7, ptr addrspace(1) %p
  %is.null = icmp eq i64 %address, 0
  br i1 %is.null, label %never, label %end
never:
  %x = call i32 @absent(i64 %address, i64 %address)
  store i32 %x, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
