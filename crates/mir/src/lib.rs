//! The machine IR.
//!
//! Internal to wavec: no stable interface.
