//! Uniformity, linearization and instruction selection.
//!
//! Internal to wavec: no stable interface.
