//! The optimizer.
//!
//! Internal to wavec: no stable interface.
//!
//! Every entry point takes and leaves ordered functions. None can fail: what it does not understand, it leaves alone.

mod cost;
mod edit;
mod loops;
mod memory;
mod module;
mod rewrite;
mod scalar;
mod variation;

use wavec_ir::{Attributes, Convention, Function, Inst, Loops, Module, Op, Param, Signature, Symbol, Type, Variable};
use wavec_isa::Target;

use loops::has_loops;
use loops::hoist::Hoisting;
use loops::reduce::Reduction;
use loops::rotate::Rotation;
use loops::unroll::{Outcome, Unroller};
use memory::address::Addresses;
use memory::gates::Gates;
use memory::marks::Marks;
use memory::merge::Merger;
use memory::promote::{Promotion, has_stack_objects};
use memory::spaces::Spaces;
use rewrite::{Step, plain_steps};
use scalar::contract::Contraction;
use scalar::pair::Pairing;
use scalar::phis::Phis;
use scalar::simplify::Simplifier;
use scalar::sink::Sinking;

pub use scalar::contract::split_multiply_adds;

/// The passes of [`Optimizer::module`] and [`Optimizer::before_abi`], in order.
pub const PASSES_BEFORE_ABI: &[&str] = &["inline", "promote", "spaces", "rotate", "simplify", "unroll", "marks"];
/// The passes of [`Optimizer::after_abi`], in order.
pub const PASSES_AFTER_ABI: &[&str] =
    &["gates", "contract", "phis", "merge", "pair", "addresses", "hoist", "sink", "reduce"];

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

/// Unrolling a loop can give those inside it a trip count. This many levels are followed.
const UNROLLING_ROUNDS: usize = 3;

/// What is known about the function in hand, besides its body.
struct Subject<'a> {
    module: &'a Module,
    attributes: &'a Attributes,
    signature: &'a Signature,
    settings: Settings,
    /// The ABI has been applied, so `Param` instructions no longer follow the signature.
    is_lowered: bool,
}

