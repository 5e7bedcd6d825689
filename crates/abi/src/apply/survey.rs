//! What one function uses, as far as the ABI cares. One walk over its instructions.

use wavec_base::{BitSet, Result, bail};
use wavec_ir::{Block, Convention, Function, Input, Intrinsic, Module, Op, Os, Space, Symbol, Traits, Type, Value};

use super::edit::PRIVATE_POINTER;
use super::graph::convention_of;
use crate::{Callee, Platform, Special, Specials};

#[derive(Default)]
pub(super) struct Survey {
    /// The `Param`s, `Input`s and `Symbol`s that have users.
    pub floating: Vec<Value>,
    /// The blocks that hold something to rewrite.
    pub sites: Vec<Block>,
    /// Loads that may be of a kernel's hidden arguments, or of the dispatch packet.
    pub input_loads: Vec<Value>,
    pub inputs: Specials,
    /// Sorted, and each listed once.
    pub callees: Vec<Callee>,
    /// Functions that are used other than by calling them.
    pub addresses_taken: Vec<Symbol>,
    pub lds: Vec<Symbol>,
    pub has_dynamic_alloca: bool,
}

/// The function that a call names, if it is direct.
pub(super) fn direct_callee(module: &Module, func: &Function, call: Value) -> Option<Symbol> {
    let callee = &func[func.arg(call, 0)];
    (callee.op == Op::Symbol).then(|| callee.symbol()).filter(|&symbol| module.symbols[symbol].function().is_some())
}

/// A pointer as a special input and a constant.
pub(super) fn input_and_offset(func: &Function, pointer: Value) -> Option<(Value, u32)> {
    let (base, offset) = func.with_constant(pointer, Op::PtrAdd).unwrap_or((pointer, 0));
    (func.op(base) == Op::Input && offset < 1 << 24).then_some((base, offset as u32))
}

/// Where an intrinsic reads the header that opens the kernarg segment when there is no OS.
pub(super) fn header_offset(intrinsic: Intrinsic) -> Option<u32> {
    use Intrinsic::*;
    let header = [
        GroupCountX,
        GroupCountY,
        GroupCountZ,
        GlobalSizeX,
        GlobalSizeY,
        GlobalSizeZ,
        LocalSizeX,
        LocalSizeY,
        LocalSizeZ,
    ];
    header.iter().position(|&each| each == intrinsic).map(|index| 4 * index as u32)
}

impl Survey {
    pub fn new(module: &Module, func: &Function, binds_here: impl Fn(Symbol) -> bool, used: &mut BitSet) -> Survey {
        let mut survey = Survey::default();
        used.reset(func.insts.len());
        for block in func.blocks.ids() {
            let mut is_site = false;
            for value in func.values_in(block) {
                let (inst, mut args) = (&func[value], func.args(value));
                match inst.op {
                    Op::Call => {
                        is_site = true;
                        let direct = direct_callee(module, func, value);
                        args = &args[usize::from(direct.is_some())..];
                        survey.callees.push(match direct {
                            Some(symbol) if binds_here(symbol) => Callee::Known(symbol),
                            Some(symbol) => Callee::External(symbol),
                            None => Callee::Indirect,
                        });
                    }
                    Op::Return => is_site |= !args.is_empty(),
                    Op::DynamicAlloca | Op::StackRestore => (is_site, survey.has_dynamic_alloca) = (true, true),
                    Op::Load if inst.access().is_simple() && input_and_offset(func, args[0]).is_some() => {
                        is_site = true;
                        survey.input_loads.push(value);
                    }
                    Op::Intrinsic if header_offset(inst.intrinsic()).is_some() => {
                        is_site = true;
                        survey.inputs.set(Special::KernargPtr, true);
                    }
                    Op::Intrinsic => is_site |= inst.intrinsic() == Intrinsic::StaticLdsSize,
                    Op::SpaceCast if func.ty(args[0]).element() == PRIVATE_POINTER => {
                        survey.inputs.set(Special::FlatScratchInit, true);
                    }
                    _ => {}
                }
                for arg in args {
                    used.insert(arg.index());
                }
            }
            if is_site {
                survey.sites.push(block);
            }
        }
        for value in used.iter().map(Value::new) {
            let inst = &func[value];
            if inst.op.traits().contains(Traits::FLOATING) && !matches!(inst.op, Op::Const | Op::Undef) {
                survey.note_floating(module, func, value);
            }
        }
        survey.callees.sort_unstable();
        survey.callees.dedup();
        survey
    }

