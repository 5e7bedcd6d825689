//! Bounds, undefined values, the call convention, and the ways in which a wave fails to end.

use super::{assert_clean, assert_fails, assert_needs, finding, lanes, run, run_waves};
use crate::FaultKind;

const BOTH: &str = "gfx942 gfx1100";
const WAIT: &str = "s_waitcnt vmcnt(0) lgkmcnt(0)";

#[test]
fn a_fault_says_where() {
    let (_, fault) = finding("gfx1100", "s_nop 0; global_store_b32 v1, v0, s[0:1] offset:800").unwrap();
    assert_eq!((fault.kind, fault.wave, fault.lane, fault.address), (FaultKind::Memory, 1, Some(24), 4));
    let text = fault.to_string();
    let (cause, place) = text.split_once("; ").unwrap();
    assert!(
        cause.starts_with("a store of 4 bytes at address 0x")
            && cause.ends_with("is outside argument 0: byte 1024 of 1024"),
        "{cause}"
    );
    assert_eq!(
        place,
        "at 0x4 (test+0x4) `global_store_b32 v1, v0, s[0:1] offset:800`; kernel test, workgroup (0, 0, 0), wave 1, lane 24"
    );
}

#[test]
fn accesses_stay_inside() {
    assert_fails(BOTH, "global_load_b32 v10, v1, s[0:1] offset:-4", "outside argument 0: byte -4");
    assert_fails(BOTH, "s_load_b32 s4, s[0:1], 1024", "outside argument 0");
    assert_fails(BOTH, "v_mov_b32_e32 v4, 1022; global_store_b32 v4, v0, s[0:1]", "a store of 4 bytes");
    assert_fails(BOTH, "v_mov_b32 v3, 0; flat_load_b32 v10, v[2:3]", "outside every buffer");
    assert_fails(BOTH, "ds_store_b32 v1, v0; ds_load_b32 v10, v1 offset:1000", "outside the workgroup's LDS");
    assert_fails(BOTH, "ds_store_b64 v1, v[0:1] offset:1020", "outside the workgroup's LDS");
    assert_fails(BOTH, "scratch_store_b32 off, v0, off offset:128", "outside the lane's scratch");
    assert_fails(BOTH, "global_atomic_add_u32 v1, v0, s[0:1] offset:2", "not aligned");
    assert_fails("gfx1100", "s_getpc_b64 s[4:5]; v_mov_b32 v4, 0; global_store_b32 v4, v0, s[4:5]", "read-only");
}

#[test]
fn a_widened_load_reads_undefined_bytes_past_the_end() {
    let load = format!("v_mov_b32 v4, 1022; global_load_b32 v10, v4, s[0:1]; {WAIT}");
    assert_eq!(lanes("gfx1100", &load)[0], None);
    assert_eq!(lanes("gfx1100", &format!("{load}; v_and_b32 v10, 0xffff, v10"))[0], Some(0xfffe));
}

#[test]
fn beyond_a_resource_loads_give_zero_and_stores_nothing() {
    let resource = "s_and_b32 s1, s1, 0xffff; s_mov_b32 s2, 8; s_mov_b32 s3, 0x31016000";
    for processor in ["gfx942", "gfx1100"] {
        let loaded = lanes(processor, &format!("{resource}; buffer_load_b32 v10, v1, s[0:3], 0 offen; {WAIT}"));
        assert_eq!(loaded[1..3], [Some(0x0706_0504), Some(0)]);
        let (_, buffer) =
            run_waves(processor, &format!("{resource}; buffer_store_b32 v0, v1, s[0:3], 0 offen; s_endpgm"), 1)
                .unwrap();
        assert_eq!(buffer[4..10], [1, 0, 0, 0, 8, 9]);
    }
}

#[test]
fn undefined_values_must_not_reach_an_address_or_a_branch() {
    assert_fails(BOTH, "v_add_nc_u32 v4, v1, v20; ds_load_b32 v10, v4", "undefined value in v4 reaches an address");
    assert_fails(BOTH, "s_load_b32 s4, s[8:9], 0", "undefined value in s8 reaches an address");
    assert_fails(BOTH, "s_cmp_eq_u32 s8, 0; s_cbranch_scc1 0", "undefined value in scc reaches a branch");
    assert_fails("gfx1100", "v_cmpx_lt_u32 v20, v0; v_mov_b32 v4, 0", "decides whether a lane is active");
    assert_clean(BOTH, "v_and_b32 v4, 0, v20; ds_load_b32 v10, v4");
}

