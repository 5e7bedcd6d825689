//! The settings that hold for a whole module.

use wavec_base::{Error, Result};
use wavec_ir::{Attributes, Os};
use wavec_isa::Target;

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

/// The numbers of an attribute such as `"4,8"` or `"0x1234"`. It is an error if there are more than `N`, or other words.
pub fn attribute_numbers<const N: usize>(attributes: &Attributes, key: &str) -> Result<[Option<u32>; N]> {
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
