//! Removes the instructions that no effect depends on, cycles of phis included. Linear, on any graph.

use wavec_base::IdVec;

use crate::{Function, Value};

#[derive(Clone, Debug, Default)]
pub struct DeadCode {
    uses: IdVec<Value, u32>,
    pending: Vec<Value>,
}

impl DeadCode {
    /// Unlists dead instructions from their blocks. Values keep their numbers, and the graph is left alone.
    pub fn remove(&mut self, func: &mut Function) {
        self.uses.reset(func.insts.len(), 0);
        for data in func.blocks.iter() {
            self.pending.extend(data.insts.iter().filter(|&&value| func[value].traits().has_effect()));
        }
        // An effect counts as a use of itself while marking.
        self.pending.iter().for_each(|&root| self.uses[root] = ROOT);
        while let Some(value) = self.pending.pop() {
            for &arg in func.args(value) {
                if self.uses[arg] == 0 {
                    self.pending.push(arg);
                }
                self.uses[arg] += 1;
            }
        }
        for data in func.blocks.iter_mut() {
            data.phis.retain(|value| self.uses[*value] != 0);
            data.insts.retain(|value| self.uses[*value] != 0);
        }
    }

    /// How many operands name a value that the last function held, after the removal. 0 for a later value.
    #[inline]
    pub fn uses(&self, value: Value) -> u32 {
        self.uses.get(value.index()).map_or(0, |uses| uses & !ROOT)
    }
}

const ROOT: u32 = 1 << 31;
