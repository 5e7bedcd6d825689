; ERROR: cannot compute a call, inline assembly
define i32 @f(i32 %x) {
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %moved = call i32 asm "v_mov_b32 $0, $1 row_shr:1 bound_ctrl:0", "=v,v"(i32 %all)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %moved)
  ret i32 %r
}
