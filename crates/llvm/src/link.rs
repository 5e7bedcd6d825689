//! Joins the inputs into one module, reading only what is exported and what that reaches.

use rustc_hash::FxHashSet;
use wavec_base::{Error, Pos, Result, bail};
use wavec_ir::{
    Alias, Convention, Function, FunctionInfo, Linkage, Module, ParamFlags, Part, Signature, Symbol, SymbolData,
    SymbolKind, Variable, Visibility,
};

use crate::drafts::Drafts;
use crate::symbols::{Entry, Global, Role};
use crate::translate::{Lowering, Scalar};
use crate::{Input, opencl, target};

/// The constants through which ROCm's device libraries learn of the processor and of the options.
const CONTROL_PREFIX: &[u8] = b"__oclc_";

pub struct Linker<'r, 'a> {
    pub inputs: &'r mut [Input<'a>],
    pub lower: &'r mut Lowering<'a>,
    pub drafts: Drafts,
    pub allow_undefined: bool,
}

impl<'a> Linker<'_, 'a> {
    /// Settles what bodies need to know. Returns the globals that no other stands in for, and if each is a library's.
    pub fn prepare(&mut self) -> Result<Vec<(Global, bool)>> {
        self.read_module_settings()?;
        let mut globals = Vec::new();
        for library in [false, true] {
            for input in self.inputs.iter().filter(|input| input.source.library == library) {
                globals.extend(input.globals.clone().map(|global| (Global::new(global), library)));
            }
        }
        if self.inputs.len() > 1 {
            self.lower.symbols.resolve_names(&globals)?;
        }
        globals.retain(|&(global, _)| self.lower.symbols.is_chosen(global));
        for &(global, _) in &globals {
            self.read_early(global)?;
        }
        Ok(globals)
    }

    pub fn link(mut self) -> Result<Module> {
        let globals = self.prepare()?;
        let (mut kept, mut aliases) = (Vec::new(), Vec::new());
        for &(global, _) in globals.iter().filter(|(_, library)| !library) {
            let entry = self.entry(global);
            let exported = entry.defined && !matches!(entry.linkage, Linkage::Internal | Linkage::LinkOnce);
            match entry.role {
                Role::List => kept.extend(self.read_list(global)?),
                Role::Alias if exported => aliases.push((global, self.reach_aliased(global)?)),
                Role::EntryPoint if entry.defined => {
                    kept.extend((!exported).then_some(self.lower.symbols.reach(global, None)))
                }
                Role::Function | Role::Variable if exported => drop(self.lower.symbols.reach(global, None)),
                _ => {}
            }
        }
        while self.lower.module.symbols.len() < self.lower.symbols.reached.len() {
            let symbol = self.lower.module.symbols.next_id();
            self.read(symbol).map_err(|error| self.with_owner(error, symbol))?;
        }
        self.match_calls()?;
        for symbol in kept {
            self.lower.module.symbols[symbol].keep = true;
        }
        for (alias, function) in aliases {
            // A kernel's alias gets a copy of its metadata.
            let module = &self.lower.module;
            let info = module.symbols[function].function().expect("the target is a function");
            let params = &module.signatures[info.signature].params;
            self.lower.spend(params.iter().map(|param| 1 + param.name.len() as u64 / 16).sum())?;
            let entry = self.entry(alias);
            let alias =
                Alias { name: entry.display_name().into_owned(), linkage: entry.linkage, visibility: entry.visibility };
            self.lower.module.symbols[function].aliases.push(alias);
        }
        let mut module = std::mem::take(&mut self.lower.module);
        if self.inputs.len() > 1 {
            make_names_unique(&mut module);
        }
        opencl::export_enqueued_kernels(&mut module);
        Ok(module)
    }

    fn entry(&self, global: Global) -> &Entry<'a> {
        &self.lower.symbols.entries[global]
    }

    /// The input that holds a global, and its index there. What follows is placed at the global.
    fn open(&mut self, global: Global) -> (&mut Input<'a>, u32, &mut Lowering<'a>) {
        let Entry { pos, index, .. } = *self.entry(global);
        self.lower.pos = pos;
        let input = self.inputs.partition_point(|input| input.globals.end <= global.index());
        self.lower.input = input;
        (&mut self.inputs[input], index, self.lower)
    }

    fn read_module_settings(&mut self) -> Result<()> {
        let (module, mut first_triple) = (&mut self.lower.module, None);
        for input in self.inputs.iter().filter(|input| !input.source.library) {
            if let Some((triple, pos)) = input.unit.triple()
                && let Some(os) = target::os_of(&triple, pos)?
            {
                match &first_triple {
                    None => (module.os, first_triple) = (os, Some(triple)),
                    Some(first) if os != module.os => {
                        bail!(pos, "this input is for `{triple}`, but an earlier one is for `{first}`")
                    }
                    Some(_) => {}
                }
            }
            let metadata = input.unit.metadata();
            if let Some(version) = target::code_object_version(metadata, input.base)?
                && let Some(earlier) = module.code_object_version.replace(version).filter(|&earlier| earlier != version)
            {
                bail!(
                    input.base,
                    "this input asks for code object version {version}, but an earlier one for {earlier}"
                );
            }
            module.opencl_version = module.opencl_version.or(opencl::version(metadata)?);
            if let Some(nodes) = metadata.named("llvm.printf.fmts")? {
                let formats = module.printf_formats.get_or_insert_default();
                for node in nodes {
                    formats.extend(metadata.items(node)?.first().and_then(|format| format.text()).map(String::from));
                }
            }
        }
        Ok(())
    }

    /// Reads the aliases and control variables, which bodies need to know of.
    fn read_early(&mut self, global: Global) -> Result<()> {
        let entry = self.entry(global);
        if entry.role == Role::Alias {
            let (input, index, lower) = self.open(global);
            let aliasee = input.unit.alias(index, lower)?;
            let (target, offset) = lower.aliased(aliasee)?;
            lower.symbols.set_alias(global, target, offset);
        } else if entry.role == Role::Variable && entry.defined && entry.name.starts_with(CONTROL_PREFIX) {
            let (input, index, lower) = self.open(global);
            let variable = input.unit.variable(index, lower)?;
            if let Some(init) = variable.init.filter(|_| variable.read_only)
                && let Some(ty) = variable.ty.scalar()
                && let Ok(Scalar { base: None, offset }) = lower.evaluate(init)
            {
                lower.controls.insert(global, (ty, offset));
            }
        }
        Ok(())
    }

    /// Reaches the function that an exported alias names.
    fn reach_aliased(&mut self, alias: Global) -> Result<Symbol> {
        let ((target, offset), entry) = (self.lower.symbols.meaning(alias)?, self.entry(alias));
        let what = match self.entry(target) {
            Entry { role: Role::Variable | Role::List, .. } => Some("a variable"),
            Entry { defined: false, .. } => Some("an undefined function"),
            _ => (offset != 0).then_some("a place inside a function"),
        };
        if let Some(what) = what {
            bail!(entry.pos, "`@{}` is an exported alias of {what}, which is not supported", entry.display_name());
        }
        Ok(self.lower.symbols.reach(target, None))
    }

    /// Reaches the members of `llvm.used` and its like.
    fn read_list(&mut self, list: Global) -> Result<Vec<Symbol>> {
        let name = self.entry(list).display_name().into_owned();
        if name == "llvm.global.annotations" {
            return Ok(Vec::new());
        }
        let (input, index, lower) = self.open(list);
        let variable = input.unit.variable(index, lower)?;
        let Some(init) = variable.init.filter(|_| lower.types.member_count(variable.ty) != Some(0)) else {
            return Ok(Vec::new());
        };
        if !matches!(&*name, "llvm.used" | "llvm.compiler.used") {
            bail!(lower.pos, "`@{name}` is not supported");
        }
        let members = lower.listed_globals(init)?;
        Ok(members.into_iter().map(|global| lower.symbols.reach(global, None)).collect())
    }

    /// Bitcode has no line to show, so its errors name the function or variable.
    fn with_owner(&mut self, error: Error, owner: Symbol) -> Error {
        let global = self.lower.symbols.reached[owner].global;
        if !self.entry(global).defined || !self.open(global).0.source.is_bitcode() {
            return error;
        }
        Error::at(error.pos(), format!("in `@{}`: {error}", self.entry(global).display_name()))
    }

    fn read(&mut self, symbol: Symbol) -> Result<()> {
        let reached = self.lower.symbols.reached[symbol];
        let entry = self.entry(reached.global).clone();
        let is_dynamic_lds = entry.role == Role::Variable && entry.space == wavec_ir::Space::LOCAL;
        if !entry.defined && !self.allow_undefined && !is_dynamic_lds && entry.linkage != wavec_ir::Linkage::Weak {
            let Some((user, pos)) = reached.user else { bail!(entry.pos, "`@{}` is undefined", entry.display_name()) };
            let user = &self.lower.module.symbols[user].name;
            bail!(pos, "`@{}` is undefined; its first user is `@{user}`", entry.display_name());
        }
        let (kind, body) = if entry.role == Role::Variable {
            (SymbolKind::Variable(self.read_variable(reached.global, symbol)?), None)
        } else {
            let (info, body) = match self.drafts.remove(&reached.global) {
                Some(draft) if draft.spent <= self.lower.budget => draft.adopt(self.lower, symbol),
                _ => self.read_function(reached.global, symbol)?,
            };
            (SymbolKind::Function(info), body)
        };
        let (input, _, lower) = self.open(reached.global);
        let mut data = describe(&entry, kind);
        if input.source.library && entry.defined {
            data.linkage = Linkage::Internal;
        }
        lower.module.add_symbol(data);
        lower.module.bodies[symbol] = body;
        Ok(())
    }

    fn read_variable(&mut self, global: Global, symbol: Symbol) -> Result<Variable> {
        let Entry { pos, defined, space, .. } = *self.entry(global);
        let (input, index, lower) = self.open(global);
        let mark = lower.constants.mark();
        let declared = input.unit.variable(index, lower)?;
        // Only a declaration may have a type of no known size.
        let layout = lower.types.layout(declared.ty, pos);
        let layout = if defined { layout? } else { layout.unwrap_or_default() };
        let init = declared.init.map(|init| lower.initializer(symbol, declared.ty, init)).transpose()?;
        lower.constants.release(mark);
        let (bytes, align) = (layout.bytes.into(), declared.align.unwrap_or(layout.align.max(1)));
        Ok(Variable { space, bytes, align, read_only: declared.read_only, section: declared.section, init })
    }

    pub fn read_function(&mut self, global: Global, symbol: Symbol) -> Result<(FunctionInfo, Option<Function>)> {
        let Entry { pos, defined, .. } = *self.entry(global);
        let (input, index, lower) = self.open(global);
        let (unit, mark) = (&mut input.unit, lower.constants.mark());
        let declared = if defined { unit.function(index, lower)? } else { unit.header(index, lower)? };
        let body = defined.then(|| lower.finish(symbol, &|pos| unit.value_name(pos))).transpose()?;
        lower.pos = pos;
        let attachments = &declared.attributes.opencl;
        let is_described = defined && declared.prototype.convention == Convention::Kernel && !attachments.is_empty();
        let opencl = is_described.then(|| opencl::read_kernel(attachments, &mut **unit, lower)).transpose()?;
        lower.constants.release(mark);
        let (signature, mut attributes) = (lower.signature(declared.prototype)?, declared.attributes.decode(pos)?);
        attributes.opencl = opencl.map(Box::new);
        Ok((FunctionInfo { signature, attributes }, body))
    }

    /// Gives each direct call the signature of its callee, whose attributes hold whether or not the call repeats them.
    fn match_calls(&mut self) -> Result<()> {
        let Module { symbols, bodies, signatures, .. } = &mut self.lower.module;
        for &(caller, call) in &self.lower.direct_calls {
            let body = bodies[caller].as_ref().expect("a caller has a body");
            let (inst, callee) = (body[call], body[body.arg(call, 0)].symbol());
            let Some(info) = symbols[callee].function() else { return Err(not_callable(inst.pos, &symbols[callee])) };
            let (used, own) = (&signatures[inst.signature()], &signatures[info.signature]);
            if own.convention.is_entry() {
                return Err(not_callable(inst.pos, &symbols[callee]));
            }
            let same = |used: &[Part], own: &[Part]| used.iter().map(|part| part.ty).eq(own.iter().map(|part| part.ty));
            if !same(&used.parts, &own.parts) || !same(&used.result_parts, &own.result_parts) {
                let (name, own, used) = (&symbols[callee].name, show(own), show(used));
                bail!(inst.pos, "`@{name}` has type `{own}`, but is called as `{used}`");
            }
            if bodies[callee].is_some() || !says_more(used, own) {
                bodies[caller].as_mut().expect("a caller has a body")[call].set_signature(info.signature);
            }
        }
        Ok(())
    }
}

