use crate::harness::changes;

#[track_caller]
fn becomes(targets: &str, long: &str, short: &str) {
    changes("shorten", targets, &format!("- {long}\n + {short}"));
}

#[test]
fn vector_instructions_commute_into_e32() {
    becomes("gfx900 gfx1100", "v_sub_f32 v0, v1, s0", "v_subrev_f32_e32 v0, s0, v1");
    becomes("gfx900", "v_cmp_lt_i32 vcc, v1, 4", "v_cmp_gt_i32_e32 vcc, 4, v1");
    becomes("gfx1100", "v_add_f16 v0.h, v1.h, s0", "v_add_f16_e32 v0.h, s0, v1.h");
}

/// With DPP, `v_subrev_u32` would permute its second source, and so undo the exchange.
#[test]
fn dpp_is_not_commuted() {
    changes("shorten", "gfx1151 gfx1201", "v_sub_nc_u32_e64_dpp v0, v1, s0 row_shl:1 row_mask:0xf bank_mask:0xf");
}

#[test]
fn what_e32_cannot_say_stays() {
    let long = [
        "v_add_f32 v0, -v1, v2",
        "v_add_f32 v0, s0, s1",
        "v_lshlrev_b32 v0, v1, s0",
        "v_cmp_lt_i32 s0, v1, v2",
        "v_cndmask_b32 v0, v1, v2, s0",
        "v_add_co_ci_u32 v0, null, v1, v2, vcc_lo",
        "v_add_f16 v128.l, v1.l, v2.l",
        "v_fma_f32 v0, v1, v2, v3",
    ];
    changes("shorten", "gfx1100", &long.join("\n"));
}

#[test]
fn multiply_adds_take_their_own_opcodes() {
    becomes("gfx942 gfx1100", "v_fma_f32 v0, v1, s0, v0", "v_fmac_f32_e32 v0, s0, v1");
    becomes("gfx1100", "v_fma_f32 v0, v1, s0, 0x1234", "v_fmaak_f32_e32 v0, s0, v1, 0x1234");
    becomes("gfx1100", "v_fma_f32 v0, 0x1234, v1, v2", "v_fmamk_f32_e32 v0, v1, 0x1234, v2");
    becomes("gfx900", "v_fma_f32 v0, v1, v2, v0", "v_fma_f32 v0, v1, v2, v0");
}

#[test]
fn scalar_literals_move_into_the_instruction() {
    becomes("gfx900 gfx1201", "s_mov_b32 s0, 0xffff8000", "s_movk_i32 s0, 0x8000");
    becomes("gfx900", "s_mov_b32 s0, 0x8000", "s_mov_b32 s0, 0x8000");
    becomes("gfx900", "s_mov_b32 s0, 0x80000000", "s_brev_b32 s0, 1");
    becomes("gfx900", "s_add_i32 s0, 100, s0", "s_addk_i32 s0, 100");
    becomes("gfx900", "s_cmp_lt_u32 0x8000, s0", "s_cmpk_gt_u32 s0, 0x8000");
    becomes("gfx900", "s_cmp_lt_u32 s0, 0xffff8000", "s_cmp_lt_u32 s0, 0xffff8000");
    becomes("gfx900", "s_cmp_eq_u32 s0, 0xffff8000", "s_cmpk_eq_i32 s0, 0x8000");
    becomes("gfx1201", "s_cmp_eq_u32 s0, 100", "s_cmp_eq_u32 s0, 100");
}
