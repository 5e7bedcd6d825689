//! Pairs of 16-bit loads that fill the two halves of one register.
//!
//! A d16 load writes one half of its destination and keeps the other. If two loads are used only as neighbouring
//! elements of a vector, the later one takes the earlier one's result as the half to keep, and nothing has to pack them.
//! Both stay where they are, so no store is crossed.

use rustc_hash::FxHashMap;
use wavec_ir::{Op as IrOp, Space, Value};
use wavec_isa::{Feature, Memory, Op, Target};
use wavec_mir::{Bank, Operand};
use wavec_prepare::{Uniformity, UniformityInfo};

use crate::builder::Builder;
use crate::matcher::Matcher;
use crate::ops::memory::MemoryAccess;
use crate::values::{Extension, Subdword};

#[derive(Clone, Copy)]
enum Progress {
    Planned,
    /// This load's partner has written its half of this dword.
    PartnerLoaded(Operand),
    /// Both halves are in this dword.
    Complete(Operand),
}

#[derive(Clone, Copy)]
struct HalfLoad {
    is_high: bool,
    partner: Value,
    memory: Memory,
    progress: Progress,
}

#[derive(Default)]
pub(crate) struct HalfLoads(FxHashMap<Value, HalfLoad>);

/// The load that gives a vector's element, and its memory, if a d16 load there pays.
fn pairable_load(
    matcher: &Matcher,
    target: Target,
    uniformity: &UniformityInfo,
    element: Value,
) -> Option<(Value, Memory)> {
    let (func, load) = (matcher.func, matcher.skip_bitcasts(element));
    if func.op(load) != IrOp::Load
        || func.ty(load).bits() != 16
        || !matcher.has_one_local_use(load)
        || !func[load].access().is_simple()
    {
        return None;
    }
    // Unless halves are registers of their own, the second load must wait for the first, and only LDS is quick enough
    // for that. With ECC a d16 load does not keep the other half.
    let has_half_registers = target.has(Feature::HalfRegisterOperands);
    match func.ty(func.arg(load, 0)).space()? {
        Space::LOCAL if has_half_registers || !target.has(Feature::D16LoadClobberBug) => Some((load, Memory::Ds)),
        Space::GLOBAL | Space::CONSTANT | Space::CONSTANT_32
            if has_half_registers && uniformity.of(load) != Uniformity::Scalar =>
        {
            Some((load, Memory::Global))
        }
        _ => None,
    }
}

impl HalfLoads {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn visit_vector(
        &mut self,
        matcher: &Matcher,
        target: Target,
        uniformity: &UniformityInfo,
        vector: Value,
    ) {
        let func = matcher.func;
        if func.ty(vector).element_bits() > 16 {
            return;
        }
        let mut bits = 0;
        for neighbours in func.args(vector).windows(2) {
            bits += func.ty(neighbours[0]).bits();
            if bits % 32 == 16
                && let Some((low, memory)) = pairable_load(matcher, target, uniformity, neighbours[0])
                && let Some((high, high_memory)) = pairable_load(matcher, target, uniformity, neighbours[1])
                && memory == high_memory
            {
                self.0.insert(low, HalfLoad { is_high: false, partner: high, memory, progress: Progress::Planned });
                self.0.insert(high, HalfLoad { is_high: true, partner: low, memory, progress: Progress::Planned });
            }
        }
    }

    /// Emits `load` as a d16 load, if it is one of a pair.
    pub fn load(&mut self, builder: &mut Builder, load: Value, access: &MemoryAccess) -> Option<Subdword> {
        let half = *self.0.get(&load).filter(|half| half.memory == access.address.memory)?;
        let op = match (half.memory, half.is_high) {
            (Memory::Ds, false) => Op::ds_load_u16_d16,
            (Memory::Ds, true) => Op::ds_load_u16_d16_hi,
            (_, false) => Op::global_load_d16_b16,
            (_, true) => Op::global_load_d16_hi_b16,
        };
        let (inst, mut srcs) = access.instruction(op, 0);
        srcs.push(match half.progress {
            Progress::PartnerLoaded(kept) => kept,
            _ => builder.in_vgpr(Operand::None),
        });
        let dword = builder.new_value(Bank::Vgpr, 1);
        builder.push(inst, &[dword], &srcs);

        let progress = match half.progress {
            Progress::Planned => Progress::PartnerLoaded(dword),
            _ => Progress::Complete(dword),
        };
        for each in [load, half.partner] {
            self.0.entry(each).and_modify(|half| half.progress = progress);
        }
        Some(Subdword { dword, shift: if half.is_high { 16 } else { 0 }, above: Extension::Undefined })
    }

    /// The dword that holds `load` and its partner, once both are emitted.
    pub fn completed(&self, load: Value) -> Option<Operand> {
        match self.0.get(&load)?.progress {
            Progress::Complete(dword) => Some(dword),
            _ => None,
        }
    }
}
