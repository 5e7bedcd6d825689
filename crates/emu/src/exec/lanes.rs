//! Instructions that move values between lanes, and the lane patterns of DPP.

use wavec_isa::{Generation, Inst, Op};

use super::operands::{Field, Place};
use crate::fault::{Checked, finding};
use crate::memory::Word;
use crate::program::Program;
use crate::wave::{VectorRegister, Wave, lanes_of};

/// The lanes that a DPP instruction writes, and the lane that each reads; with none it reads zero.
pub struct Route {
    pub written: u64,
    pub from: [Option<u8>; 64],
}

/// The lane that a DPP16 control makes `lane` read, if it is in range.
fn dpp16_source(control: usize, lane: usize) -> Checked<Option<usize>> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row + column),
        0x121..0x130 => Some(row + (column + 16 - amount) % 16),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row + amount),
        0x160..0x170 => Some(lane ^ amount),
        _ => return Err(finding!(Unsupported, "DPP control {control:#x} is reserved")),
    })
}

pub fn dpp_route(inst: &Inst, exec: u64) -> Checked<Route> {
    let mut route = Route { written: 0, from: [None; 64] };
    for lane in lanes_of(exec) {
        let (source, fetch_inactive, enabled, zero_if_invalid) = if inst.form.is_dpp8() {
            let dpp = inst.mods.dpp8();
            (Some(lane & !7 | (dpp.lanes >> (3 * (lane & 7))) as usize & 7), dpp.fetch_inactive, true, true)
        } else {
            let dpp = inst.mods.dpp16();
            let enabled = dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0;
            (dpp16_source(dpp.ctrl.into(), lane)?, dpp.fetch_inactive, enabled, dpp.bound_ctrl)
        };
        route.from[lane] =
            source.filter(|&source| fetch_inactive || exec >> source & 1 != 0).map(|source| source as u8);
        route.written |= u64::from(enabled && (zero_if_invalid || route.from[lane].is_some())) << lane;
    }
    Ok(route)
}

/// The lane that `ds_swizzle_b32` makes `lane` read.
fn swizzle_source(pattern: usize, lane: usize) -> usize {
    let mask = pattern & 31;
    let within = match pattern {
        0xe000.. => (lane as u8 & 31).reverse_bits() as usize >> (3 + mask.count_ones()) | lane & mask,
        0xc000.. => {
            let amount = pattern >> 5 & 31;
            lane & mask | (if pattern & 1 << 10 != 0 { lane + 32 - amount } else { lane + amount }) & !mask
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | pattern >> 5) ^ pattern >> 10,
    };
    lane & 32 | within & 31
}

pub fn handles(op: Op) -> bool {
    op.name().contains("lane")
        || matches!(op, Op::ds_swizzle_b32 | Op::ds_permute_b32 | Op::ds_bpermute_b32 | Op::ds_bpermute_fi_b32)
}

/// The value that `read` picks by a lane number, which is undefined if the number is.
fn picked(selector: Word, read: impl Fn(usize) -> Word) -> Word {
    let word = read(selector.bits as usize);
    Word { undefined: if selector.undefined != 0 { u32::MAX } else { word.undefined }, ..word }
}

