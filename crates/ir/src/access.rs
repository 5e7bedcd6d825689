//! How an instruction touches memory, packed into its immediate.

/// Declares a fieldless enum that can be stored in an immediate by its number.
macro_rules! numbered {
    ($(#[$attr:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$attr])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];
        }
    };
}
pub(crate) use numbered;

numbered! {
    Ordering { NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst, }
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

numbered! {
    /// From narrow to wide.
    Scope { Thread, Wave, Workgroup, Agent, System, }
}

numbered! {
    Rmw {
        Xchg, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin, FMaximum, FMinimum,
        UIncWrap, UDecWrap, USubCond, USubSat,
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Hints: u16 {
        const VOLATILE = 1 << 0;
        const NONTEMPORAL = 1 << 1;
        /// The memory never changes while the kernel runs.
        const INVARIANT = 1 << 2;
        /// No store of this kernel can have changed the memory before this load, so the scalar cache may serve it.
        /// A later store may still change it.
        const UNCLOBBERED = 1 << 3;
        /// A `-one-as` scope: it orders only the address space that it touches.
        const ONE_SPACE = 1 << 4;
        /// `amdgpu-synchronize-as` leaves out LDS.
        const SKIPS_LOCAL = 1 << 5;
        /// `amdgpu-synchronize-as` leaves out global memory.
        const SKIPS_GLOBAL = 1 << 6;
        const NO_FINE_GRAINED = 1 << 7;
        const NO_REMOTE = 1 << 8;
        const IGNORE_DENORMAL_MODE = 1 << 9;
        /// A flat pointer that `!noalias.addrspace` keeps out of scratch.
        const NOT_PRIVATE = 1 << 10;
        /// An atomic that must become a compare-and-swap loop, once it is known whether one lane can do it for all.
        const BY_EXCHANGE = 1 << 11;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub hints: Hints,
    /// In bytes, a power of two.
    pub align: u32,
    /// Of the source of a copy.
    pub source_align: u32,
    /// For a compare-and-swap, the two orderings merged.
    pub ordering: Ordering,
    pub scope: Scope,
    pub rmw: Rmw,
    /// How many of a loaded integer's high bits `!range` shows to be zero.
    pub leading_zeros: u8,
    /// Two accesses of one function with different numbers here, neither 0, never conflict.
    pub object: u8,
}

impl Access {
    pub const fn plain(align: u32) -> Access {
        let (ordering, scope, rmw) = (Ordering::NotAtomic, Scope::System, Rmw::Xchg);
        Access { hints: Hints::empty(), align, source_align: 1, ordering, scope, rmw, leading_zeros: 0, object: 0 }
    }

    /// Neither volatile nor atomic, so it may be merged, split, moved or dropped.
    #[inline]
    pub fn is_simple(self) -> bool {
        !self.hints.contains(Hints::VOLATILE) && self.ordering == Ordering::NotAtomic
    }

    /// The attributes of one access that does the work of two simple ones: only what holds for both.
    ///
    /// Every pass that pairs, merges or forwards accesses goes through this. One that only moves an access keeps its
    /// attributes, and so must not make it run where it did not. The alignment is right for two accesses at one
    /// address; a caller that joins neighbours knows better. The range is of a value of one type.
    #[must_use]
    pub fn merge(self, other: Access) -> Access {
        debug_assert!(self.is_simple() && other.is_simple());
        // No `..`, so that a new attribute must be thought about here.
        let Access { hints, align, source_align, ordering, scope, rmw, leading_zeros, object } = self;
        Access {
            hints: hints & other.hints,
            align: align.min(other.align),
            source_align: source_align.min(other.source_align),
            ordering,
            scope,
            rmw,
            leading_zeros: leading_zeros.min(other.leading_zeros),
            object: if object == other.object { object } else { 0 },
        }
    }

    /// The load that starts a compare-and-swap loop.
    #[must_use]
    pub fn as_guess(self) -> Access {
        Access { hints: self.hints & Hints::UNCLOBBERED, ..Access::plain(self.align) }
    }

    /// The same access `bytes` further on, with the alignment that remains.
    #[must_use]
    pub fn at_offset(self, bytes: u64) -> Access {
        Access { align: 1 << (u64::from(self.align) | bytes).trailing_zeros(), leading_zeros: 0, ..self }
    }

    #[inline]
    pub fn pack(self) -> u64 {
        let [hints_low, hints_high] = self.hints.bits().to_le_bytes();
        let (align, source_align) = (self.align.trailing_zeros() as u8, self.source_align.trailing_zeros() as u8);
        let (atomic, rmw) = (self.ordering as u8 | (self.scope as u8) << 4, self.rmw as u8);
        u64::from_le_bytes([hints_low, hints_high, align, source_align, atomic, self.object, rmw, self.leading_zeros])
    }

    /// It cannot panic, so that the fields that a caller does not read cost nothing.
    #[inline]
    pub fn unpack(imm: u64) -> Access {
        let [_, _, align, source_align, atomic, object, rmw, leading_zeros] = imm.to_le_bytes();
        Access {
            hints: Hints::from_bits_retain(imm as u16),
            align: 1 << align,
            source_align: 1 << source_align,
            ordering: Ordering::ALL.get(usize::from(atomic & 15)).copied().unwrap_or(Ordering::SeqCst),
            scope: Scope::ALL.get(usize::from(atomic >> 4)).copied().unwrap_or(Scope::System),
            rmw: Rmw::ALL.get(usize::from(rmw)).copied().unwrap_or(Rmw::Xchg),
            leading_zeros,
            object,
        }
    }
}
