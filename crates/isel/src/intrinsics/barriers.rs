//! Barriers: the workgroup's, gfx12's named ones, and the global wave sync (GWS), which spans workgroups.

use wavec_base::Result;
use wavec_ir::{Intrinsic, Op as IrOp, Value};
use wavec_isa::{Feature, Op, Reg};
use wavec_mir::{Bank, Inst, InstFlags, Opcode, Operand};

use crate::builder::bundle::Bundle;
use crate::builder::operand::{M0, ZERO, imm, part};
use crate::lowering::Lowering;

/// The id of the barrier that all waves of a workgroup share.
const WORKGROUP_BARRIER: i32 = -1;
const MAX_NAMED_BARRIER: i32 = 16;
/// A named barrier's instruction finds the id in the low half of M0, and a member count in the high half.
const MEMBER_COUNT_MASK: u32 = 0x3f;

const SCC: Operand = Operand::Reg(Reg::SCC, 1);

impl Lowering<'_> {
    pub(super) fn workgroup_barrier(&mut self, value: Value) -> Result<()> {
        let intrinsic = self.func[value].intrinsic();
        let id = match self.func.args(value) {
            &[id] => self.named_opcode(value).map(|_| i32::from(self.matcher.immediate(id) as i16))?,
            _ => WORKGROUP_BARRIER,
        };
        if intrinsic == Intrinsic::BarrierWait && (0..=MAX_NAMED_BARRIER).contains(&id) {
            self.builder.push_command(Op::s_barrier_wait, id);
            return Ok(());
        }
        if id != WORKGROUP_BARRIER {
            return Err(self.refusal(value, &format!("is not supported for barrier {id}")));
        }
        let single_wave = self.attributes.workgroup_size.is_some_and(|(_, max)| max <= self.target.wave_size());
        match intrinsic {
            Intrinsic::BarrierSignalIsFirst if single_wave => {
                self.values.define(value, self.builder.constant_mask(true))
            }
            _ if single_wave => self.builder.keep_memory_order(),
            Intrinsic::BarrierSignalIsFirst => {
                // In a workgroup of one wave the instruction does nothing, and leaves SCC as it was.
                self.builder.push_ordered(Inst::isa(Op::s_cmp_eq_u32), &[ZERO, ZERO]);
                self.builder.push_ordered(Inst::isa(Op::s_barrier_signal_isfirst), &[imm(id as u32), SCC]);
                let first = self.builder.mask_from_scc(false);
                self.values.define(value, first);
            }
            _ if self.target.supports(Op::s_barrier) => self.builder.push_command(Op::s_barrier, 0),
            _ => {
                if intrinsic != Intrinsic::BarrierWait {
                    self.builder.push_ordered(Inst::isa(Op::s_barrier_signal), &[imm(id as u32)]);
                }
                if intrinsic != Intrinsic::BarrierSignal {
                    self.builder.push_command(Op::s_barrier_wait, id);
                }
            }
        }
        Ok(())
    }

    pub(super) fn named_barrier(&mut self, value: Value) -> Result<()> {
        let (intrinsic, op, args) = (self.func[value].intrinsic(), self.named_opcode(value)?, self.func.args(value));
        if intrinsic == Intrinsic::BarrierLeave {
            // It may change SCC, so no comparison may be separated from its user by it.
            self.builder.push(Inst::new(Opcode::Barrier), &[], &[]);
            self.builder.push_command(op, 0);
            self.builder.push(Inst::new(Opcode::Barrier), &[], &[]);
            return Ok(());
        }
        let barrier = self.scalar_dword(args[0]);
        // A named barrier's address has its id in bits 9 to 4.
        let mut selector =
            if intrinsic == Intrinsic::BarrierState { barrier } else { self.builder.bit_field(barrier, 4, 6, false) };
        if let Some(&count) = args.get(1) {
            let count = self.scalar_dword(count);
            let count = self.builder.binary(IrOp::And, count, imm(MEMBER_COUNT_MASK));
            selector = self.builder.pack_halves(selector, count);
        }
        if selector != imm(WORKGROUP_BARRIER as u32) {
            self.builder.set_m0(selector);
            selector = M0;
        }
        if op == Op::s_get_barrier_state {
            let state = self.builder.new_value(Bank::Sgpr, 1);
            self.builder.push(Inst::isa(op).with_flags(InstFlags::ORDERED), &[state], &[selector]);
            self.values.define(value, state);
        } else {
            self.builder.push_ordered(Inst::isa(op), &[selector]);
        }
        Ok(())
    }

    /// The last operand numbers the resource. Any before it is a count, which the first active lane gives.
    pub(super) fn global_wave_sync(&mut self, value: Value) -> Result<()> {
        let op = self.named_opcode(value)?;
        let (&resource, count) = self.func.args(value).split_last().expect("the reader checks the number of operands");
        let mut srcs = Vec::new();
        if let &[count] = count {
            let count = self.low_dword(count);
            srcs.push(if self.target.has(Feature::AlignedVgprs) {
                // Its register must be even, as a tuple's is.
                part(self.builder.collect(&[count, ZERO], Bank::Vgpr), 0, 1)
            } else {
                self.builder.in_vgpr(count)
            });
        }
        // The hardware adds the offset field to bits 21 to 16 of M0.
        let (base, offset) = match self.scalar_dword(resource) {
            Operand::Const(resource) => (ZERO, resource as i32 & 0xffff),
            resource => (self.builder.in_bank(resource, 1, Bank::Sgpr), 0),
        };
        let mut bundle = Bundle::default();
        bundle.push_plain(Op::s_lshl_b32, &[M0], &[base, imm(16)]);
        bundle.push(op, Inst::isa(op).with_offset(offset), &[], &srcs);
        // A wait for everything must follow at once, as in llc's code.
        bundle.push_plain(Op::s_waitcnt, &[], &[]);
        self.builder.push_bundle(bundle);
        Ok(())
    }

    /// A uniform dword as a constant or an SGPR.
    pub(super) fn scalar_dword(&mut self, value: Value) -> Operand {
        let dword = self.low_dword(value);
        self.builder.as_scalar(dword)
    }
}
