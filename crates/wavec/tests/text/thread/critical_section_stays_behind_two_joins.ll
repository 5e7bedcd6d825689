; Threading the first join bypasses it, so the second is then all that keeps the release in the loop.
; LAUNCH: block=4
; ARG: u32[1] => 0
; ARG: u32[1] => 4
define amdgpu_kernel void @k(ptr addrspace(1) %lock, ptr addrspace(1) %count) {
entry:
  br label %try
try:
  %old = atomicrmw xchg ptr addrspace(1) %lock, i32 1 syncscope("agent") acquire
  %free = icmp eq i32 %old, 0
  br i1 %free, label %critical, label %returned
critical:
  %before = load i32, ptr addrspace(1) %count
  %after = add i32 %before, 1
  store i32 %after, ptr addrspace(1) %count
  store atomic i32 0, ptr addrspace(1) %lock syncscope("agent") release, align 4
  br label %returned
returned:
  %succeeded = phi i1 [true, %critical], [false, %try]
  br i1 %succeeded, label %break, label %continue
break:
  br label %cleanup
continue:
  br label %cleanup
cleanup:
  %done = phi i1 [true, %break], [false, %continue]
  br i1 %done, label %exit, label %try
exit:
  ret void
}
