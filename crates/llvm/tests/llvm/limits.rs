//! Small inputs that ask for much are refused, and long ones need no deep stack.

use crate::{assert_holds, read};

const DEEP: usize = 20_000;

fn past_limit(text: String) {
    assert_holds(&read(text).unwrap_err(), "limit");
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |open: &str, core: &str, close: &str, depth| [&open.repeat(depth), core, &close.repeat(depth)].concat();
    past_limit(format!("@v = global {} zeroinitializer", nest("[1 x ", "i8", "]", DEEP)));
    past_limit(format!("@v = global {}* null", nest("void (", "", ")", DEEP)));
    past_limit(format!("@v = global {}", nest("i64 add (i64 1, ", "i64 1", ")", DEEP)));
    let chain: String = (0..DEEP).map(|level| format!("%t{level} = type %t{}\n", level + 1)).collect();
    past_limit(format!("{chain}%t{DEEP} = type i8\n@v = global %t0 0"));
    let allowed = format!("@v = global {}", nest("i64 add (i64 1, ", "i64 1", ")", 120));
    assert_holds(&read(allowed).unwrap(), "data: [121]");
}

#[test]
fn large_types_are_refused() {
    past_limit("@v = global [4294967296 x i8] zeroinitializer".into());
    past_limit("@v = global i65536 0".into());
    past_limit("@v = global <8193 x i8> zeroinitializer".into());
    past_limit("define void @f([65537 x i8] %x) { ret void }".into());
}

#[test]
fn expansion_is_bounded_by_the_size_of_the_input() {
    past_limit("@v = global { [4000000000 x i8], i8 } { [4000000000 x i8] zeroinitializer, i8 1 }".into());
    let stores = "store [60000 x i8] poison, ptr %p\n".repeat(100);
    past_limit(format!("define void @f(ptr %p) {{\n{stores}ret void }}"));
}

#[test]
fn large_zeroed_variables_and_numbers_take_no_memory() {
    assert_holds(&read("@v = global [4000000000 x i8] zeroinitializer").unwrap(), "data: []");
    let text = "define i8 @f(i8 %4000000000) { ret i8 %4000000000, !x !4000000000 }\n!4000000000 = !{}";
    assert_holds(&read(text).unwrap(), "return");
}

#[test]
fn cycles_are_refused() {
    assert_holds(&read("@a = alias i8, ptr @b\n@b = alias i8, ptr @a").unwrap_err(), "never leads to");
    assert_holds(&read("%t = type { %t }\n@v = global %t zeroinitializer").unwrap_err(), "not supported");
}

#[test]
fn a_long_chain_of_blocks_needs_no_stack() {
    let blocks: String = (0..DEEP).map(|block| format!("br label %b{block}\nb{block}:\n")).collect();
    let module = wavec_llvm::parse(&format!("define void @f() {{\n{blocks}ret void }}")).unwrap();
    assert_eq!(module.bodies.iter().flatten().next().unwrap().blocks.len(), DEEP + 1);
}
