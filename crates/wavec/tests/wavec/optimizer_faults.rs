//! Inputs that the optimizer once got wrong.

use crate::harness::{ALL, BOTH, check};

/// A kernel with `%out`, `%in` and `%tid`, which returns after `body`.
fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
         entry:
           %tid = call i32 @llvm.amdgcn.workitem.id.x()
           {body}
           ret void
         }}"
    )
}

#[test]
fn all_uses_of_a_frozen_unset_variable_agree() {
    for ty in ["i1", "i7", "i32", "i64", "i200", "<3 x i8>", "<5 x i1>", "<40 x i32>"] {
        let ir = kernel(&format!(
            "%slot = alloca {ty}, addrspace(5)
             %unset = load {ty}, ptr addrspace(5) %slot
             %frozen = freeze {ty} %unset
             %zero = load volatile {ty}, ptr addrspace(1) %in
             %same = or {ty} %zero, %frozen
             store volatile {ty} %same, ptr addrspace(1) %in
             %again = load volatile {ty}, ptr addrspace(1) %in
             %difference = xor {ty} %again, %frozen
             store {ty} %difference, ptr addrspace(1) %out"
        ));
        check(BOTH, &ir, 1, &[0u32; 64], &[0u32; 64]);
    }
}

#[test]
fn a_frozen_phi_of_undef_can_be_branched_on() {
    let ir = kernel(
        "%zero = load i32, ptr addrspace(1) %in
         %sets = icmp ne i32 %zero, 0
         br i1 %sets, label %set, label %join
       set:
         %loaded = load volatile float, ptr addrspace(1) %in
         br label %join
       join:
         %maybe = phi float [%loaded, %set], [undef, %entry]
         %frozen = freeze float %maybe
         %small = fcmp olt float %frozen, 1.0
         %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
         br i1 %small, label %yes, label %no
       yes:
         %one = zext i1 %small to i32
         store volatile i32 %one, ptr addrspace(1) %at
         ret void
       no:
         %other = select i1 %small, i32 0, i32 1
         store i32 %other, ptr addrspace(1) %at",
    );
    check(BOTH, &ir, 8, &[0u32], &[1u32; 8]);
}

#[test]
fn an_address_trusts_no_flag_behind_a_freeze() {
    // The sum wraps to 1. Whatever the frozen index is, the bounds check makes the result 7.
    let ir = kernel(
        "%x = load i32, ptr addrspace(1) %in
         %sum = add nuw i32 %x, -2147483648
         %wide = zext i32 %sum to i64
         %index = freeze i64 %wide
         %fits = icmp ult i64 %index, 2
         br i1 %fits, label %read, label %done
       read:
         %sevens = getelementptr inbounds i32, ptr addrspace(1) %in, i64 1
         %at = getelementptr inbounds i32, ptr addrspace(1) %sevens, i64 %index
         %seven = load i32, ptr addrspace(1) %at
         br label %done
       done:
         %result = phi i32 [%seven, %read], [7, %entry]
         store i32 %result, ptr addrspace(1) %out",
    );
    check(BOTH, &ir, 1, &[0x8000_0001u32, 7, 7], &[7u32]);
}

#[test]
fn a_range_is_not_known_past_a_freeze_or_in_place_of_undef() {
    for value in ["freeze i32 %flag", "select i1 %never, i32 %flag, i32 undef"] {
        let ir = kernel(&format!(
            "%flag = load i32, ptr addrspace(1) %in, !range !0
             %never = icmp eq i32 %tid, 5
             %any = {value}
             %low = and i32 %any, 1
             %byte = trunc i32 %low to i8
             store i8 %byte, ptr addrspace(1) %out"
        )) + "!0 = !{i32 0, i32 2}";
        check(BOTH, &ir, 1, &[0xf0u32], &[0u8]);
    }
}

