; PROCESSORS: all
; LAUNCH: block=1
; ARG: u32[1] => 0xffff0000
; ARG: u32[]: 0x8001

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %h = load i16, ptr addrspace(1) %in, align 2, !invariant.load !{}
  %same = call i16 @llvm.amdgcn.readfirstlane.i16(i16 %h)
  %signed = sext i16 %same to i32
  %unsigned = zext i16 %h to i32
  %r = xor i32 %signed, %unsigned
  store i32 %r, ptr addrspace(1) %to
  ret void
}
