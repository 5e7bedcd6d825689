//! The cache bits, waits, write-backs and invalidations that give accesses and fences their ordering.
//!
//! Follows "Memory Model" in LLVM's AMDGPUUsage, so that code from both compilers can synchronize. A release writes
//! back and waits for earlier accesses; an acquire waits for its own access and invalidates.

use wavec_base::Result;
use wavec_ir::{Access, Hints, Op as IrOp, Ordering, Os, Scope, Space, Value};
use wavec_isa::{Cache, Feature, Generation, Mods, Op, Waitcnt};
use wavec_mir::{Inst, InstFlags, Operand};

use super::loads_into_lds;
use crate::lower::Lowering;

bitflags::bitflags! {
    /// The kinds of access that must have finished.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Waits: u8 {
        const LOADS = 1 << 0;
        const STORES = 1 << 1;
        const LDS = 1 << 2;
        const SCALAR = 1 << 3;
        const VMEM = Self::LOADS.bits() | Self::STORES.bits();
    }
}

/// A count that every counter's field holds, and that waits for nothing.
const ANY_COUNT: i32 = 63;

#[derive(Clone, Copy)]
struct Spaces {
    global: bool,
    local: bool,
}

/// What an atomic access or a fence orders, and among which waves.
#[derive(Clone, Copy)]
struct Synchronization {
    ordering: Ordering,
    scope: Scope,
    /// What its own access may touch.
    touched: Spaces,
    ordered: Spaces,
    /// LDS accesses finish in order, so only ordering them against other memory takes a wait.
    across_spaces: bool,
}

impl Synchronization {
    /// `space` is none for a fence.
    fn of(access: Access, space: Option<Space>) -> Option<Synchronization> {
        let touched = match space {
            Some(Space::PRIVATE) => return None,
            Some(space) => Spaces { global: space != Space::LOCAL, local: matches!(space, Space::LOCAL | Space::FLAT) },
            None => Spaces {
                global: !access.hints.contains(Hints::SKIPS_GLOBAL),
                local: !access.hints.contains(Hints::SKIPS_LOCAL),
            },
        };
        let across_spaces = !access.hints.contains(Hints::ONE_SPACE);
        let ordered = if across_spaces && space.is_some() { Spaces { global: true, local: true } } else { touched };
        let scope = if space == Some(Space::LOCAL) { access.scope.min(Scope::Workgroup) } else { access.scope };
        let ordering = access.ordering;
        (ordering > Ordering::Unordered).then_some(Synchronization { ordering, scope, touched, ordered, across_spaces })
    }
}

