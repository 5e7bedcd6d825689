//! What these passes ask about every instruction, as one table that is computed at compile time from the instruction
//! table. It lets each pass skip ordinary arithmetic after a single load.

use wavec_isa::{Class, Flags, Format, Implicit, Inst, Op};

/// The ALU that runs an instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Unit {
    Salu,
    Valu,
    Trans,
    /// Memory and control instructions.
    #[default]
    None,
}

#[derive(Clone, Copy)]
#[repr(align(8))]
pub(crate) struct Traits {
    pub unit: Unit,
    /// An ALU instruction that touches its operands, SCC and nothing else.
    pub is_pure_alu: bool,
    /// A pure VALU instruction whose opcode has no hazard of its own.
    pub is_ordinary_valu: bool,
    /// On RDNA in wave32, the cycles from its issue until the next instruction's, and until its result can be read.
    /// They are estimates, and only hints depend on them.
    pub issue_cycles: u8,
    pub latency: u8,
}

impl Traits {
    #[inline]
    pub fn of(op: Op) -> Traits {
        static TRAITS: [Traits; Op::COUNT] = {
            let (mut traits, mut index) = ([Traits::compute(Op::s_nop); Op::COUNT], 0);
            while index < Op::COUNT {
                traits[index] = Traits::compute(Op::all()[index]);
                index += 1;
            }
            traits
        };
        TRAITS[op as usize]
    }

    const fn compute(op: Op) -> Traits {
        let info = op.info();
        let unit = match info.class {
            Class::Salu => Unit::Salu,
            _ if info.flags.has(Flags::TRANS) => Unit::Trans,
            class if class.is_valu() => Unit::Valu,
            _ => Unit::None,
        };
        let is_pure_alu = !matches!(unit, Unit::None)
            && !info.flags.has(Flags::SIDE_EFFECTS)
            && !info.flags.has(Flags::RELATIVE)
            && !info.reads.has(Implicit::VCC)
            && !info.writes.has(Implicit::EXEC)
            && !info.writes.has(Implicit::MODE);
        let is_double = matches!(info.srcs[0].format, Format::F64) || matches!(info.defs[0].format, Format::F64);
        let (issue_cycles, latency) = match op {
            _ if matches!(unit, Unit::Salu) => (1, if info.reads.has(Implicit::MODE) { 4 } else { 2 }),
            _ if matches!(info.class, Class::Matrix) => (1, 36),
            _ if is_double => (1, 38),
            _ if info.flags.has(Flags::TRANS) => (1, 10),
            Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32 | Op::v_mad_u64_u32 | Op::v_mad_i64_i32 => (4, 8),
            _ if matches!(info.srcs[1].format, Format::B64 | Format::I64) => (2, 6),
            _ => (1, 5),
        };
        let has_own_hazards =
            info.flags.has(Flags::CROSS_LANE) || info.flags.has(Flags::DOT) || info.flags.has(Flags::WRITES_HIGH_HALF);
        let is_ordinary_valu = is_pure_alu && matches!(unit, Unit::Valu) && !has_own_hazards;
        Traits { unit, is_pure_alu, is_ordinary_valu, issue_cycles, latency }
    }
}

#[inline]
pub(crate) fn loads_into_lds(inst: &Inst) -> bool {
    inst.mods.lds() || inst.op.info().flags.has(Flags::TO_LDS)
}
