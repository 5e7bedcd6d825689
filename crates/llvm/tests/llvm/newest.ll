; What LLVM 23 and 24 added. newest.bc is this file, as LLVM 24.0.0git writes it.
target triple = "amdgpu9.42-amd-amdhsa"

@floats = addrspace(1) global [5 x float] [float +qnan, float -nan(0x1), float +snan(0x5), float -inf, float f0x3E0293EE]
@bytes = addrspace(1) global { [2 x b8], b16, b128 } { [2 x b8] c"ab", b16 -2, b128 -2 }
@quad = addrspace(1) global fp128 1.5

define void @bytes_and_atomics(ptr %p, <2 x i32> %pair, i32 %n) #0 {
  %bits = load b64, ptr %p, align 8
  %q = bitcast b64 %bits to ptr
  store b8 3, ptr %q, align 4294967296
  %old = atomicrmw volatile elementwise add ptr %p, <2 x i32> %pair monotonic, align 8
  %both = load atomic elementwise <2 x i32>, ptr %q acquire, align 4
  store <2 x i32> %both, ptr %p, align 8
  %x = uitofp nnan nneg i32 %n to float
  %greater = atomicrmw fmaximumnum ptr %p, float %x monotonic, align 4
  %sum = atomicrmw fadd ptr %p, float 1.000000e-01 monotonic, align 4, !atomic.ignore.denormal.mode !1
  store <2 x ptr> splat (ptr null), ptr %p, align 16
  ret void
}

define half @flushes_floats(half %x) #1 {
  %y = fmul half %x, 9.997550e-02
  ret half %y
}

attributes #0 = { noipa nooutline denormal_fpenv(dynamic|positivezero, float: ieee|preservesign) "uniform-work-group-size" }
attributes #1 = { denormal_fpenv(float: preservesign) }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu.xnack", i32 1}
!1 = !{}
