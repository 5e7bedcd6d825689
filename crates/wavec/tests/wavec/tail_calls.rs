//! Tail calls are jumps, and the stack does not grow.
