//! From instructions with physical registers to machine code: short forms, waits, hazard cures and encoding.
//!
//! Internal to wavec: no stable interface.
//!
//! Run each of [`PASSES`] in order, then [`Emitter::encode`].

mod branches;
mod encode;
mod print;
mod tidy;

use wavec_isa::Target;
use wavec_mir::Code;

pub use encode::{Emitted, Relocation, Request, TextPadding, text_padding};
pub use print::print;

/// The buffers that the passes keep from one function to the next.
#[derive(Default)]
pub struct Emitter {
    tidier: tidy::Tidier,
    encoder: encode::Encoder,
}

pub type Pass = fn(&mut Emitter, &mut Code, Target);

pub const PASSES: &[(&str, Pass)] = &[("tidy", |emitter, code, target| emitter.tidier.run(code, target))];

impl Emitter {
    /// Fails on an instruction that the target cannot encode, and on a far branch with no spare registers.
    pub fn encode(&mut self, code: &Code, target: Target, request: &Request) -> wavec_base::Result<Emitted> {
        self.encoder.run(code, target, request)
    }
}
