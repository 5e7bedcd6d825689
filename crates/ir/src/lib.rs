//! The intermediate representation, its builder and its analyses.
//!
//! Internal to wavec: no stable interface.
//!
//! It is not LLVM's. The readers leave behind what no pass wants to see:
//! - Aggregates are flattened into their scalar and vector leaves, and `<1 x T>` is `T`.
//! - Address arithmetic is in bytes, constant expressions are instructions, and `switch` is a tree of branches.
//! - Intrinsics are opcodes; `shufflevector` is a [`Op::Vector`] of [`Op::Extract`]s.
//!
//! [`poison`] has the rules for poison, `undef` and `freeze`.
//!
//! A function is *ordered* when every block is reachable, the graph is reducible, and block numbers rise along every
//! edge but a loop's back edges. Readers may produce any graph; every pass takes and leaves ordered functions.

mod access;
mod builder;
mod dead_code;
mod dominators;
mod fold;
mod function;
mod inst;
mod intrinsic;
mod irreducible;
mod known;
mod loops;
mod module;
mod op;
mod opencl;
mod order;
pub mod poison;
mod print;
mod types;
mod uses;
mod verify;

pub use access::{Access, Hints, Ordering, Rmw, Scope};
pub use builder::Builder;
pub use dead_code::DeadCode;
pub use dominators::Dominators;
pub use function::{Block, BlockData, Function, Value};
pub use inst::{Flags, FloatPredicate, Input, Inst, IntPredicate, Unrolling};
pub use intrinsic::Intrinsic;
pub use known::{Known, KnownBits};
pub use loops::{Loop, LoopData, Loops};
pub use module::*;
pub use op::{Op, Traits};
pub use opencl::{OpenClArgument, OpenClKernel};
pub use order::{is_ordered, order};
pub use print::print;
pub use types::{Kind, Space, Type};
pub use uses::Users;
pub use verify::{is_well_typed, verify};
