//! The machine IR.
//!
//! Internal to wavec: no stable interface.
//!
//! Instruction selection writes a [`Function`]: target instructions over virtual registers, in SSA form. Register
//! allocation turns it into [`Code`]. A function prints as text and parses back; `text/mod.rs` has the syntax.
//!
//! # Two graphs
//! At a divergent branch each lane takes one side, but the wave runs both, one after the other. So a function has two
//! control-flow graphs: lanes follow the *logical* one, and the wave follows the *linear* one.
//!
//! ```text
//! logical:  fork -> then -> join          linear:  fork -> then -> (flip exec) -> else -> join
//!           fork -> else -> join
//! ```
//!
//! Vector values live on the logical graph: a write changes only the active lanes, so the two sides can share
//! registers. Scalar values, lane masks among them, live on the linear graph. On its own graph each value's definition
//! dominates its uses, and a phi has one source for each predecessor there.
//!
//! - Blocks are in layout order. On both graphs every edge goes forward, but for the one from a loop's latch to its
//!   header, which is the header's second predecessor. A loop's blocks lie between those two.
//! - Neither graph has a critical edge: a block with several successors leads only to blocks with one predecessor.
//! - Only *wave* blocks, which are on the linear graph alone, write `exec`; they hold no vector value. So vector copies
//!   and spills can stand anywhere in a *lane* block, which is on both graphs, and act on just its lanes.
//!
//! # Registers that are not values
//! SCC and M0 are written and read within one block, as the instruction table and [`Operand::Reg`] say. Whatever is
//! inserted or moved must respect that. The stack and frame pointers and the scratch resource are reserved.
//! VCC is an ordinary pair of SGPRs, worth giving to compares, carries and selects for their short encodings.

mod assembly;
mod code;
mod frame;
mod function;
mod ids;
mod inst;
mod text;
mod verify;

pub use assembly::{Assembly, Hole, HoleSlot};
pub use code::{Code, CodeBlock, Exit, Placed, Reloc, RelocKind};
pub use frame::{CallSite, Frame, FrameKind};
pub use function::{Bank, Block, BlockData, BlockKind, Class, Function, Value};
pub use ids::{AsmId, CallId, ObjectId, RelocId, Slot};
pub use inst::{Inst, InstFlags, Opcode, Operand, Slice};
pub use text::{Point, registers};
pub use wavec_isa::{Budget, RegSet, Resources};
