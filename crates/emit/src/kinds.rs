//! Groups of opcodes that hazards and latencies single out.

use wavec_isa::{Flags, Inst, Op};

#[inline]
pub(crate) fn is_trans(op: Op) -> bool {
    use Op::*;
    matches!(op, v_cos_f16 | v_cos_f32 | v_sin_f16 | v_sin_f32 | v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64)
        || matches!(op, v_exp_f16 | v_exp_f32 | v_exp_legacy_f32 | v_log_f16 | v_log_f32 | v_log_legacy_f32)
        || (v_rcp_f16..=v_rcp_iflag_f32).contains(&op)
        || (v_rsq_f16..=v_s_sqrt_f32).contains(&op)
}

#[inline]
pub(crate) fn is_dot(op: Op) -> bool {
    (Op::v_dot2_bf16_bf16..=Op::v_dot8c_i32_i4).contains(&op)
}

#[inline]
pub(crate) fn is_permlane(op: Op) -> bool {
    (Op::v_permlane16_b32..=Op::v_permlanex16_var_b32).contains(&op)
}

#[inline]
pub(crate) fn loads_into_lds(inst: &Inst) -> bool {
    inst.mods.lds || inst.op.info().flags.has(Flags::TO_LDS)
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
            assert_eq!(is_permlane(op), name.starts_with("permlane"), "{op}");
        }
    }
}
