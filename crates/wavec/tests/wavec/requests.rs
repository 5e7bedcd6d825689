//! What the input or the options ask for is done, refused by name, or at least warned of.

use wavec::abi::Description;
use wavec::{Compiler, KernargLayout, Options, OutputKind};

use crate::harness::{ALL, BOTH, buffer, check, compile, launch, options};
use crate::oracle::tool;

#[track_caller]
fn assembly(ir: impl AsRef<[u8]>, processor: &str) -> String {
    let mut options = options(processor);
    options.output = OutputKind::Assembly;
    String::from_utf8(Compiler::new().compile(ir, &options).unwrap_or_else(|error| panic!("{error:#}")).bytes).unwrap()
}

#[track_caller]
fn assert_refused(ir: impl AsRef<[u8]>, processor: &str, words: &str) {
    let error = Compiler::new().compile(ir, &options(processor)).unwrap_err();
    assert!(error.message().contains(words), "{error}");
}

fn warnings(ir: &str, options: &Options) -> Vec<String> {
    Compiler::new().compile(ir, options).unwrap().warnings.iter().map(ToString::to_string).collect()
}

fn features(list: &str) -> String {
    format!("\"target-features\"=\"{list}\"")
}

fn empty_kernels(first: &str, second: &str) -> String {
    format!(
        "define amdgpu_kernel void @a() {first} {{ ret void }}\ndefine amdgpu_kernel void @b() {second} {{ ret void }}"
    )
}

/// A kernel whose callee has this body. Each lane gets 16 bytes at `%to` and at `%from`.
fn through_callee(body: &str, of_kernel: &str, of_callee: &str) -> String {
    format!(
        "define internal void @f(ptr addrspace(1) noalias %to, ptr addrspace(1) noalias %from) {of_callee} {{
           {body}
           ret void
         }}
         define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {of_kernel} {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %to = getelementptr [16 x i8], ptr addrspace(1) %out, i32 %id
           %from = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %id
           call void @f(ptr addrspace(1) %to, ptr addrspace(1) %from)
           ret void
         }}"
    )
}

/// The module and processor for each way to give a feature to `body`.
fn ways_to_ask(body: &str, processor: &str, feature: &str) -> Vec<(String, String)> {
    let asked = features(feature);
    let elsewhere = format!("{asked} \"target-cpu\"=\"gfx906\"");
    let attributes = [(&*asked, ""), (&*asked, "noinline"), ("", &*asked), (&*elsewhere, "")];
    let first = "define amdgpu_kernel void @first() { ret void }\n";
    let mut ways: Vec<_> = attributes
        .into_iter()
        .map(|(kernel, callee)| (first.to_owned() + &through_callee(body, kernel, callee), processor.to_owned()))
        .collect();
    ways.push((through_callee(body, "", ""), format!("{processor} {feature}")));
    ways
}

#[test]
fn packed_float_math_can_be_switched_off() {
    let body = "%x = load <4 x float>, ptr addrspace(1) %from
                %y = fmul <4 x float> %x, %x
                %z = call <4 x float> @llvm.fma(<4 x float> %x, <4 x float> %y, <4 x float> %x)
                %w = fsub <4 x float> %z, %y
                store <4 x float> %w, ptr addrspace(1) %to";
    let plain = through_callee(body, "", "");
    for processor in ["gfx90a", "gfx942", "gfx950"] {
        assert!(assembly(&plain, processor).contains("v_pk_fma_f32"));
        for (ir, processor) in ways_to_ask(body, processor, "-packed-fp32-ops") {
            let text = assembly(&ir, &processor);
            assert!(!["add", "mul", "fma"].iter().any(|op| text.contains(&format!("v_pk_{op}_f32"))), "{ir}\n{text}");
        }
    }
    check(&["gfx950 -packed-fp32-ops"], &plain, 1, &[1f32, 2.0, 3.0, 4.0], &[1f32, 6.0, 21.0, 52.0]);
    let overridden = through_callee(body, &features("-packed-fp32-ops"), "");
    assert!(assembly(overridden, "gfx950 +packed-fp32-ops").contains("v_pk_fma_f32"));
}

#[test]
fn misaligned_accesses_can_be_switched_off() {
    // One wide access that must be split, and two narrow ones that must not be merged.
    let body = "%x = load i64, ptr addrspace(1) %from, align 1
                store i64 %x, ptr addrspace(1) %to, align 1
                %from.8 = getelementptr i8, ptr addrspace(1) %from, i32 8
                %from.9 = getelementptr i8, ptr addrspace(1) %from, i32 9
                %to.8 = getelementptr i8, ptr addrspace(1) %to, i32 8
                %to.9 = getelementptr i8, ptr addrspace(1) %to, i32 9
                %a = load i8, ptr addrspace(1) %from.8
                %b = load i8, ptr addrspace(1) %from.9
                store i8 %b, ptr addrspace(1) %to.8
                store i8 %a, ptr addrspace(1) %to.9";
    let only_bytes = |text: String| {
        let mut mnemonics =
            text.split_whitespace().filter(|word| word.starts_with("global_load") || word.starts_with("global_store"));
        mnemonics.all(|word| word.contains("byte") || word.ends_with('8'))
    };
    let plain = through_callee(body, "", "");
    for processor in BOTH {
        assert!(!only_bytes(assembly(&plain, processor)));
        for (ir, processor) in ways_to_ask(body, processor, "-unaligned-access-mode") {
            assert!(only_bytes(assembly(&ir, &processor)), "{processor}: {ir}");
        }
    }
    let input: Vec<u8> = (0..10).collect();
    check(&["gfx942 -unaligned-access-mode"], &plain, 1, &input, &[0u8, 1, 2, 3, 4, 5, 6, 7, 9, 8]);
}

