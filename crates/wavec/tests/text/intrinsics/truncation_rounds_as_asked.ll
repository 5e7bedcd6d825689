; The inputs are 1 + 2^-23 and its negative, one past the largest half, the smallest normal float, 1 and -inf.
; PROCESSORS: gfx900, gfx950, gfx1201
; WITH: mode | answer
; CASE: upward | 0x3c01, 0xbc00, 0x7c00, 0x0001, 0x3c00, 0xfc00
; CASE: downward | 0x3c00, 0xbc01, 0x7bff, 0x0000, 0x3c00, 0xfc00
; CASE: towardzero | 0x3c00, 0xbc00, 0x7bff, 0x0000, 0x3c00, 0xfc00
; CASE: tonearest | 0x3c00, 0xbc00, 0x7c00, 0x0000, 0x3c00, 0xfc00
; LAUNCH: block=3
; ARG: u16[6] => ${answer}
; ARG: u32[]: 0x3f800001, 0xbf800001, 0x47800000, 0x00800000, 0x3f800000, 0xff800000
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x float>, ptr addrspace(1) %in, i32 %id
  %x = load <2 x float>, ptr addrspace(1) %from
  %r = call <2 x half> @llvm.fptrunc.round.v2f16.v2f32(<2 x float> %x, metadata !"round.${mode}")
  %to = getelementptr <2 x half>, ptr addrspace(1) %out, i32 %id
  store <2 x half> %r, ptr addrspace(1) %to
  ret void
}
