//! Runs the passes of an arithmetic instruction, and carries undefined bits from its sources to its results.

use wavec_isa::{Inst, SdwaUnused};

use super::lanes::{self, Route};
use super::operands::{Field, Pass, Place};
use crate::alu::rows::{self};
use crate::alu::{ones, sign_extend};
use crate::fault::Checked;
use crate::float::Mode;
use crate::wave::{EXEC, Value, VectorRegister, Wave, lanes_of};

/// What a pass has computed but not yet written.
pub struct Results {
    /// The low and high dwords.
    words: [VectorRegister; 2],
    flags: Value,
    lanes: u64,
}

impl Results {
    pub const NONE: Results = Results { words: [VectorRegister::UNDEFINED; 2], flags: Value::new(0), lanes: 0 };
}

/// One lane's result, and its flag in bit 0.
#[inline]
fn compute(pass: &Pass, sources: [Value; 3], flag: Value, lane: usize, mode: Mode) -> (Value, Value) {
    let [a, b, c] = sources;
    let (raw, unknown) = ([a.bits, b.bits, c.bits], [a.undefined, b.undefined, c.undefined]);
    let (flag_in, flag_unknown) = (flag.bits >> lane & 1 != 0, flag.undefined >> lane & 1 != 0);
    let (bits, flag) = pass.rule.apply_raw(raw, flag_in, lane as u32, mode);
    let (undefined, flag_undefined) = if a.undefined | b.undefined | c.undefined == 0 && !flag_unknown {
        (0, false)
    } else {
        pass.rule.undefined(raw, flag_in, (unknown, flag_unknown), lane as u32, mode)
    };
    (Value { bits, undefined }, Value { bits: flag.into(), undefined: flag_undefined.into() })
}

#[inline]
fn write_scalar(wave: &mut Wave, field: &Field, value: Value) {
    if let Place::Scalar(first) = field.place {
        wave.set_scalar(first, field.pair, value);
    }
}

#[inline(never)]
pub fn run_scalar(wave: &mut Wave, pass: &Pass) {
    let source = |slot: usize| pass.sources[slot].value(pass.sources[slot].field.whole(wave, 0));
    let sources = [source(0), source(1), if pass.rule.arity > 2 { source(2) } else { Value::new(0) }];
    let (result, flag) = compute(pass, sources, pass.flags_in.whole(wave, 0), 0, wave.mode);
    write_scalar(wave, &pass.flags_out, flag);
    if pass.writes_exec {
        write_scalar(wave, &pass.sources[1].field, result);
    }
    write_scalar(wave, &pass.result, if pass.saves_exec { sources[1] } else { result });
}

#[inline(never)]
pub fn run_vector(wave: &mut Wave, passes: &[Pass], inst: &Inst, results: &mut [Results; 2]) -> Checked {
    let exec = wave.exec()?;
    for (pass, out) in passes.iter().zip(results.iter_mut()) {
        (out.lanes, out.flags) = (exec, Value::new(0));
        (out.words[0].tainted, out.words[1].tainted) = (0, 0);
        if inst.form.is_dpp() {
            let route = lanes::dpp_route(inst, exec)?;
            out.lanes = route.written;
            by_lanes(wave, pass, Some(&route), out);
        } else if !is_all_defined(wave, pass, exec) {
            by_lanes(wave, pass, None, out);
        } else {
            by_columns(wave, pass, out);
        }
    }
    for (pass, out) in passes.iter().zip(results.iter()) {
        write(wave, pass, out);
    }
    Ok(())
}

#[inline]
fn is_all_defined(wave: &Wave, pass: &Pass, lanes: u64) -> bool {
    let tainted = pass.sources.iter().fold(0, |tainted, source| {
        tainted
            | match source.field.place {
                Place::Constant(_) => 0,
                Place::Scalar(first) => source.cut(wave.scalar(first, source.field.pair).undefined),
                Place::Vector(row) => {
                    (wave.vectors[row].tainted | wave.vectors[row + usize::from(source.field.pair)].tainted) & lanes
                }
            }
    });
    tainted | pass.flags_in.whole(wave, 0).undefined & lanes == 0
}

