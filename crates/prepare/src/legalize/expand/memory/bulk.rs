//! `memcpy`, `memmove` and `memset`: straight code for a short constant length, and loops for the rest.

use wavec_ir::{Access, IntPredicate, Op, Space, Type, Value};

use super::container;
use crate::legalize::expand::vector::runs;
use crate::legalize::expand::{Expander, Values};
use crate::legalize::legal::VECTOR_ACCESS_BYTES as CHUNK;

/// The most bytes that straight code moves.
const MAX_UNROLLED_BYTES: u32 = 256;
/// How many bytes one trip of a loop moves, if the length is constant.
const LONG_STRIDE: u32 = 64;

#[derive(Clone, Copy)]
enum Source {
    Memory(Value, Access),
    /// A dword of four equal bytes.
    Pattern(Value),
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    access: Access,
    source: Source,
}

/// The space in which two pointers can be compared, unless they cannot point at the same bytes.
fn common_space(first: Space, second: Space) -> Option<Space> {
    let is_segment = |space| matches!(space, Space::LOCAL | Space::PRIVATE);
    match (first, second) {
        _ if first == second => Some(first),
        (Space::FLAT, _) | (_, Space::FLAT) => Some(Space::FLAT),
        _ if is_segment(first) || is_segment(second) => None,
        _ => Some(Space::FLAT),
    }
}

impl Expander<'_> {
    /// `from` is the source pointer, or the byte of a `memset`.
    pub(super) fn bulk(&self, op: Op, to: Value, from: Value, length: Value, access: Access) {
        let source = match op {
            Op::MemSet => Source::Pattern(self.binary_imm(Op::Mul, self.widen(Op::ZExt, from), 0x0101_0101u32)),
            _ => Source::Memory(from, Access { align: access.source_align, ..access }),
        };
        let transfer = Transfer { to, access, source };
        // No object is longer than its pointers can reach.
        let is_short = |pointer| self.ty(pointer).space().is_some_and(|space| space.offset_type() == Type::I32);
        let length = self.resize(Op::ZExt, Type::I64, length);
        let fits_dword = is_short(to) || is_short(from) || self.fits(length, false, 32);
        let length = if fits_dword { self.cast(Op::Trunc, Type::I32, length) } else { length };

        if let Some(bytes) = self.constant_bits(length).filter(|&bytes| bytes <= MAX_UNROLLED_BYTES.into()) {
            return self.move_bytes(transfer, self.i32(0), 0, bytes as u32);
        }
        let overlap = if op == Op::MemMove { common_space(self.space(to), self.space(from)) } else { None };
        let Some(space) = overlap else { return self.move_in_loops(transfer, length, false) };
        let [from, to] = [from, to].map(|pointer| self.cast(Op::SpaceCast, Type::pointer(space), pointer));
        let arm = |downwards| {
            self.move_in_loops(transfer, length, downwards);
            []
        };
        self.if_else(self.icmp(IntPredicate::Ult, from, to), || arm(true), || arm(false));
    }

    /// Moves `bytes` from `offset` on, which is a multiple of `step`. All are read before any is written.
    fn move_bytes(&self, transfer: Transfer, offset: Value, step: u32, bytes: u32) {
        let read = |(at, size): (u32, u32)| match transfer.source {
            Source::Memory(from, access) => {
                self.load_at(container(size), self.advance(from, offset), at, access.at_offset(step.into()))
            }
            Source::Pattern(dword) => self.assemble(container(size), &[dword; CHUNK as usize / 4]),
        };
        let chunks: Values = runs(0, bytes, CHUNK).map(read).collect();
        for ((at, _), chunk) in runs(0, bytes, CHUNK).zip(chunks) {
            self.store_at(self.advance(transfer.to, offset), at, chunk, transfer.access.at_offset(step.into()));
        }
    }

    fn move_in_loops(&self, transfer: Transfer, length: Value, downwards: bool) {
        let constant = self.constant_bits(length);
        let stride = if constant.is_some() { LONG_STRIDE } else { CHUNK };
        let body_end = self.binary_imm(Op::And, length, !u64::from(stride - 1));
        let body = || self.move_range(transfer, [self.constant(self.ty(length), 0), body_end], stride, downwards);
        let tail = || match constant {
            Some(bytes) => self.move_bytes(transfer, body_end, stride, bytes as u32 % stride),
            None => {
                let step = 1 << self.known(length).trailing_zeros().min(stride.ilog2());
                self.move_range(transfer, [body_end, length], step, downwards);
            }
        };
        if downwards {
            tail();
            body();
        } else {
            body();
            tail();
        }
    }

    fn move_range(&self, transfer: Transfer, [start, end]: [Value; 2], step: u32, downwards: bool) {
        let (first, last, op) = if downwards { (end, start, Op::Sub) } else { (start, end, Op::Add) };
        let trips = || {
            self.repeat([first], |[offset]| {
                let next = self.binary_imm(op, offset, step);
                self.move_bytes(transfer, if downwards { next } else { offset }, step, step);
                ([next], self.icmp(IntPredicate::Ne, next, last))
            });
            []
        };
        self.if_else(self.icmp(IntPredicate::Ne, start, end), trips, || []);
    }
}
