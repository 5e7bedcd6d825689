//! What a kernel is given at its start.

use crate::harness::{ALL, BOTH, buffer, check, compile, launch, options, value};

#[test]
fn each_work_item_has_its_id() {
    let ir = "
        define amdgpu_kernel void @reverse(ptr addrspace(1) %out, ptr addrspace(1) %in) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %opposite = sub i32 69, %id
          %from = getelementptr i32, ptr addrspace(1) %in, i32 %opposite
          %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
          %number = load i32, ptr addrspace(1) %from
          store i32 %number, ptr addrspace(1) %to
          ret void
        }
        declare i32 @llvm.amdgcn.workitem.id.x()";
    check(ALL, ir, 70, &Vec::from_iter(0..70), &Vec::from_iter((0..70).rev()));
}

#[test]
fn each_workgroup_has_its_id_and_the_arguments() {
    let ir = "
        define amdgpu_kernel void @scale(ptr addrspace(1) %out, float %factor) {
          %id = call i32 @llvm.amdgcn.workgroup.id.x()
          %real = uitofp i32 %id to float
          %product = fmul float %real, %factor
          %to = getelementptr float, ptr addrspace(1) %out, i32 %id
          store float %product, ptr addrspace(1) %to
          ret void
        }
        declare i32 @llvm.amdgcn.workgroup.id.x()";
    for processor in BOTH {
        let mut out = [-1f32; 3];
        let report = compile(ir, &options(processor)).run(&launch(3, 1), &mut [buffer(&mut out), value(1.5f32)]);
        assert_eq!((out, report.waves), ([0.0, 1.5, 3.0], 3), "on {processor}");
    }
}
