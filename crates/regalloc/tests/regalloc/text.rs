//! Runs every `.mir` file under `tests/`. To add a test, add a file.
//!
//! A file holds a function in the syntax of `crates/mir/src/text/mod.rs`, which is what `wavec compile --print-after`
//! prints. Lines of `; ---` separate several functions. These lines apply to all of them, and are spelled as in the
//! text tests of `crates/wavec`:
//!
//! ```text
//! ; PROCESSORS: gfx900, gfx1100 +wavefrontsize64
//! ; OPTIONS: -O0          optional: it leaves the scheduler out
//! ; AFTER: spill          or liveness, schedule, assign or lower
//! ```
//!
//! A function says what must come out in one of three ways:
//!
//! - Lines that start with `+` must appear, lines that start with `-` must go, and the rest must stay as it is.
//! - `; CHECK: text` must be in a line of the output after the last match, `; CHECK-NEXT:` in the very next line, and
//!   `; CHECK-NOT:` in no line between the matches around it. Runs of spaces count as one.
//! - `; ERROR: text` must be in the error.
//!
//! The remaining passes then run too, with the verifier and the checker on.

use std::path::{Path, PathBuf};

use wavec_isa::Target;
use wavec_mir::{Code, Function};
use wavec_regalloc::{Allocator, Settings};

fn mir_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(mir_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "mir") {
            files.push(path);
        }
    }
    files
}

/// The name and the text of each line such as `; CHECK: text`.
fn directives(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let comments = text.lines().filter_map(|line| line.trim().strip_prefix(';')?.split_once(':'));
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '-');
    comments.map(|(name, text)| (name.trim(), text.trim())).filter(move |(name, _)| is_name(name))
}

/// The directives that apply to a whole file.
const HEADER: [&str; 3] = ["PROCESSORS", "OPTIONS", "AFTER"];

/// Returns the settings for each processor, and the pass.
fn parse_header(text: &str) -> Result<(Vec<Settings>, &str), String> {
    let [processors, options, pass] = HEADER
        .map(|wanted| directives(text).filter(|&(name, _)| name == wanted).map(|(_, text)| text).collect::<Vec<_>>());
    let (&[processors], &[pass @ ("liveness" | "schedule" | "spill" | "assign" | "lower")]) =
        (&processors[..], &pass[..])
    else {
        return Err("it needs one PROCESSORS line, and one AFTER line with a pass of this crate".into());
    };
    let optimize = match options[..] {
        [] => true,
        ["-O0"] => false,
        _ => return Err("the only option is -O0".into()),
    };
    let mut settings = Vec::new();
    for processor in processors.split(',').map(str::trim) {
        let target = match processor.strip_suffix(" +wavefrontsize64") {
            Some(id) => Target::parse(id).and_then(|target| target.with_wave_size(64)),
            None => Target::parse(processor),
        };
        settings.push(Settings { target: target.map_err(|error| error.to_string())?, optimize, verify: true });
    }
    Ok((settings, pass))
}

/// Blanks the lines that are marked `dropped`, so that line numbers hold, and takes the mark off the others.
fn without(text: &str, dropped: char) -> String {
    let lines = text.lines().map(str::trim_start);
    let kept = lines.map(|line| if line.starts_with(dropped) { "" } else { line.trim_start_matches(['+', '-']) });
    kept.collect::<Vec<_>>().join("\n")
}

/// Runs all the passes, and returns what `pass` prints.
fn allocate(settings: Settings, pass: &str, text: &str) -> wavec_base::Result<String> {
    let (mut func, mut allocator) = (Function::parse(settings.target, text)?, Allocator::default());
    let (mut code, mut printed) = (Code::default(), Vec::new());
    allocator.find_liveness(settings, &mut func)?;
    printed.push(("liveness", allocator.print_liveness(&func)));
    allocator.schedule(settings, &mut func)?;
    printed.push(("schedule", func.to_string()));
    allocator.spill(settings, &mut func)?;
    printed.push(("spill", func.to_string()));
    allocator.assign(settings, &mut func)?;
    printed.push(("assign", allocator.print_assignment(&func)));
    allocator.expand(settings.target, &mut func, &mut code)?;
    printed.push(("lower", code.to_string()));
    Ok(printed.into_iter().find(|&(name, _)| name == pass).unwrap().1)
}

