//! Matches patterns against lines of output, in the manner of LLVM's FileCheck.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::{Regex, escape};

use crate::Result;

#[derive(Clone, Copy)]
pub enum Rule {
    /// Some line after the last match matches.
    Later,
    /// The line just after the last match matches.
    Next,
    /// No line between the last match and the next one matches.
    NotBetween,
    /// So many lines of the whole output match.
    Count(usize),
}

pub struct Check {
    pub rule: Rule,
    pub pattern: String,
    /// In the test's file.
    pub line: usize,
}

/// What each `[[name:regex]]` has matched.
type Bindings = HashMap<String, String>;

pub fn compile(pattern: &str, bindings: &Bindings) -> Result<Regex> {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{(?<regex>.*?\}*)\}\}|\[\[(?<name>\w+)(?::(?<bound>.*?))?\]\]|\s+").expect("it is valid")
    });
    let (mut regex, mut done) = (String::new(), 0);
    for found in SPECIAL.captures_iter(pattern) {
        let whole = found.get(0).expect("group 0 is the match");
        regex += &escape(&pattern[done..whole.start()]);
        done = whole.end();
        let group = |name| found.name(name).map(|group| group.as_str());
        regex += &match (group("regex"), group("name"), group("bound")) {
            (Some(inner), ..) => format!("(?:{inner})"),
            (_, Some(name), Some(inner)) => format!("(?<{name}>{inner})"),
            (_, Some(name), None) => {
                let value = bindings.get(name).ok_or(format!("no earlier line binds [[{name}]]"))?;
                // So that `%1` is not found in `%12`.
                let boundary = if value.ends_with(|last: char| last.is_ascii_alphanumeric()) { r"\b" } else { "" };
                escape(value) + boundary
            }
            _ => r"\s+".to_owned(),
        };
    }
    Regex::new(&(regex + &escape(&pattern[done..]))).map_err(|cause| format!("bad pattern `{pattern}`: {cause}"))
}

pub fn check(output: &str, checks: &[Check]) -> Result {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let (mut bindings, mut forbidden, mut next) = (Bindings::new(), Vec::new(), 0);
    for check in checks {
        let regex = compile(&check.pattern, &bindings).map_err(|cause| format!("line {}: {cause}", check.line))?;
        let at = match check.rule {
            Rule::Later => (next..lines.len()).find(|&at| regex.is_match(lines[at])).ok_or("matches no later line"),
            Rule::Next if lines.get(next).is_some_and(|line| regex.is_match(line)) => Ok(next),
            Rule::Next => Err("does not match the next line"),
            Rule::NotBetween => {
                forbidden.push((check, regex));
                continue;
            }
            Rule::Count(count) => {
                let found = lines.iter().filter(|line| regex.is_match(line)).count();
                if found != count {
                    return Err(check.failure(&format!("matches {found} lines, not {count}")));
                }
                continue;
            }
        };
        let at = at.map_err(|cause| check.failure(cause))?;
        check_absence(&std::mem::take(&mut forbidden), &lines[next..at])?;
        let found = regex.captures(lines[at]).expect("it matched just now");
        for name in regex.capture_names().flatten() {
            bindings.insert(name.to_owned(), found[name].to_owned());
        }
        next = at + 1;
    }
    check_absence(&forbidden, &lines[next..])
}

fn check_absence(forbidden: &[(&Check, Regex)], lines: &[&str]) -> Result {
    for (check, regex) in forbidden {
        if let Some(line) = lines.iter().find(|line| regex.is_match(line)) {
            return Err(check.failure(&format!("is forbidden, but matches `{}`", line.trim())));
        }
    }
    Ok(())
}

impl Check {
    fn failure(&self, cause: &str) -> String {
        format!("line {}: `{}` {cause}", self.line, self.pattern)
    }
}
