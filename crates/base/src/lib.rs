//! Typed ids, bit sets and diagnostics.
//!
//! Internal to wavec: no stable interface.

mod bitset;
mod components;
mod error;
mod id;
mod union_find;

pub use bitset::{BitSet, ones};
pub use components::Components;
pub use error::{Error, Pos, Result};
pub use id::{Id, IdVec, Span};
pub use union_find::UnionFind;
