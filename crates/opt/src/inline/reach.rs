//! Which functions refer to which, and which are needed at all. Linear.

use wavec_base::IdVec;
use wavec_ir::{Function, Module, Op, Symbol};

/// The symbols that a body names, once for each operand.
pub fn references(func: &Function) -> impl Iterator<Item = Symbol> {
    let names_any = func.insts.iter().any(|inst| inst.op == Op::Symbol);
    let args = func.placed_values().take_while(move |_| names_any).flat_map(|value| func.args(value));
    args.filter(|&&arg| func.op(arg) == Op::Symbol).map(|&arg| func[arg].symbol())
}

/// The symbols that are needed whatever the bodies say: those exported, and those whose address is in a variable.
pub fn roots(module: &Module) -> impl Iterator<Item = Symbol> {
    let inits = module.symbols.iter().filter_map(|data| data.variable()?.init.as_ref());
    let exported = module.symbols.ids().filter(|&symbol| module.symbols[symbol].is_exported());
    exported.chain(inits.flat_map(|init| &init.pointers).map(|pointer| pointer.symbol))
}

pub fn drop_unreached(module: &mut Module) {
    if module.bodies.pairs().all(|(symbol, body)| body.is_none() || module.symbols[symbol].is_exported()) {
        return;
    }
    let mut reached = IdVec::filled(module.symbols.len(), false);
    let mut pending: Vec<Symbol> = roots(module).collect();
    while let Some(symbol) = pending.pop() {
        if !std::mem::replace(&mut reached[symbol], true) {
            pending.extend(module.bodies[symbol].iter().flat_map(references));
        }
    }
    for symbol in reached.ids().filter(|&symbol| !reached[symbol]) {
        module.bodies[symbol] = None;
    }
}
