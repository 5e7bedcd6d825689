//! The intermediate representation, its builder and its analyses.
//!
//! Internal to wavec: no stable interface.
