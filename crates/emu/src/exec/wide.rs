//! Executes a [`WideOp`], one lane and one element at a time.

use wavec_isa::{Inst, Operand};

use super::Wave;
use crate::alu::integer::{differences, next_random};
use crate::base::bits::{lanes_of, ones};
use crate::base::fault::Checked;
use crate::base::float::{Format, Rounding, SINGLE, quiet, scale_factor};
use crate::base::value::{Dword, Value};
use crate::decode::Program;
use crate::decode::operand::Bitfield;
use crate::decode::wide::{ScaledConvert, WideOp};

/// The `bits` bits, at most 32, at bit `at` of an operand in one lane.
fn element(wave: &Wave, program: &Program, operand: Operand, lane: usize, at: usize, bits: u32) -> Dword {
    let pair = match operand.reg().filter(|reg| reg.is_vector()) {
        Some(reg) => wave
            .vector(program.allocation.vector_index(reg) + at / 32, at as u32 % 32 + bits > 32, lane)
            .map(|pair| pair >> (at % 32)),
        None => wave.read(&Bitfield::of(program, operand), lane).map(|pair| pair >> at),
    };
    pair.map(|pair| pair & ones(bits)).dword(0)
}

pub fn run(op: WideOp, wave: &mut Wave, inst: &Inst, program: &Program) -> Checked {
    let Some(first) = inst.defs[0].reg().map(|reg| program.allocation.vector_index(reg)) else { return Ok(()) };
    for lane in lanes_of(wave.exec()?) {
        let read = |slot: usize, at: usize, bits: u32| element(wave, program, inst.srcs[slot], lane, at, bits);
        let (start, bits, results) = match op {
            WideOp::ScaledConvert(conversion) => convert(inst, conversion, wave.mode.saturates(), read),
            WideOp::SlidingDifferences => {
                let sum = |index: usize| {
                    let [a, b, c] = [read(0, 8 * index, 32), read(1, 0, 32), read(2, 32 * index, 32)];
                    computed_from(
                        c.bits.wrapping_add(differences(a.bits.into(), b.bits.into(), 8, true) as u32),
                        [a, b, c],
                    )
                };
                (0, 32, (0..4).map(sum).collect())
            }
        };
        for (result, at) in results.into_iter().zip((start..).step_by(bits as usize)) {
            let (value, mask) = (Value::from(result).map(|value| value << (at % 32)), ones(bits) << (at % 32));
            for part in (0..2).filter(|part| mask >> (32 * part) != 0) {
                let register = &mut wave.vectors[first + at / 32 + part];
                register.set(lane, register.get(lane).merge(value.dword(part), (mask >> (32 * part)) as u32));
            }
        }
    }
    Ok(())
}

/// A result that is wholly undefined if any bit of its sources is.
fn computed_from<const N: usize>(bits: u32, sources: [Dword; N]) -> Dword {
    Dword { bits, undefined: if sources.iter().all(|source| source.undefined == 0) { 0 } else { u32::MAX } }
}

/// The bit at which the results start, their width, and the results.
fn convert(
    inst: &Inst,
    ScaledConvert { from, to, count, is_stochastic }: ScaledConvert,
    saturates: bool,
    read: impl Fn(usize, usize, u32) -> Dword,
) -> (usize, u32, Vec<Dword>) {
    let (mods, op_sel) = (inst.mods, usize::from(inst.mods.op_sel));
    // Where the sources or the results fill only a byte or a half, `op_sel` says which.
    let part = |format: Format, byte: usize, half: usize| match format.bits() as usize * count {
        8 => 8 * (byte & 3),
        16 => 16 * (half & 1),
        _ => 0,
    };
    // Single-precision elements come from two sources in turn, unless the second is the seed.
    let sources = if from == SINGLE && !is_stochastic { 2 } else { 1 };
    let mut seed = if is_stochastic { read(1, 0, 32) } else { Dword::new(0) };
    let scale = read(sources + usize::from(is_stochastic), 23, 8);
    let factor = scale_factor(scale.bits);
    let result = |index: usize| {
        let slot = index % sources;
        let source = read(slot, part(from, op_sel, op_sel) + index / sources * from.bits() as usize, from.bits());
        let value = if mods.abs >> slot & 1 != 0 { from.decode(source.bits).abs() } else { from.decode(source.bits) };
        let value = if mods.neg >> slot & 1 != 0 { -value } else { value };
        let mut value = quiet(if to.bits() > from.bits() { value * factor } else { value / factor });
        if is_stochastic {
            value = to.round_stochastically(value, from, seed.bits);
            seed.bits = next_random(seed.bits);
        }
        computed_from(
            to.encode(if saturates && to.bits() <= 8 { to.saturate(value) } else { value }, Rounding::Nearest),
            [source, scale, seed],
        )
    };
    (part(to, op_sel >> 2, op_sel >> 3), to.bits(), (0..count).map(result).collect())
}
