//! Errors in the user's input, and where they lie.

use std::fmt;

/// A place in the input. Only the reader that made it can turn it into a file, line and column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos(pub u32);

impl Pos {
    /// No place in particular.
    pub const NONE: Pos = Pos(0);
}

/// Input that is ill-formed or not supported. Boxed, so that `Result` stays small on hot paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Pos, String)>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub fn at(pos: Pos, message: impl Into<String>) -> Error {
        Error(Box::new((pos, message.into())))
    }

    #[cold]
    pub fn new(message: impl Into<String>) -> Error {
        Error::at(Pos::NONE, message)
    }

    pub fn pos(&self) -> Pos {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// Places an error that has no position yet.
    #[must_use]
    pub fn or_at(mut self, pos: Pos) -> Error {
        if self.0.0 == Pos::NONE {
            self.0.0 = pos;
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] at a position, with a formatted message.
#[macro_export]
macro_rules! bail {
    ($pos:expr, $($message:tt)+) => {
        return Err($crate::Error::at($pos, format!($($message)+)))
    };
}

/// A place in the program that the front end compiled, from `!dbg`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// With its directory, if it has one.
    pub file: std::sync::Arc<str>,
    pub line: u32,
    pub column: u32,
}
