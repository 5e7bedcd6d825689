//! Which two independent VALU instructions can issue together, as VOPD.

use smallvec::SmallVec;
use wavec_isa::{Form, Generation, Inst, Op, Operand, Reg, Target};
use wavec_mir::{InstFlags, Placed};

/// The first half's opcode number is below this.
const FIRST_HALF_NUMBERS: u32 = 16;

/// What decides whether an instruction fits beside another.
#[derive(Clone, Copy, Default)]
pub(super) struct Half {
    /// The register banks that it reads: four bits for each source field and two for the addend.
    banks: u16,
    /// The same with its first two sources exchanged, if they can be.
    swapped: u16,
    pub is_odd: bool,
    may_be_first: bool,
    /// On gfx12 two moves may read one bank.
    is_free_move: bool,
}

impl Half {
    #[inline]
    pub fn of(placed: &Placed, target: Target) -> Option<Half> {
        let inst = &placed.inst;
        let is_short = inst.form == Form::E32 && !placed.flags.contains(InstFlags::RELOCATED);
        let number = inst.op.dual_number().filter(|_| is_short)?;
        let bank = |operand: Operand, banks: u16| match operand {
            Operand::Reg(reg, _) if reg.is_vgpr() => 1 << (reg.0 & (banks - 1)),
            _ => 0,
        };
        // gfx11 can lose an interlock between sources of one parity.
        let is_gfx11 = target.generation() == Generation::Gfx11;
        let [first, second] =
            [0, inst.op.second_e32_source()].map(|at| bank(inst.srcs[at], if is_gfx11 { 2 } else { 4 }));
        let addend = bank(inst.srcs[2], 2) << 8;
        let commutes = first != 0 && inst.op.info().swapped.is_some_and(|op| op.dual_number().is_some());
        let banks = first | second << 4 | addend;
        Some(Half {
            banks,
            swapped: if commutes { second | first << 4 | addend } else { banks },
            is_odd: inst.defs[0].reg()?.0 % 2 == 1,
            may_be_first: number < FIRST_HALF_NUMBERS,
            is_free_move: inst.op == Op::v_mov_b32 && !is_gfx11,
        })
    }

    /// Whether either has to be commuted for their banks to differ. Commuting both would change nothing.
    #[inline]
    pub fn commutes_beside(self, later: Half) -> Option<[bool; 2]> {
        match () {
            () if !self.may_be_first && !later.may_be_first => None,
            () if self.banks & later.banks == 0 || self.is_free_move && later.is_free_move => Some([false, false]),
            () if self.banks & later.swapped == 0 => Some([false, true]),
            () if self.swapped & later.banks == 0 => Some([true, false]),
            () => None,
        }
    }

    /// Makes a pair of its instruction and a later one, if their other operands allow, and says whether the later
    /// comes first.
    pub fn join(self, pair: [&mut Inst; 2], commutes: [bool; 2], target: Target) -> Option<bool> {
        // A half that overwrites the other's source comes second.
        if !self.may_be_first && pair[0].srcs.contains(&pair[1].defs[0]) || !scalars_fit(pair[0], pair[1], target) {
            return None;
        }
        for (inst, commutes) in pair.into_iter().zip(commutes) {
            inst.form = Form::Dual;
            if let Some(swapped) = inst.op.info().swapped.filter(|_| commutes) {
                inst.op = swapped;
                inst.srcs.swap(0, 1);
            }
        }
        Some(!self.may_be_first)
    }
}

/// A pair has one literal, and reads at most two scalar values.
fn scalars_fit(a: &Inst, b: &Inst, target: Target) -> bool {
    let (mut literal, mut regs) = (None, SmallVec::<[Reg; 6]>::new());
    for inst in [a, b] {
        for index in 0..3 {
            match inst.srcs[index] {
                Operand::Reg(reg, _) if reg.is_scalar() && !regs.contains(&reg) => regs.push(reg),
                Operand::Reg(..) | Operand::None => {}
                _ => match (inst.literal(index, target), literal) {
                    (Some(bits), Some(other)) if bits != other => return false,
                    (bits, _) => literal = literal.or(bits),
                },
            }
        }
    }
    regs.len() + usize::from(literal.is_some()) <= 2
}
