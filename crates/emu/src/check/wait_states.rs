//! The hazards of gfx9 and gfx10: pairs of instructions that need a number of others between them.
//!
//! Each instruction is held against the ones that the wave ran just before it. It remembers a hash of the last
//! history that passed, so a loop pays for the rules once.

use wavec_isa::{Class, Family, Flags, Form, Mods, Op, Operand, SdwaSel, Target};

use crate::alu::Type;
use crate::exec::Action;
use crate::exec::matrix::{Element, Product};
use crate::fault::{Checked, Warnings, finding};
use crate::program::{Program, Step, scalar_set};
use crate::wave::{EXEC, M0, VCC};

/// More than any rule asks for.
const HISTORY: usize = 32;
/// The most that a rule asks for, but after an MFMA.
const SHORT: u32 = 5;
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// The wait states that a rule asks for.
#[derive(Clone, Copy, Default)]
struct Need {
    states: u32,
    why: &'static str,
    /// LLVM 22 does not know the rule.
    is_new: bool,
}

pub struct WaitStates<'p> {
    history: [Option<&'p Step>; HISTORY],
    count: usize,
    path: u64,
    /// The instruction that wrote only half of VCC, if the last one to write it did.
    stale_vccz: Option<&'p Step>,
}

impl<'p> WaitStates<'p> {
    pub fn new() -> WaitStates<'p> {
        WaitStates { history: [None; HISTORY], count: 0, path: 1, stale_vccz: None }
    }

    #[inline]
    pub fn check(&mut self, step: &'p Step, program: &Program, warnings: &mut Warnings) -> Checked {
        if step.cleared_path.get() != self.path {
            self.check_distances(step, program, warnings)?;
            check_replay(self.earlier(), step, program, warnings)?;
            step.cleared_path.set(self.path);
        }
        let identity = |step: &Step| std::ptr::from_ref(step).addr() as u64;
        let oldest = self.history[self.count % HISTORY].replace(step).map_or(0, identity);
        self.count += 1;
        let kept = (self.path - 1)
            .wrapping_mul(HASH_FACTOR)
            .wrapping_sub(oldest.wrapping_mul(const { HASH_FACTOR.wrapping_pow(HISTORY as u32) }));
        // Addresses are even, so the path is odd, and never that of a new instruction.
        self.path = kept.wrapping_add(identity(step)) + 1;
        match (step.scalars_written >> VCC & 3, step.inst.op) {
            (0, Op::s_cbranch_vccz | Op::s_cbranch_vccnz) if program.target.family() < Family::Gfx1030 => {
                if let Some(writer) = self.stale_vccz {
                    return Err(finding!(
                        Hazard,
                        "vccz is stale, because {} wrote only half of vcc",
                        program.mention(writer)
                    ));
                }
            }
            (0, _) => {}
            (halves, _) => self.stale_vccz = (halves != 3).then_some(step),
        }
        Ok(())
    }

    /// The instructions before this one, the latest first.
    fn earlier(&self) -> impl Iterator<Item = &'p Step> {
        (1..=HISTORY).map_while(|back| self.history[(self.count + HISTORY - back) % HISTORY])
    }

    #[cold]
    fn check_distances(&self, second: &Step, program: &Program, warnings: &mut Warnings) -> Checked {
        let (target, mut between, mut crosses_call, mut has_double_mfma) = (program.target, 0, false, false);
        for first in self.earlier() {
            let need = match &first.action {
                Action::Matrix(product) => after_mfma(first, product, second, target),
                _ if between >= SHORT => Need::default(),
                _ if target.family() != Family::Gfx1030 => after_other(first, second, has_double_mfma, target),
                _ if first.class.is_valu() || first.counted.is_wait => break,
                _ => before_denormal_mode(first, second),
            };
            if between < need.states {
                let Need { states, why, is_new } = need;
                let plural = if states == 1 { "" } else { "s" };
                let found = finding!(
                    Hazard,
                    "{why}: this needs {states} wait state{plural} after {}, and has {between}",
                    program.mention(first)
                );
                // LLVM 22 looks back no further than 19 wait states, and not across calls.
                if !(is_new || crosses_call || between >= 19) {
                    return Err(found);
                }
                warnings.push(*found);
            }
            between += if first.inst.op == Op::s_nop { (first.inst.mods.offset as u32 & 15) + 1 } else { 1 };
            crosses_call |= matches!(first.inst.op, Op::s_setpc_b64 | Op::s_swappc_b64 | Op::s_call_b64);
            has_double_mfma |= matches!(&first.action, Action::Matrix(product) if product.result == Type::Double);
        }
        Ok(())
    }
}

