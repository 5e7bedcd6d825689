//! Passes over values.

pub mod simplify;
