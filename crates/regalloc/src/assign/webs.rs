//! Joins values that had best share registers into webs, and finds when each web needs each of its registers.
//!
//! A web is a row of columns, one for each register, and a member lies at an offset in it. Phis, copies, ties and the
//! parts of tuples join their operands' webs, unless a column would then hold two values at once. In SSA form such a
//! clash shows where the later value is defined, so one forward walk decides. Each comparison is bounded.

use wavec_base::{IdVec, define_id};
use wavec_isa::{Format, Op, Target};
use wavec_mir::{Bank, Block, Class, Function, Inst, Opcode, Operand, Slice, Value};

use crate::constraints::{accumulator, alignment, clobbers_early, has_ties, is_copy, source_dwords, ties};
use crate::liveness::{Graph, Liveness, Reach, Tour, def_of};

/// Each instruction has four moments: its start, the end of its reads, its writes, and the end of late reads.
pub type Time = u32;

pub const READ: Time = 1;
pub const WRITE: Time = 2;
const LATE_READ: Time = 3;
const OPEN: Time = Time::MAX;

#[inline]
pub fn time_of(index: usize) -> Time {
    4 * index as Time
}

/// How many segments of two columns are compared before they are taken to clash.
const MAX_COMPARED: usize = 200;

define_id!(pub struct Web, "web");
define_id!(struct SegmentId, "segment");

/// A column is in use from `start` until just before `end`.
#[derive(Clone, Copy)]
struct Segment {
    start: Time,
    end: Time,
    older: Option<SegmentId>,
}

#[derive(Clone, Copy, Default)]
pub struct Member {
    /// A small value that stays in its block has none.
    pub web: Option<Web>,
    pub offset: u8,
    /// A phi or a collect reads it.
    is_bound: bool,
    /// A vector instruction writes or reads it as a lane mask.
    is_mask: bool,
    pub wants_vcc: bool,
    start: Time,
    pub end: Time,
}

#[derive(Clone, Copy)]
pub struct WebData {
    /// The web that it has become part of, and where.
    parent: Option<(Web, u8)>,
    pub class: Class,
    first_column: u32,
    pub end: Time,
    /// It has a tuple, a phi, a copy or a fixed operand, so that moves are the price of a bad place.
    pub is_demanding: bool,
    /// The first register that a fixed operand would like it to have.
    pub wish: Option<u8>,
}

#[derive(Default)]
pub struct Webs {
    pub members: IdVec<Value, Member>,
    pub webs: IdVec<Web, WebData>,
    /// The newest segment of each column.
    columns: Vec<Option<SegmentId>>,
    segments: IdVec<SegmentId, Segment>,
    /// Pairs that only save bytes by sharing a register. They are joined last.
    minor_pairs: Vec<(Value, Value)>,
    vcc_free_from: Time,
    tour: Tour,
}

struct Walk<'a> {
    webs: &'a mut Webs,
    target: Target,
    func: &'a Function,
    live: &'a Liveness,
    ends: &'a [bool],
}

/// Whether it finds room without a booking.
#[inline]
fn is_small(class: Class) -> bool {
    class.dwords <= if class.bank == Bank::Sgpr { 2 } else { 1 }
}

/// Whether a shorter form writes its result over its third source.
#[inline]
fn has_accumulating_form(target: Target, op: Op) -> bool {
    match op {
        Op::v_fma_f32 => target.supports(Op::v_fmac_f32),
        Op::v_fma_f16 => target.supports(Op::v_fmac_f16),
        Op::v_mad_f32 | Op::v_dot2_f32_f16 => true,
        _ => false,
    }
}

impl Webs {
    pub fn build(&mut self, target: Target, func: &Function, live: &Liveness, ends: &[bool]) {
        self.members.reset(func.classes.len(), Member::default());
        self.webs.clear();
        self.columns.clear();
        self.segments.clear();
        self.minor_pairs.clear();
        self.vcc_free_from = 0;
        for inst in func.insts.iter().filter(|inst| matches!(inst.op, Opcode::Phi | Opcode::Collect)) {
            for value in func.srcs(inst).iter().filter_map(|src| src.value()) {
                self.members[value].is_bound = true;
            }
        }
        let mut tour = std::mem::take(&mut self.tour);
        tour.start(live);
        let mut walk = Walk { webs: self, target, func, live, ends };
        for block in func.blocks.ids() {
            walk.visit(&mut tour, block);
        }
        for index in 0..walk.webs.minor_pairs.len() {
            let (def, source) = walk.webs.minor_pairs[index];
            walk.join(def, 0, source);
        }
        self.tour = tour;
        for value in self.members.ids() {
            self.web_of(value);
        }
    }

