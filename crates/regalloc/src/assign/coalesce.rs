//! Coalesces live ranges into bundles, which are meant to share registers.
//!
//! A phi, a copy, a tie or a collect costs no move if its operands get the same registers. Since a tuple's parts
//! coalesce with the tuple, a bundle is a row of *columns*, one for each register, and each member lies at an offset in
//! that row. A column's live range is a list of segments. Two bundles are coalesced unless some column would then hold
//! two values at once.
//!
//! In SSA form two live ranges interfere exactly when one is live at the other's def, so one forward walk can decide.
//! Each interference test is bounded, which keeps the pass linear.

use wavec_base::{IdVec, define_id};
use wavec_isa::{Format, Op, Target};
use wavec_mir::{Bank, Block, Class, Function, Inst, Opcode, Operand, Slice, Value};

use crate::constraints::{accumulator, alignment, clobbers_early, has_ties, is_copy, source_dwords, ties};
use crate::liveness::{Graph, LiveChange, LiveCursor, Liveness, Reach, def_of};

/// A point in the layout. Each instruction has four: its start, [`READ`], [`WRITE`] and [`LATE_READ`].
pub type Time = u32;

/// Where the live range of an ordinary source ends.
pub const READ: Time = 1;
/// Where the live range of a def starts.
pub const WRITE: Time = 2;
/// Where the sources of an instruction with a tie or an early clobber end, so that they interfere with its defs.
const LATE_READ: Time = 3;
/// The end of a segment that has not ended yet.
const OPEN: Time = Time::MAX;

#[inline]
pub fn time_of(index: usize) -> Time {
    4 * index as Time
}

/// How many segments of two columns are compared before they are assumed to interfere.
const MAX_COMPARED: usize = 200;

define_id!(pub struct Bundle, "bundle");
define_id!(struct SegmentId, "segment");

/// A part of a column's live range, from `start` until just before `end`.
#[derive(Clone, Copy)]
struct Segment {
    start: Time,
    end: Time,
    older: Option<SegmentId>,
}

#[derive(Clone, Copy, Default)]
pub struct Member {
    /// None for a small value that stays in its block and is coalesced with nothing.
    pub bundle: Option<Bundle>,
    pub offset: u8,
    /// A phi or a collect reads it.
    feeds_phi_or_collect: bool,
    /// A vector instruction writes or reads it as a lane mask.
    is_mask: bool,
    pub wants_vcc: bool,
    start: Time,
    pub end: Time,
}

#[derive(Clone, Copy)]
pub struct BundleData {
    /// The bundle that it has been merged into, and its offset there. This is a union-find forest.
    parent: Option<(Bundle, u8)>,
    pub class: Class,
    first_column: u32,
    pub end: Time,
    /// It has a tuple, a phi, a copy or a fixed operand, so a bad choice of registers costs moves.
    pub needs_precolour: bool,
    /// The first register that would satisfy a fixed operand without a move.
    pub hint: Option<u8>,
}

#[derive(Default)]
pub struct Bundles {
    pub members: IdVec<Value, Member>,
    pub data: IdVec<Bundle, BundleData>,
    /// The newest segment of each column.
    columns: Vec<Option<SegmentId>>,
    segments: IdVec<SegmentId, Segment>,
    /// Pairs that only allow a shorter encoding by sharing a register. They are coalesced last, so that they block no
    /// copy.
    weak_pairs: Vec<(Value, Value)>,
    vcc_free_from: Time,
    cursor: LiveCursor,
}

struct Coalescer<'a> {
    bundles: &'a mut Bundles,
    target: Target,
    func: &'a Function,
    live: &'a Liveness,
    ends: &'a [bool],
}

/// Whether a value of this class finds room without a reservation.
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

