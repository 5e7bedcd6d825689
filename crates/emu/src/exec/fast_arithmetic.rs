//! The fast path of vector arithmetic, for instructions that have a [`SimdPlan`] and whose sources are all defined.

use super::Wave;
use crate::base::registers::EXEC;
use crate::base::value::Value;
use crate::decode::simd::{SimdCall, SimdPlan};

/// Says whether it could run the instruction. If not, only temporary registers have changed.
#[inline(never)]
pub fn try_run(plan: &SimdPlan, wave: &mut Wave, exec: u64) -> bool {
    for (source, temporary) in &plan.broadcasts {
        let value = source.value(wave.read(&source.field, 0));
        let (halves, temporary) = (wave.lanes / 32, &mut wave.vectors[*temporary]);
        for half in temporary.halves.iter_mut().take(halves) {
            *half = [value.bits as u32; 32];
        }
        temporary.undefined_lanes = if value.undefined == 0 { 0 } else { u64::MAX };
    }
    let mask_in = plan.mask_in.map_or(Value::new(0), |first| wave.mask(first.into()));
    let undefined_lanes = |call: &SimdCall| {
        let [a, b, c] = call.operands.sources;
        let lanes = |index: u16| wave.vectors[usize::from(index)].undefined_lanes;
        lanes(a) | lanes(b) | lanes(c)
    };
    let undefined = mask_in.undefined | undefined_lanes(&plan.first) | plan.second.as_ref().map_or(0, undefined_lanes);
    if undefined & exec != 0 || (plan.is_float && !wave.mode.is_host_like()) {
        return false;
    }
    let mask = run_half(plan, wave, 0, exec, mask_in.bits) | run_half(plan, wave, 1, exec, mask_in.bits);
    if let Some(first) = plan.mask_out {
        wave.set_scalar(first.into(), wave.lanes == 64, Value::new(mask));
    }
    if plan.writes_exec {
        wave.set_scalar(EXEC, wave.lanes == 64, Value::new(mask));
    }
    true
}

/// Runs 32 lanes, and returns their bits of the new mask.
#[inline(always)]
fn run_half(plan: &SimdPlan, wave: &mut Wave, half: usize, exec: u64, mask: u64) -> u64 {
    let (active, mask) = ((exec >> (32 * half)) as u32, (mask >> (32 * half)) as u32);
    if active == 0 {
        return 0;
    }
    let new_mask = (plan.first.function)(&mut wave.vectors, &plan.first.operands, half, active, mask);
    if let Some(second) = &plan.second {
        (second.function)(&mut wave.vectors, &second.operands, half, active, mask);
    }
    u64::from(new_mask & active) << (32 * half)
}
