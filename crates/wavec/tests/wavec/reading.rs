//! What the reader expands into plain instructions gives the right answers.

use crate::harness::{BOTH, check};

const PAIRS: [[i32; 2]; 8] = [[0, 0], [1, 31], [-1, 1], [5, 3], [-7, 30], [i32::MAX, 1], [i32::MIN, 0], [3, 5]];

/// `body` makes the `i32` `%r` from `%a` and `%b`, and `rest` follows the kernel.
#[track_caller]
fn gives(body: &str, rest: &str, pairs: &[[i32; 2]], expected: impl Fn(i32, i32) -> i32) {
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %from = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id
          %pair = load [2 x i32], ptr addrspace(1) %from
          %a = extractvalue [2 x i32] %pair, 0
          %b = extractvalue [2 x i32] %pair, 1
          {body}
          %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
          store i32 %r, ptr addrspace(1) %to
          ret void
        }}
        {rest}"
    );
    let expected: Vec<i32> = pairs.iter().map(|&[a, b]| expected(a, b)).collect();
    check(BOTH, &ir, pairs.len() as u32, pairs, &expected);
}

#[test]
fn saturating_shifts_and_three_way_comparisons() {
    let call = |name: &str| format!("%r = call i32 @llvm.{name}.i32(i32 %a, i32 %b)");
    gives(&call("ushl.sat"), "", &PAIRS, |a, b| (u64::from(a as u32) << b).min(u32::MAX.into()) as i32);
    gives(&call("sshl.sat"), "", &PAIRS, |a, b| (i64::from(a) << b).clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    gives(&call("scmp"), "", &PAIRS, |a, b| a.cmp(&b) as i32);
    gives(&call("ucmp"), "", &PAIRS, |a, b| (a as u32).cmp(&(b as u32)) as i32);
}

#[test]
fn powers_and_fractions() {
    let bits = |number: f32| number.to_bits() as i32;
    let on_float = |step: &str| format!("%x = bitcast i32 %a to float\n{step}\n%r = bitcast float %y to i32");
    let powers = [(3.0, 0), (3.0, 5), (-2.0, 7), (2.0, -3), (1.0, i32::MIN)].map(|(x, n)| [bits(x), n]);
    let power = |a: i32, n| bits(f32::from_bits(a as u32).powi(n));
    gives(&on_float("%y = call float @llvm.powi.f32.i32(float %x, i32 %b)"), "", &powers, power);
    gives(&on_float("%y = call float @llvm.powi.f32.i32(float %x, i32 -6)"), "", &powers[2..], |a, _| power(a, -6));

    let fractions = [(2.75, 0.75), (-3.0, -0.0), (f32::NEG_INFINITY, -0.0)].map(|(x, part)| [bits(x), bits(part)]);
    let modf = "%both = call { float, float } @llvm.modf.f32(float %x)\n%y = extractvalue { float, float } %both, 0";
    gives(&on_float(modf), "", &fractions, |_, part| part);
}

#[test]
fn reductions_take_every_lane() {
    let reduce = |name: &str| {
        format!(
            "%one = insertelement <5 x i32> <i32 0, i32 9, i32 -4, i32 2, i32 0>, i32 %a, i32 0
             %all = insertelement <5 x i32> %one, i32 %b, i32 4
             %r = call i32 @llvm.vector.reduce.{name}.v5i32(<5 x i32> %all)"
        )
    };
    gives(&reduce("add"), "", &PAIRS, |a, b| a.wrapping_add(b).wrapping_add(7));
    gives(&reduce("smin"), "", &PAIRS, |a, b| a.min(b).min(-4));
}

#[test]
fn a_switch_finds_each_case_and_each_gap() {
    let cases = [(-128, 0), (-127, 0), (-2, 1), (-1, 2), (0, 2), (1, 2), (2, 0), (4, 1), (5, 3), (126, 1), (127, 2)];
    let table: String = cases.iter().map(|(value, target)| format!("i8 {value}, label %t{target} ")).collect();
    let blocks: String = (0..4).map(|target| format!("t{target}: br label %join\n")).collect();
    let body = format!(
        "%key = trunc i32 %a to i8
         switch i8 %key, label %t3 [ {table}]
         {blocks}
         join: %r = phi i32 [ 0, %t0 ], [ 1, %t1 ], [ 2, %t2 ], [ 3, %t3 ]"
    );
    let keys: Vec<_> = (-128..128).map(|key| [key, 0]).collect();
    gives(&body, "", &keys, |key, _| cases.iter().find(|case| case.0 == key).map_or(3, |case| case.1));
}

#[test]
fn variadic_arguments_arrive_in_order() {
    let callee = "define internal i32 @mix(i32 %first, ...) noinline {
          %list = alloca ptr, addrspace(5)
          call void @llvm.va_start.p5(ptr addrspace(5) %list)
          %byte = va_arg ptr addrspace(5) %list, i8
          %wide = va_arg ptr addrspace(5) %list, i64
          %last = va_arg ptr addrspace(5) %list, i32
          %shift = zext i8 %byte to i64
          %high = lshr i64 %wide, %shift
          %narrow = trunc i64 %high to i32
          %less = sub i32 %first, %last
          %r = xor i32 %less, %narrow
          ret i32 %r
        }";
    let body = "%r = call i32 (i32, ...) @mix(i32 %a, i8 32, i64 u0x1100000000, i32 %b)";
    gives(body, callee, &PAIRS, |a, b| a.wrapping_sub(b) ^ 0x11);
}

#[test]
fn a_masked_pointer_and_the_active_lanes() {
    let body = "%inner = getelementptr i8, ptr addrspace(1) %from, i32 7
                %masked = call ptr addrspace(1) @llvm.ptrmask.p1.i64(ptr addrspace(1) %inner, i64 -4)
                %r = load i32, ptr addrspace(1) %masked";
    gives(body, "", &PAIRS, |_, b| b);
    gives("%r = call i32 @llvm.read_register.i32(metadata !0)", "!0 = !{!\"exec_lo\"}", &PAIRS, |_, _| 0xff);
}
