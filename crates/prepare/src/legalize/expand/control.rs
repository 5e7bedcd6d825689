//! Phis of any type, and the branches and loops that expansions are written with.

use wavec_ir::{Block, Build, Inst, Op, Value};

use super::{Expander, Values};
use crate::legalize::legal::is_legal_type;

impl Expander<'_> {
    /// A phi that gets its operands from [`Expander::fill_phi`].
    pub fn empty_phi(&self, inst: Inst) -> Value {
        if is_legal_type(inst.ty) {
            return self.builder().emit(inst, &[]);
        }
        self.split_value_of(inst.ty, |_, piece| self.empty_phi(Inst::new(Op::Phi, piece).at(inst.pos)))
    }

    pub fn fill_phi(&self, phi: Value, args: &[Value]) {
        if is_legal_type(self.ty(phi)) {
            return self.builder().func.set_args(phi, args);
        }
        for (index, piece) in self.pieces(phi).into_iter().enumerate() {
            self.fill_phi(piece, &args.iter().map(|&arg| self.piece(arg, index)).collect::<Values>());
        }
    }

    fn phis_like<const N: usize>(&self, values: [Value; N]) -> [Value; N] {
        values.map(|value| self.empty_phi(Inst::new(Op::Phi, self.ty(value))))
    }

    fn fill_phis<const N: usize>(&self, phis: [Value; N], first: [Value; N], second: [Value; N]) {
        for index in 0..N {
            self.fill_phi(phis[index], &[first[index], second[index]]);
        }
    }

    fn new_blocks<const N: usize>(&self) -> [Block; N] {
        std::array::from_fn(|_| self.builder().add_block())
    }

    /// The values of whichever arm runs.
    pub(super) fn if_else<const N: usize>(
        &self,
        condition: Value,
        if_true: impl FnOnce() -> [Value; N],
        if_false: impl FnOnce() -> [Value; N],
    ) -> [Value; N] {
        if let Some(bit) = self.constant_bits(condition) {
            return if bit == 1 { if_true() } else { if_false() };
        }
        let [first, second, join] = self.new_blocks();
        self.builder().branch(condition, first, second);
        self.builder().enter(first);
        let first = if_true();
        self.builder().jump(join);
        self.builder().enter(second);
        let second = if_false();
        self.builder().jump(join);
        self.builder().enter(join);
        let phis = self.phis_like(first);
        self.fill_phis(phis, first, second);
        phis
    }

    /// Runs `step` at least once. It gives the next state, and whether to go on. Returns the last state.
    pub(super) fn repeat<const N: usize>(
        &self,
        start: [Value; N],
        step: impl FnOnce([Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let [header, exit] = self.new_blocks();
        self.builder().jump(header);
        self.builder().enter(header);
        let phis = self.phis_like(start);
        let (next, again) = step(phis);
        self.builder().branch(again, header, exit);
        self.fill_phis(phis, start, next);
        self.builder().enter(exit);
        next
    }
}
