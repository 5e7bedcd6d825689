//! Random programs in the style of unoptimized front ends, full of what the optimizer rewrites: variables in memory,
//! counted loops, guarded loads, affine addresses and neighbouring accesses. Each must compute the same with and
//! without optimization. `WAVEC_PROGRAMS` sets how many are tried.

use std::fmt::Write;

use fastrand::Rng;

use crate::harness::{buffer, compile, launch, options};

const LANES: u32 = 8;
const GROUPS: u32 = 2;
/// The dwords of the output and of LDS that each lane owns.
const ROW: u32 = 64;
/// The input's length in dwords. Indices are relative to its middle.
const INPUT: usize = 1 << 16;
const VARIABLES: u32 = 4;
const MAX_DEPTH: u32 = 3;

const PROLOGUE: &str = "
@lds = internal addrspace(3) global [512 x i32] undef, align 16

define internal i32 @mix(ptr addrspace(5) byval([8 x i32]) %copy, i32 %x) {
  %first = load i32, ptr addrspace(5) %copy
  store i32 %x, ptr addrspace(5) %copy
  %odd = trunc i32 %x to i1
  br i1 %odd, label %early, label %late
early:
  ret i32 %first
late:
  %at = getelementptr i32, ptr addrspace(5) %copy, i32 5
  %other = load i32, ptr addrspace(5) %at
  %sum = add i32 %other, %first
  ret i32 %sum
}

define amdgpu_kernel void @k(ptr NOALIAS align 16 %out, ptr NOALIAS align 16 %start, ptr NOALIAS %floats) #0 {
  %private = alloca [8 x i32], align 16, addrspace(5)
  %array = addrspacecast ptr addrspace(5) %private to ptr
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %in = getelementptr inbounds i32, ptr %start, i32 32768
  %in_group = shl i32 %tid, 6
  %of_group = shl i32 %group, 9
  %own = add nsw i32 %in_group, %of_group
  %row = getelementptr inbounds i32, ptr %out, i32 %own
  %shared = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @lds to ptr), i32 %in_group
  call void @llvm.memset.p0.i32(ptr align 16 %array, i8 1, i32 32, i1 false)
  call void @llvm.memset.p0.i32(ptr align 16 %shared, i8 2, i32 256, i1 false)
";

struct Program {
    rng: Rng,
    text: String,
    names: u32,
    /// The variables that hold the counters of the open loops. Each stays within -20 to 40.
    counters: Vec<String>,
    /// Where `continue` and `break` lead in the innermost loop.
    exits: Vec<[String; 2]>,
    conditions: Vec<String>,
}

