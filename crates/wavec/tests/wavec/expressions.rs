//! Random integer expressions over constant, uniform and divergent operands. Pairs of operations are what selection
//! fuses, and the operands' banks decide which unit does the work.

use std::fmt::Write;

use fastrand::Rng;

use crate::harness::{self, ALL};

const LANES: usize = 8;
const EXPRESSIONS: usize = 24;
const OPERATIONS: [&str; 15] =
    ["add", "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "umin", "umax", "smin", "smax", "ult"];

/// An operand in IR, and its value in each lane.
#[derive(Clone)]
struct Term {
    name: String,
    lanes: [u64; LANES],
}

struct Writer {
    rng: Rng,
    bits: u32,
    ir: String,
    count: usize,
    inputs: Vec<Term>,
}

fn telling_number(rng: &mut Rng, bits: u32) -> u64 {
    let power = 1u64 << rng.u32(..bits);
    let choices = [rng.u64(..), rng.u64(..66), power, power - 1, power.wrapping_neg(), u64::MAX];
    choices[rng.usize(..choices.len())] & u64::MAX >> (64 - bits)
}

impl Writer {
    fn signed(&self, number: u64) -> i64 {
        (number << (64 - self.bits)) as i64 >> (64 - self.bits)
    }

    fn constant(&self, number: u64) -> Term {
        Term { name: self.signed(number).to_string(), lanes: [number; LANES] }
    }

    fn define(&mut self, text: String) -> String {
        self.count += 1;
        writeln!(self.ir, "%v{} = {text}", self.count).unwrap();
        format!("%v{}", self.count)
    }

    fn evaluate(&self, operation: &str, a: u64, b: u64) -> u64 {
        let whole = match operation {
            "add" => a.wrapping_add(b),
            "sub" => a.wrapping_sub(b),
            "mul" => a.wrapping_mul(b),
            "and" => a & b,
            "or" => a | b,
            "xor" => a ^ b,
            "shl" => a << b,
            "lshr" => a >> b,
            "ashr" => (self.signed(a) >> b) as u64,
            "umin" => a.min(b),
            "umax" => a.max(b),
            "smin" => self.signed(a).min(self.signed(b)) as u64,
            "smax" => self.signed(a).max(self.signed(b)) as u64,
            _ => u64::from(a < b),
        };
        whole & u64::MAX >> (64 - self.bits)
    }

    fn apply(&mut self, operation: &str, a: Term, b: Term) -> Term {
        let (ty, left, right) = (format!("i{}", self.bits), &a.name, &b.name);
        let text = match operation {
            "umin" | "umax" | "smin" | "smax" => format!("call {ty} @llvm.{operation}.{ty}({ty} {left}, {ty} {right})"),
            "ult" => format!("zext i1 {} to {ty}", self.define(format!("icmp ult {ty} {left}, {right}"))),
            _ => format!("{operation} {ty} {left}, {right}"),
        };
        let lanes = std::array::from_fn(|lane| self.evaluate(operation, a.lanes[lane], b.lanes[lane]));
        Term { name: self.define(text), lanes }
    }

    /// Freezes a shift that is poison in some lanes, or a choice that is undefined in them. In those lanes the result
    /// is `a`, provided that all users of the frozen value see the same bits.
    fn through_freeze(&mut self, a: Term, b: Term) -> Term {
        let (ty, bits) = (format!("i{}", self.bits), u64::from(self.bits));
        let b = self.apply("and", b, self.constant(2 * bits - 1));
        let in_range = self.define(format!("icmp ult {ty} {}, {bits}", b.name));
        let mut open = self.define(format!("lshr {ty} {}, {}", a.name, b.name));
        if self.rng.bool() {
            open = self.define(format!("select i1 {in_range}, {ty} {open}, {ty} undef"));
        }
        let frozen = self.define(format!("freeze {ty} {open}"));
        let [both, either] = ["and", "or"].map(|op| self.define(format!("{op} {ty} {frozen}, {}", a.name)));
        let sum = self.define(format!("add {ty} {both}, {either}"));
        let cancelled = self.define(format!("sub {ty} {sum}, {frozen}"));
        let name = self.define(format!("select i1 {in_range}, {ty} {frozen}, {ty} {cancelled}"));
        let lanes = std::array::from_fn(|lane| a.lanes[lane] >> if b.lanes[lane] < bits { b.lanes[lane] } else { 0 });
        Term { name, lanes }
    }

    fn expression(&mut self, depth: u32) -> Term {
        if depth == 0 {
            let (number, index) = (telling_number(&mut self.rng, self.bits), self.rng.usize(..self.inputs.len() + 2));
            return self.inputs.get(index).cloned().unwrap_or_else(|| self.constant(number));
        }
        let (operation, shallower) = (OPERATIONS[self.rng.usize(..OPERATIONS.len())], self.rng.u32(..depth));
        let (left, mut right) = (self.expression(depth - 1), self.expression(shallower));
        if self.rng.u8(..16) == 0 {
            return self.through_freeze(left, right);
        }
        if matches!(operation, "shl" | "lshr" | "ashr") {
            right = self.apply("and", right, self.constant((self.bits - 1).into()));
        }
        self.apply(operation, left, right)
    }

    /// Loads a row's first number as a uniform operand, and each lane's own as a divergent one.
    fn load_inputs(&mut self, row: usize, lanes: [u64; LANES]) {
        for (index, lanes) in [("0", [lanes[0]; LANES]), ("%id", lanes)] {
            let at =
                self.define(format!("getelementptr [{LANES} x i64], ptr addrspace(1) %in, i32 {row}, i32 {index}"));
            let name = self.define(format!("load i{}, ptr addrspace(1) {at}, align 8", self.bits));
            self.inputs.push(Term { name, lanes });
        }
    }
}

fn reaches_selection(operation: &str, ir: &str, processor: &str) -> bool {
    let (mut compiler, mut options) = (wavec::Compiler::new(), harness::options(processor));
    options.print_after = vec!["legalize".into()];
    compiler.compile(ir, &options).unwrap();
    compiler.listing().contains(operation)
}

fn check_expressions(bits: u32) {
    let mut has_frozen = false;
    for (seed, processor) in (0..2 * ALL.len() as u64).zip(ALL.iter().cycle()) {
        let ir = "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
            %id = call i32 @llvm.amdgcn.workitem.id.x()\n";
        let mut writer = Writer { rng: Rng::with_seed(seed), bits, ir: ir.into(), count: 0, inputs: Vec::new() };
        let rows: [[u64; LANES]; 2] =
            std::array::from_fn(|_| std::array::from_fn(|_| telling_number(&mut writer.rng, bits)));
        for (row, &lanes) in rows.iter().enumerate() {
            writer.load_inputs(row, lanes);
        }
        let mut expected = Vec::new();
        for row in 0..EXPRESSIONS {
            let term = writer.expression(3);
            let at = writer.define(format!("getelementptr [{LANES} x i64], ptr addrspace(1) %out, i32 {row}, i32 %id"));
            writeln!(writer.ir, "store i{bits} {}, ptr addrspace(1) {at}", term.name).unwrap();
            expected.extend(term.lanes);
        }
        println!("seed {seed}");
        let ir = writer.ir + "ret void\n}\n";
        harness::check(&[processor], &ir, LANES as u32, rows.as_flattened(), &expected);
        has_frozen = has_frozen || reaches_selection("freeze", &ir, processor);
    }
    assert!(has_frozen);
}

#[test]
fn bytes() {
    check_expressions(8);
}

#[test]
fn halves() {
    check_expressions(16);
}

#[test]
fn dwords() {
    check_expressions(32);
}

#[test]
fn pairs_of_dwords() {
    check_expressions(64);
}
