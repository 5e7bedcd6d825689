//! Reading, writing and linking code objects.
//!
//! Internal to wavec: no stable interface.
