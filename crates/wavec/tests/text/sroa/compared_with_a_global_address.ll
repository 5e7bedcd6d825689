; A test for self-assignment between a stack object and global memory is false, and keeps nothing in memory.
; LAUNCH: block=1
; ARG: u32[1] => 5
; ARG: i32: 5
; AFTER: alias
; COUNT 0: alloca
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
entry:
  %local = alloca i32, addrspace(5)
  store i32 %x, ptr addrspace(5) %local
  %from = addrspacecast ptr addrspace(5) %local to ptr
  %to = addrspacecast ptr addrspace(1) %out to ptr
  %same = icmp eq ptr %from, %to
  br i1 %same, label %done, label %assign
assign:
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  br label %done
done:
  ret void
}
