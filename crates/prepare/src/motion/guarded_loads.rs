//! Brings together guarded loads, as padding and bounds checks make them: `x = c ? *p : 0`, one after another.
//!
//! Schedulers work within a block, so arithmetic between two guards makes each load wait for the one before. Along a
//! chain of guards this pass puts off what depends on the loads, and moves loads under an earlier guard that has the
//! same condition. A run of guards is cut where it has loaded enough. Linear.

use smallvec::SmallVec;
use wavec_base::IdVec;
use wavec_ir::{Analyses, Block, Function, Op, Traits, Value};

use wavec_opt::rebuild::Values;

/// What a run may load before its values are used.
const MAX_DWORDS: u32 = 48;
const MAX_ARM_LENGTH: usize = 48;
/// How deep a computation is followed to move it up with a load.
const MAX_DEPTH: u32 = 8;

/// A branch around a block that only loads and computes.
#[derive(Clone, Copy)]
struct Gate {
    head: Block,
    arm: Block,
    join: Block,
    /// The condition, and whether the arm runs when it is false.
    test: (Value, bool),
}

impl Gate {
    fn after(func: &Function, head: Block) -> Option<Gate> {
        let [first, second] = func[head].succs[..] else { return None };
        let (arm, join) = (first.min(second), first.max(second));
        let (_, body) = func[arm].insts.split_last()?;
        let is_load = |value: &Value| func.op(*value) == Op::Load && !func[*value].traits().contains(Traits::WRITES);
        let fits = arm > head
            && func[arm].preds.len() == 1
            && func[arm].phis.is_empty()
            && func[arm].succs[..] == [join]
            && func[join].preds.len() == 2
            && body.len() <= MAX_ARM_LENGTH
            && body.iter().any(is_load)
            && body.iter().all(|value| is_load(value) || func[*value].traits().is_pure());
        fits.then(|| Gate { head, arm, join, test: (func.arg(func.terminator(head), 0), arm == second) })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Ready,
    /// It comes from memory in the current run.
    Loaded,
    PutOff,
}

#[derive(Default)]
pub struct Gates {
    states: IdVec<Value, State>,
    def_blocks: IdVec<Value, Block>,
    /// The values whose state is not `Ready`.
    marked: Vec<Value>,
    put_off: Vec<Value>,
    run: SmallVec<[Gate; 16]>,
    dwords: u32,
}

impl Gates {
    /// Returns whether it found any. It leaves empty guards for a rewrite to remove.
    pub fn run(&mut self, func: &mut Function, analyses: &Analyses) -> bool {
        let gates: Vec<Gate> = func.blocks.ids().filter_map(|head| Gate::after(func, head)).collect();
        if gates.len() < 2 {
            return false;
        }
        self.states.reset(func.insts.len(), State::Ready);
        self.def_blocks.clone_from(analyses.def_blocks(func));
        for chain in gates.chunk_by(|a, b| a.join == b.head) {
            for &gate in chain {
                if self.run.is_empty() || !self.pass_through(func, gate) {
                    self.end_run(func, gate.head);
                }
                self.add(func, gate);
            }
            self.end_run(func, chain[chain.len() - 1].join);
        }
        true
    }

    fn mark(&mut self, value: Value, state: State) {
        self.states[value] = state;
        self.marked.push(value);
    }

    fn end_run(&mut self, func: &mut Function, block: Block) {
        func[block].insts.insert_from_slice(0, &self.put_off);
        for value in self.put_off.drain(..) {
            self.def_blocks[value] = block;
        }
        for value in self.marked.drain(..) {
            self.states[value] = State::Ready;
        }
        self.run.clear();
        self.dwords = 0;
    }

    /// Puts off what the head of a gate computes from the run's loads, if the gate can do without it.
    fn pass_through(&mut self, func: &mut Function, gate: Gate) -> bool {
        for &value in &func[gate.head].insts {
            let traits = func[value].traits();
            if traits.intersects(Traits::WRITES | Traits::CONVERGENT) {
                return false;
            }
            if traits.is_pure() && func.args(value).iter().any(|&arg| self.states[arg] != State::Ready) {
                self.mark(value, State::PutOff);
            } else if func.op(value) == Op::Load {
                self.mark(value, State::Loaded);
                self.dwords += func.ty(value).dwords();
            }
        }
        let users = func[gate.head].insts.iter().chain(&func[gate.arm].insts).chain(&func[gate.join].phis);
        let mut needed = users.filter(|&&user| self.states[user] != State::PutOff).flat_map(|&user| func.args(user));
        if self.dwords > MAX_DWORDS || needed.any(|&arg| self.states[arg] != State::Ready) {
            return false;
        }
        self.put_off.extend(func[gate.head].insts.iter().filter(|&&value| self.states[value] == State::PutOff));
        func[gate.head].insts.retain(|value| self.states[*value] != State::PutOff);
        true
    }

    fn add(&mut self, func: &mut Function, gate: Gate) {
        self.dwords += u32::from(func[gate.join].phis.is_empty());
        for &phi in &func[gate.join].phis {
            self.mark(phi, State::Loaded);
            self.dwords += func.ty(phi).dwords();
        }
        let earlier = self.run.iter().find(|earlier| earlier.test == gate.test).copied();
        if earlier.and_then(|earlier| self.move_under(func, gate, earlier)).is_none() {
            self.run.push(gate);
        }
    }

    fn move_under(&mut self, func: &mut Function, gate: Gate, earlier: Gate) -> Option<()> {
        let mut lifted = Values::new();
        for &user in func[gate.arm].insts.iter().chain(&func[gate.join].phis) {
            for &arg in func.args(user).iter().filter(|&&arg| self.def_blocks[arg] != gate.arm) {
                self.lift(func, arg, earlier.head, &mut lifted, 0)?;
            }
        }
        for &value in &lifted {
            func[self.def_blocks[value]].insts.retain(|other| *other != value);
        }
        let last = func[gate.arm].insts.len() - 1;
        let body: Values = func[gate.arm].insts.drain(..last).collect();
        for (block, values) in [(earlier.head, &lifted), (earlier.arm, &body)] {
            let place = func[block].insts.len() - 1;
            func[block].insts.insert_from_slice(place, values);
            for &value in values.iter() {
                self.def_blocks[value] = block;
            }
        }
        let is_mirrored = (func[gate.join].preds[0] == gate.arm) != (func[earlier.join].preds[0] == earlier.arm);
        for phi in std::mem::take(&mut func[gate.join].phis) {
            if is_mirrored {
                func.args_mut(phi).swap(0, 1);
            }
            func[earlier.join].phis.push(phi);
            self.def_blocks[phi] = earlier.join;
        }
        Some(())
    }

    /// Lists what must move to the end of `head`, operands first, for `value` to be at hand there.
    fn lift(&self, func: &Function, value: Value, head: Block, lifted: &mut Values, depth: u32) -> Option<()> {
        // Both blocks dominate the gate in hand, so the one with the lower number dominates the other.
        if self.def_blocks[value] <= head || lifted.contains(&value) {
            return Some(());
        }
        if depth == MAX_DEPTH || lifted.len() > MAX_ARM_LENGTH || !func[value].traits().is_pure() {
            return None;
        }
        func.args(value).iter().try_for_each(|&arg| self.lift(func, arg, head, lifted, depth + 1))?;
        lifted.push(value);
        Some(())
    }
}
