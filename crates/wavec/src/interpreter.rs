//! Records what each pass leaves, for the reference interpreter. It is no part of the stable interface.

use std::sync::Mutex;

use wavec_abi::{ModuleAbi, Platform};
pub use wavec_interp::{Argument, Byte, History, Launch, Outcome};
use wavec_interp::{Change, Waves};
use wavec_ir::{Function, Module, Symbol};
use wavec_isa::{Generation, Target};

use crate::driver::Driver;
use crate::trace::{Trace, Watcher};
use crate::{Error, Options, Source};

#[derive(Default)]
struct Recorder(Mutex<Option<History>>);

impl Recorder {
    fn push(&self, pass: &'static str, change: Change) {
        let mut history = self.0.lock().expect("no thread has panicked");
        history.as_mut().expect("reading comes first").changes.push((pass, change));
    }
}

impl Watcher for Recorder {
    fn read(&self, module: &Module, platform: Platform, target: Target) {
        let permutes_within_halves = matches!(target.generation(), Generation::Gfx10 | Generation::Gfx11);
        let waves = Waves { size: target.wave_size(), permutes_within_halves };
        let history = History { module: module.clone(), platform, waves, changes: Vec::new() };
        *self.0.lock().expect("no thread has panicked") = Some(history);
    }

    fn changed(&self, pass: &'static str, symbol: Symbol, func: &Function) {
        self.push(pass, Change::Function(symbol, func.clone()));
    }

    fn lowered(&self, module: &Module, abi: &ModuleAbi) {
        self.push("abi", Change::Abi(Box::new((module.clone(), abi.clone()))));
    }
}

/// Compiles the sources, and keeps the IR after each pass.
pub fn record(sources: &[Source], options: &Options) -> Result<History, Error> {
    if options.fp_contract {
        return Err(Error::options("the interpreter has no model of contraction that the IR's flags do not allow"));
    }
    let (recorder, options) = (Recorder::default(), Options { threads: 1, ..options.clone() });
    let mut trace = Trace::new(&options);
    trace.watcher = Some(&recorder);
    Driver::default().run(sources, &options, &mut trace)?;
    Ok(recorder.0.into_inner().expect("no thread has panicked").expect("the module was read"))
}