/// The rule that asks for most, of those that apply.
fn strictest(rules: &[(bool, u32, &'static str)]) -> Need {
    let found = rules.iter().filter(|rule| rule.0).max_by_key(|rule| rule.1);
    found.map_or(Need::default(), |&(_, states, why)| Need { states, why, is_new: false })
}

fn before_denormal_mode(first: &Step, second: &Step) -> Need {
    let is_float_atomic =
        first.class.is_vmem() && first.inst.op.name().contains("atomic") && first.inst.op.name().contains("_f");
    strictest(&[(
        second.inst.op == Op::s_denorm_mode && is_float_atomic,
        3,
        "the denormal mode changes under a float atomic",
    )])
}

fn writes_part_of_vgpr(step: &Step) -> bool {
    let inst = &step.inst;
    match inst.form {
        Form::Sdwa => inst.mods.sdwa().dst_sel != SdwaSel::Dword,
        _ if matches!(inst.op, Op::v_cvt_sr_fp8_f32 | Op::v_cvt_sr_bf8_f32) => inst.mods.op_sel >> 2 != 0,
        _ => step.class == Class::Valu && inst.mods.op_sel & Mods::DST_HI != 0,
    }
}

fn may_keep_old_value(step: &Step) -> bool {
    let dpp = step.inst.mods.dpp16();
    !dpp.bound_ctrl || dpp.row_mask & dpp.bank_mask != 15
}

fn after_other(first: &Step, second: &Step, has_double_mfma: bool, target: Target) -> Need {
    let (op, family) = (second.inst.op, target.family());
    if first.class.is_valu() {
        return after_valu(first, second, has_double_mfma, family);
    } else if first.class.is_vmem() {
        let data = first.inst.srcs[if first.class == Class::Buffer { 3 } else { 2 }];
        let is_wide_store = first.inst.op.info().flags.has(Flags::STORES) && data.regs().len() > 2;
        let is_new = first.class == Class::Buffer && first.inst.srcs[2].is_scalar_reg();
        let states = 1 + u32::from(family >= Family::Gfx942) - u32::from(is_new);
        let applies = is_wide_store && second.class.is_valu() && second.writes_to(data);
        return Need { is_new, ..strictest(&[(applies, states, "a wide store is still reading its data")]) };
    }
    let needs_m0 = op == Op::s_sendmsg
        || op.name().starts_with("s_movrel")
        || op.name().contains("addtid")
        || second.loads_into_lds;
    let sets = |op: Op| matches!(op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32);
    let same_register = (first.inst.mods.offset ^ second.inst.mods.offset) & 63 == 0;
    strictest(&[
        (first.class == Class::Salu && first.scalars_written >> M0 & 1 != 0 && needs_m0, 1, "m0 is not ready"),
        (
            sets(first.inst.op) && (sets(op) || op == Op::s_getreg_b32) && same_register,
            2,
            "the hardware register is not ready",
        ),
    ])
}

fn after_valu(first: &Step, second: &Step, has_double_mfma: bool, family: Family) -> Need {
    let (inst, op) = (&second.inst, second.inst.op);
    let (is_cdna, is_cdna3) = (family >= Family::Gfx90a, family >= Family::Gfx942);
    let (is_valu, is_mfma, is_dpp) = (second.class.is_valu(), second.class == Class::Matrix, inst.form.is_dpp());
    let reads_sgpr = first.scalars_written & second.scalars_read != 0;
    let writes_exec = first.scalars_written >> EXEC != 0;
    let result = if first.inst.defs[0].is_vector() { first.inst.defs[0] } else { Operand::None };
    let reads_vgpr = first
        .writes
        .iter()
        .any(|written| written.is_vector() && second.reads.iter().any(|read| read.shared(*written).is_some()));
    let rewrites_vgpr = second.writes_to(result);
    let picks_lane = matches!(op, Op::v_readlane_b32 | Op::v_writelane_b32);
    let reads_lane = matches!(op, Op::v_readlane_b32 | Op::v_readfirstlane_b32);
    let is_swap = matches!(op, Op::v_permlane16_swap_b32 | Op::v_permlane32_swap_b32);
    let is_memory = second.class.is_vmem() || second.class == Class::Ds;
    let is_dot = is_cdna && first.inst.op.name().starts_with("v_dot");
    let accumulates = first.inst.op == op && !inst.srcs[..2].iter().any(|source| source.overlaps(result));
    strictest(&[
        (reads_sgpr && second.class.is_vmem(), 5, "a memory access reads an SGPR that a VALU wrote"),
        (picks_lane && first.scalars_written & scalar_set(inst.srcs[1].regs()) != 0, 4, "a VALU wrote the lane number"),
        (is_cdna3 && reads_sgpr && is_valu, 2, "a VALU reads an SGPR that a VALU wrote"),
        (
            first.scalars_written >> VCC & 3 != 0 && matches!(op, Op::v_div_fmas_f32 | Op::v_div_fmas_f64),
            4,
            "v_div_fmas reads vcc early",
        ),
        (writes_exec && is_dpp, 5, "DPP reads exec early"),
        (writes_exec && (is_mfma || is_swap || (is_cdna3 && (picks_lane || reads_lane))), 4, "a VALU wrote exec"),
        (is_dpp && (reads_vgpr || (rewrites_vgpr && may_keep_old_value(second))), 2, "DPP reads its VGPRs early"),
        (is_cdna3 && reads_vgpr && reads_lane, 1, "a lane is read from a VGPR that a VALU wrote"),
        (reads_vgpr && (is_mfma || is_swap), 2, "this reads its VGPRs early"),
        (
            family == Family::Gfx90a && has_double_mfma && reads_vgpr && is_memory,
            2,
            "a double-precision MFMA holds back a VALU's result",
        ),
        (
            is_cdna3 && first.is_transcendental && reads_vgpr && is_valu && !second.is_transcendental,
            1,
            "a transcendental result is not forwarded",
        ),
        (
            is_cdna3 && is_valu && (reads_vgpr || rewrites_vgpr) && writes_part_of_vgpr(first),
            1,
            "a write to part of a VGPR is not forwarded",
        ),
        (is_dot && (reads_vgpr || rewrites_vgpr) && !accumulates, 3, "a dot product's result is not ready"),
    ])
}

/// The kinds of MFMA that the rules tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mfma {
    Double,
    /// From gfx942 on, one with plain `f32` inputs.
    Single,
    Other,
}

impl Mfma {
    fn of(product: &Product, family: Family) -> Mfma {
        match product.inputs[0] {
            Element::Plain(Type::Double) => Mfma::Double,
            Element::Plain(Type::Single) if family >= Family::Gfx942 => Mfma::Single,
            _ => Mfma::Other,
        }
    }
}

fn after_mfma(first: &Step, product: &Product, second: &Step, target: Target) -> Need {
    let (family, passes, result) = (target.family(), product.passes(target), first.inst.defs[0]);
    let (kind, is_small, is_gfx950) = (Mfma::of(product, family), product.size == 4, family == Family::Gfx950);
    let late = u32::from(is_gfx950 && passes != 2);
    // Until a VALU may read the result, until a memory access may, and until a VALU may write it.
    let (valu_read, memory_read, valu_write) = match kind {
        Mfma::Double if is_small => (6, 9, 6),
        Mfma::Double => (if is_gfx950 { 19 } else { 11 }, 18, 11),
        Mfma::Single => (passes + 2, passes + 2, passes + 2),
        Mfma::Other => (passes + 3 + late, passes + 3 + late, passes + 3 + late),
    };
    let sources = &second.inst.srcs;
    let reads = |sources: &[Operand]| sources.iter().any(|source| source.overlaps(result));
    let not_ready = "an MFMA's result is not ready";
    let Action::Matrix(next) = &second.action else {
        let is_valu = second.class.is_valu();
        let is_fma = matches!(second.inst.op, Op::v_fma_f64 | Op::v_fmac_f64);
        return strictest(&[
            (reads(sources), if is_valu { valu_read } else { memory_read }, not_ready),
            (is_valu && second.writes_to(result), valu_write, "an MFMA has yet to write this register"),
            (
                is_valu && kind == Mfma::Other && second.writes_to(product.addend(&first.inst)),
                passes - 1,
                "an MFMA is still reading its addend",
            ),
            (kind == Mfma::Double && is_fma, 2, "a double-precision MFMA still has the FMA unit"),
        ]);
    };
    let (is_same, factors) = (next.addend(&second.inst) == result, if next.is_sparse { 3 } else { 2 });
    let addend = match (kind, Mfma::of(next, family)) {
        (Mfma::Double, _) if is_same => 4 * u32::from(is_small),
        _ if is_same => 2 * u32::from(passes == 2 && family >= Family::Gfx942),
        (Mfma::Double | Mfma::Single, Mfma::Other) => 0,
        (Mfma::Double, _) if is_small => 4,
        (Mfma::Double, _) => 9 + 8 * u32::from(is_gfx950),
        (Mfma::Single, _) => passes,
        (Mfma::Other, next) if family == Family::Gfx90a => passes + u32::from(next == Mfma::Double),
        (Mfma::Other, Mfma::Other) => passes + 1 + u32::from(is_gfx950),
        (Mfma::Other, _) => passes + 1 + late,
    };
    strictest(&[(reads(&sources[..factors]), valu_read, not_ready), (reads(&sources[factors..]), addend, not_ready)])
}

/// Under XNACK a run of adjacent accesses can be replayed whole, so it must not destroy its own inputs.
#[cold]
fn check_replay<'p>(
    earlier: impl Iterator<Item = &'p Step>,
    step: &'p Step,
    program: &Program,
    warnings: &mut Warnings,
) -> Checked {
    /// How many earlier accesses LLVM 22 is sure to look at.
    const SEEN_BY_LLVM: usize = 5;
    let is_access = |step: &Step| step.class == Class::Smem || step.class.is_vmem();
    if !program.target.xnack.may_be_on() || !is_access(step) {
        return Ok(());
    }
    let destroys = |writer: &Step, reader: &Step| {
        writer.writes.iter().any(|written| reader.reads.iter().any(|read| read.shared(*written).is_some()))
    };
    let run = earlier.take_while(|other| is_access(other) && other.class.is_vmem() == step.class.is_vmem());
    // It also overlooks a run that has no load yet.
    let mut has_load = false;
    for (distance, other) in run.enumerate() {
        has_load |= !other.writes.is_empty();
        let harm = if step.inst.op.info().flags.has(Flags::STORES) && !step.loads_into_lds && !other.writes.is_empty() {
            "the store may have changed what is loaded"
        } else if destroys(step, other) || destroys(other, step) || destroys(step, step) || destroys(other, other) {
            "a result has overwritten an address"
        } else {
            continue;
        };
        let found =
            finding!(Hazard, "under XNACK this can be replayed together with {}, after {harm}", program.mention(other));
        if distance < SEEN_BY_LLVM && has_load {
            return Err(found);
        }
        warnings.push(*found);
    }
    Ok(())
}
