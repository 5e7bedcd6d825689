; 1 + 2^-30 and 1 - 2^-30 show the mode. 11 rounds floats upward and doubles to nearest.
; PROCESSORS: gfx900, gfx1100, gfx1201
; WITH: mode | bits | above | below
; CASE: 0 | 15 | 0x3f800000 | 0x3f7fffff
; CASE: 1 | 0 | 0x3f800000 | 0x3f800000
; CASE: 2 | 5 | 0x3f800001 | 0x3f800000
; CASE: 3 | 10 | 0x3f800000 | 0x3f7fffff
; CASE: 11 | 1 | 0x3f800001 | 0x3f800000
; CASE: 19 | 11 | 0x3f800000 | 0x3f7fffff
; LAUNCH: block=1
; ARG: u32[5] => ${mode}, ${bits}, ${above}, ${below}, 1
; ARG: i32: ${mode}
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %mode) strictfp {
  %saved = call i64 @llvm.get.fpenv.i64()
  call void @llvm.set.rounding(i32 %mode)
  %read = call i32 @llvm.get.rounding()
  %all = call i32 @llvm.get.fpmode.i32()
  %bits = and i32 %all, 15
  %above = call float @llvm.experimental.constrained.fadd.f32(float 1.0, float 0x3E10000000000000, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %below = call float @llvm.experimental.constrained.fsub.f32(float 1.0, float 0x3E10000000000000, metadata !"round.dynamic", metadata !"fpexcept.strict")
  call void @llvm.set.fpenv.i64(i64 %saved)
  %restored = call i32 @llvm.get.rounding()
  %s0 = insertvalue {i32, i32, float, float, i32} poison, i32 %read, 0
  %s1 = insertvalue {i32, i32, float, float, i32} %s0, i32 %bits, 1
  %s2 = insertvalue {i32, i32, float, float, i32} %s1, float %above, 2
  %s3 = insertvalue {i32, i32, float, float, i32} %s2, float %below, 3
  %s4 = insertvalue {i32, i32, float, float, i32} %s3, i32 %restored, 4
  store {i32, i32, float, float, i32} %s4, ptr addrspace(1) %out
  ret void
}
