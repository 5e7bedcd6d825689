//! The patterns of instruction selection.

mod faults;
