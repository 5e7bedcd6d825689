//! Links the command statically against glibc, where its archives are installed. Loading shared libraries would take
//! longer than compiling a small kernel does. Set `WAVEC_LINK_DYNAMICALLY` to keep them.
//!
//! The `crt-static` feature can only be set for a whole build, and would rule out the C library's shared object. So
//! linker scripts stand in for the shared libraries that `rustc` names.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each library that the standard library asks for, and the archives that replace it.
const LIBRARIES: [(&str, &[&str]); 7] = [
    ("gcc_s", &["libgcc_eh.a", "libgcc.a"]),
    ("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
    ("m", &["libm.a"]),
    ("dl", &["libdl.a"]),
    ("pthread", &["libpthread.a"]),
    ("rt", &["librt.a"]),
    ("util", &["libutil.a"]),
];

fn is_installed(file: &str) -> bool {
    let asked = Command::new("cc").arg(format!("-print-file-name={file}")).output();
    asked.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=WAVEC_LINK_DYNAMICALLY");
    let setting = |name| env::var(name).unwrap_or_default();
    // Anything out of the ordinary, such as a sanitizer or another linker, is left as it was asked for.
    let is_ordinary = setting("TARGET").ends_with("-linux-gnu")
        && setting("TARGET") == setting("HOST")
        && ["WAVEC_LINK_DYNAMICALLY", "RUSTC_LINKER", "CARGO_ENCODED_RUSTFLAGS"].map(setting).concat().is_empty();
    let mut needed = LIBRARIES.iter().flat_map(|(_, archives)| *archives).chain(&["crtbeginT.o"]);
    if !is_ordinary || !needed.all(|file| is_installed(file)) {
        return;
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo gives a folder"));
    for (library, archives) in LIBRARIES {
        let script = format!("GROUP({})\n", archives.join(" "));
        std::fs::write(folder.join(format!("lib{library}.so")), script).expect("the build folder is writable");
    }
    println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    // At a fixed address, no page is touched just to relocate it.
    println!("cargo::rustc-link-arg-bins=-static");
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
