//! Which scalar registers are live.

use std::ops::{BitOr, BitOrAssign};

use wavec_isa::{Class, Flags, Implicit, Op, Operand, Reg};
use wavec_mir::{Exit, InstFlags, Placed};

/// One bit for each of the 128 scalar registers. SCC takes the place of `null`, which holds nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Scalars(u128);

impl Scalars {
    pub const NONE: Scalars = Scalars(0);
    pub const ALL: Scalars = Scalars(u128::MAX);
    pub const SCC: Scalars = Scalars(1 << Reg::NULL.0);
    const VCC: Scalars = Scalars(3 << Reg::VCC.0);
    const EXEC: Scalars = Scalars(3 << Reg::EXEC.0);
    const M0: Scalars = Scalars(1 << Reg::M0.0);
    /// Read by the hardware itself: FLAT_SCRATCH and XNACK_MASK on gfx9, and the trap handler's registers.
    const ALWAYS: Scalars = Scalars(0xf << Reg::FLAT_SCRATCH.0 | 0xffff << Reg::TTMP0.0 | Scalars::M0.0);

    #[inline(always)]
    pub fn of(operand: Operand) -> Scalars {
        match operand {
            Operand::Reg(reg, _) if !reg.is_vector() => Scalars::of_scalar(operand),
            _ => Scalars::NONE,
        }
    }

    fn of_scalar(operand: Operand) -> Scalars {
        match operand {
            Operand::Reg(Reg::NULL, _) => Scalars::NONE,
            // Wave32 leaves the high half alone, and nothing reads it.
            Operand::Reg(Reg::EXEC, _) => Scalars::EXEC,
            Operand::Reg(reg, dwords) if reg <= Reg::EXEC_HI => Scalars(((1 << dwords) - 1) << reg.0),
            Operand::Reg(Reg::SCC, _) => Scalars::SCC,
            Operand::Reg(Reg::VCCZ, _) => Scalars::VCC,
            Operand::Reg(Reg::EXECZ, _) => Scalars::EXEC,
            _ => Scalars::NONE,
        }
    }

    #[inline]
    fn implicit(set: Implicit) -> Scalars {
        let each = [(Implicit::SCC, Self::SCC), (Implicit::VCC, Self::VCC), (Implicit::EXEC, Self::EXEC)];
        each.into_iter().filter(|&(bit, _)| set.has(bit)).fold(Scalars::NONE, |all, (_, more)| all | more)
    }

    pub fn meets(self, other: Scalars) -> bool {
        self.0 & other.0 != 0
    }

    /// Whoever goes on after the function may read anything; `s_endpgm` undoes this.
    pub fn read_by(exit: Exit) -> Scalars {
        match exit {
            Exit::Jump(_) => Scalars::NONE,
            Exit::Branch { op, .. } => Scalars::implicit(op.info().reads),
            Exit::End => Scalars::ALL,
        }
    }

    #[inline]
    fn written(placed: &Placed) -> Scalars {
        let scc = if placed.inst.op.info().writes.has(Implicit::SCC) { Scalars::SCC } else { Scalars::NONE };
        scc | Scalars::of(placed.inst.defs[0]) | Scalars::of(placed.inst.defs[1])
    }

    /// What is live before an instruction, if this is live after it.
    #[inline]
    pub fn before(self, placed: &Placed) -> Scalars {
        let (inst, info) = (&placed.inst, placed.inst.op.info());
        if info.flags.has(Flags::BRANCH | Flags::RELATIVE) {
            return if inst.op == Op::s_endpgm { Scalars::NONE } else { Scalars::ALL };
        }
        // Inline assembly may write one half of `exec`.
        let killed = if placed.flags.contains(InstFlags::ORDERED) { Scalars::NONE } else { Scalars::written(placed) };
        let read = inst.srcs.iter().fold(Scalars::implicit(info.reads), |read, &src| read | Scalars::of(src));
        Scalars(self.0 & !killed.0) | read
    }

    /// As [`Scalars::before`], but a mask that only gathers lanes for itself, around a loop, is not live for that.
    #[inline]
    pub fn needed_before(self, placed: &Placed) -> Scalars {
        let inst = &placed.inst;
        let gathers = matches!(inst.op, Op::s_or_b32 | Op::s_or_b64) && inst.defs[0] == inst.srcs[0];
        if gathers && self.ignores(placed) { self | Scalars::of(inst.srcs[1]) } else { self.before(placed) }
    }

    /// Whether a scalar instruction does nothing that matters, if this is live after it.
    #[inline]
    pub fn ignores(self, placed: &Placed) -> bool {
        let info = placed.inst.op.info();
        info.class == Class::Salu
            && placed.flags.is_empty()
            && placed.reloc.is_none()
            && !info.flags.has(Flags::SIDE_EFFECTS | Flags::BRANCH | Flags::RELATIVE)
            && !info.writes.has(Implicit::MODE | Implicit::M0)
            && !(self | Scalars::ALWAYS).meets(Scalars::written(placed) | Scalars::implicit(info.writes))
    }
}

impl BitOr for Scalars {
    type Output = Scalars;

    #[inline]
    fn bitor(self, other: Scalars) -> Scalars {
        Scalars(self.0 | other.0)
    }
}

impl BitOrAssign for Scalars {
    fn bitor_assign(&mut self, other: Scalars) {
        self.0 |= other.0;
    }
}
