//! From instructions with physical registers to machine code: short forms, waits, hazard cures and encoding.
//!
//! Internal to wavec: no stable interface.
//!
//! Run each of [`PASSES`] in order, then [`Emitter::encode`].

mod branches;
mod edits;
mod encode;
mod errata;
mod flow;
mod hazards;
mod hints;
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

pub type Pass = fn(&mut Emitter, &mut Code, Target);

pub const PASSES: &[(&str, Pass)] = &[
    ("tidy", |emitter, code, target| emitter.tidier.run(code, target)),
    ("errata", |emitter, code, target| errata::avoid(code, target, &mut emitter.edits)),
    ("shorten", |_, code, target| shorten::shorten(code, target)),
    ("vopd", |emitter, code, target| emitter.pairer.run(code, target)),
    ("waits", |emitter, code, target| emitter.waiter.run(code, target, &mut emitter.edits)),
    ("hazards", |emitter, code, target| emitter.curer.run(code, target, &mut emitter.edits)),
    ("hints", |emitter, code, target| emitter.hinter.run(code, target, &mut emitter.edits)),
];

impl Emitter {
    /// Fails on an instruction that the target cannot encode, and on a far branch with no spare registers.
    pub fn encode(&mut self, code: &Code, target: Target, request: &Request) -> wavec_base::Result<Emitted> {
        self.encoder.run(code, target, request)
    }
}
