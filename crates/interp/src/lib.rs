//! A reference interpreter of the IR, for tests.
//!
//! Internal to wavec: no stable interface.
//!
//! It is written from LLVM's language reference and AMD's ISA manuals, and shares no arithmetic with the folder or the
//! emulator. Where the IR leaves a result open, a [`Datum`] says so, and [`Datum::allows`] tests for refinement.
//!
//! An [`Evaluator`] computes pure instructions, a [`Program`] runs whole launches, and a [`History`] runs one after each
//! pass. What has no model, such as inline assembly or the matrix cores, is reported by name as [`Unsupported`].
//!
//! ```
//! use wavec_interp::{Datum, Evaluator};
//! use wavec_ir::{Flags, Inst, Op, Type};
//!
//! let mut evaluator = Evaluator::default();
//! let (add, hundred) = (Inst::new(Op::Add, Type::I8), Datum::splat(Type::I8, 100));
//! let sum = evaluator.evaluate(&add, &[&hundred, &hundred])?;
//! assert_eq!(sum.to_u64(), Some(200));
//!
//! let overflowed = evaluator.evaluate(&add.with_flags(Flags::NSW), &[&hundred, &hundred])?;
//! assert!(overflowed.has_poison());
//! assert!(overflowed.allows(&sum) && !sum.allows(&overflowed));
//! # Ok::<(), wavec_interp::Unsupported>(())
//! ```

mod datum;
mod history;
mod machine;
mod pure;

pub use datum::{Bits, Datum, Element};
pub use history::{Agreement, Change, Failure, History};
pub use machine::{Argument, Byte, Launch, Outcome, Program, Schedule, Stop, Waves};
pub use pure::{Evaluator, Unsupported};
