//! Rewrites a call into pieces in registers, stores to the stack, and the special inputs that its callee needs.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wavec_base::Result;
use wavec_ir::{Access, Convention, Flags, Input, Inst, Op, Signature, SignatureId, Type, Value};
use wavec_isa::Reg;

use super::body::Body;
use super::edit::PRIVATE_POINTER;
use super::graph::{asked_by, attributes_of};
use super::survey::direct_callee;
use crate::convention::{STACK_ALIGN, STACK_SLOT_BYTES, copied_layout, piece_count};
use crate::inputs::{PACKED_IDS_IN_CALLEE, WORK_ITEM_ID_BITS};
use crate::{CallAbi, Callee, Location, Passing, Role, Special, Specials};

/// The kinds of call so far. Their signatures are numbered after the module's own. Threads meet them in any order, so
/// a number only tells one kind from another.
#[derive(Default)]
pub(super) struct CallTable(Mutex<FxHashMap<CallAbi, usize>>);

impl CallTable {
    fn number(&self, kind: CallAbi) -> usize {
        let mut numbers = self.0.lock().expect("no thread has panicked");
        let next = numbers.len();
        *numbers.entry(kind).or_insert(next)
    }

    /// In the order of their numbers.
    pub fn into_kinds(self) -> impl Iterator<Item = CallAbi> {
        let mut kinds: Vec<_> = self.0.into_inner().expect("no thread has panicked").into_iter().collect();
        kinds.sort_unstable_by_key(|&(_, number)| number);
        kinds.into_iter().map(|(kind, _)| kind)
    }
}

/// The operands of a call, and the register of each after the callee.
struct Operands {
    values: Vec<Value>,
    registers: Vec<Reg>,
}

impl Operands {
    fn push(&mut self, value: Value, reg: Reg) {
        self.values.push(value);
        self.registers.push(reg);
    }
}

