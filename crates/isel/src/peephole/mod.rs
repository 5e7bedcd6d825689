//! Passes over the finished machine IR, which need to know all the uses of a value.

mod dead_code;
mod dpp;

pub(crate) use dead_code::DeadCodeEliminator;
pub(crate) use dpp::fold_dpp_moves;
