//! Pre-colours coalesced live ranges before the main scan.
//!
//! A greedy scan fragments the register file, so a wide tuple that is defined late finds no aligned gap and forces
//! copies. This pass therefore reserves registers first for the bundles with a fixed-register hint, and then for the
//! other bundles that need it, widest first.
//!
//! Two intervals interfere exactly when one contains the other's start, so [`Grid`] records reservations only at the
//! starts of intervals. O(starts × registers).

use wavec_base::IdVec;
use wavec_isa::Target;
use wavec_mir::{Bank, Function, Opcode, Value};

use super::coalesce::{Bundle, Bundles, READ, Time, time_of};
use crate::constraints::{PerBank, alignment};
use crate::mask::{RegMask, WORDS};
use crate::registers::{Registers, clobbered_by};

#[derive(Default)]
struct Grid {
    /// A bit for each time at which an interval starts. Each word comes with the number of starts before it.
    starts: Vec<(u64, u32)>,
    /// For each word of a register mask, the registers that are reserved at each start. A row is empty until it is
    /// needed.
    reserved: [Vec<u64>; WORDS],
    /// The rows from this one on are empty.
    rows: usize,
    count: usize,
}

impl Grid {
    fn reset(&mut self, end: Time) {
        self.starts.clear();
        self.starts.resize(end as usize / 64 + 1, (0, 0));
        for row in &mut self.reserved {
            row.clear();
        }
        self.rows = 0;
    }

    #[inline]
    fn add_start(&mut self, time: Time) {
        self.starts[time as usize / 64].0 |= 1 << (time % 64);
    }

    fn number_starts(&mut self) {
        self.count = 0;
        for (bits, before) in &mut self.starts {
            *before = self.count as u32;
            self.count += bits.count_ones() as usize;
        }
    }

    #[inline]
    fn starts_before(&self, time: Time) -> usize {
        let Some(&(bits, before)) = self.starts.get(time as usize / 64) else { return self.count };
        (before + (bits & ((1 << (time % 64)) - 1)).count_ones()) as usize
    }

    #[inline]
    fn reserved_during(&self, start: Time, end: Time) -> RegMask {
        if self.rows == 0 {
            return RegMask::EMPTY;
        }
        let (range, mut mask) = (self.starts_before(start)..self.starts_before(end), RegMask::EMPTY);
        if range.is_empty() {
            return mask;
        }
        for (word, row) in mask.0.iter_mut().zip(&self.reserved[..self.rows]) {
            *word = row.get(range.clone()).map_or(0, |row| row.iter().fold(0, |any, bits| any | bits));
        }
        mask
    }

    #[inline]
    fn reserve(&mut self, start: Time, end: Time, regs: RegMask) {
        let range = self.starts_before(start)..self.starts_before(end);
        for word in (0..WORDS).filter(|&word| regs.0[word] != 0) {
            let (row, bits) = (&mut self.reserved[word], regs.0[word]);
            self.rows = self.rows.max(word + 1);
            row.resize(self.count, 0);
            for reserved in row[range.clone()].iter_mut() {
                *reserved |= bits;
            }
        }
    }
}

/// What is decided about the first register of a bundle or a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Colour {
    #[default]
    Undecided,
    Reserved(u8),
    /// Only a hint: the scan has put an earlier member of the bundle here.
    Hinted(u8),
}

#[derive(Default)]
pub struct Precolouring {
    grids: PerBank<Grid>,
    colours: IdVec<Bundle, Colour>,
    order: Vec<Bundle>,
}

impl Precolouring {
    /// A bundle that finds no room in `preferred` widens it: copies in every iteration cost more than losing a wave
    /// does.
    pub fn make(
        &mut self,
        target: Target,
        func: &Function,
        bundles: &Bundles,
        regs: &Registers,
        preferred: &mut PerBank<RegMask>,
    ) {
        self.colours.reset(bundles.data.len(), Colour::Undecided);
        self.order.clear();
        self.order.extend(bundles.roots().filter(|(_, data)| data.needs_precolour).map(|(bundle, _)| bundle));
        self.lay_out_grids(func, bundles, regs);

        for index in 0..self.order.len() {
            let (bundle, data) = (self.order[index], bundles.data[self.order[index]]);
            if let Some(hint) = data.hint
                && self.room_for(target, bundles, bundle, regs.assignable(data.class.bank)).has(hint.into())
            {
                self.reserve(bundles, bundle, hint.into());
            }
        }
        self.order.retain(|&bundle| self.colours[bundle] == Colour::Undecided);
        self.order.sort_by_key(|&bundle| std::cmp::Reverse(bundles.data[bundle].class.dwords));
        for index in 0..self.order.len() {
            let (bundle, class) = (self.order[index], bundles.data[self.order[index]].class);
            let room = self.room_for(target, bundles, bundle, regs.allocatable[class.bank]);
            if let Some(first) = regs.cheapest(class, room) {
                preferred[class.bank] |= regs.allocatable[class.bank] & RegMask::below(first + u32::from(class.dwords));
                self.reserve(bundles, bundle, first);
            }
        }
    }

