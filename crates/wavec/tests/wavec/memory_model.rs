//! Cache bits, waits, write-backs and invalidations are LLVM's, for every operation, ordering, scope and space.
//!
//! The emulator has no caches, so the listings are compared. Each operation follows a load, a store and an LDS store
//! that nothing else waits for, so that every wait that it asks for shows.

use std::collections::BTreeSet;
use std::fmt::Write;

use wavec::{Compiler, OutputKind};

use crate::harness::options;
use crate::llc::{self, on_each_family};

const SCOPES: [&str; 10] = [
    "singlethread",
    "wavefront",
    "workgroup",
    "agent",
    "",
    "singlethread-one-as",
    "wavefront-one-as",
    "workgroup-one-as",
    "agent-one-as",
    "one-as",
];

const METADATA: &str = r#"
!0 = !{!"amdgpu-synchronize-as", !"local"}
!1 = !{!"amdgpu-synchronize-as", !"global"}
!2 = !{i32 1}
!3 = !{}
"#;

/// The offset that marks the store after an operation.
const END: &str = "offset:2044";

/// A function of one statement, which may use `%p0`, `%p1`, `%p3`, `%p5` and `%v`, and define `%r`.
fn function(index: usize, statement: &str) -> String {
    let quiet = r#"syncscope("singlethread") monotonic, align 4"#;
    let result = if statement.contains("%r =") { "%r" } else { "%v" };
    format!(
        "define void @f{index}(ptr %p0, ptr addrspace(1) %p1, ptr addrspace(3) %p3, ptr addrspace(5) %p5, ptr addrspace(3) %other, i32 %v) {{
         %pending = load atomic i32, ptr addrspace(1) %p1 {quiet}
         store atomic i32 %v, ptr addrspace(1) %p1 {quiet}
         store atomic i32 %v, ptr addrspace(3) %other {quiet}
         {statement}
         %end = getelementptr inbounds i8, ptr addrspace(1) %p1, i64 2044
         store atomic i32 %v, ptr addrspace(1) %end {quiet}
         store atomic i32 %pending, ptr addrspace(1) %p1 {quiet}
         store atomic i32 {result}, ptr addrspace(1) %end {quiet}
         ret void
         }}\n"
    )
}

fn ordered_statements() -> Vec<String> {
    let mut all = Vec::new();
    for scope in SCOPES.map(|scope| format!("syncscope(\"{scope}\")")) {
        for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
            all.extend(["", ", !mmra !0", ", !mmra !1"].map(|tag| format!("fence {scope} {ordering}{tag}")));
        }
        for pointer in [0, 1, 3].map(|space| format!("ptr addrspace({space}) %p{space}")) {
            for ordering in ["unordered", "monotonic", "acquire", "seq_cst"] {
                all.push(format!("%r = load atomic i32, {pointer} {scope} {ordering}, align 4"));
            }
            for ordering in ["unordered", "monotonic", "release", "seq_cst"] {
                all.push(format!("store atomic i32 %v, {pointer} {scope} {ordering}, align 4"));
            }
            for ordering in ["monotonic", "acquire", "release", "acq_rel", "seq_cst"] {
                let add = format!("atomicrmw add {pointer}, i32 %v {scope} {ordering}");
                let swap = format!("cmpxchg {pointer}, i32 %v, i32 7 {scope} {ordering} monotonic");
                all.extend([format!("%r = {add}"), add]);
                all.push(swap);
            }
            let swap = format!("cmpxchg {pointer}, i32 %v, i32 7 {scope} release acquire");
            all.push(format!("%s = {swap}\n%r = extractvalue {{i32, i1}} %s, 0"));
        }
    }
    for pointer in [0, 1, 3, 5].map(|space| format!("ptr addrspace({space}) %p{space}")) {
        for (volatile, hint) in [("volatile", ""), ("volatile", ", !nontemporal !2"), ("", ", !nontemporal !2")] {
            all.push(format!("%r = load {volatile} i32, {pointer}{hint}"));
            all.push(format!("store {volatile} i32 %v, {pointer}{hint}"));
        }
    }
    all
}

/// The instructions of each function of a listing.
fn bodies(listing: &[u8]) -> Vec<Vec<String>> {
    let mut bodies: Vec<Vec<String>> = Vec::new();
    for line in str::from_utf8(listing).unwrap().lines().map(|line| line.split(';').next().unwrap().trim()) {
        if line.starts_with('f') && line.ends_with(':') && !line.contains(' ') {
            bodies.push(Vec::new());
        } else if let Some(body) = bodies.last_mut().filter(|_| !line.starts_with('.')) {
            body.push(line.to_owned());
        }
    }
    bodies
}

fn touches_memory(line: &str) -> bool {
    ["global_", "flat_", "buffer_", "scratch_", "ds_"].iter().any(|class| line.starts_with(class))
}

/// A memory instruction's mnemonic and cache bits.
fn policy(line: &str) -> String {
    let mut words = line.split_whitespace();
    let is_bit = |word: &&str| {
        ["glc", "slc", "dlc", "sc0", "sc1", "nt", "th:", "scope:"].iter().any(|bit| word.starts_with(bit))
    };
    words.next().into_iter().chain(words.filter(is_bit)).collect::<Vec<_>>().join(" ")
}

