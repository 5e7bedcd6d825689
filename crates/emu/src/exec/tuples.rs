//! Vector instructions whose operands hold many elements: gfx950's scaled conversions, and `v_mqsad_u32_u8`.

use wavec_isa::{Inst, Op, Operand};

use super::operands::Field;
use crate::alu::integer::differences;
use crate::alu::ones;
use crate::fault::Checked;
use crate::float::{BFLOAT, FP4, FP6, Format, HALF, Rounding, SINGLE, WIDE_RANGE_FP6, power_of_two, quiet};
use crate::memory::Word;
use crate::program::Program;
use crate::wave::{Value, Wave, lanes_of};

#[derive(Clone, Copy)]
pub enum Tuple {
    /// `count` elements, scaled by the exponent of a further source: up when they widen, down when they narrow.
    Convert {
        from: Format,
        to: Format,
        count: usize,
    },
    SlidingDifferences,
}

/// The `bits` bits, at most 32, at bit `at` of an operand in one lane.
fn element(wave: &Wave, program: &Program, operand: Operand, lane: usize, at: usize, bits: u32) -> Word {
    let pair = match operand.reg().filter(|reg| reg.is_vector()) {
        Some(reg) => wave
            .vector(program.allocation.row(reg) + at / 32, at as u32 % 32 + bits > 32, lane)
            .map(|pair| pair >> (at % 32)),
        None => Field::of(program, operand).whole(wave, lane).map(|pair| pair >> at),
    };
    pair.map(|pair| pair & ones(bits)).word(0)
}

fn format(name: &str) -> Option<Format> {
    Some(match name {
        "f32" => SINGLE,
        "f16" => HALF,
        "bf16" => BFLOAT,
        "fp8" | "bf8" => Format::eight_bit(name == "bf8", false),
        "fp6" => FP6,
        "bf6" => WIDE_RANGE_FP6,
        "fp4" => FP4,
        _ => return None,
    })
}

impl Tuple {
    /// None for the stochastic conversions too: AMD does not say how they use their random bits.
    pub fn of(op: Op) -> Option<Tuple> {
        if op == Op::v_mqsad_u32_u8 {
            return Some(Tuple::SlidingDifferences);
        }
        let words: Vec<&str> = op.name().strip_prefix("v_cvt_scalef32_")?.split('_').collect();
        let (count, to, from) = match words[..] {
            [to, from] => (1, to, from),
            ["pk", to, from] => (2, to, from),
            ["pk32" | "2xpk16", to, from] => (32, to, from),
            _ => return None,
        };
        Some(Tuple::Convert { from: format(from)?, to: format(to)?, count })
    }

    pub fn run(self, wave: &mut Wave, inst: &Inst, program: &Program) -> Checked {
        let Some(first) = inst.defs[0].reg().map(|reg| program.allocation.row(reg)) else { return Ok(()) };
        for lane in lanes_of(wave.exec()?) {
            let read = |slot: usize, at: usize, bits: u32| element(wave, program, inst.srcs[slot], lane, at, bits);
            let (start, bits, results) = match self {
                Tuple::Convert { from, to, count } => convert(inst, from, to, count, wave.mode.saturates(), read),
                Tuple::SlidingDifferences => {
                    let sum = |index: usize| {
                        let [a, b, c] = [read(0, 8 * index, 32), read(1, 0, 32), read(2, 32 * index, 32)];
                        tainted_by(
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
                    register.set(lane, register.get(lane).merge(value.word(part), (mask >> (32 * part)) as u32));
                }
            }
        }
        Ok(())
    }
}

fn tainted_by<const N: usize>(bits: u32, sources: [Word; N]) -> Word {
    Word { bits, undefined: if sources.iter().all(|source| source.undefined == 0) { 0 } else { u32::MAX } }
}

/// The bit at which the results start, their width, and the results.
fn convert(
    inst: &Inst,
    from: Format,
    to: Format,
    count: usize,
    saturates: bool,
    read: impl Fn(usize, usize, u32) -> Word,
) -> (usize, u32, Vec<Word>) {
    let (mods, op_sel) = (inst.mods, usize::from(inst.mods.op_sel));
    // Where the sources or the results fill only a byte or a half, `op_sel` says which.
    let part = |format: Format, byte: usize, half: usize| match format.bits() as usize * count {
        8 => 8 * (byte & 3),
        16 => 16 * (half & 1),
        _ => 0,
    };
    // Single-precision elements come from two sources in turn.
    let sources = 1 + usize::from(from == SINGLE);
    let scale = read(sources, 23, 8);
    let factor = if scale.bits == 255 { f64::NAN } else { power_of_two(scale.bits as i32 - 127) };
    let result = |index: usize| {
        let slot = index % sources;
        let source = read(slot, part(from, op_sel, op_sel) + index / sources * from.bits() as usize, from.bits());
        let value = if mods.abs >> slot & 1 != 0 { from.decode(source.bits).abs() } else { from.decode(source.bits) };
        let value = if mods.neg >> slot & 1 != 0 { -value } else { value };
        let value = quiet(if to.bits() > from.bits() { value * factor } else { value / factor });
        tainted_by(
            to.encode(if saturates && to.bits() <= 8 { to.saturate(value) } else { value }, Rounding::Nearest),
            [source, scale],
        )
    };
    (part(to, op_sel >> 2, op_sel >> 3), to.bits(), (0..count).map(result).collect())
}
