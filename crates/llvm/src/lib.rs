//! Readers for LLVM text and bitcode.
//!
//! Internal to wavec: no stable interface.
