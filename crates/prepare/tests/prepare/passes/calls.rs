use wavec_ir::Op;
use wavec_opt::Settings;

use super::{assert_counts, body_of, kernel_text, optimize, settings, stored_constant};

fn calling(linkage: &str, attributes: &str) -> String {
    let callee = format!("define {linkage} i32 @double(i32 %x) {attributes} {{\n%y = shl i32 %x, 1\nret i32 %y\n}}\n");
    callee + &kernel_text("%y = call i32 @double(i32 21)\nstore i32 %y, ptr addrspace(1) %out")
}

#[test]
fn an_internal_callee_is_inlined_and_dropped() {
    let module = optimize(&calling("internal", ""), settings("gfx1100"));
    assert_eq!(stored_constant(&body_of(&module, "k").unwrap()), Some(42));
    assert!(body_of(&module, "double").is_none());
}

#[test]
fn attributes_linkage_and_settings_decide_on_inlining() {
    let flushing = r#""denormal-fp-math-f32"="preserve-sign""#;
    for (linkage, attributes, optimizes, calls) in [
        ("", "", true, 0),
        ("", "noinline", true, 1),
        ("", "noinline optnone", true, 0),
        ("weak", "", true, 1),
        ("", flushing, true, 1),
        ("", "", false, 1),
        ("", "alwaysinline", false, 0),
    ] {
        let module = optimize(&calling(linkage, attributes), Settings { optimize: optimizes, ..settings("gfx1100") });
        assert_counts(&body_of(&module, "k").unwrap(), &[(Op::Call, calls)]);
        assert!(body_of(&module, "double").is_some());
    }
}

#[test]
fn what_follows_a_call_that_never_returns_goes() {
    let callee = "define internal i32 @stop() {\ncall void @llvm.trap()\nunreachable\n}\n";
    let text = callee.to_owned() + &kernel_text("%y = call i32 @stop()\nstore i32 %y, ptr addrspace(1) %out");
    assert_counts(&body_of(&optimize(&text, settings("gfx942")), "k").unwrap(), &[(Op::Call, 0), (Op::Store, 0)]);
}

#[test]
fn a_call_tree_that_doubles_at_each_level_stays_within_the_budget() {
    let mut text =
        "define internal void @f0(ptr %p) alwaysinline {\nstore volatile i32 0, ptr %p\nret void\n}\n".to_owned();
    for level in 1..40 {
        let call = format!("call void @f{}(ptr %p)\n", level - 1);
        text += &format!("define void @f{level}(ptr %p) alwaysinline {{\n{call}{call}ret void\n}}\n");
    }
    let mut module = wavec_llvm::parse(&text).unwrap();
    wavec_opt::inline_module(&mut module, settings("gfx942"), |_, _, _| {});
    assert!(module.bodies.iter().flatten().map(|body| body.placed_values().count()).sum::<usize>() < 100_000);
}
