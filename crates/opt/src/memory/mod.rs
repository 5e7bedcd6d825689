//! Passes over loads and stores.

pub mod alias;
pub mod forward;
pub mod marks;
pub mod promote;
pub mod spaces;
