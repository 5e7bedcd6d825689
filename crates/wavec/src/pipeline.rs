//! The passes, in order.

use std::cmp::Reverse;

use wavec_abi::{ModuleAbi, Platform, Role, Targets};
use wavec_base::Result;
use wavec_postra::{Emitter, Request};
use wavec_ir::{self as ir, Function, Module, Symbol};
use wavec_isa::Target;
use wavec_prepare::Legalizer;
use wavec_llvm::Reader;
use wavec_regalloc::Allocator;
use wavec_mir as mir;
use wavec_opt::Optimizer;
use wavec_isel::{Selector, Subject};

use crate::abi::{self, Description};
use crate::input::{self, Input};
use crate::object::{self, Compiled, Finished};
use crate::trace::Trace;
use crate::{Error, Options, Source, Warning, ignored, threads};

/// Every name that is given to [`Trace::passed`], in order.
pub(crate) fn passes() -> impl Iterator<Item = &'static str> {
    let own: [&[&str]; 6] = [
        &["read"],
        wavec_opt::PASSES_BEFORE_ABI,
        &["abi"],
        wavec_opt::PASSES_AFTER_ABI,
        &["legalize", "uniformity", "select"],
        &wavec_regalloc::PASSES,
    ];
    own.into_iter()
        .flatten()
        .copied()
        .chain(wavec_postra::PASSES.iter().map(|&(name, _)| name))
        .chain(["encode", "object"])
}

/// The buffers that passes keep from one function and module to the next.
#[derive(Default)]
pub(crate) struct Pipeline {
    /// One for each thread.
    workers: Vec<Worker>,
}

#[derive(Default)]
struct Worker {
    optimizer: Optimizer,
    legalizer: Legalizer,
    selector: Selector,
    allocator: Allocator,
    emitter: Emitter,
    mir: mir::Function,
    code: mir::Code,
}

/// What the passes over one function only read.
#[derive(Clone, Copy)]
struct Context<'a> {
    options: &'a Options,
    module: &'a Module,
}

/// After a function with more instructions than this, each stage frees its buffers before the next fills its own.
const MOST_INSTRUCTIONS_KEPT: usize = 50_000;

fn free_if<Buffers: Default>(is_huge: bool, buffers: &mut Buffers) {
    if is_huge {
        *buffers = Buffers::default();
    }
}

/// The output, and its description if that was asked for.
type Products = (Vec<u8>, Option<Description>);

impl Pipeline {
    pub fn run(
        &mut self,
        sources: &[Source],
        options: &Options,
        trace: &mut Trace,
    ) -> Result<(Products, Vec<Warning>), Error> {
        input::with_module(sources, options, |input, reader, warnings| {
            self.compile(input, reader, warnings, options, trace)
        })
    }

    fn compile(
        &mut self,
        input: Input,
        reader: &mut Reader,
        warnings: &mut Vec<wavec_base::Error>,
        options: &Options,
        trace: &mut Trace,
    ) -> Result<Products> {
        let Input { mut module, platform, targets } = input;
        module.bodies.iter_mut().flatten().for_each(ir::order);
        if options.split_fmuladd {
            module.bodies.iter_mut().flatten().for_each(wavec_opt::split_multiply_adds);
        }
        passed_module(trace, "read", options, &module);
        if let Some(watcher) = trace.watcher {
            watcher.read(&module, platform, targets.module);
        }
        wavec_abi::check_module(&module, platform)?;
        assert!(!options.stress.panic, "the stress switch asks for a panic");

        wavec_prepare::check_growth(&module, reader.expansion_left())?;
        self.optimize(&mut module, &targets, options, trace)?;
        // Inlining and unrolling may have copied wide operations many times.
        wavec_prepare::check_growth(&module, reader.expansion_left())?;
        let mut abi = lower_abi(&mut module, platform, &targets, options)?;
        passed_module(trace, "abi", options, &module);
        if let Some(watcher) = trace.watcher {
            watcher.lowered(&module, &abi);
        }

        let bodies = take_bodies(&mut module);
        let context = Context { options, module: &module };
        let compiled = self.compile_callees_first(context, &mut abi, bodies, reader.has_lines(), trace)?;

        let usage = wavec_abi::total_usage(&module, &abi, compiled.iter().map(|each| (each.symbol, each.resources)))?;
        let finished =
            Finished { module: &module, abi: &abi, target: targets.module, functions: &compiled, usage: &usage };
        warnings.extend(ignored::register_limits(&finished));
        let bytes = object::write(&finished, options.output, reader, threads::for_light_work(options, compiled.len()))?;
        let description = options.describe.then(|| abi::describe(&finished)).transpose()?;
        trace.passed("object", String::new);
        Ok((bytes, description))
    }

