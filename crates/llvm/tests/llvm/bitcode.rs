use std::io::Write;
use std::process::{Command, Stdio};

use crate::{TOUR, assert_holds, read};

const TOUR_BITCODE: &[u8] = include_bytes!("tour.bc");

/// `None` if that version of LLVM is not installed. Only version 22 can be required.
fn assemble(version: u32, flags: &[&str], text: &str) -> Option<Vec<u8>> {
    let command =
        Command::new(format!("llvm-as-{version}")).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let required = version == 22 && std::env::var_os("WAVEC_REQUIRE_ORACLES").is_some();
    assert!(command.is_ok() || !required, "llvm-as-22 is not installed");
    let mut child = command.ok()?;
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    Some(output.stdout)
}

#[track_caller]
fn assert_same(bitcode: &[u8], text: &str) {
    let (ours, expected) = (read(bitcode).unwrap(), read(text).unwrap());
    for (ours, expected) in ours.lines().zip(expected.lines()) {
        assert_eq!(ours, expected);
    }
    assert_eq!(ours.len(), expected.len());
}

#[test]
fn bitcode_gives_what_its_text_gives() {
    assert_same(TOUR_BITCODE, TOUR);
}

#[test]
fn every_installed_version_agrees() {
    for bitcode in (15..=22).filter_map(|version| assemble(version, &[], TOUR)) {
        assert_same(&bitcode, TOUR);
    }
}

#[test]
fn recent_flags_and_attributes_agree() {
    let text = include_str!("recent.ll");
    if let Some(bitcode) = assemble(22, &[], text) {
        assert_same(&bitcode, text);
    }
}

#[test]
fn typed_pointers_agree() {
    let text = "%node = type { %node addrspace(1)*, i32 }
        define i32 @second(%node addrspace(1)* %p) {
          %link = getelementptr %node, %node addrspace(1)* %p, i32 0, i32 0
          %next = load %node addrspace(1)*, %node addrspace(1)* addrspace(1)* %link
          %field = getelementptr %node, %node addrspace(1)* %next, i32 0, i32 1
          %value = load i32, i32 addrspace(1)* %field
          ret i32 %value
        }";
    assert_holds(&read(text).unwrap(), "ptradd ptr addrspace(1) %0, i64 8");
    if let Some(bitcode) = assemble(15, &["-opaque-pointers=0"], text) {
        assert_same(&bitcode, text);
    }
}

#[test]
fn a_wrapper_and_padding_change_nothing() {
    let header = [0x0b17_c0de, 0, 20, TOUR_BITCODE.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert_same(&[&header, TOUR_BITCODE].concat(), TOUR);
    assert_same(&[TOUR_BITCODE, b"\n"].concat(), TOUR);
}

#[test]
fn a_cut_off_file_says_so() {
    for length in (4..TOUR_BITCODE.len() - 4).step_by(7) {
        assert_holds(&read(&TOUR_BITCODE[..length]).unwrap_err(), "cut off");
    }
}

#[test]
fn a_damaged_file_is_refused_or_read_soundly() {
    let damaged = |bit: usize| {
        let mut bytes = TOUR_BITCODE.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        read(bytes)
    };
    let refused = (32..8 * TOUR_BITCODE.len()).step_by(61).filter(|&bit| damaged(bit).is_err()).count();
    assert!(refused > 100, "only {refused} were refused");
}

#[test]
fn errors_name_the_function() {
    let text = "define void @jumpy(ptr %p) {\n indirectbr ptr %p, []\n}";
    if let Some(bitcode) = assemble(22, &[], text) {
        assert_holds(&read(bitcode).unwrap_err(), "in `@jumpy`: `indirectbr` is not supported");
    }
}

#[test]
fn an_older_version_is_refused_by_name() {
    if let Some(bitcode) = assemble(14, &[], "") {
        assert_holds(&read(bitcode).unwrap_err(), "from LLVM 14");
    }
}
