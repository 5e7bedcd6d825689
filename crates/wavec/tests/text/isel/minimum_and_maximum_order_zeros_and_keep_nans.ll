; Each lane has three operands. The last three lanes have a NaN, each in another place.
; PROCESSORS: gfx942, gfx950, gfx9-4-generic, gfx1151, gfx1201, gfx1201 +wavefrontsize64
; WITH: T | bits | one | two | three | minus_zero | denormal | nan
; CASE: half | u16 | 0x3c00 | 0x4000 | 0x4200 | 0x8000 | 0x0001 | 0x7e00
; CASE: float | u32 | 0x3f800000 | 0x40000000 | 0x40400000 | 0x80000000 | 0x00000001 | 0x7fc00000
; CASE: double | u64 | 0x3ff0000000000000 | 0x4000000000000000 | 0x4008000000000000 | 0x8000000000000000 | 0x1 | 0x7ff8000000000000
; LAUNCH: block=7
; ARG: ${bits}[]: ${one}, ${minus_zero}, 0, ${denormal}, ${nan}, ${one}, ${one}
; ARG: ${bits}[]: ${two}, 0, ${minus_zero}, 0, ${one}, ${nan}, ${one}
; ARG: ${bits}[]: ${three}, ${minus_zero}, 0, 0, ${one}, ${one}, ${nan}
; ARG: ${bits}[7] => ${three}, 0, 0, ${denormal}, ${nan}*3
; ARG: ${bits}[7] => ${one}, ${minus_zero}, ${minus_zero}, 0, ${nan}*3
; ARG: ${bits}[7] => ${two}, 0, 0, 0, ${nan}*3
; ARG: ${bits}[1] => ${two}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %as, ptr addrspace(1) noalias %bs, ptr addrspace(1) noalias %cs,
    ptr addrspace(1) %greatest, ptr addrspace(1) %least, ptr addrspace(1) %mixed, ptr addrspace(1) %uniform) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr ${T}, ptr addrspace(1) %as, i32 %id
  %a = load ${T}, ptr addrspace(1) %a.at
  %b.at = getelementptr ${T}, ptr addrspace(1) %bs, i32 %id
  %b = load ${T}, ptr addrspace(1) %b.at
  %c.at = getelementptr ${T}, ptr addrspace(1) %cs, i32 %id
  %c = load ${T}, ptr addrspace(1) %c.at
  %greatest.inner = call ${T} @llvm.maximum(${T} %a, ${T} %b)
  %greatest.outer = call ${T} @llvm.maximum(${T} %greatest.inner, ${T} %c)
  %greatest.at = getelementptr ${T}, ptr addrspace(1) %greatest, i32 %id
  store ${T} %greatest.outer, ptr addrspace(1) %greatest.at
  %least.inner = call ${T} @llvm.minimum(${T} %a, ${T} %b)
  %least.outer = call ${T} @llvm.minimum(${T} %least.inner, ${T} %c)
  %least.at = getelementptr ${T}, ptr addrspace(1) %least, i32 %id
  store ${T} %least.outer, ptr addrspace(1) %least.at
  %mixed.inner = call ${T} @llvm.minimum(${T} %a, ${T} %c)
  %mixed.outer = call ${T} @llvm.maximum(${T} %mixed.inner, ${T} %b)
  %mixed.at = getelementptr ${T}, ptr addrspace(1) %mixed, i32 %id
  store ${T} %mixed.outer, ptr addrspace(1) %mixed.at
  %a0 = load ${T}, ptr addrspace(1) %as
  %b0 = load ${T}, ptr addrspace(1) %bs
  %first = call ${T} @llvm.maximum(${T} %a0, ${T} %b0)
  store ${T} %first, ptr addrspace(1) %uniform
  ret void
}
