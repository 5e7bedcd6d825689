//! The ABI of LLVM 22: kernel arguments, special inputs, calls, descriptors and metadata.
//!
//! Internal to wavec: no stable interface.
//!
//! The files at the top level state the rules. [`lower_module`] applies them to IR, and leaves a [`ModuleAbi`] that
//! tells selection which register holds what. Once registers are assigned, [`total_usage`] sums resources over the call
//! graph, and [`Descriptor`], [`config_pairs`] and [`KernelMetadata`] describe each entry point to its launcher.

mod budget;
mod config;
mod convention;
mod descriptor;
mod footprint;
mod frame;
mod hidden;
mod inputs;
mod kernarg;
mod lower;
mod metadata;
mod plan;
mod platform;
mod shader;
mod targets;
mod usage;

pub use config::{config_lists, config_pairs};
pub use convention::{Location, Passing, STACK_ALIGN, base_pointer, preserved_registers};
pub use descriptor::{Descriptor, HEADER_BYTES};
pub use footprint::Footprint;
pub use frame::{preload_loads, scratch_resource_at_calls};
pub use hidden::Hidden;
pub use inputs::{InputPlaces, KernelInputs, Place, Special, Specials};
pub use kernarg::{Argument, ArgumentKind, Kernargs, MAX_KERNARG_BYTES};
pub use lower::{callee_passing, check_module, lower_module};
pub use metadata::{KernelMetadata, NOTE_KIND, NOTE_OWNER, metadata_note};
pub use plan::{Addressing, CallAbi, Callee, FunctionAbi, ModuleAbi, Role};
pub use platform::Platform;
pub use shader::{PixelInputs, ShaderInputs};
pub use targets::Targets;
pub use usage::{Usage, total_usage};
