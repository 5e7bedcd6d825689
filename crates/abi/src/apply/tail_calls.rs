//! Turns tail calls into jumps.
//!
//! A wave leaves a function once, and its caller expects back the lanes that it called with. So a tail call is a jump
//! only if every lane that entered the function makes it, to one callee. Where that is not certain, the code tests it,
//! and otherwise makes an ordinary call. Such a call has fewer lanes than its caller, so a chain of tail calls of any
//! length nests fewer frames than a wave has lanes.
//!
//! The function keeps one kind of exit: a return is a jump to the return address, with the results for arguments.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavec_base::{Result, bail};
use wavec_ir::{
    Access, Block, Build, Flags, Function, Input, Inst, IntPredicate, Intrinsic, Op, ParamFlags, Space, Type, Value,
};
use wavec_isa::Reg;

use super::body::FunctionRewriter;
use super::calls::{Argument, EXTENSIONS, Operands, arguments};
use super::edit::PRIVATE_POINTER;
use super::summary::direct_callee;
use crate::convention::{STACK_ALIGN, STACK_SLOT_BYTES};
use crate::{Location, Role, preserved_registers};

/// How many blocks with nothing but phis may lie between a tail call and its `Return`.
const MAX_JOINS: usize = 8;
/// How many instructions may lie between a callee's address and what makes it uniform.
const MAX_ADDRESS_DEPTH: u32 = 4;

/// What each `Return` that stands for a tail call jumps with.
pub(super) type Jumps = FxHashMap<Value, Operands>;

/// The call at the end of a block, if all that follows is a return of its results.
fn call_in_tail_position(func: &Function, mut block: Block) -> Option<Value> {
    let (_, body) = func[block].insts.split_last()?;
    let call = *body.iter().rfind(|&&value| func.op(value) != Op::Result).filter(|&&it| func.op(it) == Op::Call)?;
    let mut edges = Vec::new();
    while let [next] = func[block].succs[..] {
        if func[next].insts.len() > 1 || edges.len() == MAX_JOINS {
            return None;
        }
        edges.push((next, func.pred_index(next, block)));
        block = next;
    }
    let is_result = |(&returned, index): (&Value, usize)| {
        let through = |value, &(join, edge): &(Block, usize)| {
            if func[join].phis.contains(&value) { func.arg(value, edge) } else { value }
        };
        let value = edges.iter().rev().fold(returned, through);
        func.op(value) == Op::Undef
            || ((func.op(value), func.args(value)) == (Op::Result, &[call]) && func[value].result_index() == index)
    };
    let exit = func.terminator(block);
    (func.op(exit) == Op::Return && func.args(exit).iter().zip(0..).all(is_result)).then_some(call)
}

fn returns(func: &Function) -> Vec<Block> {
    func.blocks.ids().filter(|&block| func.op(func.terminator(block)) == Op::Return).collect()
}

impl<'a> FunctionRewriter<'a> {
    /// Leaves `TAIL` only on the calls that are to be jumps, each right before a `Return`. Returns the blocks that it
    /// added, which are out of order.
    pub fn choose_tail_calls(&mut self, blocks_to_rewrite: &[Block]) -> Result<Vec<Block>> {
        let (mut added, mut entry_lanes) = (Vec::new(), None);
        if self.function.callees.is_empty() {
            return Ok(added);
        }
        let exits = returns(self.edit.func);
        for &block in blocks_to_rewrite {
            let func = &*self.edit.func;
            let last = call_in_tail_position(func, block);
            let is_marked = |&value: &Value| func[value].flags.intersects(Flags::TAIL | Flags::MUST_TAIL);
            for call in func[block].insts.iter().copied().filter(is_marked).collect::<Vec<_>>() {
                let inst = self.edit.func[call];
                let is_required = inst.flags.contains(Flags::MUST_TAIL);
                self.edit.func[call].flags = Flags::empty();
                let obstacle =
                    if last == Some(call) { self.obstacle(call)? } else { Some("no return of its result follows it") };
                if let Some(reason) = obstacle {
                    if is_required {
                        let name = &self.plan.module.symbols[self.symbol].name;
                        bail!(inst.pos, "a `musttail` call in '{name}' cannot be a tail call: {reason}");
                    }
                } else if exits == [block] && self.is_uniform(self.edit.func.arg(call, 0), MAX_ADDRESS_DEPTH) {
                    self.edit.func[call].flags = Flags::TAIL;
                } else if is_required || self.may_call_back(call) {
                    self.edit.pos = inst.pos;
                    let lanes = *entry_lanes.get_or_insert_with(|| {
                        let all = self.edit.constant(Type::I1, 1);
                        let lanes = self.ballot(all);
                        self.edit.prologue.append(&mut self.edit.placed);
                        lanes
                    });
                    added.extend(self.jump_if_lanes_agree(block, call, lanes));
                }
            }
        }
        Ok(added)
    }

