//! Scalar loads, and the scalar unit's other memory instructions.

use wavec_isa::{Flags, Generation, Op};

use super::Core;
use super::access::Spot;
use crate::alu::{Type, sign_extend};
use crate::check::waits::Footprint;
use crate::fault::{Checked, finding};
use crate::memory::{Word, byte_mask};
use crate::program::Step;
use crate::wave::Value;

/// Scalar stores and atomics are refused: they go through a cache that no compiler keeps coherent.
pub fn handles(op: Op) -> bool {
    !op.info().flags.has(Flags::STORES) && !op.name().starts_with("s_scratch")
}

impl<'p> Core<'_, 'p, '_> {
    pub(super) fn scalar_memory(&mut self, step: &'p Step) -> Checked {
        let (inst, name) = (&step.inst, step.inst.op.name());
        if matches!(inst.op, Op::s_memtime | Op::s_memrealtime) {
            self.write_result(inst, Value::new(self.now));
            return Ok(());
        } else if matches!(inst.op, Op::s_dcache_inv | Op::s_dcache_inv_vol) {
            self.shared.memory.regions.iter_mut().for_each(|region| region.writers.clear());
        }
        let results = inst.defs[0].regs();
        if results.is_empty() {
            return Ok(());
        }
        let narrow = name.rsplit('_').next().and_then(Type::parse).filter(|ty| ty.bits() < 32);
        let unit = narrow.map_or(4, |ty| u64::from(ty.bits() / 8));
        let scalar_offset = self.uniform(inst.srcs[1], "an address")?;
        let offset = scalar_offset as i64 + i64::from(inst.mods.offset);
        if offset < 0 && inst.srcs[1].is_some() {
            return Err(finding!(Hazard, "the offsets of a scalar load sum to {offset}, which is below zero"));
        }
        let (base, room) = if name.starts_with("s_buffer") {
            let resource = self.resource(inst.srcs[0])?;
            (resource.base, (resource.records * resource.stride.max(1)).saturating_sub(offset as u64 & !(unit - 1)))
        } else {
            (self.uniform(inst.srcs[0], "an address")?, u64::MAX)
        };
        let sum = base.wrapping_add_signed(offset);
        if self.program.target.generation() >= Generation::Gfx11
            && sum % unit == 0
            && !(base | scalar_offset | offset as u64).is_multiple_of(unit)
        {
            self.shared
                .warnings
                .push(*finding!(Hazard, "each part of a scalar load's address must be aligned, not only their sum"));
        }
        let address = sum & !(unit - 1);
        let spot = if room < unit { None } else { Some(Spot::global(self.shared.memory.locate(address, 0)?)) };
        // The last quarter of a load may be there only to round its size up.
        let surely_used = results.len() - results.len() / 4;
        if let Some(spot) = spot {
            self.waits.footprint = Footprint::ScalarLoad(address..address + unit * surely_used as u64);
            let region = &self.shared.memory.regions[spot.owner];
            if region
                .writers
                .iter()
                .skip(spot.at / 4)
                .take(surely_used)
                .any(|&writer| self.shared.stores.is_ordered_before(writer, self.wave))
            {
                let name = &region.name;
                self.shared
                    .warnings
                    .push(*finding!(Hazard, "the scalar cache may not see what this workgroup has stored to {name}"));
            }
        }
        for (dword, register) in results.enumerate() {
            let word =
                spot.filter(|_| 4 * dword as u64 + unit <= room).map_or(Word::new(0), |spot| self.read(spot, dword));
            self.wave.scalars[register] = word.map(|bits| match narrow {
                Some(Type::Signed(width)) => sign_extend(bits.into(), width.into()) as u32,
                _ => bits & byte_mask(unit as usize),
            });
        }
        Ok(())
    }
}
