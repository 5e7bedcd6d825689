//! The constraint strings of inline assembly.

use wavec_base::{Error, Result};
use wavec_isa::{Reg, Target};
use wavec_mir::{Bank, RegSet};

/// Where one operand of a statement goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Constraint {
    /// Any register of a bank. With `or_constant`, a constant stands for itself.
    Bank {
        bank: Bank,
        or_constant: bool,
    },
    /// The first register, and how many were named.
    Fixed(Reg, u16),
    /// Likewise for M0, SCC and `exec`, which hold no value outside the statement: the operand is copied in or out.
    Special(Reg, u16),
    /// The register of this output.
    Tied(usize),
    Constant,
}

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub outputs: Vec<Constraint>,
    pub inputs: Vec<Constraint>,
    /// Some output is written before all inputs are read.
    pub early_clobber: bool,
    pub clobbers: RegSet,
}

/// Clobbers that name no register which the allocator hands out.
const ALWAYS_CLOBBERED: &[&str] = &[
    "memory",
    "cc",
    "scc",
    "m0",
    "exec",
    "exec_lo",
    "exec_hi",
    "mode",
    "dirflag",
    "fpsr",
    "flags",
    "flat_scratch",
    "flat_scratch_lo",
    "flat_scratch_hi",
    "xnack_mask",
    "xnack_mask_lo",
    "xnack_mask_hi",
];

/// Reads `v7`, `s[4:5]` or `vcc`.
fn registers(target: Target, name: &str) -> Option<(Reg, u16)> {
    match name {
        "vcc" => return Some((Reg::VCC, 2)),
        "vcc_lo" => return Some((Reg::VCC, 1)),
        "vcc_hi" => return Some((Reg::VCC_HI, 1)),
        _ => {}
    }
    let (file, numbers) = name.split_at_checked(1)?;
    // LLVM lets `vgpr7` by as a clobber, though it means nothing there. Taking it for `v7` is the safe reading.
    let numbers = numbers.strip_prefix("gpr").unwrap_or(numbers);
    let (start, count) = match file {
        "s" => (Reg::sgpr(0), target.addressable_sgprs()),
        "v" => (Reg::V0, 256),
        "a" => (Reg::A0, target.addressable_vgprs() - 256),
        _ => return None,
    };
    let range = numbers.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(numbers);
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last && u32::from(last) < count).then(|| (start.plus(first), last - first + 1))
}

/// The name in `{name}`, in lower case.
fn braced(code: &str) -> Option<String> {
    Some(code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}

impl Constraint {
    fn parse(target: Target, code: &str) -> Option<Constraint> {
        if let Some(name) = braced(code) {
            return match name.as_str() {
                "m0" => Some(Constraint::Special(Reg::M0, 1)),
                "scc" => Some(Constraint::Special(Reg::SCC, 1)),
                "exec" => Some(Constraint::Special(Reg::EXEC, 2)),
                "exec_lo" => Some(Constraint::Special(Reg::EXEC, 1)),
                "exec_hi" => Some(Constraint::Special(Reg::EXEC_HI, 1)),
                name => registers(target, name).map(|(reg, count)| Constraint::Fixed(reg, count)),
            };
        }
        if let Ok(output) = code.parse() {
            return Some(Constraint::Tied(output));
        }
        // Several letters are alternatives.
        let letters = code.replace("^VA", "v").replace("^DA", "i").replace("^DB", "i");
        if letters.is_empty() || !letters.chars().all(|letter| "vsrainIJABCX|".contains(letter)) {
            return None;
        }
        let or_constant = letters.contains(|letter: char| "inIJABCX".contains(letter));
        let bank = match letters {
            _ if letters.contains(['v', 'X']) => Bank::Vgpr,
            _ if letters.contains('a') => (target.addressable_vgprs() > 256).then_some(Bank::Agpr)?,
            _ if letters.contains(['s', 'r']) => Bank::Sgpr,
            _ => return Some(Constraint::Constant),
        };
        Some(Constraint::Bank { bank, or_constant })
    }
}

/// The registers that some of these constraints fix.
pub(crate) fn fixed_registers(constraints: &[Constraint]) -> impl Iterator<Item = Reg> {
    constraints.iter().flat_map(|constraint| {
        let (first, count) =
            if let Constraint::Fixed(first, count) = *constraint { (first, count) } else { (Reg::V0, 0) };
        (0..count).map(move |dword| first.plus(dword))
    })
}

impl Constraints {
    pub fn parse(target: Target, text: &str) -> Result<Constraints> {
        let mut parsed = Constraints::default();
        for code in text.split(',').filter(|code| !code.is_empty()) {
            let refusal = || Error::new(format!("the constraint '{code}' is not supported on {}", target.name()));
            if let Some(clobber) = code.strip_prefix('~') {
                let name = braced(clobber).ok_or_else(refusal)?;
                if !ALWAYS_CLOBBERED.contains(&name.as_str()) {
                    let (first, count) = registers(target, &name).ok_or_else(refusal)?;
                    parsed.clobbers.insert(first, count);
                }
            } else if let Some(output) = code.strip_prefix('=') {
                parsed.early_clobber |= output.starts_with('&');
                match Constraint::parse(target, output.trim_start_matches('&')) {
                    None | Some(Constraint::Tied(_) | Constraint::Constant) => return Err(refusal()),
                    Some(constraint) => parsed.outputs.push(constraint),
                }
            } else {
                match Constraint::parse(target, code.trim_start_matches('%')).ok_or_else(refusal)? {
                    Constraint::Tied(output) if output >= parsed.outputs.len() => return Err(refusal()),
                    tie @ Constraint::Tied(_) if parsed.inputs.contains(&tie) => return Err(refusal()),
                    constraint => parsed.inputs.push(constraint),
                }
            }
        }
        Ok(parsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Constraints> {
        Constraints::parse(Target::parse("gfx1100")?, text)
    }

    #[test]
    fn usual_constraints_are_read() {
        let parsed = parse("=&v,={s[4:5]},0,si,n,~{v3},~{memory}").unwrap();
        let any = |bank, or_constant| Constraint::Bank { bank, or_constant };
        assert_eq!(parsed.outputs, [any(Bank::Vgpr, false), Constraint::Fixed(Reg::sgpr(4), 2)]);
        assert_eq!(parsed.inputs, [Constraint::Tied(0), any(Bank::Sgpr, true), Constraint::Constant]);
        assert!(parsed.early_clobber && parsed.clobbers.contains(Reg::vgpr(3)));
    }

    #[test]
    fn others_are_refused() {
        for text in ["=*m", "=a", "=i", "1", "=v,0,0", "~{v256}", "{s[5:4]}", "{é}", "~v0", "="] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
