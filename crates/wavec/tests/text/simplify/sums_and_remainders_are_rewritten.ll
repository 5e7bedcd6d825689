; The stack object only asks for a rebuild. With x = 45 and y = 1000, each case names an operation that must be gone.
; WITH: first | second | result | gone | answer
; CASE: mul i32 %x, 3 | sub i32 %y, %a | add i32 %b, %a | mul | 1000
; CASE: add i32 %x, 1 | add i32 %a, %y | add i32 %b, -1 | , 1{{$}} | 1045
; CASE: add i32 %x, 0 | and i32 %a, 12 | sub i32 %x, %b | sub | 33
; CASE: lshr i32 %x, 3 | shl i32 %a, 3 | sub i32 %x, %b | sub | 5
; CASE: udiv i32 %x, 7 | mul i32 %a, 7 | sub i32 %x, %b | sub | 3
; CASE: and i32 %x, 4 | icmp ne i32 %a, 0 | select i1 %b, i32 64, i32 0 | select | 64
; AFTER: slots
; COUNT 0: ${gone}
; LAUNCH: block=1
; ARG: u32[1] => ${answer}
; ARG: i32: 45
; ARG: i32: 1000
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x, i32 %y) {
  %variable = alloca i32, addrspace(5)
  %a = ${first}
  %b = ${second}
  %c = ${result}
  store i32 %c, ptr addrspace(5) %variable
  %result = load i32, ptr addrspace(5) %variable
  store i32 %result, ptr addrspace(1) %out
  ret void
}
