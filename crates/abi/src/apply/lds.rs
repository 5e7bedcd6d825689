//! Gives each LDS variable its address.
//!
//! A variable that a called function uses has one address in all the entry points that reach it, so no table is needed.
//! Each entry point's own variables follow, and then its dynamic LDS, whose start callees get in the register of the
//! LDS kernel id. Linear in the functions that each entry point reaches and that use LDS.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use wavec_base::{BitSet, IdVec, Result, bail};
use wavec_ir::{Convention, Linkage, Module, Os, Symbol, Variable};

use super::graph::{CallGraph, convention_of};
use super::summary::FunctionSummary;
use crate::Platform;

/// Aligning a variable this far lets the widest accesses reach it.
const MAX_ACCESS_BYTES: u64 = 16;

/// As in llc's code, named barrier N has the address `NAMED_BARRIER_BASE + N * NAMED_BARRIER_BYTES`, counting from 1.
const NAMED_BARRIER_BASE: u64 = 0x80_2000;
const NAMED_BARRIER_BYTES: u64 = 16;
const MAX_NAMED_BARRIERS: u64 = 16;

#[derive(Default)]
pub(super) struct LdsLayout {
    /// By variable, and by the entry point if no called function uses it.
    addresses: FxHashMap<(Symbol, Option<Symbol>), u64>,
    /// By entry point: where its static LDS ends and its dynamic LDS starts.
    ends: FxHashMap<Symbol, u64>,
    /// By entry point: how many named barriers it has.
    named_barriers: FxHashMap<Symbol, u64>,
    with_dynamic: BitSet,
    reached: BitSet,
    left_to_driver: BitSet,
}

pub(super) enum LdsAddress {
    Fixed(u32),
    /// The start of dynamic LDS.
    Dynamic,
    /// It stays a symbol.
    LeftToDriver,
}

fn variable(module: &Module, symbol: Symbol) -> &Variable {
    module.symbols[symbol].variable().expect("LDS holds only variables")
}

pub(super) fn is_dynamic(module: &Module, symbol: Symbol) -> bool {
    variable(module, symbol).bytes == 0
}

fn alignment(variable: &Variable) -> u64 {
    variable.bytes.min(MAX_ACCESS_BYTES).next_power_of_two().max(variable.align.into())
}

impl LdsLayout {
    pub fn new(
        module: &Module,
        platform: Platform,
        summaries: &IdVec<Symbol, Option<FunctionSummary>>,
        graph: &CallGraph,
    ) -> Result<LdsLayout> {
        let [with_dynamic, reached, left_to_driver] = [(); 3].map(|()| BitSet::new(graph.len()));
        let mut layout = LdsLayout { with_dynamic, reached, left_to_driver, ..LdsLayout::default() };
        let lds_of = |node: usize| summaries.get(node).and_then(Option::as_ref).map_or(&[][..], |summary| &summary.lds);
        let is_entry = |node: usize| convention_of(module, Symbol::new(node)).is_some_and(Convention::is_entry);
        let mut shared = BitSet::new(summaries.len());
        let mut leads_to_lds = BitSet::new(graph.len());
        for members in graph.components.iter() {
            let leads = |&node: &usize| {
                !lds_of(node).is_empty() || graph.callees(node).iter().any(|&callee| leads_to_lds.contains(callee))
            };
            if members.iter().any(leads) {
                for &node in members.iter() {
                    _ = leads_to_lds.insert(node);
                }
            }
        }
        for node in leads_to_lds.iter() {
            for &symbol in lds_of(node) {
                let data = &module.symbols[symbol];
                if variable(module, symbol).init.as_ref().is_some_and(|init| !init.undefined) {
                    bail!(data.pos, "'{}' is in LDS, which cannot have an initial value; use poison", data.name);
                }
                if !is_entry(node) {
                    shared.insert(symbol.index());
                }
                if platform.os != Os::Hsa && data.linkage == Linkage::External {
                    layout.left_to_driver.insert(symbol.index());
                }
            }
        }

        // Pairs of a variable and an entry point that reaches it.
        let mut uses: Vec<(Symbol, Symbol)> = Vec::new();
        let mut last_visitor = vec![None; graph.len()];
        for entry in leads_to_lds.iter().filter(|&node| node < summaries.len() && is_entry(node)).map(Symbol::new) {
            let mut pending = vec![entry.index()];
            while let Some(node) = pending.pop() {
                if leads_to_lds.contains(node) && last_visitor[node].replace(entry) != Some(entry) {
                    layout.reached.insert(node);
                    uses.extend(lds_of(node).iter().map(|&symbol| (symbol, entry)));
                    pending.extend(graph.callees(node));
                }
            }
        }
        for &(symbol, _) in uses.iter().filter(|&&(_, entry)| convention_of(module, entry) == Some(Convention::Kernel))
        {
            layout.left_to_driver.remove(symbol.index());
        }
        uses.retain(|(symbol, _)| !layout.left_to_driver.contains(symbol.index()));
        uses.sort_unstable();
        uses.dedup();

        let mut groups: Vec<&[(Symbol, Symbol)]> = Vec::new();
        for group in uses.chunk_by(|left, right| left.0 == right.0) {
            groups.extend(group.chunks(if shared.contains(group[0].0.index()) { group.len() } else { 1 }));
        }
        groups.sort_by_key(|group| {
            let data = variable(module, group[0].0);
            (
                data.bytes == 0,
                Reverse(group.len()),
                Reverse(alignment(data)),
                Reverse(data.bytes.is_multiple_of(MAX_ACCESS_BYTES)),
            )
        });
        for group in groups {
            let is_shared = shared.contains(group[0].0.index());
            if variable(module, group[0].0).is_named_barrier {
                layout.number_barriers(module, group, is_shared)?;
            } else {
                layout.place(module, group, is_shared);
            }
        }
        Ok(layout)
    }

