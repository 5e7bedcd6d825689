; AFTER: phis
; COUNT 1: phi i16
; LAUNCH: block=1
; ARG: u32[1] => 1234
; ARG: u16[]: 3, 4, 0, 0, 5, 6, 0, 0
; ARG: i32: 2
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i16 [0, %entry], [%more, %loop]
  %low = phi i16 [1, %entry], [%next_low, %loop]
  %high = phi i16 [2, %entry], [%next_high, %loop]
  %hundreds = mul i16 %sum, 100
  %tens = mul i16 %low, 10
  %pair = add i16 %tens, %high
  %more = add i16 %hundreds, %pair
  %at = getelementptr <4 x i16>, ptr addrspace(1) %in, i32 %i
  %loaded = load <4 x i16>, ptr addrspace(1) %at
  %next_low = extractelement <4 x i16> %loaded, i32 0
  %next_high = extractelement <4 x i16> %loaded, i32 1
  %next = add nsw i32 %i, 1
  %goes = icmp slt i32 %next, %n
  br i1 %goes, label %loop, label %done
done:
  store i16 %more, ptr addrspace(1) %out
  ret void
}
