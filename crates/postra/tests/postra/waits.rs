use wavec_isa::{Operand, Reg, VgprList};

use crate::harness::{assemble, changes, target};

#[track_caller]
fn waits(targets: &str, diff: &str) {
    changes("waits", targets, diff);
}

#[test]
fn waits_are_late_and_partial() {
    waits(
        "gfx900 gfx1030 gfx1100",
        "global_load_b32 v1, v0, s[0:1]
         global_load_b64 v[2:3], v0, s[0:1]
         v_mov_b32 v4, 0
         + s_waitcnt vmcnt(1)
         v_add_f32 v4, v1, v1
         v_add_f32 v4, v1, v4
         v_add_f32 v4, v1, v4
         v_add_f32 v4, v1, v4
         + s_waitcnt vmcnt(0)
         v_mov_b32 v3, 0",
    );
}

#[test]
fn neighbours_share_a_wait() {
    let loads = "ds_load_b32 v1, v0\n ds_load_b32 v2, v0\n ds_load_b32 v3, v0";
    waits("gfx900", &format!("{loads}\n + s_waitcnt lgkmcnt(1)\n v_mov_b32 v4, v1\n v_mov_b32 v5, v2"));
}

#[test]
fn stores_count_with_loads_only_on_gfx9() {
    for (target, count) in [("gfx942", 1), ("gfx1100", 0)] {
        let diff = "global_load_b32 v1, v0, s[0:1]\n global_store_b32 v0, v2, s[0:1]\n v_mov_b32 v2, 0";
        waits(target, &format!("{diff}\n + s_waitcnt vmcnt({count})\n v_mov_b32 v2, v1"));
    }
}

#[test]
fn the_largest_count_is_never_used() {
    let loads = "ds_load_b32 v1, v0\n".to_owned() + &"ds_store_b32 v0, v0\n".repeat(20);
    waits("gfx900", &format!("{loads} + s_waitcnt lgkmcnt(14)\n v_mov_b32 v2, v1"));
    waits("gfx1030", &format!("{loads} + s_waitcnt lgkmcnt(20)\n v_mov_b32 v2, v1"));
}

#[test]
fn a_scalar_load_spoils_partial_waits_on_its_counter() {
    let loads = "ds_load_b32 v1, v0\n ds_load_b32 v2, v0\n s_load_b32 s2, s[0:1], 0";
    waits("gfx942 gfx1100", &format!("{loads}\n + s_waitcnt lgkmcnt(0)\n v_mov_b32 v3, v1\n s_mov_b32 s3, s2"));
    waits("gfx1201", &format!("{loads}\n + s_wait_dscnt 1\n v_mov_b32 v3, v1\n + s_wait_kmcnt 0\n s_mov_b32 s3, s2"));
}

#[test]
fn flat_accesses_count_twice_and_finish_in_any_order_on_gfx9() {
    let loads = "flat_load_b32 v2, v[0:1]\n flat_load_b32 v3, v[0:1]";
    waits("gfx90a", &format!("{loads}\n + s_waitcnt vmcnt(0) lgkmcnt(0)\n v_mov_b32 v4, v2"));
    waits("gfx1100", &format!("{loads}\n + s_waitcnt vmcnt(1) lgkmcnt(1)\n v_mov_b32 v4, v2"));
    waits("gfx1201", &format!("{loads}\n + s_wait_loadcnt_dscnt 0x101\n v_mov_b32 v4, v2"));
}

#[test]
fn loads_into_one_register_wait_unless_they_keep_their_order() {
    let load = "global_load_b32 v1, v0, s[0:1]";
    waits("gfx942 gfx1100", &format!("{load}\n {load}"));
    waits("gfx1201", &format!("{load}\n + s_wait_loadcnt 0\n {load}"));
    waits("gfx1100", "ds_load_b32 v1, v0\n + s_waitcnt lgkmcnt(0)\n ds_load_b32 v1, v0");
}

#[test]
fn loads_into_different_halves_overlap_on_gfx11() {
    waits(
        "gfx1100",
        "ds_load_u16_d16 v1, v0
         ds_load_u16_d16_hi v1, v0
         + s_waitcnt lgkmcnt(0)
         ds_load_u16_d16_hi v1, v0
         + s_waitcnt lgkmcnt(0)
         global_load_d16_b16 v1, v0, s[0:1]
         global_load_d16_hi_b16 v1, v0, s[0:1]",
    );
}

#[test]
fn a_join_waits_for_the_worse_path() {
    waits(
        "gfx1100",
        "global_load_b32 v1, v0, s[0:1]
         global_load_b32 v2, v0, s[0:1]
         s_cbranch_scc1 2
         1:
         global_load_b32 v3, v0, s[0:1]
         2:
         + s_waitcnt vmcnt(1)
         ds_store_b32 v0, v1
         + s_waitcnt vmcnt(0)
         ds_store_b32 v0, v3",
    );
}

#[test]
fn a_load_is_pending_around_a_back_edge() {
    waits(
        "gfx1100",
        "1:
         + s_waitcnt vmcnt(1)
         v_mov_b32 v4, v1
         global_load_b32 v1, v0, s[0:1]
         global_load_b32 v2, v0, s[0:1]
         s_cbranch_scc1 1
         2:
         + s_waitcnt vmcnt(0)
         v_mov_b32 v4, v2",
    );
}

