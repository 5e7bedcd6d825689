; A vertex shader that scales x by a uniform, and exports the position (x, 0, 0, 1).
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_vs void @scale(float inreg %factor, float %x) {
  %scaled = fmul float %x, %factor
  ; Target 12 is pos0, and 15 enables all four channels. The first flag is `done`.
  call void @llvm.amdgcn.exp.f32(i32 12, i32 15, float %scaled, float 0.0, float 0.0, float 1.0, i1 true, i1 false)
  ret void
}

declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