    /// The webs that are part of no other.
    pub fn roots(&self) -> impl Iterator<Item = (Web, &WebData)> {
        self.webs.pairs().filter(|(_, data)| data.parent.is_none())
    }

    /// When a column is in use, latest first.
    #[inline]
    pub fn uses_of(&self, web: Web, column: u32) -> impl Iterator<Item = (Time, Time)> + Clone {
        let newest = self.columns[(self.webs[web].first_column + column) as usize];
        let ids = std::iter::successors(newest, |&id| self.segments[id].older);
        ids.map(|id| (self.segments[id].start, self.segments[id].end))
    }

    /// Brings a member's web and offset up to date.
    #[inline]
    fn web_of(&mut self, value: Value) -> Option<Web> {
        let member = &mut self.members[value];
        let mut web = member.web?;
        while let Some((mut parent, mut offset)) = self.webs[web].parent {
            if let Some((grandparent, further)) = self.webs[parent].parent {
                (parent, offset) = (grandparent, offset + further);
                self.webs[web].parent = Some((parent, offset));
            }
            (web, member.web, member.offset) = (parent, Some(parent), member.offset + offset);
        }
        Some(web)
    }

    fn new_web(&mut self, value: Value, class: Class) -> Web {
        let first_column = self.columns.len() as u32;
        self.columns.extend(std::iter::repeat_n(None, class.dwords.into()));
        let web = WebData { parent: None, class, first_column, end: 0, is_demanding: !is_small(class), wish: None };
        *self.members[value].web.insert(self.webs.add(web))
    }

    fn clash(&self, mut one: Option<SegmentId>, mut other: Option<SegmentId>) -> bool {
        for _ in 0..MAX_COMPARED {
            let (Some(a), Some(b)) = (one.map(|id| self.segments[id]), other.map(|id| self.segments[id])) else {
                return false;
            };
            if a.start >= b.end {
                one = a.older;
            } else if b.start >= a.end {
                other = b.older;
            } else {
                return true;
            }
        }
        true
    }

    /// Merges two lists that do not clash, and fuses the segments that meet.
    fn merge(&mut self, mut one: Option<SegmentId>, mut other: Option<SegmentId>) -> Option<SegmentId> {
        let (mut newest, mut tail) = (None, None::<SegmentId>);
        loop {
            if other.map(|id| self.segments[id].start) > one.map(|id| self.segments[id].start) {
                std::mem::swap(&mut one, &mut other);
            }
            let Some(next) = one else { return newest };
            let segment = self.segments[next];
            match tail {
                Some(last) if self.segments[last].start == segment.end => {
                    self.segments[last] = Segment { end: self.segments[last].end, ..segment };
                }
                Some(last) => (self.segments[last].older, tail) = (one, one),
                None => (newest, tail) = (one, one),
            }
            if other.is_none() {
                return newest;
            }
            one = segment.older;
        }
    }
}

