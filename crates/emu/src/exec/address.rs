//! Finds what each lane of a vector memory instruction touches.

use wavec_isa::{Class, Generation, Inst, Operand, Reg};

use super::access::Access;
use super::operands::{Field, Place};
use super::{Core, ScratchHome};
use crate::alu::sign_extend;
use crate::fault::{Checked, finding};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::wave::{M0, Value, lanes_of, register_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    Scratch,
}

/// The addresses of all lanes.
pub struct Addresses {
    pub at: [u64; 64],
    /// The lanes whose address is in LDS, and those whose address is in scratch.
    pub lds: u64,
    pub scratch: u64,
    /// For a buffer, how many bytes from each address on are in range.
    pub room: Option<[u32; 64]>,
}

impl Addresses {
    pub const NONE: Addresses = Addresses { at: [0; 64], lds: 0, scratch: 0, room: None };

    #[inline]
    pub fn space(&self, lane: usize) -> Space {
        if self.lds >> lane & 1 != 0 {
            Space::Lds
        } else if self.scratch >> lane & 1 != 0 {
            Space::Scratch
        } else {
            Space::Global
        }
    }
}

/// A buffer resource.
pub struct Resource {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    swizzled: bool,
    flags: u32,
}

impl Core<'_, '_, '_> {
    /// The value of a scalar operand that must be defined.
    #[inline]
    pub(super) fn uniform(&self, operand: Operand, purpose: &str) -> Checked<u64> {
        let field = Field::of(self.program, operand);
        match field.place {
            Place::Scalar(first) => self.wave.defined(first, field.pair, purpose),
            _ => Ok(field.whole(self.wave, 0).bits),
        }
    }

    /// Reads an address operand of one or two VGPRs. An absent one gives zeros.
    #[inline]
    fn lane_addresses(&self, operand: Operand, exec: u64, into: &mut [u64]) -> Checked {
        let Some(reg) = operand.reg().filter(|reg| reg.is_vector()) else {
            into.fill(0);
            return Ok(());
        };
        let registers = &self.wave.vectors[self.program.allocation.row(reg)..][..operand.regs().len()];
        for (register, number) in registers.iter().zip(operand.regs()) {
            if let Some(lane) = lanes_of(register.tainted & exec).next() {
                let name = register_name(number);
                return Err(finding!(Undefined, "an undefined value in {name} reaches an address").in_lane(lane));
            }
        }
        let lanes = into.iter_mut().zip(registers[0].bits());
        match registers.get(1) {
            Some(high) => {
                lanes.zip(high.bits()).for_each(|((at, &low), &high)| *at = u64::from(high) << 32 | u64::from(low))
            }
            None => lanes.for_each(|(at, &low)| *at = low.into()),
        }
        Ok(())
    }

    pub(super) fn resource(&self, operand: Operand) -> Checked<Resource> {
        let first = operand.regs().start;
        let low = self.wave.defined(first, true, "a buffer resource")?;
        let high = self.wave.defined(first + 2, true, "a buffer resource")?;
        let swizzle_bits = if self.program.target.generation() >= Generation::Gfx11 { 62 } else { 63 };
        Ok(Resource {
            base: sign_extend(low, 48),
            stride: low >> 48 & 0x3fff,
            records: high & 0xffff_ffff,
            swizzled: low >> swizzle_bits != 0,
            flags: (high >> 32) as u32,
        })
    }

    /// Finds the addresses of the active lanes. A DS instruction's offsets are left out.
    #[inline]
    pub(super) fn find_addresses(
        &mut self,
        inst: &Inst,
        class: Class,
        access: &Access,
        exec: u64,
        found: &mut Addresses,
    ) -> Checked {
        (found.lds, found.scratch, found.room) = (0, 0, None);
        let lanes = 64 - exec.leading_zeros() as usize;
        self.lane_addresses(inst.srcs[0], exec, &mut found.at[..lanes])?;
        if access.by_lane_id {
            let base = if class == Class::Ds { self.wave.defined(M0, false, "an address")? & 0xffff } else { 0 };
            found.at = std::array::from_fn(|lane| base + 4 * lane as u64);
        }
        let offset = i64::from(inst.mods.offset);
        match class {
            Class::Ds => found.lds = exec,
            Class::Global => {
                let base = self.uniform(inst.srcs[1], "an address")?.wrapping_add_signed(offset);
                found.at[..lanes].iter_mut().for_each(|at| *at = at.wrapping_add(base));
            }
            Class::Scratch => self.scratch_addresses(inst, exec, found)?,
            Class::Buffer => self.buffer_addresses(inst, access.bytes, exec, found)?,
            _ => {
                // The register alone picks the space: the offset is added afterwards.
                for lane in lanes_of(exec) {
                    let aperture = (found.at[lane] >> 32) as u32;
                    found.lds |= u64::from(aperture == SHARED_APERTURE) << lane;
                    found.scratch |= u64::from(aperture == PRIVATE_APERTURE) << lane;
                    if found.space(lane) != Space::Global {
                        found.at[lane] &= 0xffff_ffff;
                    }
                    found.at[lane] = found.at[lane].wrapping_add_signed(offset);
                }
                if found.scratch != 0 {
                    self.check_flat_scratch()?;
                }
            }
        }
        Ok(())
    }

    /// How far `address` lies past the start of this wave's scratch.
    fn past_scratch_home(&mut self, address: u64) -> u64 {
        if let ScratchHome::Unknown = self.scratch_home {
            *self.scratch_home = ScratchHome::At(address);
        }
        match *self.scratch_home {
            ScratchHome::At(home) => address.wrapping_sub(home),
            _ => u64::MAX,
        }
    }

    fn check_flat_scratch(&mut self) -> Checked {
        let base = match (*self.scratch_home, self.program.target.generation()) {
            (ScratchHome::Architected, _) => return Ok(()),
            (_, Generation::Gfx9) => self.wave.scalar(Reg::FLAT_SCRATCH.0.into(), true),
            _ => Value::join(self.wave.flat_scratch[0], self.wave.flat_scratch[1]),
        };
        if base.undefined != 0 {
            Err(finding!(Undefined, "scratch is reached through FLAT_SCRATCH, which is undefined"))
        } else if self.past_scratch_home(base.bits) != 0 {
            Err(finding!(Memory, "FLAT_SCRATCH is {:#x}, which is not the start of this wave's scratch", base.bits))
        } else {
            Ok(())
        }
    }

    fn scratch_addresses(&mut self, inst: &Inst, exec: u64, found: &mut Addresses) -> Checked {
        self.check_flat_scratch()?;
        let (generation, offset) = (self.program.target.generation(), inst.mods.offset);
        let (has_vgpr, has_sgpr) = (inst.srcs[0].is_some(), inst.srcs[1].is_some());
        if generation == Generation::Gfx9 && has_sgpr && offset < 0 {
            return Err(finding!(Hazard, "gfx9 faults on a scratch access with an SGPR and a negative offset"));
        }
        // Before gfx12 the registers are unsigned, so a negative one lies far outside.
        let extend = |part: u64| if generation == Generation::Gfx12 { sign_extend(part, 32) } else { part };
        let base = extend(self.uniform(inst.srcs[1], "an address")?).wrapping_add_signed(offset.into());
        for lane in lanes_of(exec) {
            if generation == Generation::Gfx11 && has_vgpr && has_sgpr && (found.at[lane] & 3) + (base & 3) > 3 {
                return Err(finding!(Hazard, "on gfx11 a scratch address goes astray when it carries out of bit 1")
                    .in_lane(lane));
            }
            found.at[lane] = extend(found.at[lane]).wrapping_add(base);
        }
        found.scratch = exec;
        Ok(())
    }

    fn buffer_addresses(&mut self, inst: &Inst, bytes: usize, exec: u64, found: &mut Addresses) -> Checked {
        const ADD_LANE_ID: u32 = 1 << 23;
        let resource = self.resource(inst.srcs[1])?;
        let scalar_offset = self.uniform(inst.srcs[2], "an address")? & 0xffff_ffff;
        let (mods, target) = (inst.mods, self.program.target);
        let index_and_offset = |registers: u64| {
            let (index, offset) = if mods.idxen { (registers & 0xffff_ffff, registers >> 32) } else { (0, registers) };
            (index, u64::from((offset as u32).wrapping_add(mods.offset as u32)))
        };
        if resource.flags & ADD_LANE_ID != 0 {
            // A scratch resource interleaves the lanes, so its base and scalar offset count bytes for the whole wave.
            let lanes = self.wave.lanes as u64;
            let start = self.past_scratch_home(resource.base).wrapping_add(scalar_offset) as i64;
            if 8 << (resource.flags >> 21 & 3) != lanes || resource.records != 0xffff_ffff || mods.idxen {
                return Err(finding!(Memory, "the scratch resource does not describe the scratch of a wave{lanes}"));
            } else if !(0..1 << 32).contains(&start) || !(start as u64).is_multiple_of(4 * lanes) {
                return Err(finding!(
                    Memory,
                    "the scratch resource and its offset miss this wave's scratch: they point {start:#x} bytes past its start"
                ));
            }
            for lane in lanes_of(exec) {
                found.at[lane] = start as u64 / lanes + index_and_offset(found.at[lane]).1;
            }
            found.scratch = exec;
            return Ok(());
        } else if resource.swizzled {
            return Err(finding!(Unsupported, "the emulator does not run accesses to swizzled buffers"));
        }
        const RAW: u32 = 3;
        let check = match target.generation() {
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => resource.flags >> 28 & 3,
            _ if mods.idxen && resource.stride != 0 => 1,
            _ => RAW,
        };
        let room = found.room.insert([0; 64]);
        for lane in lanes_of(exec) {
            let (index, offset) = index_and_offset(found.at[lane]);
            let limit = match check {
                RAW => resource.records,
                0 if index < resource.records => resource.stride,
                1 if index < resource.records => u64::MAX,
                2 if resource.records != 0 => u64::MAX,
                _ => 0,
            };
            room[lane] = limit.saturating_sub(offset).min(bytes as u64) as u32;
            found.at[lane] = resource.base.wrapping_add(scalar_offset + index * resource.stride + offset);
        }
        Ok(())
    }
}
