//! Prints a function, for `--print-after` and for tests. Nothing reads this form back.

use std::fmt::{self, Write};

use crate::{Access, Attribute, Function, Op, Ordering, Payload, SymbolData, Traits, Type, Value};

/// The function's blocks, one instruction a line. Floating values are spelt out where they are used.
/// A symbol beyond `symbols` prints as its number.
pub fn print(func: &Function, symbols: &[SymbolData]) -> String {
    Printer { func, symbols }.to_string()
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer { func: self, symbols: &[] }.fmt(f)
    }
}

impl Function {
    /// One instruction as it is printed, for messages.
    pub fn describe(&self, value: Value) -> String {
        let mut text = String::new();
        Printer { func: self, symbols: &[] }.inst(&mut text, value).expect("a string takes any text");
        text
    }
}

struct Printer<'a> {
    func: &'a Function,
    symbols: &'a [SymbolData],
}

impl fmt::Display for Printer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (block, data) in self.func.blocks.pairs() {
            write!(f, "{block}:")?;
            data.preds.iter().enumerate().try_for_each(|(i, pred)| write!(f, "{}{pred}", lead(i, " ; from ")))?;
            for value in self.func.values_in(block) {
                f.write_str("\n  ")?;
                self.inst(f, value)?;
            }
            data.succs.iter().enumerate().try_for_each(|(i, succ)| write!(f, "{}{succ}", lead(i, " -> ")))?;
            f.write_char('\n')?;
        }
        Ok(())
    }
}

/// What goes before the item at `index` of a list.
fn lead(index: usize, first: &'static str) -> &'static str {
    if index == 0 { first } else { ", " }
}

fn word(out: &mut dyn Write, name: impl fmt::Debug) -> fmt::Result {
    write!(out, " {}", format!("{name:?}").to_lowercase())
}

impl Printer<'_> {
    fn inst(&self, out: &mut dyn Write, value: Value) -> fmt::Result {
        let inst = &self.func[value];
        if inst.ty != Type::VOID || matches!(inst.op, Op::Call | Op::Asm | Op::Intrinsic) {
            write!(out, "{value} = ")?;
        }
        out.write_str(if inst.op == Op::Intrinsic { inst.intrinsic().name() } else { inst.op.name() })?;
        inst.flags.iter_names().try_for_each(|(name, _)| write!(out, " {}", name.to_lowercase()))?;
        match inst.op {
            Op::ICmp => word(out, inst.int_predicate())?,
            Op::FCmp => word(out, inst.float_predicate())?,
            Op::AtomicRmw => word(out, inst.access().rmw)?,
            _ => {}
        }
        if inst.ty != Type::VOID {
            write!(out, " {}", inst.ty)?;
        }
        for (index, &arg) in self.func.args(value).iter().enumerate() {
            out.write_str(lead(index, " "))?;
            self.operand(out, arg)?;
        }
        match inst.attribute() {
            Some(Attribute::IntPredicate(_) | Attribute::FloatPredicate(_) | Attribute::Intrinsic(_)) => Ok(()),
            Some(Attribute::Access(attribute)) => access(out, attribute),
            Some(Attribute::StackObject(object)) => write!(out, " ; {} bytes align {}", object.bytes, object.align),
            Some(Attribute::ElementIndex(index)) => write!(out, " ; {index}"),
            Some(Attribute::ResultIndex(index)) => write!(out, " ; {index}"),
            Some(attribute) if inst.payload != Payload::NONE => write!(out, " ; {attribute:?}"),
            _ => Ok(()),
        }
    }

    fn operand(&self, out: &mut dyn Write, value: Value) -> fmt::Result {
        let Some(inst) = self.func.insts.get(value.index()).filter(|inst| inst.op.traits().contains(Traits::FLOATING))
        else {
            return write!(out, "{value}");
        };
        match (inst.op, inst.ty) {
            (Op::Const, Type::I1) => write!(out, "{}", inst.bits() != 0),
            (Op::Const, Type::F16) => write!(out, "{:?}", half::f16::from_bits(inst.bits() as u16)),
            (Op::Const, Type::BF16) => write!(out, "{:?}", half::bf16::from_bits(inst.bits() as u16)),
            (Op::Const, Type::F32) => write!(out, "{:?}", f32::from_bits(inst.bits() as u32)),
            (Op::Const, Type::F64) => write!(out, "{:?}", f64::from_bits(inst.bits())),
            (Op::Const, ty) if ty.sign_extend(inst.bits()).unsigned_abs() > 0xffff => write!(out, "{:#x}", inst.bits()),
            (Op::Const, ty) => write!(out, "{}", ty.sign_extend(inst.bits())),
            (Op::Param, _) => write!(out, "param{}", inst.param_index()),
            (Op::Input, _) => write!(out, "{:?}", inst.input()),
            (Op::Symbol, _) => match self.symbols.get(inst.symbol().index()) {
                Some(symbol) => write!(out, "@{}", symbol.name),
                None => write!(out, "{}", inst.symbol()),
            },
            _ => out.write_str("undef"),
        }
    }
}

fn access(out: &mut dyn Write, access: Access) -> fmt::Result {
    write!(out, " ; align {}", access.align)?;
    if access.source_align != 1 {
        write!(out, " from {}", access.source_align)?;
    }
    if access.ordering != Ordering::NotAtomic {
        word(out, access.ordering)?;
        word(out, access.scope)?;
    }
    access.hints.iter_names().try_for_each(|(name, _)| write!(out, " {}", name.to_lowercase()))
}
