//! Finds exports that lack the changes of wave priority that gfx115x needs.
//!
//! On these processors a shader must manage its own priority around exports. It runs at priority 2 or more, and after
//! each run of adjacent exports it executes:
//!
//! ```text
//! s_setprio 0
//! s_waitcnt_expcnt null, 0    unless the shader ends here
//! s_nop 0
//! s_nop 0
//! s_setprio 2                 unless the shader ends here
//! ```
//!
//! Source: `fixRequiredExportPriority` in LLVM's GCNHazardRecognizer.cpp.

use wavec_isa::{Class, Op, Waitcnt};

use crate::base::fault::{Checked, finding};
use crate::decode::{Instruction, Operation, Program};

const MIN_EXPORT_PRIORITY: i32 = 2;
const WAIT_STATES_AT_LOW_PRIORITY: u32 = 2;

/// How far a wave has come through the sequence.
#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    Idle,
    Exported,
    Lowered {
        wait_states: u32,
        has_waited: bool,
    },
}

#[derive(Default)]
pub struct ExportPriority {
    priority: i32,
    progress: Progress,
}

impl ExportPriority {
    #[inline]
    pub fn check(&mut self, instruction: &Instruction, program: &Program) -> Checked {
        let (op, immediate) = (instruction.inst.op, instruction.inst.mods.offset);
        if op == Op::s_setprio {
            self.priority = immediate & 3;
        }
        if instruction.class == Class::Export {
            if self.priority < MIN_EXPORT_PRIORITY {
                let priority = self.priority;
                return Err(finding!(Hazard, "an export needs `s_setprio 2` first, but the priority is {priority}"));
            }
            self.progress = Progress::Exported;
            return Ok(());
        }
        match &mut self.progress {
            Progress::Idle => {}
            Progress::Exported if op == Op::s_setprio && self.priority == 0 => {
                self.progress = Progress::Lowered { wait_states: 0, has_waited: false };
            }
            Progress::Lowered { wait_states, .. } if op == Op::s_nop => *wait_states += instruction.wait_states(),
            Progress::Lowered { has_waited, .. } if op == Op::s_waitcnt_expcnt => *has_waited |= immediate == 0,
            Progress::Lowered { has_waited, .. } if op == Op::s_waitcnt => {
                *has_waited |= Waitcnt::unpack(program.target, immediate).exp == 0;
            }
            _ => return self.finish(op == Op::s_endpgm || matches!(instruction.operation, Operation::DeallocateVgprs)),
        }
        Ok(())
    }

    /// Fails if the wave leaves the sequence unfinished. One that ends need not wait for its exports.
    pub fn finish(&mut self, wave_ends: bool) -> Checked {
        match std::mem::take(&mut self.progress) {
            Progress::Exported => Err(finding!(Hazard, "the last export of a run must be followed by `s_setprio 0`")),
            Progress::Lowered { wait_states, .. } if wait_states < WAIT_STATES_AT_LOW_PRIORITY => {
                Err(finding!(Hazard, "after an export, `s_setprio 0` must be followed by two `s_nop 0`"))
            }
            Progress::Lowered { has_waited: false, .. } if !wave_ends => {
                Err(finding!(Hazard, "a shader that goes on after an export must wait for expcnt at priority 0"))
            }
            Progress::Idle | Progress::Lowered { .. } => Ok(()),
        }
    }
}
