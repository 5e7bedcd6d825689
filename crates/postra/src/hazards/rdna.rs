//! The hazards from gfx11 on, which a wait on the ALUs' counters or one more VALU instruction cures.

use wavec_isa::{Class, Depctr, Form, Implicit, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Block, Code, Exit, FrameKind, Placed};

use super::mfma::operands;
use super::scalar_reads::ScalarReads;
use super::vector_reads::VectorReads;
use crate::edits::Edits;
use crate::flow::{Flow, State, is_call, issues, leaves_function};
use crate::kinds::{Kind, is_permlane};
use crate::registers::Run;

/// A VALU result is there after this many instructions.
const VALU_DONE: u8 = 5;

/// The hazards whose first instruction has run.
#[derive(Clone, Default)]
pub(super) struct Open {
    scalars: ScalarReads,
    vectors: VectorReads,
    /// The result of the last VALU instruction, if that was a WMMA. The next one cannot take it as an input.
    wmma: Run,
    /// The `exec` of the last VALU instruction, if that was `v_cmpx`. A `v_permlane` cannot be the next.
    cmpx: Run,
    /// Roughly how many instructions have followed the VALU's last scalar result. It only affects speed.
    since_valu_scalar: u8,
}

impl State for Open {
    fn join(&mut self, other: &Open) -> bool {
        let old = (self.scalars, self.wmma, self.cmpx);
        self.scalars = self.scalars.union(other.scalars);
        self.wmma = self.wmma.spanning(other.wmma);
        self.cmpx = self.cmpx.spanning(other.cmpx);
        self.vectors.join(&other.vectors) || old != (self.scalars, self.wmma, self.cmpx)
    }
}

pub(super) fn cure(flow: &mut Flow<Open>, code: &mut Code, target: Target, edits: &mut Edits) {
    let start = if code.kind == FrameKind::Callable { Open::from_elsewhere(code, target) } else { Open::default() };
    flow.rewrite(code, edits, start, |code, block, entry, edits| {
        let mut open = entry.clone();
        open.block(code, block, target, edits);
        open
    });
}

impl Open {
    /// At a function's start, and after a call.
    fn from_elsewhere(code: &Code, target: Target) -> Open {
        if code.stays_in_module {
            return Open { scalars: ScalarReads::UNKNOWN, ..Open::default() };
        }
        let vectors = VectorReads::unknown(target);
        Open { scalars: ScalarReads::UNKNOWN, vectors, wmma: Run::VECTORS, cmpx: Run::SCALARS, since_valu_scalar: 0 }
    }

    fn block(&mut self, code: &Code, block: Block, target: Target, edits: &mut Edits) {
        let tracks_scalars = ScalarReads::applies(target);
        for (index, issue) in issues(code, block) {
            let inst = &issue[0].inst;
            if !tracks_scalars && self.vectors.is_idle() && Kind::of(inst.op).is_ordinary_valu && !names_exec(inst) {
                (self.wmma, self.cmpx) = (Run::NONE, Run::NONE);
                continue;
            }
            let class = inst.op.info().class;
            if leaves_function(inst.op) {
                self.settle(index, target, edits);
                if is_call(inst.op) {
                    *self = Open::from_elsewhere(code, target);
                }
                continue;
            }
            let mut depctr = Depctr::NONE;
            if class.is_valu() {
                let reads_wmma = class == Class::Matrix && self.wmma.meets_any(operands(inst).0);
                if reads_wmma || is_permlane(inst.op) && self.cmpx != Run::NONE {
                    self.separate(index, target, edits);
                }
                if self.vectors.threaten(issue) {
                    depctr = Depctr::VaVdst.set(depctr, 0);
                }
            }
            if tracks_scalars {
                let read = issue.iter().fold(0, |read, placed| read | ScalarReads::read_by(&placed.inst, target));
                if read != 0 {
                    depctr &= self.scalars.before_read(read, class, target);
                }
                self.wait(index, depctr, edits);
                self.scalars.issue(inst, read, target);
                let has_scalar = class.is_valu() && inst.defs.iter().any(|def| def.is_scalar_reg());
                self.since_valu_scalar = if has_scalar { 0 } else { self.since_valu_scalar.saturating_add(1) };
            } else {
                self.wait(index, depctr, edits);
            }
            self.issue(issue, target);
        }

        let end = code.blocks[block].insts.end as usize;
        match code.blocks[block].exit {
            Exit::End if code.kind == FrameKind::EntryFallingThrough => self.settle(end, target, edits),
            Exit::Branch { op, .. } if tracks_scalars => {
                let read = ScalarReads::read_by(&Inst::with_imm(op, 0), target);
                self.wait(end, self.scalars.before_read(read, Class::Control, target), edits);
            }
            _ => {}
        }
    }

