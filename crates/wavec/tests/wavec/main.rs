//! End-to-end tests: IR goes in, and its code runs on the emulator. One module for each topic.

#![cfg(feature = "emu")]

mod harness;
mod oracle;

mod assembly;
mod atomic_loops;
mod buffers;
mod control_flow;
mod emulator;
mod expressions;
mod floats;
mod formulas;
mod frames;
mod halves;
mod inline_assembly;
mod integers;
mod intrinsics;
mod kernel_arguments;
mod launches;
mod llc;
mod loops;
mod memory_model;
mod objects;
mod optimizer;
mod packed_floats;
mod packing;
mod reading;
mod shaders;
mod signatures;
mod special_inputs;
mod threads;
mod transfers;
mod vectors;
mod waves;
