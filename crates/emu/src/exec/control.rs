//! Branches, calls, barriers, hardware registers, messages and exports.

use wavec_isa::{Class, Generation, Inst, Mods, Op};

use super::operands::{Field, Place};
use super::{Core, Flow, unsupported};
use crate::alu::ones;
use crate::fault::{Checked, finding};
use crate::launch::Export;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE, Word};
use crate::program::Step;
use crate::wave::{EXEC, M0, SCC, VCC, Value, lanes_of};

/// Hardware registers, by their numbers in `s_getreg_b32` and `s_setreg_b32`.
const MODE: u32 = 1;
const SH_MEM_BASES: u32 = 15;
const FLAT_SCRATCH_LO: u32 = 20;
const FLAT_SCRATCH_HI: u32 = 21;
/// gfx10 and gfx11 count cycles in 20 bits here, and gfx12 in this register and the next.
const SHADER_CYCLES: u32 = 29;

const MESSAGE_GET_REALTIME: i32 = 131;
const DEBUG_TRAP: i32 = 3;
const PC_BITS: u32 = 48;

pub fn handles(op: Op) -> bool {
    use Op::*;
    let info = op.info();
    let refused = matches!(op, s_barrier_leave | s_setkill | s_wait_event) || op.name().contains("cdbg");
    (info.class == Class::Control && !refused)
        || matches!(
            op,
            s_getpc_b64 | s_setpc_b64 | s_swappc_b64 | s_call_b64 | s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32
        )
        || matches!(op, s_barrier_signal | s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64 | s_sleep_var | s_version | exp)
        || matches!(op, s_set_gpr_idx_on | s_set_gpr_idx_idx)
}

impl<'p> Core<'_, 'p, '_> {
    pub(super) fn control(&mut self, step: &'p Step) -> Checked<Flow> {
        let (inst, immediate) = (&step.inst, step.inst.mods.offset);
        let next = step.address + step.size;
        let relative = next.wrapping_add_signed(4 * isize::from(immediate as i16));
        let branch_if = |taken: bool| Ok(if taken { Flow::Jump(relative) } else { Flow::Next });
        let return_address = Value::new(self.program.base() + next as u64);
        let generation = self.program.target.generation();
        match inst.op {
            Op::s_branch => return branch_if(true),
            Op::s_cbranch_scc0 => return branch_if(!is_set(self.wave.scalar(SCC, false), "scc")?),
            Op::s_cbranch_scc1 => return branch_if(is_set(self.wave.scalar(SCC, false), "scc")?),
            Op::s_cbranch_vccz => return branch_if(!is_set(self.wave.mask(VCC), "vcc")?),
            Op::s_cbranch_vccnz => return branch_if(is_set(self.wave.mask(VCC), "vcc")?),
            Op::s_cbranch_execz => return branch_if(!is_set(self.wave.mask(EXEC), "exec")?),
            Op::s_cbranch_execnz => return branch_if(is_set(self.wave.mask(EXEC), "exec")?),
            Op::s_getpc_b64 if generation == Generation::Gfx12 => {
                self.write_result(inst, return_address.map(|bits| bits & ones(PC_BITS)))
            }
            Op::s_getpc_b64 => self.write_result(inst, return_address),
            Op::s_setpc_b64 => return self.destination(inst).map(Flow::Leave),
            Op::s_swappc_b64 | Op::s_call_b64 => {
                let callee = if inst.op == Op::s_call_b64 { relative } else { self.destination(inst)? };
                self.write_result(inst, return_address);
                return Ok(Flow::Call(callee));
            }
            Op::s_endpgm | Op::s_endpgm_saved | Op::s_endpgm_ordered_ps_done => return Ok(Flow::End),
            Op::s_trap if immediate & 0xff != DEBUG_TRAP => return Err(finding!(Trap, "the kernel trapped")),
            Op::s_sethalt | Op::s_sendmsghalt if inst.op == Op::s_sendmsghalt || immediate & 1 != 0 => {
                return Err(finding!(Trap, "the wave halted"));
            }
            Op::s_code_end => return Err(finding!(Trap, "the wave ran past the end of its code")),
            Op::s_barrier | Op::s_barrier_signal | Op::s_barrier_wait => return self.barrier(step),
            Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => self.hardware_register(inst)?,
            Op::s_round_mode => self.wave.mode.0 = self.wave.mode.0 & !0xf | immediate as u32 & 0xf,
            Op::s_denorm_mode => self.wave.mode.0 = self.wave.mode.0 & !0xf0 | (immediate as u32 & 0xf) << 4,
            Op::s_set_gpr_idx_off => self.wave.indexing = false,
            Op::s_set_gpr_idx_on | Op::s_set_gpr_idx_idx | Op::s_set_gpr_idx_mode => {
                let fields = self.first_source(inst).word(0).merge(Word::new((immediate as u32) << 12), !0xff);
                // Only 12 bits of M0 matter here, so `on` defines the whole of it for the checks.
                let changed = [(Op::s_set_gpr_idx_idx, 0xff), (Op::s_set_gpr_idx_mode, 0xf000)]
                    .iter()
                    .find(|each| each.0 == inst.op);
                let old = self.wave.scalars[M0];
                self.wave.scalars[M0] = Word { undefined: old.undefined & 0xf0ff, ..old }
                    .merge(fields, changed.map_or(0xf0ff, |each| each.1));
                self.wave.indexing |= inst.op == Op::s_set_gpr_idx_on;
            }
            Op::s_sendmsg if generation >= Generation::Gfx11 && step.deallocates() => {
                self.waits.check_deallocation(self.program)?;
                self.wave.vectors.fill(crate::wave::VectorRegister::UNDEFINED);
            }
            Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64 => {
                self.write_result(inst, Value::new(if immediate == MESSAGE_GET_REALTIME { self.now } else { 0 }));
            }
            Op::exp => self.export(inst)?,
            // The rest are waits, which the checks see to, or only affect speed.
            _ => {}
        }
        Ok(Flow::Next)
    }

