//! The ids that instructions carry.
//!
//! They are packed to keep [`crate::Inst`] at 40 bytes and [`crate::Placed`] at 128, since every pass copies both.

use std::fmt;
use std::num::{NonZeroU8, NonZeroU16};

use wavec_base::{Id, define_id};

use crate::Value;

define_id!(
    /// An entry of [`crate::Function::calls`].
    #[repr(C, packed(2))]
    pub struct CallId, "call"
);
define_id!(
    /// An entry of [`crate::Function::assembly`].
    #[repr(C, packed(2))]
    pub struct AsmId, "asm"
);

/// A spill slot. It is named after the value that it was made for, which gives it its bank and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(2))]
pub struct Slot(Value);

impl Slot {
    #[inline]
    pub fn of(owner: Value) -> Slot {
        Slot(owner)
    }

    #[inline]
    pub fn owner(self) -> Value {
        self.0
    }
}

/// An entry of [`crate::Function::relocs`] or [`crate::Code::relocs`]. It takes three bytes, and so does its `Option`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C, packed)]
pub struct RelocId {
    high_plus_one: NonZeroU8,
    low: u16,
}

impl Id for RelocId {
    fn new(index: usize) -> RelocId {
        let high_plus_one = u8::try_from((index >> 16) + 1).ok().and_then(NonZeroU8::new);
        RelocId { high_plus_one: high_plus_one.expect("more relocations than fit in 24 bits"), low: index as u16 }
    }

    fn index(self) -> usize {
        usize::from(self.high_plus_one.get() - 1) << 16 | usize::from(self.low)
    }
}

impl RelocId {
    /// The entry after this one.
    pub fn next(self) -> RelocId {
        RelocId::new(self.index() + 1)
    }
}

impl fmt::Debug for RelocId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reloc{}", self.index())
    }
}

/// Names memory that the function's accesses to any other object never touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(NonZeroU16);

impl ObjectId {
    /// Numbers start at 1.
    #[inline]
    pub fn new(number: u16) -> Option<ObjectId> {
        NonZeroU16::new(number).map(ObjectId)
    }

    #[inline]
    pub fn number(self) -> u16 {
        self.0.get()
    }
}
