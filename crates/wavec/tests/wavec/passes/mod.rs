//! What each pass makes of a small function. That results stay the same is tested on the emulator, in `wavec`.

mod calls;
mod loops;
mod memory;
mod values;

use wavec_ir::{Function, Module, Op, Value, order, verify};
use wavec_isa::Target;
use wavec_opt::{Optimizer, Settings};

const PARAMETERS: &str = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) %any, i32 %n";

fn settings(processor: &str) -> Settings {
    Settings { target: Target::parse(processor).unwrap(), optimize: true, inline: true, contract_everywhere: false }
}

/// Runs every pass, with the verifier after each.
fn optimize(text: &str, settings: Settings) -> Module {
    let mut module = wavec_llvm::parse(text).unwrap();
    module.bodies.iter_mut().flatten().for_each(order);
    let mut optimizer = Optimizer::default();
    let check =
        &mut |pass, func: &Function| verify(func).unwrap_or_else(|error| panic!("after {pass}: {error}\n{func}"));
    optimizer.module(&mut module, settings, &mut |pass, _, func| check(pass, func));
    for symbol in module.symbols.ids() {
        let Some(mut func) = module.bodies[symbol].take() else { continue };
        optimizer.before_abi(&mut func, &module, symbol, settings, check);
        optimizer.after_abi(&mut func, &module, symbol, settings, check);
        module.bodies[symbol] = Some(func);
    }
    module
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