impl Bundles {
    pub fn build(&mut self, target: Target, func: &Function, live: &Liveness, ends: &[bool]) {
        self.members.reset(func.classes.len(), Member::default());
        self.data.clear();
        self.columns.clear();
        self.segments.clear();
        self.weak_pairs.clear();
        self.vcc_free_from = 0;
        for inst in func.insts.iter().filter(|inst| matches!(inst.op, Opcode::Phi | Opcode::Collect)) {
            for value in func.srcs(inst).iter().filter_map(|src| src.value()) {
                self.members[value].feeds_phi_or_collect = true;
            }
        }
        let mut cursor = std::mem::take(&mut self.cursor);
        cursor.start(live);
        let mut walk = Coalescer { bundles: self, target, func, live, ends };
        for block in func.blocks.ids() {
            walk.visit(&mut cursor, block);
        }
        for index in 0..walk.bundles.weak_pairs.len() {
            let (def, source) = walk.bundles.weak_pairs[index];
            walk.coalesce(def, 0, source);
        }
        self.cursor = cursor;
        for value in self.members.ids() {
            self.bundle_of(value);
        }
    }

    /// The bundles that have not been merged into another.
    pub fn roots(&self) -> impl Iterator<Item = (Bundle, &BundleData)> {
        self.data.pairs().filter(|(_, data)| data.parent.is_none())
    }

    /// The segments of a column's live range, latest first.
    #[inline]
    pub fn segments_of(&self, bundle: Bundle, column: u32) -> impl Iterator<Item = (Time, Time)> + Clone {
        let newest = self.columns[(self.data[bundle].first_column + column) as usize];
        let ids = std::iter::successors(newest, |&id| self.segments[id].older);
        ids.map(|id| (self.segments[id].start, self.segments[id].end))
    }

    /// Finds a value's bundle, with path halving, and updates the member's bundle and offset.
    #[inline]
    fn bundle_of(&mut self, value: Value) -> Option<Bundle> {
        let member = &mut self.members[value];
        let mut bundle = member.bundle?;
        while let Some((mut parent, mut offset)) = self.data[bundle].parent {
            if let Some((grandparent, further)) = self.data[parent].parent {
                (parent, offset) = (grandparent, offset + further);
                self.data[bundle].parent = Some((parent, offset));
            }
            (bundle, member.bundle, member.offset) = (parent, Some(parent), member.offset + offset);
        }
        Some(bundle)
    }

    fn new_bundle(&mut self, value: Value, class: Class) -> Bundle {
        let first_column = self.columns.len() as u32;
        self.columns.extend(std::iter::repeat_n(None, class.dwords.into()));
        let bundle =
            BundleData { parent: None, class, first_column, end: 0, needs_precolour: !is_small(class), hint: None };
        *self.members[value].bundle.insert(self.data.add(bundle))
    }

