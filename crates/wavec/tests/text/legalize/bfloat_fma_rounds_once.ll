; 17 * 17 lies halfway between the bfloats 288 and 290, and the addend is too small for a float to keep.
; LAUNCH: block=3
; ARG: i32[3] => 290, 288, 288
; ARG: u32[]: 0x3000, 0xb000, 0

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %bits = trunc i32 %x to i16
  %c = bitcast i16 %bits to bfloat
  %sum = call bfloat @llvm.fma.bf16(bfloat 17.0, bfloat 17.0, bfloat %c)
  %wide = fpext bfloat %sum to float
  %r = fptosi float %wide to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
