//! The fallback for preloaded kernel arguments.
//!
//! Firmware that cannot preload arguments starts the kernel 256 bytes earlier, where these loads do the same job.

use wavec_isa::{Inst, Op, Operand, Reg, Target};

use crate::{KernelInputs, Special};

/// Loads the preloaded dwords into their SGPRs, with as few instructions as alignment allows.
pub fn preload_loads(target: Target, inputs: KernelInputs) -> Vec<Inst> {
    let Some(segment) = inputs.places(target).get(Special::KernargPtr) else { return Vec::new() };
    let mut loads = Vec::new();
    let mut done = 0;
    while done < inputs.preloaded {
        let first = inputs.first_preloaded() + done;
        let (dwords, op) = [(8, Op::s_load_b256), (4, Op::s_load_b128), (2, Op::s_load_b64), (1, Op::s_load_b32)]
            .into_iter()
            .find(|&(dwords, _)| {
                done + dwords <= inputs.preloaded && first.is_multiple_of(target.sgpr_alignment(dwords))
            })
            .expect("one dword always fits");
        let mut load =
            Inst::new(op, &[Operand::Reg(Reg::sgpr(first as u16), dwords as u8)], &[Operand::Reg(segment.reg, 2)]);
        load.mods.offset = 4 * done as i32;
        loads.push(load);
        done += dwords;
    }
    loads
}
