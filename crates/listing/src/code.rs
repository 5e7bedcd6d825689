//! Instructions, with labels for their branches.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavec_isa::{Decoded, Op, Operand, Target, decode};

use crate::data::number_directive;
use crate::names::expression;
use crate::section::Stretch;
use crate::{Listing, Style};

/// This many equal padding dwords become one line.
const SHORTEST_FILL: usize = 4;
const COMMENT_COLUMN: usize = 72;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Inst,
    Fill,
    Unknown,
}

struct Line<'a> {
    stretch: Stretch<'a>,
    kind: Kind,
    /// The address that it branches to, or computes from the program counter.
    goal: Option<u64>,
}

fn lines(mut rest: Stretch, target: Target) -> Vec<Line> {
    let (mut lines, mut counter) = (Vec::new(), None);
    while !rest.bytes.is_empty() {
        let (decoded, dwords) = (decode(target, rest.bytes), rest.bytes.as_chunks::<4>().0);
        let may_pad = rest.bytes.starts_with(&[0; 4])
            || decoded.is_some_and(|decoded| matches!(decoded.inst.op, Op::s_nop | Op::s_code_end));
        let equal = dwords.iter().take_while(|&dword| may_pad && *dword == dwords[0]).count();
        let (kind, size) = match decoded {
            _ if equal >= SHORTEST_FILL || may_pad && equal == dwords.len() => (Kind::Fill, 4 * equal as u64),
            Some(decoded) => (Kind::Inst, decoded.size.into()),
            None => (Kind::Unknown, 4),
        };
        let (stretch, mut goal) = (rest.take(size), None);
        if let Some(Decoded { inst, .. }) = decoded.filter(|_| kind == Kind::Inst) {
            match (inst.op, inst.srcs[1]) {
                (Op::s_getpc_b64, _) => counter = Some((inst.defs[0].reg(), rest.address)),
                (Op::s_add_u32, Operand::Literal(distance)) => {
                    let base = counter.take_if(|&mut (low, _)| low == inst.srcs[0].reg());
                    goal = base.map(|(_, base)| base.wrapping_add_signed((distance as i32).into()));
                }
                (op, _) if op.is_relative_branch() => {
                    goal = Some(rest.address.wrapping_add_signed(4 * i64::from(inst.mods.offset)));
                }
                _ => {}
            }
        }
        lines.push(Line { stretch, kind, goal: goal.filter(|_| stretch.first_relocation().is_none()) });
    }
    lines
}

impl Listing<'_> {
    pub(crate) fn code(&mut self, stretch: Stretch, lanes: u32) {
        // An assembler has one wave size for a whole file.
        let own = self.target.with_wave_size(lanes).ok().filter(|_| self.style == Style::Annotated);
        let target = own.unwrap_or(self.target);
        let lines = lines(stretch, target);
        let is_start = |goal: &u64| lines.binary_search_by_key(goal, |line| line.stretch.address).is_ok();
        let mut labels: BTreeMap<_, _> =
            lines.iter().filter_map(|line| line.goal).filter(is_start).map(|goal| (goal, String::new())).collect();
        for label in labels.values_mut() {
            *label = format!("{}{}", self.label_prefix, self.labels);
            self.labels += 1;
        }
        for line in &lines {
            if let Some(label) = labels.get(&line.stretch.address) {
                _ = writeln!(self.out, "{label}:");
            }
            let bytes = line.stretch.bytes;
            match line.kind {
                Kind::Inst => self.instruction(line, target, line.goal.and_then(|at| labels.get(&at))),
                Kind::Unknown => self.data(line.stretch),
                Kind::Fill => {
                    let dword = u32::from_le_bytes(bytes.as_chunks().0[0]);
                    _ = writeln!(self.out, "\t.fill {}, 4, {dword:#010x}", bytes.len() / 4);
                }
            }
        }
    }

    fn instruction(&mut self, line: &Line, target: Target, label: Option<&String>) {
        let decoded = decode(target, line.stretch.bytes).expect("it decoded before");
        let is_branch = decoded.inst.op.is_relative_branch();
        let symbol = line.stretch.first_relocation().map(expression).or(label.filter(|_| is_branch).cloned());
        let halves = [Some(&decoded.inst), decoded.second.as_ref()].into_iter().flatten().map(|inst| {
            let text = inst.display(target);
            symbol.as_deref().map_or(text, |symbol| text.with_symbol(symbol))
        });
        let mut text = halves.clone().map(|half| half.to_string()).collect::<Vec<_>>().join(" :: ");

        let mut comments = Vec::new();
        if self.style == Style::Annotated {
            let dwords =
                line.stretch.bytes.as_chunks().0.iter().map(|&dword| format!(" {:08x}", u32::from_le_bytes(dword)));
            comments.push(format!("{:06x}:{}", line.stretch.address, dwords.collect::<String>()));
        } else if !halves.clone().all(|half| half.reassembles()) {
            comments.push(std::mem::replace(&mut text, number_directive(line.stretch.bytes)));
        }
        if symbol.is_none() {
            let goal = label.cloned().or_else(|| self.addresses.describe(line.goal?));
            comments.extend(goal.map(|goal| format!("-> {goal}")));
        }
        _ = match comments.is_empty() {
            true => writeln!(self.out, "\t{text}"),
            false => writeln!(self.out, "\t{text:COMMENT_COLUMN$} ; {}", comments.join(" ")),
        };
    }
}
