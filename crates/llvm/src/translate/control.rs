//! Blocks, phis and terminators.

use wavec_base::{Pos, Result, Span, bail};
use wavec_ir::{Block, Flags, IntPredicate, Op, Type, Value};

use super::{ConstId, Operand, Translator, Ty};

/// What a phi takes from one predecessor. A constant is computed there, once that block has been read.
#[derive(Clone, Copy, Debug)]
pub enum Incoming {
    Value(Operand),
    Constant(ConstId),
}

#[derive(Clone, Copy)]
pub(super) struct Phi {
    pub block: Block,
    pub result: Operand,
    pub incoming: Span,
    pub pos: Pos,
}

/// Neighbouring cases with one target.
#[derive(Clone, Copy)]
struct CaseRange {
    low: i64,
    high: i64,
    target: Block,
}

/// So few ranges are tested one after another.
const SHORT_CHAIN: usize = 3;

impl Translator<'_> {
    pub fn add_block(&mut self) -> Block {
        let block = self.func.add_block();
        self.body.origins.push(block);
        block
    }

    /// Goes on in a block that is still empty.
    pub fn enter(&mut self, block: Block) {
        self.body.order.push(block);
        self.block = block;
    }

    /// Adds an operand to the phi that [`Translator::phi`] makes next.
    pub fn add_incoming(&mut self, from: Block, value: Incoming) {
        self.body.incoming.push((from, value));
    }

    pub fn phi(&mut self, ty: Ty, flags: Flags) -> Result<Operand> {
        if !self.func[self.block].insts.is_empty() || self.body.origins[self.block] != self.block {
            bail!(self.pos, "a phi must come before the other instructions of its block");
        }
        if self.block == Block::ENTRY {
            bail!(self.pos, "the entry block cannot have a phi");
        }
        self.types.layout(ty, self.pos)?;
        let result =
            self.of_leaves(ty, |translator, leaf, _| Ok(translator.flagged(Op::Phi, leaf, flags & Flags::FAST, &[])))?;
        let first = self.body.phis.last().map_or(0, |phi| phi.incoming.end as usize);
        let incoming = Span::new(first, self.body.incoming.len());
        self.body.phis.push(Phi { block: self.block, result, incoming, pos: self.pos });
        Ok(result)
    }

    fn add_edge(&mut self, target: Block) -> Result<()> {
        if target == Block::ENTRY {
            bail!(self.pos, "a branch cannot lead to the entry block");
        }
        self.func.add_edge(self.block, target);
        Ok(())
    }

    pub fn jump(&mut self, target: Block) -> Result<()> {
        self.op(Op::Jump, Type::VOID, &[]);
        self.add_edge(target)
    }

    pub fn branch(&mut self, condition: Operand, if_true: Block, if_false: Block) -> Result<()> {
        self.expect_type(Ty::I1, condition.ty)?;
        self.branch_on(condition.value(), if_true, if_false)
    }

    fn branch_on(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result<()> {
        if if_true == if_false {
            return self.jump(if_true);
        }
        self.op(Op::Branch, Type::VOID, &[condition]);
        self.add_edge(if_true)?;
        self.add_edge(if_false)
    }

    pub fn ret(&mut self, value: Operand) -> Result<()> {
        if value.ty != self.body.result {
            let (own, given) = (self.types.show(self.body.result), self.types.show(value.ty));
            bail!(self.pos, "the function returns `{own}`, but this returns `{given}`");
        }
        let parts = self.parts(value)?;
        self.op(Op::Return, Type::VOID, &parts);
        Ok(())
    }

    pub fn unreachable(&mut self) {
        self.op(Op::Unreachable, Type::VOID, &[]);
    }

    /// A block that counts, for phis, as part of the current one.
    fn add_inner_block(&mut self) -> Block {
        let block = self.add_block();
        self.body.origins[block] = self.body.origins[self.block];
        block
    }

    /// Makes `then` conditional, and goes on in a new block. Its predecessors are the test and then `then`'s end.
    pub(super) fn if_then<T>(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (taken, rest) = (self.add_inner_block(), self.add_inner_block());
        self.branch_on(condition, taken, rest)?;
        self.enter(taken);
        let result = then(self)?;
        self.jump(rest)?;
        self.enter(rest);
        Ok(result)
    }

    /// Makes a loop that runs at least once and carries one value, and returns that value's last state.
    ///
    /// `step` gets the value, and returns its next state and whether to run again.
    pub(super) fn do_while(
        &mut self,
        initial: Value,
        step: impl FnOnce(&mut Self, Value) -> Result<(Value, Value)>,
    ) -> Result<Value> {
        let (header, exit) = (self.add_inner_block(), self.add_inner_block());
        self.jump(header)?;
        self.enter(header);
        let carried = self.op(Op::Phi, self.func.ty(initial), &[]);
        let (next, again) = step(self, carried)?;
        self.branch_on(again, header, exit)?;
        self.func.set_args(carried, &[initial, next]);
        self.enter(exit);
        Ok(next)
    }

    pub fn switch(&mut self, operand: Operand, default: Block, cases: &[(Operand, Block)]) -> Result<()> {
        let value = self.one_integer(operand)?;
        let mut ranges = Vec::with_capacity(cases.len());
        for &(case, target) in cases {
            self.expect_type(operand.ty, case.ty)?;
            match self.func.signed_constant(case.value()) {
                Some(low) => ranges.push(CaseRange { low, high: low, target }),
                None if self.func.ty(value).bits() > 64 => {
                    let equal = self.compare(IntPredicate::Eq, value, case.value());
                    self.branch_and_go_on(equal, target)?;
                }
                None => bail!(self.pos, "a case of a switch must be a constant integer"),
            }
        }
        ranges.sort_unstable_by_key(|range| range.low);
        if let Some(pair) = ranges.windows(2).find(|pair| pair[0].low == pair[1].low) {
            bail!(self.pos, "the switch has two cases for {}", pair[0].low);
        }
        ranges.retain(|range| range.target != default);
        ranges.dedup_by(|next, range| {
            let joins = range.target == next.target && range.high + 1 == next.low;
            if joins {
                range.high = next.high;
            }
            joins
        });
        self.case_tree(value, &ranges, default, None, None)
    }

    /// Leaves for `target` if the condition holds, and else goes on in a new block.
    fn branch_and_go_on(&mut self, condition: Value, target: Block) -> Result<()> {
        let rest = self.add_inner_block();
        self.branch_on(condition, target, rest)?;
        self.enter(rest);
        Ok(())
    }

    /// `least` and `most` are what the tests so far have shown of the value.
    fn case_tree(
        &mut self,
        value: Value,
        ranges: &[CaseRange],
        default: Block,
        least: Option<i64>,
        most: Option<i64>,
    ) -> Result<()> {
        let ty = self.func.ty(value);
        if ranges.len() > SHORT_CHAIN {
            let (below, above) = ranges.split_at(ranges.len() / 2);
            let pivot = above[0].low;
            let bound = self.small_constant(ty, pivot as u64);
            let is_below = self.compare(IntPredicate::Slt, value, bound);
            let (left, right) = (self.add_inner_block(), self.add_inner_block());
            self.branch_on(is_below, left, right)?;
            self.enter(left);
            self.case_tree(value, below, default, least, Some(pivot - 1))?;
            self.enter(right);
            return self.case_tree(value, above, default, Some(pivot), most);
        }
        let Some((&CaseRange { low, high, target }, rest)) = ranges.split_first() else { return self.jump(default) };
        if (least, most) == (Some(low), Some(high)) {
            return self.jump(target);
        }
        let start = self.small_constant(ty, low as u64);
        let matches = if low == high {
            self.compare(IntPredicate::Eq, value, start)
        } else {
            let distance = if low == 0 { value } else { self.op(Op::Sub, ty, &[value, start]) };
            let width = self.small_constant(ty, high.wrapping_sub(low) as u64);
            self.compare(IntPredicate::Ule, distance, width)
        };
        let least = if least == Some(low) { high.checked_add(1) } else { least };
        match *rest {
            [] => self.branch_on(matches, target, default),
            [last] if (least, most) == (Some(last.low), Some(last.high)) => {
                self.branch_on(matches, target, last.target)
            }
            _ => {
                self.branch_and_go_on(matches, target)?;
                self.case_tree(value, rest, default, least, most)
            }
        }
    }
}