    /// Finds the starts, and reserves what calls and inline assembly clobber, so that bundles that are live across them
    /// avoid it.
    fn lay_out_grids(&mut self, func: &Function, bundles: &Bundles, regs: &Registers) {
        for grid in self.grids.0.iter_mut() {
            grid.reset(time_of(func.insts.len()));
        }
        for &bundle in &self.order {
            let class = bundles.data[bundle].class;
            for (start, _) in (0..class.dwords.into()).flat_map(|column| bundles.segments_of(bundle, column)) {
                self.grids[class.bank].add_start(start);
            }
        }
        let insts = if regs.has_clobbers { &func.insts[..] } else { &[] };
        let clobbering =
            insts.iter().enumerate().filter(|(_, inst)| matches!(inst.op, Opcode::Call(_) | Opcode::Asm(_)));
        for bank in Bank::ALL {
            let grid = &mut self.grids[bank];
            for (index, _) in clobbering.clone() {
                grid.add_start(time_of(index) + READ);
            }
            grid.number_starts();
            for (index, inst) in clobbering.clone() {
                let time = time_of(index) + READ;
                grid.reserve(time, time + 1, clobbered_by(func, inst, bank) & regs.assignable(bank));
            }
        }
    }

    /// The first registers at which the bundle meets no reservation.
    fn room_for(&self, target: Target, bundles: &Bundles, bundle: Bundle, among: RegMask) -> RegMask {
        let class = bundles.data[bundle].class;
        let mut room = RegMask::every(alignment(target, class));
        let mut free = among;
        for column in 0..class.dwords.into() {
            // Neighbouring columns are mostly live at the same times, and then share one query.
            if column == 0 || !bundles.segments_of(bundle, column).eq(bundles.segments_of(bundle, column - 1)) {
                let reserved = bundles
                    .segments_of(bundle, column)
                    .map(|(start, end)| self.reserved_during(class.bank, start, end));
                free = reserved.fold(among, |free, reserved| free & !reserved);
            }
            room &= free.lowered(column);
        }
        room
    }

    fn reserve(&mut self, bundles: &Bundles, bundle: Bundle, first: u32) {
        let class = bundles.data[bundle].class;
        self.colours[bundle] = Colour::Reserved(first as u8);
        let (mut column, width) = (0, u32::from(class.dwords));
        while column < width {
            let uses = bundles.segments_of(bundle, column);
            let alike =
                1 + (column + 1..width).take_while(|&next| bundles.segments_of(bundle, next).eq(uses.clone())).count();
            let regs = RegMask::run(first + column, alike as u32);
            for (start, end) in uses {
                self.grids[class.bank].reserve(start, end, regs);
            }
            column += alike as u32;
        }
    }

    /// The registers that are reserved or clobbered at any start from `start` until just before `end`.
    #[inline]
    pub fn reserved_during(&self, bank: Bank, start: Time, end: Time) -> RegMask {
        self.grids[bank].reserved_during(start, end)
    }

    #[inline]
    pub fn colour_of(&self, bundles: &Bundles, value: Value) -> Colour {
        let member = &bundles.members[value];
        match member.bundle.map(|bundle| self.colours[bundle]) {
            Some(Colour::Reserved(first)) => Colour::Reserved(first + member.offset),
            Some(Colour::Hinted(first)) => Colour::Hinted(first.saturating_add(member.offset)),
            Some(Colour::Undecided) | None => Colour::Undecided,
        }
    }

    /// Makes one member's register the hint for the rest of a bundle that has no pre-colour.
    #[inline]
    pub fn follow(&mut self, bundles: &Bundles, value: Value, place: u32) {
        let member = &bundles.members[value];
        if let (Some(bundle), Some(first)) = (member.bundle, (place as u8).checked_sub(member.offset))
            && self.colours[bundle] == Colour::Undecided
        {
            self.colours[bundle] = Colour::Hinted(first);
        }
    }
}
