//! Scheduling, spilling and register assignment.
//!
//! Internal to wavec: no stable interface.
