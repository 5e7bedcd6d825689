//! `llvm.vp.*`: vector operations that take a mask and a count of leading elements.
//!
//! The result's other elements are poison, and no operation traps here, so most are the plain operation. Only memory
//! accesses, reductions and `merge` need the mask, into which the count is folded.

use wavec_base::{Result, bail};
use wavec_ir::{Flags, IntPredicate, Type};

use super::intrinsic_names::{Translation, look_up, without_suffixes};
use super::masked::Addressing;
use super::{Argument, Call, Operand, Translator, Ty};

impl Translator<'_> {
    /// `name` is what follows `vp.`, with its type suffixes.
    pub(super) fn predicated(&mut self, name: &str, call: &Call) -> Result<Operand> {
        let (name, flags) = (without_suffixes(name), call.flags & Flags::FAST);
        let args: Vec<Argument> = call.args.iter().filter(|arg| arg.operand.ty != Ty::Marker).copied().collect();
        let [ref own @ .., mask, count] = args[..] else { bail!(self.pos, "expected a mask and a count") };
        let addressing =
            if matches!(name, "gather" | "scatter") { Addressing::Scattered } else { Addressing::Contiguous };
        if let ("select" | "merge", &[condition, if_true]) = (name, own) {
            // These have their mask first.
            let is_on = self.limit_mask(condition.operand, count.operand)?;
            return self.select(flags, is_on, if_true.operand, mask.operand);
        }
        match (name, own) {
            ("load" | "gather", &[pointer]) => {
                let (is_on, otherwise) = (self.limit_mask(mask.operand, count.operand)?, self.undefined(call.result)?);
                self.masked_load(addressing, pointer, is_on, otherwise)
            }
            ("store" | "scatter", &[vector, pointer]) => {
                let is_on = self.limit_mask(mask.operand, count.operand)?;
                self.masked_store(addressing, vector.operand, pointer, is_on)
            }
            (_, &[start, vector]) if name.starts_with("reduce.") => {
                let is_on = self.limit_mask(mask.operand, count.operand)?;
                self.masked_reduce(name, flags, [start.operand, vector.operand, is_on])
            }
            ("cttz.elts", &[vector, _]) => {
                let (is_on, zero) = (self.limit_mask(mask.operand, count.operand)?, self.zero(vector.operand.ty)?);
                let masked = self.select(flags, is_on, vector.operand, zero)?;
                self.first_nonzero(call.result, masked, Some(count.operand))
            }
            ("roundtozero", _) => self.named_operation("trunc", call, own),
            _ => self.named_operation(name, call, own),
        }
    }

    /// The mask, with its elements from `count` up switched off.
    fn limit_mask(&mut self, mask: Operand, count: Operand) -> Result<Operand> {
        let ty = self.check_mask(mask.ty, mask)?;
        self.expect_type(Ty::I32, count.ty)?;
        let (indices, counts) =
            (self.step_vector(ty.with_element(Type::I32))?, self.splat(count.value(), ty.element_count())?);
        let is_counted = self.compare(IntPredicate::Ult, indices, counts);
        Ok(Operand::leaf(mask.ty, self.op(wavec_ir::Op::And, ty, &[mask.value(), is_counted])))
    }

    /// Combines `start` with the elements that are on, in order.
    fn masked_reduce(&mut self, name: &str, flags: Flags, [start, vector, mask]: [Operand; 3]) -> Result<Operand> {
        let ty = self.check_mask(vector.ty, mask)?;
        let op = match look_up(&format!("vector.{name}")) {
            Some(Translation::ReduceInt(op)) if ty.is_int() => op,
            Some(Translation::ReduceFloat(op) | Translation::ReduceFloatFrom(op)) if ty.is_float() => op,
            _ => bail!(self.pos, "this reduction is not supported on `{ty}`"),
        };
        self.expect_type(Ty::Leaf(ty.element()), start.ty)?;
        self.spend(4 * u64::from(ty.element_count()))?;
        let flags = if ty.is_float() { flags } else { Flags::empty() };
        let mut total = start;
        for index in 0..ty.element_count() {
            let (element, is_on) = (self.element(vector, index), self.element(mask, index));
            let combined = self.elementwise(op, flags, &[total, element])?;
            total = self.select(Flags::empty(), is_on, combined, total)?;
        }
        Ok(total)
    }
}
