//! Types and facts that every other layer needs.

pub mod address_map;
pub mod bits;
pub mod fault;
pub mod float;
pub mod hardware;
pub mod registers;
pub mod value;
