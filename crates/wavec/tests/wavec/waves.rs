//! Work across the lanes of a wave: DPP folding, reductions, wave-wide atomics and waterfall loops.

use wavec::{Compiler, OutputKind};

use crate::harness::{ALL, BOTH, buffer, check, compile, launch, options};

/// A kernel that stores `%r` at `%out[%id]`, given `%x` from `%in[%id]`.
pub fn per_lane(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
         entry:
         %id = call i32 @llvm.amdgcn.workitem.id.x()
         %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
         %x = load i32, ptr addrspace(1) %from
         {body}
         store i32 %r, ptr addrspace(1) %to
         ret void
         }}"
    )
}

/// `body` defines `%y` in the lanes with odd numbers; the others get 0.
fn in_odd_lanes(body: &str) -> String {
    per_lane(&format!(
        "%odd = trunc i32 %id to i1
         br i1 %odd, label %then, label %join
         then:
         {body}
         br label %join
         join:
         %r = phi i32 [%y, %then], [0, %entry]"
    ))
}

pub fn listing(ir: &str, processor: &str) -> String {
    let mut options = options(processor);
    options.output = OutputKind::Assembly;
    String::from_utf8(Compiler::new().compile(ir, &options).unwrap().bytes).unwrap()
}

pub fn inputs() -> Vec<u32> {
    (0..32).map(|lane| (lane * 37 + 11) % 101).collect()
}

pub fn each_lane(value: impl Fn(usize) -> u32) -> Vec<u32> {
    (0..32).map(value).collect()
}

const ROW_SHR_1: u32 = 0x111;

fn shifted(old: i32, banks: u32, user: &str) -> String {
    let call =
        format!("@llvm.amdgcn.update.dpp.i32(i32 {old}, i32 %x, i32 {ROW_SHR_1}, i32 15, i32 {banks}, i1 false)");
    per_lane(&format!("%m = call i32 {call}\n%r = {user}"))
}

#[test]
fn a_dpp_move_folds_into_either_operand_of_its_user() {
    let x = inputs();
    let ir = shifted(0, 15, "add i32 %x, %m");
    check(ALL, &ir, 32, &x, &each_lane(|i| x[i] + if i % 16 == 0 { 0 } else { x[i - 1] }));
    assert!(BOTH.iter().all(|processor| !listing(&ir, processor).contains("v_mov_b32_dpp")));
}

#[test]
fn a_dpp_move_stays_apart_from_reversed_integer_instructions() {
    for processor in ALL {
        let keeps_move = |user| listing(&shifted(0, 15, user), processor).contains("v_mov_b32_dpp");
        assert!(keeps_move("sub i32 %x, %m") && !keeps_move("sub i32 %m, %x"), "{processor}");
        for shift in ["shl i32 %x, %m", "lshr i32 %x, %m", "ashr i32 %x, %m"] {
            let before_gfx11 = processor.starts_with("gfx9") || processor.starts_with("gfx10");
            assert_eq!(keeps_move(shift), before_gfx11, "{shift} on {processor}");
        }
    }
}

#[test]
fn lanes_that_dpp_skips_see_the_old_value() {
    let x = inputs();
    for (old, folds) in [(-1, true), (5, false)] {
        let ir = shifted(old, 0b0111, "and i32 %m, %x");
        let moved = |i: usize| if !(1..12).contains(&(i % 16)) { old as u32 } else { x[i - 1] };
        check(ALL, &ir, 32, &x, &each_lane(|i| moved(i) & x[i]));
        assert_eq!(listing(&ir, "gfx942").contains("v_and_b32_dpp"), folds);
    }
}

#[test]
fn a_ballot_leaves_out_inactive_lanes() {
    let x = inputs();
    let ir = in_odd_lanes("%b = call i64 @llvm.amdgcn.ballot.i64(i1 %big)\n%y = trunc i64 %b to i32")
        .replace("%odd =", "%big = icmp ugt i32 %x, 50\nstore i1 %big, ptr addrspace(1) %from\n%odd =");
    let mask = (0..32).filter(|&i| i % 2 == 1 && x[i] > 50).map(|i| 1 << i).sum::<u32>();
    check(ALL, &ir, 32, &x, &each_lane(|i| i as u32 % 2 * mask));
}

