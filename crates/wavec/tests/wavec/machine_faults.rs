//! Inputs that scheduling, register allocation or the passes after them once got wrong.
