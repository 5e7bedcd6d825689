//! A kernel lists the optional hidden arguments that it may read, and no others.

use wavec::abi::Description;
use wavec::{Compiler, Source};

use crate::harness::options;

const OPTIONAL: [&str; 6] =
    ["hostcall_buffer", "multigrid_sync_arg", "heap_v1", "default_queue", "completion_action", "queue_ptr"];
const POINTER: &str = "ptr addrspace(4)";

/// In `ir`, `PTR` is the type of the implicit argument pointer, and `HIDDEN` the call that gives it.
fn expand(ir: &str) -> String {
    let ir = ir.replace("HIDDEN", "call PTR @llvm.amdgcn.implicitarg.ptr()");
    format!("{ir}\ndeclare PTR @llvm.amdgcn.implicitarg.ptr()\n").replace("PTR", POINTER)
}

/// Checks what the kernel `k` lists, with and without optimization. Its `body` has the pointer in `%p`.
#[track_caller]
fn lists_in(version: u32, body: &str, rest: &str, library: &str, expected: &[&str]) {
    let ir = expand(&format!(
        "define amdgpu_kernel void @k(i1 %c, i64 %n, ptr addrspace(1) %out) {{
         entry:
           %p = HIDDEN
           {body}
           ret void
         }}
         {rest}
         !llvm.module.flags = !{{!0}}
         !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}"
    ));
    let library = expand(library);
    let sources = [Source::new("k.ll", ir.as_bytes()), Source::new("library.ll", library.as_bytes())];
    for optimize in [false, true] {
        let mut options = options("gfx1100");
        options.optimize = optimize;
        let output = Compiler::new().compile_sources(&sources, &options).unwrap_or_else(|error| panic!("{error:#}"));
        let description = Description::of_code_object(&output.bytes).unwrap();
        let arguments = &description.kernel("k").unwrap().arguments;
        let is_listed = |name: &&str| arguments.iter().any(|argument| argument.kind == format!("hidden_{name}"));
        assert_eq!(OPTIONAL.into_iter().filter(is_listed).collect::<Vec<_>>(), expected, "optimize: {optimize}");
    }
}

#[track_caller]
fn lists(body: &str, rest: &str, expected: &[&str]) {
    lists_in(600, body, rest, "", expected);
}

/// Reads a value of type `ty` at `offset` from `%base`.
fn read(ty: &str, base: &str, offset: impl std::fmt::Display) -> String {
    format!(
        "%{base}.at = getelementptr i8, PTR %{base}, i64 {offset}
         %{base}.value = load {ty}, PTR %{base}.at
         store volatile {ty} %{base}.value, ptr addrspace(1) %out\n"
    )
}

#[test]
fn a_load_lists_the_arguments_that_it_overlaps() {
    for version in [500, 600] {
        lists_in(version, &read("i16", "p", 12), "", "", &[]);
        lists_in(version, &read("i64", "p", 72), "", "", &[]);
        lists_in(version, &read("i8", "p", 87), "", "", &["hostcall_buffer"]);
        lists_in(version, &read("<2 x i64>", "p", 96), "", "", &["heap_v1", "default_queue"]);
        lists_in(version, &read("i64", "p", 200), "", "", &["queue_ptr"]);
    }
    lists_in(400, &read("i64", "p", 16), "", "", &[]);
    lists_in(400, &read("i64", "p", 24), "", "", &["hostcall_buffer"]);
    lists_in(400, &read("<2 x i64>", "p", 40), "", "", &["multigrid_sync_arg", "completion_action"]);
    let copy = "call void @llvm.memcpy.p1.p4.i64(ptr addrspace(1) %out, PTR %p, i64 81, i1 false)";
    lists(copy, "declare void @llvm.memcpy.p1.p4.i64(ptr addrspace(1), PTR, i64, i1)", &["hostcall_buffer"]);
}