#[test]
fn a_trap_needs_no_handler_if_there_is_none() {
    let ir = "define amdgpu_kernel void @k() { call void @llvm.debugtrap()\n call void @llvm.trap()\n unreachable }";
    assert!(assembly(ir, "gfx942").contains("s_trap"));
    assert!(!assembly(ir, "gfx942 -trap-handler").contains("s_trap"));
}

#[test]
fn any_function_may_choose_the_objects_settings() {
    let generic = features("-sramecc") + " \"target-cpu\"=\"generic\"";
    assert!(assembly(empty_kernels("", &features("+xnack")), "gfx942").contains("gfx942:xnack+"));
    assert!(assembly(empty_kernels(&features("+xnack"), &generic), "gfx942").contains("gfx942:sramecc-:xnack+"));
    assert!(assembly(through_callee("", "", &features("-xnack")), "gfx942").contains("gfx942:xnack-"));

    let torn = empty_kernels(&features("-xnack"), &features("+xnack"));
    assert_refused(&torn, "gfx942", "'b' has +xnack and 'a' has -xnack");
    assert!(assembly(&torn, "gfx942 -xnack").contains("gfx942:xnack-"));
    assert!(warnings(&torn, &options("gfx942:xnack-"))[0].contains("gives way to the target id"));
    assert_refused(empty_kernels("", ""), "gfx942:xnack- +xnack", "disagree about xnack");
}

#[test]
fn a_shared_callee_is_right_for_a_kernel_that_spans_two_cus() {
    let module = |first: &str, second: &str| {
        let callee = "define void @f() { fence syncscope(\"workgroup\") acquire\n ret void }\n";
        assembly(callee.to_owned() + &empty_kernels(first, second), "gfx1100")
    };
    let cu_mode = features("+cumode");
    assert!(!module(&cu_mode, &cu_mode).contains("buffer_gl0_inv"));
    assert!(module(&cu_mode, "").contains("buffer_gl0_inv"));
}

#[test]
fn a_feature_that_cannot_be_obeyed_is_refused_on_any_function() {
    for feature in ["+tgsplit", "-dpp", "-mai-insts", "+wavefrontsize16", "+architected-sgprs"] {
        assert_refused(through_callee("", "", &features(feature)), "gfx942", feature);
    }
    // Some front ends list every feature, with a minus if the processor lacks it.
    let restated = features("-mai-insts,-sdwa,-tgsplit,-wavefrontsize16,-xnack,+packed-tid,-promote-alloca");
    assert_eq!(warnings(&empty_kernels("", &restated), &options("gfx1100")), [""; 0]);
}

#[test]
fn requests_with_no_effect_are_warned_of_once() {
    let (plain, typo) = (empty_kernels("", ""), features("+wavefrontsize46"));
    let unknown = "feature '+wavefrontsize46' is ignored: it is unknown";
    assert_eq!(warnings(&plain, &options("gfx1100 +wavefrontsize46")), [unknown]);
    assert_eq!(warnings(&empty_kernels(&typo, &typo), &options("gfx1100")), [format!("<input>:1:27: {unknown}")]);

    let mut others = options("gfx1100");
    (others.code_object_version, others.kernarg_layout) = (Some(4), KernargLayout::Clover);
    let versioned = plain + "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}";
    assert_eq!(warnings(&versioned, &others).len(), 2);

    let wave64 = features("+wavefrontsize64");
    for (ir, words) in [
        (empty_kernels("", &features("+xnack")), "no such setting"),
        (empty_kernels("", "section \".hot\""), "section"),
        (empty_kernels("", "\"amdgpu-flat-work-group-size\"=\"1,2048\""), "within 1 to 1024"),
        (empty_kernels("", &format!("{wave64} \"target-cpu\"=\"gfx90a\"")), "wave64 was asked for on gfx90a"),
        (through_callee("", "", &wave64), "'f' asks for wave64"),
        (through_callee("call void asm \"\", \"~{v1}\"()", "\"amdgpu-num-sgpr\"=\"8\"", "noinline"), "allows 8"),
        (" \n".into(), "`<input>` is empty"),
    ] {
        let found = warnings(&ir, &options("gfx1100"));
        assert!(found.len() == 1 && found[0].contains(words), "{found:?}");
    }

    let many: Vec<String> = (0..25).map(|index| format!("+x{index}")).collect();
    let found = warnings(&empty_kernels("", ""), &options(&format!("gfx1100 {}", many.join(","))));
    assert_eq!(found[20..], ["5 more warnings are left out"]);
}