    fn settle(&mut self, index: usize, target: Target, edits: &mut Edits) {
        if [self.wmma, self.cmpx].into_iter().any(|regs| regs != Run::NONE && !regs.is_whole_file()) {
            self.separate(index, target, edits);
        }
        let depctr = self.scalars.to_settle();
        self.wait(index, if self.vectors.is_settled() { depctr } else { Depctr::VaVdst.set(depctr, 0) }, edits);
    }

    /// Inserts a VALU instruction that changes nothing. `v_nop` is dropped too early to help after `v_cmpx`.
    fn separate(&mut self, index: usize, target: Target, edits: &mut Edits) {
        let null = Operand::Reg(Reg::NULL, target.mask_dwords());
        let filler = match self.cmpx {
            Run::NONE => Inst { form: Form::E32, ..Inst::with_imm(Op::v_nop, 0) },
            _ => Inst::new(Op::v_cmp_eq_u32, &[null], &[Operand::Const(0); 2]),
        };
        edits.insert(index, filler);
        (self.wmma, self.cmpx) = (Run::NONE, Run::NONE);
    }

    #[inline]
    fn wait(&mut self, index: usize, mut depctr: i32, edits: &mut Edits) {
        if depctr != Depctr::NONE {
            // Results that are all but done cost nothing more to wait for, and may spare a later wait.
            let is_quiet = self.since_valu_scalar >= VALU_DONE;
            depctr &= self.scalars.to_settle() | if is_quiet { 0 } else { !Depctr::SaSdst.mask() };
            edits.insert(index, Inst::with_imm(Op::s_waitcnt_depctr, depctr));
            self.waited(depctr);
        }
    }

    fn waited(&mut self, depctr: i32) {
        self.scalars.wait(depctr);
        if Depctr::VaVdst.get(depctr) == 0 {
            self.vectors.clear();
        }
    }

    #[inline]
    fn issue(&mut self, issue: &[Placed], target: Target) {
        let (inst, info) = (&issue[0].inst, issue[0].inst.op.info());
        let writes_exec = || info.writes.has(Implicit::EXEC) || names_exec(inst);
        match info.class {
            Class::Valu | Class::Vop3p | Class::Matrix => {
                self.wmma = if info.class == Class::Matrix { Run::of(inst.defs[0]) } else { Run::NONE };
                if inst.op != Op::v_nop {
                    self.cmpx = if writes_exec() { Run::of(target.exec()) } else { Run::NONE };
                    self.vectors.issue_valu(issue, target);
                }
            }
            Class::Salu if writes_exec() => self.vectors.write_exec(),
            Class::Control if inst.op == Op::s_waitcnt_depctr => self.waited(inst.mods.offset),
            Class::Salu | Class::Control | Class::Smem => {}
            _ if inst.srcs.iter().chain(&inst.defs).any(|operand| operand.is_vector()) => self.vectors.clear(),
            _ => {}
        }
    }
}

#[inline]
fn names_exec(inst: &Inst) -> bool {
    matches!(inst.defs[0].reg(), Some(Reg::EXEC | Reg::EXEC_HI))
}
