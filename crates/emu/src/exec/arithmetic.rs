//! Executes micro-ops, and carries undefined bits from their sources to their results.
//!
//! All results are computed before any is written, because an instruction's destination may also be a source of another
//! lane or of its second micro-op.

use wavec_isa::{Inst, SdwaUnused};

use super::Wave;
use super::lanes::{self, DppLanes};
use crate::alu::simd;
use crate::base::bits::{lanes_of, ones, sign_extend};
use crate::base::fault::Checked;
use crate::base::float::Mode;
use crate::base::registers::EXEC;
use crate::base::value::{Value, VectorRegister};
use crate::decode::arithmetic::MicroOp;
use crate::decode::operand::{Bitfield, Storage};

/// What a micro-op has computed but not yet written.
pub struct Results {
    /// The low and high dwords.
    dwords: [VectorRegister; 2],
    flags: Value,
    lanes: u64,
}

impl Results {
    pub const NONE: Results = Results { dwords: [VectorRegister::UNDEFINED; 2], flags: Value::new(0), lanes: 0 };
}

/// One lane's result, and its flag in bit 0.
#[inline]
fn compute(micro_op: &MicroOp, sources: [Value; 3], flag: Value, lane: usize, mode: Mode) -> (Value, Value) {
    let [a, b, c] = sources;
    let (raw, unknown) = ([a.bits, b.bits, c.bits], [a.undefined, b.undefined, c.undefined]);
    let (flag_in, flag_unknown) = (flag.bits >> lane & 1 != 0, flag.undefined >> lane & 1 != 0);
    let (bits, flag) = micro_op.semantics.apply_raw(raw, flag_in, lane as u32, mode);
    let (undefined, flag_undefined) = if a.undefined | b.undefined | c.undefined == 0 && !flag_unknown {
        (0, false)
    } else {
        micro_op.semantics.undefined(raw, flag_in, (unknown, flag_unknown), lane as u32, mode)
    };
    (Value { bits, undefined }, Value { bits: flag.into(), undefined: flag_undefined.into() })
}

#[inline]
fn write_scalar(wave: &mut Wave, field: &Bitfield, value: Value) {
    if let Storage::Scalar(first) = field.storage {
        wave.set_scalar(first, field.pair, value);
    }
}

#[inline(never)]
pub fn run_scalar(wave: &mut Wave, micro_op: &MicroOp) {
    let source = |slot: usize| micro_op.sources[slot].value(wave.read(&micro_op.sources[slot].field, 0));
    let sources = [source(0), source(1), if micro_op.semantics.arity > 2 { source(2) } else { Value::new(0) }];
    let (result, flag) = compute(micro_op, sources, wave.read(&micro_op.flags_in, 0), 0, wave.mode);
    write_scalar(wave, &micro_op.flags_out, flag);
    if micro_op.writes_exec {
        write_scalar(wave, &micro_op.sources[1].field, result);
    }
    write_scalar(wave, &micro_op.result, if micro_op.saves_exec { sources[1] } else { result });
}

#[inline(never)]
pub fn run_vector(wave: &mut Wave, micro_ops: &[MicroOp], inst: &Inst, results: &mut [Results; 2]) -> Checked {
    let exec = wave.exec()?;
    for (micro_op, out) in micro_ops.iter().zip(results.iter_mut()) {
        (out.lanes, out.flags) = (exec, Value::new(0));
        (out.dwords[0].undefined_lanes, out.dwords[1].undefined_lanes) = (0, 0);
        if inst.form.is_dpp() {
            let dpp = lanes::dpp_lanes(inst, exec)?;
            out.lanes = dpp.written;
            compute_with_undefined(wave, micro_op, Some(&dpp), out);
        } else if !is_all_defined(wave, micro_op, exec) {
            compute_with_undefined(wave, micro_op, None, out);
        } else {
            compute_defined(wave, micro_op, out);
        }
    }
    for (micro_op, out) in micro_ops.iter().zip(results.iter()) {
        write(wave, micro_op, out);
    }
    Ok(())
}

#[inline]
fn is_all_defined(wave: &Wave, micro_op: &MicroOp, lanes: u64) -> bool {
    let undefined = micro_op.sources.iter().fold(0, |undefined, source| {
        undefined
            | match source.field.storage {
                Storage::Constant(_) => 0,
                Storage::Scalar(first) => source.extract(wave.scalar(first, source.field.pair).undefined),
                Storage::Vector(index) => {
                    (wave.vectors[index].undefined_lanes
                        | wave.vectors[index + usize::from(source.field.pair)].undefined_lanes)
                        & lanes
                }
            }
    });
    undefined | wave.read(&micro_op.flags_in, 0).undefined & lanes == 0
}

