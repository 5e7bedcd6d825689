//! Executes the instructions that move values between lanes, and works out the lane patterns of DPP.

use wavec_isa::{Inst, Op};

use super::Wave;
use crate::base::bits::lanes_of;
use crate::base::fault::{Checked, finding};
use crate::base::hardware::Feature;
use crate::base::value::{Dword, VectorRegister};
use crate::decode::operand::{Bitfield, Storage};
use crate::decode::{Program, unsupported};

/// The lanes that a DPP instruction writes, and the lane that each reads; with none it reads zero.
pub struct DppLanes {
    pub written: u64,
    pub from: [Option<u8>; 64],
}

/// The lane that a DPP16 control makes `lane` read, if it is in range.
fn dpp16_source(control: usize, lane: usize) -> Checked<Option<usize>> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3), // quad_perm
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount), // row_shl
        0x111..=0x11f => column.checked_sub(amount).map(|column| row + column), // row_shr
        0x121..0x130 => Some(row + (column + 16 - amount) % 16),       // row_ror
        0x130 => (lane < 63).then_some(lane + 1),                      // wave_shl
        0x134 => Some((lane + 1) % 64),                                // wave_rol
        0x138 => lane.checked_sub(1),                                  // wave_shr
        0x13c => Some((lane + 63) % 64),                               // wave_ror
        0x140 => Some(lane ^ 15),                                      // row_mirror
        0x141 => Some(lane ^ 7),                                       // row_half_mirror
        0x142 => row.checked_sub(1),                                   // row_bcast:15
        0x143 => (lane >= 32).then_some(31),                           // row_bcast:31
        0x150..0x160 => Some(row + amount),                            // row_share
        0x160..0x170 => Some(lane ^ amount),                           // row_xmask
        _ => return Err(finding!(Unsupported, "DPP control {control:#x} is reserved")),
    })
}

pub fn dpp_lanes(inst: &Inst, exec: u64) -> Checked<DppLanes> {
    let mut lanes = DppLanes { written: 0, from: [None; 64] };
    for lane in lanes_of(exec) {
        let (source, fetch_inactive, enabled, zero_if_invalid) = if inst.form.is_dpp8() {
            let dpp = inst.mods.dpp8();
            (Some(lane & !7 | (dpp.lanes >> (3 * (lane & 7))) as usize & 7), dpp.fetch_inactive, true, true)
        } else {
            let dpp = inst.mods.dpp16();
            let enabled = dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0;
            (dpp16_source(dpp.ctrl.into(), lane)?, dpp.fetch_inactive, enabled, dpp.bound_ctrl)
        };
        lanes.from[lane] =
            source.filter(|&source| fetch_inactive || exec >> source & 1 != 0).map(|source| source as u8);
        lanes.written |= u64::from(enabled && (zero_if_invalid || lanes.from[lane].is_some())) << lane;
    }
    Ok(lanes)
}

/// The lane that `ds_swizzle_b32` makes `lane` read.
fn swizzle_source(pattern: usize, lane: usize) -> usize {
    let mask = pattern & 31;
    let within = match pattern {
        0xe000.. => (lane as u8 & 31).reverse_bits() as usize >> (3 + mask.count_ones()) | lane & mask, // FFT
        0xc000.. => {
            let amount = pattern >> 5 & 31;
            lane & mask | (if pattern & 1 << 10 != 0 { lane + 32 - amount } else { lane + amount }) & !mask
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3, // quad permutation
        _ => (lane & mask | pattern >> 5) ^ pattern >> 10,
    };
    lane & 32 | within & 31
}

/// The value that `read` picks by a lane number, which is undefined if the number is.
fn picked(selector: Dword, read: impl Fn(usize) -> Dword) -> Dword {
    let value = read(selector.bits as usize);
    Dword { undefined: if selector.undefined != 0 { u32::MAX } else { value.undefined }, ..value }
}

pub fn run(wave: &mut Wave, inst: &Inst, program: &Program) -> Checked {
    let sources = inst.srcs.map(|operand| Bitfield::of(program, operand));
    let read = |slot: usize, lane: usize| wave.read(&sources[slot], lane).dword(0);
    let last_lane = wave.lanes as u32 - 1;
    match (inst.op, Bitfield::of(program, inst.defs[0]).storage) {
        (Op::v_readlane_b32, Storage::Scalar(to)) => {
            wave.scalars[to] = picked(read(1, 0).map(|lane| lane & last_lane), |lane| read(0, lane))
        }
        (Op::v_readfirstlane_b32, Storage::Scalar(to)) => {
            wave.scalars[to] = read(0, lanes_of(wave.exec()?).next().unwrap_or(0))
        }
        (Op::v_writelane_b32, Storage::Vector(to)) => {
            let (value, lane) = (read(0, 0), read(1, 0).map(|lane| lane & last_lane));
            if lane.undefined != 0 {
                return Err(finding!(Undefined, "an undefined value picks the lane to write"));
            }
            wave.vectors[to].set(lane.bits as usize, value);
        }
        (Op::v_permlane16_swap_b32 | Op::v_permlane32_swap_b32, Storage::Vector(to)) => {
            let Storage::Vector(from) = sources[0].storage else { return Err(unsupported(inst)) };
            let distance = if inst.op == Op::v_permlane16_swap_b32 { 16 } else { 32 };
            for lane in (0..64).filter(|lane| lane & distance == 0) {
                let (low, high) = (wave.vectors[from].get(lane), wave.vectors[to].get(lane + distance));
                wave.vectors[from].set(lane, high);
                wave.vectors[to].set(lane + distance, low);
            }
        }
        (_, Storage::Vector(to)) => wave.vectors[to] = permuted(wave, inst, &sources, to, program)?,
        _ => {}
    }
    Ok(())
}

fn permuted(
    wave: &Wave,
    inst: &Inst,
    sources: &[Bitfield; 4],
    to: usize,
    program: &Program,
) -> Checked<VectorRegister> {
    let read = |slot: usize, lane: usize| wave.read(&sources[slot], lane).dword(0);
    let exec = wave.exec()?;
    let active_or_zero =
        |slot: usize, lane: usize| if exec >> lane & 1 != 0 { read(slot, lane) } else { Dword::new(0) };
    let reach = if program.has(Feature::PermuteWithinHalfWave) { 32 } else { wave.lanes };
    let addressed = |lane: usize| {
        let address = read(0, lane);
        let within = Dword { bits: address.bits.wrapping_add(inst.mods.offset as u32), ..address }
            .map(|at| at / 4 % reach as u32);
        Dword { bits: within.bits + (lane / reach * reach) as u32, ..within }
    };
    let mut result = wave.vectors[to].clone();
    for lane in lanes_of(exec) {
        let value = match inst.op {
            Op::ds_bpermute_b32 => picked(addressed(lane), |from| active_or_zero(1, from)),
            Op::ds_bpermute_fi_b32 => picked(addressed(lane), |from| read(1, from)),
            Op::ds_permute_b32 => {
                let sender = lanes_of(exec).filter(|&from| addressed(from).bits as usize == lane).last();
                sender.map_or(Dword::new(0), |from| picked(addressed(from), |_| read(1, from)))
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
                    (false, true) => Dword::new(0),
                    (false, false) => continue,
                }
            }
        };
        result.set(lane, value);
    }
    Ok(result)
}
