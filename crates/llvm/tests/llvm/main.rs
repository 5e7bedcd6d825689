mod bitcode;
mod describe;
mod errors;
mod limits;
mod linking;
mod newest;
mod saved;
mod translation;

use wavec_llvm::{Reader, Source};

const TOUR: &str = include_str!("tour.ll");

fn source<'a>(name: &'a str, bytes: &'a [u8]) -> Source<'a> {
    Source { name, bytes, library: name.starts_with("lib") }
}

/// A description of the linked module, or `name:line:column: message`. Sources named `lib*` are libraries.
fn link(sources: &[(&str, &[u8])], allow_undefined: bool) -> Result<String, String> {
    let mut reader = Reader::default();
    let added = sources.iter().try_for_each(|(name, bytes)| reader.add(source(name, bytes)));
    match added.and_then(|()| reader.link(allow_undefined)) {
        Ok(module) => Ok(describe::module(module, &mut reader)),
        Err(error) => Err(match reader.locate(error.pos()) {
            Some(place) => format!("{}:{}:{}: {error}", place.file, place.line, place.column),
            None => error.to_string(),
        }),
    }
}

fn read(input: impl AsRef<[u8]>) -> Result<String, String> {
    link(&[("in", input.as_ref())], true)
}

#[track_caller]
fn assert_holds(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "`{wanted}` is not in:\n{text}");
}