impl Body<'_> {
    /// `results` are the call's `Result`s, and `after` the rest of its block. Returns what is left to rewrite.
    pub fn call<'v>(&mut self, call: Value, results: &[Value], after: &'v [Value]) -> Result<&'v [Value]> {
        let (plan, inst) = (self.plan, self.edit.func[call]);
        let signature = &plan.module.signatures[inst.signature()];
        let direct = direct_callee(plan.module, self.edit.func, call);
        let passing = plan.passing(signature, direct, self.function.target).map_err(|error| error.or_at(inst.pos))?;
        let args = self.edit.func.args(call).to_vec();
        let address = match direct.filter(|&symbol| plan.is_null(symbol)) {
            Some(_) => self.edit.constant(self.edit.func.ty(args[0]), 0),
            None => args[0],
        };
        let mut operands = Operands { values: vec![address], registers: Vec::new() };

        let layout = signature.result.layout;
        let room = passing.result_pointer.map(|reg| {
            let room = self.edit.stack_object(layout.bytes, layout.align.clamp(STACK_SLOT_BYTES, STACK_ALIGN));
            operands.push(room, reg);
            room
        });
        self.pass_arguments(signature, &passing, &args[1..], &mut operands);
        if signature.convention == Convention::C {
            let callee = match direct {
                Some(symbol) if plan.binds_here(symbol) => Callee::Known(symbol),
                Some(symbol) => Callee::External(symbol),
                None => Callee::Indirect,
            };
            self.pass_inputs(asked_by(plan.module, callee, &plan.needs), &mut operands);
        }

        let in_tail = self.may_be_tail_call(call, signature, &passing, results, after);
        let kind =
            CallAbi { convention: signature.convention, arguments: operands.registers, results: passing.results };
        let piece_total = kind.results.len();
        let id = SignatureId::new(plan.module.signatures.len() + self.calls.number(kind));
        let flags = if in_tail { Flags::TAIL } else { Flags::empty() };
        self.edit.func.replace(call, inst.with_imm(id.index() as u64).with_flags(flags), &operands.values);
        self.edit.placed.push(call);
        let pieces: Vec<Value> = (0..piece_total).map(|index| self.result_piece(call, index)).collect();
        if in_tail {
            // The callee's results are this function's, piece for piece.
            self.edit.func.set_args(after[0], &pieces);
            self.edit.placed.push(after[0]);
            return Ok(&[]);
        }

        let mut starts = vec![0];
        for part in &signature.result_parts {
            starts.push(starts[starts.len() - 1] + piece_count(part.ty) as usize);
        }
        for &result in results {
            let index = self.edit.func[result].imm as usize;
            let part = signature.result_parts[index];
            let value = match room {
                Some(room) => self.edit.load(part.ty, room, part.offset, Access::plain(STACK_SLOT_BYTES)),
                None => self.edit.join(part.ty, &mut pieces[starts[index]..starts[index + 1]].to_vec()),
            };
            self.edit.redefine(result, value);
        }
        Ok(after)
    }

    fn result_piece(&mut self, call: Value, index: usize) -> Value {
        self.edit.emit(Inst::new(Op::Result, Type::I32).with_imm(index as u64), &[call])
    }

    fn pass_arguments(&mut self, signature: &Signature, passing: &Passing, args: &[Value], operands: &mut Operands) {
        let stack = (passing.stack_bytes != 0).then(|| self.edit.emit(Inst::new(Op::StackSave, PRIVATE_POINTER), &[]));
        let stack = || stack.expect("what goes on the stack takes room there");
        let (mut locations, mut pieces) = (&passing.arguments[..], Vec::new());
        for (part, &arg) in signature.parts.iter().zip(args) {
            let param = &signature.params[part.param as usize];
            let own = locations.split_off(..piece_count(part.ty) as usize).expect("each piece has a location");
            if let (Some((bytes, align)), Location::Copied(offset)) =
                (copied_layout(signature.convention, param), own[0])
            {
                let to = self.edit.offset(stack(), offset);
                let access = Access::plain(STACK_ALIGN).at_offset(offset.into());
                self.edit.copy(to, arg, bytes, Access { source_align: align.min(STACK_ALIGN), ..access });
                continue;
            }
            self.edit.split(arg, param.flags, &mut pieces);
            for (piece, &location) in pieces.drain(..).zip(own) {
                match location {
                    Location::Reg(reg) => operands.push(piece, reg),
                    Location::Stack(offset) => self.edit.store(piece, stack(), offset, Access::plain(STACK_ALIGN)),
                    Location::Copied(_) | Location::Absent => {
                        unreachable!("a piece of a call is in a register or a slot")
                    }
                }
            }
        }
    }

    /// An input that this function lacks is left out.
    fn pass_inputs(&mut self, asked: Specials, operands: &mut Operands) {
        for special in asked.iter().filter(|special| special.architected_place(self.function.target).is_none()) {
            if let (Some(input), Some(place)) = (special.input(), special.call_place())
                && place.field.is_none()
                && let Some(value) = self.input(input, special.ty())
            {
                operands.push(value, place.reg);
            }
        }
        if let Some(ids) = self.packed_ids(asked) {
            operands.push(ids, PACKED_IDS_IN_CALLEE);
        }
    }

    fn packed_ids(&mut self, asked: Specials) -> Option<Value> {
        let max_ids = attributes_of(self.plan.module, self.symbol).max_work_item_ids();
        let mut ids = (0..).zip(Special::WORK_ITEM_IDS).filter(|&(_, id)| asked.contains(id)).peekable();
        ids.peek()?;
        if self.function.inputs.iter().any(|(id, place)| place.field.is_some() && Special::WORK_ITEM_IDS.contains(&id))
        {
            return Some(self.edit.input(Input::PackedWorkItemIds, Type::I32));
        }
        let mut packed = None;
        for (axis, id) in ids.filter(|&(axis, _)| max_ids[axis as usize] != 0) {
            let Some(value) = self.input(id.input()?, Type::I32) else { continue };
            let field = self.edit.shift(Op::Shl, value, axis * u32::from(WORK_ITEM_ID_BITS));
            let or = Inst::new(Op::Or, Type::I32).with_flags(Flags::DISJOINT);
            packed = Some(packed.map_or(field, |rest| self.edit.emit(or, &[field, rest])));
        }
        Some(packed.unwrap_or_else(|| self.edit.constant(Type::I32, 0)))
    }

    /// Selection has the last word: the call must still end the function then.
    fn may_be_tail_call(
        &self,
        call: Value,
        signature: &Signature,
        passing: &Passing,
        results: &[Value],
        after: &[Value],
    ) -> bool {
        let (func, own) = (&*self.edit.func, self.plan.signature(self.symbol));
        let returns_results = |&exit: &Value| {
            let in_order = results.iter().zip(0..).all(|(&result, index)| func[result].imm == index);
            func.op(exit) == Op::Return && func.args(exit) == results && in_order
        };
        // The epilogue of `amdgpu_gfx` restores the SGPRs that arguments travel in.
        let in_restored_register = |location: &Location| {
            own.convention == Convention::Gfx && matches!(location, Location::Reg(reg) if !reg.is_vector())
        };
        matches!(self.function.role, Role::Callable)
            && func[call].flags.intersects(Flags::TAIL | Flags::MUST_TAIL)
            && after.first().is_some_and(returns_results)
            && (signature.convention, signature.result.flags) == (own.convention, own.result.flags)
            && passing.results == self.function.passing.results
            && signature.result_parts.len() == results.len()
            && passing.result_pointer.is_none()
            && passing.stack_bytes == 0
            && !self.function.passing.arguments.iter().any(|location| matches!(location, Location::Copied(_)))
            && !passing.arguments.iter().any(in_restored_register)
    }
}
