; ERROR: reads a load, a call or a work-item id in inactive lanes
define i32 @f(ptr addrspace(1) %in) {
  %x = load i32, ptr addrspace(1) %in
  %moved = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %x, i32 177, i32 15, i32 15, i1 true)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %moved)
  ret i32 %r
}
