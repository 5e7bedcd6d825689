//! What `--print-after` shows of the machine IR parses back, with nothing lost.

use wavec::Compiler;
use wavec_isa::Target;
use wavec_mir::{Code, Function};
use wavec_regalloc::{Allocator, Settings};

use crate::harness::options;

/// Calls, relocations, a frame, inline assembly, DPP, modifiers and spills.
const ASSORTED: &str = r#"
target triple = "amdgcn-amd-amdhsa"
@table = external addrspace(1) global [4 x i32]
declare i32 @elsewhere(ptr addrspace(5), i32)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare float @llvm.fabs.f32(float)

define float @f(ptr addrspace(1) %p, i32 %x, float %y) {
  %local = alloca [8 x i32], align 64, addrspace(5)
  %wide = load volatile <32 x i32>, ptr addrspace(1) %p
  %entry = load i32, ptr addrspace(1) @table
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 %entry, i32 %x, i32 273, i32 15, i32 15, i1 false)
  %tied = call i32 asm "v_xor_b32 $0, 0x1234, $1", "=v,0,~{v9}"(i32 %moved)
  %called = call i32 @elsewhere(ptr addrspace(5) %local, i32 %tied)
  store volatile <32 x i32> %wide, ptr addrspace(1) %p
  %float = bitcast i32 %called to float
  %abs = call float @llvm.fabs.f32(float %float)
  %negated = fneg float %abs
  %result = fmul float %negated, %y
  ret float %result
}
"#;

const MODULES: &[&str] = &[
    ASSORTED,
    include_str!("../../../../bench/kernels/mandelbrot.ll"),
    include_str!("../../../../bench/kernels/softmax.ll"),
    include_str!("../../../../bench/kernels/stencil.ll"),
    include_str!("../../../../examples/vertex.ll"),
];

/// The text of each function after a pass.
fn printed_after(pass: &str, ir: &str, processor: &str) -> Vec<String> {
    let (mut compiler, mut options) = (Compiler::new(), options(processor));
    options.print_after = vec![pass.into()];
    compiler.compile(ir, &options).unwrap_or_else(|error| panic!("{processor}: {error:#}"));
    let functions: Vec<_> = compiler.listing().split(&format!("; after {pass}\n")).skip(1).map(String::from).collect();
    assert!(!functions.is_empty());
    functions
}

/// It drops the title too.
fn without_comments(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.split(';').next().unwrap().trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with('@')).collect()
}

#[test]
fn the_text_after_each_pass_parses_to_the_same_text() {
    for (ir, processor) in MODULES.iter().zip(["gfx900", "gfx942", "gfx1100", "gfx1201"].iter().cycle()) {
        for pass in ["select", "liveness", "schedule", "spill", "assign"] {
            for text in printed_after(pass, ir, processor) {
                let target = Target::parse(processor).unwrap();
                let parsed = Function::parse(target, &text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
                parsed.verify(target).unwrap();
                assert_eq!(without_comments(&parsed.to_string()), without_comments(&text));
            }
        }
    }
}

/// This catches what the printer leaves out, which comparing two texts cannot.
#[test]
fn a_parsed_function_compiles_to_the_same_code() {
    for (ir, processor) in MODULES.iter().flat_map(|ir| [(ir, "gfx900"), (ir, "gfx1100")]) {
        let target = Target::parse(processor).unwrap();
        let lowered = printed_after("lower", ir, processor);
        for (text, expected) in printed_after("select", ir, processor).iter().zip(lowered) {
            let mut func = Function::parse(target, text).unwrap();
            let (mut allocator, mut code) = (Allocator::default(), Code::default());
            for pass in [Allocator::find_liveness, Allocator::schedule, Allocator::spill, Allocator::assign] {
                pass(&mut allocator, Settings { target, optimize: true, verify: true }, &mut func).unwrap();
            }
            allocator.expand(target, &mut func, &mut code).unwrap();
            assert_eq!(without_comments(&wavec_postra::print(&code, target)), without_comments(&expected));
        }
    }
}

#[test]
fn liveness_and_assignment_show_their_results() {
    assert!(printed_after("liveness", MODULES[1], "gfx1100")[0].contains("; live out: %"));
    assert!(printed_after("assign", ASSORTED, "gfx1100")[0].contains("=s[30:31]"));
}

#[test]
fn damaged_text_is_refused_or_read_without_a_panic() {
    let (text, target) = (&printed_after("spill", ASSORTED, "gfx900")[0], Target::parse("gfx900").unwrap());
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        let mut damaged = text.clone();
        let at = rng.usize(..text.len() - 3);
        let junk = ["", "9", "255", " ", "\n", "%", ":", "[", "=", "@", "é"][rng.usize(..11)];
        damaged.replace_range(at..at + rng.usize(..3), junk);
        refused += usize::from(Function::parse(target, &damaged).and_then(|func| func.verify(target)).is_err());
    }
    assert!(refused > 50, "{refused}");
}