#[test]
fn reductions_cover_the_active_lanes() {
    let x = inputs();
    let odd = || x.iter().copied().skip(1).step_by(2);
    for (name, operand, total) in [("add", "%x", odd().sum()), ("umin", "%x", odd().min().unwrap()), ("add", "3", 48)] {
        let ir = in_odd_lanes(&format!("%y = call i32 @llvm.amdgcn.wave.reduce.{name}.i32(i32 {operand}, i32 0)"));
        check(ALL, &ir, 32, &x, &each_lane(|i| i as u32 % 2 * total));
    }
}

#[test]
fn one_lane_does_a_uniform_atomic_for_all() {
    for processor in ALL {
        for (op, last) in [("add", 1000 + 50 * 7), ("sub", 1000 - 50 * 7), ("umin", 7)] {
            let atomic = format!("atomicrmw {op} ptr addrspace(1) %counter, i32 7 syncscope(\"agent\") monotonic");
            let ir =
                in_odd_lanes(&format!("%counter = getelementptr i32, ptr addrspace(1) %in, i32 100\n%y = {atomic}"));
            let (mut out, mut input) = ([0u32; 100], [1000u32; 101]);
            compile(&ir, &options(processor)).run(&launch(1, 100), &mut [buffer(&mut out), buffer(&mut input)]);
            let mut seen: Vec<_> = out.into_iter().skip(1).step_by(2).collect();
            let mut expected: Vec<_> = (0..50)
                .map(|turn| match op {
                    "add" => 1000 + 7 * turn,
                    "sub" => 1000 - 7 * turn,
                    _ if turn == 0 => 1000,
                    _ => 7,
                })
                .collect();
            seen.sort_unstable();
            expected.sort_unstable();
            assert_eq!((seen, input[100]), (expected, last), "{op} on {processor}");
        }
    }
}

#[test]
fn lanes_may_call_different_functions() {
    let x = inputs();
    let callees = "define internal i32 @twice(i32 %x) {\n%r = mul i32 %x, 2\nret i32 %r\n}
                   define internal i32 @next(i32 %x) {\n%r = add i32 %x, 1\nret i32 %r\n}\n";
    let body = "%big = icmp ugt i32 %x, 50
                %f = select i1 %big, ptr @twice, ptr @next
                %y = tail call i32 %f(i32 %x)";
    let expected = each_lane(|i| i as u32 % 2 * if x[i] > 50 { 2 * x[i] } else { x[i] + 1 });
    check(ALL, &(callees.to_owned() + &in_odd_lanes(body)), 32, &x, &expected);
}

#[test]
fn lanes_may_use_different_buffers_and_scalar_offsets() {
    let x = inputs();
    let body = "%quarter = and i32 %id, 24
                %base = getelementptr i32, ptr addrspace(1) %in, i32 %quarter
                %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 32, i32 822243328)
                %skip = and i32 %id, 4
                %y = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 8, i32 %skip, i32 0)";
    check(ALL, &in_odd_lanes(body), 32, &x, &each_lane(|i| i as u32 % 2 * x[(i & 24) + 2 + (i & 4) / 4]));
}

#[test]
fn a_lane_is_written_from_two_scalars() {
    let x = inputs();
    let body = "%lane = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 0)
                %value = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 2)
                %r = call i32 @llvm.amdgcn.writelane.i32(i32 %value, i32 %lane, i32 %x)";
    check(ALL, &per_lane(body), 32, &x, &each_lane(|i| if i == x[0] as usize { x[2] } else { x[i] }));
}

#[test]
fn a_lone_wave_needs_no_barrier() {
    let ir = per_lane("call void @llvm.amdgcn.s.barrier()\n%r = add i32 %x, 1");
    let small = ir.replacen(") {", ") \"amdgpu-flat-work-group-size\"=\"1,64\" {", 1);
    let has_barrier = |ir, processor| listing(ir, processor).contains("s_barrier");
    assert_eq!(
        [(&ir, "gfx942"), (&small, "gfx942"), (&small, "gfx1201")].map(|(ir, on)| has_barrier(ir, on)),
        [true, false, true]
    );
}

#[test]
fn a_trap_fires_only_if_a_lane_reaches_it() {
    let ir = in_odd_lanes("call void @llvm.trap()\n%y = add i32 %x, 1");
    for processor in ALL {
        let code = compile(&ir, &options(processor));
        let run = |block| code.try_run(&launch(1, block), &mut [buffer(&mut [0u32; 2]), buffer(&mut [0u32; 2])]);
        assert!(run(1).is_ok() && run(2).unwrap_err().to_string().contains("trap"), "on {processor}");
    }
}
