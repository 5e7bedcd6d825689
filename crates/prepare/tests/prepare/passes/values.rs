use wavec_ir::{Function, Op, Type};

use super::{all, assert_counts, kernel, kernel_on};

fn triangle(arm: &str) -> Function {
    kernel(&format!(
        "%small = icmp ult i32 %tid, 7
        br i1 %small, label %arm, label %join
        arm:
          %x = {arm}
          br label %join
        join:
          %y = phi i32 [%x, %arm], [%n, %entry]
          store i32 %y, ptr addrspace(1) %out"
    ))
}

#[test]
fn only_short_pure_arms_become_selects() {
    assert_counts(&triangle("xor i32 %tid, %n"), &[(Op::Branch, 0), (Op::Select, 1)]);
    for arm in
        ["udiv i32 %tid, %n", "load i32, ptr addrspace(1) %in", "call i32 @llvm.amdgcn.readfirstlane.i32(i32 %tid)"]
    {
        assert_counts(&triangle(arm), &[(Op::Branch, 1), (Op::Select, 0)]);
    }
}

#[test]
fn spelt_out_operations_are_recognized() {
    for (body, op) in [
        ("%c = icmp slt i32 %tid, %n\n%x = select i1 %c, i32 %n, i32 %tid", Op::SMax),
        ("%c = icmp ult i32 %tid, %n\n%x = select i1 %c, i32 %tid, i32 %n", Op::UMin),
        ("%a = shl i32 %n, 13\n%b = lshr i32 %n, 19\n%x = add i32 %a, %b", Op::FunnelShr),
        ("%a = shl i32 1, %tid\n%x = udiv i32 %n, %a", Op::LShr),
    ] {
        let func = kernel(&format!("{body}\nstore i32 %x, ptr addrspace(1) %out"));
        assert_eq!(func.op(func.arg(all(&func, Op::Store)[0], 1)), op, "{func}");
    }
}

/// Two lanes of `a * b + a`, computed one after the other.
fn two_lanes(processor: &str, ty: &str, flags: &str) -> Function {
    let lane = |index| {
        format!(
            "%a{index} = extractelement <2 x {ty}> %a, i32 {index}
            %b{index} = extractelement <2 x {ty}> %b, i32 {index}
            %product{index} = fmul {flags} {ty} %a{index}, %b{index}
            %sum{index} = fadd {flags} {ty} %product{index}, %a{index}
            %at{index} = getelementptr {ty}, ptr addrspace(1) %out, i32 {index}
            store {ty} %sum{index}, ptr addrspace(1) %at{index}\n"
        )
    };
    let loads = format!("%a = load <2 x {ty}>, ptr addrspace(1) %in\n%b = load <2 x {ty}>, ptr addrspace(1) %any\n");
    kernel_on(processor, &(loads + &lane(0) + &lane(1)))
}

#[test]
fn products_fuse_only_with_the_flag() {
    assert_counts(&two_lanes("gfx1100", "float", "contract"), &[(Op::FMulAdd, 2), (Op::FMul, 0)]);
    assert_counts(&two_lanes("gfx1100", "float", ""), &[(Op::FMulAdd, 0), (Op::FMul, 2)]);
}

#[test]
fn twins_pair_where_the_processor_packs_them() {
    for (processor, ty, packed) in [("gfx1100", "half", Type::V2F16), ("gfx942", "float", Type::V2F32)] {
        let func = two_lanes(processor, ty, "contract");
        assert_eq!(all(&func, Op::FMulAdd).iter().map(|&sum| func.ty(sum)).collect::<Vec<_>>(), [packed], "{func}");
    }
}

#[test]
fn accumulators_of_a_matrix_instruction_share_one_phi() {
    let each = |line: &dyn Fn(u32) -> String| (0..4).map(line).collect::<Vec<_>>().join("\n");
    let func = kernel_on(
        "gfx942",
        &format!(
            "br label %loop
            loop:
              %i = phi i32 [0, %entry], [%next, %loop]
              {}
              %in0 = freeze <4 x float> poison
              {}
              %sum = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 2.0, <4 x float> %in4, i32 0, i32 0, i32 0)
              {}
              %next = add i32 %i, 1
              %again = icmp ult i32 %next, %n
              br i1 %again, label %loop, label %done
            done:
              store <4 x float> %sum, ptr addrspace(1) %out",
            each(&|lane| format!("%old{lane} = phi float [0.0, %entry], [%new{lane}, %loop]")),
            each(&|lane| format!("%in{} = insertelement <4 x float> %in{lane}, float %old{lane}, i32 {lane}", lane + 1)),
            each(&|lane| format!("%new{lane} = extractelement <4 x float> %sum, i32 {lane}")),
        ),
    );
    assert_counts(&func, &[(Op::Phi, 2), (Op::Extract, 0)]);
}
