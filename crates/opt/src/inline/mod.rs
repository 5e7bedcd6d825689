//! Passes over the whole module.

pub mod inline;
pub mod reach;
mod splice;
