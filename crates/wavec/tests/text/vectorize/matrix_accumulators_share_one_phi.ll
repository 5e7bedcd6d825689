; PROCESSORS: gfx942
; AFTER: reduce
; COUNT 2: phi
; CHECK: phi <4 x float>
; CHECK-NOT: extract
; CHECK: branch

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %old0 = phi float [0.0, %entry], [%new0, %loop]
  %old1 = phi float [0.0, %entry], [%new1, %loop]
  %old2 = phi float [0.0, %entry], [%new2, %loop]
  %old3 = phi float [0.0, %entry], [%new3, %loop]
  %v0 = freeze <4 x float> poison
  %v1 = insertelement <4 x float> %v0, float %old0, i32 0
  %v2 = insertelement <4 x float> %v1, float %old1, i32 1
  %v3 = insertelement <4 x float> %v2, float %old2, i32 2
  %v4 = insertelement <4 x float> %v3, float %old3, i32 3
  %sum = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 2.0, <4 x float> %v4, i32 0, i32 0, i32 0)
  %new0 = extractelement <4 x float> %sum, i32 0
  %new1 = extractelement <4 x float> %sum, i32 1
  %new2 = extractelement <4 x float> %sum, i32 2
  %new3 = extractelement <4 x float> %sum, i32 3
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  store <4 x float> %sum, ptr addrspace(1) %out
  ret void
}
