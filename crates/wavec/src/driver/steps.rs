//! The parts that the pipeline is made of, and how a worker runs them on one function.

use wavec_base::Result;
use wavec_ir::Change;
use wavec_isa::Target;

use super::worker::{FunctionContext, Worker};
use super::{Compilation, observe_ir, print_function, titled};
use crate::trace::Trace;

/// How often steps repeat at most. Promoting one stack object can free another whose address it held, and unrolling
/// one loop can give another its trip count.
const MAX_ROUNDS: usize = 8;

pub(crate) enum Stage {
    /// A pass over the whole module.
    Module(&'static str, fn(&mut Compilation) -> Result<()>),
    /// Passes over each function, on several threads.
    EachFunction(&'static [Step]),
    /// The same in rounds, so that a caller knows which registers its callees leave alone.
    CalleesFirst(&'static [Step]),
}

pub(crate) enum Step {
    Pass(&'static str, Pass),
    All(&'static [Step]),
    /// Runs the steps again and again, until none changes anything.
    Repeat(&'static [Step]),
    /// Runs the first step again and again, followed by the others each time that it changes something.
    While(&'static Step, &'static [Step]),
}

/// The variant says what form a pass leaves the function in, so that it can be printed.
pub(crate) enum Pass {
    /// `-O0` leaves it out.
    OptionalIr(fn(&mut Worker, &FunctionContext) -> Change),
    Ir(fn(&mut Worker, &FunctionContext) -> Result<Change>),
    /// With the function that prints what it leaves.
    Mir(fn(&mut Worker, &FunctionContext) -> Result<()>, fn(&Worker) -> String),
    Code(fn(&mut Worker, &FunctionContext) -> Result<()>),
    PostRa(fn(&mut Worker, Target)),
}

pub(crate) const fn optional(name: &'static str, run: fn(&mut Worker, &FunctionContext) -> Change) -> Step {
    Step::Pass(name, Pass::OptionalIr(run))
}

pub(crate) const fn ir(name: &'static str, run: fn(&mut Worker, &FunctionContext) -> Result<Change>) -> Step {
    Step::Pass(name, Pass::Ir(run))
}

pub(crate) const fn mir(name: &'static str, run: fn(&mut Worker, &FunctionContext) -> Result<()>) -> Step {
    Step::Pass(name, Pass::Mir(run, |worker| worker.mir.to_string()))
}

/// A pass whose result lies beside the machine IR, so that it takes `print` to show it.
pub(crate) const fn mir_analysis(
    name: &'static str,
    run: fn(&mut Worker, &FunctionContext) -> Result<()>,
    print: fn(&Worker) -> String,
) -> Step {
    Step::Pass(name, Pass::Mir(run, print))
}

pub(crate) const fn code(name: &'static str, run: fn(&mut Worker, &FunctionContext) -> Result<()>) -> Step {
    Step::Pass(name, Pass::Code(run))
}

pub(crate) const fn post_ra(name: &'static str, run: fn(&mut Worker, Target)) -> Step {
    Step::Pass(name, Pass::PostRa(run))
}

/// The name of each pass, in the order of their first runs.
pub(crate) fn pass_names(stages: &[Stage]) -> Vec<&'static str> {
    let mut names = Vec::new();
    for stage in stages {
        match stage {
            Stage::Module(name, _) => names.push(*name),
            Stage::EachFunction(steps) | Stage::CalleesFirst(steps) => add_names(steps, &mut names),
        }
    }
    names
}

fn add_names(steps: &[Step], names: &mut Vec<&'static str>) {
    for step in steps {
        match *step {
            Step::Pass(name, _) if names.contains(&name) => {}
            Step::Pass(name, _) => names.push(name),
            Step::All(steps) | Step::Repeat(steps) => add_names(steps, names),
            Step::While(first, others) => {
                add_names(std::slice::from_ref(first), names);
                add_names(others, names);
            }
        }
    }
}

impl Worker {
    /// Returns whether any step changed the IR.
    pub(super) fn run(&mut self, steps: &[Step], function: &FunctionContext, trace: &mut Trace) -> Result<bool> {
        let mut changed = false;
        for step in steps {
            match *step {
                Step::Pass(name, ref pass) => changed |= self.run_pass(name, pass, function, trace)?,
                Step::All(steps) => changed |= self.run(steps, function, trace)?,
                Step::Repeat(steps) => {
                    for _ in 0..MAX_ROUNDS {
                        if !self.run(steps, function, trace)? {
                            break;
                        }
                        changed = true;
                    }
                }
                Step::While(first, others) => {
                    for _ in 0..MAX_ROUNDS {
                        if !self.run(std::slice::from_ref(first), function, trace)? {
                            break;
                        }
                        self.run(others, function, trace)?;
                        changed = true;
                    }
                }
            }
        }
        Ok(changed)
    }

    fn run_pass(
        &mut self,
        name: &'static str,
        pass: &Pass,
        function: &FunctionContext,
        trace: &mut Trace,
    ) -> Result<bool> {
        let (module, symbol, target) = (function.opt.module, function.opt.symbol, function.opt.settings.target);
        let change = match pass {
            Pass::OptionalIr(_) if !function.options.optimize => return Ok(false),
            Pass::OptionalIr(run) => run(self, function),
            Pass::Ir(run) => run(self, function)?,
            Pass::Mir(run, print) => {
                run(self, function)?;
                trace.passed(name, || titled(module, symbol, &print(self)));
                return Ok(false);
            }
            Pass::Code(run) => {
                run(self, function)?;
                trace.passed(name, || titled(module, symbol, &wavec_postra::print(&self.code, target)));
                return Ok(false);
            }
            Pass::PostRa(run) => {
                run(self, target);
                trace.passed(name, || titled(module, symbol, &wavec_postra::print(&self.code, target)));
                return Ok(false);
            }
        };
        self.body.analyses.invalidate(change);
        trace.passed(name, || print_function(module, symbol, &self.body.func));
        if change != Change::Nothing {
            observe_ir(trace, name, function.options, module, symbol, &self.body.func);
        }
        Ok(change != Change::Nothing)
    }
}
