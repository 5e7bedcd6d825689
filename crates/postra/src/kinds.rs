//! What these passes need to know of each opcode, worked out at build time.

use wavec_isa::{Class, Flags, Format, Implicit, Inst, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Salu,
    Valu,
    Trans,
    /// Memory and control instructions.
    None,
}

#[derive(Clone, Copy)]
#[repr(align(8))]
pub(crate) struct Kind {
    pub unit: Unit,
    /// An ALU instruction that touches its operands, SCC and nothing else.
    pub is_plain: bool,
    /// A plain VALU instruction that no hazard singles out.
    pub is_ordinary_valu: bool,
    /// On RDNA in wave32, the cycles from its issue until the next instruction's, and until its result can be read.
    /// They are estimates, and only hints depend on them.
    pub issue: u8,
    pub latency: u8,
}

impl Kind {
    #[inline]
    pub fn of(op: Op) -> Kind {
        static KINDS: [Kind; Op::COUNT] = {
            let (mut kinds, mut index) = ([Kind::work_out(Op::s_nop); Op::COUNT], 0);
            while index < Op::COUNT {
                kinds[index] = Kind::work_out(Op::all()[index]);
                index += 1;
            }
            kinds
        };
        KINDS[op as usize]
    }

    const fn work_out(op: Op) -> Kind {
        let info = op.info();
        let unit = match info.class {
            Class::Salu => Unit::Salu,
            _ if is_trans(op) => Unit::Trans,
            class if class.is_valu() => Unit::Valu,
            _ => Unit::None,
        };
        let is_plain = !matches!(unit, Unit::None)
            && !info.flags.has(Flags::SIDE_EFFECTS)
            && !info.flags.has(Flags::RELATIVE)
            && !info.reads.has(Implicit::VCC)
            && !info.writes.has(Implicit::EXEC)
            && !info.writes.has(Implicit::MODE);
        let is_double = matches!(info.srcs[0].format, Format::F64) || matches!(info.defs[0].format, Format::F64);
        let (issue, latency) = match op {
            _ if matches!(unit, Unit::Salu) => (1, if info.reads.has(Implicit::MODE) { 4 } else { 2 }),
            _ if matches!(info.class, Class::Matrix) => (1, 36),
            _ if is_double => (1, 38),
            _ if is_trans(op) => (1, 10),
            Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32 | Op::v_mad_u64_u32 | Op::v_mad_i64_i32 => (4, 8),
            _ if matches!(info.srcs[1].format, Format::B64 | Format::I64) => (2, 6),
            _ => (1, 5),
        };
        let is_singled_out = info.flags.has(Flags::CROSS_LANE) || is_dot(op) || matches!(op, Op::v_fma_mixhi_f16);
        let is_ordinary_valu = is_plain && matches!(unit, Unit::Valu) && !is_singled_out;
        Kind { unit, is_plain, is_ordinary_valu, issue, latency }
    }
}

/// The table is sorted by name.
const fn is_between(op: Op, first: Op, last: Op) -> bool {
    first as u16 <= op as u16 && op as u16 <= last as u16
}

#[inline]
pub(crate) const fn is_trans(op: Op) -> bool {
    use Op::*;
    matches!(op, v_cos_f16 | v_cos_f32 | v_sin_f16 | v_sin_f32 | v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64)
        || matches!(op, v_exp_f16 | v_exp_f32 | v_exp_legacy_f32 | v_log_f16 | v_log_f32 | v_log_legacy_f32)
        || is_between(op, v_rcp_f16, v_rcp_iflag_f32)
        || is_between(op, v_rsq_f16, v_s_sqrt_f32)
}

#[inline]
pub(crate) const fn is_dot(op: Op) -> bool {
    is_between(op, Op::v_dot2_bf16_bf16, Op::v_dot8c_i32_i4)
}

#[inline]
pub(crate) const fn is_permlane(op: Op) -> bool {
    is_between(op, Op::v_permlane16_b32, Op::v_permlanex16_var_b32)
}

#[inline]
pub(crate) fn loads_into_lds(inst: &Inst) -> bool {
    inst.mods.lds() || inst.op.info().flags.has(Flags::TO_LDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ranges rely on the order of the table.
    #[test]
    fn groups_match_the_names() {
        for &op in Op::all() {
            let name = op.name().strip_prefix("v_s_").or(op.name().strip_prefix("v_")).unwrap_or_default();
            let trans = ["rcp_", "rsq_", "sqrt_", "exp_", "log_", "sin_", "cos_"];
            assert_eq!(is_trans(op), trans.iter().any(|start| name.starts_with(start)), "{op}");
            assert_eq!(is_dot(op), name.starts_with("dot"), "{op}");
            assert!(op.info().class != Class::Matrix || !Kind::of(op).is_ordinary_valu, "{op}");
            assert_eq!(is_permlane(op), name.starts_with("permlane"), "{op}");
        }
    }
}