fn match_checks(checks: &[(&str, &str)], output: &str) -> Result<(), String> {
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines: Vec<String> = output.lines().map(squeeze).collect();
    let require_absent = |texts: &[String], lines: &[String]| {
        let found = texts.iter().find(|&text| lines.iter().any(|line| line.contains(text)));
        found.map_or(Ok(()), |text| Err(format!("CHECK-NOT found '{text}'")))
    };
    let (mut rest, mut forbidden) = (&lines[..], Vec::new());
    for &(name, text) in checks {
        let text = squeeze(text);
        let reach = match name {
            "CHECK" => rest.len(),
            "CHECK-NEXT" => 1,
            "CHECK-NOT" => {
                forbidden.push(text);
                continue;
            }
            _ => return Err(format!("unknown directive {name}")),
        };
        let found = rest.iter().take(reach).position(|line| line.contains(&text));
        let found = found.ok_or_else(|| format!("{name} did not find '{text}'"))?;
        require_absent(&std::mem::take(&mut forbidden), &rest[..found])?;
        rest = &rest[found + 1..];
    }
    require_absent(&forbidden, rest)
}

fn run_function(settings: Settings, pass: &str, text: &str) -> Result<(), String> {
    let checks: Vec<_> = directives(text).filter(|(name, _)| !HEADER.contains(name)).collect();
    let describe = |error: wavec_base::Error| format!("line {}: {error}", error.pos().0);
    let output = allocate(settings, pass, &without(text, '+')).map_err(describe);
    if let [("ERROR", expected)] = checks[..] {
        return match output {
            Err(error) if error.contains(expected) => Ok(()),
            Err(other) | Ok(other) => Err(format!("expected the error '{expected}', but got:\n{other}")),
        };
    }
    let output = output?;
    if checks.is_empty() || without(text, '+') != without(text, '-') {
        let normalize = |text: &str| Function::parse(settings.target, text).map(|func| func.to_string());
        if normalize(&without(text, '-')).map_err(describe)? != normalize(&output).map_err(describe)? {
            return Err(format!("the function differs from its + and - lines:\n{output}"));
        }
    }
    match_checks(&checks, &output).map_err(|fault| format!("{fault} in:\n{output}"))
}

/// Returns what failed.
fn run_file(text: &str) -> Vec<String> {
    let (processors, pass) = match parse_header(text) {
        Ok(header) => header,
        Err(fault) => return vec![fault],
    };
    let (mut failures, mut lines_before) = (Vec::new(), 0);
    for function in text.split("; ---") {
        // The padding makes line numbers those of the file.
        let padded = "\n".repeat(lines_before) + function;
        for &settings in &processors {
            if let Err(fault) = run_function(settings, pass, &padded) {
                failures.push(format!("from line {}, on {}: {fault}", lines_before + 1, settings.target));
            }
        }
        lines_before += function.matches('\n').count();
    }
    failures
}

#[test]
fn mir_files_give_what_they_expect() {
    let files = mir_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    assert!(!files.is_empty());
    let mut failures = Vec::new();
    for path in files {
        let faults = run_file(&std::fs::read_to_string(&path).unwrap());
        failures.extend(faults.iter().map(|fault| format!("{}: {fault}", path.display())));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn a_wrong_expectation_fails() {
    let file = "; PROCESSORS: gfx1100\n; AFTER: spill\nb0: lane\n  barrier\n  return\n";
    assert_eq!(run_file(file), [""; 0]);
    for wrong in [
        "+ barrier",
        "; CHECK: phi",
        "; CHECK: return\n; CHECK: barrier",
        "; CHECK: b0\n; CHECK-NEXT: return",
        "; CHECK-NOT: barrier",
        "; CHEKC: return",
        "; ERROR: anything",
    ] {
        assert_eq!(run_file(&format!("{file}{wrong}")).len(), 1, "{wrong}");
    }
}
