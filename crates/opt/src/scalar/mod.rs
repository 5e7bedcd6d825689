//! Passes over values.

pub mod contract;
pub mod idioms;
pub mod pair;
pub mod phis;
pub mod simplify;
pub mod sink;