#[test]
fn undefinedness_is_kept_for_each_lane_through_lds_and_scratch() {
    let half_defined = "s_mov_b32 exec_lo, 0xffff; v_mov_b32 v4, 8; s_mov_b32 exec_lo, -1";
    for (store, load) in [
        ("ds_store_b32 v1, v4", "ds_load_b32 v10, v1"),
        ("scratch_store_b32 off, v4, off", "scratch_load_b32 v10, off, off"),
    ] {
        let text = format!("{half_defined}; {store}; {load}; {WAIT}");
        assert_eq!(lanes("gfx1100", &text)[15..17], [Some(8), None]);
        assert_fails("gfx1100", &format!("{text}; ds_load_b32 v11, v10"), "lane 16");
    }
}

#[test]
fn a_partly_undefined_load_may_overwrite_its_address() {
    let text = format!("ds_store_b32 v1, v0; v_mov_b32 v10, v1; ds_load_2addr_b32 v[10:11], v10 offset1:64; {WAIT}");
    assert_eq!(lanes("gfx1100", &text)[5], Some(5));
}

#[test]
fn storing_an_undefined_value_is_only_a_note() {
    let report = run("gfx1100", "global_store_b32 v1, v20, s[0:1]");
    assert_eq!(
        (report.warnings.len(), report.notes[0].message.as_str()),
        (0, "an undefined value is stored to argument 0, at byte 0")
    );
}

#[test]
fn registers_end_where_the_descriptor_says() {
    assert_clean("gfx1100", "v_mov_b32 v127, 0");
    assert_fails("gfx1100", "v_mov_b32 v128, 0", "v128 lies beyond the 128 VGPRs");
    assert_fails("gfx942", "s_mov_b32 s58, 0", "s58 lies beyond the 58 SGPRs");
    assert_fails("gfx1100", "s_mov_b32 m0, 120; v_movrels_b32 v4, v10", "v130 lies beyond");
}

#[test]
fn a_callee_keeps_what_the_convention_says() {
    let call = |body: &str| {
        format!("s_mov_b32 exec_lo, 1; s_call_b64 s[30:31], 1; s_endpgm; s_waitcnt 0; {body}; s_setpc_b64 s[30:31]")
    };
    assert_clean("gfx1100", &call("s_mov_b32 s40, 0; v_mov_b32 v48, 0"));
    assert_fails("gfx1100", &call("s_mov_b32 s32, 16"), "must keep s32");
    assert_fails("gfx1100", &call("v_mov_b32 v40, 0"), "must keep v40");
    assert_fails("gfx942", &call("v_accvgpr_write_b32 a32, 0"), "must keep a32");
    assert_fails("gfx1100", &call("s_mov_b32 exec_lo, 3"), "must keep exec_lo");
    assert_fails("gfx1100", &call("v_writelane_b32 v4, 0, 1"), "in an inactive lane");
}

#[test]
fn all_waves_must_reach_a_barrier() {
    let text = "v_readfirstlane_b32 s4, v0; s_cmp_eq_u32 s4, 0 {s_nop 0 | s_cbranch_scc1 1} s_barrier";
    assert_needs(BOTH, text, "not all waves can reach this barrier: wave 0 has ended");
}

#[test]
fn traps_endless_loops_and_unknown_instructions_stop_a_run() {
    assert_fails(BOTH, "s_trap 2", "the kernel trapped");
    assert_fails(BOTH, "s_branch -1", "has run 1000 instructions");
    assert_fails(BOTH, "s_branch 100", "left the code");
    assert_fails("gfx950", "ds_condxchg32_rtn_b64 v[4:5], v1, v[2:3]", "does not run ds_condxchg32_rtn_b64");
}

