; AFTER: legalize
; COUNT 2: smin
; LAUNCH: block=1
; ARG: i32[]: 5, -3, 2, 9 => 2, -3, 2, 9
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %at = getelementptr <2 x i32>, ptr addrspace(1) %data, i64 1
  %a = load <2 x i32>, ptr addrspace(1) %data
  %b = load <2 x i32>, ptr addrspace(1) %at
  %less = icmp slt <2 x i32> %b, %a
  %mask = sext <2 x i1> %less to <2 x i32>
  %difference = xor <2 x i32> %a, %b
  %change = and <2 x i32> %difference, %mask
  %result = xor <2 x i32> %a, %change
  store <2 x i32> %result, ptr addrspace(1) %data
  ret void
}
