; PROCESSORS: ${processor}
; AFTER: reduce
; COUNT 1: fmuladd
; CHECK: fmuladd contract <2 x ${ty}>
; COUNT 0: {{fmul }}
; WITH: processor | ty
; CASE: gfx1100 | half
; CASE: gfx942  | float

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) %any) {
  %a = load <2 x ${ty}>, ptr addrspace(1) %in
  %b = load <2 x ${ty}>, ptr addrspace(1) %any
  %a0 = extractelement <2 x ${ty}> %a, i32 0
  %b0 = extractelement <2 x ${ty}> %b, i32 0
  %product0 = fmul contract ${ty} %a0, %b0
  %sum0 = fadd contract ${ty} %product0, %a0
  %at0 = getelementptr ${ty}, ptr addrspace(1) %out, i32 0
  store ${ty} %sum0, ptr addrspace(1) %at0
  %a1 = extractelement <2 x ${ty}> %a, i32 1
  %b1 = extractelement <2 x ${ty}> %b, i32 1
  %product1 = fmul contract ${ty} %a1, %b1
  %sum1 = fadd contract ${ty} %product1, %a1
  %at1 = getelementptr ${ty}, ptr addrspace(1) %out, i32 1
  store ${ty} %sum1, ptr addrspace(1) %at1
  ret void
}
