//! Readers for LLVM text and bitcode, and the one lowering that they share.
//!
//! Internal to wavec: no stable interface.

use wavec_base::{Error, Pos, Result};
use wavec_ir::Module;

/// One input, as text or bitcode.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Only what the other inputs reach is read, and none of it is exported.
    pub library: bool,
}

/// A place in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    /// From 1; 0 in bitcode.
    pub line: u32,
    /// In characters, from 1; in bitcode, the offset in bytes.
    pub column: u32,
    /// The line, without its ending; empty in bitcode.
    pub text: String,
}

/// A place in the program that the front end compiled, from `!dbg`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Links inputs into one module, and afterwards explains the positions in it and in errors.
#[derive(Default)]
pub struct Reader<'a> {
    sources: Vec<Source<'a>>,
}

impl<'a> Reader<'a> {
    /// Indexes an input. No body is read yet.
    pub fn add(&mut self, source: Source<'a>) -> Result<()> {
        self.sources.push(source);
        Ok(())
    }

    /// Reads what is exported and all that it reaches. `allow_undefined` is for relocatable output.
    pub fn link(&mut self, _allow_undefined: bool) -> Result<Module> {
        Err(Error::new("reading LLVM IR is not supported"))
    }

    pub fn locate(&self, _pos: Pos) -> Option<Location> {
        None
    }

    pub fn source_line(&mut self, _pos: Pos) -> Option<SourceLine> {
        None
    }
}

/// Reads one text, which may have undefined symbols.
pub fn parse(text: &str) -> Result<Module> {
    let mut reader = Reader::default();
    reader.add(Source { name: "input.ll", bytes: text.as_bytes(), library: false })?;
    reader.link(true)
}
