//! Scheduling, spilling and register assignment.
//!
//! Internal to wavec: no stable interface.

use std::fmt::Display;

use wavec_base::{Error, Result};
use wavec_isa::Target;
use wavec_mir::{Code, Function};

/// The passes, in order.
pub const PASSES: [&str; 5] = ["liveness", "schedule", "spill", "assign", "lower"];

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub target: Target,
    /// Runs the optional passes.
    pub optimize: bool,
    /// Runs the verifier and the checker of the allocation.
    pub verify: bool,
}

/// Told the name of each pass as it ends, and what it left.
pub type Observer<'a> = dyn FnMut(&'static str, &dyn Display) + 'a;

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Allocator {}

impl Allocator {
    /// Fills `code` within `func.budget`. Of `func`, only the frame and the budget keep their meaning.
    pub fn run(&mut self, _: Settings, _: &mut Function, _: &mut Code, _: &mut Observer) -> Result<()> {
        Err(Error::new("register assignment is not supported yet"))
    }
}
