//! `wavec targets`.

use clap::{ArgMatches, Command};

use crate::failure::Failure;
use crate::files;

pub fn define(command: Command) -> Command {
    command.about("List the processors that --mcpu takes")
}

pub fn run(_: &ArgMatches) -> Result<(), Failure> {
    let line = |[name, waves, matrix, settings, members]: [&str; 5]| {
        format!("{name:<17}{waves:<12}{matrix:<8}{settings:<20}{members}").trim_end().to_owned() + "\n"
    };
    let mut text = line(["processor", "wave sizes", "matrix", "target id settings", "members"]);
    for processor in wavec::processors() {
        let waves = processor.wave_sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let settings = if processor.settings.is_empty() { "-".to_owned() } else { processor.settings.join(", ") };
        text +=
            &line([processor.name, &waves, processor.matrix.unwrap_or("-"), &settings, &processor.members.join(", ")]);
    }
    files::print(text)
}
