//! Inline assembly, parsed, with holes for its operands.

use wavec_isa::Reg;

use crate::RegSet;

/// An operand of a [`wavec_isa::Inst`], as an index into its defs or its sources.
#[derive(Clone, Copy, Debug)]
pub enum HoleSlot {
    Def(u8),
    Src(u8),
}

impl HoleSlot {
    pub fn of(self, inst: &mut wavec_isa::Inst) -> &mut wavec_isa::Operand {
        match self {
            HoleSlot::Def(def) => &mut inst.defs[usize::from(def)],
            HoleSlot::Src(src) => &mut inst.srcs[usize::from(src)],
        }
    }
}

/// Where an operand of the statement goes.
#[derive(Clone, Copy, Debug)]
pub struct Hole {
    /// Indexes [`Assembly::insts`].
    pub inst: u32,
    pub slot: HoleSlot,
    /// Counts the defs of the [`crate::Opcode::Asm`], then its sources.
    pub operand: u16,
    /// The first dword of that operand which the hole takes. Its placeholder says how many.
    pub first: u8,
}

#[derive(Clone, Debug, Default)]
pub struct Assembly {
    /// The offset of a branch among them counts instructions from the branch itself, and stays within the statement.
    pub insts: Vec<wavec_isa::Inst>,
    /// The instruction and slot of each operand that is in a whole-wave VGPR: one that is set aside in the whole function,
    /// so that inactive lanes may be written too. The operand's placeholder counts those VGPRs from `v0`.
    pub whole_wave_holes: Vec<(u32, HoleSlot)>,
    pub holes: Vec<Hole>,
    /// Pairs of a def and the source that shares its register.
    pub ties: Vec<(u16, u16)>,
    /// Besides SCC and M0, which it always may clobber.
    pub clobbers: RegSet,
}

impl Assembly {
    /// How many whole-wave VGPRs it needs.
    pub fn whole_wave_vgprs(&self) -> u32 {
        let placeholders =
            self.whole_wave_holes.iter().map(|&(inst, slot)| *slot.of(&mut { self.insts[inst as usize] }));
        placeholders.map(|operand| operand.regs().end.saturating_sub(Reg::V0.0.into()) as u32).max().unwrap_or(0)
    }
}