/// The general way: each lane on its own, with its undefined bits.
fn by_lanes(wave: &Wave, pass: &Pass, route: Option<&Route>, out: &mut Results) {
    let flags = pass.flags_in.whole(wave, 0);
    for lane in lanes_of(out.lanes) {
        let sources = [0, 1, 2].map(|slot| {
            let source = &pass.sources[slot];
            let from = route.filter(|_| slot == 0).map_or(Some(lane), |route| route.from[lane].map(usize::from));
            source.value(from.map_or(Value::new(0), |from| source.field.whole(wave, from)))
        });
        let (result, flag) = compute(pass, sources, flags, lane, wave.mode);
        out.words[0].set(lane, result.word(0));
        out.words[1].set(lane, result.word(1));
        out.flags.bits |= flag.bits << lane;
        out.flags.undefined |= flag.undefined << lane;
    }
}

/// For defined sources: each is widened for all lanes at once, so that its type is looked at only once.
fn by_columns(wave: &Wave, pass: &Pass, out: &mut Results) {
    let (rule, mode) = (&pass.rule, wave.mode);
    let count = 64 - out.lanes.leading_zeros() as usize;
    let mut columns = [[0; 64]; 3];
    for (slot, column) in columns.iter_mut().enumerate().take(rule.arity) {
        let (source, ty, keep) = (&pass.sources[slot], rule.sources[slot], rule.keeps_denormal_input(slot, mode));
        let column = &mut column[..count];
        let Place::Vector(row) = source.field.place else {
            column.fill(ty.widen(source.bits(source.field.whole(wave, 0).bits), keep));
            continue;
        };
        let (low, high) = (wave.vectors[row].bits(), wave.vectors[row + usize::from(source.field.pair)].bits());
        for ((value, &low), &high) in column.iter_mut().zip(low).zip(high) {
            *value = source.bits(u64::from(low) | u64::from(high) << 32);
        }
        ty.widen_all(column, keep);
    }
    let flags = pass.flags_in.whole(wave, 0).bits;
    for lane in lanes_of(out.lanes) {
        let sources = [columns[0][lane], columns[1][lane], columns[2][lane]];
        let (result, flag) = rule.apply(sources, flags >> lane & 1 != 0, lane as u32, mode);
        out.words[0].rows.as_flattened_mut()[lane] = result as u32;
        out.words[1].rows.as_flattened_mut()[lane] = (result >> 32) as u32;
        out.flags.bits |= u64::from(flag) << lane;
    }
}

#[inline]
fn write(wave: &mut Wave, pass: &Pass, out: &Results) {
    if let Place::Vector(row) = pass.result.place {
        for (register, new) in wave.vectors[row..].iter_mut().zip(&out.words).take(1 + usize::from(pass.result.pair)) {
            if pass.result.bits < 32 || new.tainted != 0 {
                write_fields(register, pass, new, out.lanes);
                continue;
            }
            for half in (0..2).filter(|half| (out.lanes >> (32 * half)) as u32 != 0) {
                rows::blend(&mut register.rows[half], &new.rows[half], (out.lanes >> (32 * half)) as u32);
            }
            register.tainted &= !out.lanes;
        }
    }
    write_scalar(wave, &pass.flags_out, out.flags);
    if pass.writes_exec {
        wave.set_scalar(EXEC, wave.lanes == 64, out.flags);
    }
}

fn write_fields(register: &mut VectorRegister, pass: &Pass, new: &VectorRegister, lanes: u64) {
    let (shift, bits) = (pass.result.shift, pass.result.bits.min(32));
    let changed = if pass.rest == SdwaUnused::Preserve { (ones(bits) << shift) as u32 } else { u32::MAX };
    let place = |value: u32| {
        let field =
            if pass.rest == SdwaUnused::Sext { sign_extend(value.into(), bits) } else { u64::from(value) & ones(bits) };
        (field << shift) as u32
    };
    for lane in lanes_of(lanes) {
        register.set(lane, register.get(lane).merge(new.get(lane).map(place), changed));
    }
}
