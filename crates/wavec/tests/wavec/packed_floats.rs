//! Pairs of floats whose lanes lie apart, and 16-bit values that are gathered one by one.

use crate::harness::{ALL, check};
use crate::waves::{each_lane, inputs, listing, per_lane};

#[test]
fn a_float_in_two_pairs_keeps_its_signs() {
    let x = inputs();
    let ir = per_lane(
        "%a = uitofp i32 %x to float
         %b = uitofp i32 %id to float
         %minus = fneg float %a
         %a0 = insertelement <2 x float> poison, float %a, i32 0
         %ab = insertelement <2 x float> %a0, float %b, i32 1
         %b0 = insertelement <2 x float> poison, float %b, i32 0
         %ba = insertelement <2 x float> %b0, float %minus, i32 1
         %square = fmul <2 x float> %ab, %ab
         %sum = fsub <2 x float> %square, %ba
         %whole = fptosi <2 x float> %sum to <2 x i16>
         %r = bitcast <2 x i16> %whole to i32",
    );
    let lanes = |a: u32, b: u32| (a * a).wrapping_sub(b) & 0xffff | (b * b + a) << 16;
    check(ALL, &ir, 32, &x, &each_lane(|i| lanes(x[i], i as u32)));
}

#[test]
fn halves_shuffled_in_one_by_one_are_loaded_in_place() {
    let x = inputs();
    let mut body = "%slot = getelementptr i32, ptr addrspace(3) @tile, i32 %id
                    store i32 %x, ptr addrspace(3) %slot
                    fence syncscope(\"workgroup\") acq_rel
                    %v0 = bitcast i64 poison to <4 x i16>\n"
        .to_owned();
    let order = [
        "4, i32 poison, i32 poison, i32 poison",
        "0, i32 4, i32 poison, i32 poison",
        "0, i32 1, i32 4, i32 poison",
        "0, i32 1, i32 2, i32 4",
    ];
    for (lane, mask) in order.iter().enumerate() {
        body += &format!(
            "%p{lane} = getelementptr [8 x i32], ptr addrspace(3) @tile, i32 {lane}, i32 %low
             %h{lane} = load <1 x i16>, ptr addrspace(3) %p{lane}
             %w{lane} = shufflevector <1 x i16> %h{lane}, <1 x i16> poison, <4 x i32> <i32 0, i32 poison, i32 poison, i32 poison>
             %v{} = shufflevector <4 x i16> %v{lane}, <4 x i16> %w{lane}, <4 x i32> <i32 {mask}>\n",
            lane + 1
        );
    }
    body += "%pair = bitcast <4 x i16> %v4 to <2 x i32>\n%r = call i32 @llvm.vector.reduce.add(<2 x i32> %pair)";
    let tile = "@tile = internal addrspace(3) global [32 x i32] poison\n";
    let ir = tile.to_owned() + &per_lane(&format!("%low = and i32 %id, 7\n{body}"));
    let row = |i: usize, row: usize| x[8 * row + i % 8];
    check(ALL, &ir, 32, &x, &each_lane(|i| row(i, 0) + row(i, 2) + ((row(i, 1) + row(i, 3)) << 16)));
    assert_eq!(listing(&ir, "gfx1100").matches("ds_load_u16_d16_hi").count(), 2);
}
