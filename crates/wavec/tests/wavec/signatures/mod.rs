//! Random signatures, held against LLVM: kernel layouts, and calls between its code and ours in both directions.
//!
//! `WAVEC_SIGNATURES=2000` tries that many of each kind, and `WAVEC_SIGNATURES=40..48` those seeds.

mod calls;
mod kernels;
mod types;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::ALL;

const DECLARATIONS: &str = "
declare i64 @llvm.fshl.i64(i64, i64, i64)
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
";

/// Runs `test` on each seed, with the processors in turn, and then fails if any did.
fn for_each_seed(test: impl Fn(&mut fastrand::Rng, &str)) {
    let asked = std::env::var("WAVEC_SIGNATURES").unwrap_or_else(|_| (2 * ALL.len()).to_string());
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let fails = |&seed: &usize| {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        let failed = catch_unwind(AssertUnwindSafe(|| test(&mut rng, ALL[seed % ALL.len()]))).is_err();
        failed.then(|| eprintln!("that was seed {seed}")).is_some()
    };
    let failed: Vec<usize> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// LLVM's object for a module. `Some(None)` if it crashes, as it does on a few valid signatures.
fn llvm_object(ir: &str, processor: &str) -> Option<Option<Vec<u8>>> {
    let (mcpu, mattr) = processor.split_once(' ').unwrap_or((processor, ""));
    let flags = [&format!("-mcpu={mcpu}"), &format!("-mattr={mattr}"), "-filetype=obj", "-o", "-"];
    let made = crate::oracle::try_tool("llc-22", &flags, ir.as_bytes())?;
    Some(made.inspect_err(|complaint| eprintln!("llc-22 failed: {complaint}")).ok())
}
