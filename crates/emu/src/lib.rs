//! Runs AMDGPU code objects, and checks what silicon would punish.
//!
//! Internal to wavec; `wavec::emulator` is its stable face. It is the judge of the compiler, so it shares only the
//! instruction table with it: waits, hazards, the ABI and arithmetic are all written apart.

#![warn(missing_docs)]

mod alu;
mod check;
mod dispatch;
mod exec;
mod fault;
mod float;
mod launch;
mod memory;
mod object;
mod program;
#[cfg(test)]
mod tests;
mod timing;
mod trace;
mod wave;

pub use fault::{Error, Fault, FaultKind};
pub use launch::{Argument, Export, Launch, Place, Report, ShaderResults};
pub use object::CodeObject;
