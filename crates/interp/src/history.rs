//! Runs a launch on what each pass left, to find the first pass that changes its answer.

use std::fmt;

use wavec_abi::{ModuleAbi, Platform};
use wavec_ir::{Block, Function, Module, Symbol, Value};

use crate::{Byte, Launch, Outcome, Program, Schedule, Stop, Waves};

/// What one run of a pass left.
#[derive(Clone, Debug)]
pub enum Change {
    Function(Symbol, Function),
    /// The ABI's pass rewrites all functions at once.
    Abi(Box<(Module, ModuleAbi)>),
}

/// A module as it was read, and what each pass made of it.
#[derive(Clone, Debug)]
pub struct History {
    pub module: Module,
    pub platform: Platform,
    pub waves: Waves,
    pub changes: Vec<(&'static str, Change)>,
}

/// How far a launch was checked.
#[derive(Clone, Debug)]
pub struct Agreement {
    /// What the module gives as it was read. Bytes that depend on the schedule are marked approximate.
    pub outcome: Outcome,
    /// How many runs of passes were followed by the same answer.
    pub checked: usize,
    /// The first pass after which the interpreter could not run the launch, and why.
    pub unchecked: Option<(&'static str, Stop)>,
}

#[derive(Clone, Debug)]
pub enum Failure {
    /// The module as it was read gives no answer to compare with.
    NoAnswer(Stop),
    Changed {
        pass: &'static str,
        function: Option<String>,
        difference: String,
    },
}

impl History {
    fn run(
        &self,
        module: &Module,
        abi: Option<&ModuleAbi>,
        launch: &Launch,
        schedule: Schedule,
    ) -> Result<Outcome, Stop> {
        Program { module, abi, platform: self.platform, waves: self.waves }.run(launch, schedule)
    }

    pub fn check(&self, launch: &Launch) -> Result<Agreement, Failure> {
        let first = |schedule| self.run(&self.module, None, launch, schedule).map_err(Failure::NoAnswer);
        let (mut outcome, other) = (first(Schedule::Forward)?, first(Schedule::Backward)?);
        for (byte, other) in outcome.buffers.iter_mut().flatten().zip(other.buffers.iter().flatten()) {
            byte.approximate |= !byte.allows(*other) || other.approximate;
        }
        let (mut module, mut abi, mut reached) = (self.module.clone(), None, outcome.reached.clone());
        let (mut checked, mut unchecked) = (0, None);
        for &(pass, ref change) in &self.changes {
            let function = match change {
                Change::Abi(lowered) => {
                    (module, abi) = (lowered.0.clone(), Some(&lowered.1));
                    None
                }
                Change::Function(symbol, func) => {
                    let old = module.bodies[*symbol].replace(func.clone());
                    if !reached.contains(symbol) || old.is_some_and(|old| is_same(&old, func)) {
                        continue;
                    }
                    Some(module.symbols[*symbol].name.clone())
                }
            };
            let found = match self.run(&module, abi, launch, Schedule::Forward) {
                Ok(actual) => {
                    reached.clone_from(&actual.reached);
                    outcome.difference(&actual.buffers)
                }
                Err(Stop::Undefined(cause)) => Some(cause),
                Err(stop) => {
                    unchecked = Some((pass, stop));
                    break;
                }
            };
            if let Some(difference) = found {
                return Err(Failure::Changed { pass, function, difference });
            }
            checked += 1;
        }
        Ok(Agreement { outcome, checked, unchecked })
    }
}

fn is_same(old: &Function, new: &Function) -> bool {
    let same_value = |value: Value| {
        let (a, b) = (&old[value], &new[value]);
        (a.op, a.ty, a.payload(), a.flags) == (b.op, b.ty, b.payload(), b.flags) && old.args(value) == new.args(value)
    };
    let same_block = |block: Block| {
        let (a, b) = (&old[block], &new[block]);
        (&a.phis, &a.insts, &a.preds, &a.succs) == (&b.phis, &b.insts, &b.preds, &b.succs)
    };
    (old.insts.len(), old.blocks.len()) == (new.insts.len(), new.blocks.len())
        && old.insts.ids().all(same_value)
        && old.blocks.ids().all(same_block)
}

impl Outcome {
    /// Describes the first byte of `buffers` that this outcome does not allow.
    pub fn difference(&self, buffers: &[Vec<Byte>]) -> Option<String> {
        let doubt =
            if self.took_open_path { "; but the path taken depends on undefined bits or on rounding" } else { "" };
        let show = |byte: Byte| if byte.poison != 0 { "poison".into() } else { format!("{:#04x}", byte.value) };
        self.buffers.iter().zip(buffers).enumerate().find_map(|(index, (old, new))| {
            let at = old.iter().zip(new).position(|(old, &new)| !old.allows(new))?;
            Some(format!("byte {at} of argument {index} was {}, and is {}{doubt}", show(old[at]), show(new[at])))
        })
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = || self.outcome.buffers.iter().flatten();
        let (open, all) = (bytes().filter(|byte| !byte.is_exact()).count(), bytes().count());
        write!(
            f,
            "the answer is the same after {} passes; the IR leaves {open} of its {all} bytes open",
            self.checked
        )?;
        self.unchecked.iter().try_for_each(|(pass, stop)| write!(f, "; from `{pass}` on it is unchecked: {stop}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::NoAnswer(stop) => write!(f, "the input gives no answer: {stop}"),
            Failure::Changed { pass, function, difference } => {
                let place = function.as_ref().map(|name| format!(" in '{name}'")).unwrap_or_default();
                write!(f, "`{pass}`{place} changes the answer: {difference}")
            }
        }
    }
}

impl std::error::Error for Failure {}
