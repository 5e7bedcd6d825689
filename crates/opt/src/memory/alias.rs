//! What memory an instruction touches, and whether two instructions may touch the same. Each answer takes O(1).

use wavec_ir::{Function, Hints, ObjectId, Op, Ordering, Space, Traits, Type, Value};

/// How many additions of constants to look through.
const DEPTH: usize = 4;

/// A set of the kinds of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regions(u8);

impl Regions {
    pub const NONE: Regions = Regions(0);
    pub const GLOBAL: Regions = Regions(1);
    const LOCAL: Regions = Regions(2);
    const PRIVATE: Regions = Regions(4);
    /// What other lanes can change.
    const SHARED: Regions = Regions(3);
    pub const ALL: Regions = Regions(7);

    /// Where a pointer may point.
    pub fn of(func: &Function, pointer: Value) -> Regions {
        match func.ty(pointer).space().expect("an address is a pointer") {
            Space::LOCAL => Regions::LOCAL,
            Space::PRIVATE => Regions::PRIVATE,
            Space::GLOBAL | Space::CONSTANT | Space::CONSTANT_32 | Space::BUFFER_POINTER => Regions::GLOBAL,
            _ => Regions::ALL,
        }
    }

    #[must_use]
    pub fn union(self, other: Regions) -> Regions {
        Regions(self.0 | other.0)
    }

    /// Each region as a number below 3.
    pub fn members(self) -> impl Iterator<Item = usize> {
        (0..3).filter(move |region| self.0 >> region & 1 != 0)
    }

    pub fn meets(self, other: Regions) -> bool {
        self.0 & other.0 != 0
    }
}

/// Some bytes at a constant distance from a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub base: Value,
    pub offset: i64,
    pub bytes: u32,
}

impl Extent {
    pub fn new(func: &Function, mut base: Value, ty: Type) -> Extent {
        let mut offset = 0i64;
        for _ in 0..DEPTH {
            let Some([inner, step]) = func.matches(base, Op::PtrAdd) else { break };
            // Small sums cannot wrap around, even in a 32-bit space.
            match func.signed_constant(step).filter(|step| step.unsigned_abs() < 1 << 28) {
                Some(step) => (base, offset) = (inner, offset + step),
                None => break,
            }
        }
        Extent { base, offset, bytes: ty.bytes() }
    }

    pub fn end(self) -> i64 {
        self.offset + i64::from(self.bytes)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub regions: Regions,
    /// See [`wavec_ir::Access::object`].
    pub object: Option<ObjectId>,
    pub extent: Option<Extent>,
}

impl Footprint {
    pub const fn anywhere_in(regions: Regions) -> Footprint {
        Footprint { regions, object: None, extent: None }
    }

    /// Of a load, a store or an atomic, leaving its ordering aside. A load of memory that never changes has no regions.
    pub fn of_access(func: &Function, value: Value) -> Footprint {
        let (inst, args) = (&func[value], func.args(value));
        let space = func.ty(args[0]).space().expect("an address is a pointer");
        let access = inst.access();
        let is_constant = matches!(space, Space::CONSTANT | Space::CONSTANT_32);
        let never_changes = inst.op == Op::Load && (is_constant || access.hints.contains(Hints::INVARIANT));
        let ty = if inst.op == Op::Store { func.ty(args[1]) } else { inst.ty };
        Footprint {
            regions: if never_changes { Regions::NONE } else { Regions::of(func, args[0]) },
            object: access.object,
            extent: Some(Extent::new(func, args[0], ty)),
        }
    }

    /// What may hold something else after an instruction, through its own doing or through what it makes visible.
    #[inline]
    pub fn changed_by(func: &Function, value: Value) -> Option<Footprint> {
        func[value].traits().contains(Traits::WRITES).then(|| Footprint::changed_by_effect(func, value))
    }

    fn changed_by_effect(func: &Function, value: Value) -> Footprint {
        let inst = &func[value];
        let target = || Regions::of(func, func.arg(value, 0));
        Footprint::anywhere_in(match inst.op {
            Op::Store if inst.access().is_simple() => return Footprint::of_access(func, value),
            Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg if inst.access().ordering > Ordering::Monotonic => {
                Regions::SHARED.union(target())
            }
            Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::MemCopy | Op::MemMove | Op::MemSet => target(),
            Op::Fence => Regions::SHARED,
            _ => Regions::ALL,
        })
    }

    pub fn may_overlap(self, func: &Function, other: Footprint) -> bool {
        if !self.regions.meets(other.regions) || self.object.zip(other.object).is_some_and(|(a, b)| a != b) {
            return false;
        }
        let (Some(a), Some(b)) = (self.extent, other.extent) else { return true };
        if a.base == b.base {
            return a.offset < b.end() && b.offset < a.end();
        }
        func.op(a.base) != Op::Alloca || func.op(b.base) != Op::Alloca
    }
}
