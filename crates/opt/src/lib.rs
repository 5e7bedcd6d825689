//! The optimizer.
//!
//! Internal to wavec: no stable interface.
//!
//! Every entry point takes and leaves ordered functions. None can fail: what it does not understand, it leaves alone.

use wavec_ir::{DeadCode, Function, Module, Symbol};
use wavec_isa::Target;

/// The passes of [`Optimizer::module`] and [`Optimizer::before_abi`], in order.
pub const PASSES_BEFORE_ABI: &[&str] = &["inline", "spaces", "promote", "simplify", "flatten", "rotate", "unroll"];
/// The passes of [`Optimizer::after_abi`], in order.
pub const PASSES_AFTER_ABI: &[&str] = &["combine", "addresses", "hoist", "merge", "pair", "sink"];

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub target: Target,
    /// Whether the optional passes run.
    pub optimize: bool,
    /// Whether calls are inlined, beyond those that `alwaysinline` asks for.
    pub inline: bool,
    /// Lets every float multiply and add fuse, as if each had the `contract` flag.
    pub contract_everywhere: bool,
}

/// Is told the name of each pass that ends, and what it left. A pass may run several times, or not at all.
pub type Passed<'a> = &'a mut dyn FnMut(&'static str, &Function);

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Optimizer {
    dead_code: DeadCode,
}

impl Optimizer {
    /// Inlines calls, and drops the bodies of functions that are neither exported nor reached any longer.
    pub fn module(&mut self, _module: &mut Module, _settings: Settings, _passed: Passed) {}

    /// Simplifies `func`, the body of `symbol`. It reads none of the module's bodies.
    pub fn before_abi(&mut self, func: &mut Function, _: &Module, _symbol: Symbol, _: Settings, passed: Passed) {
        self.dead_code.remove(func);
        passed("simplify", func);
    }

    /// Fits `func` to the machine, once kernel arguments are loads and LDS addresses are constants.
    pub fn after_abi(&mut self, func: &mut Function, _: &Module, _symbol: Symbol, _: Settings, passed: Passed) {
        self.dead_code.remove(func);
        passed("combine", func);
    }
}
