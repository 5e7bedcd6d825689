//! The checking emulator.
//!
//! Internal to wavec: no stable interface.
