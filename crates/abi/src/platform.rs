//! The settings that hold for a whole module, and the processor that each function is for.

use wavec_base::{Error, Result};
use wavec_ir::{Attributes, Module, Os, Symbol};
use wavec_isa::{Setting, Target};

#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub os: Os,
    /// Of the code object: 4, 5 or 6.
    pub version: u32,
    /// Narrow extended kernel arguments take a dword outside HSA.
    pub clover: bool,
    /// No linker will add code, so every symbol binds within the module.
    pub closed: bool,
}

impl Platform {
    pub const DEFAULT_VERSION: u32 = 6;

    /// The ELF header's flags. Outside HSA they are as in code object v3, with one bit for each setting that may be on.
    pub fn e_flags(self, target: Target) -> u32 {
        if self.os == Os::Hsa {
            return target.e_flags();
        }
        u32::from(target.processor().elf_machine)
            | u32::from(target.xnack.may_be_on()) << 8
            | u32::from(target.sramecc.may_be_on()) << 9
    }

    pub fn triple(self) -> &'static str {
        Platform::triple_of(self.os)
    }

    pub fn triple_of(os: Os) -> &'static str {
        match os {
            Os::Hsa => "amdgcn-amd-amdhsa",
            Os::Mesa => "amdgcn-mesa-mesa3d",
            Os::None => "amdgcn--",
        }
    }
}

/// Chooses each function's target from the options and its attributes.
#[derive(Clone, Debug)]
pub struct Targets {
    /// With the features of the first entry point. The ELF header names it.
    pub module: Target,
    /// With the options' features alone.
    plain: Target,
    mattr: String,
}

impl Targets {
    /// What the module's functions name in `target-cpu`.
    pub fn named_in(module: &Module) -> Result<Option<Target>> {
        let mut named: Option<Target> = None;
        for (symbol, attributes) in defined(module) {
            let pos = module.symbols[symbol].pos;
            let Some(name) = attributes.get("target-cpu").filter(|name| !["", "generic"].contains(name)) else {
                continue;
            };
            match named {
                None => named = Some(Target::parse(name).map_err(|error| error.or_at(pos))?),
                Some(first) if first.name() == name => {}
                Some(first) => {
                    let both =
                        format!("functions name two processors, {} and {name}; choose one with --mcpu", first.name());
                    return Err(Error::at(pos, both));
                }
            }
        }
        Ok(named)
    }

    /// `plain` already has the features of `mattr`.
    pub fn new(module: &Module, plain: Target, mattr: &str) -> Result<Targets> {
        let mut targets = Targets { module: plain, plain, mattr: mattr.to_owned() };
        let first = defined(module).find(|&(symbol, _)| is_entry(module, symbol)).or_else(|| defined(module).next());
        if let Some((symbol, attributes)) = first {
            let mut target =
                targets.with_attributes(plain, attributes).map_err(|it| it.or_at(module.symbols[symbol].pos))?;
            for (setting, asked) in [(&mut target.xnack, plain.xnack), (&mut target.sramecc, plain.sramecc)] {
                if asked != Setting::Any {
                    *setting = asked;
                }
            }
            targets.module = target;
        }
        Ok(targets)
    }

    /// A function that is called follows the module unless it says otherwise: libraries leave the wave size open.
    pub fn of(&self, module: &Module, symbol: Symbol) -> Result<Target> {
        let data = &module.symbols[symbol];
        let attributes = &data.function().expect("only functions have targets").attributes;
        let base = if is_entry(module, symbol) { self.plain } else { self.module };
        let mut target = self.with_attributes(base, attributes).map_err(|error| error.or_at(data.pos))?;
        (target.xnack, target.sramecc) = (self.module.xnack, self.module.sramecc);
        Ok(target)
    }

    fn with_attributes(&self, base: Target, attributes: &Attributes) -> Result<Target> {
        match attributes.get("target-features") {
            // Features that were chosen for another processor say nothing about this one.
            Some(features) if attributes.get("target-cpu").is_none_or(|name| name == base.name()) => {
                base.with_features(&format!("{features},{}", self.mattr))
            }
            _ => Ok(base),
        }
    }
}

fn is_entry(module: &Module, symbol: Symbol) -> bool {
    module.symbols[symbol].function().is_some_and(|info| module.signatures[info.signature].convention.is_entry())
}

fn defined(module: &Module) -> impl Iterator<Item = (Symbol, &Attributes)> {
    let symbols = module.symbols.pairs().filter(|&(symbol, _)| module.bodies[symbol].is_some());
    symbols.filter_map(|(symbol, data)| Some((symbol, &data.function()?.attributes)))
}

/// The numbers of an attribute such as `"4,8"` or `"0x1234"`. It is an error if there are more than `N`, or other words.
pub(crate) fn numbers<const N: usize>(attributes: &Attributes, key: &str) -> Result<[Option<u32>; N]> {
    let mut found = [None; N];
    let Some(text) = attributes.get(key) else { return Ok(found) };
    for (index, word) in text.split(',').map(str::trim).enumerate() {
        let number = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u32::from_str_radix(digits, 16));
        match (found.get_mut(index), number) {
            (Some(slot), Ok(number)) => *slot = Some(number),
            _ => return Err(Error::new(format!("cannot read \"{text}\" as the value of the attribute \"{key}\""))),
        }
    }
    Ok(found)
}
