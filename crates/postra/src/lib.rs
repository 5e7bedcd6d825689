//! From instructions with physical registers to machine code: short forms, waits, hazard cures and encoding.
//!
//! Internal to wavec: no stable interface.
//!
//! Each pass is a method of [`Emitter`], and `pipeline.rs` in the `wavec` crate lists them in order.

mod branches;
mod edits;
mod encode;
mod errata;
mod flow;
mod hazards;
mod hints;
mod inline_branches;
mod kinds;
mod pairs;
mod print;
mod registers;
mod shorten;
mod tidy;
mod waits;

use wavec_isa::Target;
use wavec_mir::Code;

pub use encode::{Emitted, Relocation, Request, TextPadding, text_padding};
pub use print::print;
pub use shorten::shorten;

/// The buffers that the passes keep from one function to the next.
#[derive(Default)]
pub struct Emitter {
    tidier: tidy::Tidier,
    pairer: pairs::Pairer,
    waiter: waits::Waiter,
    curer: hazards::Curer,
    hinter: hints::Hinter,
    edits: edits::Edits,
    encoder: encode::Encoder,
}

impl Emitter {
    pub fn tidy(&mut self, code: &mut Code, target: Target) {
        self.tidier.run(code, target);
        if code.has_inline_branches {
            inline_branches::split_blocks(code);
        }
    }

    pub fn avoid_errata(&mut self, code: &mut Code, target: Target) {
        errata::avoid(code, target, &mut self.edits);
    }

    pub fn pair(&mut self, code: &mut Code, target: Target) {
        self.pairer.run(code, target);
    }

    pub fn insert_waits(&mut self, code: &mut Code, target: Target) {
        self.waiter.run(code, target, &mut self.edits);
    }

    pub fn fix_hazards(&mut self, code: &mut Code, target: Target) {
        self.curer.run(code, target, &mut self.edits);
    }

    pub fn insert_hints(&mut self, code: &mut Code, target: Target) {
        self.hinter.run(code, target, &mut self.edits);
    }

    /// Fails on an instruction that the target cannot encode, and on a far branch with no spare registers.
    pub fn encode(&mut self, code: &Code, target: Target, request: &Request) -> wavec_base::Result<Emitted> {
        self.encoder.run(code, target, request)
    }
}
