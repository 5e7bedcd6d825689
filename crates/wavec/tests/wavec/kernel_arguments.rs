//! Where a kernel's arguments lie, at the places where compilers have slipped.

use wavec::abi::Kernel;
use wavec::emulator::{Argument, Place};
use wavec::{Compiler, KernargLayout};

use crate::harness::{ALL, BOTH, buffer, compile, launch, options, value};

fn kernel(triple: &str, layout: KernargLayout, params: &str) -> Kernel {
    let mut options = options("gfx942");
    (options.triple, options.kernarg_layout, options.describe) = (Some(triple.into()), layout, true);
    let ir = format!("define amdgpu_kernel void @k({params}) \"amdgpu-no-implicitarg-ptr\" {{ ret void }}");
    Compiler::new().compile(ir, &options).unwrap().description.unwrap().kernels.remove(0)
}

fn offsets(triple: &str, layout: KernargLayout, params: &str) -> Vec<u32> {
    kernel(triple, layout, params).arguments.iter().filter(|it| !it.is_hidden()).map(|it| it.offset).collect()
}

const HSA: &str = "amdgcn-amd-amdhsa";
const MESA: &str = "amdgcn-mesa-mesa3d";
const NO_OS: &str = "amdgcn--";

#[test]
fn a_zero_size_argument_keeps_its_index_and_aligns_the_next() {
    assert_eq!(offsets(HSA, KernargLayout::Llvm, "i8, {}, i8, [0 x i64], i8"), [0, 1, 1, 8, 8]);
    let ir = "define amdgpu_kernel void @k(i8 %a, [0 x i64] %none, i8 %b, ptr addrspace(1) %out) {
                store i8 %b, ptr addrspace(1) %out
                ret void
              }";
    let mut out = [0u8];
    compile(ir, &options("gfx1100"))
        .run(&launch(1, 1), &mut [value(1u8), Argument::value([]), value(2u8), buffer(&mut out)]);
    assert_eq!(out, [2]);
}

#[test]
fn the_base_is_added_after_aligning_and_counts_in_the_size() {
    assert_eq!(offsets(NO_OS, KernargLayout::Llvm, "i64, <4 x i32>"), [36, 52]);
    assert_eq!(kernel(NO_OS, KernargLayout::Llvm, "i64, i8").kernarg_size, 48);
    let ir = "target triple = \"amdgcn--\"
              define amdgpu_kernel void @k(i64 %wide, ptr addrspace(1) %out) {
                %groups = call i32 @llvm.r600.read.ngroups.y()
                %more = zext i32 %groups to i64
                %sum = add i64 %wide, %more
                store i64 %sum, ptr addrspace(1) %out
                ret void
              }
              declare i32 @llvm.r600.read.ngroups.y()";
    for processor in ALL {
        let mut out = [0u64];
        let (segment, groups) = (Argument::kernarg_pointer().at(Place::Sgpr(0)), value(5u32).at(Place::Kernarg(4)));
        let mut arguments =
            [segment, groups, value(7u64 << 40).at(Place::Kernarg(36)), buffer(&mut out).at(Place::Kernarg(44))];
        compile(ir, &options(processor)).run(&launch(1, 1), &mut arguments);
        drop(arguments);
        assert_eq!(out, [(7 << 40) + 5], "on {processor}");
    }
}

#[test]
fn a_spir_kernel_is_laid_out_whole_too() {
    let ir = "define spir_kernel void @k(<4 x i8> %bytes, {i8, i64} %pair, i16 %last) { ret void }";
    let object = Compiler::new().compile(ir, &options("gfx1100")).unwrap().bytes;
    let kernel = wavec::abi::Description::of_code_object(&object).unwrap().kernels.remove(0);
    assert_eq!(kernel.arguments.iter().map(|it| (it.offset, it.size)).collect::<Vec<_>>(), [(0, 4), (8, 16), (24, 2)]);
}

