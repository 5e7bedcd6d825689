//! Cures for the hazards that the hardware does not interlock.
//!
//! Needs the waits, which count as wait states. Our hazards are settled before a call or return; other compilers'
//! may still be open when a function starts or a call comes back. Forward dataflow: see [`crate::flow`].

mod export_priority;
mod mfma;
mod rdna;
mod scalar_reads;
mod vector_reads;
mod wait_states;
mod xnack;

use wavec_isa::{Feature, Generation, Op, Target};
use wavec_mir::Code;

use crate::edits::Edits;
use crate::flow::Flow;

#[derive(Default)]
pub(crate) struct Curer {
    wait_states: Flow<wait_states::Recent>,
    rdna: Flow<rdna::Open>,
}

impl Curer {
    pub fn run(&mut self, code: &mut Code, target: Target, edits: &mut Edits) {
        if target.has(Feature::RequiredExportPriority) && !code.is_compute {
            export_priority::cure(code, edits);
        }
        match target.generation() {
            Generation::Gfx10 if !code.insts.iter().any(|placed| placed.inst.op == Op::s_denorm_mode) => {}
            Generation::Gfx9 | Generation::Gfx10 => wait_states::cure(&mut self.wait_states, code, target, edits),
            Generation::Gfx11 | Generation::Gfx12 => rdna::cure(&mut self.rdna, code, target, edits),
        }
    }
}
