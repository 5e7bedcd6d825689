//! Plans how often to copy each loop whose trip count is known, and bounds the counters of all loops.
//!
//! A loop goes altogether if the copies are small enough. Otherwise a short innermost loop is repeated a number of
//! times that divides its trip count, so no test is added and lanes stay together as they did. Inner loops are judged
//! first. The growth of the whole function has a linear budget.

use wavec_base::IdVec;
use wavec_ir::{Analyses, Attributes, Block, Function, KnownBits, Loop, Loops, Op, Space, Unrolling, Value};

use super::induction::{bound_counters, trip_count};
use crate::Body;
use crate::cost::cost;
use crate::rebuild::Step;

/// The size of all the copies of a loop that is removed.
const FULL_SIZE: u64 = 300;
/// The same for a loop of few trips, whose counter mostly folds away, and for one that indexes LDS, where constant
/// offsets cost nothing and neighbours merge.
const FULL_SIZE_GAINFUL: u64 = 800;
const FEW_TRIPS: u64 = 8;
/// The same for a loop that indexes a stack object, which can then live in registers, or that asks for it.
const FULL_SIZE_WANTED: u64 = 4000;
/// A larger stack object would not fit in registers.
const MAX_OBJECT_BYTES: u32 = 960;
const OBJECT_SEARCH_DEPTH: usize = 6;
/// The size of the body of a loop that stays.
const PARTIAL_SIZE: u64 = 160;
/// A function may grow by this many times its instructions, and `GROWTH_FLOOR` more.
const GROWTH_FACTOR: u64 = 3;
const GROWTH_FLOOR: u64 = 20_000;

#[derive(Clone, Copy, Default)]
struct Plan {
    /// An estimate of the code for one iteration, inner loops unrolled.
    size: u64,
    /// The instructions to copy for one iteration.
    length: u64,
    full_size: u64,
    holds_loop: bool,
    /// Some edge leaves it from another block than the latch.
    has_side_exit: bool,
    /// Something outside, other than a phi on an exit, uses its values.
    is_open: bool,
    trips: Option<u64>,
    copies: u64,
    is_removed: bool,
}

#[derive(Default)]
pub struct Unroller {
    plans: IdVec<Loop, Plan>,
}

/// What is left to do after planning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Nothing,
    Rebuild,
    /// A loop that stays is copied with a counter turned constant, so it may have a trip count afterwards.
    RebuildAndRetry,
}

impl Unroller {
    pub fn plan(&mut self, body: &mut Body, attributes: &Attributes, steps: &mut Vec<Step>) -> Outcome {
        let (func, analyses) = (&mut body.func, &body.analyses);
        let loops = analyses.loops(func);
        self.measure(func, analyses);
        let mut budget = GROWTH_FACTOR * func.insts.len() as u64 + GROWTH_FLOOR;
        let mut outcome = Outcome::Nothing;
        for id in loops.ids().rev() {
            let header = loops[id].header;
            // A latch that lies in an inner loop runs more than once in an iteration.
            let is_own_latch = func[header].preds.get(1).is_some_and(|&it| loops.innermost(it) == Some(id));
            let trips = trip_count(func, header).filter(|_| is_own_latch);
            let plan = &mut self.plans[id];
            plan.copies = trips.map_or(1, |trips| copies(func, header, plan, trips, budget));
            plan.trips = trips;
            plan.is_removed = Some(plan.copies) == trips;
            budget -= (plan.copies - 1) * plan.length;
            let plan = *plan;
            if plan.is_removed && plan.holds_loop {
                outcome = Outcome::RebuildAndRetry;
            } else if (plan.is_removed || plan.copies > 1) && outcome == Outcome::Nothing {
                outcome = Outcome::Rebuild;
            }
            if let Some(parent) = loops[id].parent {
                let outer = &mut self.plans[parent];
                outer.size += plan.size * plan.copies + if plan.is_removed { 0 } else { 4 };
                outer.length += plan.length * plan.copies;
                outer.holds_loop |= plan.holds_loop || !plan.is_removed;
                if plan.full_size == FULL_SIZE_WANTED && plan.is_removed {
                    outer.full_size = FULL_SIZE_WANTED;
                }
            }
        }
        self.bound(func, analyses, attributes);
        if outcome != Outcome::Nothing {
            self.list_steps(func, loops, steps);
        }
        outcome
    }

