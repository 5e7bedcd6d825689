//! Which special inputs a kernel enables, and how they reach its callees.

use wavec::Compiler;
use wavec::abi::Description;
use wavec::emulator::Launch;

use crate::harness::{ALL, buffer, compile, launch, options};
use crate::oracle::tool;

const DECLARATIONS: &str = "
    declare i32 @llvm.amdgcn.workitem.id.x()
    declare i32 @llvm.amdgcn.workitem.id.z()
    declare i32 @llvm.amdgcn.workgroup.id.x()
    declare i32 @llvm.amdgcn.workgroup.id.z()
    declare i64 @llvm.amdgcn.dispatch.id()
    declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()";

/// A kernel that stores, at its z id, what `leaf` gives two calls down.
fn through_calls(leaf: &str, kernel_attributes: &str) -> String {
    format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         define internal i32 @leaf() noinline {{ {leaf} }}
         define internal i32 @middle() noinline {{
           %value = call i32 @leaf()
           %more = add i32 %value, 100
           ret i32 %more
         }}
         define amdgpu_kernel void @k(ptr addrspace(1) %out) {kernel_attributes} {{
           %value = call i32 @middle()
           %z = call i32 @llvm.amdgcn.workitem.id.z()
           %to = getelementptr i32, ptr addrspace(1) %out, i32 %z
           store i32 %value, ptr addrspace(1) %to
           ret void
         }}{DECLARATIONS}"
    )
}

fn inputs(object: &[u8]) -> Vec<(String, String)> {
    let kernel = Description::of_code_object(object).unwrap().kernels.remove(0);
    kernel.inputs.into_iter().map(|input| (input.name, input.place)).collect()
}

#[test]
fn z_alone_keeps_its_field_through_two_calls() {
    let ir = through_calls("%z = call i32 @llvm.amdgcn.workitem.id.z()\n ret i32 %z", "");
    for processor in ALL {
        let (mut out, mut launch) = ([0; 5], Launch::new([1; 3], [3, 2, 5]));
        launch.strict = true;
        compile(&ir, &options(processor)).run(&launch, &mut [buffer(&mut out)]);
        assert_eq!(out, [100, 101, 102, 103, 104], "on {processor}");
    }
}

#[test]
fn the_dispatch_packet_reaches_a_callee() {
    let leaf = "%packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
                %at = getelementptr i8, ptr addrspace(4) %packet, i64 6
                %size = load i16, ptr addrspace(4) %at
                %wide = zext i16 %size to i32
                ret i32 %wide";
    for processor in ALL {
        let mut out = [0];
        compile(&through_calls(leaf, ""), &options(processor))
            .run(&Launch::new([1; 3], [2, 7, 1]), &mut [buffer(&mut out)]);
        assert_eq!(out, [107], "on {processor}");
    }
}

#[test]
fn each_input_has_its_own_size_and_only_those_in_use_are_enabled() {
    let leaf = "%id = call i64 @llvm.amdgcn.dispatch.id()\n %low = trunc i64 %id to i32\n ret i32 %low";
    let found = inputs(&Compiler::new().compile(through_calls(leaf, ""), &options("gfx900")).unwrap().bytes);
    let expected = [
        ("private_segment_buffer", "s[0:3]"),
        ("kernarg_segment_ptr", "s[4:5]"),
        ("dispatch_id", "s[6:7]"),
        ("workgroup_id_x", "s8"),
        ("private_segment_wave_offset", "s9"),
        ("workitem_id_x", "v0"),
        ("workitem_id_y", "v1"),
        ("workitem_id_z", "v2"),
    ];
    assert_eq!(found, expected.map(|(name, place)| (name.to_owned(), place.to_owned())));
}

#[test]
fn a_caller_may_lack_what_its_callee_is_declared_to_take() {
    let ir = "declare hidden void @anything()
              define hidden void @bare() #0 {
                call void @anything()
                ret void
              }
              attributes #0 = { \"amdgpu-no-workitem-id-x\" \"amdgpu-no-workitem-id-y\" \"amdgpu-no-workitem-id-z\"
                                \"amdgpu-no-dispatch-ptr\" }";
    let mut options = options("gfx1100");
    options.describe = true;
    let description = Compiler::new().compile(ir, &options).unwrap().description.unwrap();
    let bare = description.functions.iter().find(|function| function.name == "bare").unwrap();
    let names: Vec<&str> = bare.inputs.iter().map(|input| &*input.name).collect();
    assert!(
        names.contains(&"queue_ptr") && !names.contains(&"dispatch_ptr") && !names.contains(&"workitem_id_x"),
        "{names:?}"
    );
}

#[test]
fn a_kernel_has_the_x_ids_whatever_its_attributes_say() {
    let leaf = "%item = call i32 @llvm.amdgcn.workitem.id.x()
                %group = call i32 @llvm.amdgcn.workgroup.id.x()
                %sum = add i32 %item, %group
                ret i32 %sum";
    let ir = through_calls(leaf, "\"amdgpu-no-workitem-id-x\" \"amdgpu-no-workgroup-id-x\" \"amdgpu-no-cluster-id-x\"");
    for processor in ALL {
        let mut out = [0];
        compile(&ir, &options(processor)).run(&launch(1, 1), &mut [buffer(&mut out)]);
        assert_eq!(out, [100], "on {processor}");
    }
}

#[test]
fn no_input_is_enabled_that_llvm_leaves_off() {
    let ir = through_calls("%z = call i32 @llvm.amdgcn.workgroup.id.z()\n ret i32 %z", "");
    for processor in ["gfx900", "gfx942", "gfx1201"] {
        let mcpu = format!("-mcpu={processor}");
        let Some(inferred) = tool("opt-22", &[&mcpu, "-passes=amdgpu-attributor", "-S"], ir.as_bytes()) else { return };
        let Some(theirs) = tool("llc-22", &[&mcpu, "-filetype=obj"], &inferred) else { return };
        let (ours, theirs) =
            (inputs(&Compiler::new().compile(&inferred, &options(processor)).unwrap().bytes), inputs(&theirs));
        assert!(
            ours.iter().all(|(name, _)| theirs.iter().any(|other| other.0 == *name)),
            "{ours:?} against {theirs:?}"
        );
    }
}
