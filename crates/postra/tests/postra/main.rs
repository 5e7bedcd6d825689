mod branches;
mod harness;
mod hazards;
mod hints;
mod pairs;
mod short_forms;
mod waits;
