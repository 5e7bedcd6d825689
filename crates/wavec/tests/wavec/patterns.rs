//! Selection patterns, for each type that can reach them.
