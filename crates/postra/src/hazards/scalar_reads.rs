//! From gfx11 on, an SGPR that the VALU has read can give a stale value after it is rewritten.
//!
//! On gfx11 this takes wave64 and a read as a mask or carry, and one wait after the write ends it. On gfx12 any read
//! exposes the aligned pair for good.

use wavec_isa::{Class, Depctr, Format, Generation, Implicit, Inst, Operand, Reg, Target};

const VCC: u128 = 3 << Reg::VCC.0;
/// M0, `null` and `exec` are exempt.
const SUBJECT: u128 = (1 << Reg::M0.0) - 1;
const EVEN: u128 = u128::MAX / 3;

/// Each field has a bit for each scalar register.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ScalarReads {
    exposed: u128,
    /// Exposed registers that have been written, with no wait since.
    by_salu: u128,
    by_valu: u128,
}

#[inline]
fn bits(operands: &[Operand]) -> u128 {
    let of = |operand: &Operand| match *operand {
        Operand::Reg(reg, dwords) if reg < Reg::M0 => u128::from((1u32 << (dwords % 32)) - 1) << reg.0,
        _ => 0,
    };
    operands.iter().fold(0, |all, operand| all | of(operand))
}

impl ScalarReads {
    /// Other code may have read any register. It has waited for its writes.
    pub const UNKNOWN: ScalarReads = ScalarReads { exposed: SUBJECT, by_salu: 0, by_valu: 0 };

    pub fn applies(target: Target) -> bool {
        target.generation() == Generation::Gfx12 || target.wave_size() == 64
    }

    pub fn union(self, other: ScalarReads) -> ScalarReads {
        ScalarReads {
            exposed: self.exposed | other.exposed,
            by_salu: self.by_salu | other.by_salu,
            by_valu: self.by_valu | other.by_valu,
        }
    }

    #[inline]
    pub fn read_by(inst: &Inst, target: Target) -> u128 {
        bits(&inst.srcs) | if inst.op.info().reads.has(Implicit::VCC) { bits(&[target.vcc()]) } else { 0 }
    }

    /// The `s_waitcnt_depctr` before an instruction of this class reads these registers.
    #[inline]
    pub fn before_read(&self, read: u128, class: Class, target: Target) -> i32 {
        let (by_salu, by_valu) = match class {
            _ if class.is_valu() || target.generation() == Generation::Gfx11 => (self.by_salu, self.by_valu),
            Class::Salu | Class::Control => (self.by_salu, 0),
            _ => (0, 0),
        };
        wait_for(read & by_salu, read & by_valu)
    }

    pub fn to_settle(self) -> i32 {
        wait_for(self.by_salu, self.by_valu)
    }

    pub fn wait(&mut self, depctr: i32) {
        let kept = |field: Depctr, guarded: u128| if field.get(depctr) == 0 { !guarded } else { u128::MAX };
        self.by_salu &= kept(Depctr::SaSdst, SUBJECT);
        self.by_valu &= kept(Depctr::VaSdst, !VCC) & kept(Depctr::VaVcc, VCC);
    }

    /// `read` is what [`ScalarReads::read_by`] gives.
    #[inline]
    pub fn issue(&mut self, inst: &Inst, read: u128, target: Target) {
        let (info, is_gfx12) = (inst.op.info(), target.generation() == Generation::Gfx12);
        if !info.class.is_valu() && info.class != Class::Salu {
            if is_gfx12 && matches!(info.class, Class::Smem | Class::Buffer) {
                (self.by_salu, self.by_valu) = (0, 0);
            }
            return;
        }
        if is_gfx12 && info.class == Class::Salu && self.by_valu != 0 {
            // The SALU waits for the VALU's scalar results before it reads: for VCC, or for all the others.
            let done = |group: u128| if read & self.exposed & group != 0 { group } else { 0 };
            self.by_valu &= !(done(VCC) | done(!VCC));
        }
        let exposes = match is_gfx12 {
            _ if read == 0 || info.class == Class::Salu => 0,
            true => read | (read & EVEN) << 1 | (read >> 1) & EVEN,
            false if info.srcs[2].format == Format::Mask => bits(&inst.srcs[2..3]),
            false if info.reads.has(Implicit::VCC) => VCC,
            false => 0,
        };
        self.exposed |= exposes;
        let written = bits(&inst.defs);
        if written != 0 {
            let hit = written & (self.exposed | self.by_salu | self.by_valu);
            *if info.class == Class::Salu { &mut self.by_salu } else { &mut self.by_valu } |= hit;
            if !is_gfx12 {
                // A carry that is read and written by one instruction is still being read.
                self.exposed &= !written | exposes;
            }
        }
    }
}

#[inline]
fn wait_for(by_salu: u128, by_valu: u128) -> i32 {
    let field = |field: Depctr, regs: u128| if regs != 0 { field.mask() } else { 0 };
    let fields = field(Depctr::SaSdst, by_salu) | field(Depctr::VaSdst, by_valu & !VCC);
    Depctr::NONE & !(fields | field(Depctr::VaVcc, by_valu & VCC))
}
