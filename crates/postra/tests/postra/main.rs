mod branches;
mod harness;
mod hazards;
mod hints;
mod short_forms;
mod vopd;
mod waits;
