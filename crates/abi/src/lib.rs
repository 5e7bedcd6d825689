//! Kernel arguments, special inputs, calls, descriptors and metadata.
//!
//! Internal to wavec: no stable interface.
