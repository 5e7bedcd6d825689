//! Target intrinsics, atomics, the memory model and inline assembly.

use wavec_base::Result;
use wavec_ir::{Function, Value};
use wavec_isa::Cache;

use crate::Subject;
use crate::lower::Lowering;
use crate::uniformity::Uniformity;

/// Rewrites what depends on divergence, keeping the function ordered. Returns whether anything changed.
pub(crate) fn rewrite_divergent(_subject: Subject, _func: &mut Function, _uniformity: &Uniformity) -> bool {
    false
}

impl Lowering<'_> {
    pub fn intrinsic(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    pub fn inline_assembly(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    pub fn atomic(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    pub fn fence(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    /// The cache bits of a load or store on the vector unit.
    pub fn cache_bits(&self, _value: Value) -> Cache {
        Cache::NONE
    }

    /// What the memory model puts before a load or store.
    pub fn order_before(&mut self, _value: Value) {}

    pub fn order_after(&mut self, _value: Value) {}
}
