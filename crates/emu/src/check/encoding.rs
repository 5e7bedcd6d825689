//! What is wrong with an instruction wherever it stands: bad operands, and forms that meet a hardware bug.

use wavec_isa::{Class, Family, Form, Generation, Inst, Op, Operand};

use crate::fault::{Checked, Warnings, finding};
use crate::program::Program;

pub fn check(program: &Program, inst: &Inst, second: Option<&Inst>, warnings: &mut Warnings) -> Checked {
    for half in std::iter::once(inst).chain(second) {
        if let Some(doubt) = misread_source(program, half) {
            warnings.push(*finding!(Hazard, "{doubt}"));
        }
    }
    if let Some(second) = second {
        return check_pair(program, inst, second, warnings);
    }
    let agprs_start = program.allocation.agprs_start;
    if let Some(last) =
        inst.defs.iter().filter(|def| def.is_vgpr()).map(|def| def.regs().end - 257).find(|&last| last >= agprs_start)
    {
        // LLVM 22 does this where a callee in another module needs a few more VGPRs than it guessed.
        warnings
            .push(*finding!(Register, "v{last} lies among the AGPRs, which the descriptor starts at {agprs_start}"));
    }
    wavec_isa::check(program.target, inst).map_err(|error| finding!(Register, "{error}"))?;
    let (family, result) = (program.target.family(), inst.defs[0]);
    let overlaps = |sources: &[Operand]| sources.iter().any(|source| source.overlaps(result));
    let bug = match inst.op {
        Op::v_mad_u64_u32 | Op::v_mad_i64_i32 if family == Family::Gfx1100 && overlaps(&inst.srcs) => {
            let bug = "this multiply goes wrong when its result overlaps a source";
            // LLVM 22 lets it overlap a high dword of the addend whose value does not matter.
            if !overlaps(&inst.srcs[..2]) && inst.srcs[2].regs().start + 1 == result.regs().start {
                warnings.push(*finding!(Hazard, "{bug}"));
                return Ok(());
            }
            bug
        }
        Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64
            if (Family::Gfx90a..=Family::Gfx950).contains(&family) && is_last_allocated(program, inst.srcs[0]) =>
        {
            let bug = "a 64-bit shift misreads an amount in the last allocated VGPR";
            // LLVM 22 knows of this only on gfx90a (llvm-project pull 183839).
            if family != Family::Gfx90a {
                warnings.push(*finding!(Hazard, "{bug}"));
                return Ok(());
            }
            bug
        }
        Op::v_cvt_f32_fp8 | Op::v_cvt_f32_bf8
            if family == Family::Gfx942 && matches!(inst.form, Form::E32 | Form::Plain) =>
        {
            "this conversion is reliable only in its SDWA form"
        }
        Op::s_clause if (inst.mods.offset & 63) + 1 > if family == Family::Gfx1030 { 63 } else { 32 } => {
            "the clause is too long"
        }
        Op::v_pk_add_f32 | Op::v_pk_mul_f32 | Op::v_pk_fma_f32
            if family == Family::Gfx950 && inst.mods.op_sel & 3 == 2 =>
        {
            warnings
                .push(*finding!(Hazard, "with op_sel:[0,1] the low half can be wrong while an MFMA runs on the CU"));
            return Ok(());
        }
        op if op.info().class == Class::Matrix && (result.regs().len() > 4 || family >= Family::Gfx1100) => {
            if !overlaps(&inst.srcs[..2]) && (inst.srcs[2] == result || !overlaps(&inst.srcs[2..3])) {
                return Ok(());
            }
            "the result overwrites a source while it is still being read"
        }
        _ => return Ok(()),
    };
    Err(finding!(Hazard, "{bug}"))
}