    fn interfere(&self, mut one: Option<SegmentId>, mut other: Option<SegmentId>) -> bool {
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

    /// Merges two lists of segments that do not interfere, and fuses the segments that touch.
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

impl Coalescer<'_> {
    fn visit(&mut self, cursor: &mut LiveCursor, block: Block) {
        let (func, live, data) = (self.func, self.live, &self.func.blocks[block]);
        let start = time_of(data.insts.start as usize);
        for graph in Graph::through(data) {
            cursor.changes(live, graph, block, |value, change| match change {
                LiveChange::BecomesLive => self.open(value, start),
                LiveChange::Dies => self.close(value, start),
            });
        }
        cursor.enter(live, func, block);
        for (index, inst) in data.insts.range().zip(func.insts_of(block)) {
            match inst.op {
                Opcode::Phi => self.phi(block, inst, start),
                _ if is_copy(inst) => self.copy(inst, time_of(index)),
                _ => self.instruction(inst, time_of(index)),
            }
        }
        // A phi's source on a back edge is defined after the phi, so it is coalesced at the latch.
        for graph in Graph::through(data).filter(|graph| graph.succs(data).first().is_some_and(|&succ| succ <= block)) {
            for (phi, src) in live.fed_phis(func, block, graph) {
                self.coalesce_source(phi, 0, func.operands[src]);
            }
        }
    }

    #[inline]
    fn columns_of(&mut self, value: Value) -> Option<(Bundle, std::ops::Range<usize>)> {
        let bundle = self.bundles.bundle_of(value)?;
        let first = self.bundles.data[bundle].first_column as usize + usize::from(self.bundles.members[value].offset);
        Some((bundle, first..first + usize::from(self.func.classes[value].dwords)))
    }

    #[inline]
    fn define(&mut self, value: Value, now: Time) {
        let (member, class) = (&mut self.bundles.members[value], self.func.classes[value]);
        (member.start, member.end) = (now, OPEN);
        if member.bundle.is_none() {
            if is_small(class) && self.live.intervals[value].reach == Reach::Local {
                return;
            }
            self.bundles.new_bundle(value, class);
        }
        self.open(value, now);
    }

    /// Starts a segment in each of the value's columns, or extends one that has only just ended.
    fn open(&mut self, value: Value, now: Time) {
        let Some((_, columns)) = self.columns_of(value) else { return };
        for newest in &mut self.bundles.columns[columns] {
            match newest.map(|id| &mut self.bundles.segments[id]) {
                Some(segment) if segment.end >= now.saturating_sub(WRITE - READ) => segment.end = OPEN,
                _ => *newest = Some(self.bundles.segments.add(Segment { start: now, end: OPEN, older: *newest })),
            }
        }
    }

    #[inline]
    fn close(&mut self, value: Value, now: Time) {
        self.bundles.members[value].end = now;
        if self.bundles.members[value].bundle.is_some() {
            self.close_columns(value, now);
        }
    }

    fn close_columns(&mut self, value: Value, now: Time) {
        let Some((bundle, columns)) = self.columns_of(value) else { return };
        self.bundles.data[bundle].end = now;
        for newest in &mut self.bundles.columns[columns] {
            let Some(segment) = newest.map(|id| &mut self.bundles.segments[id]) else { continue };
            segment.end = now;
            if segment.start == now {
                *newest = segment.older;
            }
        }
    }

    /// The bundle of a value that has been defined. It is made now if there is none.
    fn ensure_bundle(&mut self, value: Value) -> Bundle {
        self.bundles.bundle_of(value).unwrap_or_else(|| {
            let (bundle, Member { start, end, .. }) =
                (self.bundles.new_bundle(value, self.func.classes[value]), self.bundles.members[value]);
            for column in &mut self.bundles.columns[self.bundles.data[bundle].first_column as usize..] {
                *column = Some(self.bundles.segments.add(Segment { start, end, older: None }));
            }
            self.bundles.data[bundle].end = if end == OPEN { start } else { end };
            bundle
        })
    }

    /// Puts a def in the bundle of a source whose live range has just ended. That needs no interference test.
    fn inherit(&mut self, def: Value, source: Slice) {
        let class = self.func.classes[def];
        if class.bank != self.func.classes[source.value].bank || class.dwords > source.dwords {
            return;
        }
        let bundle = self.ensure_bundle(source.value);
        let offset = self.bundles.members[source.value].offset + source.first;
        if u32::from(offset) % alignment(self.target, class) == 0 {
            (self.bundles.members[def].bundle, self.bundles.members[def].offset) = (Some(bundle), offset);
        }
    }

    fn coalesce_source(&mut self, inst: &Inst, at: u8, source: Operand) {
        if let Some(slice) = source.slice()
            && !self.ends[inst.def_range().start]
        {
            let def = def_of(self.func, inst);
            let bundle = self.ensure_bundle(def);
            self.bundles.data[bundle].needs_precolour = true;
            self.coalesce(def, i32::from(at) - i32::from(slice.first), slice.value);
        }
    }

    /// Merges the bundles of two values, so that `other` starts `distance` registers after `one`. It does nothing if
    /// they interfere, or if the narrower bundle would be misaligned or stick out of the wider.
    fn coalesce(&mut self, one: Value, distance: i32, other: Value) {
        if self.func.classes[one].bank != self.func.classes[other].bank {
            return;
        }
        let (mut outer, mut inner) = (self.ensure_bundle(one), self.ensure_bundle(other));
        let bundles = &mut *self.bundles;
        let mut offset = i32::from(bundles.members[one].offset) + distance - i32::from(bundles.members[other].offset);
        let rank = |bundle: Bundle| (bundles.data[bundle].class.dwords, std::cmp::Reverse(bundle));
        if rank(inner) > rank(outer) {
            (outer, inner, offset) = (inner, outer, -offset);
        }
        let (big, small) = (bundles.data[outer], bundles.data[inner]);
        let width = usize::from(small.class.dwords);
        let fits = (0..=i32::from(big.class.dwords - small.class.dwords)).contains(&offset);
        if outer == inner || !fits || !(offset as u32).is_multiple_of(alignment(self.target, small.class)) {
            return;
        }
        let columns = (big.first_column as usize + offset as usize..).zip(small.first_column as usize..).take(width);
        if columns.clone().any(|(into, from)| bundles.interfere(bundles.columns[into], bundles.columns[from])) {
            return;
        }
        for (into, from) in columns {
            bundles.columns[into] = bundles.merge(bundles.columns[into], bundles.columns[from]);
        }
        bundles.data[inner].parent = Some((outer, offset as u8));
        bundles.data[outer] = BundleData {
            end: big.end.max(small.end),
            needs_precolour: big.needs_precolour || small.needs_precolour,
            hint: big.hint.or(small.hint.and_then(|hint| hint.checked_sub(offset as u8))),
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
            self.coalesce_source(phi, 0, source);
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
                if inst.op == Opcode::Split
                    && self.ends[src]
                    && let Some(source) = func.operands[src].slice()
                {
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
                    self.coalesce_source(inst, at, source);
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
                let member = &mut self.bundles.members[value];
                // Lane masks in VCC allow short encodings. Giving it to the mask that ends first serves the most masks,
                // as in interval scheduling.
                if (member.is_mask || info.is_some_and(|info| slot == 2 && is_mask(&info.srcs, 2)))
                    && member.start >= self.bundles.vcc_free_from
                {
                    (member.wants_vcc, self.bundles.vcc_free_from) = (true, now + READ);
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
            self.bundles.members[value].is_mask = info.is_some_and(|info| is_mask(&info.defs, slot));
            self.define(value, now + WRITE);
            if self.ends[def] {
                self.close(value, now + LATE_READ);
            }
        }
        if has_fixed {
            self.note_hints(inst);
        }
    }

    fn ending_source(&self, inst: &Inst, src: usize) -> Option<Slice> {
        let value = |src: usize| self.func.operands[src].value();
        let ends = inst.src_range().any(|other| self.ends[other] && value(other) == value(src));
        if ends { self.func.operands[src].slice() } else { None }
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
        let needs_precolour =
            self.bundles.bundle_of(source.value).is_some_and(|bundle| self.bundles.data[bundle].needs_precolour);
        if !needs_precolour && !self.bundles.members[def].feeds_phi_or_collect {
            self.inherit(def, source);
        } else if source.first == 0 {
            self.bundles.weak_pairs.push((def, source.value));
        }
    }

    fn note_hints(&mut self, inst: &Inst) {
        for operand in inst.operand_range() {
            let Operand::Fixed(slice, reg) = self.func.operands[operand] else { continue };
            let is_unused = self.ends[operand] && inst.def_range().contains(&operand);
            if is_unused || Bank::of(reg) != self.func.classes[slice.value].bank {
                continue;
            }
            let bundle = self.ensure_bundle(slice.value);
            let hint = (reg.index() as u8).checked_sub(self.bundles.members[slice.value].offset + slice.first);
            let data = &mut self.bundles.data[bundle];
            (data.hint, data.needs_precolour) = (data.hint.or(hint), true);
        }
    }
}
