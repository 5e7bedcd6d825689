//! Gives each cycle that has several entries a single header, which dispatches to them. No code is duplicated.
//!
//! Every edge into an entry goes to the new header, where a phi names the entry that was meant. Each entry can already
//! be reached without passing through the cycle, so no definition stops dominating a use, and only the entries' phis
//! need repair. Cycles are found from the outside in, so the cost is the edges times the depth of nesting.

use rustc_hash::FxHashMap;
use wavec_base::IdVec;

use crate::{Block, Function, Inst, IntPredicate, Op, Type, Value};

/// All blocks must be reachable. New ones are numbered last.
pub(crate) fn give_cycles_one_entry(func: &mut Function) {
    let mut search = CycleSearch::default();
    let mut regions = vec![func.blocks.ids().collect::<Vec<_>>()];
    while let Some(region) = regions.pop() {
        for mut cycle in search.cycles_in(func, &region) {
            cycle.sort_unstable();
            let is_outside = |block: &Block| cycle.binary_search(block).is_err();
            let entries: Vec<Block> =
                cycle.iter().copied().filter(|&block| func[block].preds.iter().any(is_outside)).collect();
            if entries.len() > 1 {
                add_dispatch(func, &entries);
            }
            // No edge of the cycle leads to these any more, but through the header.
            cycle.retain(|block| entries.binary_search(block).is_err());
            regions.push(cycle);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    /// Outside the region, or in a component that is complete.
    Closed,
    Unseen,
    /// At this height of the stack of open blocks.
    Open(usize),
}

/// Gabow's path-based search for strongly connected components.
#[derive(Default)]
struct CycleSearch {
    visits: IdVec<Block, Visit>,
}

impl CycleSearch {
    /// The components of more than one block.
    fn cycles_in(&mut self, func: &Function, region: &[Block]) -> Vec<Vec<Block>> {
        self.visits.resize(func.blocks.len(), Visit::Closed);
        for &block in region.iter() {
            self.visits[block] = Visit::Unseen;
        }
        let (mut cycles, mut open, mut starts, mut path) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &root in region {
            if self.visits[root] == Visit::Unseen {
                path.push((root, 0));
            }
            while let Some((block, next)) = path.pop() {
                if next == 0 {
                    self.visits[block] = Visit::Open(open.len());
                    starts.push(open.len());
                    open.push(block);
                }
                if let Some(&succ) = func[block].succs.get(next) {
                    path.push((block, next + 1));
                    match self.visits[succ] {
                        Visit::Unseen => path.push((succ, 0)),
                        Visit::Open(height) => while starts.pop_if(|start| *start > height).is_some() {},
                        Visit::Closed => {}
                    }
                } else if let Some(start) = starts.pop_if(|start| open[*start] == block) {
                    let component = open.split_off(start);
                    for &member in component.iter() {
                        self.visits[member] = Visit::Closed;
                    }
                    if component.len() > 1 {
                        cycles.push(component);
                    }
                }
            }
        }
        cycles
    }
}

fn add_dispatch(func: &mut Function, entries: &[Block]) {
    let header = func.add_block();
    let edges: usize = entries.iter().map(|&entry| func[entry].preds.len()).sum();
    let selector_type = if entries.len() == 2 { Type::I1 } else { Type::I32 };
    let mut selectors = Vec::with_capacity(edges);
    // Only one entry is meant at a time, so their phis share the header's: the nth of a type takes the nth of those.
    let mut shared_phis: FxHashMap<(Type, usize), Value> = FxHashMap::default();
    for (number, &entry) in entries.iter().enumerate() {
        let first_edge = selectors.len();
        let mut taken: FxHashMap<Type, usize> = FxHashMap::default();
        for phi in func[entry].phis.clone() {
            let (ty, args) = (func.ty(phi), func.args(phi).to_vec());
            let nth = *taken.entry(ty).and_modify(|count| *count += 1).or_insert(0);
            let shared_phi = *shared_phis.entry((ty, nth)).or_insert_with(|| {
                let undef = func.create(Inst::new(Op::Undef, ty), &[]);
                func.append(header, func[phi], &vec![undef; edges])
            });
            func.args_mut(shared_phi)[first_edge..][..args.len()].copy_from_slice(&args);
            func.set_args(phi, &[shared_phi]);
        }
        let selector = func.create(Inst::new(Op::Const, selector_type).with_bits(number as u64), &[]);
        for index in 0..func[entry].preds.len() {
            let edge = func.split_edge(entry, index);
            func[edge].succs.clear();
            func.add_edge(edge, header);
            selectors.push(selector);
        }
        func[entry].preds.clear();
    }
    let selector = func.append(header, Inst::new(Op::Phi, selector_type), &selectors);

    let mut tests = vec![(header, 0..entries.len())];
    while let Some((block, range)) = tests.pop() {
        let middle = range.start.midpoint(range.end);
        let is_upper = if selector_type == Type::I1 {
            selector
        } else {
            let bound = func.create(Inst::new(Op::Const, Type::I32).with_bits(middle as u64), &[]);
            func.append(block, Inst::new(Op::ICmp, Type::I1).with_int_predicate(IntPredicate::Uge), &[selector, bound])
        };
        func.append(block, Inst::new(Op::Branch, Type::VOID), &[is_upper]);
        for half in [middle..range.end, range.start..middle] {
            let target = if half.len() == 1 { entries[half.start] } else { func.add_block() };
            func.add_edge(block, target);
            if half.len() > 1 {
                tests.push((target, half));
            }
        }
    }
}
