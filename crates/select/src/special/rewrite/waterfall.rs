//! Waterfall loops, for an operand that must be in SGPRs but differs between lanes.
//!
//! Each round takes the first lane's operand, and runs the instruction for the lanes that agree with it.

use smallvec::{SmallVec, smallvec};
use wavec_ir::{Flags, Function, IntPredicate, Intrinsic, Op, Type, Value};

use super::splice::Splicer;
use crate::special::buffer::Layout;

pub(super) type Positions = SmallVec<[usize; 2]>;

/// The operands of a call or an intrinsic that must be scalar.
pub(super) fn scalar_operands(func: &Function, value: Value) -> Positions {
    let inst = &func[value];
    if inst.op == Op::Call {
        return smallvec![0];
    }
    match inst.intrinsic() {
        Intrinsic::ScalarBufferLoad => smallvec![0],
        intrinsic if intrinsic >= Intrinsic::BufferLoad => {
            let layout = Layout::of(intrinsic, func.args(value).len());
            smallvec![layout.resource, layout.scalar_offset]
        }
        _ => Positions::new(),
    }
}

impl Splicer<'_> {
    /// `results` are the `Result`s that follow the instruction.
    pub fn waterfall(&mut self, value: Value, positions: &[usize], results: &[Value], is_used: bool) {
        let (mut inst, mut args) = (self.func[value], self.func.args(value).to_vec());
        inst.flags.remove(Flags::TAIL | Flags::MUST_TAIL);
        self.until(|splicer| {
            let mut agreements = Vec::new();
            for &position in positions {
                let first = splicer.first_lane(args[position]);
                let dwords = splicer.dwords(first).into_iter().zip(splicer.dwords(args[position]));
                agreements.extend(dwords.map(|(wanted, own)| splicer.compare(IntPredicate::Eq, wanted, own)));
                args[position] = first;
            }
            let agrees = agreements.into_iter().reduce(|all, next| splicer.op(Op::And, &[all, next]));
            let agrees = agrees.expect("some operand is divergent");
            let outcomes = splicer.only_if(agrees, |splicer| {
                let inner = splicer.emit(inst, &args);
                let mut outcomes: Vec<_> =
                    results.iter().map(|&result| (result, splicer.emit(splicer.func[result], &[inner]))).collect();
                outcomes.extend((is_used && inst.ty != Type::VOID).then_some((value, inner)));
                outcomes
            });
            outcomes.into_iter().for_each(|(old, inner)| splicer.redefine_as_outcome(old, inner));
            agrees
        });
    }
}