    /// Why a call in tail position cannot be a jump.
    fn obstacle(&self, call: Value) -> Result<Option<&'static str>> {
        if !matches!(self.function.role, Role::Callable) {
            return Ok(Some("an entry point has no caller to return to"));
        }
        let (func, passing, own_passing) = (&*self.edit.func, self.passing_of(call)?, &self.function.passing);
        let (signature, own) = (&self.plan.module.signatures[func[call].signature()], self.plan.signature(self.symbol));
        let kept = preserved_registers(own.convention);
        let results_agree = if own.result_parts.is_empty() {
            passing.result_pointer.is_none() && !passing.results.iter().any(|&reg| kept.contains(reg))
        } else {
            signature.result_parts == own.result_parts
                && passing.results == own_passing.results
                && signature.result.flags.contains(own.result.flags & EXTENSIONS)
        };
        let own_arguments = self.own_arguments();
        let overwrites_kept = |(argument, &value): (Argument, &Value)| {
            argument.locations.iter().any(|location| matches!(*location, Location::Reg(reg) if kept.contains(reg)))
                && !self.is_passed_on(&own_arguments, argument, value)
        };
        Ok(if signature.convention != own.convention {
            Some("the callee has another calling convention")
        } else if !results_agree {
            Some("the callee returns its result in another way")
        } else if passing.stack_bytes > own_passing.stack_bytes {
            Some("its arguments take more stack than the caller's")
        } else if arguments(signature, &passing).zip(&func.args(call)[1..]).any(overwrites_kept) {
            Some("it changes an `inreg` argument, whose register `amdgpu_gfx` must preserve")
        } else {
            None
        })
    }

    fn own_arguments(&self) -> Vec<Argument<'a>> {
        arguments(self.plan.signature(self.symbol), &self.function.passing).collect()
    }

    /// Whether `value` is a parameter that arrived just as the callee wants it. An over-aligned `byval` has moved.
    fn is_passed_on(&self, own_arguments: &[Argument], argument: Argument, value: Value) -> bool {
        let inst = &self.edit.func[value];
        inst.op == Op::Param
            && own_arguments[inst.param_index()] == argument
            && argument.copied.is_none_or(|(_, align)| align <= STACK_ALIGN)
    }

    /// Whether a chain of calls may come back here. Any other chain is short, and not worth a test of the lanes.
    fn may_call_back(&self, call: Value) -> bool {
        let callee = direct_callee(self.plan.module, self.edit.func, call).filter(|&it| self.plan.binds_here(it));
        callee.is_none_or(|it| self.plan.graph.is_recursive(self.symbol) && self.plan.graph.is_recursive(it))
    }

    /// A cautious answer, as uniformity is not analyzed until selection.
    fn is_uniform(&self, value: Value, depth: u32) -> bool {
        let (func, inst) = (&*self.edit.func, &self.edit.func[value]);
        let operands_are = || func.args(value).iter().all(|&arg| self.is_uniform(arg, depth - 1));
        match inst.op {
            Op::Symbol | Op::Const => true,
            Op::Param => {
                let is_scalar = |location: &Location| matches!(location, Location::Reg(reg) if reg.is_scalar());
                self.own_arguments()[inst.param_index()].locations.iter().all(is_scalar)
            }
            // Lanes may leave a loop with different values.
            _ if depth == 0 || func.blocks.len() > 1 => false,
            Op::Intrinsic => inst.intrinsic() == Intrinsic::ReadFirstLane,
            Op::Load if inst.access().is_simple() => {
                matches!(func.ty(func.arg(value, 0)).space(), Some(Space::GLOBAL | Space::CONSTANT)) && operands_are()
            }
            Op::PtrAdd | Op::Bitcast | Op::SExt | Op::ZExt | Op::Shl | Op::Mul => operands_are(),
            _ => false,
        }
    }

    fn ballot(&mut self, condition: Value) -> Value {
        let mask = Type::int(self.function.target.wave_size());
        self.edit.emit(Inst::new(Op::Intrinsic, mask).with_intrinsic(Intrinsic::Ballot), &[condition])
    }

    fn equal(&mut self, left: Value, right: Value) -> Value {
        self.edit.emit(Inst::new(Op::ICmp, Type::I1).with_int_predicate(IntPredicate::Eq), &[left, right])
    }

    /// Ends `block` before `call` with a branch to two new blocks: one that jumps, and one with the call and the rest.
    fn jump_if_lanes_agree(&mut self, block: Block, call: Value, entry_lanes: Value) -> [Block; 2] {
        let mut args = self.edit.func.args(call).to_vec();
        let agrees = if self.edit.func.op(args[0]) == Op::Symbol {
            self.edit.constant(Type::I1, 1)
        } else {
            let own = self.edit.bits_of(args[0]);
            let first = Inst::new(Op::Intrinsic, Type::I64).with_intrinsic(Intrinsic::ReadFirstLane);
            let first = self.edit.emit(first, &[own]);
            args[0] = self.edit.cast(Op::Bitcast, self.edit.func.ty(args[0]), first);
            self.equal(first, own)
        };
        let lanes = self.ballot(agrees);
        let all_agree = self.equal(lanes, entry_lanes);
        self.edit.emit(Inst::new(Op::Branch, Type::VOID), &[all_agree]);

        let func = &mut *self.edit.func;
        let [jumps, calls] = [(); 2].map(|()| func.add_block());
        let start = func[block].insts.iter().rposition(|&value| value == call).expect("the call is in its block");
        func[calls].insts = func[block].insts.drain(start..).collect();
        func[block].insts.extend(self.edit.placed.drain(..));
        func[calls].succs = std::mem::take(&mut func[block].succs);
        if let [join] = func[calls].succs[..] {
            let edge = func.pred_index(join, block);
            func[join].preds[edge] = calls;
        }
        func.add_edge(block, jumps);
        func.add_edge(block, calls);
        func.append(jumps, func[call].with_flags(Flags::TAIL), &args);
        func.append(jumps, Inst::new(Op::Return, Type::VOID).at(func[call].pos), &[]);
        [jumps, calls]
    }

    /// Puts the stack arguments of a tail call over this function's own, and returns its other operands.
    pub fn jump(&mut self, call: Value) -> Result<Operands> {
        let passing = self.passing_of(call)?;
        let signature = &self.plan.module.signatures[self.edit.func[call].signature()];
        let mut operands = self.callee_operands(call);
        if let Some(reg) = passing.result_pointer {
            operands.push(self.edit.emit(Inst::new(Op::Param, PRIVATE_POINTER), &[]), reg);
        }
        let (own_arguments, mut moved) = (self.own_arguments(), Vec::new());
        for (argument, mut value) in arguments(signature, &passing).zip(self.edit.func.args(call)[1..].to_vec()) {
            let is_in_memory = argument.locations.iter().all(|location| !matches!(location, Location::Reg(_)));
            if is_in_memory && self.is_passed_on(&own_arguments, argument, value) {
                continue;
            }
            // The object may lie among this function's arguments, so all are read before any is overwritten.
            if let Some((bytes, align)) = argument.copied {
                let source_align = align.min(STACK_ALIGN);
                let own_align = source_align.max(STACK_SLOT_BYTES);
                let copy = self.edit.stack_object(bytes, own_align);
                self.edit.memcpy(copy, value, bytes, Access { source_align, ..Access::plain(own_align) });
                value = copy;
            }
            moved.push((argument, value));
        }
        let stack = (passing.stack_bytes != 0).then(|| self.edit.input(Input::StackArguments, PRIVATE_POINTER));
        for (argument, value) in moved {
            self.pass_argument(argument, value, stack, &mut operands);
        }

        // Callees may use a register in different ways, so special inputs are cut into dwords too. A preserved register
        // holds a parameter that is passed on, and the epilogue leaves it as it arrived.
        let (kept, mut pieces) = (preserved_registers(signature.convention), Vec::new());
        for (reg, value) in
            std::mem::take(&mut operands.in_registers).into_iter().filter(|&(reg, _)| !kept.contains(reg))
        {
            self.edit.split(value, ParamFlags::empty(), &mut pieces);
            for (piece, dword) in pieces.drain(..).zip(0..) {
                operands.push(piece, reg.plus(dword));
            }
        }
        operands.address = self.edit.bits_of(operands.address);
        Ok(operands)
    }

    /// Gives every `Return` an address and the same registers, which it returns.
    pub fn unify_exits(&mut self, mut jumps: Jumps) -> Vec<Reg> {
        let return_address = self.edit.input(Input::ReturnAddress, Type::pointer(Space::FLAT));
        let (return_address, mut exits) = (self.edit.bits_of(return_address), Vec::new());
        for block in returns(self.edit.func) {
            let exit = self.edit.func.terminator(block);
            let operands = jumps.remove(&exit).unwrap_or_else(|| {
                let results = self.edit.func.args(exit).iter().copied();
                let in_registers = self.function.passing.results.iter().copied().zip(results).collect();
                Operands { address: return_address, in_registers }
            });
            exits.push((exit, operands));
        }
        let registers: BTreeSet<Reg> = exits.iter().flat_map(|(_, it)| &it.in_registers).map(|&(reg, _)| reg).collect();
        let registers = Vec::from_iter(registers);
        let undef = self.edit.undef(Type::I32);
        for (exit, Operands { address, in_registers }) in exits {
            let mut args = vec![undef; 1 + registers.len()];
            args[0] = address;
            for (reg, value) in in_registers {
                args[1 + registers.partition_point(|&other| other < reg)] = value;
            }
            self.edit.func.set_args(exit, &args);
        }
        registers
    }
}