    /// Gives one variable's named barriers the first ids that none of these entry points has used.
    fn number_barriers(&mut self, module: &Module, group: &[(Symbol, Symbol)], is_shared: bool) -> Result<()> {
        let (symbol, first_entry) = group[0];
        let used = group.iter().filter_map(|(_, entry)| self.named_barriers.get(entry)).copied().max().unwrap_or(0);
        let total = used + variable(module, symbol).bytes.div_ceil(NAMED_BARRIER_BYTES);
        if total > MAX_NAMED_BARRIERS {
            let data = &module.symbols[symbol];
            bail!(data.pos, "'{}' is past a kernel's limit of {MAX_NAMED_BARRIERS} named barriers", data.name);
        }
        self.named_barriers.extend(group.iter().map(|&(_, entry)| (entry, total)));
        let address = NAMED_BARRIER_BASE + (used + 1) * NAMED_BARRIER_BYTES;
        self.addresses.insert((symbol, (!is_shared).then_some(first_entry)), address);
        Ok(())
    }

    /// Puts one variable past all that these entry points have so far.
    fn place(&mut self, module: &Module, group: &[(Symbol, Symbol)], is_shared: bool) {
        let (symbol, first_entry) = group[0];
        let data = variable(module, symbol);
        let aligned_end = |layout: &Self, entry| layout.end(entry).next_multiple_of(alignment(data));
        let start = group.iter().map(|&(_, entry)| aligned_end(self, entry)).max().unwrap_or(0);
        for &(_, entry) in group {
            if data.bytes == 0 {
                self.with_dynamic.insert(entry.index());
            }
            let end = if data.bytes == 0 { aligned_end(self, entry) } else { start.saturating_add(data.bytes) };
            self.ends.insert(entry, end.min(u64::MAX >> 1));
        }
        self.addresses.insert((symbol, (!is_shared).then_some(first_entry)), start);
    }

    pub fn end(&self, entry: Symbol) -> u64 {
        self.ends.get(&entry).copied().unwrap_or(0)
    }

    pub fn has_dynamic(&self, entry: Symbol) -> bool {
        self.with_dynamic.contains(entry.index())
    }

    pub fn is_left_to_driver(&self, variable: Symbol) -> bool {
        self.left_to_driver.contains(variable.index())
    }

    /// Whether an entry point sets LDS aside for a function that uses some.
    pub fn serves(&self, function: Symbol) -> bool {
        self.reached.contains(function.index())
    }

    pub fn address(&self, module: &Module, variable: Symbol, user: Symbol) -> LdsAddress {
        if self.is_left_to_driver(variable) {
            return LdsAddress::LeftToDriver;
        } else if is_dynamic(module, variable) {
            return LdsAddress::Dynamic;
        }
        let found = [None, Some(user)].into_iter().find_map(|owner| self.addresses.get(&(variable, owner)));
        LdsAddress::Fixed(found.map_or(0, |&address| address as u32))
    }
}
