//! Chooses the calls to inline, callees first, so that each callee is simplified once and judged by what remains.
//!
//! All copying is charged to one budget that is linear in the module.

use wavec_base::{Components, IdVec};
use wavec_ir::{Denormals, Function, FunctionFlags, FunctionInfo, Linkage, Module, Op, Symbol, Value};

use super::reach::{references, roots};
use super::splice::inline_calls;
use crate::Settings;
use crate::cost::cost;

/// A callee of at most this cost is about as large as a call.
const TINY: u32 = 30;
/// A call spills, moves arguments and hides what the callee needs, so a callee that calls nothing itself is inlined
/// up to this cost, as long as all its copies come to no more than `MAX_GROWTH`.
const SMALL: u32 = 300;
const MAX_GROWTH: u32 = 1500;
/// The budget is this many times the module's instructions, and `BUDGET_FLOOR` more.
const BUDGET_FACTOR: usize = 8;
const BUDGET_FLOOR: usize = 50_000;

#[derive(Clone, Copy, Default)]
struct Callee {
    /// How often the module names it.
    uses: u32,
    /// Whether it is worth copying to every call. Set once it is simplified, if it may be inlined at all.
    is_cheap: Option<bool>,
}

/// `simplify` is given each function that has had calls inlined, or may be inlined itself.
pub fn run(module: &mut Module, settings: Settings, mut simplify: impl FnMut(&mut Function, &Module, Symbol)) {
    let has_calls = |body: &Function| body.insts.iter().any(|inst| inst.op == Op::Call);
    if !module.bodies.iter().flatten().any(has_calls) {
        return;
    }
    let mut callees: IdVec<Symbol, Callee> = IdVec::filled(module.symbols.len(), Callee::default());
    let named: IdVec<Symbol, Vec<Symbol>> =
        module.bodies.iter().map(|body| body.iter().flat_map(references).collect()).collect();
    for &symbol in named.iter().flatten() {
        callees[symbol].uses += 1;
    }
    let is_named: IdVec<Symbol, bool> = callees.iter().map(|callee| callee.uses > 0).collect();
    for symbol in roots(module) {
        callees[symbol].uses += 1;
    }
    let size: usize = module.bodies.iter().flatten().map(|body| body.insts.len()).sum();
    let mut budget = BUDGET_FACTOR * size + BUDGET_FLOOR;

    let components = Components::new(named.len(), |node| named[Symbol::new(node)].iter().map(|it| it.index()));
    for component in components.iter() {
        for caller in component.iter().map(|&node| Symbol::new(node)) {
            let Some(mut func) = module.bodies[caller].take() else { continue };
            let length = func.insts.len();
            if named[caller].iter().any(|&symbol| callees[symbol].is_cheap.is_some()) {
                inline_calls(&mut func, module, |func, call| {
                    let callee = direct_callee(module, caller, func, call)?;
                    let Callee { uses, is_cheap: Some(is_cheap) } = callees[callee] else { return None };
                    let body = module.bodies[callee].as_ref()?;
                    let is_forced = info(module, callee).attributes.flags.contains(FunctionFlags::ALWAYS_INLINE);
                    if !is_forced && !is_cheap && uses > 1 {
                        return None;
                    }
                    budget = budget.checked_sub(body.insts.len())?;
                    for symbol in references(body) {
                        callees[symbol].uses += u32::from(uses > 1);
                    }
                    Some(callee)
                });
            }
            let is_recursive = component.len() > 1 || named[caller].contains(&caller);
            let is_candidate = is_named[caller] && !is_recursive && may_be_inlined(module, caller, settings);
            if is_candidate || func.insts.len() > length {
                simplify(&mut func, module, caller);
            }
            if is_candidate {
                let pins_frame = |value: Value| {
                    matches!(func.op(value), Op::DynamicAlloca | Op::StackSave | Op::StackRestore)
                        || func[value].flags.contains(wavec_ir::Flags::MUST_TAIL)
                };
                if !func.placed_values().any(pins_frame) {
                    callees[caller].is_cheap = Some(is_cheap(&func, callees[caller].uses));
                }
            }
            module.bodies[caller] = Some(func);
        }
    }
}

fn is_cheap(func: &Function, uses: u32) -> bool {
    let cost = func.placed_values().fold(0, |sum, value| cost(func, value).saturating_add(sum));
    let is_leaf = || func.placed_values().all(|value| func.op(value) != Op::Call);
    cost <= TINY || (cost <= SMALL && cost.saturating_mul(uses) <= MAX_GROWTH && is_leaf())
}

fn info(module: &Module, symbol: Symbol) -> &FunctionInfo {
    module.symbols[symbol].function().expect("only functions have bodies")
}

fn may_be_inlined(module: &Module, symbol: Symbol, settings: Settings) -> bool {
    let FunctionInfo { signature, attributes } = info(module, symbol);
    // clang marks every function `noinline optnone` at -O0, so the pair says nothing about the function.
    let is_forbidden =
        attributes.flags & (FunctionFlags::NO_INLINE | FunctionFlags::OPT_NONE) == FunctionFlags::NO_INLINE;
    let is_wanted = attributes.flags.contains(FunctionFlags::ALWAYS_INLINE) || (settings.optimize && settings.inline);
    is_wanted
        && !is_forbidden
        && module.symbols[symbol].linkage != Linkage::Weak
        && !module.signatures[*signature].convention.is_entry()
}

/// The function that a call names, if its body would mean the same in the caller.
fn direct_callee(module: &Module, caller: Symbol, func: &Function, call: Value) -> Option<Symbol> {
    let callee = Some(&func[func.arg(call, 0)]).filter(|inst| inst.op == Op::Symbol)?.symbol();
    let (outer, inner) = (&info(module, caller).attributes, module.symbols[callee].function()?);
    let [called, declared] = [func[call].signature(), inner.signature].map(|id| &module.signatures[id]);
    let agrees = |outer: Denormals, inner: Denormals| inner == outer || inner.dynamic;
    let fits = called.parts == declared.parts
        && called.result_parts == declared.result_parts
        && agrees(outer.f32_denormals, inner.attributes.f32_denormals)
        && agrees(outer.other_denormals, inner.attributes.other_denormals);
    fits.then_some(callee)
}