#[test]
fn a_plain_load_does_not_inherit_the_range_of_an_earlier_one() {
    let ir = kernel(
        "%flag = load i32, ptr addrspace(1) %in, !range !0
         %number = load i32, ptr addrspace(1) %in
         %high = lshr i32 %number, 8
         %never = icmp eq i32 %tid, 5
         %result = select i1 %never, i32 %flag, i32 %high
         store i32 %result, ptr addrspace(1) %out",
    ) + "!0 = !{i32 0, i32 2}";
    check(BOTH, &ir, 1, &[0x4200u32], &[0x42u32]);
}

#[test]
fn stores_are_not_merged_past_an_overlapping_one_with_other_hints() {
    let ir = kernel(
        "%second = getelementptr i32, ptr addrspace(1) %out, i64 1
         store i32 -1, ptr addrspace(1) %out
         store i16 0, ptr addrspace(1) %out, !nontemporal !0
         store i32 5, ptr addrspace(1) %second",
    ) + "!0 = !{i32 1}";
    check(BOTH, &ir, 1, &[0u32], &[0xffff_0000u32, 5]);
}

#[test]
fn a_load_of_constant_memory_is_not_merged_above_a_call_that_may_not_return() {
    let ir = kernel(
        "%own = getelementptr i32, ptr addrspace(1) %in, i32 %tid
         %first = load i32, ptr addrspace(1) %own, !invariant.load !0
         store i32 %first, ptr addrspace(1) %out
         call void @stop_if(i32 %first)
         %beyond = getelementptr i32, ptr addrspace(1) %own, i32 1
         %second = load i32, ptr addrspace(1) %beyond, !invariant.load !0
         store i32 %second, ptr addrspace(1) %out",
    ) + "define internal void @stop_if(i32 %x) noinline {
           %stops = icmp ne i32 %x, 0
           br i1 %stops, label %stop, label %back
         stop:
           call void @llvm.amdgcn.endpgm()
           unreachable
         back:
           ret void
         }
         !0 = !{}";
    check(BOTH, &ir, 1, &[9u32], &[9u32]);
}

#[test]
fn one_load_of_two_lds_variables_waits_for_stores_to_both() {
    let ir = kernel(
        "%left = getelementptr i32, ptr addrspace(3) @left, i32 %tid
         %right = getelementptr i32, ptr addrspace(3) @right, i32 %tid
         store i32 10, ptr addrspace(3) %left
         store i32 20, ptr addrspace(3) %right
         fence syncscope(\"workgroup\") acq_rel
         %own = getelementptr i32, ptr addrspace(1) %in, i32 %tid
         %index = load i32, ptr addrspace(1) %own
         %also_right = getelementptr i32, ptr addrspace(3) @right, i32 %index
         store i32 3, ptr addrspace(3) %also_right
         %a = load i32, ptr addrspace(3) %left
         %b = load i32, ptr addrspace(3) %right
         %sum = add i32 %a, %b
         %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
         store i32 %sum, ptr addrspace(1) %at",
    ) + "@left = internal addrspace(3) global [4 x i32] undef
         @right = internal addrspace(3) global [4 x i32] undef";
    check(ALL, &ir, 4, &[0u32, 1, 2, 3], &[13u32; 4]);
}

#[test]
fn a_guarded_block_with_a_phi_stays_whole() {
    let ir = kernel(
        "%odd = trunc i32 %tid to i1
         br i1 %odd, label %first, label %between
       first:
         %a = load i32, ptr addrspace(1) %in
         br label %between
       between:
         %x = phi i32 [%a, %first], [0, %entry]
         br i1 %odd, label %second, label %end
       second:
         %index = phi i32 [%tid, %between]
         %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
         %b = load i32, ptr addrspace(1) %from
         br label %end
       end:
         %y = phi i32 [%b, %second], [0, %between]
         %sum = add i32 %x, %y
         %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
         store i32 %sum, ptr addrspace(1) %at",
    );
    check(BOTH, &ir, 2, &[3u32, 4], &[0u32, 7]);
}