    /// Compiles in rounds, so that a caller knows which registers its callees leave alone.
    fn compile_callees_first(
        &mut self,
        context: Context,
        abi: &mut ModuleAbi,
        mut bodies: Vec<(Symbol, Function)>,
        lines: bool,
        trace: &mut Trace,
    ) -> Result<Vec<Compiled>> {
        let heights = abi.call_heights();
        bodies.sort_by_key(|&(symbol, _)| Reverse(heights[symbol]));
        let mut compiled = Vec::with_capacity(bodies.len());
        while let Some(&(lowest, _)) = bodies.last() {
            let round = bodies.split_off(bodies.partition_point(|&(symbol, _)| heights[symbol] > heights[lowest]));
            let workers = self.workers_for(&round, context.options);
            let done = threads::map(workers, trace, round, |worker, trace, (symbol, func)| {
                let compiled = worker.compile(context, abi, symbol, func, lines, trace);
                compiled.map_err(|error| error.or_at(context.module.symbols[symbol].pos))
            })?;
            done.iter().for_each(|each| abi.record_footprint(each.symbol, each.resources));
            compiled.extend(done);
        }
        compiled.sort_by_key(|each| each.symbol);
        Ok(compiled)
    }

    /// Inlines, and simplifies each function that is left.
    fn optimize(&mut self, module: &mut Module, targets: &Targets, options: &Options, trace: &mut Trace) -> Result<()> {
        let optimizer = &mut self.workers_for(&[], options)[0].optimizer;
        let settings = optimizer_settings(options, targets.module);
        optimizer
            .module(module, settings, &mut |name, symbol, func| passed_ir(trace, name, options, &[], symbol, func));
        trace.passed("inline", String::new);

        let bodies = take_bodies(module);
        let context = Context { options, module };
        let bodies =
            threads::map(self.workers_for(&bodies, options), trace, bodies, |worker, trace, (symbol, mut func)| {
                let settings = optimizer_settings(options, targets.of(symbol));
                worker.optimizer.before_abi(&mut func, module, symbol, settings, &mut context.observer(trace, symbol));
                Ok((symbol, func))
            })?;
        bodies.into_iter().for_each(|(symbol, func)| module.bodies[symbol] = Some(func));
        Ok(())
    }

    fn workers_for(&mut self, bodies: &[(Symbol, Function)], options: &Options) -> &mut [Worker] {
        let count = threads::for_compiling(options, bodies.iter().map(|(_, func)| func.insts.len()));
        self.workers.resize_with(self.workers.len().max(count), Worker::default);
        &mut self.workers[..count]
    }
}