/// The general path: each lane on its own, with its undefined bits. DPP redirects the first source.
fn compute_with_undefined(wave: &Wave, micro_op: &MicroOp, dpp: Option<&DppLanes>, out: &mut Results) {
    let flags = wave.read(&micro_op.flags_in, 0);
    for lane in lanes_of(out.lanes) {
        let sources = [0, 1, 2].map(|slot| {
            let source = &micro_op.sources[slot];
            let from = match dpp {
                Some(dpp) if slot == 0 => dpp.from[lane].map(usize::from),
                _ => Some(lane),
            };
            source.value(from.map_or(Value::new(0), |from| wave.read(&source.field, from)))
        });
        let (result, flag) = compute(micro_op, sources, flags, lane, wave.mode);
        out.dwords[0].set(lane, result.dword(0));
        out.dwords[1].set(lane, result.dword(1));
        out.flags.bits |= flag.bits << lane;
        out.flags.undefined |= flag.undefined << lane;
    }
}

/// For defined sources: each is widened for all lanes at once, so that its type is looked at only once.
fn compute_defined(wave: &Wave, micro_op: &MicroOp, out: &mut Results) {
    let (semantics, mode) = (&micro_op.semantics, wave.mode);
    let count = 64 - out.lanes.leading_zeros() as usize;
    let mut widened = [[0; 64]; 3];
    for (slot, values) in widened.iter_mut().enumerate().take(semantics.arity) {
        let (source, ty, keep) =
            (&micro_op.sources[slot], semantics.sources[slot], semantics.keeps_denormal_input(slot, mode));
        let values = &mut values[..count];
        let Storage::Vector(index) = source.field.storage else {
            values.fill(ty.widen(source.bits(wave.read(&source.field, 0).bits), keep));
            continue;
        };
        let (low, high) = (wave.vectors[index].bits(), wave.vectors[index + usize::from(source.field.pair)].bits());
        for ((value, &low), &high) in values.iter_mut().zip(low).zip(high) {
            *value = source.bits(u64::from(low) | u64::from(high) << 32);
        }
        ty.widen_all(values, keep);
    }
    let flags = wave.read(&micro_op.flags_in, 0).bits;
    for lane in lanes_of(out.lanes) {
        let sources = [widened[0][lane], widened[1][lane], widened[2][lane]];
        let (result, flag) = semantics.apply(sources, flags >> lane & 1 != 0, lane as u32, mode);
        out.dwords[0].halves.as_flattened_mut()[lane] = result as u32;
        out.dwords[1].halves.as_flattened_mut()[lane] = (result >> 32) as u32;
        out.flags.bits |= u64::from(flag) << lane;
    }
}

#[inline]
fn write(wave: &mut Wave, micro_op: &MicroOp, out: &Results) {
    if let Storage::Vector(index) = micro_op.result.storage {
        for (register, new) in
            wave.vectors[index..].iter_mut().zip(&out.dwords).take(1 + usize::from(micro_op.result.pair))
        {
            if micro_op.result.bits < 32 || new.undefined_lanes != 0 {
                write_fields(register, micro_op, new, out.lanes);
                continue;
            }
            for half in (0..2).filter(|half| (out.lanes >> (32 * half)) as u32 != 0) {
                simd::blend(&mut register.halves[half], &new.halves[half], (out.lanes >> (32 * half)) as u32);
            }
            register.undefined_lanes &= !out.lanes;
        }
    }
    write_scalar(wave, &micro_op.flags_out, out.flags);
    if micro_op.writes_exec {
        wave.set_scalar(EXEC, wave.lanes == 64, out.flags);
    }
}

fn write_fields(register: &mut VectorRegister, micro_op: &MicroOp, new: &VectorRegister, lanes: u64) {
    let (shift, bits) = (micro_op.result.shift, micro_op.result.bits.min(32));
    let changed = if micro_op.unused_bits == SdwaUnused::Preserve { (ones(bits) << shift) as u32 } else { u32::MAX };
    let position = |value: u32| {
        let field = if micro_op.unused_bits == SdwaUnused::Sext {
            sign_extend(value.into(), bits)
        } else {
            u64::from(value) & ones(bits)
        };
        (field << shift) as u32
    };
    for lane in lanes_of(lanes) {
        register.set(lane, register.get(lane).merge(new.get(lane).map(position), changed));
    }
}
