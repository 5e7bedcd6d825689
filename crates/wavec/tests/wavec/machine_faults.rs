//! Inputs that scheduling, register allocation or the passes after them once got wrong.

use wavec::Compiler;

use crate::harness::{ALL, check, options, run_shader};
use crate::waves::{each_lane, inputs, per_lane};

/// `amdgpu_gfx` does not preserve s34, which is otherwise the base pointer.
#[test]
fn an_over_aligned_frame_survives_a_call_of_amdgpu_gfx() {
    let ir = r#"target triple = "amdgcn-mesa-mesa3d"
        define internal amdgpu_gfx void @clobbers() noinline {
          call void asm sideeffect "s_mov_b32 s34, -16", "~{s34}"()
          ret void
        }
        define internal amdgpu_gfx i32 @aligned([33 x i32] %many) noinline {
          %slot = alloca i32, align 64, addrspace(5)
          %n = extractvalue [33 x i32] %many, 32
          store volatile i32 %n, ptr addrspace(5) %slot
          call amdgpu_gfx void @clobbers()
          %r = load volatile i32, ptr addrspace(5) %slot
          ret i32 %r
        }
        define amdgpu_cs void @main(ptr addrspace(1) inreg %out) {
          %once = insertvalue [33 x i32] zeroinitializer, i32 7, 32
          %a = call amdgpu_gfx i32 @aligned([33 x i32] %once)
          %again = insertvalue [33 x i32] zeroinitializer, i32 %a, 32
          %r = call amdgpu_gfx i32 @aligned([33 x i32] %again)
          store i32 %r, ptr addrspace(1) %out
          ret void
        }"#;
    for processor in ALL {
        assert_eq!(run_shader(ir, processor), [7], "on {processor}");
    }
}

#[test]
fn a_kernel_keeps_its_scratch_resource_from_inline_assembly() {
    let x = inputs();
    let statements = [
        r#"call i32 asm sideeffect "s_mov_b64 s[0:1], 0\0As_mov_b32 $0, 5", "=s,~{s[0:1]}"()"#,
        r#"call i32 asm sideeffect "s_mov_b32 s1, 5", "={s1}"()"#,
        r#"call i32 asm sideeffect "s_mov_b32 $0, s1", "=s,{s1}"(i32 5)"#,
    ];
    for statement in statements {
        for five in ["add i32 %s, 0", "call i32 @same(i32 %s)"] {
            let body = format!(
                "%slot = alloca i32, addrspace(5)
                 store volatile i32 %x, ptr addrspace(5) %slot
                 %s = {statement}
                 %five = {five}
                 %kept = load volatile i32, ptr addrspace(5) %slot
                 %r = add i32 %kept, %five"
            );
            let callee = "\ndefine internal i32 @same(i32 %n) noinline { ret i32 %n }";
            check(&["gfx900", "gfx1030"], &(per_lane(&body) + callee), 32, &x, &each_lane(|i| x[i] + 5));
        }
    }
}

#[test]
fn inline_assembly_may_take_every_sgpr_of_a_kernel_without_scratch() {
    let x = inputs();
    let clobbers: Vec<_> = (0..102).map(|number| format!("~{{s{number}}}")).collect();
    let body =
        format!("call void asm sideeffect \"s_mov_b32 s0, 0\", \"{}\"()\n%r = add i32 %x, 1", clobbers.join(","));
    check(ALL, &per_lane(&body), 32, &x, &each_lane(|i| x[i] + 1));
    let with_scratch =
        format!("%slot = alloca i32, addrspace(5)\nstore volatile i32 0, ptr addrspace(5) %slot\n{body}");
    let error = Compiler::new().compile(per_lane(&with_scratch), &options("gfx900")).unwrap_err();
    assert!(error.message().contains("scratch resource"), "{error}");
}

#[test]
fn inline_assembly_may_not_overwrite_the_registers_of_a_frame() {
    for (processor, statement, register) in [
        ("gfx1100", r#""s_mov_b32 s33, 0", "~{s33}"()"#, "s33"),
        ("gfx1100", r#""", "{s32}"(i32 0)"#, "s32"),
        ("gfx900", r#""s_mov_b64 s[2:3], 0", "~{s[2:3]}"()"#, "s2"),
    ] {
        let ir = format!("define void @f() {{\ncall void asm sideeffect {statement}\nret void\n}}");
        let error = Compiler::new().compile(&ir, &options(processor)).expect_err(statement);
        assert!(error.message().contains(&format!("overwrites {register},")), "{error}");
        assert_eq!(error.location().unwrap().line, 2, "{error}");
    }
}

/// More values are live at the top of the loop than there are VGPRs, and one of them took the slot of `%previous`.
#[test]
fn a_spilled_phi_that_starts_undefined_keeps_its_slot() {
    let loads = (0..290).map(|k| format!("%v{k} = load volatile i32, ptr addrspace(1) %in\n"));
    let stores = (0..290).map(|k| format!("store volatile i32 %v{k}, ptr addrspace(1) %in\n"));
    let crowd: String = loads.chain(stores).collect();
    let ir = format!(
        r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          %previous = phi i32 [undef, %entry], [%current, %loop]
          {crowd}
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %i
          %first = icmp eq i32 %i, 0
          %r = select i1 %first, i32 0, i32 %previous
          store volatile i32 %r, ptr addrspace(1) %at
          %x = load volatile i32, ptr addrspace(1) %in
          %current = add i32 %x, 100
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, 3
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}"#
    );
    check(&["gfx900", "gfx1100"], &ir, 1, &[7], &[0, 107, 107]);
}
