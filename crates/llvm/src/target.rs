//! What an input says about the machine and system that it is for.

use wavec_base::{Pos, Result, bail};
use wavec_ir::Os;

use crate::unit::{Item, Metadata};

/// The system that a triple names. An empty triple names none.
pub fn os_of(triple: &str, pos: Pos) -> Result<Option<Os>> {
    if triple.is_empty() {
        return Ok(None);
    }
    let mut parts = triple.split('-');
    if parts.next() != Some("amdgcn") {
        bail!(pos, "this module is for `{triple}`, and wavec compiles only for `amdgcn`");
    }
    let system = triple.split('-').nth(2).unwrap_or_default();
    let os = parts.find_map(|part| match part {
        "amdhsa" => Some(Ok(Os::Hsa)),
        "mesa3d" => Some(Ok(Os::Mesa)),
        "amdpal" => Some(Err(wavec_base::Error::at(pos, "the `amdpal` system is not supported"))),
        _ => None,
    });
    if os.is_none() && !matches!(system, "" | "unknown" | "none") {
        bail!(pos, "the system `{system}` in `{triple}` is not supported; `amdhsa` and `mesa3d` are");
    }
    os.unwrap_or(Ok(Os::None)).map(Some)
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