fn not_callable(pos: Pos, callee: &SymbolData) -> Error {
    Error::at(pos, format!("`@{}` is not a function that can be called", callee.name))
}

/// Whether a call says something about passing its arguments that the declaration does not.
fn says_more(call: &Signature, declaration: &Signature) -> bool {
    let passing = ParamFlags::IN_REG | ParamFlags::SIGN_EXT | ParamFlags::ZERO_EXT | ParamFlags::BY_VAL;
    let mut params = call.params.iter().zip(&declaration.params);
    call.convention != declaration.convention
        || params.any(|(arg, param)| (arg.flags - param.flags).intersects(passing))
}

fn show(signature: &Signature) -> String {
    let list = |parts: &[Part]| parts.iter().map(|part| part.ty.to_string()).collect::<Vec<_>>().join(", ");
    let result = if signature.result_parts.is_empty() { "void".into() } else { list(&signature.result_parts) };
    format!("{result} ({})", list(&signature.parts))
}

fn describe(entry: &Entry, kind: SymbolKind) -> SymbolData {
    let Entry { pos, linkage, visibility, .. } = *entry;
    let dso_local = entry.dso_local || linkage == Linkage::Internal || visibility != Visibility::Default;
    SymbolData {
        name: entry.display_name().into_owned(),
        pos,
        linkage,
        visibility,
        dso_local,
        keep: false,
        aliases: Vec::new(),
        kind,
    }
}

/// Internal symbols of different inputs may share a name with each other, or with one that is not internal.
fn make_names_unique(module: &mut Module) {
    let is_internal = |data: &SymbolData| data.linkage == Linkage::Internal;
    let mut taken: FxHashSet<String> =
        module.symbols.iter().filter(|data| !is_internal(data)).map(|data| data.name.clone()).collect();
    taken.extend(module.symbols.iter().flat_map(|data| &data.aliases).map(|alias| alias.name.clone()));
    for (number, data) in module.symbols.iter_mut().enumerate().filter(|(_, data)| is_internal(data)) {
        while !taken.insert(data.name.clone()) {
            data.name = format!("{}.{number}", data.name);
        }
    }
}
