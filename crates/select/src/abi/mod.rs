//! Entries, calls, returns, stack objects and symbols.

use wavec_base::Result;
use wavec_ir::{Inst, Op, Value};
use wavec_mir::Operand;

use crate::Subject;
use crate::lower::Lowering;

pub(crate) struct State<'a> {
    subject: Subject<'a>,
}

impl<'a> State<'a> {
    pub fn new(subject: Subject<'a>) -> State<'a> {
        State { subject }
    }

    /// Of a `Param` or an `Input`.
    pub fn is_divergent(&self, inst: &Inst) -> bool {
        inst.op == Op::Input && inst.input().is_divergent()
    }

    /// The high half of pointers in address space 6.
    pub fn address_high_bits(&self) -> u32 {
        let info = self.subject.module.symbols[self.subject.symbol].function();
        let bits = info.and_then(|info| info.attributes.get("amdgpu-32bit-address-high-bits"));
        bits.and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}

impl Lowering<'_> {
    /// Fills in the frame and the budget, appends the `Entry`, and defines each `Param` and `Input` that is used.
    pub fn enter_function(&mut self) -> Result<()> {
        Err(wavec_base::Error::new("function entries are not supported yet"))
    }

    pub fn stack_operation(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    /// Also defines the call's results.
    pub fn call(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    /// The `Return` or `Unreachable` that ends the last block.
    pub fn exit(&mut self, value: Value) -> Result<()> {
        Err(self.unsupported(value))
    }

    pub fn symbol_address(&mut self, _value: Value) -> Operand {
        unreachable!("no function is entered yet")
    }
}