#[test]
fn the_pointer_is_followed_through_selects_phis_and_variables() {
    lists(&format!("%o = select i1 %c, i64 12, i64 18\n{}", read("i16", "p", "%o")), "", &[]);
    let far = "%far = getelementptr i8, PTR %p, i64 88\n";
    lists(&format!("{far} %q = select i1 %c, PTR %p, PTR %far\n{}", read("i64", "q", 8)), "", &["heap_v1"]);
    let phi = "br i1 %c, label %side, label %join
        side:
          store volatile i32 0, ptr addrspace(1) %out
          br label %join
        join:
          %q = phi PTR [%p, %entry], [%far, %side]";
    lists(&format!("{far}{phi}\n{}", read("i64", "q", 0)), "", &["multigrid_sync_arg"]);
    let variable = "%slot = alloca PTR, addrspace(5)
        %flat = addrspacecast ptr addrspace(5) %slot to ptr
        store PTR %p, ptr %flat
        %q = load PTR, ptr %flat";
    lists(&format!("{variable}\n{}", read("i64", "q", 112)), "", &["completion_action"]);
}

#[test]
fn the_pointer_is_followed_into_and_out_of_calls() {
    let functions = format!(
        "define internal PTR @get() noinline {{\n %h = HIDDEN\n ret PTR %h\n }}
         define internal PTR @step(PTR %h) noinline {{\n %s = getelementptr i8, PTR %h, i64 40\n ret PTR %s\n }}
         define internal void @use(PTR %h, ptr addrspace(1) %out) noinline {{\n {} ret void\n }}
         define amdgpu_kernel void @other(ptr addrspace(1) %out) {{
           %h = HIDDEN
           %far = getelementptr i8, PTR %h, i64 56
           call void @use(PTR %far, ptr addrspace(1) %out)
           ret void
         }}",
        read("i64", "h", 40)
    );
    lists("call void @use(PTR %p, ptr addrspace(1) %out)", &functions, &[]);
    let chain = "%a = call PTR @get()\n %b = call PTR @step(PTR %a)\n call void @use(PTR %b, ptr addrspace(1) %out)";
    lists(chain, &functions, &["hostcall_buffer"]);
}

#[test]
fn only_the_library_functions_that_are_reached_count() {
    let function = |name: &str, offset: u32| {
        format!(
            "define void @{name}(ptr addrspace(1) %out) {{\n %h = HIDDEN\n {} ret void\n }}\n",
            read("i32", "h", offset)
        )
    };
    let library = function("size", 12) + &function("hostcall", 80) + &function("heap", 96);
    for (name, expected) in [("size", &[][..]), ("heap", &["heap_v1"])] {
        let (call, declaration) =
            (format!("call void @{name}(ptr addrspace(1) %out)"), format!("declare void @{name}(ptr addrspace(1))"));
        lists_in(600, &call, &declaration, &library, expected);
    }
}

#[test]
fn what_cannot_be_followed_lists_everything() {
    lists(&read("i8", "p", "%n"), "", &OPTIONAL);
    lists("store PTR %p, ptr addrspace(1) %out", "", &OPTIONAL);
    lists("%i = ptrtoint PTR %p to i64\n store i64 %i, ptr addrspace(1) %out", "", &OPTIONAL);
    lists("%f = inttoptr i64 %n to ptr\n call void %f()", "", &OPTIONAL);
    lists("call void @unknown()", "declare void @unknown()", &OPTIONAL);
    lists("call void @unknown()", "declare void @unknown() \"amdgpu-no-hostcall-ptr\"", &OPTIONAL[1..]);
    let walk = format!(
        "br label %loop
         loop:
           %q = phi PTR [%p, %entry], [%q.at, %loop]
           {}
           %more = icmp ne i64 %q.value, 0
           br i1 %more, label %loop, label %done
         done:",
        read("i64", "q", 8)
    );
    lists(&walk, "", &OPTIONAL);
}
