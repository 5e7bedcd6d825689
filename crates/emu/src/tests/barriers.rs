//! Split and named barriers, and workgroups that wait for each other.

use super::{assert_clean, assert_fails, assert_needs, run_waves, shader};
use crate::{Argument, Error, Launch, Place};

/// The first four dwords of the buffer.
fn dwords(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().take(4).map(|&dword| u32::from_le_bytes(dword)).collect()
}

/// Runs workgroups of one work-item, with a buffer of four zeros at s[0:1] and zero in v1.
fn run_grid(processor: &str, text: &str, groups: u32) -> Result<Vec<u32>, Error> {
    let mut buffer = [0; 16];
    let launch = Launch { instruction_limit: 100_000, ..Launch::new([groups, 1, 1], [1; 3]) };
    let object = shader(processor, &format!("v_mov_b32 v1, 0; {text}; s_endpgm"));
    object.run(&launch, &mut [Argument::buffer(&mut buffer).at(Place::Sgpr(0))])?;
    Ok(dwords(&buffer))
}

/// Takes the next ticket from dword 0 into v4, and keeps it in LDS.
const ARRIVE: &str = "v_mov_b32 v5, 1; global_atomic_add_u32 v4, v1, v5, s[0:1] glc; s_waitcnt 0; ds_store_b32 v1, v4";
/// Adds dword 0 to dword 1, and the ticket in LDS to dword 2.
const LEAVE: &str = "global_load_b32 v6, v1, s[0:1]; ds_load_b32 v7, v1; s_waitcnt 0;
    global_atomic_add_u32 v1, v6, s[0:1] offset:4; global_atomic_add_u32 v1, v7, s[0:1] offset:8";

fn gws(operation: &str, count: u32) -> String {
    format!("s_mov_b32 m0, 0; v_mov_b32 v8, {count}; ds_gws_{operation} gds; s_waitcnt 0")
}

#[test]
fn a_grid_barrier_holds_every_workgroup_until_the_last_arrives() {
    let barrier = gws("barrier v8", 4);
    for processor in ["gfx900", "gfx1030"] {
        let text = format!("{ARRIVE}; {barrier}; {LEAVE}; {barrier}");
        assert_eq!(run_grid(processor, &text, 5), Ok(vec![5, 25, 10, 0]));
        let error = run_grid(processor, &text, 4).unwrap_err().to_string();
        assert!(error.contains("no wave is left") && error.contains("`ds_gws_barrier"), "{error}");
    }
    let text = "s_mov_b32 m0, 0; v_mov_b32_e32 v8, 4999; ds_gws_barrier v8 gds; s_waitcnt 0";
    assert!(run_grid("gfx900", text, 5000).unwrap_err().to_string().contains("more workgroups than fit"));
}

#[test]
fn a_workgroup_that_polls_gives_way() {
    let poll = "global_load_b32 v6, v1, s[0:1] glc; s_waitcnt 0; v_cmp_gt_u32_e32 vcc, 5, v6; s_cbranch_vccnz -5";
    let text = format!("{ARRIVE}; {poll}; {LEAVE}");
    assert_eq!(run_grid("gfx900", &text, 5), Ok(vec![5, 25, 10, 0]));
    assert!(run_grid("gfx900", &text, 4).unwrap_err().to_string().contains("endless loop"));
    // A load that hits the cache would never see the others arrive.
    assert!(run_grid("gfx900", &text.replace("glc; s_waitcnt 0; v_cmp", "; s_waitcnt 0; v_cmp"), 5).is_err());
}

#[test]
fn a_semaphore_lets_as_many_pass_as_were_released() {
    let passes = |setup: &[String], waits: usize| {
        run_grid("gfx900", &[setup, &vec![gws("sema_p", 0); waits]].concat().join(";"), 1).is_ok()
    };
    let setup = [gws("init v8", 2), gws("sema_v", 0), gws("sema_br v8", 3), gws("sema_release_all", 0)];
    assert!(passes(&setup, 6) && !passes(&setup, 7));
    assert!(!passes(&[gws("sema_v", 0), gws("init v8", 0)], 1));
    assert!(!passes(&[gws("sema_v offset:1", 0)], 1));
}

