//! Lays out compiled functions and the module's variables as the sections and symbols of an ELF object.
//!
//! Code comes first. A variable is placed only if it is exported or something already placed refers to it.

mod code;
mod data;
mod line_table;
mod note;

use wavec_abi::{ModuleAbi, Platform, Usage};
use wavec_base::{IdVec, Pos, Result, SourceLine};
use wavec_elf::{self as elf, Binding, Header, Object, Place, Section, SectionKind, SymbolKind};
use wavec_ir::{Linkage, Module, Os, Space, Symbol, Visibility};
use wavec_isa::{Resources, Target};
use wavec_postra::Emitted;

pub struct CompiledFunction {
    pub symbol: Symbol,
    pub emitted: Emitted,
    pub resources: Resources,
}

/// A module whose functions are all compiled.
pub struct CompiledModule<'a> {
    pub module: &'a Module,
    pub abi: &'a ModuleAbi,
    pub target: Target,
    pub functions: &'a [CompiledFunction],
    pub usage: &'a IdVec<Symbol, Usage>,
}

struct Builder<'a> {
    module: &'a Module,
    abi: &'a ModuleAbi,
    object: Object<'a>,
    /// The index of each symbol that the object has so far.
    indices: IdVec<Symbol, Option<usize>>,
    /// Variables that have a symbol but no place yet.
    unplaced: Vec<Symbol>,
}

/// `source_line` looks a position up in the input's debug information.
pub fn lay_out<'a>(
    program: &CompiledModule<'a>,
    source_line: &mut dyn FnMut(Pos) -> Option<SourceLine>,
    threads: usize,
) -> Result<Object<'a>> {
    let CompiledModule { module, abi, target, functions, usage } = *program;
    let object = Object { header: header(abi.platform, target), ..Object::default() };
    let indices = IdVec::filled(module.symbols.len(), None);
    let mut builder = Builder { module, abi, object, indices, unplaced: Vec::new() };
    let starts = builder.add_functions(target, functions, usage);
    if abi.platform.os == Os::Hsa {
        builder.add_metadata(program, threads)?;
    }
    builder.add_variables()?;
    builder.add_line_table(functions, &starts, source_line)?;
    Ok(builder.object)
}

fn header(platform: Platform, target: Target) -> Header {
    let (os_abi, abi_version) = match platform.os {
        Os::Hsa => (Header::OS_HSA, platform.version as u8 - 2),
        Os::Mesa => (Header::OS_MESA, 0),
        Os::None => (Header::OS_NONE, 0),
    };
    Header { os_abi, abi_version, flags: platform.e_flags(target) }
}

fn undefined_symbol(name: &str, linkage: Linkage, visibility: Visibility) -> elf::Symbol<'_> {
    elf::Symbol {
        name: name.into(),
        place: Place::Undefined,
        size: 0,
        kind: SymbolKind::Plain,
        binding: match linkage {
            Linkage::Internal => Binding::Local,
            Linkage::External => Binding::Global,
            Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce => Binding::Weak,
        },
        visibility: match visibility {
            Visibility::Default => elf::Visibility::Default,
            Visibility::Protected => elf::Visibility::Protected,
            Visibility::Hidden => elf::Visibility::Hidden,
        },
    }
}

impl<'a> Builder<'a> {
    /// The index of a section, which is added at its first use.
    fn section(&mut self, name: &'a str, kind: SectionKind) -> usize {
        let found = self.object.sections.iter().position(|section| section.name == name && section.kind == kind);
        found.unwrap_or_else(|| self.object.add_section(Section::new(name, kind, 1)))
    }

    /// The index of a symbol, which is undefined until it is given a place.
    fn symbol(&mut self, symbol: Symbol) -> usize {
        if let Some(index) = self.indices[symbol] {
            return index;
        }
        let data = &self.module.symbols[symbol];
        let mut entry = undefined_symbol(&data.name, data.linkage, data.visibility);
        match data.variable() {
            Some(lds) if lds.space == Space::LOCAL => {
                (entry.place, entry.size, entry.kind) = (Place::Lds(lds.align.into()), lds.bytes, SymbolKind::Object);
            }
            Some(variable) if variable.init.is_some() => self.unplaced.push(symbol),
            _ => {}
        }
        *self.indices[symbol].insert(self.object.add_symbol(entry))
    }

    fn define(&mut self, symbol: Symbol, kind: SymbolKind, place: Place, size: u64) -> usize {
        let index = self.symbol(symbol);
        let entry = &mut self.object.symbols[index];
        (entry.kind, entry.place, entry.size) = (kind, place, size);
        index
    }
}
