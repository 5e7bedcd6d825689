//! Values lie where they need no copies and allow short forms.

use wavec_isa::{Op, Reg};
use wavec_mir::{Bank, Code, Inst, Opcode};

use crate::builder::{Builder, count, part};

const COPIES: [&str; 4] = ["v_mov", "v_swap", "v_pk_mov", "v_accvgpr"];

/// A loop over `tiles` accumulators, which are scaled dword by dword afterwards and stored.
fn matrix_loop(processor: &str, op: Op, tiles: usize) -> Code {
    let (mut b, pointer, offset) = Builder::kernel(processor);
    let [input, width] = [0, 2].map(|src| op.info().srcs[src].dwords(b.target));
    let initial: Vec<_> = (0..tiles).map(|_| b.define(Inst::new(Opcode::Undef), Bank::Vgpr, width, &[])).collect();
    let sums = b.repeat(&initial, part(pointer, 0, 1), |b, sums| {
        let pieces: Vec<_> = (0..input / 2).map(|_| b.op(Op::global_load_b64, &[offset, pointer])).collect();
        let tile = b.define(Inst::new(Opcode::Collect), Bank::Vgpr, input, &pieces);
        sums.iter().map(|&sum| b.op(op, &[tile, tile, sum])).collect()
    });
    for (sum, dword) in sums.iter().flat_map(|&sum| (0..width).map(move |dword| (sum, dword))) {
        let scaled = b.op(Op::v_add_f32, &[part(sum, dword, 1), offset]);
        b.store(pointer, offset, scaled);
    }
    b.allocate()
}

#[test]
fn accumulators_stay_in_place() {
    for (processor, op, tiles) in
        [("gfx942", Op::v_mfma_f32_32x32x8_f16, 15), ("gfx1100", Op::v_wmma_f32_16x16x16_f16, 30)]
    {
        let code = matrix_loop(processor, op, tiles);
        assert_eq!((count(&code, &COPIES), code.resources.frame_bytes), (0, 0), "{code}");
    }
}

#[test]
fn accumulators_that_outgrow_the_vgprs_go_to_agprs_whole() {
    let code = matrix_loop("gfx942", Op::v_mfma_f32_32x32x8_f16, 16);
    assert_eq!((code.resources.agprs, code.resources.spilled_vgprs), (256, 0));
    assert_eq!((count(&code, &COPIES), count(&code, &["v_accvgpr_read"])), (256, 256));
}

#[test]
fn a_sum_is_computed_over_its_addend_and_in_the_tuple_that_is_stored() {
    let (mut b, pointer, offset) = Builder::kernel("gfx1100");
    let initial = [0; 4].map(|_| b.op(Op::global_load_b32, &[offset, pointer]));
    let sums = b.repeat(&initial, part(pointer, 0, 1), |b, sums| {
        let factors = b.op(Op::global_load_b128, &[offset, pointer]);
        let twice =
            |(&sum, dword)| (0..2).fold(sum, |sum, _| b.op(Op::v_fma_f32, &[part(factors, dword, 1), offset, sum]));
        sums.iter().zip(0..).map(twice).collect()
    });
    let tuple = b.define(Inst::new(Opcode::Collect), Bank::Vgpr, 4, &sums);
    b.store(pointer, offset, tuple);
    let code = b.allocate();
    assert_eq!(count(&code, &COPIES), 0, "{code}");
    let mut sums = code.insts.iter().filter(|placed| placed.inst.op == Op::v_fma_f32);
    assert!(sums.all(|placed| placed.inst.defs[0] == placed.inst.srcs[2]), "{code}");
}

#[test]
fn a_spilled_sum_costs_one_load_and_one_store_an_iteration() {
    let mut b = Builder::new("gfx1100", 32, 100);
    let [pointer, offset] = b.entry([(Reg::sgpr(4), 2), (Reg::V0, 1)]);
    let initial: Vec<_> = (0..50).map(|_| b.op(Op::v_mov_b32, &[offset])).collect();
    let sums = b.repeat(&initial, part(pointer, 0, 1), |b, sums| {
        sums.iter().map(|&sum| b.op(Op::v_add_f32, &[sum, offset])).collect()
    });
    for sum in sums {
        b.store(pointer, offset, sum);
    }
    let code = b.allocate();
    let in_loop =
        code.blocks.iter().filter(|block| block.loop_depth > 0).flat_map(|block| &code.insts[block.insts.range()]);
    let accesses = in_loop.filter(|placed| placed.inst.op.name().starts_with("scratch_")).count() as u32;
    assert!((2 * (50 - 32)..=2 * (50 - 24)).contains(&accesses), "{code}");
}
