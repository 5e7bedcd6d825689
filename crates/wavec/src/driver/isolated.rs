//! Runs chosen passes on functions that are written in wavec's own IR, for tests.
//!
//! Only bodies have a text form. Signatures, attributes and variables are written as in LLVM IR, and its reader builds
//! the module with a stub for each body. The real bodies then take the place of the stubs.

use wavec_base::{Error as InputError, Result};

use super::steps::{Pass, Stage, Step};
use super::worker::{FunctionContext, Worker};
use super::{Compilation, Driver, print_function};
use crate::pipeline::PIPELINE;
use crate::trace::Trace;
use crate::{Error, Options, Source};

/// Runs the IR passes with these names, in this order, and prints the functions that they leave. It is no part of the
/// stable interface.
pub fn run_passes(text: &str, passes: &[&str], options: &Options) -> Result<String, Error> {
    let (stubbed, bodies) = split_bodies(text);
    let (source, mut trace) = (Source::new("<input>", stubbed.as_bytes()), Trace::new(options));
    let run = |compilation: &mut Compilation| compilation.run_isolated(&bodies, passes);
    Driver::default().with_compilation(&[source], options, &mut trace, run).map(|(printed, _)| printed)
}

/// The module with stubs, and each function's name and body. Blank lines keep the line numbers right in both.
fn split_bodies(text: &str) -> (String, Vec<(&str, String)>) {
    let (mut stubbed, mut bodies) = (String::new(), Vec::new());
    let mut open: Option<(&str, String)> = None;
    for (index, line) in text.lines().enumerate() {
        match &mut open {
            Some(_) if line.trim() == "}" => {
                stubbed += "unreachable }";
                bodies.extend(open.take());
            }
            Some((_, body)) => body.extend([line, "\n"]),
            None => {
                stubbed += line;
                if line.trim_start().starts_with("define") {
                    let name = line.split_once('@').and_then(|(_, rest)| rest.split('(').next());
                    open = Some((name.unwrap_or_default(), "\n".repeat(index + 1)));
                }
            }
        }
        stubbed.push('\n');
    }
    (stubbed, bodies)
}

/// The first run of the pass `name` over IR.
fn find_step<'a>(steps: &'a [Step], name: &str) -> Option<&'a Step> {
    steps.iter().find_map(|step| match *step {
        Step::Pass(own, Pass::Ir(_) | Pass::OptionalIr(_)) if own == name => Some(step),
        Step::Pass(..) => None,
        Step::All(steps) | Step::Repeat(steps) => find_step(steps, name),
        Step::While(first, others) => find_step(std::slice::from_ref(first), name).or_else(|| find_step(others, name)),
    })
}

impl Compilation<'_, '_, '_> {
    fn run_isolated(&mut self, bodies: &[(&str, String)], passes: &[&str]) -> Result<String> {
        let mut steps = Vec::new();
        for &name in passes {
            let found = PIPELINE.iter().find_map(|stage| match *stage {
                Stage::Module(..) => None,
                Stage::EachFunction(steps) => Some((find_step(steps, name)?, false)),
                Stage::CalleesFirst(steps) => Some((find_step(steps, name)?, true)),
            });
            let (step, follows_abi) =
                found.ok_or_else(|| InputError::new(format!("'{name}' is no pass over the IR of one function")))?;
            if follows_abi && self.abi.is_none() {
                self.apply_abi()?;
            }
            steps.push(step);
        }
        let (options, module, mut printed) = (self.options, &self.module, String::new());
        for (name, body) in bodies {
            let Some((symbol, _)) = module.symbols.pairs().find(|(_, data)| data.name == *name) else {
                return Err(InputError::new(format!("the function '{name}' is not exported, so it was not read")));
            };
            let func = wavec_ir::parse(body, module)?;
            wavec_ir::verify(&func)?;
            let mut function = FunctionContext::before_abi(options, module, symbol, self.targets.of(symbol));
            if let Some(abi) = &self.abi {
                function = function.with_abi(abi, false);
            }
            let mut worker = Worker::default();
            worker.exchange(func, true);
            for &step in &steps {
                worker.run(std::slice::from_ref(step), &function, self.trace)?;
            }
            printed += &print_function(module, symbol, &worker.body.func);
        }
        Ok(printed)
    }
}
