//! Allocates machine functions that are built by hand or at random, with the verifier and the checker on.

mod builder;
mod hints;
mod moves;
mod random;
mod scheduling;
