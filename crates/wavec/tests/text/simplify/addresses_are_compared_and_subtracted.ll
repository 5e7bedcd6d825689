; AFTER: slots
; COUNT 0: icmp
; COUNT 0: sub
; LAUNCH: block=1
; ARG: u64[3] => 1, 0, 24
; ARG: i64: 24
define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %offset) {
  %a = alloca i32, addrspace(5)
  %b = alloca i32, addrspace(5)
  %second = getelementptr inbounds i64, ptr addrspace(1) %out, i64 1
  %third = getelementptr inbounds i64, ptr addrspace(1) %out, i64 2
  %is_before = icmp ult ptr addrspace(1) %second, %third
  %is_same = icmp eq ptr addrspace(5) %a, %b
  %moved = getelementptr i8, ptr addrspace(1) %out, i64 %offset
  %end = ptrtoint ptr addrspace(1) %moved to i64
  %start = ptrtoint ptr addrspace(1) %out to i64
  %distance = sub i64 %end, %start
  %one = zext i1 %is_before to i64
  %zero = zext i1 %is_same to i64
  %eight = add i64 4, 4
  store i64 %one, ptr addrspace(1) %out
  %again = getelementptr i8, ptr addrspace(1) %out, i64 %eight
  store i64 %zero, ptr addrspace(1) %again
  store i64 %distance, ptr addrspace(1) %third
  ret void
}
