//! Waits, hazard cures and machine code.
//!
//! Internal to wavec: no stable interface.
