; The immediates are those of llc 22. With no lane active the wait is still skipped.
; WITH: processor | events
; CASE: gfx1100 | 0
; CASE: gfx1201 | 2
; PROCESSORS: ${processor}
; CHECK: s_cbranch_execz
; CHECK: s_wait_event {{(0x)?}}${events}
; CHECK: global_store_b32
define void @f(ptr addrspace(1) %out, i1 %ordered) {
  br i1 %ordered, label %wait, label %done
wait:
  call void @llvm.amdgcn.s.wait.event.export.ready()
  br label %done
done:
  store i32 1, ptr addrspace(1) %out
  ret void
}
