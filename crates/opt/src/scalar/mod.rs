//! Passes over values.

pub mod contract;
pub mod phis;
pub mod simplify;
pub mod sink;
