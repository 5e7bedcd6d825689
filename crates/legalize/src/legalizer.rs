//! The entry point of legalization.

use wavec_base::Result;
use wavec_ir::{Attributes, DeadCode, Function};
use wavec_isa::Target;

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub struct Legalizer {
    dead_code: DeadCode,
}

impl Legalizer {
    /// Takes and leaves an ordered function without dead code. Selection refuses what is left illegal.
    pub fn apply(&mut self, func: &mut Function, _target: Target, _attributes: &Attributes) -> Result<()> {
        self.dead_code.remove(func);
        Ok(())
    }
}
