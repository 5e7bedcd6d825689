//! Inline assembly, parsed, with holes for its operands.

use crate::RegSet;

/// An operand of a [`wavec_isa::Inst`], as an index into its defs or its sources.
#[derive(Clone, Copy, Debug)]
pub enum HoleSlot {
    Def(u8),
    Src(u8),
}

/// Where an operand of the statement goes.
#[derive(Clone, Copy, Debug)]
pub struct Hole {
    /// Indexes [`Assembly::insts`].
    pub inst: u32,
    pub slot: HoleSlot,
    /// Counts the defs of the [`crate::Opcode::Asm`], then its sources.
    pub operand: u16,
}

#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub insts: Vec<wavec_isa::Inst>,
    pub holes: Vec<Hole>,
    /// Pairs of a def and the source that shares its register.
    pub ties: Vec<(u16, u16)>,
    /// Besides SCC and M0, which it always may clobber.
    pub clobbers: RegSet,
}
