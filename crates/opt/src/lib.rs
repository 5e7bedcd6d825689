//! The optimizer.
//!
//! Internal to wavec: no stable interface.
//!
//! Every entry point takes and leaves ordered functions. None can fail: what it does not understand, it leaves alone.

mod cost;
mod edit;
mod memory;
mod module;
mod rewrite;
mod scalar;

use wavec_ir::{Attributes, Convention, Function, Inst, Module, Param, Signature, Symbol, Variable};
use wavec_isa::Target;

use memory::marks::Marks;
use memory::promote::{Promotion, has_stack_objects};
use memory::spaces::Spaces;
use rewrite::{Step, plain_steps};
use scalar::simplify::Simplifier;

/// The passes of [`Optimizer::module`] and [`Optimizer::before_abi`], in order.
pub const PASSES_BEFORE_ABI: &[&str] = &["inline", "promote", "spaces", "rotate", "simplify", "unroll", "marks"];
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

/// Promoting one object can free another whose address it held. This many levels are followed.
const PROMOTION_ROUNDS: usize = 4;

/// What is known about the function in hand, besides its body.
struct Subject<'a> {
    module: &'a Module,
    attributes: &'a Attributes,
    signature: &'a Signature,
    settings: Settings,
}

impl<'a> Subject<'a> {
    fn new(module: &'a Module, symbol: Symbol, settings: Settings) -> Subject<'a> {
        let info = module.symbols[symbol].function().expect("only functions have bodies");
        Subject { module, attributes: &info.attributes, signature: &module.signatures[info.signature], settings }
    }

    /// The parameter that a `Param` instruction is a part of.
    fn param(&self, inst: &Inst) -> &'a Param {
        &self.signature.params[self.signature.parts[inst.imm as usize].param as usize]
    }

    /// The variable that a `Symbol` instruction names.
    fn variable(&self, inst: &Inst) -> Option<&'a Variable> {
        self.module.symbols[inst.symbol()].variable()
    }
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Optimizer {
    simplifier: Simplifier,
    steps: Vec<Step>,
    spaces: Spaces,
    promotion: Promotion,
    marks: Marks,
}

impl Optimizer {
    /// Inlines calls, and drops the bodies of functions that are neither exported nor reached any longer.
    pub fn module(&mut self, module: &mut Module, settings: Settings, passed: Passed) {
        module::inline::run(module, settings, |func, module, symbol| {
            passed("inline", func);
            self.clean(func, &Subject::new(module, symbol, settings), passed);
        });
        module::reach::drop_unreached(module);
    }

    /// Simplifies `func`, the body of `symbol`. It reads none of the module's bodies.
    pub fn before_abi(
        &mut self,
        func: &mut Function,
        module: &Module,
        symbol: Symbol,
        settings: Settings,
        passed: Passed,
    ) {
        let subject = &Subject::new(module, symbol, settings);
        self.clean(func, subject, passed);
        if !settings.optimize {
            return;
        }
        self.promote(func, subject, true, passed);
        self.marks.run(func, subject);
        passed("marks", func);
    }

    /// Fits `func` to the machine, once kernel arguments are loads and LDS addresses are constants.
    pub fn after_abi(&mut self, func: &mut Function, _: &Module, _symbol: Symbol, _: Settings, passed: Passed) {
        self.simplifier.dead_code.remove(func);
        passed("combine", func);
    }

    /// Undoes what front ends leave to an optimizer: variables in memory, flat pointers and needless blocks.
    fn clean(&mut self, func: &mut Function, subject: &Subject, passed: Passed) {
        if !subject.settings.optimize {
            return self.simplify(func, subject, passed);
        }
        if !self.promote(func, subject, false, passed) {
            self.infer_spaces(func, subject, passed);
            self.simplify(func, subject, passed);
        }
    }

    /// Returns whether anything changed. If so, it has inferred spaces and simplified too.
    fn promote(&mut self, func: &mut Function, subject: &Subject, makes_vectors: bool, passed: Passed) -> bool {
        for round in 0..PROMOTION_ROUNDS {
            if !has_stack_objects(func) || !self.promotion.run(func, makes_vectors) {
                return round > 0;
            }
            self.simplifier.dead_code.remove(func);
            passed("promote", func);
            self.infer_spaces(func, subject, passed);
            self.simplify(func, subject, passed);
        }
        true
    }

    fn infer_spaces(&mut self, func: &mut Function, subject: &Subject, passed: Passed) {
        if self.spaces.infer(func, subject.signature.convention == Convention::Kernel) {
            passed("spaces", func);
        }
    }

    fn simplify(&mut self, func: &mut Function, subject: &Subject, passed: Passed) {
        plain_steps(func, &mut self.steps);
        self.simplifier.run(func, subject, &self.steps, |_, _, _| None);
        passed("simplify", func);
    }
}
