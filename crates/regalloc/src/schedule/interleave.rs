//! Fills the time in which one node waits for a result with later nodes that need not wait.
//!
//! It keeps the order wherever nothing stalls, and looks only as far ahead as one bit mask reaches. Linear.

use super::graph::{Count, Graph, Node, Region, Temp};
use super::timing::Kind;
use crate::mask::ones;

const WINDOW: usize = 64;
/// How many of the slots that wait for no other are tried in place of one that would stall.
const MAX_TRIED: usize = 10;

/// Of a slot in the window. Bit `i` of a mask is the slot whose number leaves `i` when divided by the window's size.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The slots that wait for its result, and those that only follow it.
    readers: u64,
    followers: u64,
    /// The slots that it waits for.
    makers: u64,
    ready_at: u32,
}

#[derive(Clone, Copy)]
enum Progress {
    InWindow(u8),
    /// With the time of its result.
    Issued(u32),
}

#[derive(Default)]
pub struct Interleaver {
    progress: Vec<Progress>,
    /// By temp.
    unread: Vec<u32>,
    issued: Vec<Node>,
}

struct Walk<'a> {
    state: &'a mut Interleaver,
    graph: &'a Graph,
    region: Region,
    order: &'a [Node],
    /// The registers in use at each slot.
    loads: &'a mut [Count],
    limit: Count,
    window: [Entry; WINDOW],
    /// The slots that are in the window, and those of them that wait for no other.
    present: u64,
    unblocked: u64,
    /// The first slot that has not issued.
    head: usize,
    now: u32,
    matrix_free_at: u32,
}

impl Interleaver {
    pub fn run(&mut self, graph: &Graph, region: Region, limit: Count, loads: &mut [Count], order: &mut [Node]) {
        self.progress.resize(order.len(), Progress::Issued(0));
        self.unread.clear();
        self.unread.extend(graph.temps.as_slice()[region.temps.range()].iter().map(|temp| temp.readers));
        self.issued.clear();
        let window = [Entry::default(); WINDOW];
        let (present, unblocked, head, now, matrix_free_at) = (0, 0, 0, 0, 0);
        let mut walk = Walk {
            state: self,
            graph,
            region,
            order,
            loads,
            limit,
            window,
            present,
            unblocked,
            head,
            now,
            matrix_free_at,
        };
        let mut entered = 0;
        while walk.head < order.len() {
            while entered < order.len().min(walk.head + WINDOW) {
                walk.enter(entered);
                entered += 1;
            }
            let slot = walk.pick();
            walk.issue(slot);
            walk.head += walk.present.rotate_right(walk.head as u32).trailing_zeros() as usize;
        }
        order.copy_from_slice(&self.issued);
    }
}

impl Walk<'_> {
    #[inline]
    fn progress(&mut self, node: Node) -> &mut Progress {
        &mut self.state.progress[node.index() - self.region.nodes.start as usize]
    }

    #[inline]
    fn enter(&mut self, slot: usize) {
        let (node, bit, mut entry) = (self.order[slot], 1 << (slot % WINDOW), Entry::default());
        for need in self.graph.needs_of(node) {
            match need.maker.map(|maker| *self.progress(maker)) {
                Some(Progress::InWindow(place)) => {
                    let maker = &mut self.window[usize::from(place) % WINDOW];
                    *if need.temp.is_some() { &mut maker.readers } else { &mut maker.followers } |= bit;
                    entry.makers |= 1 << place;
                }
                Some(Progress::Issued(time)) if need.temp.is_some() => entry.ready_at = entry.ready_at.max(time),
                _ => {}
            }
        }
        *self.progress(node) = Progress::InWindow((slot % WINDOW) as u8);
        self.window[slot % WINDOW] = entry;
        self.present |= bit;
        if entry.makers == 0 {
            self.unblocked |= bit;
        }
    }

    #[inline]
    fn start_time(&self, slot: usize) -> u32 {
        let is_matrix = self.graph.nodes[self.order[slot]].timing.kind == Kind::Matrix;
        self.window[slot % WINDOW].ready_at.max(if is_matrix { self.matrix_free_at } else { 0 })
    }

    /// The first slot that can issue now, or else the one that can soonest.
    #[inline]
    fn pick(&mut self) -> usize {
        let (mut best, mut best_time, mut best_growth) = (self.head, self.start_time(self.head), Count::default());
        if best_time <= self.now {
            return best;
        }
        let (mut peak, mut measured) = (Count::default(), self.head);
        for slot in
            ones(self.unblocked.rotate_right(self.head as u32) & !1).take(MAX_TRIED).map(|ahead| self.head + ahead)
        {
            if best_time <= self.now {
                break;
            }
            if self.window[slot % WINDOW].ready_at >= best_time || self.start_time(slot) >= best_time {
                continue;
            }
            let growth = self.growth(self.order[slot]);
            if growth.exceeds(Count::default()) {
                peak = self.loads[measured..slot].iter().fold(peak, |peak, &load| peak.max(load));
                measured = slot;
            }
            if !peak.exceeds(self.limit.less(growth)) {
                (best, best_time, best_growth) = (slot, self.start_time(slot), growth);
            }
        }
        if best_growth != Count::default() {
            for load in self.loads[self.head..best].iter_mut() {
                *load += best_growth;
            }
        }
        self.now = self.now.max(best_time);
        best
    }

    fn growth(&self, node: Node) -> Count {
        let is_last = |temp: &Temp| self.state.unread[temp.index() - self.region.temps.start as usize] == 1;
        let ending = self.graph.reads_of(node).filter(is_last);
        ending.fold(self.graph.nodes[node].gain, |growth, temp| growth - self.graph.temps[temp].freed)
    }

    #[inline]
    fn issue(&mut self, slot: usize) {
        let (node, bit, entry) = (self.order[slot], 1 << (slot % WINDOW), self.window[slot % WINDOW]);
        let timing = self.graph.nodes[node].timing;
        let result_at = self.now + u32::from(timing.latency);
        if timing.kind == Kind::Matrix {
            (self.matrix_free_at, self.now) = (self.now + u32::from(timing.issue), self.now + 1);
        } else {
            self.now += u32::from(timing.issue);
        }
        (self.present, self.unblocked) = (self.present & !bit, self.unblocked & !bit);
        *self.progress(node) = Progress::Issued(result_at);
        self.state.issued.push(node);
        for temp in self.graph.reads_of(node) {
            self.state.unread[temp.index() - self.region.temps.start as usize] -= 1;
        }
        for place in ones(entry.readers | entry.followers) {
            let dependent = &mut self.window[place % WINDOW];
            if entry.readers >> place & 1 != 0 {
                dependent.ready_at = dependent.ready_at.max(result_at);
            }
            dependent.makers &= !bit;
            if dependent.makers == 0 {
                self.unblocked |= 1 << place;
            }
        }
    }
}