#[test]
fn what_only_the_first_round_needs_goes_before_the_loop() {
    waits(
        "gfx942",
        "invariant s_load_b32 s2, s[0:1], 0
         global_load_b32 v1, v0, s[0:1]
         global_load_b32 v3, v0, s[0:1]
         + s_waitcnt vmcnt(1) lgkmcnt(0)
         1:
         v_add_f32 v2, s2, v1
         global_store_b32 v0, v2, s[0:1]
         s_cbranch_scc1 1
         2:",
    );
}

#[test]
fn soft_waits_lose_idle_counters_and_hard_ones_stay() {
    waits(
        "gfx1100",
        "- soft s_waitcnt vmcnt(0) lgkmcnt(0)
         s_barrier
         ds_store_b32 v0, v1
         - soft s_waitcnt vmcnt(0) lgkmcnt(0)
         - soft s_waitcnt_vscnt null, 0
         v_mov_b32 v1, 0
         + s_waitcnt lgkmcnt(0)
         s_barrier
         s_waitcnt vmcnt(0)
         global_store_b32 v0, v1, s[0:1]
         - soft s_waitcnt_vscnt null, 0
         + s_waitcnt_vscnt null, 0",
    );
}

#[test]
fn a_write_back_is_waited_for() {
    waits("gfx942", "buffer_wbl2 sc1\n - soft s_waitcnt vmcnt(0) lgkmcnt(0)\n + s_waitcnt vmcnt(0)\n s_barrier");
}

#[test]
fn only_the_oldest_processors_drain_at_a_barrier() {
    waits("gfx900", "global_store_b32 v0, v1, s[0:1]\n + s_waitcnt vmcnt(0)\n s_barrier");
    waits("gfx90a", "global_store_b32 v0, v1, s[0:1]\n s_barrier");
}

#[test]
fn memory_is_guarded_like_a_register() {
    waits("gfx942", "global_load_lds_dword v0, s[0:1]\n + s_waitcnt vmcnt(0)\n ds_load_b32 v1, v0");
    let store = "global_store_b32 v0, v1, s[0:1]";
    waits("gfx942", &format!("s_load_b32 s2, s[0:1], 0\n + s_waitcnt lgkmcnt(0)\n {store}"));
    waits("gfx942", &format!("invariant s_load_b32 s2, s[0:1], 0\n {store}"));
}

#[test]
fn callees_wait_for_their_arguments_and_results() {
    waits(
        "gfx1100",
        "callable
         + s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
         global_load_b32 v1, v0, s[0:1]
         invariant s_load_b64 s[2:3], s[0:1], 0
         + s_waitcnt lgkmcnt(0)
         s_swappc_b64 s[30:31], s[2:3]
         global_store_b32 v0, v1, s[0:1]
         ds_load_b32 v0, v0
         + s_waitcnt lgkmcnt(0)
         s_setpc_b64 s[30:31]",
    );
}

#[test]
fn exported_registers_are_not_rewritten_early() {
    waits("gfx1030", "exp mrt0 v0, v1, off, off\n v_mov_b32 v2, v0\n + s_waitcnt expcnt(0)\n v_mov_b32 v0, 0");
    waits("gfx1030", "exp mrt0 v0, off, off, off\n + s_waitcnt expcnt(0)\n s_or_saveexec_b32 s0, s1");
}

#[test]
fn many_vgprs_are_freed_while_stores_finish() {
    let target = crate::harness::target("gfx1100");
    let frees = |store: &str, vgprs| {
        let mut code = crate::harness::assemble(target, [store, "s_endpgm"]);
        code.resources.vgprs = vgprs;
        crate::harness::run(&["waits"], &mut code, target);
        wavec_postra::print(&code, target).contains("s_nop 0\n  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)\n  s_endpgm")
    };
    assert!(frees("global_store_b32 v0, v1, s[0:1]", 200));
    assert!(!frees("global_store_b32 v0, v1, s[0:1]", 96));
    assert!(!frees("scratch_store_b32 v0, v1, off", 200));
}

#[test]
fn every_part_of_a_scattered_address_is_waited_for() {
    let target = target("gfx1030");
    let loads =
        ["global_load_b32 v21, v0, s[0:1]", "global_load_b32 v30, v0, s[0:1]", "global_load_b32 v1, v0, s[0:1]"];
    let mut code = assemble(target, loads);
    let mut parts: Vec<Operand> = (0..12).map(|index| Operand::Reg(Reg::vgpr(40 + 2 * index), 1)).collect();
    parts.push(Operand::Reg(Reg::vgpr(20), 2));
    code.insts[2].inst.srcs[0] = Operand::List(VgprList::new(&parts).unwrap());
    wavec_postra::Emitter::default().insert_waits(&mut code, target);
    let text = wavec_postra::print(&code, target);
    assert!(text.contains("s_waitcnt vmcnt(1)\n  global_load_dword v1, [v40, v42,"), "{text}");
    assert!(text.contains("v62, v[20:21]]"), "{text}");
}
