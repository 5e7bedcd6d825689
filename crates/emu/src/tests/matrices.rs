//! Matrix products that no kernel of the corpus has.

use super::lanes;

/// Sets `count` VGPRs from `first` on.
fn fill(first: u32, count: u32, bits: u32) -> String {
    (first..first + count).map(|vgpr| format!("v_mov_b32_e32 v{vgpr}, {bits:#x};")).collect()
}

#[test]
fn indices_pick_the_elements_that_a_sparse_row_meets() {
    // Each pair of A is (1, 10) and each four of B is (1, 2, 3, 4). Indices 1 and 3 give 42, and 0 and 2 give 31.
    let operands =
        [fill(20, 2, 0x0a01_0a01), fill(24, 4, 0x0403_0201), fill(28, 1, 0x8888_dddd), fill(10, 8, 1)].concat();
    let cdna = |set: u32| {
        lanes(
            "gfx942",
            &format!("{operands} s_nop 1; v_smfmac_i32_16x16x64_i8 v[10:13], v[20:21], v[24:27], v28 abid:{set}"),
        )
    };
    assert_eq!([cdna(0)[5], cdna(1)[40]], [Some(1 + 16 * 42), Some(1 + 16 * 31)]);
    assert_eq!(
        lanes("gfx1201", &format!("{operands} v_swmmac_i32_16x16x32_iu8 v[10:17], v[20:21], v[24:27], v28"))[20],
        Some(1 + 8 * 42)
    );
}

#[test]
fn controls_pick_the_format_of_small_floats() {
    // 0x40 is 2 in both eight-bit formats, and 0x44 is 3 in one and 4 in the other.
    let operands = [fill(16, 8, 0x4040_4040), fill(24, 8, 0x4444_4444)].concat();
    let product = |blgp: u32| {
        lanes(
            "gfx950",
            &format!("{operands} s_nop 1; v_mfma_f32_16x16x128_f8f6f4 v[10:13], v[16:23], v[24:31], 0 blgp:{blgp}"),
        )[0]
    };
    assert_eq!([product(0), product(1)], [Some(768f32.to_bits()), Some(1024f32.to_bits())]);
}

#[test]
fn each_lane_scales_32_elements_of_its_row_or_column() {
    // All elements are 1. Byte 1 of v4 doubles from one group of 16 lanes to the next.
    let operands = [fill(16, 8, 0x3838_3838), fill(24, 4, 0x2222_2222)].concat();
    let scales = "v_lshrrev_b32 v4, 4, v0; v_add_nc_u32_e32 v4, 127, v4; v_lshlrev_b32 v4, 8, v4; s_nop 1";
    let product = |sources: &str| {
        let mfma = "v_mfma_f32_16x16x128_f8f6f4 v[10:13], v[16:23], v[24:27], 0 abid:1 blgp:4";
        lanes("gfx950", &format!("{operands} {scales}; v_mfma_ld_scale_b32 {sources}; {mfma}"))[0].map(f32::from_bits)
    };
    assert_eq!(product("v4, 0.5 op_sel:[1,0] op_sel_hi:[0,0]"), Some(16.0 * 15.0));
    assert_eq!(product("v4, v4 op_sel:[1,1] op_sel_hi:[0,0]"), Some(32.0 * 85.0));
    assert_eq!(product("v40, v4 op_sel_hi:[0,0]"), None);
}

#[test]
fn a_lane_holds_an_eight_register_input_in_two_runs() {
    // Only the first run of each lane of A is 1, which is k from 0 to 63. B is 1 in lanes 0 to 31, and else 2.
    let a = [fill(16, 4, 0x3838_3838), fill(20, 4, 0)].concat();
    let b = |low: u32, high: u32, count: u32| {
        format!(
            "{} s_mov_b32 exec_lo, 0; {} s_mov_b32 exec_lo, -1; s_nop 1",
            fill(24, count, low),
            fill(24, count, high)
        )
    };
    let mfma = "v_mfma_f32_16x16x128_f8f6f4 v[10:13], v[16:23], v[24:27], 0 blgp:4";
    assert_eq!(lanes("gfx950", &format!("{a} {}; {mfma}", b(0x2222_2222, 0x4444_4444, 4)))[0], Some(64f32.to_bits()));

    // The stored elements of a sparse A are in one run, so its lanes 0 to 15 meet lanes 0 to 31 of B.
    let sparse = [fill(16, 4, 0), fill(10, 4, 0), fill(40, 1, 0x4444_4444)].concat();
    let first_lanes = format!("s_mov_b64 exec, 0xffff; {} s_mov_b64 exec, -1", fill(16, 4, 0x0101_0101));
    let by_group = (24..32).map(|vgpr| format!("v_lshrrev_b32 v{vgpr}, 4, v0;")).collect::<String>();
    let smfmac = "s_nop 1; v_smfmac_i32_16x16x128_i8 v[10:13], v[16:19], v[24:31], v40";
    assert_eq!(lanes("gfx950", &format!("{sparse} {first_lanes}; {by_group} {smfmac}"))[0], Some(4));
}

#[test]
fn an_undefined_element_spoils_only_its_column() {
    let result = lanes(
        "gfx942",
        "v_mov_b32 v4, 1.0; s_mov_b64 exec, -3; v_mov_b32 v5, 2.0; s_mov_b64 exec, -1; s_nop 1; v_mfma_f32_16x16x4_f32 v[10:13], v4, v5, 0",
    );
    assert_eq!(result[..3], [Some(8f32.to_bits()), None, Some(8f32.to_bits())]);
}
