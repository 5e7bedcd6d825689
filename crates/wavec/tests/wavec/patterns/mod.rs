//! Instruction selection's patterns, checked on the emulator against the reference interpreter.
//!
//! A pattern covers an operation and one or two of those that feed it. So this enumerates every operation at every type
//! with every other as each of its operands, and needs no list of patterns: a new one is covered by being added. The
//! remaining operands are drawn at random from constants, uniform and divergent loads, and further operations.
//!
//! `cargo test` runs a sample. `WAVEC_PATTERNS=N` runs the whole enumeration N times on every processor.

mod operations;
mod program;

use fastrand::Rng;
use wavec_ir::Type;

use self::operations::{Operation, TYPES, operations};
use self::program::Program;
use crate::harness::ALL;

const EXPRESSIONS_PER_KERNEL: usize = 40;
const SAMPLE_PER_PROCESSOR: usize = 4 * EXPRESSIONS_PER_KERNEL;

/// `outer`, with `inner` as its operand number `position`.
struct Pair<'a> {
    outer: &'a Operation,
    position: usize,
    inner: &'a Operation,
}

fn all_pairs(operations: &[Operation]) -> Vec<Pair<'_>> {
    let mut pairs = Vec::new();
    for outer in operations {
        for (position, operand) in outer.operands.iter().enumerate() {
            let inners = operations.iter().filter(|inner| inner.result == operand.ty);
            pairs.extend(inners.map(|inner| Pair { outer, position, inner }));
        }
    }
    pairs
}

/// Returns what went wrong, and how many results were exact enough to compare.
fn check_pairs(operations: &[Operation], pairs: &[&Pair], processor: &str, rng: &mut Rng) -> (Vec<String>, usize) {
    let (mut faults, mut compared) = (Vec::new(), 0);
    for chunk in pairs.chunks(EXPRESSIONS_PER_KERNEL) {
        let mut program = Program::new(operations, rng.fork());
        for pair in chunk {
            program.add_expression(pair.outer, pair.position, pair.inner);
        }
        compared += program.check(processor, &mut faults);
    }
    (faults, compared)
}

/// Takes the processors whose index has this parity, so that two tests share the work.
fn check_processors(parity: usize) {
    let rounds: Option<u64> = std::env::var("WAVEC_PATTERNS").ok().map(|text| text.parse().unwrap());
    let operations: Vec<Operation> = TYPES.iter().flat_map(|&ty: &Type| operations(ty)).collect();
    let pairs = all_pairs(&operations);
    let mut faults = Vec::new();
    for (index, processor) in ALL.iter().enumerate().skip(parity).step_by(2) {
        for round in 0..rounds.unwrap_or(1) {
            let mut rng = Rng::with_seed(round << 8 | index as u64);
            let mut chosen: Vec<&Pair> = pairs.iter().collect();
            rng.shuffle(&mut chosen);
            if rounds.is_none() {
                chosen.truncate(SAMPLE_PER_PROCESSOR);
            }
            let (found, compared) = check_pairs(&operations, &chosen, processor, &mut rng);
            println!("{processor}: {} pairs, {compared} results compared, {} faults", chosen.len(), found.len());
            assert!(compared > 8 * chosen.len(), "too many results are poison or inexact");
            faults.extend(found.into_iter().take(8));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn pairs_of_operations_on_half_of_the_processors() {
    check_processors(0);
}

#[test]
fn pairs_of_operations_on_the_other_processors() {
    check_processors(1);
}
