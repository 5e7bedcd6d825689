mod folds;
mod forms;
mod known_bits;
mod launches;
mod operations;
