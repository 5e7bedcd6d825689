//! `wavec completions`.

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::failure::Failure;
use crate::files;

pub fn define(command: Command) -> Command {
    command
        .about("Print a completion script for a shell")
        .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell)))
}

pub fn run(matches: &ArgMatches) -> Result<(), Failure> {
    let shell: Shell = *matches.get_one("shell").expect("clap demands a shell");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::command(None), "wavec", &mut script);
    files::print(script)
}