    fn note_floating(&mut self, module: &Module, func: &Function, value: Value) {
        self.floating.push(value);
        let inst = &func[value];
        match inst.op {
            Op::Input => self.inputs |= Specials::of(Special::read_by(inst.input())),
            Op::Symbol => match module.symbols[inst.symbol()].variable() {
                Some(variable) if variable.space == Space::LOCAL => self.lds.push(inst.symbol()),
                Some(_) => {}
                None => self.addresses_taken.push(inst.symbol()),
            },
            _ => {}
        }
    }
}

/// Refuses what the OS or a convention rules out. It runs before inlining can hide where a fault lies.
pub fn check_module(module: &Module, platform: Platform) -> Result<()> {
    let convention_of = |symbol| convention_of(module, symbol);
    for (symbol, func) in module.bodies.pairs().filter_map(|(symbol, body)| Some((symbol, body.as_ref()?))) {
        let (data, convention) = (&module.symbols[symbol], convention_of(symbol).expect("only functions have bodies"));
        let is_shader = matches!(convention, Convention::Shader(_));
        if platform.os == Os::Hsa && (is_shader || convention == Convention::Gfx) {
            bail!(data.pos, "unsupported non-compute shaders with HSA: '{}' needs the mesa3d triple", data.name);
        }
        let signature = &module.signatures[data.function().expect("only functions have bodies").signature];
        if convention == Convention::Kernel && !signature.result_parts.is_empty() {
            bail!(data.pos, "the kernel '{}' cannot return a value", data.name);
        }
        let has_hsa_inputs = platform.os == Os::Hsa || platform.os == Os::Mesa && !is_shader;
        for (value, inst) in
            func.insts.pairs().filter(|(_, inst)| matches!(inst.op, Op::Input | Op::Call | Op::Intrinsic))
        {
            let is_used = || func.placed_values().any(|user| func.args(user).contains(&value));
            if inst.op == Op::Intrinsic {
                if platform.os == Os::Hsa && header_offset(inst.intrinsic()).is_some() {
                    bail!(inst.pos, "non-hsa intrinsic with hsa target: llvm.{}", inst.intrinsic().name());
                }
                continue;
            } else if inst.op == Op::Call {
                if module.signatures[inst.signature()].convention.is_entry() {
                    bail!(inst.pos, "a call cannot have the convention of an entry point");
                } else if func.ty(func.arg(value, 0)).bits() != Type::I64.bits() {
                    bail!(inst.pos, "a call needs a 64-bit pointer to its callee");
                }
                continue;
            }
            let (fault, name) = match inst.input() {
                Input::ImplicitBufferPtr if has_hsa_inputs => ("non-hsa intrinsic with hsa target", "implicit.buffer"),
                Input::ImplicitBufferPtr if platform.os == Os::None || !is_shader => {
                    ("intrinsic that only a mesa3d shader has", "implicit.buffer")
                }
                Input::DispatchPtr if !has_hsa_inputs => ("unsupported hsa intrinsic without hsa target", "dispatch"),
                Input::QueuePtr if !has_hsa_inputs => ("unsupported hsa intrinsic without hsa target", "queue"),
                _ => continue,
            };
            if is_used() {
                return Err(wavec_base::Error::at(inst.pos, format!("{fault}: llvm.amdgcn.{name}.ptr")).or_at(data.pos));
            }
        }
    }
    Ok(())
}