#[test]
fn a_data_layout_must_not_contradict_ours() {
    let module = |layout: &str| format!("target datalayout = \"{layout}\"\n{}", empty_kernels("", ""));
    for entry in
        ["i128:128", "i64:32", "p:32:32", "p3:64:64", "p1:64:32", "p1:64:64:64:32", "f64:32", "v96:32", "a:64", "E"]
    {
        let ir = module(&format!("{entry}-A5"));
        assert_refused(&ir, "gfx942", &format!("`{entry}`"));
        if let Some(bitcode) = tool("llvm-as-22", &[], ir.as_bytes()) {
            assert_refused(bitcode, "gfx942", &format!("`{entry}`"));
        }
    }
    assert_refused(module("i64:sixty"), "gfx942", "`i64:sixty`");
    let newest =
        "e-m:e-p:64:64-p3:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-i64:64";
    for layout in ["", "A5", newest, "i1:8:32-i128:64-f80:128-v24:32-v96:128-v2048:2048-a:0:64-n32:64-S32-G1-ni:7"] {
        assert_eq!(assembly(module(layout), "gfx942"), assembly(empty_kernels("", ""), "gfx942"));
    }
}

#[test]
fn a_misspelt_system_is_refused() {
    assert_refused("target triple = \"amdgcn-amd-amdhas\"", "gfx942", "`amdhas`");
}

#[test]
fn an_alias_has_the_address_of_its_target() {
    let ir = "@twin = alias i32 (), ptr @get
              @again = weak alias void (ptr addrspace(1)), ptr @k
              define internal i32 @get() { ret i32 7 }
              define amdgpu_kernel void @k(ptr addrspace(1) %out) {
                %x = call i32 @twin()
                store i32 %x, ptr addrspace(1) %out
                ret void
              }";
    for output in [OutputKind::CodeObject, OutputKind::Relocatable] {
        let mut options = options("gfx1100");
        (options.output, options.describe) = (output, true);
        let (mut out, mut by_alias) = ([0u32], launch(1, 1));
        by_alias.kernel = Some("again".into());
        compile(ir, &options).run(&by_alias, &mut [buffer(&mut out)]);
        assert_eq!(out, [7]);

        let compiled = Compiler::new().compile(ir, &options).unwrap();
        for description in [Description::of_code_object(&compiled.bytes).unwrap(), compiled.description.unwrap()] {
            assert_eq!(description.kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>(), ["k", "again"]);
        }
        let text = assembly(ir, "gfx1100");
        let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-filetype=obj"];
        let Some(assembled) = tool("llvm-mc-22", &flags, text.as_bytes()) else { continue };
        for object in [compiled.bytes, assembled] {
            let address = |name| address_of(&object, name);
            assert_eq!([address("twin"), address("again")], [address("get"), address("k")]);
        }
    }
    assert_refused(
        "@a = alias i8, getelementptr (i8, ptr @f, i64 4)\ndefine void @f() { ret void }",
        "gfx942",
        "inside",
    );
}

fn address_of(object: &[u8], name: &str) -> Option<u64> {
    let table = String::from_utf8(tool("llvm-nm-22", &["-"], object)?).unwrap();
    let line = table.lines().find(|line| line.ends_with(&format!(" {name}"))).unwrap_or_else(|| panic!("{table}"));
    Some(u64::from_str_radix(&line[..16], 16).unwrap())
}

#[test]
fn a_function_lies_at_its_alignment() {
    let ir = "define void @first() { ret void }\ndefine void @f() align 2048 { ret void }";
    let mut options = options("gfx942");
    options.output = OutputKind::CodeObject;
    for input in [Some(ir.into()), tool("llvm-as-22", &[], ir.as_bytes())].into_iter().flatten() {
        let object = Compiler::new().compile(input, &options).unwrap().bytes;
        assert!(address_of(&object, "f").is_none_or(|address| address.is_multiple_of(2048)));
    }
    assert_refused(ir.replace("2048", "8192"), "gfx942", "limit of 4096");
}

#[test]
fn a_split_fmuladd_rounds_twice() {
    let body = "%x = load float, ptr addrspace(1) %from
                %y = call float @llvm.fmuladd(float %x, float %x, float -1.0)
                store float %y, ptr addrspace(1) %to";
    let x = 1.0 + 2f32.powi(-12);
    assert_ne!(x * x - 1.0, x.mul_add(x, -1.0));
    for processor in ALL {
        let (mut options, mut out) = (options(processor), [0f32]);
        options.split_fmuladd = true;
        compile(&through_callee(body, "", ""), &options).run(&launch(1, 1), &mut [buffer(&mut out), buffer(&mut [x])]);
        assert_eq!(out, [x * x - 1.0], "{processor}");
    }
}
