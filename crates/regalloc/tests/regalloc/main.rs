//! Allocates machine functions that are read from text, built by calls or random, with the verifier and the checker on.

mod builder;
mod hints;
mod moves;
mod random;
mod scheduling;
mod text;
