use crate::harness::changes;

#[test]
fn independent_work_fills_a_hazard_or_a_wait() {
    changes(
        "reorder",
        "gfx942",
        "v_rcp_f32 v1, v0
         + v_mov_b32 v3, 0
         v_mov_b32 v2, v1
         - v_mov_b32 v3, 0
         global_load_b32 v4, v2, s[0:1]
         + s_mov_b32 s2, 0
         v_mov_b32 v5, v4
         - s_mov_b32 s2, 0",
    );
}

/// In each, the last instruction could be issued at once, while an earlier one stalls.
#[test]
fn nothing_passes_what_it_depends_on() {
    let blocked = [
        "v_mov_b32 v2, v1; v_mov_b32 v2, 0",
        "v_add_f32 v2, v1, v3; v_mov_b32 v3, 0",
        "v_add_f32 v2, v1, s2; s_mov_b64 s[2:3], 0",
        "v_div_fmas_f32 v2, v1, v1, v1; s_mov_b64 vcc, 0",
        "v_mov_b32 v2, v1; s_mov_b64 exec, 0",
        "v_mov_b32 v2, v1; s_setreg_b32 hwreg(HW_REG_MODE), s0",
        "ds_store_b32 v0, v1; ds_load_b32 v2, v0",
        "global_load_lds_dword v1, s[0:1]; s_mov_b32 m0, 0",
        "s_load_b32 s2, s[0:1], 0; s_add_u32 flat_scratch_lo, s2, 0; flat_load_b32 v4, v[2:3]",
        "s_load_b32 s2, s[0:1], 0; s_cmp_eq_u32 s2, 0; s_cselect_b32 s3, 1, 2; s_cmp_eq_u32 s4, 0",
        "s_load_b32 s2, s[0:1], 0; s_getpc_b64 s[4:5]; s_add_u32 s4, s4, s2; s_getpc_b64 s[6:7]",
    ];
    for text in blocked {
        changes("reorder", "gfx942", &format!("global_load_b32 v1, v0, s[0:1]\n{}", text.replace(';', "\n")));
    }
}
