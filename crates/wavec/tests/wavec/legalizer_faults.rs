//! Inputs that the legalizer once got wrong.
