//! A module as text that depends neither on positions nor on how its values happen to be numbered.

use std::collections::HashMap;
use std::fmt::Write;

use wavec_ir::{Function, Module, Op, SymbolKind};
use wavec_llvm::Reader;

fn renumbered(listing: &str) -> String {
    let mut numbers = HashMap::new();
    let mut pieces = listing.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|each: char| each.is_ascii_digit());
        let next = numbers.len();
        write!(text, "%{}{rest}", numbers.entry(&piece[..piece.len() - rest.len()]).or_insert(next)).unwrap();
    }
    text
}

fn details(body: &Function, module: &Module, reader: &mut Reader, text: &mut String) {
    for value in body.placed_values() {
        let inst = body[value];
        match inst.op {
            Op::Call => writeln!(text, "call {:?}", module.signatures[inst.signature()]).unwrap(),
            Op::Asm => writeln!(text, "{:?}", module.assembly[inst.assembly()]).unwrap(),
            Op::Jump | Op::Branch if inst.unrolling() != wavec_ir::Unrolling::Free => {
                writeln!(text, "unrolling {:?}", inst.unrolling()).unwrap()
            }
            _ => {}
        }
        if let Some(at) = reader.source_line(inst.pos) {
            writeln!(text, "{} from {}:{}:{}", inst.op.name(), at.file, at.line, at.column).unwrap();
        }
    }
}

/// Every body is verified on the way.
pub fn module(module: Module, reader: &mut Reader) -> String {
    let mut symbols = Vec::new();
    for (symbol, data) in module.symbols.pairs() {
        let mut text = format!(
            "@{} {:?} {:?} local={} keep={}\n",
            data.name, data.linkage, data.visibility, data.dso_local, data.keep
        );
        for alias in data.aliases.iter() {
            writeln!(text, "alias @{} {:?}", alias.name, alias.linkage).unwrap();
        }
        match &data.kind {
            SymbolKind::Function(info) => {
                writeln!(text, "{:?}\n{:?}", module.signatures[info.signature], info.attributes).unwrap()
            }
            SymbolKind::Variable(variable) => {
                let mut variable = variable.clone();
                for pointer in variable.init.iter_mut().flat_map(|init| init.pointers.drain(..)) {
                    writeln!(
                        text,
                        "at {}: @{}+{}",
                        pointer.offset, module.symbols[pointer.symbol].name, pointer.addend
                    )
                    .unwrap();
                }
                writeln!(text, "{variable:?}").unwrap();
            }
        }
        if let Some(mut body) = module.bodies[symbol].clone() {
            text += &renumbered(&wavec_ir::print(&body, &module.symbols));
            details(&body, &module, reader, &mut text);
            wavec_ir::order(&mut body);
            wavec_ir::verify(&body).unwrap_or_else(|error| panic!("{error}\n{text}"));
        }
        symbols.push(text);
    }
    symbols.sort();
    format!("{:?} {:?} {:?}\n{}", module.os, module.code_object_version, module.printf_formats, symbols.concat())
}
