//! Finds and reads the libraries that a module is linked with.

use std::path::{Path, PathBuf};

use wavec_isa::Target;

use crate::Error;

pub(crate) struct Library {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub(crate) fn read(path: &Path) -> Result<Library, Error> {
    let name = path.display().to_string();
    match std::fs::read(path) {
        Ok(bytes) => Ok(Library { name, bytes }),
        Err(cause) => Err(Error::input(format!("cannot read {name}: {cause}"))),
    }
}

/// ROCm's libraries for a processor, with the controls that keep math exact.
pub(crate) fn device_libraries(folder: &Path, target: Target, version: u32) -> Result<Vec<PathBuf>, Error> {
    let folders = [folder.to_owned(), folder.join("bitcode"), folder.join("amdgcn/bitcode")];
    let folder = folders.iter().find(|each| each.join("ocml.bc").is_file()).ok_or_else(|| {
        Error::input(format!("{} does not hold ROCm's device libraries: there is no ocml.bc", folder.display()))
    })?;
    let path = |name: &str| folder.join(format!("{name}.bc"));
    let wave64 = if target.wave_size() == 64 { "on" } else { "off" };
    let needed = [
        "ocml",
        "ockl",
        &format!("oclc_isa_version_{}", &target.name()["gfx".len()..]),
        &format!("oclc_abi_version_{version}00"),
        &format!("oclc_wavefrontsize64_{wave64}"),
        "oclc_finite_only_off",
        "oclc_unsafe_math_off",
    ];
    // Releases differ in which of these they have.
    let optional = ["opencl", "hip", "oclc_daz_opt_off", "oclc_correctly_rounded_sqrt_on"];
    Ok(needed.map(path).into_iter().chain(optional.map(path).into_iter().filter(|each| each.is_file())).collect())
}
