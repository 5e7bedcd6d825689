//! Entry points outside HSA: their registers, their scratch and their config.

use wavec::Compiler;
use wavec::emulator::{Argument, Place, ShaderResults};

use crate::harness::{ALL, buffer, compile, launch, options, value};

const MESA: &str = "target triple = \"amdgcn-mesa-mesa3d\"\n";

fn run(ir: &str, processor: &str, arguments: &mut [Argument]) -> ShaderResults {
    compile(ir, &options(processor)).run(&launch(1, 1), arguments).shader.unwrap()
}

fn config(results: &ShaderResults, key: u32) -> u32 {
    results.config.iter().find(|pair| pair.0 == key).unwrap_or_else(|| panic!("no {key:#x}")).1
}

fn sgpr(number: u8, bits: u32) -> Argument<'static> {
    value(bits).at(Place::Sgpr(number.into()))
}

fn vgpr(number: u8, bits: u32) -> Argument<'static> {
    value(bits).at(Place::Vgpr(number.into()))
}

#[test]
fn arguments_and_results_take_registers_by_bank_with_no_alignment() {
    let shader = "define amdgpu_vs {float, i64, i32} @main(i32 inreg %a, i64 inreg %b, float %c, i32 %d) {
                    %bits = bitcast i32 %d to float
                    %r0 = insertvalue {float, i64, i32} poison, float %bits, 0
                    %r1 = insertvalue {float, i64, i32} %r0, i64 %b, 1
                    %r2 = insertvalue {float, i64, i32} %r1, i32 %a, 2
                    ret {float, i64, i32} %r2
                  }";
    for (triple, first) in [(MESA, 2), ("target triple = \"amdgcn--\"\n", 0)] {
        for processor in ALL {
            let mut arguments = [sgpr(first, 1), sgpr(first + 1, 2), sgpr(first + 2, 3), vgpr(1, 4)];
            let results = run(&format!("{triple}{shader}"), processor, &mut arguments);
            assert_eq!(
                (&results.sgprs[..3], results.vgprs[0][0]),
                (&[Some(2), Some(3), Some(1)][..], Some(4)),
                "on {processor}"
            );
        }
    }
}

/// Reads the sixth dword behind the implicit buffer pointer, and adds `%key`, by way of the stack or not.
fn reading_table(stage: &str, with_stack: bool) -> String {
    let stack = "%slots = alloca [40 x i32], addrspace(5)
                 %slot = getelementptr i32, ptr addrspace(5) %slots, i32 %key
                 store volatile i32 %key, ptr addrspace(5) %slot";
    format!(
        "{MESA}define amdgpu_{stage} i32 @main(i32 inreg %key) {{
           {}
           %table = call ptr addrspace(4) @llvm.amdgcn.implicit.buffer.ptr()
           %at = getelementptr i32, ptr addrspace(4) %table, i64 5
           %entry = load volatile i32, ptr addrspace(4) %at
           %sum = add i32 %entry, %key
           ret i32 %sum
         }}
         declare ptr addrspace(4) @llvm.amdgcn.implicit.buffer.ptr()",
        if with_stack { stack } else { "" }
    )
}

#[test]
fn the_implicit_buffer_pointer_survives_with_and_without_a_stack() {
    const TABLE: u64 = 0x12_0000_0000;
    for processor in ALL {
        for (stage, with_stack) in [("cs", false), ("cs", true), ("ps", false), ("ps", true)] {
            let mut table = [0, 0x34, 0, 0, 0, 70u32];
            let (table, pointer) = (buffer(&mut table).at(Place::Address(TABLE)), value(TABLE).at(Place::Sgpr(0)));
            let results =
                run(&reading_table(stage, with_stack), processor, &mut [table, pointer, sgpr(2, 7), sgpr(3, 0x400)]);
            assert_eq!(results.sgprs[0], Some(77), "{stage} on {processor}");
            assert_eq!(config(&results, if stage == "cs" { 0xb860 } else { 0x286e8 }) != 0, with_stack);
            if with_stack && ["gfx900", "gfx90a", "gfx1030"].contains(processor) {
                let base = if stage == "cs" { TABLE } else { 0x34 << 32 };
                assert_eq!(results.scratch_address, Some(base + 0x400), "{stage} on {processor}");
            }
        }
    }
}

