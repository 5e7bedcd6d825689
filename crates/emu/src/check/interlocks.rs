//! The hazards of gfx11 and gfx12: the gaps in the hardware's interlocks.

use wavec_isa::{Class, Depctr, Family, Flags, Generation, Op, Target};

use crate::exec::Action;
use crate::fault::{Checked, Finding, Warnings, finding};
use crate::program::{Program, Span, Step};
use crate::wave::{EXEC, M0, VCC, register_name};

/// The scalar registers that the SGPR hazards concern: all but M0, `null` and `exec`.
const SGPRS: u128 = (1 << M0) - 1;
const VCC_PAIR: u128 = 3 << VCC;
const EVEN: u128 = u128::MAX / 3;
/// Enough VALU instructions for the longest rule.
const HISTORY: usize = 8;

/// A VALU instruction that ran lately.
#[derive(Clone, Copy)]
struct Recent<'p> {
    step: &'p Step,
    /// How often the SALU had written `exec` by then.
    exec_writes: u32,
}

pub struct Interlocks<'p> {
    target: Target,
    previous: Option<&'p Step>,
    /// The last VALU instructions, by their count.
    valus: [Option<Recent<'p>>; HISTORY],
    valu_count: usize,
    /// The counts at which all VALU results were last known to be written, at the last transcendental, and at the
    /// last call or return.
    drained_at: usize,
    transcendental_at: usize,
    crossed_at: usize,
    /// The same at the last branch, taken or not.
    branched_at: usize,
    exec_writes: u32,
    /// A `v_cmpx` with only `v_nop` after it.
    compare: Option<&'p Step>,
    /// SGPRs whose next write is at risk, and those whose write by the SALU or a VALU may not be seen yet.
    marked: u128,
    /// The marks that LLVM 22 is sure to know of, and the writes that are at risk only through other marks.
    seen_read: u128,
    doubtful: u128,
    salu_wrote: u128,
    valu_wrote: u128,
    writers: [Option<&'p Step>; 128],
}

impl<'p> Interlocks<'p> {
    pub fn new(target: Target) -> Interlocks<'p> {
        Interlocks {
            target,
            previous: None,
            valus: [None; HISTORY],
            valu_count: 0,
            drained_at: 0,
            transcendental_at: 0,
            crossed_at: 0,
            branched_at: 0,
            exec_writes: 0,
            compare: None,
            marked: 0,
            seen_read: 0,
            doubtful: 0,
            salu_wrote: 0,
            valu_wrote: 0,
            writers: [None; 128],
        }
    }

    /// Neither side of a call knows which SGPRs the other has read. A tail call looks like a long branch.
    pub fn crossed_call(&mut self, may_be_branch: bool) {
        self.crossed_at = self.valu_count;
        if self.target.generation() != Generation::Gfx12 {
            (self.seen_read, self.doubtful) = (0, SGPRS);
        } else if !may_be_branch {
            self.marked = SGPRS;
        }
    }

    #[inline(always)]
    pub fn check(&mut self, step: &'p Step, program: &Program, warnings: &mut Warnings) -> Checked {
        let previous = self.previous.replace(step);
        match step.class {
            Class::Valu | Class::Vop3p | Class::Matrix => self.check_valu(step, program, warnings)?,
            Class::Control if step.inst.op == Op::s_waitcnt_depctr => self.wait(step.inst.mods.offset),
            Class::Control if step.deallocates() && previous.is_none_or(|previous| previous.inst.op != Op::s_nop) => {
                return Err(finding!(Hazard, "the message that gives up the VGPRs must follow an s_nop"));
            }
            Class::Control if step.inst.op.info().flags.has(Flags::BRANCH) => self.branched_at = self.valu_count,
            Class::Salu | Class::Control => self.exec_writes += u32::from(step.scalars_written >> EXEC != 0),
            class => {
                if class != Class::Smem {
                    self.drained_at = self.valu_count;
                }
                if matches!(class, Class::Smem | Class::Buffer) && self.target.generation() == Generation::Gfx12 {
                    (self.salu_wrote, self.valu_wrote) = (0, 0);
                }
                return Ok(());
            }
        }
        let has_sgpr_hazards = self.target.generation() == Generation::Gfx12 || self.target.wave_size() == 64;
        if has_sgpr_hazards && (step.scalars_read | step.scalars_written) & SGPRS != 0 {
            self.check_sgprs(step, program, warnings)?;
        }
        Ok(())
    }

    fn wait(&mut self, immediate: i32) {
        let waits_for = |field: Depctr| field.get(immediate) == 0;
        self.drained_at = if waits_for(Depctr::VaVdst) { self.valu_count } else { self.drained_at };
        self.salu_wrote &= if waits_for(Depctr::SaSdst) { 0 } else { SGPRS };
        self.valu_wrote &= if waits_for(Depctr::VaSdst) { VCC_PAIR } else { SGPRS };
        self.valu_wrote &= if waits_for(Depctr::VaVcc) { !VCC_PAIR } else { SGPRS };
    }

    /// The VALU instructions whose results may not be written yet, the latest first.
    fn undrained(&self) -> impl Iterator<Item = Recent<'p>> + Clone {
        (self.drained_at..self.valu_count).rev().take(HISTORY).filter_map(|count| self.valus[count % HISTORY])
    }

    #[inline]
    fn check_valu(&mut self, step: &'p Step, program: &Program, warnings: &mut Warnings) -> Checked {
        if let Some(compare) = self.compare.filter(|_| step.inst.op.name().starts_with("v_permlane")) {
            return Err(finding!(
                Hazard,
                "a permlane needs another VALU instruction, not v_nop, after {}",
                program.mention(compare)
            ));
        } else if step.class == Class::Matrix {
            self.check_wmma(step, program)?;
        }
        let mut found = None;
        if self.transcendental_at > self.drained_at.max(self.valu_count.saturating_sub(6)) {
            found = self.transcendental_use(step, program);
        }
        if self.target.wave_size() == 64 && self.target.generation() == Generation::Gfx11 {
            match self.partial_forwarding(step, program) {
                // For this one LLVM 22 does not search every path into a block.
                Some((back, other)) if self.valu_count - back <= self.branched_at => warnings.push(*other),
                other => found = found.or(other),
            }
        }
        match found {
            // LLVM 22 does not look across calls, and takes the halves of a VGPR for registers of their own.
            Some((back, found))
                if self.valu_count - back <= self.crossed_at || self.reads_only_other_half(step, back) =>
            {
                warnings.push(*found)
            }
            Some((_, found)) => return Err(found),
            None => {}
        }
        self.valus[self.valu_count % HISTORY] = Some(Recent { step, exec_writes: self.exec_writes });
        self.valu_count += 1;
        if step.is_transcendental && self.target.family() == Family::Gfx1100 {
            self.transcendental_at = self.valu_count;
        }
        if step.inst.op != Op::v_nop {
            self.compare =
                (step.scalars_written >> EXEC != 0 && step.inst.op.info().flags.has(Flags::COMPARE)).then_some(step);
        }
        Ok(())
    }

    fn reads_only_other_half(&self, step: &Step, back: usize) -> bool {
        let Some(Recent { step: first, .. }) = self.undrained().nth(back) else { return false };
        let (Action::Vector(_, writing), Action::Vector(_, reading)) = (&first.action, &step.action) else {
            return false;
        };
        let written = writing[0].result;
        let mut sources =
            reading.iter().flat_map(|pass| &pass.sources).filter(|source| source.field.place == written.place);
        written.bits == 16 && sources.all(|source| source.field.bits == 16 && source.field.shift != written.shift)
    }

    fn check_wmma(&self, step: &Step, program: &Program) -> Checked {
        let Some(Recent { step: last, .. }) = self.valus[(self.valu_count + HISTORY - 1) % HISTORY] else {
            return Ok(());
        };
        if last.class == Class::Matrix
            && step.inst.srcs[..2 + usize::from(step.inst.srcs[3].is_some())]
                .iter()
                .any(|source| source.overlaps(last.inst.defs[0]))
        {
            return Err(finding!(
                Hazard,
                "a WMMA needs a VALU instruction or v_nop before it multiplies the result of {}",
                program.mention(last)
            ));
        }
        Ok(())
    }

    /// A finding, with how many VALU instructions lie between this one and its cause.
    #[inline(never)]
    fn transcendental_use(&self, step: &Step, program: &Program) -> Option<(usize, Box<Finding>)> {
        let mut recent =
            self.undrained().take(6).enumerate().filter(|(_, recent)| recent.step.is_transcendental).take(2);
        let (back, Recent { step: first, .. }) =
            recent.find(|(_, recent)| step.reads.iter().any(|read| writes_vgpr(recent.step, *read)))?;
        Some((
            back,
            finding!(
                Hazard,
                "the result of the transcendental {} is read with no wait for va_vdst",
                program.mention(first)
            ),
        ))
    }

    /// In wave64, two sources that were written on either side of a change to `exec` are forwarded wrongly.
    #[inline(never)]
    fn partial_forwarding(&self, step: &Step, program: &Program) -> Option<(usize, Box<Finding>)> {
        if self.undrained().last()?.exec_writes == self.exec_writes {
            return None;
        }
        let writers = step
            .reads
            .iter()
            .filter_map(|read| self.undrained().enumerate().find(|(_, recent)| writes_vgpr(recent.step, *read)));
        let (near, after) = writers.clone().min_by_key(|writer| writer.0).filter(|writer| writer.0 <= 4)?;
        let (far, before) =
            writers.filter(|writer| writer.1.exec_writes != after.exec_writes).min_by_key(|writer| writer.0)?;
        let (before, after) = (program.mention(before.step), program.mention(after.step));
        let found = finding!(
            Hazard,
            "exec changed between {before} and {after}, whose results are read with no wait for va_vdst"
        );
        (far - near <= 3).then_some((far, found))
    }

    /// On gfx12 any read by a VALU puts a pair of SGPRs at risk for good. On gfx11 a read as a lane mask does so
    /// until the next write.
    fn check_sgprs(&mut self, step: &'p Step, program: &Program, warnings: &mut Warnings) -> Checked {
        let (is_valu, read, written) = (step.class.is_valu(), step.scalars_read & SGPRS, step.scalars_written & SGPRS);
        let is_gfx12 = self.target.generation() == Generation::Gfx12;
        // The SALU waits for the VALU's writes before it reads any SGPR.
        if !is_valu && is_gfx12 {
            self.valu_wrote &= if read & VCC_PAIR != 0 { !VCC_PAIR } else { SGPRS }
                & if read & !VCC_PAIR != 0 { VCC_PAIR } else { SGPRS };
        }
        let unseen = read & (self.salu_wrote | if is_valu { self.valu_wrote } else { 0 });
        if unseen != 0 {
            self.report_sgpr(unseen.trailing_zeros() as usize, program, warnings)?;
        }
        if is_valu && is_gfx12 {
            let pairs = (read | read >> 1) & EVEN;
            self.mark(pairs | pairs << 1);
        }
        // A call has written its return address by the time that the callee starts.
        let at_risk = if matches!(step.inst.op, Op::s_swappc_b64 | Op::s_call_b64) { 0 } else { written & self.marked };
        if at_risk != 0 {
            let (own, other) = if is_valu {
                (&mut self.valu_wrote, &mut self.salu_wrote)
            } else {
                (&mut self.salu_wrote, &mut self.valu_wrote)
            };
            *own |= at_risk;
            *other &= !(at_risk & if is_gfx12 { VCC_PAIR } else { SGPRS });
            self.doubtful = self.doubtful & !at_risk | at_risk & !self.seen_read;
            step.written().filter(|&number| number < 128).for_each(|number| self.writers[number] = Some(step));
        }
        if !is_gfx12 {
            self.marked &= !written;
            self.mark(step.masks_read & SGPRS);
        }
        Ok(())
    }

    fn mark(&mut self, sgprs: u128) {
        self.marked |= sgprs;
        self.seen_read |= sgprs;
    }

    #[cold]
    fn report_sgpr(&self, number: usize, program: &Program, warnings: &mut Warnings) -> Checked {
        let field = match (self.salu_wrote >> number & 1, VCC_PAIR >> number & 1) {
            (1, _) => "sa_sdst",
            (_, 1) => "va_vcc",
            _ => "va_sdst",
        };
        let writer = self.writers[number].map_or(String::new(), |writer| program.mention(writer));
        let how = if self.target.generation() == Generation::Gfx12 { "" } else { " as a mask" };
        let name = register_name(number);
        let cure = format!("so its new value from {writer} needs a wait for {field}");
        if self.doubtful >> number & 1 == 0 {
            return Err(finding!(Hazard, "a VALU had read {name}{how}, {cure}"));
        }
        // LLVM 22 does not see what inline assembly writes, nor on gfx11 what a caller or a callee has read.
        warnings.push(*finding!(Hazard, "a VALU may have read {name} on the other side of a call, {cure}"));
        Ok(())
    }
}

fn writes_vgpr(step: &Step, span: Span) -> bool {
    span.is_vector() && step.writes.iter().any(|written| written.shared(span).is_some())
}
