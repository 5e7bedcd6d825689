//! Builds C programs against the libraries, and runs them.
#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Cargo builds a library for tests only if Rust can link it, so this asks for it.
fn library(extension: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(CRATE)
        .args(["build", "--message-format=json"])
        .args((!cfg!(debug_assertions)).then_some("--release"));
    let messages = output_of(&mut cargo);
    let files = messages.lines().flat_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).unwrap();
        message["filenames"].as_array().cloned().unwrap_or_default()
    });
    files
        .map(|file| PathBuf::from(file.as_str().unwrap()))
        .find(|file| file.ends_with(format!("libwavec.{extension}")))
        .unwrap()
}

fn build_and_run(source: &str, library: &Path) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    let mut cc = Command::new("cc");
    cc.current_dir(CRATE).args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Iinclude", source]);
    output_of(cc.arg(library).args(["-lpthread", "-ldl", "-lm", "-o"]).arg(&program));
    output_of(&mut Command::new(program))
}

#[test]
fn the_example_runs_with_the_static_library() {
    assert_eq!(build_and_run("examples/squares.c", &library("a")), "0 1 4 9 16 25 36 49\n");
}

#[test]
fn a_panic_does_not_hang_a_child_process() {
    for extension in ["a", "so"] {
        assert_eq!(build_and_run("tests/capi/fork.c", &library(extension)), "");
    }
}

#[test]
fn the_shared_library_keeps_the_promises_of_the_header() {
    assert_eq!(build_and_run("tests/capi/api.c", &library("so")), "");
}
