mod branches;
mod harness;
mod hazards;
mod hints;
mod order;
mod pairs;
mod short_forms;
mod waits;