impl Program {
    fn below(&mut self, bound: u32) -> u32 {
        self.rng.u32(..bound)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    fn value(&mut self, definition: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {definition}"));
        name
    }

    fn load(&mut self, variable: &str) -> String {
        self.value(format!("load i32, ptr addrspace(5) {variable}"))
    }

    fn counter(&mut self) -> String {
        if self.counters.is_empty() {
            return "3".into();
        }
        let variable = self.pick(&self.counters.clone());
        self.load(&variable)
    }

    /// A sum of multiples that stays within the input.
    fn affine(&mut self) -> String {
        let mut sum = self.pick(&[0, 0, 1, -17, 1030, -3000]).to_string();
        for _ in 0..self.below(4) {
            let (counter, factor) = (self.counter(), self.pick(&[1, 1, 2, 3, 64, -1, -5, 128]));
            let leaf = self.pick(&[counter.as_str(), &counter, "%tid", "%group"]).to_owned();
            let flags = self.pick(&["nsw", "nsw", ""]);
            let term = self.value(format!("mul {flags} i32 {leaf}, {factor}"));
            let op = self.pick(&["add nsw", "add nsw", "sub nsw", "add"]);
            sum = self.value(format!("{op} i32 {sum}, {term}"));
        }
        sum
    }

    /// The address of one of a lane's own dwords, with room for two more behind it.
    fn own_place(&mut self) -> String {
        let base = self.pick(&["%row", "%row", "%shared", "%array"]);
        let index = match self.below(3) {
            0 if base != "%array" => {
                let counter = self.counter();
                self.value(format!("add nsw i32 {counter}, 20"))
            }
            1 => {
                let counter = self.pick(&[true, false]).then(|| self.counter());
                let any = counter.unwrap_or_else(|| self.expression(1));
                self.value(format!("and i32 {any}, 3"))
            }
            _ => self.below(6).to_string(),
        };
        self.value(format!("getelementptr inbounds i32, ptr {base}, i32 {index}"))
    }

    fn condition(&mut self) -> String {
        let left = if self.below(2) == 0 { self.affine() } else { self.expression(1) };
        let (predicate, bound) = (self.pick(&["slt", "sgt", "ult", "ne", "sge", "sle"]), self.below(9));
        let first = self.value(format!("icmp {predicate} i32 {left}, {bound}"));
        if self.below(3) > 0 {
            return first;
        }
        let (predicate, op) = (self.pick(&["slt", "sgt"]), self.pick(&["and", "or"]));
        let second = self.value(format!("icmp {predicate} i32 {left}, 4"));
        self.value(format!("{op} i1 {first}, {second}"))
    }

    fn input(&mut self, index: &str) -> String {
        let at = self.value(format!("getelementptr inbounds i32, ptr %in, i32 {index}"));
        self.value(format!("load i32, ptr {at}"))
    }

    fn guarded_input(&mut self) -> String {
        let (index, condition) = (self.affine(), self.pick(&self.conditions.clone()));
        let [head, arm, join] = [(); 3].map(|()| self.name());
        self.line(format!("br label %{head}\n{head}:\n  br i1 {condition}, label %{arm}, label %{join}\n{arm}:"));
        let loaded = self.input(&index);
        self.line(format!("br label %{join}\n{join}:"));
        let joined = self.value(format!("phi i32 [{loaded}, %{arm}], [0, %{head}]"));
        if self.below(4) > 0 {
            return joined;
        }
        let arms = self.pick(&[[&joined, &index], [&index, &joined]]);
        self.value(format!("select i1 {condition}, i32 {}, i32 {}", arms[0], arms[1]))
    }

    fn expression(&mut self, depth: u32) -> String {
        match self.below(if depth == 0 { 6 } else { 11 }) {
            0 => self.affine(),
            1 | 2 => {
                let variable = format!("%v{}", self.below(VARIABLES));
                self.load(&variable)
            }
            3 => {
                let index = self.affine();
                self.input(&index)
            }
            4 | 5 => self.guarded_input(),
            6 => {
                let (at, ty) = (self.own_place(), self.pick(&["i8", "i16", "i64"]));
                let loaded = self.value(format!("load {ty}, ptr {at}, align 4"));
                self.value(format!("{} {ty} {loaded} to i32", if ty == "i64" { "trunc" } else { "sext" }))
            }
            7 => {
                let [a, b] = [(); 2].map(|()| self.expression(depth - 1));
                let predicate = self.pick(&["slt", "ugt", "sge"]);
                let test = self.value(format!("icmp {predicate} i32 {a}, {b}"));
                self.value(format!("select i1 {test}, i32 {b}, i32 {a}"))
            }
            _ => {
                let ([a, b], op) =
                    ([(); 2].map(|()| self.expression(depth - 1)), self.pick(&["add", "sub", "mul", "xor"]));
                self.value(format!("{op} i32 {a}, {b}"))
            }
        }
    }

    /// Stores to neighbouring places, in any order and perhaps overlapping.
    fn stores(&mut self) {
        let (base, (ty, bytes)) = (self.own_place(), self.pick(&[("i32", 4), ("i32", 4), ("i16", 2), ("i8", 1)]));
        for _ in 0..=self.below(3) {
            let (mut value, offset) = (self.expression(1), self.below(3) * bytes);
            if bytes < 4 {
                value = self.value(format!("trunc i32 {value} to {ty}"));
            }
            let at = self.value(format!("getelementptr inbounds i8, ptr {base}, i32 {offset}"));
            self.line(format!("store {ty} {value}, ptr {at}"));
        }
    }

    /// Much the same on two neighbouring floats, each added to a sum of its own.
    fn float_pair(&mut self) {
        let (ty, counter) = (self.pick(&["float", "half"]), self.counter());
        let ops = [(); 2].map(|()| self.pick(&["fadd", "fmul", "fsub"]));
        let first = self.value(format!("add nsw i32 {counter}, {}", if ty == "half" { 300 } else { 20 }));
        let base = self.value(format!("getelementptr inbounds {ty}, ptr %floats, i32 {first}"));
        let lanes = self.value("and i32 %tid, 6".into());
        let base = self.value(format!("getelementptr inbounds {ty}, ptr {base}, i32 {lanes}"));
        for lane in self.pick(&[[0, 1], [1, 0]]) {
            let [a, b] = [lane, self.pick(&[2, 2, 2 + lane, 9 * lane])].map(|index| {
                let at = self.value(format!("getelementptr inbounds {ty}, ptr {base}, i32 {index}"));
                self.value(format!("load {ty}, ptr {at}"))
            });
            let inner = self.value(format!("{} {ty} {a}, {b}", ops[0]));
            let outer = self.value(format!("{} {ty} {b}, {inner}", ops[1]));
            let sum = self.value(format!("load {ty}, ptr addrspace(5) %{ty}{lane}"));
            let sum = self.value(format!("fadd {ty} {sum}, {outer}"));
            self.line(format!("store {ty} {sum}, ptr addrspace(5) %{ty}{lane}"));
        }
    }

    fn branch(&mut self, depth: u32) {
        let [first, second, then, otherwise, join] = [(); 5].map(|()| self.name());
        let condition = self.condition();
        let sides = [if self.below(2) == 0 { &then } else { &second }, &otherwise];
        let [if_true, if_false] = if self.below(2) == 0 { sides } else { [sides[1], sides[0]] };
        self.line(format!(
            "br label %{first}\n{first}:\n  br i1 {condition}, label %{if_true}, label %{if_false}\n{second}:"
        ));
        let condition = self.condition();
        let [if_true, if_false] = self.pick(&[[&then, &otherwise], [&otherwise, &then]]);
        self.line(format!("br i1 {condition}, label %{if_true}, label %{if_false}"));
        for side in [then, otherwise] {
            self.line(format!("{side}:"));
            let count = self.below(3);
            for _ in 0..count {
                self.statement(depth + 1);
            }
            let leaves = self.exits.last().cloned().filter(|_| self.below(5) == 0);
            let target = leaves.map_or(join.clone(), |exits| self.pick(&exits));
            self.line(format!("br label %{target}"));
        }
        self.line(format!("{join}:"));
    }

    fn counted_loop(&mut self, depth: u32) {
        let [head, body, step, exit] = [(); 4].map(|()| self.name());
        let (start, stride, predicate, bound) = self.pick(&[
            (0, 1, "ult", 3),
            (0, 1, "slt", 1),
            (0, 1, "ne", 8),
            (-4, 2, "sle", 4),
            (9, -3, "sgt", -7),
            (5, -1, "ne", 0),
            (1, 1, "slt", if depth == 0 { 37 } else { 5 }),
        ]);
        let bound = match predicate.ends_with("lt") && self.below(3) == 0 {
            true => self.pick(&["%tid", "%group"]).to_owned(),
            false => bound.to_string(),
        };
        let variable = format!("%counter{depth}");
        self.line(format!("store i32 {start}, ptr addrspace(5) {variable}\n  br label %{head}\n{head}:"));
        let counter = self.load(&variable);
        let goes_on = self.value(format!("icmp {predicate} i32 {counter}, {bound}"));
        self.line(format!("br i1 {goes_on}, label %{body}, label %{exit}\n{body}:"));
        self.counters.push(variable.clone());
        self.exits.push([step.clone(), exit.clone()]);
        let count = 1 + self.below(3);
        for _ in 0..count {
            self.statement(depth + 1);
        }
        self.counters.pop();
        self.exits.pop();
        self.line(format!("br label %{step}\n{step}:"));
        let flags = self.pick(&["nsw", ""]);
        let next = self.value(format!("add {flags} i32 {counter}, {stride}"));
        self.line(format!("store i32 {next}, ptr addrspace(5) {variable}\n  br label %{head}\n{exit}:"));
    }

    fn statement(&mut self, depth: u32) {
        let variable = format!("%v{}", self.below(VARIABLES));
        match self.below(if depth < MAX_DEPTH { 13 } else { 8 }) {
            0..=2 => {
                let (old, new) = (self.load(&variable), self.expression(2));
                let sum = self.value(format!("add i32 {old}, {new}"));
                self.line(format!("store i32 {sum}, ptr addrspace(5) {variable}"));
            }
            3 | 4 => self.stores(),
            5 => self.float_pair(),
            6 => {
                let ([to, from], bytes) = ([(); 2].map(|()| self.own_place()), self.pick(&[4, 7, 12]));
                self.line(format!("call void @llvm.memmove.p0.p0.i32(ptr {to}, ptr {from}, i32 {bytes}, i1 false)"));
            }
            7 => {
                let old = self.load(&variable);
                let new = self.value(format!("call i32 @mix(ptr addrspace(5) byval([8 x i32]) %private, i32 {old})"));
                self.line(format!("store i32 {new}, ptr addrspace(5) {variable}"));
            }
            8 | 9 => self.branch(depth),
            _ => self.counted_loop(depth),
        }
    }
}

fn program(seed: u64) -> String {
    let conditions = ["%few", "%most", "%second"].map(String::from).to_vec();
    let mut it = Program {
        rng: Rng::with_seed(seed),
        text: String::new(),
        names: 0,
        counters: vec![],
        exits: vec![],
        conditions,
    };
    it.text = PROLOGUE.replace("NOALIAS", it.pick(&["noalias", ""]));
    it.line("%few = icmp ult i32 %tid, 3\n  %most = icmp ne i32 %tid, 5\n  %second = icmp eq i32 %group, 1".into());
    let integers = (0..VARIABLES).map(|index| ("i32", format!("%v{index}"), "%tid"));
    let floats = ["float", "half"].into_iter().flat_map(|ty| [0, 1].map(|lane| (ty, format!("%{ty}{lane}"), "0.0")));
    let variables: Vec<_> = integers.chain(floats).collect();
    for depth in 0..MAX_DEPTH {
        it.line(format!("%counter{depth} = alloca i32, addrspace(5)"));
    }
    for (ty, name, first) in &variables {
        it.line(format!("{name} = alloca {ty}, addrspace(5)\n  store {ty} {first}, ptr addrspace(5) {name}"));
    }
    for _ in 0..4 {
        it.statement(0);
    }
    let mut offset = 8 * 4;
    for (ty, name, _) in &variables {
        let (last, at) = (
            it.value(format!("load {ty}, ptr addrspace(5) {name}")),
            it.value(format!("getelementptr i8, ptr %row, i32 {offset}")),
        );
        it.line(format!("store {ty} {last}, ptr {at}"));
        offset += if *ty == "half" { 2 } else { 4 };
    }
    it.text + "  ret void\n}\nattributes #0 = { \"amdgpu-flat-work-group-size\"=\"1,8\" }\n"
}

fn results(ir: &str, processor: &str, optimize: bool) -> Vec<u32> {
    let mut options = options(processor);
    options.optimize = optimize;
    let mut out: Vec<u32> = (0..GROUPS * LANES * ROW).collect();
    let mut input: Vec<u32> = (0..INPUT as u32).map(|index| index.wrapping_mul(0x9e37_79b9) >> (index % 29)).collect();
    // Small numbers, both as floats and as pairs of halves.
    let mut floats: Vec<u32> = (0..256).map(|index| 0x3c00_3400 + index % 7 * 0x0040_0080).collect();
    let arguments = &mut [buffer(&mut out), buffer(&mut input), buffer(&mut floats)];
    compile(ir, &options).run(&launch(GROUPS, LANES), arguments);
    out
}

#[test]
fn optimizing_changes_no_result() {
    let count = std::env::var("WAVEC_PROGRAMS").map_or(16, |count| count.parse().expect("a number of programs"));
    for seed in 0..count {
        let (ir, processor) = (program(seed), ["gfx942", "gfx1100"][seed as usize % 2]);
        let same = std::panic::catch_unwind(|| results(&ir, processor, true) == results(&ir, processor, false));
        assert!(same.is_ok_and(|same| same), "program {seed} goes wrong on {processor}:\n{ir}");
    }
}