#[test]
fn only_the_clover_layout_widens_extended_arguments_and_only_outside_hsa() {
    let params = "i8 signext, i8 zeroext, i16 signext, i32";
    assert_eq!(offsets(MESA, KernargLayout::Llvm, params), [0, 1, 2, 4]);
    assert_eq!(offsets(HSA, KernargLayout::Clover, params), [0, 1, 2, 4]);
    assert_eq!(offsets(MESA, KernargLayout::Clover, params), [0, 4, 8, 12]);
    assert_eq!(offsets(NO_OS, KernargLayout::Clover, params), [36, 40, 44, 48]);
    assert_eq!(offsets(MESA, KernargLayout::Clover, "i8, i8 zeroext, i8, i64 signext, i8"), [0, 1, 5, 8, 16]);
}

#[test]
fn the_segment_is_as_aligned_as_its_most_aligned_argument() {
    assert_eq!(kernel(HSA, KernargLayout::Llvm, "i8").kernarg_align, 4);
    assert_eq!(kernel(HSA, KernargLayout::Llvm, "i8, <16 x i32>").kernarg_align, 64);
}

#[test]
fn misaligned_arguments_are_read_where_they_lie() {
    for in_reg in ["", "inreg"] {
        let ir = format!(
            "define amdgpu_kernel void @k(i8 {in_reg} %a, <{{i32, i64}}> {in_reg} %packed, [3 x i16] {in_reg} %shorts, ptr addrspace(1) %out) {{
               store <{{i32, i64}}> %packed, ptr addrspace(1) %out
               %rest = getelementptr i8, ptr addrspace(1) %out, i32 12
               store [3 x i16] %shorts, ptr addrspace(1) %rest
               ret void
             }}"
        );
        let bytes: Vec<u8> = (1..=18).collect();
        for processor in BOTH {
            let mut out = [0u8; 18];
            let (packed, shorts) = (Argument::value(&bytes[..12]), Argument::value(&bytes[12..]));
            compile(&ir, &options(processor))
                .run(&launch(1, 1), &mut [value(0xffu8), packed, shorts, buffer(&mut out)]);
            assert_eq!(out[..], bytes, "{in_reg} on {processor}");
        }
    }
}

#[test]
fn the_launch_sizes_are_preloaded_after_arguments_that_all_are() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) inreg %out) {
                %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
                %at = getelementptr i8, ptr addrspace(4) %hidden, i64 12
                %size = load i16, ptr addrspace(4) %at
                store i16 %size, ptr addrspace(1) %out
                ret void
              }
              declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()";
    let mut options = options("gfx942");
    options.describe = true;
    let kernel = Compiler::new().compile(ir, &options).unwrap().description.unwrap().kernels.remove(0);
    assert!(kernel.inputs.iter().any(|input| (&*input.name, &*input.place) == ("kernarg bytes 0 to 23", "s[2:7]")));
    let mut out = [0u16];
    compile(ir, &options).run(&launch(1, 37), &mut [buffer(&mut out)]);
    assert_eq!(out, [37]);
}

#[test]
fn a_byref_argument_is_listed_as_what_it_refers_to() {
    let kernel = kernel(
        HSA,
        KernargLayout::Llvm,
        "ptr addrspace(4) byref(ptr addrspace(1)), ptr addrspace(4) byref(i16) align 32",
    );
    let listed: Vec<_> = kernel.arguments.iter().map(|it| (it.offset, it.size, &*it.kind)).collect();
    assert_eq!(listed, [(0, 8, "global_buffer"), (32, 2, "by_value")]);
}

#[test]
fn only_an_lds_pointer_that_is_passed_by_value_asks_for_the_dynamic_size() {
    let lists_size = |param: &str| {
        let ir = format!(
            "define amdgpu_kernel void @k({param}, ptr addrspace(1) %out) {{
               %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
               store ptr addrspace(4) %hidden, ptr addrspace(1) %out
               ret void
             }}"
        );
        let mut options = options("gfx942");
        options.describe = true;
        let kernel = Compiler::new().compile(ir, &options).unwrap().description.unwrap().kernels.remove(0);
        kernel.arguments.iter().any(|argument| argument.kind == "hidden_dynamic_lds_size")
    };
    assert_eq!(["ptr addrspace(3) %a", "ptr addrspace(4) byref(ptr addrspace(3)) %a"].map(lists_size), [true, false]);
}
