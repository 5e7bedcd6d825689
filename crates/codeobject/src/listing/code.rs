//! Instructions, with labels for their branches.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavec_isa::{Decoded, Op, Operand, Target, decode};

use super::data::number_directive;
use super::names::expression;
use super::section::Chunk;
use super::{Listing, Style};

/// This many equal padding dwords become one line.
const MIN_FILL_DWORDS: usize = 4;
const COMMENT_COLUMN: usize = 72;

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Inst,
    Fill,
    Unknown,
}

struct Line<'a> {
    chunk: Chunk<'a>,
    kind: LineKind,
    /// The address that it branches to, or computes from the program counter.
    destination: Option<u64>,
}

fn lines(mut rest: Chunk, target: Target) -> Vec<Line> {
    let (mut lines, mut counter) = (Vec::new(), None);
    while !rest.bytes.is_empty() {
        let (decoded, dwords) = (decode(target, rest.bytes), rest.bytes.as_chunks::<4>().0);
        let may_pad = rest.bytes.starts_with(&[0; 4])
            || decoded.is_some_and(|decoded| matches!(decoded.inst.op, Op::s_nop | Op::s_code_end));
        let equal = dwords.iter().take_while(|&dword| may_pad && *dword == dwords[0]).count();
        let (kind, size) = match decoded {
            _ if equal >= MIN_FILL_DWORDS || may_pad && equal == dwords.len() => (LineKind::Fill, 4 * equal as u64),
            Some(decoded) => (LineKind::Inst, decoded.size.into()),
            None => (LineKind::Unknown, 4),
        };
        let (chunk, mut destination) = (rest.take(size), None);
        if let Some(Decoded { inst, .. }) = decoded
            && kind == LineKind::Inst
        {
            match (inst.op, inst.srcs[1]) {
                (Op::s_getpc_b64, _) => counter = Some((inst.defs[0].reg(), rest.address)),
                (Op::s_add_u32, Operand::Literal(distance)) => {
                    let base = counter.take_if(|&mut (low, _)| low == inst.srcs[0].reg());
                    destination = base.map(|(_, base)| base.wrapping_add_signed((distance as i32).into()));
                }
                (op, _) if op.is_relative_branch() => {
                    destination = Some(rest.address.wrapping_add_signed(4 * i64::from(inst.mods.offset)));
                }
                _ => {}
            }
        }
        // A linker has yet to fill the distance in.
        if chunk.first_relocation().is_some() {
            destination = None;
        }
        lines.push(Line { chunk, kind, destination });
    }
    lines
}

impl Listing<'_> {
    pub(crate) fn code(&mut self, chunk: Chunk, wave_size: u32) {
        let target = match self.style {
            Style::Annotated => self.target.with_wave_size(wave_size).unwrap_or(self.target),
            // An assembler has one wave size for a whole file.
            Style::Source => self.target,
        };
        let lines = lines(chunk, target);
        let is_start = |destination: &u64| lines.binary_search_by_key(destination, |line| line.chunk.address).is_ok();
        let mut labels: BTreeMap<_, _> = lines
            .iter()
            .filter_map(|line| line.destination)
            .filter(is_start)
            .map(|destination| (destination, String::new()))
            .collect();
        for label in labels.values_mut() {
            *label = format!("{}{}", self.label_prefix, self.labels);
            self.labels += 1;
        }
        for line in &lines {
            if let Some(label) = labels.get(&line.chunk.address) {
                _ = writeln!(self.out, "{label}:");
            }
            let bytes = line.chunk.bytes;
            match line.kind {
                LineKind::Inst => self.instruction(line, target, line.destination.and_then(|at| labels.get(&at))),
                LineKind::Unknown => self.data(line.chunk),
                LineKind::Fill => {
                    let dword = u32::from_le_bytes(bytes.as_chunks().0[0]);
                    _ = writeln!(self.out, "\t.fill {}, 4, {dword:#010x}", bytes.len() / 4);
                }
            }
        }
    }

    fn instruction(&mut self, line: &Line, target: Target, label: Option<&String>) {
        let decoded = decode(target, line.chunk.bytes).expect("it decoded before");
        let branch_label = if decoded.inst.op.is_relative_branch() { label.cloned() } else { None };
        let symbol = line.chunk.first_relocation().map(expression).or(branch_label);
        let halves = [Some(&decoded.inst), decoded.second.as_ref()].into_iter().flatten().map(|inst| {
            let text = inst.display(target);
            symbol.as_deref().map_or(text, |symbol| text.with_symbol(symbol))
        });
        let mut text = halves.clone().map(|half| half.to_string()).collect::<Vec<_>>().join(" :: ");

        let mut comments = Vec::new();
        if self.style == Style::Annotated {
            let dwords =
                line.chunk.bytes.as_chunks().0.iter().map(|&dword| format!(" {:08x}", u32::from_le_bytes(dword)));
            comments.push(format!("{:06x}:{}", line.chunk.address, dwords.collect::<String>()));
        } else if !halves.clone().all(|half| half.reassembles()) {
            comments.push(std::mem::replace(&mut text, number_directive(line.chunk.bytes)));
        }
        if symbol.is_none() {
            let destination = label.cloned().or_else(|| self.addresses.describe(line.destination?));
            comments.extend(destination.map(|destination| format!("-> {destination}")));
        }
        if comments.is_empty() {
            _ = writeln!(self.out, "\t{text}");
        } else {
            _ = writeln!(self.out, "\t{text:COMMENT_COLUMN$} ; {}", comments.join(" "));
        }
    }
}
