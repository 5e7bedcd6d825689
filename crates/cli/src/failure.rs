//! How a subcommand fails: what it prints, and its exit status.

use std::fmt::Display;

use wavec::ErrorKind;

const BAD_INPUT: u8 = 1;
const BAD_COMMAND_LINE: u8 = 2;
/// `EX_SOFTWARE` of sysexits.h.
const BUG: u8 = 70;

pub struct Failure {
    pub text: String,
    pub status: u8,
}

impl Failure {
    /// Bad input, or a file that cannot be read or written.
    pub fn error(message: impl Display) -> Failure {
        Failure { text: format!("error: {message}"), status: BAD_INPUT }
    }

    /// A wrong command line.
    pub fn usage(message: impl Display) -> Failure {
        Failure { status: BAD_COMMAND_LINE, ..Failure::error(message) }
    }
}

impl From<wavec::Error> for Failure {
    fn from(error: wavec::Error) -> Failure {
        let status = match error.kind() {
            ErrorKind::Options => BAD_COMMAND_LINE,
            ErrorKind::Internal => BUG,
            _ => BAD_INPUT,
        };
        Failure { text: format!("{error:#}"), status }
    }
}
