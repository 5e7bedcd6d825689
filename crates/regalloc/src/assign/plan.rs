//! Books registers ahead for the webs whose place matters: those with a wish first, then the widest.
//!
//! Two spans of time overlap just if one holds the other's start, so time is cut down to the starts. A grid tells which
//! registers are booked at each of them. The cost is at most the starts times the registers.

use wavec_base::IdVec;
use wavec_isa::Target;
use wavec_mir::{Bank, Function, Opcode, Value};

use super::webs::{READ, Time, Web, Webs, time_of};
use crate::constraints::{PerBank, alignment};
use crate::mask::{RegMask, WORDS};
use crate::registers::{Registers, clobbered_by};

#[derive(Default)]
struct Grid {
    /// A bit for each moment that is a start, with the number of starts before each word.
    starts: Vec<(u64, u32)>,
    /// For each word of a mask that has a booking, its bits at each start.
    booked: [Vec<u64>; WORDS],
    /// Those from this one on are empty.
    rows: usize,
    count: usize,
}

impl Grid {
    fn reset(&mut self, end: Time) {
        self.starts.clear();
        self.starts.resize(end as usize / 64 + 1, (0, 0));
        for item in self.booked.iter_mut() {
            item.clear();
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
    fn booked_during(&self, start: Time, end: Time) -> RegMask {
        if self.rows == 0 {
            return RegMask::EMPTY;
        }
        let (range, mut mask) = (self.starts_before(start)..self.starts_before(end), RegMask::EMPTY);
        for (word, row) in mask.0.iter_mut().zip(&self.booked[..self.rows]).filter(|_| !range.is_empty()) {
            *word = row.get(range.clone()).map_or(0, |row| row.iter().fold(0, |any, bits| any | bits));
        }
        mask
    }

    #[inline]
    fn book(&mut self, start: Time, end: Time, regs: RegMask) {
        let range = self.starts_before(start)..self.starts_before(end);
        for word in (0..WORDS).filter(|&word| regs.0[word] != 0) {
            let (row, bits) = (&mut self.booked[word], regs.0[word]);
            self.rows = self.rows.max(word + 1);
            row.resize(self.count, 0);
            for booked in row[range.clone()].iter_mut() {
                *booked |= bits;
            }
        }
    }
}

/// The first register of a web or a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Open,
    Booked(u8),
    /// Where an earlier member came to lie.
    Likely(u8),
}

#[derive(Default)]
pub struct Plan {
    grids: PerBank<Grid>,
    places: IdVec<Web, Place>,
    order: Vec<Web>,
}

impl Plan {
    /// A web that finds no room in `goal` widens it: copies in every iteration cost more than a wave does.
    pub fn make(
        &mut self,
        target: Target,
        func: &Function,
        webs: &Webs,
        regs: &Registers,
        goal: &mut PerBank<RegMask>,
    ) {
        self.places.reset(webs.webs.len(), Place::Open);
        self.order.clear();
        self.order.extend(webs.roots().filter(|(_, data)| data.is_demanding).map(|(web, _)| web));
        self.lay_out_grids(func, webs, regs);

        for index in 0..self.order.len() {
            let (web, data) = (self.order[index], webs.webs[self.order[index]]);
            if let Some(wish) = data.wish
                && self.room_for(target, webs, web, regs.holdable(data.class.bank)).has(wish.into())
            {
                self.book(webs, web, wish.into());
            }
        }
        self.order.retain(|&web| self.places[web] == Place::Open);
        self.order.sort_by_key(|&web| std::cmp::Reverse(webs.webs[web].class.dwords));
        for index in 0..self.order.len() {
            let (web, class) = (self.order[index], webs.webs[self.order[index]].class);
            let room = self.room_for(target, webs, web, regs.usable[class.bank]);
            if let Some(first) = regs.cheapest(class, room) {
                goal[class.bank] |= regs.usable[class.bank] & RegMask::below(first + u32::from(class.dwords));
                self.book(webs, web, first);
            }
        }
    }

    fn lay_out_grids(&mut self, func: &Function, webs: &Webs, regs: &Registers) {
        for grid in self.grids.0.iter_mut() {
            grid.reset(time_of(func.insts.len()));
        }
        for &web in &self.order {
            let class = webs.webs[web].class;
            for (start, _) in (0..class.dwords.into()).flat_map(|column| webs.uses_of(web, column)) {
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
                grid.book(time, time + 1, clobbered_by(func, inst, bank) & regs.holdable(bank));
            }
        }
    }

    /// Where the web could start.
    fn room_for(&self, target: Target, webs: &Webs, web: Web, among: RegMask) -> RegMask {
        let class = webs.webs[web].class;
        let mut room = RegMask::every(alignment(target, class), 0);
        let mut free = among;
        for column in 0..class.dwords.into() {
            if column == 0 || !webs.uses_of(web, column).eq(webs.uses_of(web, column - 1)) {
                let booked = webs.uses_of(web, column).map(|(start, end)| self.booked_during(class.bank, start, end));
                free = booked.fold(among, |free, booked| free & !booked);
            }
            room &= free.lowered(column);
        }
        room
    }

    fn book(&mut self, webs: &Webs, web: Web, first: u32) {
        let class = webs.webs[web].class;
        self.places[web] = Place::Booked(first as u8);
        let (mut column, width) = (0, u32::from(class.dwords));
        while column < width {
            let uses = webs.uses_of(web, column);
            let alike = 1 + (column + 1..width).take_while(|&next| webs.uses_of(web, next).eq(uses.clone())).count();
            let regs = RegMask::run(first + column, alike as u32);
            for (start, end) in uses {
                self.grids[class.bank].book(start, end, regs);
            }
            column += alike as u32;
        }
    }

    /// What is booked, or clobbered, by anything that starts in this time.
    #[inline]
    pub fn booked_during(&self, bank: Bank, start: Time, end: Time) -> RegMask {
        self.grids[bank].booked_during(start, end)
    }

    #[inline]
    pub fn place_of(&self, webs: &Webs, value: Value) -> Place {
        let member = &webs.members[value];
        match member.web.map(|web| self.places[web]) {
            Some(Place::Booked(first)) => Place::Booked(first + member.offset),
            Some(Place::Likely(first)) => Place::Likely(first.saturating_add(member.offset)),
            Some(Place::Open) | None => Place::Open,
        }
    }

    /// Has the rest of an unbooked web follow one member.
    #[inline]
    pub fn follow(&mut self, webs: &Webs, value: Value, place: u32) {
        let member = &webs.members[value];
        if let (Some(web), Some(first)) = (member.web, (place as u8).checked_sub(member.offset))
            && self.places[web] == Place::Open
        {
            self.places[web] = Place::Likely(first);
        }
    }
}