impl Walk<'_> {
    fn visit(&mut self, tour: &mut Tour, block: Block) {
        let (func, live, data) = (self.func, self.live, &self.func.blocks[block]);
        let start = time_of(data.insts.start as usize);
        for graph in Graph::through(data) {
            tour.changes(live, graph, block, |value, arrives| match arrives {
                true => self.open(value, start),
                false => self.close(value, start),
            });
        }
        tour.enter(live, func, block);
        for (index, inst) in data.insts.range().zip(func.insts_of(block)) {
            match inst.op {
                Opcode::Phi => self.phi(block, inst, start),
                _ if is_copy(inst) => self.copy(inst, time_of(index)),
                _ => self.instruction(inst, time_of(index)),
            }
        }
        for graph in Graph::through(data).filter(|graph| graph.succs(data).first().is_some_and(|&succ| succ <= block)) {
            for (phi, src) in live.fed_phis(func, block, graph) {
                self.join_source(phi, 0, func.operands[src]);
            }
        }
    }

    #[inline]
    fn columns_of(&mut self, value: Value) -> Option<(Web, std::ops::Range<usize>)> {
        let web = self.webs.web_of(value)?;
        let first = self.webs.webs[web].first_column as usize + usize::from(self.webs.members[value].offset);
        Some((web, first..first + usize::from(self.func.classes[value].dwords)))
    }

    #[inline]
    fn define(&mut self, value: Value, now: Time) {
        let (member, class) = (&mut self.webs.members[value], self.func.classes[value]);
        (member.start, member.end) = (now, OPEN);
        if member.web.is_none() {
            if is_small(class) && self.live.extents[value].reach == Reach::Local {
                return;
            }
            self.webs.new_web(value, class);
        }
        self.open(value, now);
    }

    fn open(&mut self, value: Value, now: Time) {
        let Some((_, columns)) = self.columns_of(value) else { return };
        for newest in &mut self.webs.columns[columns] {
            match newest.map(|id| &mut self.webs.segments[id]) {
                Some(segment) if segment.end >= now.saturating_sub(WRITE - READ) => segment.end = OPEN,
                _ => *newest = Some(self.webs.segments.add(Segment { start: now, end: OPEN, older: *newest })),
            }
        }
    }

    #[inline]
    fn close(&mut self, value: Value, now: Time) {
        self.webs.members[value].end = now;
        if self.webs.members[value].web.is_some() {
            self.close_columns(value, now);
        }
    }

    fn close_columns(&mut self, value: Value, now: Time) {
        let Some((web, columns)) = self.columns_of(value) else { return };
        self.webs.webs[web].end = now;
        for newest in &mut self.webs.columns[columns] {
            let Some(segment) = newest.map(|id| &mut self.webs.segments[id]) else { continue };
            segment.end = now;
            if segment.start == now {
                *newest = segment.older;
            }
        }
    }

    /// The web of a value that has been defined, made now if it has none.
    fn need_web(&mut self, value: Value) -> Web {
        self.webs.web_of(value).unwrap_or_else(|| {
            let (web, Member { start, end, .. }) =
                (self.webs.new_web(value, self.func.classes[value]), self.webs.members[value]);
            for column in &mut self.webs.columns[self.webs.webs[web].first_column as usize..] {
                *column = Some(self.webs.segments.add(Segment { start, end, older: None }));
            }
            self.webs.webs[web].end = if end == OPEN { start } else { end };
            web
        })
    }

    /// Has a value that is about to be defined take over the registers of a source that has just ended.
    fn inherit(&mut self, def: Value, source: Slice) {
        let class = self.func.classes[def];
        if class.bank != self.func.classes[source.value].bank || class.dwords > source.dwords {
            return;
        }
        let web = self.need_web(source.value);
        let offset = self.webs.members[source.value].offset + source.first;
        if u32::from(offset) % alignment(self.target, class) == 0 {
            (self.webs.members[def].web, self.webs.members[def].offset) = (Some(web), offset);
        }
    }

    fn join_source(&mut self, inst: &Inst, at: u8, source: Operand) {
        if let Some(slice) = source.slice().filter(|_| !self.ends[inst.def_range().start]) {
            let def = def_of(self.func, inst);
            let web = self.need_web(def);
            self.webs.webs[web].is_demanding = true;
            self.join(def, i32::from(at) - i32::from(slice.first), slice.value);
        }
    }

    /// Joins two webs, so that `other` starts `distance` registers after `one`, if the one web then lies in the other.
    fn join(&mut self, one: Value, distance: i32, other: Value) {
        if self.func.classes[one].bank != self.func.classes[other].bank {
            return;
        }
        let (mut outer, mut inner) = (self.need_web(one), self.need_web(other));
        let webs = &mut *self.webs;
        let mut offset = i32::from(webs.members[one].offset) + distance - i32::from(webs.members[other].offset);
        let rank = |web: Web| (webs.webs[web].class.dwords, std::cmp::Reverse(web));
        if rank(inner) > rank(outer) {
            (outer, inner, offset) = (inner, outer, -offset);
        }
        let (big, small) = (webs.webs[outer], webs.webs[inner]);
        let width = usize::from(small.class.dwords);
        let fits = (0..=i32::from(big.class.dwords - small.class.dwords)).contains(&offset);
        if outer == inner || !fits || !(offset as u32).is_multiple_of(alignment(self.target, small.class)) {
            return;
        }
        let columns = (big.first_column as usize + offset as usize..).zip(small.first_column as usize..).take(width);
        if columns.clone().any(|(into, from)| webs.clash(webs.columns[into], webs.columns[from])) {
            return;
        }
        for (into, from) in columns {
            webs.columns[into] = webs.merge(webs.columns[into], webs.columns[from]);
        }
        webs.webs[inner].parent = Some((outer, offset as u8));
        webs.webs[outer] = WebData {
            end: big.end.max(small.end),
            is_demanding: big.is_demanding || small.is_demanding,
            wish: big.wish.or(small.wish.and_then(|wish| wish.checked_sub(offset as u8))),
            ..big
        };
    }

    fn phi(&mut self, block: Block, phi: &Inst, now: Time) {
        if self.ends[phi.def_range().start] {
            return;
        }
        let def = def_of(self.func, phi);
        self.define(def, now);
        let preds = self.func.blocks[block].preds(self.func.classes[def].bank);
        for (_, &source) in preds.iter().zip(self.func.srcs(phi)).filter(|&(&pred, _)| pred < block) {
            self.join_source(phi, 0, source);
        }
    }

    fn copy(&mut self, inst: &Inst, now: Time) {
        let func = self.func;
        for src in inst.src_range().filter(|&src| self.ends[src]) {
            if let Some(value) = func.operands[src].value() {
                self.close(value, now + READ);
            }
        }
        let mut first = 0;
        for def in inst.def_range() {
            let Some(whole) = func.operands[def].slice() else { return };
            if !self.ends[def] {
                let src = inst.src_range().start;
                if let (Opcode::Split, true, Some(source)) = (inst.op, self.ends[src], func.operands[src].slice()) {
                    self.inherit(whole.value, Slice { first: source.first + first, ..source });
                }
                self.define(whole.value, now + WRITE);
            }
            first += whole.dwords;
        }
        if inst.op != Opcode::Split {
            let mut at = 0;
            for &source in func.srcs(inst) {
                if source.value().is_some_and(|value| func.classes[value].bank == func.classes[def_of(func, inst)].bank)
                {
                    self.join_source(inst, at, source);
                }
                at += source_dwords(inst, source, first);
            }
        }
    }

    #[inline]
    fn instruction(&mut self, inst: &Inst, now: Time) {
        let (func, info) = (self.func, if let Opcode::Isa(op) = inst.op { Some(op.info()) } else { None });
        let is_mask = |types: &[wavec_isa::OperandType], slot: usize| types[slot].format == Format::Mask;
        let is_late = has_ties(inst) || clobbers_early(self.target, inst);
        let mut has_fixed = false;
        for (slot, src) in inst.src_range().enumerate() {
            let Some(value) = func.operands[src].value() else { continue };
            has_fixed |= matches!(func.operands[src], Operand::Fixed(..));
            if self.ends[src] {
                self.close(value, now + if is_late { LATE_READ } else { READ });
                let member = &mut self.webs.members[value];
                // The masks that end first get VCC, which serves the most of them.
                if (member.is_mask || info.is_some_and(|info| slot == 2 && is_mask(&info.srcs, 2)))
                    && member.start >= self.webs.vcc_free_from
                {
                    (member.wants_vcc, self.webs.vcc_free_from) = (true, now + READ);
                }
            }
        }
        if is_late {
            self.inherit_tied(inst);
        } else if matches!(inst.op, Opcode::Isa(op) if has_accumulating_form(self.target, op)) {
            self.prefer_accumulating(inst);
        }
        for (slot, def) in inst.def_range().enumerate() {
            let Some(value) = func.operands[def].value() else { continue };
            has_fixed |= matches!(func.operands[def], Operand::Fixed(..));
            self.webs.members[value].is_mask = info.is_some_and(|info| is_mask(&info.defs, slot));
            self.define(value, now + WRITE);
            if self.ends[def] {
                self.close(value, now + LATE_READ);
            }
        }
        if has_fixed {
            self.note_wishes(inst);
        }
    }

    fn ending_source(&self, inst: &Inst, src: usize) -> Option<Slice> {
        let value = |src: usize| self.func.operands[src].value();
        let ends = inst.src_range().any(|other| self.ends[other] && value(other) == value(src));
        self.func.operands[src].slice().filter(|_| ends)
    }

    fn inherit_tied(&mut self, inst: &Inst) {
        let mut taken = None;
        for tie in ties(self.func, inst).into_iter().chain(accumulator(inst)) {
            if let (Some(def), Some(source)) = (self.func.operands[tie.def].value(), self.ending_source(inst, tie.src))
                && taken.replace(source.value) != Some(source.value)
            {
                self.inherit(def, source);
            }
        }
    }

    fn prefer_accumulating(&mut self, inst: &Inst) {
        let Some(source) = self.ending_source(inst, inst.src_range().start + 2) else { return };
        let def = def_of(self.func, inst);
        let is_demanding = self.webs.web_of(source.value).is_some_and(|web| self.webs.webs[web].is_demanding);
        if !is_demanding && !self.webs.members[def].is_bound {
            self.inherit(def, source);
        } else if source.first == 0 {
            self.webs.minor_pairs.push((def, source.value));
        }
    }

    fn note_wishes(&mut self, inst: &Inst) {
        for operand in inst.operand_range() {
            let Operand::Fixed(slice, reg) = self.func.operands[operand] else { continue };
            let is_unused = self.ends[operand] && inst.def_range().contains(&operand);
            if is_unused || Bank::of(reg) != self.func.classes[slice.value].bank {
                continue;
            }
            let web = self.need_web(slice.value);
            let wish = (reg.index() as u8).checked_sub(self.webs.members[slice.value].offset + slice.first);
            let data = &mut self.webs.webs[web];
            (data.wish, data.is_demanding) = (data.wish.or(wish), true);
        }
    }
}
