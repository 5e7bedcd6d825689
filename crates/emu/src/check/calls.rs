//! Checks that a callee leaves alone what the call convention says it must.

use crate::alu::rows::Row;
use crate::fault::{Checked, Warnings, finding};
use crate::memory::Word;
use crate::program::Allocation;
use crate::wave::{EXEC, Wave, lanes_of, register_name};

/// As deep as frames of the smallest size go in the largest stack.
const DEEPEST: usize = 8192;
const FIRST_KEPT_VGPR: usize = 40;
const FIRST_KEPT_AGPR: usize = 32;

/// The state of a wave at a call.
struct Frame {
    return_address: usize,
    /// LLVM 22 lets an internal function change any register, once it has told all callers.
    is_internal: bool,
    scalars: [Word; 128],
    vectors: Vec<[Row; 2]>,
}

pub struct Calls {
    frames: Vec<Frame>,
    /// Outside HSA a callee may also be `amdgpu_gfx`, and nothing says which it is.
    is_c_convention: bool,
    has_scratch_resource: bool,
}

impl Calls {
    pub fn new(is_c_convention: bool, has_scratch_resource: bool) -> Calls {
        Calls { frames: Vec::new(), is_c_convention, has_scratch_resource }
    }

    pub fn enter(&mut self, wave: &Wave, return_address: usize, is_internal: bool) -> Checked {
        if self.frames.len() == DEEPEST {
            return Err(finding!(Limit, "calls are nested {DEEPEST} deep"));
        }
        let scalars = std::array::from_fn(|number| wave.scalars[number]);
        self.frames.push(Frame {
            return_address,
            is_internal,
            scalars,
            vectors: wave.vectors.iter().map(|register| register.rows).collect(),
        });
        Ok(())
    }

    pub fn is_in_callee(&self) -> bool {
        !self.frames.is_empty()
    }

    fn keeps_sgpr(&self, number: usize, allocation: Allocation) -> bool {
        match number {
            0..4 => self.has_scratch_resource,
            30..34 | 64..72 | 80..88 => true,
            96..106 => number < allocation.sgprs,
            34..40 | 48..56 => self.is_c_convention,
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
            Err(found) if frame.is_internal => warnings.push(*found),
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
        let kept = (0..EXEC).filter(|&number| self.keeps_sgpr(number, allocation)).chain(EXEC..EXEC + wave.lanes / 32);
        for number in kept {
            let (old, new) = (frame.scalars[number].bits, wave.scalars[number].bits);
            if old != new {
                return Err(broken(number, old, new));
            }
        }
        let inactive = wave.all_lanes() & !wave.mask(EXEC).bits;
        let has_changed = |row: usize| frame.vectors.get(row).is_some_and(|old| *old != wave.vectors[row].rows);
        // The result of an `amdgpu_gfx` function can go on into the registers that it would otherwise keep.
        let may_hold_result = !self.is_c_convention && has_changed(FIRST_KEPT_VGPR - 1);
        for row in (0..allocation.rows()).filter(|&row| has_changed(row)) {
            let (number, is_kept) = match row.checked_sub(allocation.vgprs) {
                Some(agpr) => (512 + agpr, agpr >= FIRST_KEPT_AGPR),
                None => (256 + row, row >= FIRST_KEPT_VGPR && row & 8 != 0 && !may_hold_result),
            };
            let (old, new) = (frame.vectors[row].as_flattened(), wave.vectors[row].bits());
            if let Some(lane) =
                lanes_of(if is_kept { wave.all_lanes() } else { inactive }).find(|&lane| old[lane] != new[lane])
            {
                let mut found = broken(number, old[lane], new[lane]).in_lane(lane);
                found.message += if is_kept { "" } else { " in an inactive lane" };
                return Err(found);
            }
        }
        Ok(())
    }
}