    fn bound(&mut self, func: &mut Function, analyses: &Analyses, attributes: &Attributes) {
        let loops = analyses.loops(func);
        let mut known = |func: &Function, value| match func.constant(value) {
            Some(bits) => KnownBits::exactly(func.ty(value), bits),
            None => analyses.known_bits(func, attributes).of(value),
        };
        let staying = || self.plans.pairs().filter(|(_, plan)| !plan.is_removed);
        for (id, plan) in staying() {
            bound_counters(func, loops[id].header, plan.trips, 1, &mut known);
        }
        // These bounds hold only once the loop is unrolled, so nothing may be derived from them before.
        for (id, plan) in staying().filter(|(_, plan)| plan.copies > 1) {
            let header = loops[id].header;
            bound_counters(func, header, plan.trips, plan.copies, &mut known);
            let latch = func.terminator(func[header].preds[1]);
            func[latch].set_unrolling(Unrolling::Never);
        }
    }

    /// Fills in what each loop's own blocks show.
    fn measure(&mut self, func: &Function, analyses: &Analyses) {
        let loops = analyses.loops(func);
        self.plans.reset(loops.len(), Plan { full_size: FULL_SIZE, ..Plan::default() });
        for (block, data) in func.blocks.pairs() {
            let Some(id) = loops.innermost(block) else { continue };
            let plan = &mut self.plans[id];
            plan.length += (data.insts.len() + data.phis.len()) as u64;
            for &value in &data.insts {
                plan.size += u64::from(unrolled_cost(func, value));
                if matches!(func.op(value), Op::Load | Op::Store) && is_indexed(func, func.arg(value, 0)) {
                    plan.full_size = plan.full_size.max(match func.ty(func.arg(value, 0)).space() {
                        Some(Space::PRIVATE) if is_in_small_object(func, func.arg(value, 0)) => FULL_SIZE_WANTED,
                        Some(Space::LOCAL) => FULL_SIZE_GAINFUL,
                        _ => 0,
                    });
                }
            }
            for &succ in &data.succs {
                for left in left_behind(loops, block, succ) {
                    self.plans[left].has_side_exit |= func[loops[left].header].preds.last() != Some(&block);
                }
            }
        }
        if !self.plans.iter().any(|plan| plan.has_side_exit) {
            return;
        }
        let def_blocks = analyses.def_blocks(func);
        for (block, data) in func.blocks.pairs() {
            for user in func.values_in(block) {
                for (operand, &arg) in func.args(user).iter().enumerate() {
                    let place = if func.op(user) == Op::Phi { data.preds[operand] } else { block };
                    for left in left_behind(loops, def_blocks[arg], place) {
                        self.plans[left].is_open = true;
                    }
                }
            }
        }
    }

    fn list_steps(&self, func: &Function, loops: &Loops, steps: &mut Vec<Step>) {
        steps.clear();
        // Where each open loop's steps begin.
        let mut starts = Vec::new();
        for &block in loops.nested_order() {
            let headed = loops.headed_by(block);
            starts.extend(headed.map(|_| steps.len()));
            steps.push(Step::Copy { block, opens_loop: headed.is_some(), taken: None });
            let around = std::iter::successors(loops.innermost(block), |&id| loops[id].parent);
            for id in around.take_while(|&id| loops.blocks(id).last() == Some(&block)) {
                let (header, plan) = (loops[id].header, self.plans[id]);
                let start = starts.pop().expect("a loop begins before it ends");
                if plan.copies > 1 || plan.is_removed {
                    repeat(func, steps, start, header, plan);
                }
                if !plan.is_removed {
                    steps.push(Step::Seal(header));
                }
            }
        }
    }
}

