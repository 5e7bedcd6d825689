//! Rewrites IR into the types, operations and control flow that selection takes.
//!
//! Internal to wavec: no stable interface.

mod freeze;
mod growth;
mod legal;
mod legalizer;
mod rewrite;
mod shape;

pub use growth::check_growth;
pub use legalizer::Legalizer;
pub use shape::Shape;
