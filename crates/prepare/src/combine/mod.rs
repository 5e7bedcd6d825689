//! Passes that make one wider operation of several.

pub mod accesses;
pub mod contract;
pub mod slp;
pub mod vector_phis;
