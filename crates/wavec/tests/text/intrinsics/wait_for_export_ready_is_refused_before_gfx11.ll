; PROCESSORS: gfx942, gfx1030
; ERROR: `llvm.amdgcn.s.wait.event.export.ready` is not supported on
define void @f() {
  call void @llvm.amdgcn.s.wait.event.export.ready()
  ret void
}
