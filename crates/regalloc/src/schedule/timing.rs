//! Roughly how long instructions take, in the time that the wave needs to issue one simple vector instruction.

use wavec_isa::{Class, Feature, Flags, Format, Op, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Alu,
    /// It runs beside other vector instructions, but not beside its own kind.
    Matrix,
    /// Its result comes from memory, or by the same path.
    Load,
    /// It writes memory or has some other effect.
    Effect,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub kind: Kind,
    /// Until the next instruction can issue; for a matrix instruction, the next of its kind.
    pub issue: u16,
    /// Until its result can be read.
    pub latency: u16,
}

/// Remembers each opcode's timing on one target.
#[derive(Default)]
pub struct Timings {
    target: Option<Target>,
    known: Vec<Option<Timing>>,
}

impl Timings {
    pub fn set_target(&mut self, target: Target) {
        if self.target.replace(target) != Some(target) {
            self.known.clear();
            self.known.resize(Op::COUNT, None);
        }
    }

    #[inline]
    pub fn of(&mut self, target: Target, op: Op) -> Timing {
        *self.known[op as usize].get_or_insert_with(|| timing(target, op))
    }
}

fn timing(target: Target, op: Op) -> Timing {
    let info = op.info();
    // Before RDNA a wave issues every fourth cycle, which hides most of the ALU's latency.
    let by_family = |gcn: u16, rdna: u16| if target.has(Feature::SingleCycleIssue) { rdna } else { gcn };
    let memory = |latency| {
        let has_effect = info.flags.has(Flags::STORES | Flags::SIDE_EFFECTS | Flags::TO_LDS);
        Timing { kind: if has_effect { Kind::Effect } else { Kind::Load }, issue: 1, latency }
    };
    let alu = |issue, latency| Timing { kind: Kind::Alu, issue, latency };
    match info.class {
        Class::Control | Class::Export => Timing { kind: Kind::Effect, issue: 1, latency: 1 },
        Class::Salu => alu(1, by_family(1, 2)),
        Class::Smem => memory(by_family(30, 100)),
        Class::Ds => memory(by_family(32, 80)),
        Class::Global | Class::Scratch | Class::Flat | Class::Buffer => memory(by_family(128, 400)),
        Class::Matrix => {
            let issue = by_family(u16::from(info.defs[0].dwords(target)).clamp(2, 16) * 3 / 4, 16);
            Timing { kind: Kind::Matrix, issue, latency: issue + 4 }
        }
        Class::Valu | Class::Vop3p => {
            let passes = by_family(1, (target.wave_size() / 32) as u16);
            let is_wide = info.defs[0].format == Format::F64 || info.srcs[0].format == Format::F64;
            let writes_scalar = info.defs.iter().any(|def| def.exists() && !def.files.has(wavec_isa::Files::VGPR));
            if is_transcendental(op) {
                alu(by_family(4, passes), by_family(5, 10))
            } else if is_wide {
                alu(by_family(1, 16), by_family(1, 24))
            } else {
                alu(passes, by_family(if writes_scalar { 3 } else { 1 }, 4 + passes))
            }
        }
    }
}

fn is_transcendental(op: Op) -> bool {
    ["v_rcp_", "v_rsq_", "v_sqrt_", "v_exp_", "v_log_", "v_sin_", "v_cos_"]
        .iter()
        .any(|stem| op.name().starts_with(stem))
}
