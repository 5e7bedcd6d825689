//! A few bytes of input must not be able to ask for gigabytes.

use wavec::Compiler;

use crate::harness::options;

fn kernel(ty: &str, operation: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {{
           %a = load {ty}, ptr addrspace(1) %p
           {operation}
           store {ty} %r, ptr addrspace(1) %q
           ret void
         }}"
    )
}

#[track_caller]
fn assert_refused(ir: &str) {
    let error = Compiler::new().compile(ir, &options("gfx1100")).unwrap_err();
    assert!(error.message().contains("past the limit"), "{error}");
    assert!(error.location().is_some());
}

#[test]
fn wide_operations_are_refused_before_they_expand() {
    assert_refused(&kernel("<64 x i4096>", "%r = mul <64 x i4096> %a, %a"));
    for ty in ["<8192 x i65535>", "[4096 x <8192 x i32>]"] {
        assert_refused(&kernel(ty, &format!("%r = freeze {ty} %a")));
    }
    for operation in ["shl", "udiv", "add"] {
        assert_refused(&kernel("<512 x i65535>", &format!("%r = {operation} <512 x i65535> %a, %a")));
    }
}

#[test]
fn copies_made_by_inlining_count() {
    let square = "define internal i8192 @square(i8192 %x) alwaysinline { %y = mul i8192 %x, %x  ret i8192 %y }";
    let calls: String = (1..100).map(|n| format!("%v{n} = call i8192 @square(i8192 %v{})\n", n - 1)).collect();
    let body = format!("%v0 = freeze i8192 %a\n{calls}%r = freeze i8192 %v99");
    assert_refused(&(kernel("i8192", &body) + square));
}

#[test]
fn wide_operations_within_the_limit_compile() {
    for (ty, operation) in [("<4 x i256>", "mul"), ("<64 x i32>", "udiv"), ("i4096", "add")] {
        let ir = kernel(ty, &format!("%b = load {ty}, ptr addrspace(1) %q\n%r = {operation} {ty} %a, %b"));
        assert!(Compiler::new().compile(&ir, &options("gfx1100")).is_ok());
    }
}

#[test]
fn inlining_a_call_tree_that_doubles_at_each_level_stops_at_its_budget() {
    let mut ir =
        "define internal void @f0(ptr %p) alwaysinline {\nstore volatile i32 0, ptr %p\nret void\n}\n".to_owned();
    for level in 1..40 {
        let call = format!("call void @f{}(ptr %p)\n", level - 1);
        ir += &format!("define void @f{level}(ptr %p) alwaysinline {{\n{call}{call}ret void\n}}\n");
    }
    let mut options = wavec::Options::new("gfx942");
    options.print_after = vec!["abi".into()];
    let mut compiler = wavec::Compiler::new();
    compiler.compile(&ir, &options).unwrap();
    assert!(compiler.listing().lines().count() < 200_000);
}
