//! Random graphs, irreducible ones too, whose branches test uniform and divergent values. Each lane must take the
//! path that an interpreter takes.

use std::fmt::Write;

use fastrand::Rng;

use crate::harness::{self, BOTH};

const LANES: u32 = 70;
const STEPS: u32 = 12;

/// The variables, each in a stack slot of its own.
const OWN: usize = 0;
const SHARED: usize = 1;
const PATH: usize = 2;
const NAMES: [&str; 3] = ["own", "shared", "path"];

/// A block stirs one variable, notes itself in the path, and branches on a bit of a variable.
struct Block {
    stirred: usize,
    factor: u32,
    tested: usize,
    bit: u32,
    /// A block one past the last is the exit.
    targets: [usize; 2],
}

fn random_graph(rng: &mut Rng) -> Vec<Block> {
    let count = rng.usize(2..12);
    let block = |index: usize| {
        let ahead = rng.usize(index + 1..=count);
        let other = if rng.u8(..3) == 0 { rng.usize(..=index) } else { index + 1 };
        let (stirred, tested) = (rng.usize(OWN..=SHARED), rng.usize(OWN..=SHARED));
        Block { stirred, factor: rng.u32(..) | 1, tested, bit: rng.u32(8..24), targets: [other, ahead] }
    };
    (0..count).map(block).collect()
}

/// An edge that goes back is taken only while steps are left, so every lane ends.
fn interpret(graph: &[Block], own: u32, shared: u32) -> [u32; 3] {
    let (mut variables, mut index, mut steps) = ([own, shared, 0], 0, 0);
    while let Some(block) = graph.get(index) {
        variables[block.stirred] = variables[block.stirred].wrapping_mul(block.factor).wrapping_add(variables[SHARED]);
        variables[PATH] = variables[PATH].wrapping_mul(31).wrapping_add(index as u32);
        steps += 1;
        let allowed = block.targets[0] > index || steps < STEPS;
        index = block.targets[usize::from(!allowed || variables[block.tested] >> block.bit & 1 == 0)];
    }
    variables
}

fn kernel(graph: &[Block]) -> String {
    let mut ir = String::from("define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {\n");
    let mut line = |text: String| writeln!(ir, "{text}").unwrap();
    for name in NAMES.into_iter().chain(["steps"]) {
        line(format!("%{name} = alloca i32, addrspace(5)\nstore i32 0, ptr addrspace(5) %{name}"));
    }
    line(
        "%id = call i32 @llvm.amdgcn.workitem.id.x()
        %seed = load i32, ptr addrspace(1) %in
        store i32 %id, ptr addrspace(5) %own
        store i32 %seed, ptr addrspace(5) %shared
        br label %b0"
            .into(),
    );
    for (i, block) in graph.iter().enumerate() {
        let (stirred, tested, [first, second]) = (NAMES[block.stirred], NAMES[block.tested], block.targets);
        let (factor, mask) = (block.factor as i32, 1 << block.bit);
        let limit = if first > i { i32::MAX } else { STEPS as i32 - 1 };
        line(format!(
            "b{i}:
            %old{i} = load i32, ptr addrspace(5) %{stirred}
            %addend{i} = load i32, ptr addrspace(5) %shared
            %scaled{i} = mul i32 %old{i}, {factor}
            %new{i} = add i32 %scaled{i}, %addend{i}
            store i32 %new{i}, ptr addrspace(5) %{stirred}
            %before{i} = load i32, ptr addrspace(5) %path
            %shifted{i} = mul i32 %before{i}, 31
            %after{i} = add i32 %shifted{i}, {i}
            store i32 %after{i}, ptr addrspace(5) %path
            %done{i} = load i32, ptr addrspace(5) %steps
            %step{i} = add i32 %done{i}, 1
            store i32 %step{i}, ptr addrspace(5) %steps
            %tested{i} = load i32, ptr addrspace(5) %{tested}
            %bit{i} = and i32 %tested{i}, {mask}
            %set{i} = icmp ne i32 %bit{i}, 0
            %allowed{i} = icmp sle i32 %step{i}, {limit}
            %go{i} = and i1 %set{i}, %allowed{i}
            br i1 %go{i}, label %b{first}, label %b{second}"
        ));
    }
    line(format!("b{}:", graph.len()));
    for (index, name) in NAMES.iter().enumerate() {
        line(format!(
            "%{name}.last = load i32, ptr addrspace(5) %{name}
            %{name}.at = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %id, i32 {index}
            store i32 %{name}.last, ptr addrspace(1) %{name}.at"
        ));
    }
    ir + "ret void\n}\n"
}

#[test]
fn lanes_follow_their_own_paths() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let (graph, shared) = (random_graph(&mut rng), rng.u32(..));
        let expected: Vec<u32> = (0..LANES).flat_map(|lane| interpret(&graph, lane, shared)).collect();
        println!("seed {seed}");
        harness::check(BOTH, &kernel(&graph), LANES, &[shared], &expected);
    }
}

#[test]
fn uniform_exits_of_an_inner_loop_meet_within_a_divergent_one() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
        entry:
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
          %limits = load <3 x i32>, ptr addrspace(1) %in
          %first = extractelement <3 x i32> %limits, i32 0
          %second = extractelement <3 x i32> %limits, i32 1
          %third = extractelement <3 x i32> %limits, i32 2
          br label %outer
        outer:
          %round = phi i32 [ 0, %entry ], [ %next_round, %met ]
          br label %inner
        inner:
          %trip = phi i32 [ %round, %outer ], [ %next, %last_test ]
          %at_first = icmp eq i32 %trip, %first
          br i1 %at_first, label %one, label %far_test
        far_test:
          %at_second = icmp eq i32 %trip, %second
          br i1 %at_second, label %far, label %last_test
        last_test:
          %next = add i32 %trip, 1
          %at_third = icmp eq i32 %trip, %third
          br i1 %at_third, label %two, label %inner
        one:
          store volatile i32 1, ptr addrspace(1) %to
          br label %met
        two:
          store volatile i32 2, ptr addrspace(1) %to
          br label %met
        met:
          %next_round = add i32 %round, 1
          %is_done = icmp eq i32 %round, %lane
          br i1 %is_done, label %done, label %outer
        done:
          fence seq_cst
          br label %end
        far:
          store volatile i32 3, ptr addrspace(1) %to
          br label %end
        end:
          ret void
        }";
    harness::check(BOTH, ir, 4, &[0u32, 5, 2, 0], &[1u32, 2, 2, 3]);
}
