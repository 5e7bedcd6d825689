//! `memcpy`, `memmove` and `memset`, and accesses through buffer pointers.

use crate::harness::{BOTH, check};

const SIZE: usize = 700;

/// Runs `call` on a copy of the input in a space, where `%at` is its start and `%n` the input's first two bytes.
fn check_call(space: u32, call: &str, length: usize, effect: impl Fn(&mut [u8])) {
    let place = match space {
        5 => format!("alloca [{SIZE} x i8], align 4, addrspace(5)"),
        3 => "getelementptr i8, P @shared, i32 0".to_owned(),
        _ => "getelementptr i8, P %out, i32 0".to_owned(),
    };
    let ir = format!(
        "@shared = addrspace(3) global [{SIZE} x i8] poison, align 4
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
          %at = {place}
          call void @llvm.memcpy(P %at, ptr addrspace(1) align 4 %in, i64 {SIZE}, i1 false)
          %short = load i16, ptr addrspace(1) %in
          %n = zext i16 %short to i64
          %low = getelementptr i8, P %at, i32 3
          %high = getelementptr i8, P %at, i32 8
          call void @llvm.{call}
          call void @llvm.memmove(ptr addrspace(1) %out, P %at, i64 {SIZE}, i1 false)
          ret void
        }}"
    );
    let mut input: Vec<u8> = (0..SIZE).map(|index| (index * 7 % 251) as u8).collect();
    input[..2].copy_from_slice(&(length as u16).to_le_bytes());
    let mut expected = input.clone();
    effect(&mut expected);
    check(BOTH, &ir.replace('P', &format!("ptr addrspace({space})")), 1, &input, &expected);
}

#[test]
fn every_byte_of_the_length_is_moved_and_no_other() {
    for (space, length, is_constant) in [(1, 0, false), (1, 37, false), (3, 48, false), (5, 23, true), (1, 301, true)] {
        let bytes = if is_constant { length.to_string() } else { "%n".to_owned() };
        let call = |start: &str| format!("{start}, i64 {bytes}, i1 false)");
        check_call(space, &call("memset(P %low, i8 -85"), length, |all| all[3..3 + length].fill(0xab));
        check_call(space, &call("memmove(P %high, P %low"), length, |all| all.copy_within(3..3 + length, 8));
        check_call(space, &call("memmove(P %low, P %high"), length, |all| all.copy_within(8..8 + length, 3));
    }
}

#[test]
fn buffer_pointers_load_store_and_stop_at_the_range() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %from = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %in, i16 0, i64 12, i32 822243328)
          %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 20, i32 822243328)
          %to = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
          %source = getelementptr i32, ptr addrspace(7) %from, i32 %lane
          %value = load i32, ptr addrspace(7) %source
          %target = getelementptr i32, ptr addrspace(7) %to, i32 %lane
          %next = add i32 %value, 1
          store i32 %next, ptr addrspace(7) %target
          %total = getelementptr i32, ptr addrspace(7) %to, i32 4
          atomicrmw add ptr addrspace(7) %total, i32 %value seq_cst
          atomicrmw xor ptr addrspace(7) %total, i32 0 seq_cst
          ret void
        }";
    check(BOTH, ir, 4, &[10u32, 20, 30, 40], &[11u32, 21, 31, 1, 60]);
}

#[test]
fn a_cast_between_spaces_that_do_not_meet_may_stand_where_it_is_not_used() {
    let ir = "@shared = addrspace(3) global i32 poison
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
          %flag = load i32, ptr addrspace(1) %in
          %never = icmp eq i32 %flag, 0
          %local = getelementptr i32, ptr addrspace(3) @shared, i32 %flag
          %wrong = addrspacecast ptr addrspace(3) %local to ptr addrspace(1)
          %at = select i1 %never, ptr addrspace(1) %wrong, ptr addrspace(1) %out
          store i32 %flag, ptr addrspace(1) %at
          ret void
        }";
    check(BOTH, ir, 1, &[7u32], &[7u32]);
}
