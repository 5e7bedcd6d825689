; The least integer is its own magnitude, different reversals do not cancel, and only a negation is dropped.
; WITH: inner | outer | answers
; CASE: call i32 @llvm.abs.i32(i32 %x, i1 false) | abs.i32(i32 %y, i1 false) | 0x80000000, 2, 1
; CASE: sub i32 0, %x | abs.i32(i32 %y, i1 false) | 0x80000000, 2, 1
; CASE: sub i32 1, %x | abs.i32(i32 %y, i1 false) | 0x7fffffff, 3, 0
; CASE: call i32 @llvm.bswap.i32(i32 %x) | bitreverse.i32(i32 %y) | 0x01000000, 0xffffff7f, 0x80
; LAUNCH: block=3
; ARG: u32[]: 0x80000000, 0xfffffffe, 1 => ${answers}
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %y = ${inner}
  %z = call i32 @llvm.${outer}
  store i32 %z, ptr addrspace(1) %at
  ret void
}
