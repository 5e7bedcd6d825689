//! Inputs that the optimizer once got wrong.
