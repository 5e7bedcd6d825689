//! Finds memory accesses that are not safe to replay.
//!
//! With XNACK on, a page fault replays a whole soft clause: a run of adjacent scalar loads, or of adjacent VMEM
//! instructions. So in a clause of two or more, no instruction may overwrite a register that any of them reads, and no
//! store may follow a load. Any other instruction between them is the fix.
//!
//! Source: `checkSoftClauseHazards` in LLVM's `GCNHazardRecognizer`.

use wavec_isa::{Class, Flags};

use crate::base::fault::{Checked, Severity, Warnings, finding};
use crate::decode::{Instruction, Program};

/// How many earlier accesses LLVM 22 is sure to look at.
const LLVM_LOOKBACK: usize = 5;

/// `earlier` are the instructions that the wave ran before this one, the latest first.
#[cold]
pub fn check_replay<'p>(
    earlier: impl Iterator<Item = &'p Instruction>,
    current: &'p Instruction,
    program: &Program,
    warnings: &mut Warnings,
) -> Checked {
    let is_access = |instruction: &Instruction| instruction.class == Class::Smem || instruction.class.is_vmem();
    if !program.target.xnack.may_be_on() || !is_access(current) {
        return Ok(());
    }
    let clobbers = |writer: &Instruction, reader: &Instruction| {
        writer.writes.iter().any(|&written| reader.reads.iter().any(|read| read.overlap(written).is_some()))
    };
    let is_store = current.inst.op.info().flags.has(Flags::STORES) && !current.loads_into_lds;
    let clause = earlier.take_while(|other| is_access(other) && other.class.is_vmem() == current.class.is_vmem());
    let mut has_load = false;
    for (distance, other) in clause.enumerate() {
        let is_load = !other.writes.is_empty();
        has_load |= is_load;
        let harm = if is_store && is_load {
            "the store may have changed what is loaded"
        } else if clobbers(current, other)
            || clobbers(other, current)
            || clobbers(current, current)
            || clobbers(other, other)
        {
            "a result has overwritten an address"
        } else {
            continue;
        };
        // LLVM 22 also overlooks a clause that has only stores so far.
        let severity = if distance < LLVM_LOOKBACK && has_load { Severity::Error } else { Severity::Warning };
        let other = program.describe(other);
        severity.report(
            finding!(Hazard, "under XNACK this can be replayed together with {other}, after {harm}"),
            warnings,
        )?;
    }
    Ok(())
}
