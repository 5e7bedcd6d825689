//! Reads the bodies of a large module on several threads.
//!
//! Each thread has a reader of its own, and makes *drafts*, which name nothing in that reader's tables. The linker
//! then takes a draft wherever it would have read a body, so the module is the same. It reads a body that failed again,
//! and so finds the same error.

use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;
use wavec_base::{Pos, on_threads};
use wavec_ir::{Assembly, Attributes, Function, FunctionInfo, Op, Signature, Symbol, Value};

use crate::link::Linker;
use crate::symbols::{Global, Role};
use crate::translate::Lowering;
use crate::unit::Node;
use crate::{Reader, Source};

const FUNCTIONS_PER_THREAD: usize = 4;
/// Each holds an index of the whole input.
const MAX_THREADS: usize = 8;

pub type Drafts = FxHashMap<Global, Draft>;

/// What an instruction's immediate stands for.
enum Reference {
    Global(Global),
    Signature(Signature),
    Assembly(Assembly),
}

pub struct Draft {
    body: Function,
    signature: Signature,
    attributes: Attributes,
    references: Vec<(Value, Reference)>,
    /// An enqueued kernel's.
    handle: Option<Global>,
    direct_calls: Vec<Value>,
    lines: Vec<(Pos, Node)>,
    /// Of the budget for expansion.
    pub spent: u64,
}

impl Draft {
    fn read(linker: &mut Linker, global: Global) -> Option<Draft> {
        let budget = linker.lower.budget;
        let (FunctionInfo { signature, attributes }, body) = linker.read_function(global, Symbol::new(0)).ok()?;
        let (body, lower) = (body?, &mut *linker.lower);
        let references = body.insts.pairs().filter_map(|(value, inst)| {
            let reference = match inst.op {
                Op::Symbol => Reference::Global(lower.symbols.reached[inst.symbol()].global),
                Op::Call => Reference::Signature(lower.module.signatures[inst.signature()].clone()),
                Op::Asm => Reference::Assembly(lower.module.assembly[inst.assembly()].clone()),
                _ => return None,
            };
            Some((value, reference))
        });
        Some(Draft {
            references: references.collect(),
            handle: attributes.opencl.as_ref().and_then(|kernel| Some(lower.symbols.reached[kernel.handle?].global)),
            signature: lower.module.signatures[signature].clone(),
            direct_calls: lower.direct_calls.drain(..).map(|(_, call)| call).collect(),
            lines: lower.lines.take(),
            spent: budget - lower.budget,
            attributes,
            body,
        })
    }

    /// Makes it the body of `owner`. The budget must cover it.
    pub fn adopt(mut self, lower: &mut Lowering, owner: Symbol) -> (FunctionInfo, Option<Function>) {
        for (value, reference) in self.references {
            let inst = &mut self.body[value];
            match reference {
                Reference::Global(global) => inst.set_symbol(lower.symbols.reach(global, Some((owner, inst.pos)))),
                Reference::Signature(signature) => inst.set_signature(lower.intern(signature)),
                Reference::Assembly(assembly) => inst.set_assembly(lower.module.assembly.add(assembly)),
            }
        }
        if let Some(kernel) = &mut self.attributes.opencl {
            kernel.handle = self.handle.map(|global| lower.symbols.reach(global, None));
        }
        lower.budget -= self.spent;
        lower.direct_calls.extend(self.direct_calls.into_iter().map(|call| (owner, call)));
        for (pos, location) in self.lines {
            lower.lines.add(pos, location);
        }
        (FunctionInfo { signature: lower.intern(self.signature), attributes: self.attributes }, Some(self.body))
    }
}

impl<'a> Reader<'a> {
    /// Reads bodies ahead of [`Reader::link`], where that pays. `threads` says how many so many bytes are worth.
    pub fn read_ahead(&mut self, threads: impl FnOnce(usize) -> usize) {
        let sources: Vec<Source> = self.inputs.iter().map(|input| input.source).collect();
        let by_size = threads(sources.iter().map(|source| source.bytes.len()).sum());
        // Most of a library is never reached.
        if by_size < 2 || sources.iter().any(|source| source.library) {
            return;
        }
        let entries = self.lower.symbols.entries.pairs();
        let defined =
            entries.filter(|(_, entry)| entry.defined && matches!(entry.role, Role::Function | Role::EntryPoint));
        let functions: Vec<Global> = defined.map(|(global, _)| global).collect();
        let count = by_size.min(functions.len() / FUNCTIONS_PER_THREAD).min(MAX_THREADS);
        if count < 2 {
            return;
        }
        let next = AtomicUsize::new(0);
        let take = || functions.get(next.fetch_add(1, Ordering::Relaxed)).copied();
        self.drafts.extend(on_threads(&mut vec![(); count], |()| draft(&sources, std::iter::from_fn(take))));
    }
}

/// It stops at the first failure, after which its reader is in no state to go on.
fn draft(sources: &[Source], functions: impl Iterator<Item = Global>) -> Vec<(Global, Draft)> {
    let mut reader = Reader::default();
    let added = sources.iter().try_for_each(|&source| reader.add(source));
    let mut linker = reader.linker(true);
    if added.and_then(|()| linker.prepare()).is_err() {
        return Vec::new();
    }
    functions.map_while(|global| Some((global, Draft::read(&mut linker, global)?))).collect()
}
