//! The contents of an AMDGPU code object, written and read back.
//!
//! Internal to wavec: no stable interface.
//!
//! Machine code alone cannot be launched. The hardware needs a [`Descriptor`] for each kernel, an HSA runtime needs
//! [`KernelMetadata`], and other drivers need [`config_pairs`]. [`lay_out`] puts these, the code, the variables and the
//! line table into sections, which `wavec-elf` turns into bytes. [`listing()`] turns such bytes into assembly text.

mod config;
mod descriptor;
mod layout;
mod listing;
mod metadata;

pub use config::{config_lists, config_pairs};
pub use descriptor::{Descriptor, KernelHeader};
pub use layout::{CompiledFunction, CompiledModule, lay_out};
pub use listing::{Style, listing};
pub use metadata::{KernelMetadata, NOTE_KIND, NOTE_OWNER};
