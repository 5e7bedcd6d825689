//! What can go wrong, and how it is shown.

use std::fmt;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is ill-formed, or needs something that wavec or the processor lacks.
    Input,
    /// An option or argument is wrong, or a needed one is missing.
    Options,
    /// A bug in wavec.
    Internal,
}

/// A place in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name of the input, or of the source file that its debug information gives.
    pub file: String,
    /// Counted from 1. It is 0 if the input has no lines, as with bitcode.
    pub line: u32,
    /// Counted from 1, in characters. It is 0 if unknown.
    pub column: u32,
    /// The line itself, without its ending, if it is at hand.
    pub text: Option<String>,
}

/// Why a request failed.
///
/// It displays as one line, `file:line:column: message`. The alternate form, `{:#}`, is what the command prints: it
/// adds the word `error` and the line with a caret under it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString, location: Option<Location>) -> Error {
        Error(Box::new(Details { kind, message: message.to_string(), location }))
    }

    pub(crate) fn input(message: impl ToString) -> Error {
        Error::new(ErrorKind::Input, message, None)
    }

    pub(crate) fn options(message: impl ToString) -> Error {
        Error::new(ErrorKind::Options, message, None)
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without its place. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where the fault lies, if in one place.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.file))?;
        [self.line, self.column].iter().take_while(|&&number| number != 0).try_for_each(|number| write!(f, ":{number}"))
    }
}

/// A request that has no effect on the output, such as an unknown feature.
///
/// It displays as an [`Error`] does, with the word `warning` in the alternate form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(pub(crate) Error);

impl Warning {
    /// The cause, without its place. The wording may change between releases.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// Where the request stands, unless it is an option.
    pub fn location(&self) -> Option<&Location> {
        self.0.location()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.show(f, "warning")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.show(f, "error")
    }
}

impl Error {
    fn show(&self, f: &mut fmt::Formatter<'_>, severity: &str) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        if f.alternate() {
            write!(f, "{severity}: ")?;
        }
        let lines: Vec<String> = self.message().lines().map(printable).collect();
        f.write_str(&lines.join("\n"))?;
        match self.location() {
            Some(Location { text: Some(text), line, column, .. }) if f.alternate() => excerpt(f, text, *line, *column),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Keeps control characters in the input from acting on a terminal. Each character stays one character.
pub(crate) fn printable(text: &str) -> String {
    let shown = |each: char| match each {
        '\t' => ' ',
        _ if each.is_control() => char::REPLACEMENT_CHARACTER,
        _ => each,
    };
    text.chars().map(shown).collect()
}

/// Shows the line, or of a long one the stretch around the column.
fn excerpt(f: &mut fmt::Formatter<'_>, text: &str, line: u32, column: u32) -> fmt::Result {
    const REACH: usize = 100;
    let before = column.saturating_sub(1) as usize;
    let skipped = before.saturating_sub(REACH);
    let mut rest = text.chars().skip(skipped);
    let shown: String = rest.by_ref().take(2 * REACH).collect();
    let ellipsis = |cut: bool| if cut { "..." } else { "" };
    let (head, tail) = (ellipsis(skipped > 0), ellipsis(rest.next().is_some()));
    let number = line.to_string();
    write!(f, "\n {number} | {head}{}{tail}", printable(&shown))?;
    if column != 0 {
        write!(f, "\n {} | {}^", " ".repeat(number.len()), " ".repeat(head.len() + before - skipped))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(column: u32, text: &str) -> Error {
        let location = Location { file: "k.ll".into(), line: 12, column, text: Some(text.into()) };
        Error::new(ErrorKind::Input, "no good", Some(location))
    }

    #[test]
    fn the_caret_stands_under_the_column_past_tabs_and_escapes() {
        let error = at(4, "\té\x1b%x");
        assert_eq!(error.to_string(), "k.ll:12:4: no good");
        assert_eq!(format!("{error:#}"), "k.ll:12:4: error: no good\n 12 |  é\u{fffd}%x\n    |    ^");
    }

    #[test]
    fn a_long_line_is_cut_around_the_column() {
        let shown = format!("{:#}", at(5001, &format!("{0}X{0}", "a".repeat(5000))));
        let [_, line, caret] = shown.lines().collect::<Vec<_>>()[..] else { panic!("{shown}") };
        assert!(line.len() < 250);
        assert_eq!(line.find('X'), caret.find('^'));
    }
}
