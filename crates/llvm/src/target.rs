//! What an input says about the machine and system that it is for.

use wavec_base::{Pos, Result, bail};
use wavec_ir::Os;

use crate::unit::{Item, Metadata};

/// What a target triple says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triple {
    pub os: Os,
    /// From LLVM 23 on, the architecture may name a processor or a family.
    pub processor: Option<String>,
}

impl Triple {
    /// An empty triple says nothing.
    pub fn parse(triple: &str, pos: Pos) -> Result<Option<Triple>> {
        if triple.is_empty() {
            return Ok(None);
        }
        let parts: Vec<&str> = triple.split('-').collect();
        let processor = match parts[0] {
            "amdgcn" | "amdgpu" => None,
            other => match other.strip_prefix("amdgpu").and_then(processor_of_version) {
                Some(processor) => Some(processor),
                None => bail!(pos, "this module is for `{triple}`, and wavec compiles only for `amdgcn` and `amdgpu`"),
            },
        };
        let os = if parts.contains(&"amdhsa") {
            Os::Hsa
        } else if parts.contains(&"mesa3d") {
            Os::Mesa
        } else if parts.contains(&"amdpal") {
            bail!(pos, "the `amdpal` system is not supported");
        } else {
            match parts.get(2) {
                None | Some(&("" | "unknown" | "none")) => Os::None,
                Some(system) => {
                    bail!(pos, "the system `{system}` in `{triple}` is not supported; `amdhsa` and `mesa3d` are")
                }
            }
        };
        Ok(Some(Triple { os, processor }))
    }
}

/// `9.42` is gfx942. A shorter version is a family, as `parseSubArch` in LLVM's Triple.cpp lists them.
fn processor_of_version(version: &str) -> Option<String> {
    let (major, minor) = match version {
        "9.5" => ("9", "4"),
        "10" => ("10", "1"),
        _ => version.split_once('.').unwrap_or((version, "")),
    };
    major.parse::<u8>().ok()?;
    Some(match minor.len() {
        0 => format!("gfx{major}-generic"),
        1 => format!("gfx{major}-{minor}-generic"),
        _ => format!("gfx{major}{minor}"),
    })
}

pub(crate) fn check_module_assembly(text: &[u8], pos: Pos) -> Result<()> {
    if !text.trim_ascii().is_empty() {
        bail!(pos, "`module asm` is not supported");
    }
    Ok(())
}

/// The major version in the module's flags, if they give one. `pos` is where an error is placed.
pub(crate) fn code_object_version(metadata: &dyn Metadata, pos: Pos) -> Result<Option<u32>> {
    for flag in metadata.named("llvm.module.flags")?.unwrap_or_default() {
        if let [_, Item::Text(key), Item::Int(version)] = &metadata.items(flag)?[..]
            && matches!(&**key, b"amdhsa_code_object_version" | b"amdgpu_code_object_version")
        {
            return match version {
                400 | 500 | 600 => Ok(Some(*version as u32 / 100)),
                _ => bail!(pos, "the module asks for code object version {version}; wavec writes 400, 500 and 600"),
            };
        }
    }
    Ok(None)
}

/// Adds the settings that LLVM 23 moved from each function's features to the module's flags.
pub(crate) fn add_feature_flags(metadata: &dyn Metadata, features: &mut Vec<String>, pos: Pos) -> Result<()> {
    for flag in metadata.named("llvm.module.flags")?.unwrap_or_default() {
        let [_, Item::Text(key), Item::Int(value)] = &metadata.items(flag)?[..] else { continue };
        let name = match &**key {
            b"amdgpu.xnack" => "xnack",
            b"amdgpu.sramecc" => "sramecc",
            _ => continue,
        };
        let feature = format!("{}{name}", if *value == 0 { '-' } else { '+' });
        match features.iter().find(|earlier| earlier.ends_with(name)) {
            None => features.push(feature),
            Some(earlier) if *earlier == feature => {}
            Some(earlier) => bail!(pos, "this input asks for {feature}, but an earlier one for {earlier}"),
        }
    }
    Ok(())
}
