//! Splits tuples that are only read in parts.
//!
//! A value is live as a whole, so one late use of one dword would keep all of a wide load's registers. This pass cuts
//! such a tuple where it is defined, at each boundary that no use spans, and each piece gets a live range of its own.
//!
//! It also puts the function in the form that later passes expect: the blocks' instructions lie end to end in layout
//! order, and a phi with one source becomes a copy. Linear.

use wavec_base::{IdVec, Span};
use wavec_isa::Target;
use wavec_mir::{Bank, Class, Function, Inst, Opcode, Operand, Slice, Value};

use crate::constraints::alignment;

/// Bit `i` of a mask stands for the boundary below dword `i`.
#[derive(Clone, Copy, Default)]
struct Tuple {
    is_read: bool,
    /// The boundaries that lie inside some source.
    spanned: u32,
    cuts: u32,
    /// The pieces are consecutive values, from this one on.
    first_piece: u32,
}

#[derive(Default)]
pub struct TupleSplitter {
    tuples: IdVec<Value, Tuple>,
    insts: Vec<Inst>,
}

fn inner_boundaries(first: u8, dwords: u8) -> u32 {
    (((1u64 << dwords) - 2) << first) as u32
}

/// The first dword and the size of each piece.
fn pieces(cuts: u32, dwords: u8) -> impl Iterator<Item = (u8, u8)> {
    let mut first = 0;
    (1..=dwords).filter(move |&end| end == dwords || cuts >> end & 1 != 0).map(move |end| {
        let start = std::mem::replace(&mut first, end);
        (start, end - start)
    })
}

/// Drops cuts until every piece is aligned where it lies.
fn aligned_cuts(target: Target, class: Class, mut cuts: u32) -> u32 {
    let misaligned = |&(first, dwords): &(u8, u8)| u32::from(first) % alignment(target, Class { dwords, ..class }) != 0;
    while let Some((first, _)) = pieces(cuts, class.dwords).find(misaligned) {
        cuts &= !(1 << first);
    }
    cuts
}

impl TupleSplitter {
    pub fn run(&mut self, target: Target, func: &mut Function) {
        self.choose_cuts(target, func);
        let old = std::mem::replace(&mut func.insts, std::mem::take(&mut self.insts));
        func.insts.clear();
        func.insts.reserve(old.len() + old.len() / 4);
        for block in func.blocks.ids() {
            let insts = &old[func.blocks[block].insts.range()];
            let (phis, rest) = insts.split_at(insts.iter().take_while(|inst| inst.op == Opcode::Phi).count());
            let start = func.insts.len();
            for phi in phis.iter().filter(|phi| phi.src_count > 1) {
                self.read_pieces(func, phi);
                func.insts.push(*phi);
            }
            for phi in phis {
                if phi.src_count == 1 {
                    self.read_pieces(func, phi);
                    func.insts.push(Inst { op: Opcode::Copy, ..*phi });
                }
                self.split_defs(func, phi);
            }
            for inst in rest {
                self.read_pieces(func, inst);
                func.insts.push(*inst);
                self.split_defs(func, inst);
            }
            func.blocks[block].insts = Span::new(start, func.insts.len());
        }
        self.insts = old;
    }

    fn choose_cuts(&mut self, target: Target, func: &mut Function) {
        self.tuples.reset(func.classes.len(), Tuple::default());
        for inst in func.blocks.ids().flat_map(|block| func.insts_of(block)) {
            for slice in func.srcs(inst).iter().filter_map(|src| src.slice()) {
                let tuple = &mut self.tuples[slice.value];
                tuple.is_read = true;
                if slice.dwords > 1 {
                    tuple.spanned |= inner_boundaries(slice.first, slice.dwords);
                }
            }
        }
        for value in self.tuples.ids() {
            let (class, tuple) = (func.classes[value], &mut self.tuples[value]);
            let cuts = inner_boundaries(0, class.dwords) & !tuple.spanned;
            if cuts != 0 && tuple.is_read {
                tuple.cuts = aligned_cuts(target, class, cuts);
                tuple.first_piece = func.classes.len() as u32;
                func.classes.extend(pieces(tuple.cuts, class.dwords).map(|(_, dwords)| Class { dwords, ..class }));
            }
        }
    }

