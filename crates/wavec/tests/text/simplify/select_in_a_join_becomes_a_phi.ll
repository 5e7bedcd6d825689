; A select on the condition of the branch just before it needs no instruction.
; LAUNCH: block=4
; ARG: u32[]: 10, 11, 12, 13 => 100, 34, 102, 40
; AFTER: addresses
; COUNT 0: select
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %old = add i32 %id, 100
  %odd = trunc i32 %id to i1
  br i1 %odd, label %compute, label %join
compute:
  %loaded = load volatile i32, ptr addrspace(1) %at
  %tripled = mul i32 %loaded, 3
  %new = add i32 %tripled, 1
  br label %join
join:
  %maybe = phi i32 [0, %entry], [%new, %compute]
  %chosen = select i1 %odd, i32 %maybe, i32 %old
  store i32 %chosen, ptr addrspace(1) %at
  ret void
}