impl<'a> Subject<'a> {
    fn new(module: &'a Module, symbol: Symbol, settings: Settings) -> Subject<'a> {
        let info = module.symbols[symbol].function().expect("only functions have bodies");
        Subject {
            module,
            attributes: &info.attributes,
            signature: &module.signatures[info.signature],
            settings,
            is_lowered: false,
        }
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
    rotation: Rotation,
    unroller: Unroller,
    marks: Marks,
    loops: Loops,
    phis: Phis,
    contraction: Contraction,
    gates: Gates,
    merger: Merger,
    pairing: Pairing,
    addresses: Addresses,
    hoisting: Hoisting,
    sinking: Sinking,
    reduction: Reduction,
}

impl Optimizer {
    /// Inlines calls, and drops the bodies of functions that are neither exported nor reached any longer.
    /// `passed` is as [`Passed`], and is told whose body it is given.
    pub fn module(
        &mut self,
        module: &mut Module,
        settings: Settings,
        passed: &mut dyn FnMut(&'static str, Symbol, &Function),
    ) {
        module::inline::run(module, settings, |func, module, symbol| {
            let passed: Passed = &mut |name, func| passed(name, symbol, func);
            passed("inline", func);
            self.clean(func, &Subject::new(module, symbol, settings), true, passed);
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
        if !settings.optimize {
            return self.simplify(func, subject, passed);
        }
        self.clean(func, subject, false, passed);
        for _ in 0..UNROLLING_ROUNDS {
            if !has_loops(func) || !self.unroll(func, subject, passed) {
                break;
            }
        }
        self.promote(func, subject, true, passed);
        self.marks.run(func, subject);
        passed("marks", func);
    }

    /// Fits `func` to the machine, once kernel arguments are loads and LDS addresses are constants.
    pub fn after_abi(
        &mut self,
        func: &mut Function,
        module: &Module,
        symbol: Symbol,
        settings: Settings,
        passed: Passed,
    ) {
        let subject = &Subject { is_lowered: true, ..Subject::new(module, symbol, settings) };
        if !settings.optimize {
            return self.simplify(func, subject, passed);
        }

        if self.gates.run(func) {
            passed("gates", func);
        }
        if self.contraction.run(func, settings.contract_everywhere) {
            passed("contract", func);
        }
        if self.phis.run(func) {
            passed("phis", func);
        }
        self.loops.compute(func);
        self.addresses.analyze(func, &self.loops, subject);
        self.merger.run(func, &mut self.addresses.sums, subject);
        passed("merge", func);
        if self.pairing.run(func, settings.target) {
            passed("pair", func);
        }
        self.addresses.plan(func, &self.loops, settings.target);
        self.simplifier.dead_code.remove(func);
        plain_steps(func, &mut self.steps);
        self.simplifier
            .run(func, subject, &self.steps, |rewriter, old, value| self.addresses.build(rewriter, old, value));
        passed("addresses", func);
        if func.blocks.len() > 1 {
            self.place(func, subject, passed);
        }
    }

    /// Moves instructions out of loops and down to their uses, and reduces the products that stay.
    fn place(&mut self, func: &mut Function, subject: &Subject, passed: Passed) {
        let uses = |value| self.simplifier.dead_code.uses(value);
        self.loops.compute(func);
        if !self.loops.is_empty() {
            let variations = &mut self.addresses.sums.variations;
            variations.compute(func, &self.loops, subject);
            self.hoisting.run(func, &self.loops, variations, uses);
            passed("hoist", func);
        }
        self.sinking.run(func, &self.loops, uses);
        passed("sink", func);
        if self.reduction.run(func, subject.attributes, &self.loops, &self.addresses.sums.variations, uses) {
            self.simplifier.dead_code.remove(func);
            passed("reduce", func);
        }
    }

    /// Returns whether another round may find more.
    fn unroll(&mut self, func: &mut Function, subject: &Subject, passed: Passed) -> bool {
        let outcome = self.unroller.plan(func, subject.attributes, &mut self.steps);
        if outcome != Outcome::Nothing {
            self.simplifier.run(func, subject, &self.steps, |_, _, _| None);
        }
        passed("unroll", func);
        outcome == Outcome::RewriteAndRetry
    }

    /// Undoes what front ends leave to an optimizer: variables in memory, flat pointers and needless blocks.
    ///
    /// What has none of those, and is not `untidy`, has been through an optimizer or is too simple to need one. The
    /// rewrite after the ABI is enough for it.
    fn clean(&mut self, func: &mut Function, subject: &Subject, untidy: bool, passed: Passed) {
        if !subject.settings.optimize {
            return self.simplify(func, subject, passed);
        }
        if !self.promote(func, subject, false, passed) && (self.reshape(func, subject, passed) || untidy) {
            self.simplify(func, subject, passed);
        }
    }

    /// Returns whether anything changed. If so, it has simplified too.
    fn promote(&mut self, func: &mut Function, subject: &Subject, makes_vectors: bool, passed: Passed) -> bool {
        for round in 0..PROMOTION_ROUNDS {
            if !has_stack_objects(func) || !self.promotion.run(func, makes_vectors) {
                return round > 0;
            }
            self.simplifier.dead_code.remove(func);
            passed("promote", func);
            self.reshape(func, subject, passed);
            self.simplify(func, subject, passed);
        }
        true
    }

    /// Infers address spaces and rotates loops. Returns whether that left much to simplify.
    fn reshape(&mut self, func: &mut Function, subject: &Subject, passed: Passed) -> bool {
        let inferred = self.spaces.infer(func, subject.signature.convention == Convention::Kernel);
        if inferred {
            passed("spaces", func);
        }
        let rotated = self.rotation.run(func);
        if rotated {
            passed("rotate", func);
        }
        let is_bit_load = |inst: &Inst| inst.op == Op::Load && inst.ty == Type::I1;
        rotated || (inferred && (func.blocks.len() > 1 || func.insts.iter().any(is_bit_load)))
    }

    fn simplify(&mut self, func: &mut Function, subject: &Subject, passed: Passed) {
        plain_steps(func, &mut self.steps);
        self.simplifier.run(func, subject, &self.steps, |_, _, _| None);
        passed("simplify", func);
    }
}