#[test]
fn unused_pixel_inputs_take_no_registers_and_some_weights_are_always_on() {
    let shader = |used: &str, attributes: &str| {
        format!(
            "{MESA}define amdgpu_ps float @main(<2 x float> %i0, <2 x float> %i1, <2 x float> %i2, <3 x float> %i3,
                 <2 x float> %i4, <2 x float> %i5, <2 x float> %i6, float %i7, float %x, float %y) {attributes} {{
               ret float {used}
             }}"
        )
    };
    for (attributes, register, masks) in [("", 2, [0x201, 0x201]), ("\"InitialPSInputAddr\"=\"10\"", 5, [0x200, 0x20a])]
    {
        let results = run(&shader("%y", attributes), "gfx1100", &mut [vgpr(register, 9)]);
        assert_eq!((results.vgprs[0][0], [0x286cc, 0x286d0].map(|key| config(&results, key))), (Some(9), masks));
    }
}

#[test]
fn an_input_or_convention_that_the_os_lacks_is_refused() {
    let refusal = |triple: &str, convention: &str, input: &str| {
        let ir = format!(
            "target triple = \"{triple}\"
             define {convention} void @main() {{
               %p = call ptr addrspace(4) @llvm.amdgcn.{input}.ptr()
               %v = load volatile i32, ptr addrspace(4) %p
               ret void
             }}
             declare ptr addrspace(4) @llvm.amdgcn.{input}.ptr()"
        );
        let error = Compiler::new().compile(ir, &options("gfx1100")).unwrap_err();
        (error.location().unwrap().line, error.message().split(':').next().unwrap().to_owned())
    };
    let (non_hsa, hsa_only) = ("non-hsa intrinsic with hsa target", "unsupported hsa intrinsic without hsa target");
    assert_eq!(refusal("amdgcn-amd-amdhsa", "amdgpu_kernel", "implicit.buffer"), (3, non_hsa.into()));
    assert_eq!(refusal("amdgcn-mesa-mesa3d", "amdgpu_kernel", "implicit.buffer"), (3, non_hsa.into()));
    assert_eq!(refusal("amdgcn-mesa-mesa3d", "amdgpu_cs", "dispatch"), (3, hsa_only.into()));
    assert_eq!(refusal("amdgcn--", "amdgpu_kernel", "queue"), (3, hsa_only.into()));
    assert_eq!(
        refusal("amdgcn-amd-amdhsa", "amdgpu_cs", "queue"),
        (2, "unsupported non-compute shaders with HSA".into())
    );
}

#[test]
fn a_compute_shader_enables_the_workgroup_ids_that_gfx12_keeps_for_it() {
    let ir = format!(
        "{MESA}define amdgpu_cs void @main() \"amdgpu-no-workgroup-id-z\" \"amdgpu-no-cluster-id-z\" {{ ret void }}"
    );
    assert_eq!(
        ["gfx1100", "gfx1201"].map(|processor| config(&run(&ir, processor, &mut []), 0xb84c) >> 7 & 7),
        [0, 0b011]
    );
}

#[test]
fn the_graphics_convention_passes_every_i1_on_the_stack() {
    let mut options = options("gfx1100");
    options.describe = true;
    let ir = format!("{MESA}define amdgpu_gfx void @f(i1, i1 signext, i1 inreg zeroext, i8) {{ ret void }}");
    let function = Compiler::new().compile(ir, &options).unwrap().description.unwrap().functions.remove(0);
    let places: Vec<&str> = function.parameters.iter().map(|parameter| &*parameter.places[0]).collect();
    assert_eq!(places, ["stack+0", "stack+4", "stack+8", "v0"]);
}
