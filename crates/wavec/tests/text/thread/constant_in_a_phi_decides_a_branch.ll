; AFTER: slots
; COUNT 1: branch
; LAUNCH: block=2
; ARG: u32[]: 0, 1
; ARG: u32[2] => 2, 1
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %odd = icmp ne i32 %x, 0
  br i1 %odd, label %first, label %join
first:
  store i32 1, ptr addrspace(1) %to
  br label %join
join:
  %again = phi i1 [false, %first], [true, %entry]
  br i1 %again, label %second, label %done
second:
  %old = load i32, ptr addrspace(1) %to
  %new = add i32 %old, 2
  store i32 %new, ptr addrspace(1) %to
  br label %done
done:
  ret void
}