/// Sources that the hardware reads otherwise than LLVM 22 means them. The emulator goes on with what was meant.
fn misread_source(program: &Program, inst: &Inst) -> Option<&'static str> {
    use Op::*;
    const INVERSE_TWO_PI: Operand = Operand::Const(0x3e22_f983);
    let is_before_gfx11 = program.target.generation() < Generation::Gfx11;
    let has_unequal_halves = |source: &Operand| matches!(*source, Operand::Const(bits) if bits >> 16 != bits & 0xffff);
    match inst.op {
        // llvm-project pull 216835.
        v_subrev_nc_u16 | v_subrev_nc_u32 | v_subrev_co_u32 | v_subrev_co_ci_u32 if inst.form.is_dpp() => {
            Some("DPP on a reversed integer subtraction permutes the second source, not the first")
        }
        v_lshlrev_b16 | v_lshlrev_b32 | v_lshrrev_b16 | v_lshrrev_b32 | v_ashrrev_i16 | v_ashrrev_i32
            if inst.form.is_dpp() && is_before_gfx11 =>
        {
            Some("DPP on a reversed shift permutes the second source, not the first")
        }
        // LLVM's test mad-mix.ll.
        v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 | v_mad_mix_f32 | v_mad_mixlo_f16 | v_mad_mixhi_f16
            if inst.srcs.contains(&INVERSE_TWO_PI) =>
        {
            Some("as a 32-bit source here, the inline constant 1/(2*pi) may have only a half's precision")
        }
        // RDNA3 ISA, "Inline Constants with Packed Math".
        v_dot2acc_f32_f16 | v_dot2acc_f32_bf16 | v_dot2_f16_f16 | v_dot2_bf16_bf16 | v_dot2_f32_bf16
            if !is_before_gfx11 && inst.srcs[..2].iter().any(has_unequal_halves) =>
        {
            Some("this dot product repeats an inline constant in the high half of its source")
        }
        _ => None,
    }
}

fn is_last_allocated(program: &Program, operand: Operand) -> bool {
    operand.reg().is_some_and(|reg| reg.is_vgpr() && usize::from(reg.index()) + 1 == program.allocation.vgprs)
}

/// The halves of a VOPD pair read their VGPRs through shared ports, one for each bank.
fn check_pair(program: &Program, x: &Inst, y: &Inst, warnings: &mut Warnings) -> Checked {
    let target = program.target;
    if target.wave_size() != 32 {
        return Err(finding!(Hazard, "VOPD works only in wave32"));
    }
    let mut scalars: Vec<Operand> = x
        .srcs
        .into_iter()
        .chain(y.srcs)
        .filter(|src| src.is_scalar_reg() || matches!(src, Operand::Literal(_)))
        .collect();
    scalars.retain(|source| source.reg() != Some(wavec_isa::Reg::NULL));
    scalars.sort_by_key(|source| source.reg());
    scalars.dedup_by_key(|source| source.reg());
    if scalars.len() > 2 {
        return Err(finding!(Register, "a VOPD pair can read at most two scalar values"));
    }
    let are_moves = x.op == Op::v_mov_b32 && y.op == Op::v_mov_b32 && target.generation() == Generation::Gfx12;
    for (slot, banks) in [4, 4, 2].into_iter().enumerate().filter(|_| !are_moves) {
        let [Some(first), Some(second)] = [x, y].map(|half| half.srcs[slot].reg().filter(|reg| reg.is_vgpr())) else {
            continue;
        };
        let (first, second) = (first.index(), second.index());
        // RDNA4 ISA, "Dual Issue VALU": both halves may read the same VGPR as src0, or as src1.
        if first == second && slot < 2 && target.generation() == Generation::Gfx12 {
            continue;
        }
        if first % banks == second % banks {
            return Err(finding!(
                Hazard,
                "v{first} and v{second} are in one bank, and cannot both be source {slot} of a VOPD pair"
            ));
        } else if first % 2 == second % 2 && target.generation() == Generation::Gfx11 {
            warnings.push(*finding!(
                Hazard,
                "v{first} and v{second} have one parity, so this VOPD pair can lose an interlock"
            ));
        }
    }
    Ok(())
}

/// Instruction prefetch reads ahead of a wave, and faults where the code ends.
pub fn check_padding(program: &Program, bytes_left: usize, warnings: &mut Warnings) {
    let needed = match program.target.family() {
        Family::Gfx900 | Family::Gfx906 => 0,
        Family::Gfx90a | Family::Gfx942 | Family::Gfx950 => 1024,
        Family::Gfx1030 => 192,
        _ => 384,
    };
    if bytes_left < needed {
        warnings.push(*finding!(
            Hazard,
            "the code ends {bytes_left} bytes on, but instruction prefetch reads {needed} ahead"
        ));
    }
}
