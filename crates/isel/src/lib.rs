//! Linearization and instruction selection: legal IR in, machine IR out.
//!
//! Internal to wavec: no stable interface.

mod abi;
mod finish;
mod linearize;
mod lower;
mod special;

use wavec_abi::ModuleAbi;
use wavec_base::{Pos, Result};
use wavec_ir::{Analyses, Block, Function, Module, Symbol};
use wavec_isa::Target;
use wavec_mir as mir;
use wavec_prepare::Divergence;

use crate::finish::Finisher;
use crate::linearize::Linearizer;
use crate::lower::{Lowering, Tables};

/// The function to select, with what is known of it and of its module.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub abi: &'a ModuleAbi,
    pub symbol: Symbol,
    pub target: Target,
    pub analyses: &'a Analyses,
    pub divergence: &'a Divergence,
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Selector {
    tables: Tables,
    linearizer: Linearizer,
    finisher: Finisher,
}

impl Selector {
    pub fn select(&mut self, subject: Subject, func: &Function, mir: &mut mir::Function) -> Result<()> {
        let info = subject.module.symbols[subject.symbol].function().expect("only functions have bodies");
        let uses = subject.analyses.use_counts(func);
        self.tables.reset(func, uses);
        mir.clear();
        mir.insts.reserve(func.insts.len());
        mir.operands.reserve(3 * func.insts.len());
        self.linearizer.run(&mut Lowering {
            target: subject.target,
            module: subject.module,
            attributes: &info.attributes,
            func,
            structure: &subject.divergence.structure,
            uniformity: &subject.divergence.uniformity,
            known: subject.analyses.known_bits(func, &info.attributes),
            uses,
            def_blocks: subject.analyses.def_blocks(func),
            abi: abi::State::new(subject),
            mir,
            tables: &mut self.tables,
            block: Block::ENTRY,
            pos: Pos::NONE,
        })?;
        self.finisher.run(mir, &mut self.tables.hoisted);
        Ok(())
    }
}
