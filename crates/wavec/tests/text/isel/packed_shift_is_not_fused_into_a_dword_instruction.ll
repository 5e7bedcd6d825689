; PROCESSORS: all
; LAUNCH: block=2
; ARG: u32[2] => 0x20010, 0x20011
; ARG: u32[]: 0x1f001*2

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %v = bitcast i32 %x to <2 x i16>
  %others = bitcast i32 %id to <2 x i16>
  %shifted = shl <2 x i16> %v, <i16 4, i16 1>
  %both = or <2 x i16> %shifted, %others
  %r = bitcast <2 x i16> %both to i32
  store i32 %r, ptr addrspace(1) %to
  ret void
}