impl Worker {
    /// Takes one function from the ABI's pass to machine code.
    fn compile(
        &mut self,
        context: Context,
        abi: &ModuleAbi,
        symbol: Symbol,
        mut func: Function,
        lines: bool,
        trace: &mut Trace,
    ) -> Result<Compiled> {
        let (Context { options, module }, function) = (context, abi.function(symbol));
        let (target, stress) = (function.target, options.stress);
        let attributes = &module.symbols[symbol].function().expect("only functions have bodies").attributes;

        let settings = optimizer_settings(options, target);
        self.optimizer.after_abi(&mut func, module, symbol, settings, &mut context.observer(trace, symbol));
        let is_huge = func.insts.len() > MOST_INSTRUCTIONS_KEPT;
        free_if(is_huge, &mut self.optimizer);
        self.legalizer.apply(&mut func, target, attributes)?;
        free_if(is_huge, &mut self.legalizer);
        context.observer(trace, symbol)("legalize", &func);

        let subject = Subject { module, abi, symbol, target, all_branches_diverge: stress.all_divergent };
        self.selector.analyze(subject, &mut func);
        context.observer(trace, symbol)("uniformity", &func);
        self.selector.select(subject, &func, &mut self.mir)?;
        free_if(is_huge, &mut self.selector);
        drop(func);
        trace.passed("select", || self.mir.to_string());

        let settings = wavec_regalloc::Settings { target, optimize: options.optimize, verify: stress.verify };
        let mut observer = |name, shown: &dyn std::fmt::Display| trace.passed(name, || shown.to_string());
        self.allocator.run(settings, &mut self.mir, &mut self.code, &mut observer)?;
        free_if(is_huge, &mut self.allocator);
        free_if(is_huge, &mut self.mir);

        self.code.stays_in_module = abi.platform.closed;
        self.code.is_compute = match &function.role {
            Role::Kernel { .. } => true,
            Role::Shader(inputs) => inputs.stage == ir::Stage::Compute,
            Role::Callable => false,
        };
        for &(name, pass) in wavec_postra::PASSES {
            pass(&mut self.emitter, &mut self.code, target);
            trace.passed(name, || wavec_postra::print(&self.code, target));
        }
        let preload_loads = match function.role {
            Role::Kernel { inputs, .. } => wavec_abi::preload_loads(target, inputs),
            Role::Shader(_) | Role::Callable => Vec::new(),
        };
        let request = Request { preload_loads: &preload_loads, short_branches: stress.short_branches, lines };
        let emitted = self.emitter.encode(&self.code, target, &request)?;
        trace.passed("encode", String::new);
        Ok(Compiled { symbol, resources: mir::Resources { sgprs: emitted.sgprs, ..self.code.resources }, emitted })
    }
}

fn optimizer_settings(options: &Options, target: Target) -> wavec_opt::Settings {
    let inline = options.optimize && !options.stress.no_inlining;
    wavec_opt::Settings { target, optimize: options.optimize, inline, contract_everywhere: options.fp_contract }
}

fn lower_abi(module: &mut Module, platform: Platform, targets: &Targets, options: &Options) -> Result<ModuleAbi> {
    let threads = threads::for_light_work(options, module.bodies.iter().flatten().count());
    let mut abi = wavec_abi::lower_module(module, platform, targets, threads)?;
    for function in abi.functions.iter_mut().flatten() {
        function.limit_registers(options.stress.max_sgprs, options.stress.max_vgprs);
    }
    Ok(abi)
}

/// The largest come first, so that buffers grow once and threads end together.
fn take_bodies(module: &mut Module) -> Vec<(Symbol, Function)> {
    let mut bodies: Vec<_> =
        module.bodies.ids().filter_map(|symbol| Some((symbol, module.bodies[symbol].take()?))).collect();
    bodies.sort_by_key(|(_, func)| Reverse(func.insts.len().max(1).ilog2()));
    bodies
}

impl<'a> Context<'a> {
    fn observer(self, trace: &'a mut Trace<'_>, symbol: Symbol) -> impl FnMut(&'static str, &Function) {
        move |name, func| passed_ir(trace, name, self.options, &self.module.symbols, symbol, func)
    }
}

fn passed_ir(
    trace: &mut Trace,
    name: &'static str,
    options: &Options,
    symbols: &[ir::SymbolData],
    symbol: Symbol,
    func: &Function,
) {
    trace.passed(name, || ir::print(func, symbols));
    verify(trace, name, options, func);
    if let Some(watcher) = trace.watcher {
        watcher.changed(name, symbol, func);
    }
}

fn passed_module(trace: &mut Trace, name: &'static str, options: &Options, module: &Module) {
    let bodies =
        || module.symbols.iter().zip(module.bodies.iter()).filter_map(|(data, body)| Some((data, body.as_ref()?)));
    trace.passed(name, || {
        bodies().map(|(data, func)| format!("@{}:\n{}", data.name, ir::print(func, &module.symbols))).collect()
    });
    bodies().for_each(|(_, func)| verify(trace, name, options, func));
}

fn verify(trace: &mut Trace, pass: &str, options: &Options, func: &Function) {
    if options.stress.verify {
        if let Err(fault) = ir::verify(func) {
            panic!("after {pass}: {fault}");
        }
        trace.restart();
    }
}
