//! Passes over loads and stores.

pub mod address;
pub mod alias;
pub mod forward;
pub mod gates;
pub mod marks;
pub mod merge;
pub mod promote;
pub mod spaces;
