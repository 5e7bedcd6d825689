//! Rewrites a call into pieces in registers, stores to the stack, and the special inputs that its callee needs.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wavec_base::Result;
use wavec_ir::{Access, Build, Convention, Flags, Input, Inst, Op, ParamFlags, Signature, SignatureId, Type, Value};
use wavec_isa::Reg;

use super::body::FunctionRewriter;
use super::edit::PRIVATE_POINTER;
use super::graph::{asked_by, attributes_of};
use super::summary::direct_callee;
use crate::convention::{STACK_ALIGN, STACK_SLOT_BYTES, copied_layout, piece_count};
use crate::inputs::{PACKED_IDS_IN_CALLEE, WORK_ITEM_ID_BITS};
use crate::{CallAbi, Callee, Location, Passing, Special, Specials};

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
    pub fn into_call_abis(self) -> impl Iterator<Item = CallAbi> {
        let mut kinds: Vec<_> = self.0.into_inner().expect("no thread has panicked").into_iter().collect();
        kinds.sort_unstable_by_key(|&(_, number)| number);
        kinds.into_iter().map(|(kind, _)| kind)
    }
}

/// Where a call or a jump goes, and what it takes along in registers.
pub(super) struct Operands {
    pub address: Value,
    pub in_registers: Vec<(Reg, Value)>,
}

impl Operands {
    pub fn push(&mut self, value: Value, reg: Reg) {
        self.in_registers.push((reg, value));
    }
}

/// How one part of a signature travels.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Argument<'a> {
    pub locations: &'a [Location],
    /// Only `signext` and `zeroext`.
    pub flags: ParamFlags,
    /// The size and alignment of a `byval` object.
    pub copied: Option<(u32, u32)>,
}

pub(super) const EXTENSIONS: ParamFlags = ParamFlags::SIGN_EXT.union(ParamFlags::ZERO_EXT);

pub(super) fn arguments<'a>(signature: &'a Signature, passing: &'a Passing) -> impl Iterator<Item = Argument<'a>> {
    let mut rest = &passing.arguments[..];
    signature.parts.iter().map(move |part| {
        let param = &signature.params[part.param as usize];
        let locations = rest.split_off(..piece_count(part.ty) as usize).expect("each piece has a location");
        Argument { locations, flags: param.flags & EXTENSIONS, copied: copied_layout(signature.convention, param) }
    })
}

impl FunctionRewriter<'_> {
    pub fn passing_of(&self, call: Value) -> Result<Passing> {
        let (plan, inst) = (self.plan, self.edit.func[call]);
        let direct = direct_callee(plan.module, self.edit.func, call);
        let signature = &plan.module.signatures[inst.signature()];
        plan.passing(signature, direct, self.function.target).map_err(|error| error.or_at(inst.pos))
    }

    /// The callee's address, and the special inputs that it needs.
    pub fn callee_operands(&mut self, call: Value) -> Operands {
        let plan = self.plan;
        let direct = direct_callee(plan.module, self.edit.func, call);
        let mut address = self.edit.func.arg(call, 0);
        if direct.is_some_and(|symbol| plan.is_null(symbol)) {
            address = self.edit.constant(self.edit.func.ty(address), 0);
        }
        let mut operands = Operands { address, in_registers: Vec::new() };
        if plan.module.signatures[self.edit.func[call].signature()].convention == Convention::C {
            let callee = match direct {
                Some(symbol) if plan.binds_here(symbol) => Callee::Known(symbol),
                Some(symbol) => Callee::External(symbol),
                None => Callee::Indirect,
            };
            self.pass_inputs(asked_by(plan.module, callee, &plan.needs), &mut operands);
        }
        operands
    }

    /// `results` are the call's `Result`s.
    pub fn call(&mut self, call: Value, results: &[Value]) -> Result<()> {
        let (plan, inst, passing) = (self.plan, self.edit.func[call], self.passing_of(call)?);
        let signature = &plan.module.signatures[inst.signature()];
        let mut operands = self.callee_operands(call);
        let layout = signature.result.layout;
        let space = passing.result_pointer.map(|reg| {
            let space = self.edit.stack_object(layout.bytes, layout.align.clamp(STACK_SLOT_BYTES, STACK_ALIGN));
            operands.push(space, reg);
            space
        });
        let stack = (passing.stack_bytes != 0).then(|| self.edit.emit(Inst::new(Op::StackSave, PRIVATE_POINTER), &[]));
        let args = self.edit.func.args(call)[1..].to_vec();
        for (argument, value) in arguments(signature, &passing).zip(args) {
            self.pass_argument(argument, value, stack, &mut operands);
        }

        let (registers, mut values): (Vec<Reg>, Vec<Value>) = operands.in_registers.into_iter().unzip();
        values.insert(0, operands.address);
        let kind = CallAbi {
            convention: signature.convention,
            arguments: registers,
            results: passing.results,
            stack_bytes: passing.stack_bytes,
        };
        let piece_total = kind.results.len();
        let id = SignatureId::new(plan.module.signatures.len() + self.calls.number(kind));
        self.edit.func.replace(call, inst.with_signature(id).with_flags(Flags::empty()), &values);
        self.edit.placed.push(call);
        let pieces: Vec<Value> = (0..piece_total).map(|index| self.result_piece(call, index)).collect();

        let mut starts = vec![0];
        for part in &signature.result_parts {
            starts.push(starts[starts.len() - 1] + piece_count(part.ty) as usize);
        }
        for &result in results {
            let index = self.edit.func[result].result_index();
            let part = signature.result_parts[index];
            let value = match space {
                Some(space) => self.edit.load_at(part.ty, space, part.offset, Access::plain(STACK_SLOT_BYTES)),
                None => self.edit.join(part.ty, &mut pieces[starts[index]..starts[index + 1]].to_vec()),
            };
            self.edit.redefine(result, value);
        }
        Ok(())
    }

    fn result_piece(&mut self, call: Value, index: usize) -> Value {
        self.edit.emit(Inst::new(Op::Result, Type::I32).with_result_index(index), &[call])
    }

    /// `stack` points to where the callee finds its stack arguments, if it has any.
    pub fn pass_argument(&mut self, argument: Argument, value: Value, stack: Option<Value>, operands: &mut Operands) {
        let stack = || stack.expect("what goes on the stack takes room there");
        if let (Some((bytes, align)), Location::Copied(offset)) = (argument.copied, argument.locations[0]) {
            let to = self.edit.offset(stack(), offset.into());
            let access = Access::plain(STACK_ALIGN).at_offset(offset.into());
            self.edit.memcpy(to, value, bytes, Access { source_align: align.min(STACK_ALIGN), ..access });
            return;
        }
        let mut pieces = Vec::new();
        self.edit.split(value, argument.flags, &mut pieces);
        for (piece, &location) in pieces.into_iter().zip(argument.locations) {
            match location {
                Location::Reg(reg) => operands.push(piece, reg),
                Location::Stack(offset) => self.edit.store_at(stack(), offset, piece, Access::plain(STACK_ALIGN)),
                Location::Copied(_) | Location::Absent => unreachable!("a piece of a call is in a register or a slot"),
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
}