#[test]
fn lds_loads_transpose_within_sixteen_lanes() {
    // Each lane has 16 bytes of LDS, which it fills with `fill`.
    let load = |fill: &str, load: &str| {
        let copies = "v_mov_b32 v21, v20; v_mov_b32 v22, v20; v_mov_b32 v23, v20";
        let store = "v_lshlrev_b32 v4, 4, v0; ds_store_b128 v4, v[20:23]";
        lanes("gfx950", &format!("{fill}; {copies}; {store}; {load}, v4; {WAIT}"))
    };
    let repeated = |factor: u32| format!("s_mov_b32 s4, {factor:#x}; v_mul_lo_u32 v20, v0, s4");
    assert_eq!(load(&repeated(0x1_0001), "ds_read_b64_tr_b16 v[10:11]")[21], Some(21 << 16 | 17));
    assert_eq!(load(&repeated(0x0101_0101), "ds_read_b64_tr_b8 v[10:11]")[24], Some(0x1715_1311));
    assert_eq!(load("v_mov_b32_e32 v20, 0x76543210", "ds_read_b64_tr_b4 v[10:11]")[21], Some(0x5555_5555));
    assert_eq!(load("v_and_b32 v20, 15, v0", "ds_read_b64_tr_b4 v[10:11]")[16], Some(0x7654_3210));
    // Element 5 straddles two dwords, here and in the result, which may start at an odd register.
    let sixes = load("v_mov_b32_e32 v20, 0x40000008", "ds_read_b96_tr_b6 v[9:11]");
    assert_eq!(sixes[5], Some((0..16).fold(0u128, |all, _| all << 6 | 0x21).wrapping_shr(32) as u32));

    assert_fails("gfx950", "ds_read_b64_tr_b16 v[10:11], v1", "is not aligned");
    let aligned = "v_mov_b32 v4, 0";
    assert_fails("gfx950", &format!("{aligned}; s_mov_b32 exec_hi, 0; ds_read_b64_tr_b8 v[10:11], v4"), "every lane");
    let filled = "s_mov_b32 m0, 0; v_mov_b32 v4, 0; global_load_lds_dword v1, s[0:1]";
    let text = format!("{filled} {{s_waitcnt vmcnt(0)}} ds_read_b64_tr_b16 v[10:11], v4");
    assert_needs("gfx950", &text, "LDS is used before");
}

#[test]
fn global_loads_transpose_in_both_wave_sizes() {
    let load = |processor, shift: u32, load: &str| {
        lanes(processor, &format!("v_lshlrev_b32 v4, {shift}, v0; {load}, v4, s[0:1]; s_wait_loadcnt 0"))
    };
    assert_eq!(load("gfx1201", 4, "global_load_tr_b128 v[10:13]")[9], Some(0x9392_8382));
    assert_eq!(load("gfx1201/64", 4, "global_load_tr_b128 v[10:11]")[41], Some(0xd3d2_c3c2));
    assert_eq!(load("gfx1201", 3, "global_load_tr_b64 v[10:11]")[9], Some(0x3931_2921));
    assert_eq!(load("gfx1201/64", 3, "global_load_tr_b64 v10")[41], Some(0x7971_6961));
}

#[test]
fn a_buffer_load_into_lds_writes_zeros_beyond_its_range() {
    let resource = "s_and_b32 s1, s1, 0xffff; s_mov_b32 s2, 32; s_mov_b32 s3, 0x27000";
    let copy = format!("{resource}; s_mov_b32 m0, 0; v_lshlrev_b32 v4, 3, v0; s_lshr_b64 exec, exec, 32");
    let copy = format!("{copy}; buffer_load_dwordx4 v4, s[0:3], 0 offen lds");
    let loaded = lanes("gfx950", &format!("{copy}; {WAIT}; ds_load_b32 v10, v1; {WAIT}"));
    assert_eq!([loaded[1], loaded[4], loaded[16]], [Some(0x0706_0504), Some(0x0b0a_0908), Some(0)]);
}

#[test]
fn an_ordered_add_takes_effect_only_with_the_right_ticket() {
    let add = |ticket: u32| {
        let data = format!("s_mov_b32 exec_lo, 1; v_mov_b32 v4, {ticket:#x}; v_mov_b32 v5, 1");
        let text = format!("{data}; global_atomic_ordered_add_b64 v1, v[4:5], s[0:1]; s_endpgm");
        run_waves("gfx1201", &text, 1).unwrap().1[..6].to_vec()
    };
    assert_eq!([add(0x0302_0100), add(0)], [[1, 1, 0, 0, 5, 5], [0, 1, 2, 3, 4, 5]]);
}

#[test]
fn a_prefetch_never_faults_but_must_wait_for_its_address() {
    assert_clean("gfx1201", "s_mov_b64 s[4:5], 0; s_prefetch_data s[4:5], 0, null, 31");
    assert_needs(
        "gfx1201",
        "s_load_b64 s[4:5], s[0:1], 0 {s_wait_kmcnt 0} s_prefetch_data s[4:5], 0, null, 0",
        "kmcnt",
    );
}
