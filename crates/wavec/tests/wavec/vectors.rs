//! Lanes picked at run time, vectors too long for a register tuple, and casts between odd layouts.

use crate::formulas::{Formula, Row, check, noise, ones, rows};
use crate::harness::{self, BOTH};

fn random_rows() -> Vec<Row> {
    rows(&[0, !0], &noise(5).take(3 * 60).collect::<Vec<_>>())
}

#[test]
fn lanes_are_picked_at_run_time() {
    let mut formulas = Vec::new();
    for (lanes, bits) in [(7, 1), (3, 8), (16, 8), (5, 16), (5, 24), (3, 32), (2, 64)] {
        let (whole, vector) = (format!("i{}", lanes * bits), format!("<{lanes} x i{bits}>"));
        let start = format!(
            "%_n = trunc i128 %c to i32\n%_i = urem i32 %_n, {lanes}\n%_v = bitcast {whole} {} to {vector}",
            if lanes * bits == 128 { "%a" } else { "%_t" }
        );
        let start = if lanes * bits == 128 { start } else { format!("%_t = trunc i128 %a to {whole}\n{start}") };
        let place = move |index: u128| index as u32 % lanes * bits;
        let extract = format!("{start}\nextractelement {vector} %_v, i32 %_i");
        formulas.push(Formula::exact(&format!("i{bits}"), bits, &extract, move |[a, _, c]| Some(a >> place(c))));
        let insert =
            format!("{start}\n%_e = trunc i128 %b to i{bits}\ninsertelement {vector} %_v, i{bits} %_e, i32 %_i");
        formulas.push(Formula::exact(&vector, lanes * bits, &insert, move |[a, b, c]| {
            Some(a & !(ones(bits) << place(c)) | (b & ones(bits)) << place(c))
        }));
    }
    check(BOTH, "i128", "", &random_rows(), &formulas);
}

#[test]
fn bits_survive_casts_through_any_layout() {
    let layouts = ["<128 x i1>", "<32 x i4>", "<8 x bfloat>", "<2 x ptr>", "ptr addrspace(8)"];
    let through = |layout: &str| {
        let (there, back) = match layout {
            "<2 x ptr>" => (
                "%_p = bitcast i128 %X to <2 x i64>\n%_X = inttoptr <2 x i64> %_p",
                "%_q = ptrtoint L %_s to <2 x i64>\nbitcast <2 x i64> %_q",
            ),
            "ptr addrspace(8)" => ("%_X = inttoptr i128 %X", "ptrtoint L %_s"),
            _ => ("%_X = bitcast i128 %X", "bitcast L %_s"),
        };
        let [a, b] = ["a", "b"].map(|name| there.replace("%_p", "%_pX").replace('X', name));
        let text =
            format!("{a} to L\n{b} to L\n%_c = trunc i128 %c to i1\n%_s = select i1 %_c, L %_a, L %_b\n{back} to i128");
        Formula::exact("i128", 128, &text.replace('L', layout), |[a, b, c]| Some(if c & 1 == 1 { a } else { b }))
    };
    check(BOTH, "i128", "", &random_rows(), &layouts.map(through));
}

#[test]
fn long_vectors_cross_loops_in_pieces() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
        entry:
          %start = load <70 x i32>, ptr addrspace(1) %in, align 4
          %trips = extractelement <70 x i32> %start, i32 3
          br label %loop
        loop:
          %sum = phi <70 x i32> [ %start, %entry ], [ %marked, %loop ]
          %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
          %doubled = add <70 x i32> %sum, %sum
          %marked = insertelement <70 x i32> %doubled, i32 %trip, i32 33
          %next = add i32 %trip, 1
          %again = icmp ult i32 %next, %trips
          br i1 %again, label %loop, label %exit
        exit:
          store <70 x i32> %marked, ptr addrspace(1) %out, align 4
          ret void
        }";
    let input: Vec<u32> = (0..70).collect();
    let expected: Vec<u32> = input.iter().map(|&lane| if lane == 33 { 2 } else { lane * 8 }).collect();
    harness::check(BOTH, ir, 1, &input, &expected);
}

#[test]
fn a_lane_put_into_an_undefined_vector_can_index_memory() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
          %lane = load i32, ptr addrspace(1) %in
          %vector = insertelement <8 x i8> poison, i8 2, i32 %lane
          %index = extractelement <8 x i8> %vector, i32 5
          %to = getelementptr i32, ptr addrspace(1) %out, i8 %index
          store i32 %lane, ptr addrspace(1) %to
          ret void
        }";
    harness::check(BOTH, ir, 1, &[5u32], &[0u32, 0, 5]);
}

#[test]
fn loaded_vectors_that_overflow_the_vgprs_in_a_loop_fit_the_agprs() {
    let each = |line: &str| -> String {
        let numbered = |n: u32| line.replace("NEXT", &((n + 1) % 20).to_string()).replace('N', &n.to_string());
        (0..20).map(|n| numbered(n).replace('V', "<16 x i32>") + "\n").collect()
    };
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %trips = load i32, ptr addrspace(1) %in
           {}br label %loop
         loop:
           %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
           {}{}%next = add i32 %trip, 1
           %again = icmp ult i32 %next, %trips
           br i1 %again, label %loop, label %exit
         exit:
           {}ret void
         }}
         attributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"1,64\" }}",
        each(
            "%fromN = getelementptr [20 x V], ptr addrspace(1) %in, i32 %id, i32 N
             %firstN = load V, ptr addrspace(1) %fromN, align 4"
        ),
        each("%oldN = phi V [ %firstN, %entry ], [ %newN, %loop ]"),
        each("%newN = add V %oldN, %oldNEXT"),
        each(
            "%toN = getelementptr [20 x V], ptr addrspace(1) %out, i32 %id, i32 N
             store V %newN, ptr addrspace(1) %toN, align 4"
        ),
    );
    let input: Vec<u32> = (2..322).collect();
    let expected: Vec<u32> =
        (0..320).map(|at| input[at] + 2 * input[(at + 16) % 320] + input[(at + 32) % 320]).collect();
    harness::check(BOTH, &ir, 1, &input, &expected);
    assert_eq!(harness::resources(&ir, "gfx942").scratch_bytes, 0);
}
