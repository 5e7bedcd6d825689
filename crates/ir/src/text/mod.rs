//! A function's body as text, for `--print-after` and for tests. [`parse()`] reads back what [`print()`] writes.
//!
//! ```text
//! b0:
//!   %1 = icmp ult i1 i32 work_item_id_x, i32 param1
//!   branch %1 -> b1, b2
//! b1 from b0:
//!   %4 = load i32 ptr addrspace(1) param0 [align 4, invariant] ; global
//!   %6 = add nuw i32 %4, 7
//!   jump -> b2
//! b2 from b0, b1:
//!   %8 = phi i32 b0: undef, b1: %6
//!   return %8
//! ```
//!
//! An instruction is its name and `=` if it has a value, the operation, flags, a predicate, the type of the value,
//! operands, attributes in brackets, and successors. A floating operand is spelt out, after its type unless that is the
//! instruction's. A hexadecimal constant gives the bits, of a float too. `;` starts a comment.
//!
//! By hand, a value may have any name, such as `%sum`, and `from` and the attributes that have defaults may be left out.

mod parse;
mod print;

use std::fmt::{Debug, Write};

pub use parse::parse;
pub use print::print;

use crate::{Function, Module, Traits, Value};

/// How the text spells a variant of an enum: `AcqRel` is `acq_rel`, and `SMax` is `smax`.
fn spelling(variant: impl Debug) -> String {
    let (mut text, mut after_lowercase) = (String::new(), false);
    for letter in format!("{variant:?}").chars() {
        if after_lowercase && letter.is_ascii_uppercase() {
            text.push('_');
        }
        after_lowercase = letter.is_ascii_lowercase();
        text.push(letter.to_ascii_lowercase());
    }
    text
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$*+-".contains(&byte)
}

/// A name that is not one word gets quotes, with LLVM's escapes.
fn symbol_spelling(name: &str) -> String {
    if !name.is_empty() && name.bytes().all(is_word_byte) {
        return format!("@{name}");
    }
    let mut text = String::from("@\"");
    for byte in name.bytes() {
        if byte == b' ' || byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
            text.push(byte.into());
        } else {
            _ = write!(text, "\\{byte:02X}");
        }
    }
    text + "\""
}

fn is_floating(func: &Function, value: Value) -> bool {
    func.insts.get(value.index()).is_some_and(|inst| inst.op.traits().contains(Traits::FLOATING))
}

/// Checks that the text of a function loses nothing but positions. It compares the instructions and not their text,
/// so it notices an attribute that the printer leaves out.
pub fn check_round_trip(func: &Function, module: &Module) -> wavec_base::Result<()> {
    let copy = parse(&print(func, &module.symbols), module)?;
    let identity = |func: &Function, value: Value| {
        let inst = &func[value];
        (inst.op, inst.flags, inst.ty, inst.payload)
    };
    let is_same_operand = |(&ours, &theirs): (&Value, &Value)| {
        if is_floating(func, ours) { identity(func, ours) == identity(&copy, theirs) } else { ours == theirs }
    };
    let outline = |func: &Function| -> Vec<_> {
        func.blocks
            .iter()
            .map(|data| (data.preds.clone(), data.succs.clone(), data.phis.len(), data.insts.len()))
            .collect()
    };
    if outline(func) != outline(&copy) {
        return Err(wavec_base::Error::new("the blocks read back differently"));
    }
    for (ours, theirs) in func.placed_values().zip(copy.placed_values()) {
        let (args, copied_args) = (func.args(ours), copy.args(theirs));
        if identity(func, ours) != identity(&copy, theirs)
            || args.len() != copied_args.len()
            || !args.iter().zip(copied_args).all(is_same_operand)
        {
            wavec_base::bail!(func[ours].pos, "`{}` reads back differently", func.describe(ours));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Block, Flags, verify};

    const TEXT: &str = "\
b0:
  %1 = icmp ult i1 i32 work_item_id_x , i32 param1
  branch %1 -> b1 , b2
b1 from b0 :
  %4 = load < 2 x i32 > ptr addrspace ( 1 ) param0 [ align 4 , invariant ]
  %6 = extract i32 %4 [ index 1 ]
  jump -> b2
b2 from b0 , b1 :
  %8 = phi i32 b0 : undef , b1 : %6 [ max 7 ]
  return %8
";

    #[test]
    fn the_round_trip_notices_what_the_text_loses() {
        let module = Module::default();
        let mut func = parse(TEXT, &module).unwrap();
        verify(&func).unwrap();
        check_round_trip(&func, &module).unwrap();
        // No pass puts flags on a floating value, so the text has no place for them.
        let operand = func.arg(func[Block::ENTRY].insts[0], 0);
        func[operand].flags = Flags::NUW;
        assert!(check_round_trip(&func, &module).unwrap_err().message().contains("reads back differently"));
    }

    #[test]
    fn any_word_in_any_place_is_refused_or_survives_printing() {
        let (module, words): (_, Vec<&str>) = (Module::default(), TEXT.split(' ').collect());
        let (mut refused, mut read) = (0, 0);
        for position in 0..words.len() {
            for other in words.iter().chain(&["", "\u{e9}", "@\"", "4294967296", "void"]) {
                let mut damaged = words.clone();
                damaged[position] = other;
                match parse(&damaged.join(" "), &module) {
                    Ok(func) if verify(&func).is_ok() => {
                        check_round_trip(&func, &module).unwrap();
                        read += 1;
                    }
                    _ => refused += 1,
                }
            }
        }
        assert!(read > words.len() && refused > read);
    }
}
