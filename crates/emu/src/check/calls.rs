//! Finds callees that change a register which the calling convention says they must preserve.
//!
//! The wave's registers are copied at each call, and compared at the jump to its return address. Besides the
//! callee-saved registers, a callee must preserve `exec`, and the inactive lanes of every VGPR.
//!
//! Source: "Calling Conventions" in LLVM's AMDGPUUsage, and the register masks in `AMDGPUCallingConv.td`.

use crate::base::bits::lanes_of;
use crate::base::fault::{Checked, Warnings, finding};
use crate::base::registers::{A0, EXEC, SCALAR_COUNT, V0, register_name};
use crate::base::value::{Dword, HalfWave};
use crate::decode::Allocation;
use crate::exec::Wave;

/// As deep as frames of the smallest size go in the largest stack.
const MAX_CALL_DEPTH: usize = 8192;
const FIRST_SAVED_VGPR: usize = 40;
const FIRST_SAVED_AGPR: usize = 32;

/// What is known of the calling convention of a launch's functions.
#[derive(Clone, Copy)]
pub struct Convention {
    /// Outside HSA a callee may also be `amdgpu_gfx`, and nothing says which it is. Only what both preserve is checked.
    pub is_c: bool,
    /// s0 to s3 hold the scratch resource.
    pub has_scratch_resource: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// Only its own module can call the function. LLVM 22 lets it change any register, and adjusts the callers.
    Internal,
    External,
}

/// The state of a wave at a call.
struct Frame {
    return_address: usize,
    linkage: Linkage,
    scalars: [Dword; SCALAR_COUNT],
    vectors: Vec<[HalfWave; 2]>,
}

pub struct Calls {
    frames: Vec<Frame>,
    convention: Convention,
}

impl Calls {
    pub fn new(convention: Convention) -> Calls {
        Calls { frames: Vec::new(), convention }
    }

    pub fn enter(&mut self, wave: &Wave, return_address: usize, linkage: Linkage) -> Checked {
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(finding!(Limit, "calls are nested {MAX_CALL_DEPTH} deep"));
        }
        let scalars = std::array::from_fn(|number| wave.scalars[number]);
        self.frames.push(Frame {
            return_address,
            linkage,
            scalars,
            vectors: wave.vectors.iter().map(|register| register.halves).collect(),
        });
        Ok(())
    }

    pub fn is_in_callee(&self) -> bool {
        !self.frames.is_empty()
    }

    fn is_saved_sgpr(&self, number: usize, allocation: Allocation) -> bool {
        match number {
            0..4 => self.convention.has_scratch_resource,
            30..34 | 64..72 | 80..88 => true,
            96..106 => number < allocation.sgprs,
            34..40 | 48..56 => self.convention.is_c,
            _ => false,
        }
    }

    /// Says whether a jump to `destination` is a return, and checks it if so.
    pub fn leave(
        &mut self,
        wave: &Wave,
        destination: usize,
        allocation: Allocation,
        warnings: &mut Warnings,
    ) -> Checked<bool> {
        let Some(frame) = self.frames.pop_if(|frame| frame.return_address == destination) else { return Ok(false) };
        match self.check_return(&frame, wave, allocation) {
            Err(found) if frame.linkage == Linkage::Internal => warnings.push(*found),
            checked => checked?,
        }
        Ok(true)
    }

    fn check_return(&self, frame: &Frame, wave: &Wave, allocation: Allocation) -> Checked {
        let broken = |number: usize, old: u32, new: u32| {
            finding!(
                Convention,
                "the callee must keep {}, but changed it from {old:#x} to {new:#x}",
                register_name(number)
            )
        };
        let saved =
            (0..EXEC).filter(|&number| self.is_saved_sgpr(number, allocation)).chain(EXEC..EXEC + wave.lanes / 32);
        for number in saved {
            let (old, new) = (frame.scalars[number].bits, wave.scalars[number].bits);
            if old != new {
                return Err(broken(number, old, new));
            }
        }
        let inactive = wave.all_lanes() & !wave.mask(EXEC).bits;
        let has_changed = |index: usize| frame.vectors.get(index).is_some_and(|old| *old != wave.vectors[index].halves);
        // The result of an `amdgpu_gfx` function can go on into the registers that it would otherwise keep.
        let may_hold_result = !self.convention.is_c && has_changed(FIRST_SAVED_VGPR - 1);
        for index in (0..allocation.vector_count()).filter(|&index| has_changed(index)) {
            let (number, is_saved) = match index.checked_sub(allocation.vgprs) {
                Some(agpr) => (A0 + agpr, agpr >= FIRST_SAVED_AGPR),
                // Blocks of eight saved VGPRs alternate with blocks that are not.
                None => (V0 + index, index >= FIRST_SAVED_VGPR && index & 8 != 0 && !may_hold_result),
            };
            let (old, new) = (frame.vectors[index].as_flattened(), wave.vectors[index].bits());
            if let Some(lane) =
                lanes_of(if is_saved { wave.all_lanes() } else { inactive }).find(|&lane| old[lane] != new[lane])
            {
                let mut found = broken(number, old[lane], new[lane]).in_lane(lane);
                if !is_saved {
                    found.message += " in an inactive lane";
                }
                return Err(found);
            }
        }
        Ok(())
    }
}
