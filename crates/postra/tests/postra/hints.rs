use crate::harness::changes;

#[test]
fn loads_through_one_base_form_a_clause() {
    changes(
        "hints",
        "gfx1030 gfx1201",
        "+ s_clause 1
         global_load_b32 v1, v0, s[0:1]
         global_load_b32 v2, v0, s[0:1] offset:4
         global_load_b32 v3, v0, s[2:3]",
    );
}

#[test]
fn a_clause_is_cut_at_its_limit() {
    let loads = |count| "global_load_b32 v1, v0, s[0:1]\n".repeat(count);
    changes("hints", "gfx1100", &format!("+ s_clause 31\n{}+ s_clause 1\n{}", loads(32), loads(2)));
}

#[test]
fn two_delays_share_an_instruction() {
    changes(
        "hints",
        "gfx1100",
        "v_mov_b32 v0, 0
         + s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(TRANS32_DEP_1)
         v_rcp_f32 v1, v0
         v_mov_b32 v2, v0
         v_mov_b32 v3, v1",
    );
}
