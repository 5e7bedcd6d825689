//! What each pass makes of a small function. That results stay the same is tested on the emulator, in `wavec`.

mod calls;
mod loops;
mod memory;
mod values;

use wavec_ir::{Change, Function, Module, Op, Value, order, verify};
use wavec_isa::Target;
use wavec_opt::{Arrays, Body, Context, Optimizer, Settings};
use wavec_prepare::Preparer;

const PARAMETERS: &str = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) %any, i32 %n";

fn settings(processor: &str) -> Settings {
    Settings { target: Target::parse(processor).unwrap(), optimize: true, inline: true, contract_everywhere: false }
}

/// Runs every pass, with the verifier after each.
fn optimize(text: &str, settings: Settings) -> Module {
    let mut module = wavec_llvm::parse(text).unwrap();
    for item in module.bodies.iter_mut().flatten() {
        order(item);
    }
    wavec_opt::inline_module(&mut module, settings, |func, module, symbol| {
        *func = run(std::mem::take(func), &Context::new(module, symbol, settings), CANONICALIZE);
    });
    for symbol in module.symbols.ids() {
        let Some(func) = module.bodies[symbol].take() else { continue };
        let context = Context::new(&module, symbol, settings);
        let func = run(func, &context, &[CANONICALIZE, OPTIMIZE].concat());
        module.bodies[symbol] = Some(run(func, &Context { is_abi_applied: true, ..context }, PREPARE));
    }
    module
}

type Pass = fn(&mut Optimizer, &mut Preparer, &mut Body, &Context) -> Change;

const CANONICALIZE: &[Pass] = &[
    |opt, _, body, _| opt.promote(body, Arrays::StayInMemory),
    |opt, _, body, context| opt.simplify(body, context),
    |opt, _, body, _| opt.promote(body, Arrays::StayInMemory),
    |opt, _, body, context| opt.infer_spaces(body, context),
    |opt, _, body, _| opt.rotate_loops(body),
    |opt, _, body, context| opt.simplify(body, context),
];
const OPTIMIZE: &[Pass] = &[
    |opt, _, body, context| opt.unroll_loops(body, context),
    |opt, _, body, _| opt.promote(body, Arrays::BecomeVectors),
    |opt, _, body, context| opt.simplify(body, context),
    |opt, _, body, context| opt.annotate_accesses(body, context),
];
const PREPARE: &[Pass] = &[
    |_, prepare, body, _| prepare.group_guarded_loads(body),
    |_, prepare, body, context| prepare.contract(body, context),
    |_, prepare, body, _| prepare.resize_phis(body),
    |_, prepare, body, context| prepare.merge_accesses(body, context),
    |_, prepare, body, context| prepare.pair(body, context),
    |opt, prepare, body, context| prepare.rewrite_addresses(body, context, &mut opt.simplifier),
    |_, prepare, body, context| prepare.hoist(body, context),
    |_, prepare, body, _| prepare.sink(body),
    |_, prepare, body, context| prepare.reduce_strength(body, context),
];

fn run(func: Function, context: &Context, passes: &[Pass]) -> Function {
    let (mut optimizer, mut preparer) = (Optimizer::default(), Preparer::default());
    let mut body = Body { func, ..Body::default() };
    for pass in passes {
        let change = pass(&mut optimizer, &mut preparer, &mut body, context);
        body.analyses.invalidate(change);
        verify(&body.func).unwrap_or_else(|error| panic!("{error}\n{}", body.func));
    }
    body.func
}

fn body_of(module: &Module, name: &str) -> Option<Function> {
    module.bodies[module.symbols.ids().find(|&symbol| module.symbols[symbol].name == name).unwrap()].clone()
}

/// A kernel with `PARAMETERS` and `%tid`, which returns after `body`.
fn kernel_text(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k({PARAMETERS}) {{\nentry:\n%tid = call i32 @llvm.amdgcn.workitem.id.x()\n{body}\nret void\n}}"
    )
}

fn kernel_on(processor: &str, body: &str) -> Function {
    body_of(&optimize(&kernel_text(body), settings(processor)), "k").unwrap()
}

fn kernel(body: &str) -> Function {
    kernel_on("gfx1100", body)
}

fn all(func: &Function, op: Op) -> Vec<Value> {
    func.placed_values().filter(|&value| func.op(value) == op).collect()
}

#[track_caller]
fn assert_counts(func: &Function, expected: &[(Op, usize)]) {
    let found: Vec<_> = expected.iter().map(|&(op, _)| (op, all(func, op).len())).collect();
    assert_eq!(found, expected, "in\n{func}");
}

/// The constant that the only store writes.
#[track_caller]
fn stored_constant(func: &Function) -> Option<u64> {
    assert_counts(func, &[(Op::Store, 1)]);
    func.constant(func.arg(all(func, Op::Store)[0], 1))
}
