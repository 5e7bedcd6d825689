//! Turns the marks and waits of asynchronous copies to LDS into exact `s_waitcnt`s.
//!
//! The wait pass does not guard LDS against an asynchronous copy. The program sets a mark after a group of copies, and
//! later waits until at most N marks are outstanding ("AMDGPU Asynchronous Operations" in LLVM's docs). Vector memory
//! operations finish in order, so that is a wait until `vmcnt` is no more than the number of operations issued after
//! the last copy before the mark in question.
//!
//! ```text
//! copy; copy; mark; copy; load; mark; wait 1      vmcnt(2): the third copy and the load may be pending
//! ```
//!
//! A forward dataflow over the wave's path finds that number, as the least over all paths. Later passes keep the order
//! of these instructions and only add others, such as spills, which leaves the count on the safe side.

use wavec_base::IdVec;
use wavec_isa::{Class, Feature, Flags, Op, Target, Waitcnt};
use wavec_mir::{self as mir, Block, Inst, InstFlags, Opcode};

/// `vmcnt` tells no more marks apart than this.
const MAX_MARKS: usize = 64;

/// How many operations have been issued since a copy, or none if it has finished or there was none.
type Age = Option<u8>;

#[derive(Clone, Default, PartialEq, Eq)]
struct Outstanding {
    last_copy: Age,
    /// For each mark, newest first, the last copy before it.
    marks: Vec<Age>,
    /// A flat access may be pending, on a processor where that leaves only a count of 0 with a meaning.
    is_unordered: bool,
}

fn younger(one: Age, other: Age) -> Age {
    one.into_iter().chain(other).min()
}

impl Outstanding {
    fn join(&mut self, other: &Outstanding) {
        self.is_unordered |= other.is_unordered;
        self.last_copy = younger(self.last_copy, other.last_copy);
        self.marks.resize(self.marks.len().max(other.marks.len()), None);
        for (age, &other) in self.marks.iter_mut().zip(&other.marks) {
            *age = younger(*age, other);
        }
    }

    fn ages(&mut self) -> impl Iterator<Item = &mut Age> {
        self.marks.iter_mut().chain([&mut self.last_copy])
    }

    /// Steps over an instruction, and returns the `vmcnt` that it must wait for, if any.
    fn step(&mut self, target: Target, inst: &Inst) -> Age {
        match inst.op {
            Opcode::AsyncMark => {
                self.marks.insert(0, self.last_copy);
                // The oldest that is kept stands for all before it.
                self.marks.truncate(MAX_MARKS);
            }
            Opcode::AsyncWait(allowed) => {
                let allowed = usize::from(allowed).min(MAX_MARKS - 1).min(self.marks.len());
                let count = self.marks.drain(allowed..).fold(None, younger)?;
                let count = if std::mem::take(&mut self.is_unordered) { 0 } else { count };
                for age in self.ages().filter(|age| **age >= Some(count)) {
                    *age = None;
                }
                return Some(count);
            }
            Opcode::Isa(op) if counts_in_order(target, op, inst) => {
                // The largest count that the field holds means no wait at all.
                let oldest = Waitcnt::none(target).vm - 1;
                for age in self.ages().flatten() {
                    *age = oldest.min(*age + 1);
                }
                if inst.flags.contains(InstFlags::ASYNC) {
                    self.last_copy = Some(0);
                }
            }
            Opcode::Isa(op) if op.info().class == Class::Flat => {
                self.is_unordered |= target.has(Feature::UnorderedFlat)
            }
            _ => {}
        }
        None
    }
}

/// Whether an instruction counts on `vmcnt` and cannot finish before an earlier copy. A flat access can.
fn counts_in_order(target: Target, op: Op, inst: &Inst) -> bool {
    let info = op.info();
    let gives_data = inst.def_count > 0 || inst.mods.lds() || info.flags.has(Flags::TO_LDS);
    matches!(info.class, Class::Global | Class::Buffer | Class::Scratch)
        && info.flags.has(Flags::LOADS | Flags::STORES)
        && (gives_data || !target.has(Feature::StoreCounter))
}

/// Needs dead code removed, since every load is counted.
pub(crate) fn resolve_async_marks(target: Target, func: &mut mir::Function) {
    let mut entries: IdVec<Block, Outstanding> = IdVec::filled(func.blocks.len(), Outstanding::default());
    let mut is_settled = false;
    while !is_settled {
        is_settled = true;
        for (block, data) in func.blocks.pairs() {
            let mut state = entries[block].clone();
            for inst in func.insts_of(block) {
                state.step(target, inst);
            }
            for &succ in &data.linear_succs {
                let before = entries[succ].clone();
                entries[succ].join(&state);
                is_settled &= succ > block || entries[succ] == before;
            }
        }
    }

    let none = Waitcnt::none(target);
    for (block, state) in entries.iter_mut().enumerate() {
        let range = func.blocks[Block::new(block)].insts.range();
        for inst in &mut func.insts[range] {
            let count = state.step(target, inst);
            if matches!(inst.op, Opcode::AsyncMark | Opcode::AsyncWait(_)) {
                // A soft wait for nothing keeps accesses on their side of it, and makes no code.
                let flags =
                    if count.is_some() { InstFlags::ORDERED } else { InstFlags::ORDERED | InstFlags::SOFT_WAIT };
                let counts = Waitcnt { vm: count.unwrap_or(none.vm), ..none };
                *inst = Inst { op: Opcode::Isa(Op::s_waitcnt), flags, ..inst.with_offset(counts.pack(target)) };
            }
        }
    }
}
