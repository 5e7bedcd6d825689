//! Rewrites IR into the types, operations and control flow that selection takes.
//!
//! Internal to wavec: no stable interface.

mod shape;

pub use shape::Shape;
