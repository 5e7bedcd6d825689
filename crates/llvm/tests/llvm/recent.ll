; What LLVM 22 can write and LLVM 15 cannot.
target triple = "amdgcn-mesa-mesa3d"

@table = addrspace(1) global [4 x <2 x i16>] [<2 x i16> splat (i16 7), <2 x i16> zeroinitializer, <2 x i16> poison, <2 x i16> <i16 1, i16 2>]

define range(i128 0, 36893488147419103232) i128 @recent(ptr captures(none) initializes((0, 4), (8, 12)) %p, i64 range(i64 0, 9) %x, float nofpclass(nan) %f) memory(readwrite) convergent {
  %token = call token @llvm.experimental.convergence.entry()
  %low = trunc nuw nsw i64 %x to i32
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %low) [ "convergencectrl"(token %token) ]
  %joined = or disjoint i32 %first, 16
  %less = icmp samesign ult i32 %joined, 20
  %real = uitofp nneg i32 %joined to double
  %short = fptrunc afn double %real to bfloat
  %there = getelementptr nusw nuw i32, ptr %p, i64 %x
  %inner = getelementptr inbounds nuw i8, ptr addrspace(1) getelementptr nuw (i8, ptr addrspace(1) @table, i64 4), i64 %x
  store bfloat %short, ptr addrspace(1) %inner
  %a = atomicrmw uinc_wrap ptr %there, i32 9 monotonic, !noalias.addrspace !0, !amdgpu.no.remote.memory !1
  %b = atomicrmw usub_sat ptr %there, i32 %a monotonic
  %c = atomicrmw fminimum ptr %there, float %f monotonic, !amdgpu.no.fine.grained.memory !1
  fence syncscope("workgroup") release, !mmra !2
  %lanes = call i32 @llvm.read_register.i32(metadata !3)
  %wide = zext nneg i32 %lanes to i128
  ret i128 %wide
}

declare i32 @llvm.read_register.i32(metadata)

!0 = !{i32 5, i32 6}
!1 = !{}
!2 = !{!"amdgpu-synchronize-as", !"local"}
!3 = !{!"exec_hi"}
