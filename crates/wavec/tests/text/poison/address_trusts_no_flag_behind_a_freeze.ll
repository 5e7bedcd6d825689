; The sum wraps to 1. Whatever the frozen index is, the bounds check makes the result 7.
; LAUNCH: block=1
; ARG: u32[1] => 7
; ARG: u32[]: 0x80000001, 7, 7

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %x = load i32, ptr addrspace(1) %in
  %sum = add nuw i32 %x, -2147483648
  %wide = zext i32 %sum to i64
  %index = freeze i64 %wide
  %fits = icmp ult i64 %index, 2
  br i1 %fits, label %read, label %done
read:
  %sevens = getelementptr inbounds i32, ptr addrspace(1) %in, i64 1
  %at = getelementptr inbounds i32, ptr addrspace(1) %sevens, i64 %index
  %seven = load i32, ptr addrspace(1) %at
  br label %done
done:
  %result = phi i32 [%seven, %read], [7, %entry]
  store i32 %result, ptr addrspace(1) %out
  ret void
}
