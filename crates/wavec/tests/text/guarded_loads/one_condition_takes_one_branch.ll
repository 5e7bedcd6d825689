; AFTER: reduce
; COUNT 1: branch
; COUNT 2: load {{.*}} ; global

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %tid, %n
  br i1 %inside, label %read_a, label %a
read_a:
  %pa = getelementptr i32, ptr addrspace(1) %in, i32 0
  %xa = load i32, ptr addrspace(1) %pa
  br label %a
a:
  %ya = phi i32 [%xa, %read_a], [0, %entry]
  %square = mul i32 %ya, %ya
  br i1 %inside, label %read_b, label %b
read_b:
  %pb = getelementptr i32, ptr addrspace(1) %in, i32 100
  %xb = load i32, ptr addrspace(1) %pb
  br label %b
b:
  %yb = phi i32 [%xb, %read_b], [0, %a]
  %sum = add i32 %square, %yb
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
