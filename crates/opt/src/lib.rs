//! The optimizer.
//!
//! Internal to wavec: no stable interface.