    fn first_source(&self, inst: &Inst) -> Value {
        Field::of(self.program, inst.srcs[0]).whole(self.wave, 0)
    }

    pub(super) fn write_result(&mut self, inst: &Inst, value: Value) {
        if let Field { place: Place::Scalar(first), pair, .. } = Field::of(self.program, inst.defs[0]) {
            self.wave.set_scalar(first, pair, value);
        }
    }

    fn destination(&self, inst: &Inst) -> Checked<usize> {
        let address = self.uniform(inst.srcs[0], "a jump")?;
        let offset = (address.wrapping_sub(self.program.base()) & ones(PC_BITS)) as usize;
        // A shader that ends in a call returns to just past its code.
        self.program
            .code_at(offset)
            .or(self.program.code_at(offset.wrapping_sub(4)))
            .map(|_| offset)
            .ok_or_else(|| finding!(Memory, "a jump to {address:#x} leaves the code"))
    }

    fn barrier(&mut self, step: &'p Step) -> Checked<Flow> {
        let inst = &step.inst;
        let names_the_workgroup = match inst.op {
            Op::s_barrier_signal => inst.srcs[0].constant().is_some_and(|id| id as i32 == -1),
            Op::s_barrier_wait => inst.mods.offset as i16 == -1,
            _ => true,
        };
        if !names_the_workgroup {
            return Err(unsupported(inst));
        }
        if inst.op != Op::s_barrier_wait {
            self.wave.barriers_signalled += 1;
            self.waits.check_barrier(self.program)?;
            self.shared.stores.arrive(self.wave, self.waits);
        }
        if inst.op == Op::s_barrier_signal {
            return Ok(Flow::Next);
        }
        self.wave.barriers_awaited += 1;
        Ok(Flow::Barrier)
    }

    fn hardware_register(&mut self, inst: &Inst) -> Checked {
        let selector = inst.mods.offset as u32;
        let (id, offset) = (selector & 63, selector >> 6 & 31);
        let mask = (ones((selector >> 11 & 31) + 1) << offset) as u32;
        let generation = self.program.target.generation();
        let old = match id {
            MODE => Word::new(self.wave.mode.0),
            FLAT_SCRATCH_LO | FLAT_SCRATCH_HI if generation == Generation::Gfx10 => {
                self.wave.flat_scratch[id as usize & 1]
            }
            SH_MEM_BASES if generation < Generation::Gfx12 => {
                Word::new(SHARED_APERTURE & !0xffff | PRIVATE_APERTURE >> 16)
            }
            SHADER_CYCLES if generation > Generation::Gfx9 => Word::new(self.now as u32),
            30 if generation == Generation::Gfx12 => Word::new((self.now >> 32) as u32),
            _ => return Err(finding!(Unsupported, "the emulator has no hardware register {id}")),
        };
        if inst.op == Op::s_getreg_b32 {
            self.write_result(inst, old.map(|bits| (bits & mask) >> offset).into());
            return Ok(());
        }
        let new = old.merge(self.first_source(inst).word(0).map(|bits| bits << offset), mask);
        match id {
            MODE if new.undefined != 0 => {
                return Err(finding!(Undefined, "an undefined value reaches the mode register"));
            }
            MODE => self.wave.mode.0 = new.bits,
            FLAT_SCRATCH_LO | FLAT_SCRATCH_HI => self.wave.flat_scratch[id as usize & 1] = new,
            _ => return Err(unsupported(inst)),
        }
        Ok(())
    }

    fn export(&mut self, inst: &Inst) -> Checked {
        let (exec, control) = (self.wave.exec()?, inst.mods.offset);
        let channels = [0, 1, 2, 3].map(|channel| {
            let source = Field::of(self.program, inst.srcs[channel]);
            let enabled = control >> Mods::EXP_ENABLE_SHIFT >> channel & 1 != 0 && inst.srcs[channel].is_some();
            let lanes = lanes_of(if enabled { exec } else { 0 }).map(|lane| source.whole(self.wave, lane).word(0));
            lanes.map(|word| (word.undefined == 0).then_some(word.bits)).collect()
        });
        let target = match control & 63 {
            color @ 0..8 => format!("mrt{color}"),
            8 => "mrtz".into(),
            9 => "null".into(),
            position @ 12..17 => format!("pos{}", position - 12),
            20 => "prim".into(),
            parameter @ 32.. => format!("param{}", parameter - 32),
            other => format!("target{other}"),
        };
        let (done, valid_mask) = (control & Mods::EXP_DONE != 0, control & Mods::EXP_VALID_MASK != 0);
        self.shared.exports.push(Export { target, done, valid_mask, channels });
        Ok(())
    }
}

/// Whether any bit is set. One defined bit that is set decides it.
#[inline]
fn is_set(value: Value, name: &str) -> Checked<bool> {
    match lanes_of(value.undefined).next() {
        Some(lane) if value.bits & !value.undefined == 0 => {
            let found = finding!(Undefined, "an undefined value in {name} reaches a branch");
            Err(if name == "scc" { found } else { found.in_lane(lane) })
        }
        _ => Ok(value.bits != 0),
    }
}
