//! Maps each IR value to the machine operands that hold it.
//!
//! Extracting, truncating and building vectors would cost a copy each if every value had a tuple of its own. So a
//! value may also be a list of scattered dwords, or some bits of a dword. Only a user that needs a tuple collects one,
//! and only a user that cannot read the bits where they lie shifts them (`read`).

mod read;

use wavec_base::{IdVec, Span};
use wavec_ir::Value;
use wavec_isa::Reg;
use wavec_mir::Operand;

use crate::builder::operand::joined;

/// What the bits above a narrow value in its dword hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Undefined,
    Zeros,
    Sign,
}

/// A value of under 32 bits, which starts `shift` bits into a dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Subdword {
    pub dword: Operand,
    pub shift: u8,
    pub above: Extension,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Location {
    /// Not selected yet, or a constant or symbol, which is materialized at each use.
    Unset,
    /// A slice, a constant of up to two dwords, or none if undefined. An `i1` is a lane mask, and a uniform one has all
    /// its active lanes' bits alike.
    Whole(Operand),
    /// Dwords that do not lie side by side. See [`ValueMap::scattered`].
    Scattered(Span),
    Subdword(Subdword),
    /// A private pointer: this many bytes past a stack, frame or base pointer.
    Stack(Reg, i32),
}

#[derive(Default)]
pub(crate) struct ValueMap {
    locations: IdVec<Value, Location>,
    scattered: Vec<Operand>,
}

impl ValueMap {
    pub fn reset(&mut self, values: usize) {
        self.locations.reset(values, Location::Unset);
        self.scattered.clear();
    }

    #[inline]
    pub fn get(&self, value: Value) -> Location {
        self.locations[value]
    }

    /// The dwords of a [`Location::Scattered`].
    #[inline]
    pub fn scattered(&self, span: Span) -> &[Operand] {
        &self.scattered[span.range()]
    }

    /// The constant that selection has made of a value, such as the address of a kernel's stack object.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.get(value) {
            Location::Whole(Operand::Const(bits)) => Some(bits),
            _ => None,
        }
    }

    #[inline]
    pub fn set_location(&mut self, value: Value, location: Location) {
        self.locations[value] = location;
    }

    #[inline]
    pub fn define(&mut self, value: Value, whole: Operand) {
        self.set_location(value, Location::Whole(whole));
    }

    pub fn define_dwords(&mut self, value: Value, dwords: &[Operand]) {
        let location = match joined(dwords) {
            Some(whole) => Location::Whole(whole),
            None => Location::Scattered(Span::append(&mut self.scattered, dwords.iter().copied())),
        };
        self.set_location(value, location);
    }

    /// Defines a private pointer as `offset` past a reserved register, or as just `offset`.
    pub fn define_stack_address(&mut self, value: Value, base: Option<Reg>, offset: i32) {
        let absolute = Location::Whole(Operand::Const((offset as u32).into()));
        self.set_location(value, base.map_or(absolute, |base| Location::Stack(base, offset)));
    }
}
