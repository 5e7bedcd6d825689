//! The rules that silicon enforces by computing garbage.
//!
//! Each follows the path that a wave really takes, so none can be fooled by a wrong idea of the control flow. A rule
//! that LLVM 22 itself breaks gives a warning.

pub mod calls;
pub mod encoding;
pub mod export_priority;
pub mod interlocks;
pub mod store_order;
pub mod wait_states;
pub mod waits;
