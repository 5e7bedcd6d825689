//! Inlining, and the removal of the functions that it leaves unused.

mod policy;
mod reach;
mod splice;

use wavec_ir::{Function, Module, Symbol};

use crate::Settings;
pub use reach::drop_unreached;

/// `simplify` is given each function that has had calls inlined, or may be inlined itself, callees first.
pub fn inline_module(module: &mut Module, settings: Settings, simplify: impl FnMut(&mut Function, &Module, Symbol)) {
    policy::run(module, settings, simplify);
    drop_unreached(module);
}
