//! Results that the IR leaves open, where wavec makes LLVM's choice. `docs/arithmetic.md` lists them.

use crate::harness::{ALL, check};
use crate::waves::per_lane;

#[test]
fn a_negative_float_wraps_to_a_byte() {
    let numbers = [-3.0f32, -128.0, -0.5, 200.0, 300.0];
    for (ty, narrowing) in [("float", "bitcast float %f to float"), ("half", "fptrunc float %f to half")] {
        let ir = per_lane(&format!(
            "%f = bitcast i32 %x to float
             %n = {narrowing}
             %byte = fptoui {ty} %n to i8
             %r = zext i8 %byte to i32"
        ));
        check(ALL, &ir, 5, &numbers, &[253u32, 128, 0, 200, 44]);
    }
}

#[test]
fn a_conversion_to_a_dword_saturates() {
    let numbers = [-3.0f32, 1e20, -1e20, f32::NAN];
    let convert = |op| per_lane(&format!("%f = bitcast i32 %x to float\n%r = {op} float %f to i32"));
    check(ALL, &convert("fptoui"), 4, &numbers, &[0, u32::MAX, 0, 0]);
    check(ALL, &convert("fptosi"), 4, &numbers, &[-3, i32::MAX, i32::MIN, 0]);
}

#[test]
fn a_shift_takes_its_amount_modulo_the_width() {
    check(ALL, &per_lane("%r = shl i32 3, %x"), 3, &[32, 33, -1], &[3, 6, 1u32 << 31]);
    let wide = per_lane("%by = zext i32 %x to i64\n%s = lshr i64 -4294967290, %by\n%r = trunc i64 %s to i32");
    check(ALL, &wide, 3, &[64, 65, 127], &[6, 0x8000_0003u32, 1]);
}
