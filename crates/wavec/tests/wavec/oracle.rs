//! Runs LLVM's tools as oracles. Where one is missing a test skips, unless `WAVEC_REQUIRE_ORACLES` is set.

use std::io::Write;
use std::process::{Command, Stdio};

/// What a tool prints when it is given `input`, or its complaint if it fails. `None` if it is not installed.
pub fn try_tool(name: &str, arguments: &[&str], input: &[u8]) -> Option<Result<Vec<u8>, String>> {
    let mut command = Command::new(name);
    let child = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let Ok(mut child) = child else {
        assert!(std::env::var_os("WAVEC_REQUIRE_ORACLES").is_none(), "{name} is required but not installed");
        eprintln!("skipped: {name} is not installed");
        return None;
    };
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let complaint = String::from_utf8_lossy(&output.stderr);
    Some(if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(complaint.split("PLEASE").next().unwrap().into())
    })
}

#[track_caller]
pub fn tool(name: &str, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    Some(try_tool(name, arguments, input)?.unwrap_or_else(|complaint| panic!("{name} {arguments:?}: {complaint}")))
}

/// What `ld.lld` makes of relocatable objects, with `-shared` or `-r` as the mode.
#[track_caller]
pub fn link(mode: &str, objects: &[&[u8]]) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<String> = (0..objects.len()).map(|index| format!("{}/{index}.o", folder.path().display())).collect();
    for (path, object) in paths.iter().zip(objects) {
        std::fs::write(path, object).unwrap();
    }
    let arguments: Vec<&str> = [mode, "-o", "-"].into_iter().chain(paths.iter().map(String::as_str)).collect();
    tool("ld.lld-22", &arguments, &[])
}
