; Each kind of directive can fail, and so does a test that is misspelt or expects nothing.
; FAILS: ${message}
; ${first}
; ${second}
; WITH: first | second | message
; CASE: CHECK: v_mul_f32     |                              | matches no later line
; CASE: CHECK: s_endpgm      | CHECK: global_store          | matches no later line
; CASE: CHECK: k:            | CHECK-NEXT: s_endpgm         | does not match the next line
; CASE: CHECK-NOT: global_   | CHECK: s_endpgm              | is forbidden
; CASE: CHECK: global_store  | CHECK-NOT: s_endpgm          | is forbidden
; CASE: COUNT 0: s_endpgm    |                              | matches 1 lines, not 0
; CASE: CHECK: [[op:s_load]] | CHECK: [[op]]                | matches no later line
; CASE: CHECK: [[op]]        |                              | no earlier line binds
; CASE: AFTER: sink          | CHECK: i32 8                 | matches no later line
; CASE: AFTER: sink @other   | COUNT 0: load                | did not run on such a function
; CASE: AFTER: sunk          | COUNT 0: load                | unknown pass
; CASE: ERROR: anything      |                              | it compiles
; CASE: ERROR: unsupported   | PROCESSORS: gfx1             | does not match
; CASE: ERROR: bug           | OPTIONS: --stress=panic      | this is a bug in wavec
; CASE: WARNING: anything    |                              | expected 1 warnings
; CASE: LAUNCH: block=1      | ARG: u32[1] => 8             | element 0 of argument 0 is 7 (0x7), not 8
; CASE: LAUNCH: block=1      | ARG: u8[2] => 7, 0           | outside argument 0
; CASE: LAUNCH: block=1      | ARG: u32[2] => 7             | as long as the buffer
; CASE: LAUNCH: block=1      | ARG: u32[1] => _             | expects nothing
; CASE: AFTER: sink          |                              | expects nothing
; CASE:                      |                              | expects nothing
; CASE: CHEKC: s_endpgm      |                              | is no directive

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 7, ptr addrspace(1) %out
  ret void
}
