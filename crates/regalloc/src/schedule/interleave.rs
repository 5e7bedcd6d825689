//! Fills stalls: while one node waits for an ALU result, later nodes that are ready issue instead.
//!
//! It is a top-down list scheduler over a window of 64 nodes, so a node's dependences are one bit mask. It keeps the
//! order wherever nothing stalls. Linear.

use super::dag::{Dag, Node, PressurePair, Region, Temp};
use super::timing::NodeClass;
use crate::mask::ones;

const WINDOW: usize = 64;
/// How many unblocked nodes are tried in place of one that would stall.
const MAX_TRIED: usize = 10;

/// A node in the window. Bit `i` of a mask stands for the position that is `i` modulo the window's size.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The nodes that read its result, and those that only have to follow it.
    readers: u64,
    followers: u64,
    /// The nodes that it depends on and that have not issued.
    producers: u64,
    ready_at: u32,
}

#[derive(Clone, Copy)]
enum Progress {
    InWindow(u8),
    /// With the time of its result.
    Issued(u32),
}

#[derive(Default)]
pub struct StallFiller {
    progress: Vec<Progress>,
    /// By temp: how many of its readers have not issued.
    unread: Vec<u32>,
    issued: Vec<Node>,
}

struct Interleaving<'a> {
    state: &'a mut StallFiller,
    dag: &'a Dag,
    region: Region,
    order: &'a [Node],
    /// The pressure at each position of the old order.
    pressures: &'a mut [PressurePair],
    limit: PressurePair,
    window: [Entry; WINDOW],
    /// The nodes that are in the window, and those of them whose producers have all issued.
    present: u64,
    unblocked: u64,
    /// The first position that has not issued.
    head: usize,
    now: u32,
    matrix_free_at: u32,
}

impl StallFiller {
    pub fn run(
        &mut self,
        dag: &Dag,
        region: Region,
        limit: PressurePair,
        pressures: &mut [PressurePair],
        order: &mut [Node],
    ) {
        self.progress.resize(order.len(), Progress::Issued(0));
        self.unread.clear();
        self.unread.extend(dag.temps.as_slice()[region.temps.range()].iter().map(|temp| temp.readers));
        self.issued.clear();
        let window = [Entry::default(); WINDOW];
        let (present, unblocked, head, now, matrix_free_at) = (0, 0, 0, 0, 0);
        let mut walk = Interleaving {
            state: self,
            dag,
            region,
            order,
            pressures,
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
            let position = walk.pick();
            walk.issue(position);
            // If the window is empty, this skips all 64 positions, which have all issued.
            walk.head += walk.present.rotate_right(walk.head as u32).trailing_zeros() as usize;
        }
        order.copy_from_slice(&self.issued);
    }
}

impl Interleaving<'_> {
    #[inline]
    fn progress(&mut self, node: Node) -> &mut Progress {
        &mut self.state.progress[node.index() - self.region.nodes.start as usize]
    }

    #[inline]
    fn enter(&mut self, position: usize) {
        let (node, bit, mut entry) = (self.order[position], 1 << (position % WINDOW), Entry::default());
        for dependence in self.dag.dependences_of(node) {
            match dependence.producer.map(|producer| *self.progress(producer)) {
                Some(Progress::InWindow(place)) => {
                    let producer = &mut self.window[usize::from(place) % WINDOW];
                    if dependence.temp.is_some() {
                        producer.readers |= bit;
                    } else {
                        producer.followers |= bit;
                    }
                    entry.producers |= 1 << place;
                }
                Some(Progress::Issued(time)) if dependence.temp.is_some() => entry.ready_at = entry.ready_at.max(time),
                _ => {}
            }
        }
        *self.progress(node) = Progress::InWindow((position % WINDOW) as u8);
        self.window[position % WINDOW] = entry;
        self.present |= bit;
        if entry.producers == 0 {
            self.unblocked |= bit;
        }
    }

    #[inline]
    fn start_time(&self, position: usize) -> u32 {
        let is_matrix = self.dag.nodes[self.order[position]].timing.class == NodeClass::Matrix;
        self.window[position % WINDOW].ready_at.max(if is_matrix { self.matrix_free_at } else { 0 })
    }

    /// The first position that can issue now, or else the one that can soonest, within the limit on pressure.
    #[inline]
    fn pick(&mut self) -> usize {
        let (mut best, mut best_time, mut best_growth) =
            (self.head, self.start_time(self.head), PressurePair::default());
        if best_time <= self.now {
            return best;
        }
        let (mut peak, mut measured) = (PressurePair::default(), self.head);
        for position in
            ones(self.unblocked.rotate_right(self.head as u32) & !1).take(MAX_TRIED).map(|ahead| self.head + ahead)
        {
            if best_time <= self.now {
                break;
            }
            if self.window[position % WINDOW].ready_at >= best_time || self.start_time(position) >= best_time {
                continue;
            }
            let growth = self.growth(self.order[position]);
            if growth.exceeds(PressurePair::default()) {
                peak = self.pressures[measured..position].iter().fold(peak, |peak, &pressure| peak.max(pressure));
                measured = position;
            }
            if !peak.exceeds(self.limit.less(growth)) {
                (best, best_time, best_growth) = (position, self.start_time(position), growth);
            }
        }
        if best_growth != PressurePair::default() {
            for pressure in self.pressures[self.head..best].iter_mut() {
                *pressure += best_growth;
            }
        }
        self.now = self.now.max(best_time);
        best
    }

    fn growth(&self, node: Node) -> PressurePair {
        let is_last = |temp: &Temp| self.state.unread[temp.index() - self.region.temps.start as usize] == 1;
        let ending = self.dag.reads_of(node).filter(is_last);
        ending.fold(self.dag.nodes[node].defined, |growth, temp| growth - self.dag.temps[temp].freed)
    }

    #[inline]
    fn issue(&mut self, position: usize) {
        let (node, bit, entry) = (self.order[position], 1 << (position % WINDOW), self.window[position % WINDOW]);
        let timing = self.dag.nodes[node].timing;
        let result_at = self.now + u32::from(timing.latency);
        if timing.class == NodeClass::Matrix {
            (self.matrix_free_at, self.now) = (self.now + u32::from(timing.issue), self.now + 1);
        } else {
            self.now += u32::from(timing.issue);
        }
        (self.present, self.unblocked) = (self.present & !bit, self.unblocked & !bit);
        *self.progress(node) = Progress::Issued(result_at);
        self.state.issued.push(node);
        for temp in self.dag.reads_of(node) {
            self.state.unread[temp.index() - self.region.temps.start as usize] -= 1;
        }
        for place in ones(entry.readers | entry.followers) {
            let dependent = &mut self.window[place % WINDOW];
            if entry.readers >> place & 1 != 0 {
                dependent.ready_at = dependent.ready_at.max(result_at);
            }
            dependent.producers &= !bit;
            if dependent.producers == 0 {
                self.unblocked |= 1 << place;
            }
        }
    }
}
