//! Runs one file: each of its cases on each of its processors.

use std::path::Path;

use wavec::emulator::CodeObject;
use wavec::{Compiler, ErrorKind, Options, OutputKind};

use crate::script::{self, Script, Subject};
use crate::{Result, patterns};

pub fn file(path: &Path) -> Result {
    let text = std::fs::read_to_string(path).map_err(|cause| cause.to_string())?;
    let text = text.trim_start_matches('\u{feff}');
    let is_own_ir = match path.extension().and_then(|ending| ending.to_str()) {
        Some("ll") => false,
        Some("wir") => true,
        _ => return Err("a test's name must end in .ll or .wir".into()),
    };
    for (label, text) in script::cases(text)? {
        let must_fail = text.lines().filter_map(script::directive).find(|&(keyword, _)| keyword == "FAILS");
        let outcome = match (case(&text, is_own_ir), must_fail) {
            (outcome, None) => outcome,
            (Ok(()), Some(_)) => Err("the test passes, though it should fail".into()),
            (Err(message), Some((_, pattern))) => expect_message(message.lines().next().unwrap_or(""), pattern),
        };
        outcome.map_err(|message| label + &message)?;
    }
    Ok(())
}

fn case(text: &str, is_own_ir: bool) -> Result {
    let script = Script::parse(text)?;
    if is_own_ir == script.passes.is_empty() {
        return Err("a .wir file needs a PASS, and only such a file may have one".into());
    }
    for processor in &script.processors {
        let (mcpu, mattr) = processor.split_once(' ').unwrap_or((processor, ""));
        let mut options = script.options.clone();
        options.mcpu = Some(mcpu.to_owned());
        options.mattr = mattr.split_whitespace().collect::<Vec<_>>().join(",");
        let outcome = if is_own_ir { passes(text, &script, &options) } else { pipeline(text, &script, options) };
        outcome.map_err(|message| format!("on {processor}: {message}"))?;
    }
    Ok(())
}

fn passes(text: &str, script: &Script, options: &Options) -> Result {
    let has_other_subject = script.sections.iter().any(|(subject, _)| !matches!(subject, Subject::PassOutput));
    if has_other_subject || !script.launches.is_empty() || !script.warnings.is_empty() {
        return Err("PASS comes before the patterns, and only they or an ERROR can follow it".into());
    }
    let names: Vec<&str> = script.passes.iter().map(String::as_str).collect();
    let Some(output) = unless_refused(wavec::run_passes(text, &names, options), script)? else { return Ok(()) };
    script.sections.iter().try_for_each(|(_, checks)| check(&output, checks))
}

fn pipeline(text: &str, script: &Script, mut options: Options) -> Result {
    let mut compiler = Compiler::new();
    let Some(output) = unless_refused(compiler.compile(text, &options), script)? else { return Ok(()) };
    if output.warnings.len() != script.warnings.len() {
        let found: Vec<_> = output.warnings.iter().map(ToString::to_string).collect();
        return Err(format!("expected {} warnings, but got {found:?}", script.warnings.len()));
    }
    for (warning, pattern) in output.warnings.iter().zip(&script.warnings) {
        expect_message(&warning.to_string(), pattern)?;
    }
    options.output = OutputKind::Assembly;
    for (subject, checks) in &script.sections {
        let shown = match subject {
            Subject::After { pass, function } => after(compiler.listing(), pass, function.as_deref())?,
            Subject::Assembly | Subject::PassOutput => {
                let assembly = Compiler::new().compile(text, &options).map_err(|error| format!("{error:#}"))?;
                String::from_utf8(assembly.bytes).expect("assembly is text")
            }
        };
        check(&shown, checks)?;
    }
    for launch in &script.launches {
        launch.run(&CodeObject::load(&output.bytes).map_err(|error| error.to_string())?)?;
    }
    Ok(())
}

/// `None` if the input was refused as the script expects. A bug in the compiler is never what it expects.
fn unless_refused<T>(result: std::result::Result<T, wavec::Error>, script: &Script) -> Result<Option<T>> {
    match (result, &script.error) {
        (Ok(output), None) => Ok(Some(output)),
        (Ok(_), Some(pattern)) => Err(format!("it compiles, but should give the error `{pattern}`")),
        (Err(error), Some(pattern)) if error.kind() != ErrorKind::Internal => {
            expect_message(&error.to_string(), pattern).map(|()| None)
        }
        (Err(error), _) => Err(format!("{error:#}")),
    }
}

fn expect_message(message: &str, pattern: &str) -> Result {
    if patterns::compile(pattern, &Default::default())?.is_match(message) {
        return Ok(());
    }
    Err(format!("the message `{message}` does not match `{pattern}`"))
}

fn check(output: &str, checks: &[patterns::Check]) -> Result {
    patterns::check(output, checks).map_err(|message| format!("{message}, in\n{output}"))
}

/// What the last run of a pass left of each function, or of one, from the output of `--print-after`.
fn after(listing: &str, pass: &str, wanted: Option<&str>) -> Result<String> {
    let (mut functions, mut current_pass) = (Vec::<(&str, String)>::new(), "");
    for line in listing.lines() {
        if let Some(name) = line.strip_prefix("; after ") {
            current_pass = name;
        } else if current_pass == pass {
            if let Some(name) = line.strip_prefix('@').and_then(|title| title.strip_suffix(':')) {
                functions.retain(|&(earlier, _)| earlier != name);
                functions.push((name, String::new()));
            }
            if let Some((_, text)) = functions.last_mut() {
                text.extend([line, "\n"]);
            }
        }
    }
    functions.retain(|&(name, _)| wanted.is_none_or(|wanted| wanted == name));
    if functions.is_empty() {
        return Err(format!("the pass '{pass}' did not run on such a function"));
    }
    Ok(functions.into_iter().map(|(_, text)| text).collect())
}
