; An exported callee stays, whether or not it is inlined.
; OPTIONS: ${options}
; AFTER: abi @k
; COUNT ${calls}: call
; AFTER: abi
; CHECK: @double:
; WITH: linkage | attributes | options | calls
; CASE:      |                  |     | 0
; CASE:      | noinline         |     | 1
; CASE:      | noinline optnone |     | 0
; CASE: weak |                  |     | 1
; CASE:      | "denormal-fp-math-f32"="preserve-sign" | | 1
; CASE:      |                  | -O0 | 1
; CASE:      | alwaysinline     | -O0 | 0

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
  %y = call i32 @double(i32 21)
  store i32 %y, ptr addrspace(1) %out
  ret void
}

define ${linkage} i32 @double(i32 %x) ${attributes} {
  %y = shl i32 %x, 1
  ret i32 %y
}