/// The loops that hold `from` and not `to`.
fn left_behind(loops: &Loops, from: Block, to: Block) -> impl Iterator<Item = Loop> {
    std::iter::successors(loops.innermost(from), |&id| loops[id].parent).take_while(move |&id| !loops.contains(id, to))
}

fn is_indexed(func: &Function, pointer: Value) -> bool {
    let base = func.with_constant(pointer, Op::PtrAdd).map_or(pointer, |(base, _)| base);
    matches!(func.op(base), Op::PtrAdd | Op::Phi)
}

fn is_in_small_object(func: &Function, pointer: Value) -> bool {
    let bases = std::iter::successors(Some(pointer), |&sum| func.matches(sum, Op::PtrAdd).map(|[base, _]| base));
    let object = bases.take(OBJECT_SEARCH_DEPTH).find(|&base| func.op(base) == Op::Alloca);
    object.is_some_and(|object| func[object].stack_object().bytes <= MAX_OBJECT_BYTES)
}

/// Sums and scalings of counters mostly turn into the offsets of accesses.
fn unrolled_cost(func: &Function, value: Value) -> u32 {
    match func.op(value) {
        Op::PtrAdd | Op::SExt | Op::ZExt | Op::Add => 0,
        Op::Shl | Op::Mul if func.op(func.arg(value, 1)) == Op::Const => 0,
        Op::Load | Op::Store => 3,
        Op::Branch => 4,
        Op::Intrinsic => 1 + func.ty(value).dwords() / 2,
        // Their length is no reason to leave the loads around them waiting.
        Op::Exp | Op::Exp2 | Op::Log | Op::Log2 | Op::Sqrt | Op::FDiv => 3,
        _ => cost(func, value),
    }
}

fn copies(func: &Function, header: Block, plan: &Plan, trips: u64, budget: u64) -> u64 {
    let latch = func[header].preds[1];
    let hint = func[func.terminator(latch)].unrolling();
    // The test and its branch go.
    let size = plan.size.saturating_sub(5).max(1);
    let most = budget / plan.length + 1;
    let full_size = if hint == Unrolling::Wanted { FULL_SIZE_WANTED } else { plan.full_size };
    let full_size = if trips <= FEW_TRIPS { full_size.max(FULL_SIZE_GAINFUL) } else { full_size };
    if (plan.has_side_exit && plan.is_open) || (hint == Unrolling::Never && trips > 1) {
        1
    } else if trips == 1 || (trips <= most && trips.saturating_mul(size) <= full_size) {
        trips
    } else if plan.holds_loop || plan.has_side_exit {
        1
    } else {
        (1..=(PARTIAL_SIZE / size).min(most).min(trips / 2))
            .rev()
            .find(|&count| trips.is_multiple_of(count))
            .unwrap_or(1)
    }
}

/// Repeats the steps from `start` on, which copy a loop once.
fn repeat(func: &Function, steps: &mut Vec<Step>, start: usize, header: Block, plan: Plan) {
    let latch = func[header].preds[1];
    let again = u8::from(func[latch].succs[0] != header);
    let length = steps.len() - start;
    for _ in 1..plan.copies {
        steps.extend_from_within(start..start + length);
    }
    for (index, step) in steps[start..].iter_mut().enumerate() {
        let Step::Copy { block, opens_loop, taken } = step else { continue };
        if *block == header {
            *opens_loop = index == 0 && !plan.is_removed;
        }
        if *block == latch {
            let is_last = (index / length) as u64 == plan.copies - 1;
            *taken = if is_last { plan.is_removed.then_some(1 - again) } else { Some(again) };
        }
    }
}
