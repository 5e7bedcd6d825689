; WITH: text | message
; CASE: s_branch elsewhere | 'elsewhere' is none
; CASE: 1: s_branch 1f | '1f' is none
; CASE: a: a: s_nop 0 | the label 'a' is defined twice
; CASE: s_setpc_b64 s[0:1] | a jump to an address is not supported
; CASE: s_nop 1 / 0 | in 's_nop 1 / 0'
; ERROR: ${message}
define void @f() {
  call void asm sideeffect "${text}", ""()
  ret void
}
