//! `wavec llc`.

use crate::{Folder, KERNEL, WAVEC};

#[test]
fn llcs_spellings_give_what_compile_gives() {
    let folder = Folder::new();
    let expected = folder.wavec("compile fill.ll -c --mcpu gfx1100 --mattr=+wavefrontsize64,-cumode -o -").bytes();
    for flags in [
        "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+wavefrontsize64,-cumode -O3 -filetype=obj",
        "--mtriple amdgcn-amd-amdhsa -march amdgcn -mcpu gfx900 -mcpu gfx1100 -mattr +wavefrontsize64 -O=2 --filetype obj",
        "-mcpu=gfx1100 -mattr=-cumode -mattr=+wavefrontsize64 -filetype=obj -verify-machineinstrs -relocation-model=pic -x ir",
    ] {
        assert_eq!(folder.run(WAVEC, &format!("llc {flags}"), KERNEL).unwrap().bytes(), expected, "{flags}");
    }
}

#[test]
fn output_is_assembly_beside_the_input_by_default() {
    let folder = Folder::new();
    folder.wavec("llc -mcpu=gfx942 fill.ll -filetype=null").bytes();
    assert_eq!(folder.names(), ["fill.ll"]);
    folder.wavec("llc -mcpu=gfx942 fill.ll --amdhsa-code-object-version=5").bytes();
    assert!(String::from_utf8(folder.read("fill.s")).unwrap().contains(".amdhsa_code_object_version 5"));
}

#[test]
fn a_flag_that_would_change_the_code_is_refused() {
    Folder::new().wavec("llc -mcpu=gfx942 -amdgpu-sroa=0 fill.ll").fails(2, "amdgpu-sroa");
    Folder::new().wavec("llc -march=x86-64 fill.ll").fails(2, "x86-64");
}

#[cfg(unix)]
#[test]
fn a_link_named_llc_is_the_subcommand() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(WAVEC, folder.path("llc")).unwrap();
    folder.run(folder.path("llc"), "-mcpu=gfx942 -filetype=obj fill.ll", "").unwrap().bytes();
    assert_eq!(folder.read("fill.o"), folder.wavec("compile -c --mcpu gfx942 fill.ll -o -").bytes());
}
