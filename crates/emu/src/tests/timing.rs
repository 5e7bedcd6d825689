//! What the estimate of cycles must show.

use super::run;

fn cycles(processor: &str, text: &str) -> u64 {
    run(processor, text).cycles
}

#[test]
fn an_early_wait_costs_more_than_a_late_one() {
    let (load, wait, work) = ("global_load_b32 v10, v1, s[0:1];", "s_waitcnt vmcnt(0);", "v_mov_b32 v4, 0;".repeat(20));
    for processor in ["gfx942", "gfx1100"] {
        assert!(
            cycles(processor, &format!("{load}{wait}{work}")) >= cycles(processor, &format!("{load}{work}{wait}")) + 20
        );
    }
}

#[test]
fn a_dependent_chain_costs_more_and_most_without_its_delay() {
    let independent = cycles("gfx1100", "v_add_f32 v4, v0, v0; v_add_f32 v5, v0, v0");
    let delayed = cycles("gfx1100", "v_add_f32 v4, v0, v0; s_delay_alu instid0(VALU_DEP_1); v_add_f32 v5, v4, v4");
    assert_eq!([independent, delayed, cycles("gfx1100", "v_add_f32 v4, v0, v0; v_add_f32 v5, v4, v4")], [2, 6, 10]);
}

#[test]
fn hints_are_no_instructions() {
    assert_eq!(
        run("gfx1100", "s_delay_alu 0; s_clause 1; s_nop 0; v_mov_b32 v4, v0 :: v_mov_b32 v5, v1").instructions,
        2
    );
}
