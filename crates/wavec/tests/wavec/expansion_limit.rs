//! Small inputs that legalization would expand past the limit.
