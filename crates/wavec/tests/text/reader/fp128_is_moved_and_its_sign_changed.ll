; As an argument it is aligned to 16 bytes, and only the top bit is its sign.
; LAUNCH: block=1
; ARG: u32[12] => 1, 0, 0, 0xffff0000, 0, 0, 0, 0x40008000, 1, 0, 0, 0x7fff0000
; ARG: u32: 1, 0, 0, 0x7fff0000
define internal fp128 @magnitude(fp128 %x) noinline {
  %y = call fp128 @llvm.fabs.f128(fp128 %x)
  ret fp128 %y
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, fp128 %nan) {
  %negated = fneg fp128 %nan
  %three = call fp128 @llvm.copysign.f128(fp128 -3.0, fp128 %nan)
  %back = call fp128 @magnitude(fp128 %negated)
  %bits = bitcast fp128 %back to <2 x i64>
  %second = getelementptr fp128, ptr addrspace(1) %out, i32 1
  %third = getelementptr fp128, ptr addrspace(1) %out, i32 2
  store fp128 %negated, ptr addrspace(1) %out
  store fp128 %three, ptr addrspace(1) %second
  store <2 x i64> %bits, ptr addrspace(1) %third
  ret void
}
