//! `wavec dis`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgMatches, Command};

use crate::failure::Failure;
use crate::files;
use crate::flags::{option, path};

pub fn define(command: Command) -> Command {
    command.about("Disassemble a code object").args([
        path(Arg::new("input").value_name("FILE").help("A code object or relocatable object, or - for standard input"))
            .required(true),
        option("wave-size", "LANES", "The wave size of functions that are no kernels [default: a kernel's]")
            .value_parser(PossibleValuesParser::new(["32", "64"]).try_map(|lanes| lanes.parse::<u32>())),
    ])
}

pub fn run(matches: &ArgMatches) -> Result<(), Failure> {
    let input = files::read(matches.get_one::<PathBuf>("input").expect("clap demands an input"))?;
    match wavec::disassemble(&input.bytes, matches.get_one("wave-size").copied()) {
        Ok(text) => files::print(text),
        Err(error) => Err(Failure::error(format!("{}: {error}", input.name))),
    }
}