/// The counters that a wait empties.
fn emptied(line: &str) -> Vec<&'static str> {
    let (mnemonic, count) = line.split_once(' ').unwrap_or_default();
    let is_zero = ["0", "0x0", "null, 0x0", "null, 0"].contains(&count);
    let counters = [("load", "vmcnt"), ("store", "vscnt"), ("dscnt", "lgkmcnt")];
    let is_emptied = |&(new, old): &(&str, &str)| {
        count.contains(&format!("{old}(0)")) || (is_zero && (mnemonic.contains(new) || mnemonic.contains(old)))
    };
    counters.into_iter().filter(|_| mnemonic.starts_with("s_wait")).filter(is_emptied).map(|(_, old)| old).collect()
}

/// The memory instructions from the first to the marked one, each after the counters that are emptied before it.
fn sequence(body: &[String]) -> String {
    let (mut text, mut waits) = (String::new(), BTreeSet::new());
    for line in body.iter().skip_while(|line| !touches_memory(line)) {
        waits.extend(emptied(line));
        if touches_memory(line) {
            write!(text, "{:?} {}; ", std::mem::take(&mut waits), policy(line)).unwrap();
        }
        if line.contains(END) {
            break;
        }
    }
    text
}

fn compare(processor: &str, statements: &[String], module: &str, summary: impl Fn(&str, &[String]) -> String) {
    let module = module.to_owned() + METADATA;
    let Some(theirs) = llc::compile(&module, processor, "asm") else { return };
    let mut options = options(processor);
    (options.output, options.stress.verify) = (OutputKind::Assembly, false);
    let (ours, theirs) = (bodies(&Compiler::new().compile(&module, &options).unwrap().bytes), bodies(&theirs));
    assert_eq!([ours.len(), theirs.len()], [statements.len(); 2]);
    let mut report = String::new();
    for (statement, (ours, theirs)) in statements.iter().zip(ours.iter().zip(&theirs)) {
        let (ours, theirs) = (summary(statement, ours), summary(statement, theirs));
        assert!(!theirs.is_empty(), "no access found for {statement}");
        if ours != theirs {
            writeln!(report, "{statement}\n  wavec: {ours}\n  llc:   {theirs}").unwrap();
        }
    }
    assert!(report.is_empty(), "on {processor}:\n{report}");
}

fn orderings_match_llvm(processor: &str) {
    let statements: Vec<_> = llc::sample(ordered_statements()).collect();
    let module: String = statements.iter().enumerate().map(|(index, text)| function(index, text)).collect();
    compare(processor, &statements, &module, |statement, body| {
        if statement.contains("unordered") || (statement.contains("nontemporal") && !statement.contains("volatile")) {
            // It is not ordered, so it may stand anywhere.
            let accesses: BTreeSet<_> =
                body.iter().filter(|line| touches_memory(line)).map(|line| policy(line)).collect();
            return format!("{accesses:?}");
        }
        sequence(body)
    });
}

/// Whether each operation is one instruction or a compare-and-swap loop, and with which bits.
fn operations_match_llvm(processor: &str) {
    let integers = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"];
    let integers = integers.iter().chain(&["uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"]);
    let mut operations: Vec<_> = integers.flat_map(|&op| [(op, "i32"), (op, "i64")]).collect();
    operations.extend(["fadd", "fsub", "fmax", "fmin"].iter().flat_map(|&op| [(op, "float"), (op, "double")]));
    operations.extend([("fadd", "<2 x half>"), ("fadd", "<2 x bfloat>"), ("add", "i16")]);
    let local = ", !amdgpu.no.fine.grained.memory !3, !amdgpu.no.remote.memory !3";
    let (mut statements, mut module) = (Vec::new(), String::new());
    for (op, ty) in llc::sample(operations) {
        for (space, scope, tags) in [0, 1]
            .iter()
            .flat_map(|&space| [(space, "", ""), (space, "agent", ""), (space, "", local), (space, "agent", local)])
            .chain([(3, "", "")])
        {
            if op.starts_with("usub_") && space != 1 {
                // LLVM 22 fails to select some of these.
                continue;
            }
            let pointer = format!("ptr addrspace({space}) %p");
            let statement = format!("%r = atomicrmw {op} {pointer}, {ty} %v syncscope(\"{scope}\") monotonic{tags}");
            let index = statements.len();
            writeln!(module, "define {ty} @f{index}({pointer}, {ty} %v) {{\n{statement}\nret {ty} %r\n}}").unwrap();
            statements.push(statement);
        }
    }
    compare(processor, &statements, &module, |_, body| {
        let is_atomic = |line: &&String| touches_memory(line) && (line.contains("_atomic_") || line.contains("_rtn_"));
        body.iter().filter(is_atomic).map(|line| policy(line)).collect::<BTreeSet<_>>().into_iter().collect()
    });
}

on_each_family!(orderings_match_llvm, gfx1100_one_cu "gfx1100 +cumode", gfx1201_one_cu "gfx1201 +cumode");
on_each_family!(operations_match_llvm);
