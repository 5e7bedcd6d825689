//! Uniformity, linearization and instruction selection: legal IR in, machine IR out.
//!
//! Internal to wavec: no stable interface.

mod abi;
mod finish;
mod linearize;
mod lower;
mod special;
mod structure;
mod uniformity;

use wavec_abi::ModuleAbi;
use wavec_base::{Pos, Result};
use wavec_ir::{Block, Function, KnownBits, Module, Op, Symbol};
use wavec_isa::Target;
use wavec_prepare::Shape;
use wavec_mir as mir;

use crate::finish::Finisher;
use crate::linearize::Linearizer;
use crate::lower::{Lowering, Tables, least_spread};
use crate::structure::Structure;
use crate::uniformity::{Spread, Uniformity};

/// The function to select, with what it needs of its module.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub abi: &'a ModuleAbi,
    pub symbol: Symbol,
    pub target: Target,
    /// Treats every branch as divergent, to test the rare paths.
    pub all_branches_diverge: bool,
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Selector {
    shape: Shape,
    structure: Structure,
    uniformity: Uniformity,
    known: KnownBits,
    tables: Tables,
    linearizer: Linearizer,
    finisher: Finisher,
}

impl Selector {
    /// Shapes a legal function and finds what in it is uniform.
    pub fn analyze(&mut self, subject: Subject, func: &mut Function) {
        self.shape_and_classify(subject, func);
        if special::rewrite_divergent(subject, func, &self.uniformity) {
            self.shape_and_classify(subject, func);
        }
    }

    fn shape_and_classify(&mut self, subject: Subject, func: &mut Function) {
        self.shape.apply(func);
        self.structure.compute(func);
        let (func, abi) = (&*func, abi::State::new(subject));
        self.uniformity.compute(func, &self.structure, subject.all_branches_diverge, |value| match func.op(value) {
            Op::Param | Op::Input if abi.is_divergent(&func[value]) => Spread::Divergent,
            Op::Param | Op::Input => Spread::Scalar,
            _ => least_spread(subject.target, func, value),
        });
    }

    /// Writes the machine function for the function that was last analyzed.
    pub fn select(&mut self, subject: Subject, func: &Function, mir: &mut mir::Function) -> Result<()> {
        let info = subject.module.symbols[subject.symbol].function().expect("only functions have bodies");
        self.known.compute(func, &info.attributes);
        self.tables.reset(func);
        mir.clear();
        mir.insts.reserve(func.insts.len());
        mir.operands.reserve(3 * func.insts.len());
        self.linearizer.run(&mut Lowering {
            target: subject.target,
            module: subject.module,
            attributes: &info.attributes,
            func,
            structure: &self.structure,
            uniformity: &self.uniformity,
            known: &self.known,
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
