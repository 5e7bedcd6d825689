//! End-to-end tests: IR goes in, and its code runs on the emulator. One module for each topic.

#![cfg(feature = "emu")]

mod harness;

mod assembly;
mod launches;
