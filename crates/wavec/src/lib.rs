//! Compiles LLVM IR for AMD GPUs, from memory to memory, with no LLVM, assembler or linker.

#![warn(missing_docs)]

mod compiler;
#[cfg(feature = "emu")]
pub mod emulator;
mod error;
mod input;
mod libraries;
mod object;
mod options;
mod pipeline;
mod stress;
mod threads;
mod trace;

pub use compiler::{Compiler, Output, Source};
pub use error::{Error, ErrorKind, Location};
pub use options::{KernargLayout, Options, OutputKind};
pub use stress::Stress;
pub use trace::{PassTime, pass_names};

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
