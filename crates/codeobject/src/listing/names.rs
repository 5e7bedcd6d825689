//! Symbols as assembly writes them.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use wavec_elf::{Binding, File, FileRelocation, Place, RelocationKind, Symbol, SymbolKind, Visibility};

/// A name in a comment is cut after this many characters.
const MAX_COMMENT_LENGTH: usize = 120;

/// Whether an assembler could take a name for a register, a modifier or a function of its own.
fn may_be_keyword(name: &str) -> bool {
    let stem = name.trim_end_matches(|each: char| each.is_ascii_digit());
    let starts = ["src_", "flat_scratch", "xnack_mask", "vcc", "exec", "tba", "tma", "shared_", "private_", "pops_"];
    matches!(
        stem,
        "s" | "v" | "a" | "acc" | "m" | "ttmp" | "null" | "off" | "scc" | "abs" | "neg" | "sext" | "lit" | "pc"
    ) || starts.iter().any(|start| name.starts_with(start))
}

/// A name that stays one symbol and on one line, whatever it holds.
pub(crate) fn quoted(name: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let is_plain = |each: char| each.is_ascii_alphanumeric() || each == '_' || each == '.';
        let starts_well =
            name.trim_start_matches('.').starts_with(|each: char| each.is_ascii_alphabetic() || each == '_');
        if starts_well && name.chars().all(is_plain) && !may_be_keyword(name) {
            return f.write_str(name);
        }
        f.write_char('"')?;
        for each in name.chars() {
            match each {
                '"' | '\\' => write!(f, "\\{each}")?,
                _ if each.is_control() => write!(f, "\\x{:02x}", u32::from(each))?,
                _ => f.write_char(each)?,
            }
        }
        f.write_char('"')
    })
}

pub(crate) fn write_linkage(out: &mut String, symbol: &Symbol) {
    let binding = match symbol.binding {
        Binding::Local => None,
        Binding::Global => Some("globl"),
        Binding::Weak => Some("weak"),
    };
    let visibility = match symbol.visibility {
        Visibility::Default => None,
        Visibility::Hidden => Some("hidden"),
        Visibility::Protected => Some("protected"),
    };
    for directive in [binding, visibility].into_iter().flatten() {
        _ = writeln!(out, "\t.{directive} {}", quoted(&symbol.name));
    }
}

/// The expression that makes an assembler write this relocation.
pub(crate) fn expression(relocation: &FileRelocation) -> String {
    let Some(symbol) = &relocation.symbol else { return format!("{:#x}", relocation.addend) };
    let (specifier, origin) = match relocation.kind {
        RelocationKind::Abs32 | RelocationKind::Abs64 | RelocationKind::Relative64 => ("", ""),
        RelocationKind::Rel32 | RelocationKind::Rel64 => ("", "-."),
        RelocationKind::Abs32Lo => ("@abs32@lo", ""),
        RelocationKind::Abs32Hi => ("@abs32@hi", ""),
        RelocationKind::Rel32Lo => ("@rel32@lo", ""),
        RelocationKind::Rel32Hi => ("@rel32@hi", ""),
        RelocationKind::GotPcRel => ("@gotpcrel", ""),
        RelocationKind::GotPcRel32Lo => ("@gotpcrel32@lo", ""),
        RelocationKind::GotPcRel32Hi => ("@gotpcrel32@hi", ""),
    };
    let addend = if relocation.addend == 0 { String::new() } else { format!("{:+}", relocation.addend) };
    format!("{}{specifier}{addend}{origin}", quoted(&symbol.name))
}

/// What lies at the addresses of a linked object.
pub(crate) struct Addresses<'a> {
    symbols: BTreeMap<u64, &'a Symbol<'a>>,
    /// The entries of the global offset table.
    entries: BTreeMap<u64, &'a FileRelocation<'a>>,
}

impl<'a> Addresses<'a> {
    pub fn new(file: &'a File<'a>) -> Addresses<'a> {
        let address = |section: usize, offset| file.sections[section].address.wrapping_add(offset);
        let placed = |symbol: &'a Symbol<'a>| match symbol.place {
            Place::In(section, offset) if file.is_shared && symbol.kind != SymbolKind::Section => {
                Some((address(section, offset), symbol))
            }
            _ => None,
        };
        let in_table = file.relocations.iter().filter(|each| file.sections[each.section].name == ".got");
        Addresses {
            symbols: file.symbols.iter().filter_map(placed).collect(),
            entries: in_table.map(|each| (address(each.section, each.offset), each)).collect(),
        }
    }

    /// For a comment.
    pub fn describe(&self, address: u64) -> Option<String> {
        let Some(entry) = self.entries.get(&address) else { return self.within_symbol(address) };
        let held = match &entry.symbol {
            Some(symbol) => shortened(symbol),
            None => self.within_symbol(entry.addend as u64)?,
        };
        Some(format!("GOT entry of {held}"))
    }

    pub fn within_symbol(&self, address: u64) -> Option<String> {
        let (start, symbol) = self.symbols.range(..=address).next_back()?;
        match address - start {
            0 => Some(shortened(symbol)),
            offset => (offset < symbol.size).then(|| format!("{}+{offset}", shortened(symbol))),
        }
    }
}

fn shortened(symbol: &Symbol) -> String {
    match symbol.name.char_indices().nth(MAX_COMMENT_LENGTH) {
        Some((end, _)) => format!("{}...", quoted(&symbol.name[..end])),
        None => quoted(&symbol.name).to_string(),
    }
}
