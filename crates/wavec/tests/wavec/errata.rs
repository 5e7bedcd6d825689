//! Code that an instruction's definition allows, but that a chip gets wrong.
