//! A function as text, for `--print-after`.

use std::fmt::Write;

use wavec_isa::{Form, Target};
use wavec_mir::{Code, InstFlags};

use crate::branches::branches;

pub fn print(code: &Code, target: Target) -> String {
    let mut text = String::new();
    for (block, data) in code.blocks.pairs() {
        _ = writeln!(text, "{block}:");
        let mut insts = code.insts[data.insts.range()].iter();
        while let Some(placed) = insts.next() {
            let inst = placed.inst;
            if let Some(reloc) = placed.reloc {
                let reloc = code.relocs[reloc];
                let symbol = format!("{:?}(@{})", reloc.kind, reloc.symbol);
                _ = write!(text, "  {}", inst.display(target).with_symbol(&symbol));
            } else {
                _ = write!(text, "  {}", inst.display(target));
            }
            if inst.form == Form::Dual
                && let Some(second) = insts.next()
            {
                _ = write!(text, " :: {}", second.inst.display(target));
            }
            text += if placed.flags.contains(InstFlags::SOFT_WAIT) { " ; soft\n" } else { "\n" };
        }
        for (op, to) in branches(block, data.exit) {
            _ = writeln!(text, "  {op} {to}");
        }
    }
    text
}