    /// Makes each source name the piece that holds it.
    #[inline]
    fn read_pieces(&self, func: &mut Function, inst: &Inst) {
        for src in func.srcs_mut(inst) {
            let (Operand::Value(slice) | Operand::Fixed(slice, _)) = src else { continue };
            let tuple = self.tuples[slice.value];
            if tuple.cuts != 0 {
                let below = tuple.cuts & (u32::MAX >> (31 - slice.first));
                slice.value = Value::new((tuple.first_piece + below.count_ones()) as usize);
                slice.first -= (below | 1).ilog2() as u8;
            }
        }
    }

    /// Appends a split for each def that is cut.
    #[inline]
    fn split_defs(&self, func: &mut Function, inst: &Inst) {
        for def in inst.def_range() {
            let Some(whole) = func.operands[def].slice() else { continue };
            let tuple = self.tuples[whole.value];
            if tuple.cuts == 0 {
                continue;
            }
            let first_operand = func.operands.len() as u32;
            for (number, (_, dwords)) in pieces(tuple.cuts, whole.dwords).enumerate() {
                let value = Value::new(tuple.first_piece as usize + number);
                func.operands.push(Operand::Value(Slice { value, first: 0, dwords }));
            }
            func.operands.push(Operand::Value(whole));
            let def_count = tuple.cuts.count_ones() as u16 + 1;
            func.insts.push(Inst { first_operand, def_count, src_count: 1, pos: inst.pos, ..Inst::new(Opcode::Split) });
        }
    }
}

/// Lowers the pressure at collects, calls, returns and inline assembly, whose sources must all be in registers at once.
/// A source that is a part of a tuple keeps the whole tuple live there, and an SGPR that is bound for a VGPR needs
/// both. Each such source gets a copy, so that the spiller can reload, copy and drop them one by one.
pub fn isolate_sources(func: &mut Function) {
    let old = std::mem::take(&mut func.insts);
    for block in func.blocks.ids() {
        let start = func.insts.len();
        for inst in &old[func.blocks[block].insts.range()] {
            if !matches!(
                inst.op,
                Opcode::Collect | Opcode::Call(_) | Opcode::TailCall | Opcode::Return | Opcode::Asm(_)
            ) {
                func.insts.push(*inst);
                continue;
            }
            for src in inst.src_range() {
                let Some(slice) = func.operands[src].slice() else { continue };
                let own = func.classes[slice.value];
                let bank = match (func.operands[src], func.defs(inst)) {
                    (Operand::Fixed(_, reg), _) if reg.is_vector() => Bank::of(reg),
                    (_, [Operand::Value(def)]) if inst.op == Opcode::Collect => func.classes[def.value].bank,
                    _ => own.bank,
                };
                if own != (Class { bank, dwords: slice.dwords }) {
                    let copy = func.new_value(bank, slice.dwords);
                    push_copy(func, inst, copy, slice);
                    set_slice(&mut func.operands[src], copy);
                }
            }
            func.insts.push(*inst);
        }
        func.blocks[block].insts = Span::new(start, func.insts.len());
    }
}

pub fn set_slice(operand: &mut Operand, to: Slice) {
    if let Operand::Value(slice) | Operand::Fixed(slice, _) = operand {
        *slice = to;
    }
}

pub fn push_copy(func: &mut Function, beside: &Inst, to: Slice, from: Slice) {
    let copy = Inst { pos: beside.pos, ..Inst::new(Opcode::Copy) };
    let copy = func.with_operands(copy, &[Operand::Value(to)], &[Operand::Value(from)]);
    func.insts.push(copy);
}