impl Lowering<'_> {
    fn accessed_space(&self, value: Value) -> Option<Space> {
        self.func.ty(self.func.arg(value, 0)).space()
    }

    /// Whether the waves of a scope can sit behind different first-level caches.
    fn spans_caches(&self, scope: Scope) -> bool {
        let split_workgroup = self.target.has(Feature::Wave32) && !self.target.cu_mode;
        scope >= Scope::Agent || (scope == Scope::Workgroup && split_workgroup)
    }

    /// The bits that name a scope, where the cache policy has such.
    fn scope_bits(&self, scope: Scope) -> Cache {
        match (self.target.has(Feature::TemporalHints), scope) {
            (_, Scope::Thread | Scope::Wave) => Cache::NONE,
            (true, Scope::Workgroup) if self.target.cu_mode => Cache::NONE,
            (true, Scope::Workgroup) => Cache::SCOPE_SE,
            (true, Scope::Agent) => Cache::SCOPE_DEV,
            (true, Scope::System) => Cache::SCOPE_SYS,
            (false, Scope::Workgroup) => Cache::SC0,
            (false, Scope::Agent) => Cache::SC1,
            (false, Scope::System) => Cache::SC0 | Cache::SC1,
        }
    }

    fn names_scopes(&self) -> bool {
        self.target.has(Feature::TemporalHints) || self.target.has(Feature::ScopeBits)
    }

    /// The cache bits of a load, store or atomic on the vector unit.
    #[inline]
    pub fn cache_bits(&self, value: Value) -> Cache {
        let (op, access) = (self.func.op(value), self.func[value].access());
        if access.is_simple() && !access.hints.contains(Hints::NONTEMPORAL) {
            return Cache::NONE;
        }
        let space = self.accessed_space(value);
        match (Synchronization::of(access, space), op) {
            _ if space == Some(Space::LOCAL) => Cache::NONE,
            (Some(sync), _) => self.atomic_bits(op, sync.scope),
            (None, IrOp::Load | IrOp::Store) if access.ordering == Ordering::NotAtomic => {
                self.hint_bits(access.hints, op == IrOp::Store)
            }
            (None, _) => Cache::NONE,
        }
    }

    fn atomic_bits(&self, op: IrOp, scope: Scope) -> Cache {
        match op {
            // Here `sc0` asks for the old value, and read-modify-writes never stop at the first cache.
            IrOp::AtomicRmw | IrOp::CmpXchg if self.target.has(Feature::ScopeBits) => {
                if scope == Scope::System {
                    Cache::SC1
                } else {
                    Cache::NONE
                }
            }
            _ if self.names_scopes() => self.scope_bits(scope),
            IrOp::Load if scope >= Scope::Agent && self.target.generation() == Generation::Gfx10 => {
                Cache::GLC | Cache::DLC
            }
            IrOp::Load if self.spans_caches(scope) => Cache::GLC,
            _ => Cache::NONE,
        }
    }

    /// The bits of a volatile or nontemporal load or store.
    pub(super) fn hint_bits(&self, hints: Hints, stores: bool) -> Cache {
        let (volatile, streams) = (hints.contains(Hints::VOLATILE), hints.contains(Hints::NONTEMPORAL));
        let only = |wanted: bool, bits| if wanted { bits } else { Cache::NONE };
        match self.target.generation() {
            Generation::Gfx12 => only(volatile, Cache::SCOPE_SYS) | only(streams, Cache::TH_NT),
            _ if !volatile && !streams => Cache::NONE,
            Generation::Gfx9 if self.names_scopes() && volatile => self.scope_bits(Scope::System),
            Generation::Gfx9 if self.names_scopes() => Cache::NT,
            Generation::Gfx9 if volatile => only(!stores, Cache::GLC),
            Generation::Gfx9 => Cache::GLC | Cache::SLC,
            Generation::Gfx10 if volatile => only(!stores, Cache::GLC | Cache::DLC),
            Generation::Gfx10 => only(stores, Cache::GLC) | Cache::SLC,
            Generation::Gfx11 if volatile => only(!stores, Cache::GLC) | Cache::DLC,
            Generation::Gfx11 => only(stores, Cache::GLC) | Cache::SLC | Cache::DLC,
        }
    }

    /// What goes before a load, store or atomic.
    #[inline]
    pub fn order_before(&mut self, value: Value) {
        let (op, access) = (self.func.op(value), self.func[value].access());
        if access.is_simple() {
            return;
        }
        match Synchronization::of(access, self.accessed_space(value)) {
            Some(sync) if op == IrOp::Load && sync.ordering == Ordering::SeqCst => {
                self.wait_for(sync, sync.ordered, Waits::VMEM);
            }
            Some(sync) if op != IrOp::Load && sync.ordering.releases() => self.release(sync),
            None if op == IrOp::Store => self.before_plain_store(self.cache_bits(value)),
            _ => {}
        }
    }

    /// A plain store at system scope could otherwise pass earlier accesses.
    pub(super) fn before_plain_store(&mut self, bits: Cache) {
        if self.target.has(Feature::TemporalHints) && bits.contains(Cache::SCOPE_SYS) {
            self.soft_wait(Waits::VMEM | Waits::SCALAR);
        }
    }

    /// What goes after a load, store or atomic.
    #[inline]
    pub fn order_after(&mut self, value: Value) {
        let (op, access) = (self.func.op(value), self.func[value].access());
        if access.is_simple() {
            return;
        }
        let space = self.accessed_space(value);
        let returns = op == IrOp::Load || (op != IrOp::Store && self.uses[value] > 0);
        let own = if returns { Waits::LOADS } else { Waits::STORES };
        match Synchronization::of(access, space) {
            Some(sync) if op != IrOp::Store && sync.ordering.acquires() => {
                self.wait_for(sync, sync.touched, own);
                self.invalidate(sync);
            }
            None if access.ordering == Ordering::NotAtomic && space != Some(Space::LOCAL) => self.soft_wait(own),
            _ => {}
        }
    }

    pub fn fence(&mut self, value: Value) -> Result<()> {
        self.keep_memory_order();
        if let Some(sync) = Synchronization::of(self.func[value].access(), None) {
            if sync.ordering.releases() {
                self.release(sync);
            } else {
                self.wait_for(sync, sync.ordered, Waits::VMEM);
            }
            if sync.ordering.acquires() {
                self.invalidate(sync);
            }
        }
        Ok(())
    }

    fn release(&mut self, sync: Synchronization) {
        if sync.ordered.global {
            let has = |op| self.target.supports(op);
            match sync.scope {
                Scope::System if has(Op::global_wb) => self.cache_command(Op::global_wb, sync.scope),
                Scope::System if has(Op::buffer_wbl2) => self.cache_command(Op::buffer_wbl2, sync.scope),
                Scope::Agent if self.target.has(Feature::ScopeBits) => self.cache_command(Op::buffer_wbl2, sync.scope),
                _ => {}
            }
        }
        self.wait_for(sync, sync.ordered, Waits::VMEM);
    }

    fn invalidate(&mut self, sync: Synchronization) {
        if !sync.ordered.global || !self.spans_caches(sync.scope) {
            return;
        }
        self.before_invalidation();
        // From the outermost cache inwards, so that none is refilled from a stale one.
        for (op, least) in [
            (Op::global_inv, Scope::Workgroup),
            (Op::buffer_inv, Scope::Agent),
            (Op::buffer_invl2, Scope::System),
            (Op::buffer_wbinvl1_vol, Scope::Agent),
            (Op::buffer_gl1_inv, Scope::Agent),
            (Op::buffer_gl0_inv, Scope::Workgroup),
        ] {
            if sync.scope >= least && self.target.supports(op) {
                // Only the HSA runtime marks the lines that other agents write as volatile.
                let all_lines = op == Op::buffer_wbinvl1_vol && self.module.os == Os::Mesa;
                self.cache_command(if all_lines { Op::buffer_wbinvl1 } else { op }, sync.scope);
            }
        }
    }

    /// On older caches a load that is in flight could bring a stale line back.
    pub(super) fn before_invalidation(&mut self) {
        if !self.names_scopes() {
            self.soft_wait(Waits::LOADS);
        }
    }

    fn cache_command(&mut self, op: Op, scope: Scope) {
        let cache = if self.names_scopes() { self.scope_bits(scope) } else { Cache::NONE };
        self.push_ordered(Inst::isa(op).with_mods(Mods { cache, ..Mods::default() }), &[]);
    }

    /// Waits until the other waves of the scope can see these kinds of access to these spaces.
    fn wait_for(&mut self, sync: Synchronization, spaces: Spaces, kinds: Waits) {
        let mut waits = Waits::empty();
        let among_waves = sync.scope >= Scope::Workgroup;
        // Even within one CU, RDNA may finish the accesses of two waves out of order.
        let unordered = among_waves && sync.ordering.releases() && self.target.has(Feature::Wave32);
        if spaces.global && (self.spans_caches(sync.scope) || unordered) {
            waits |= kinds;
        }
        if spaces.local && among_waves {
            waits.set(Waits::LDS, sync.across_spaces);
            if sync.ordering.releases() && *self.tables.loads_into_lds.get_or_insert_with(|| loads_into_lds(self.func))
            {
                waits |= Waits::LOADS;
            }
        }
        if !waits.is_empty() {
            self.soft_wait(waits);
        }
    }

    /// A wait that is dropped later if nothing is pending. Even an empty one keeps accesses from moving past it.
    pub(super) fn soft_wait(&mut self, mut waits: Waits) {
        let target = self.target;
        let mut wait = |op, immediate, srcs: &[Operand]| {
            self.push_ordered(Inst::isa(op).with_offset(immediate).with_flags(InstFlags::SOFT_WAIT), srcs);
        };
        if target.has(Feature::SplitCounters) {
            if waits.is_empty() {
                wait(Op::s_wait_loadcnt, ANY_COUNT, &[]);
            }
            let ops = [Op::s_wait_loadcnt, Op::s_wait_storecnt, Op::s_wait_dscnt, Op::s_wait_kmcnt];
            let kinds = [Waits::LOADS, Waits::STORES, Waits::LDS, Waits::SCALAR];
            for (_, op) in kinds.into_iter().zip(ops).filter(|&(kind, _)| waits.contains(kind)) {
                wait(op, 0, &[]);
            }
            return;
        }
        if target.has(Feature::StoreCounter) && waits.contains(Waits::STORES) {
            wait(Op::s_waitcnt_vscnt, 0, &[Operand::None]);
            waits.remove(Waits::STORES);
        }
        let none = Waitcnt::none(target);
        let count = |kinds, otherwise| if waits.intersects(kinds) { 0 } else { otherwise };
        let counts = Waitcnt { vm: count(Waits::VMEM, none.vm), lgkm: count(Waits::LDS, none.lgkm), ..none };
        wait(Op::s_waitcnt, counts.pack(target), &[]);
    }
}
