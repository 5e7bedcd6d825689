//! The wait counters, and the order of stores.

use super::{Severity, assert_clean, assert_fails, assert_fixes, assert_needs};

const TWO_LOADS: &str = "global_load_b32 v10, v1, s[0:1]; s_nop 0; global_load_b32 v11, v1, s[0:1]";
const BEFORE_GFX12: &str = "gfx900 gfx942 gfx1030 gfx1100";

#[test]
fn loads_finish_in_order() {
    let read = "v_mov_b32 v12, v10";
    assert_needs(
        BEFORE_GFX12,
        &format!("{TWO_LOADS} {{s_waitcnt vmcnt(1) | s_waitcnt vmcnt(2) lgkmcnt(0)}} {read}"),
        "v10 is read before `global_load",
    );
    assert_needs("gfx1201", &format!("{TWO_LOADS} {{s_wait_loadcnt 1 | s_wait_loadcnt 2}} {read}"), "with loadcnt");
    assert_needs(
        BEFORE_GFX12,
        "ds_load_b32 v10, v1; ds_load_b32 v11, v1 {s_waitcnt lgkmcnt(1)} v_mov_b32 v10, 0",
        "v10 is rewritten",
    );
}

#[test]
fn stores_count_with_loads_only_on_gfx9() {
    let text = "global_load_b32 v10, v1, s[0:1]; s_nop 0; global_store_b32 v1, v0, s[0:1]; s_waitcnt vmcnt(1); v_mov_b32 v12, v10";
    assert_clean("gfx900", text);
    assert_fails("gfx1030 gfx1100", text, "v10 is read");
}

#[test]
fn scalar_loads_finish_in_any_order() {
    let text = "ds_load_b32 v10, v1; s_load_b32 s4, s[0:1], 0 {s_waitcnt lgkmcnt(0) | s_waitcnt lgkmcnt(1)} v_mov_b32 v12, v10";
    assert_needs(BEFORE_GFX12, text, "only 0 counts");
    assert_needs(
        "gfx1201",
        "s_load_b32 s4, s[0:1], 0; s_load_b32 s5, s[0:1], 0 {s_wait_kmcnt 0 | s_wait_kmcnt 1} s_mov_b32 s6, s4",
        "kmcnt",
    );
}

#[test]
fn flat_counts_twice_and_on_gfx9_in_any_order() {
    assert_needs(
        BEFORE_GFX12,
        "flat_load_b32 v10, v[2:3] {s_waitcnt vmcnt(0) lgkmcnt(0) | s_waitcnt vmcnt(0)} v_mov_b32 v12, v10",
        "lgkmcnt",
    );
    let text = "global_load_b32 v10, v1, s[0:1]; flat_load_b32 v11, v[2:3]; s_waitcnt vmcnt(1); v_mov_b32 v12, v10";
    assert_fails("gfx900", text, "only 0 counts");
    assert_clean("gfx1030", text);
}

#[test]
fn the_largest_count_waits_for_nothing() {
    let loads = "ds_load_b32 v11, v1;".to_owned()
        + &(12..28).map(|vgpr| format!("ds_load_b32 v{vgpr}, v1;")).collect::<String>();
    assert_needs(
        "gfx900",
        &format!("{loads} {{s_waitcnt lgkmcnt(14) | s_waitcnt lgkmcnt(15)}} v_mov_b32 v10, v11"),
        "v11 is read",
    );
}

#[test]
fn a_load_may_follow_another_into_its_register_before_gfx12() {
    let text = "global_load_b32 v10, v1, s[0:1]; global_load_b32 v10, v1, s[0:1]";
    assert_clean(BEFORE_GFX12, text);
    assert_fails("gfx1201", text, "v10 is rewritten");
    assert_fails("gfx1100", "ds_load_b32 v10, v1; ds_load_b32 v10, v1", "v10 is rewritten");
}

