//! Processors, the instruction table, encoding, decoding and assembly text.
//!
//! Internal to wavec: no stable interface.