pub fn run(wave: &mut Wave, inst: &Inst, program: &Program) -> Checked {
    let sources = inst.srcs.map(|operand| Field::of(program, operand));
    let read = |slot: usize, lane: usize| sources[slot].whole(wave, lane).word(0);
    let last_lane = wave.lanes as u32 - 1;
    match (inst.op, Field::of(program, inst.defs[0]).place) {
        (Op::v_readlane_b32, Place::Scalar(to)) => {
            wave.scalars[to] = picked(read(1, 0).map(|lane| lane & last_lane), |lane| read(0, lane))
        }
        (Op::v_readfirstlane_b32, Place::Scalar(to)) => {
            wave.scalars[to] = read(0, lanes_of(wave.exec()?).next().unwrap_or(0))
        }
        (Op::v_writelane_b32, Place::Vector(to)) => {
            let (value, lane) = (read(0, 0), read(1, 0).map(|lane| lane & last_lane));
            if lane.undefined != 0 {
                return Err(finding!(Undefined, "an undefined value picks the lane to write"));
            }
            wave.vectors[to].set(lane.bits as usize, value);
        }
        (Op::v_permlane16_swap_b32 | Op::v_permlane32_swap_b32, Place::Vector(to)) => {
            let Place::Vector(from) = sources[0].place else { return Err(super::unsupported(inst)) };
            let distance = if inst.op == Op::v_permlane16_swap_b32 { 16 } else { 32 };
            for lane in (0..64).filter(|lane| lane & distance == 0) {
                let (low, high) = (wave.vectors[from].get(lane), wave.vectors[to].get(lane + distance));
                wave.vectors[from].set(lane, high);
                wave.vectors[to].set(lane + distance, low);
            }
        }
        (_, Place::Vector(to)) => wave.vectors[to] = permuted(wave, inst, &sources, to, program)?,
        _ => {}
    }
    Ok(())
}

fn permuted(wave: &Wave, inst: &Inst, sources: &[Field; 4], to: usize, program: &Program) -> Checked<VectorRegister> {
    let read = |slot: usize, lane: usize| sources[slot].whole(wave, lane).word(0);
    let exec = wave.exec()?;
    let active_or_zero = |slot: usize, lane: usize| if exec >> lane & 1 != 0 { read(slot, lane) } else { Word::new(0) };
    // On gfx10 and gfx11 the LDS crossbar joins only 32 lanes.
    let halves = matches!(program.target.generation(), Generation::Gfx10 | Generation::Gfx11);
    let reach = if halves { 32 } else { wave.lanes };
    let addressed = |lane: usize| {
        let address = read(0, lane);
        let within = Word { bits: address.bits.wrapping_add(inst.mods.offset as u32), ..address }
            .map(|at| at / 4 % reach as u32);
        Word { bits: within.bits + (lane / reach * reach) as u32, ..within }
    };
    let mut result = wave.vectors[to].clone();
    for lane in lanes_of(exec) {
        let word = match inst.op {
            Op::ds_bpermute_b32 => picked(addressed(lane), |from| active_or_zero(1, from)),
            Op::ds_bpermute_fi_b32 => picked(addressed(lane), |from| read(1, from)),
            Op::ds_permute_b32 => {
                let sender = lanes_of(exec).filter(|&from| addressed(from).bits as usize == lane).last();
                sender.map_or(Word::new(0), |from| picked(addressed(from), |_| read(1, from)))
            }
            Op::ds_swizzle_b32 => active_or_zero(0, swizzle_source(inst.mods.offset as u16 as usize, lane)),
            Op::v_permlane64_b32 if wave.lanes == 32 => continue,
            Op::v_permlane64_b32 => read(0, lane ^ 32),
            _ => {
                let selector = match inst.op {
                    Op::v_permlane16_var_b32 | Op::v_permlanex16_var_b32 => read(1, lane),
                    _ => read(1 + lane % 16 / 8, lane).map(|all| all >> (4 * (lane % 8))),
                }
                .map(|column| column & 15);
                let crosses = matches!(inst.op, Op::v_permlanex16_b32 | Op::v_permlanex16_var_b32);
                let from = (lane & !15 | selector.bits as usize) ^ if crosses { 16 } else { 0 };
                // `op_sel` holds "fetch inactive" and "bound control".
                match (exec >> from & 1 != 0 || inst.mods.op_sel & 1 != 0, inst.mods.op_sel & 2 != 0) {
                    (true, _) => picked(selector, |_| read(0, from)),
                    (false, true) => Word::new(0),
                    (false, false) => continue,
                }
            }
        };
        result.set(lane, word);
    }
    Ok(result)
}
