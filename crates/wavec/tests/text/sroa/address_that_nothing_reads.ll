; An object that holds its own address is promoted as long as nothing reads that address, and stays if something does.
; LAUNCH: block=1
; ARG: u32[2] => 5, 7
; ARG: i32: 5
; AFTER: alias
; COUNT 1: alloca
define internal void @bump(ptr addrspace(5) %holder) noinline {
  %target = load ptr addrspace(5), ptr addrspace(5) %holder
  store i32 7, ptr addrspace(5) %target
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
entry:
  %unread = alloca [4 x i32], align 8, addrspace(5)
  %read = alloca [4 x i32], align 8, addrspace(5)
  %number = getelementptr i8, ptr addrspace(5) %unread, i32 8
  %other = getelementptr i8, ptr addrspace(5) %read, i32 8
  store ptr addrspace(5) %number, ptr addrspace(5) %unread
  store ptr addrspace(5) %other, ptr addrspace(5) %read
  store i32 %x, ptr addrspace(5) %number
  store i32 %x, ptr addrspace(5) %other
  call void @bump(ptr addrspace(5) %read)
  %first = load i32, ptr addrspace(5) %number
  %second = load i32, ptr addrspace(5) %other
  store i32 %first, ptr addrspace(1) %out
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %second, ptr addrspace(1) %next
  ret void
}
