//! What the scheduler moves, and what it must not.

use wavec_isa::{Op, Reg};
use wavec_mir::{Bank, Inst, InstFlags, ObjectId, Opcode, Operand};

use crate::builder::{Builder, ops, part};

/// The order of the memory instructions after: a store at offset 0, something else, and a load.
fn order_after_store(load: Inst, between: Option<Inst>) -> Vec<Op> {
    let (mut b, pointer, offset) = Builder::kernel("gfx1100");
    b.push(Inst { object: ObjectId::new(1), ..Inst::isa(Op::global_store_b32) }, &[], &[offset, pointer, offset]);
    if let Some(inst) = between {
        _ = b.push(inst, &[], &[]);
    }
    let loaded = b.define(load, Bank::Vgpr, 1, &[offset, pointer]);
    b.push(Inst::isa(Op::ds_store_b32), &[], &[offset, loaded]);
    ops(&b.allocate()).into_iter().filter(|op| op.name().starts_with("global_")).collect()
}

#[test]
fn a_load_passes_only_the_stores_that_it_cannot_overlap() {
    let load = Inst::isa(Op::global_load_b32);
    let passes = |load, between| order_after_store(load, between)[0] == Op::global_load_b32;
    assert!(!passes(load, None));
    assert!(!passes(load.with_offset(2), None));
    assert!(!passes(Inst { object: ObjectId::new(1), ..load }, None));
    assert!(passes(load.with_offset(4), None));
    assert!(passes(Inst { object: ObjectId::new(2), ..load }, None));
    assert!(passes(load.with_flags(InstFlags::INVARIANT), None));
    assert!(!passes(load.with_offset(4).with_flags(InstFlags::ORDERED), None));
    assert!(!passes(load.with_offset(4), Some(Inst::isa(Op::s_barrier))));
    assert!(!passes(load.with_offset(4), Some(Inst::new(Opcode::Barrier))));
}

#[test]
fn loads_that_all_come_first_are_put_off_until_they_fit() {
    let (mut b, pointer, offset) = Builder::kernel("gfx1100");
    let load = Inst::isa(Op::global_load_b32).with_flags(InstFlags::INVARIANT);
    let loaded: Vec<_> = (0..400).map(|_| b.define(load, Bank::Vgpr, 1, &[offset, pointer])).collect();
    let sum = loaded.into_iter().fold(offset, |sum, term| b.op(Op::v_add_f32, &[sum, term]));
    b.store(pointer, offset, sum);
    let (most, code) = (b.target.max_vgprs(b.target.max_waves()), b.allocate());
    assert!(code.resources.vgprs <= most && code.resources.frame_bytes == 0, "{:?}", code.resources);
    assert!(ops(&code)[..most as usize - 8].iter().all(|&op| op == Op::global_load_b32), "{code}");
}

#[test]
fn the_unread_parts_of_a_load_count_against_the_budget() {
    let mut b = Builder::new("gfx1100", 256, 40);
    let [pointer, offset] = b.entry([(Reg::sgpr(4), 2), (Reg::V0, 1)]);
    let sum = (0..60).fold(offset, |sum, _| {
        let row = b.op(Op::s_load_b512, &[pointer, Operand::None]);
        b.op(Op::v_add_f32, &[part(row, 5, 1), sum])
    });
    b.store(pointer, offset, sum);
    assert_eq!(b.allocate().resources.spilled_sgprs, 0);
}

#[test]
fn nothing_comes_between_scc_and_its_reader() {
    let (mut b, pointer, offset) = Builder::kernel("gfx1100");
    let [low, high] = [0, 1].map(|half| part(pointer, half, 1));
    for step in 1..20 {
        let halves =
            [b.op(Op::s_add_u32, &[low, Operand::Const(step)]), b.op(Op::s_addc_u32, &[high, Operand::Const(0)])];
        let address = b.define(Inst::new(Opcode::Collect), Bank::Sgpr, 2, &halves);
        let amount = b.op(Op::s_lshl_b32, &[low, Operand::Const(step)]);
        let loaded = b.op(Op::global_load_b32, &[offset, address]);
        let sum = b.op(Op::v_add_f32, &[amount, loaded]);
        b.push(Inst::isa(Op::ds_store_b32), &[], &[offset, sum]);
    }
    let ops = ops(&b.allocate());
    assert_eq!(ops.windows(2).filter(|pair| pair == &[Op::s_add_u32, Op::s_addc_u32]).count(), 19);
}