#[test]
fn the_global_wave_sync_has_rules_of_its_own() {
    let set = "v_mov_b32 v8, 1; v_mov_b32 v9, 1; s_mov_b32 m0, 0";
    let text = format!("{set}; s_nop 0; ds_gws_barrier v8 gds {{s_waitcnt 0 | s_nop 0; s_waitcnt 0}}");
    assert_needs("gfx900 gfx1100", &text, "followed at once");
    assert_needs("gfx900", &format!("{set} {{s_nop 0}} ds_gws_barrier v8 gds; s_waitcnt 0"), "m0 is not ready");
    let odd = format!("{set}; s_nop 0; ds_gws_barrier v9 gds; s_waitcnt 0");
    assert_clean("gfx900", &odd);
    assert_fails("gfx90a", &odd, "even VGPR");
}

/// What each of some waves on gfx1201 has in s4 after `text`. A wave starts with its index in s5.
fn results(text: &str, waves: u32) -> Vec<u32> {
    let start = "v_readfirstlane_b32 s5, v0; s_wait_alu 0; s_lshr_b32 s5, s5, 5";
    let store = "s_wait_alu 0; v_mov_b32 v4, s4; v_lshlrev_b32 v5, 2, s5; global_store_b32 v5, v4, s[0:1]; s_endpgm";
    let (_, buffer) = run_waves("gfx1201", &format!("{start}; {text}; {store}"), waves).unwrap();
    dwords(&buffer)[..waves as usize].to_vec()
}

#[test]
fn only_the_first_wave_to_signal_sets_scc() {
    let first = "s_barrier_signal_isfirst -1; s_barrier_wait -1; s_cselect_b32 s4, 1, 0";
    assert_eq!(results(&format!("{first}; {first}"), 3), [1, 0, 0]);
    assert_eq!(results(&format!("s_cmp_eq_u32 0, 1; {first}"), 1), [0]);
    let early = "s_barrier_signal_isfirst -1 {s_wait_kmcnt 0} s_cselect_b32 s4, 1, 0; s_barrier_wait -1";
    assert_needs("gfx1201", early, "scc is read before");
    let state = "s_get_barrier_state s4, -1; s_wait_kmcnt 0; s_barrier_signal -1; s_barrier_wait -1";
    assert_eq!(results(state, 2), [0x21, 0x1_0021]);
}

#[test]
fn a_named_barrier_holds_only_its_members() {
    // Wave 2 skips the barrier. The other two each add 1 to LDS before it, and read the sum after.
    let setup = "s_mov_b32 m0, 0x20003; s_barrier_init m0; s_barrier_join 3; v_mov_b32 v6, 0; ds_store_b32 v6, v6;
        s_wait_dscnt 0; s_barrier_signal -1; s_barrier_wait -1; s_mov_b32 s4, 7; s_cmp_eq_u32 s5, 2";
    let members = "s_cbranch_scc1 10; ds_append v7; s_wait_dscnt 0; s_barrier_signal 3; s_barrier_wait 1;
        ds_load_b32 v7, v6; s_wait_dscnt 0; v_readfirstlane_b32 s4, v7";
    assert_eq!(results(&format!("{setup}; s_mov_b32 m0, 0; {members}"), 3), [64, 64, 7]);

    let join = "s_mov_b32 m0, 0x30001; s_barrier_join 1; s_barrier_signal m0";
    assert_fails("gfx1201", &format!("{join}; s_barrier_wait 1"), "too few waves can reach named barrier 1");
    assert_fails("gfx1201", "s_barrier_wait 1", "has joined none");
    assert_fails("gfx1201", "s_barrier_signal 1", "before it is set up");
    assert_fails("gfx1201", "s_barrier_signal -3", "has no barrier -3");
    let (report, _) = run_waves("gfx1201", &format!("{join}; s_barrier_wait 1; s_endpgm"), 3).unwrap();
    assert!(report.notes[0].message.contains("only from gfx1250 on"));
}

#[test]
fn a_wave_that_leaves_a_named_barrier_is_no_longer_waited_for() {
    let setup = "s_mov_b32 m0, 0x20001; s_barrier_init m0; s_barrier_join 1; s_barrier_signal -1; s_barrier_wait -1";
    let first_waits = "s_cmp_eq_u32 s5, 1; s_cbranch_scc1 2; s_barrier_signal 1; s_barrier_wait 1";
    let leave = "s_barrier_leave; s_wait_kmcnt 0; s_cselect_b32 s4, 1, 0";
    assert_eq!(results(&format!("{setup}; {first_waits}; {leave}"), 2), [1, 0]);
}
