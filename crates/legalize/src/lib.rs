//! Rewrites IR into the types, operations and control flow that selection takes.
//!
//! Internal to wavec: no stable interface.

mod freeze;
mod legal;
mod legalizer;
mod rewrite;
mod shape;

pub use legalizer::Legalizer;
pub use shape::Shape;
