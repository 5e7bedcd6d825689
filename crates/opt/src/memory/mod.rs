//! Passes over loads and stores.

pub mod address;
pub mod alias;
pub mod merge;
pub mod forward;
pub mod marks;
pub mod promote;
pub mod spaces;