#[test]
fn on_gfx11_two_loads_may_fill_the_halves_of_a_register_but_no_valu_may_use_either() {
    assert_clean("gfx1100", "ds_load_u16_d16 v10, v1; ds_load_u16_d16_hi v10, v1");
    assert_fails("gfx1100", "ds_load_u16_d16 v10, v1; v_mov_b16 v10.h, 0", "v10");
}

#[test]
fn a_function_waits_before_it_returns() {
    let text = "s_call_b64 s[30:31], 1; s_endpgm; s_waitcnt 0; ds_store_b32 v1, v0 {s_waitcnt lgkmcnt(0)} s_setpc_b64 s[30:31]";
    assert_needs(BEFORE_GFX12, text, "the function returns before `ds_");
}

#[test]
fn a_function_starts_by_waiting() {
    let call = |start: &str| format!("s_call_b64 s[30:31], 1; s_endpgm; {start} s_setpc_b64 s[30:31]");
    assert_needs(BEFORE_GFX12, &call("{s_waitcnt 0 | s_waitcnt vmcnt(0)}"), "start by waiting for lgkmcnt");
    assert_needs("gfx1201", &call("s_wait_loadcnt_dscnt 0 {s_wait_kmcnt 0}"), "start by waiting for kmcnt");
}

#[test]
fn gfx900_drains_its_counters_before_a_barrier() {
    assert_needs("gfx900", "global_load_b32 v10, v1, s[0:1] {s_waitcnt vmcnt(0)} s_barrier", "before a barrier");
    assert_clean("gfx90a", "global_load_b32 v10, v1, s[0:1]; s_barrier");
}

#[test]
fn another_wave_sees_a_store_only_if_it_was_waited_for_before_the_barrier() {
    let lds = "v_xor_b32_e32 v4, 0x100, v1; ds_store_b32 v1, v0 {s_waitcnt lgkmcnt(0)} s_barrier; ds_load_b32 v10, v4";
    assert_fixes(Severity::Warning, "gfx942 gfx1100/64", lds, "this loads what wave 1 stored");
    let global = "v_xor_b32 v4, 0x80, v1; global_store_b32 v1, v0, s[0:1] {s_waitcnt_vscnt null, 0} s_barrier; global_load_b32 v10, v4, s[0:1]";
    assert_fixes(Severity::Warning, "gfx1100", global, "this loads what wave");
}

#[test]
fn a_load_into_lds_counts_on_vmcnt() {
    let text = "s_mov_b32 m0, 0; v_mov_b32 v4, 0; global_load_lds_dword v1, s[0:1] {s_waitcnt vmcnt(0) | s_waitcnt lgkmcnt(0)} ds_load_b32 v10, v4";
    assert_needs("gfx942", text, "LDS is used before");
}

#[test]
fn a_store_can_overtake_a_scalar_load() {
    let text = "s_load_b32 s4, s[0:1], 0 {s_waitcnt lgkmcnt(0)} global_store_b32 v1, v0, s[0:1]";
    assert_fixes(Severity::Warning, "gfx1100", text, "can overtake");
}

#[test]
fn the_scalar_cache_does_not_see_stores() {
    let store = "global_store_b32 v1, v0, s[0:1]; s_waitcnt vmcnt(0)";
    let load = "s_load_b32 s4, s[0:1], 0; s_waitcnt lgkmcnt(0)";
    assert_fixes(
        Severity::Warning,
        "gfx942",
        &format!("{store} {{s_dcache_inv}} {load}"),
        "the scalar cache may not see",
    );
    // Nothing orders the first wave's store before the second one's load.
    assert_clean("gfx942", &format!("{load}; {store}"));
}

#[test]
fn scratch_stores_land_before_the_vgprs_are_given_up() {
    let free = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    assert_needs(
        "gfx1100",
        &format!("scratch_store_b32 off, v0, off {{s_waitcnt_vscnt null, 0}} s_nop 0; {free}"),
        "given up before",
    );
    assert_needs(
        "gfx1100 gfx1201",
        &format!("global_store_b32 v1, v0, s[0:1] {{s_nop 0}} {free}"),
        "must follow an s_nop",
    );
}
