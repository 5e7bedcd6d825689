use wavec_ir::{Function, Loops, Op, Value};

use super::{all, assert_counts, kernel, stored_constant};

/// A loop that tests at its top, with `%i` counting to `bound` and `%sum` adding up the `%term` of each `body`.
fn summing(bound: &str, body: &str) -> Function {
    kernel(&format!(
        "br label %test
        test:
          %i = phi i32 [0, %entry], [%next, %latch]
          %sum = phi i32 [0, %entry], [%more, %latch]
          %next = add nsw i32 %i, 1
          %goes = icmp slt i32 %i, {bound}
          br i1 %goes, label %body, label %done
        body:
          {body}
          br label %latch
        latch:
          %more = add i32 %sum, %term
          br label %test
        done:
          store i32 %sum, ptr addrspace(1) %out"
    ))
}

fn is_in_loop(func: &Function, value: Value) -> bool {
    let loops = Loops::new(func);
    func.blocks.ids().any(|block| loops.depth(block) > 0 && func[block].insts.contains(&value))
}

const LOAD: &str = "%at = getelementptr i32, ptr addrspace(1) %in, i32 %i\n%term = load i32, ptr addrspace(1) %at";

#[test]
fn a_short_loop_is_unrolled_away() {
    assert_eq!(stored_constant(&summing("10", "%term = mul i32 %i, %i")), Some(285));
}

#[test]
fn a_long_loop_is_repeated_and_its_loads_merge() {
    let func = summing("4096", LOAD);
    assert_counts(&func, &[(Op::Branch, 1), (Op::Phi, 2)]);
    assert!(all(&func, Op::Load).iter().all(|&load| func.ty(load).element_count() >= 4), "{func}");
}

#[test]
fn a_prime_trip_count_gets_no_remainder_loop() {
    assert_counts(&summing("4099", LOAD), &[(Op::Branch, 1), (Op::Load, 1)]);
}

#[test]
fn a_rotated_loop_is_one_block_with_one_counter() {
    let func = summing("%n", LOAD);
    let loops = Loops::new(&func);
    let [block] = *loops.blocks(loops.ids().next().unwrap()) else { panic!("{func}") };
    assert_eq!(func[block].phis.len(), 2, "{func}");
}

#[test]
fn invariant_work_leaves_the_loop() {
    let func = summing("%n", "%x = load i32, ptr addrspace(1) %any\n%y = mul i32 %x, %tid\n%term = xor i32 %y, %i");
    assert!(!is_in_loop(&func, all(&func, Op::Load)[0]) && !is_in_loop(&func, all(&func, Op::Mul)[0]), "{func}");
}

#[test]
fn a_load_stays_if_the_loop_may_change_it_or_skip_it() {
    let changed = "%term = load i32, ptr addrspace(1) %any
        %at = getelementptr i32, ptr addrspace(1) %any, i32 %i
        store i32 %i, ptr addrspace(1) %at";
    let skipped = "%now = icmp eq i32 %i, %tid
        br i1 %now, label %read, label %join
        read:
          %x = load i32, ptr addrspace(1) %in
          br label %join
        join:
          %term = phi i32 [%x, %read], [1, %body]";
    for func in [changed, skipped].map(|body| summing("%n", body)) {
        assert!(is_in_loop(&func, all(&func, Op::Load)[0]), "{func}");
    }
}

#[test]
fn an_operation_across_lanes_stays_in_its_loop() {
    let func = summing("%tid", "%term = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %tid)");
    assert!(is_in_loop(&func, all(&func, Op::Intrinsic)[0]), "{func}");
}
