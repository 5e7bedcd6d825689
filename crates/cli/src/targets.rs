//! `wavec targets`.

use clap::{ArgMatches, Command};

use crate::failure::Failure;
use crate::files;

pub fn define(command: Command) -> Command {
    command.about("List the processors that --mcpu takes")
}

pub fn run(_: &ArgMatches) -> Result<(), Failure> {
    let line = |[name, waves, matrix, settings]: [&str; 4]| format!("{name:<11}{waves:<12}{matrix:<8}{settings}\n");
    let mut text = line(["processor", "wave sizes", "matrix", "target id settings"]);
    for processor in wavec::processors() {
        let waves = processor.wave_sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let settings = if processor.settings.is_empty() { "-".to_owned() } else { processor.settings.join(", ") };
        text += &line([processor.name, &waves, processor.matrix.unwrap_or("-"), &settings]);
    }
    files::print(text)
}
