//! Votes, lane numbers and moves between lanes, but for DPP. Values wider than a dword move a dword at a time.

use wavec_base::Result;
use wavec_ir::{Intrinsic, Op as IrOp, Type, Value};
use wavec_isa::{Feature, Flags, Generation, Mods, Op, Reg, is_inline_constant};
use wavec_mir::{Bank, Inst, Opcode, Operand};

use super::M0;
use crate::lower::Lowering;
use crate::lower::integer::{ZERO, imm};
use crate::lower::places::{Dwords, part};

/// Where a wave's number within its workgroup arrives: a register, and a field's first bit and width.
const WAVE_ID: (Reg, u32, u32) = (Reg::ttmp(8), 25, 5);

impl Lowering<'_> {
    pub(super) fn across_lanes(&mut self, value: Value) -> Result<()> {
        use Intrinsic::*;
        let (intrinsic, args) = (self.func[value].intrinsic(), self.func.args(value));
        let result = match intrinsic {
            Ballot => {
                self.ballot(value);
                return Ok(());
            }
            BallotInt | BallotFloat => return Err(self.refusal(value, "has no such comparison")),
            InverseBallot => self.inverse_ballot(value)?,
            MbcntLo | MbcntHi => self.count_lanes_below(intrinsic == MbcntHi, args[0], args[1]),
            WavefrontSize => imm(self.target.wave_size()),
            WaveId if self.target.has(Feature::ArchitectedWorkgroupIds) => {
                let (reg, shift, width) = WAVE_ID;
                self.salu(Op::s_bfe_u32, &[Operand::Reg(reg, 1), imm(width << 16 | shift)])
            }
            WaveId => return Err(self.lacking(value)),
            BitReplicate | QuadMask | WholeQuads => {
                let op = match (intrinsic, self.func.ty(value)) {
                    (BitReplicate, _) => Op::s_bitreplicate_b64_b32,
                    (QuadMask, Type::I32) => Op::s_quadmask_b32,
                    (QuadMask, _) => Op::s_quadmask_b64,
                    (_, Type::I32) => Op::s_wqm_b32,
                    _ => Op::s_wqm_b64,
                };
                let source = self.operand(args[0]);
                self.salu(op, &[source])
            }
            Permlane16Swap | Permlane32Swap => return self.swap_rows(value),
            Swizzle => {
                let (pattern, source) = (self.bounded(value, args[1], 0xffff)?, self.word(args[0]));
                self.through_lds(Op::ds_swizzle_b32, pattern as i32, &[source])
            }
            Permute | BackwardPermute | BackwardPermuteInactive => {
                let op = self.named_opcode(value)?;
                let (address, offset) = match self.peel_offset(args[0], |_, _| true) {
                    (base, offset @ 0..=0xffff) => (base, offset as i32),
                    _ => (args[0], 0),
                };
                let srcs = [self.word(address), self.word(args[1])];
                self.through_lds(op, offset, &srcs)
            }
            _ => return self.move_dwords(value),
        };
        self.define(value, result);
        Ok(())
    }

    fn ballot(&mut self, value: Value) {
        let mask = match self.operand(self.func.arg(value, 0)) {
            Operand::None | ZERO => ZERO,
            mask if mask == self.constant_mask(true) => self.snapshot_mask(self.exec()),
            mask if self.is_fresh_comparison(mask) => mask,
            mask => self.mask_op(Op::s_and_b32, &[mask, self.exec()]),
        };
        let dwords = [part(mask, 0, 1), if self.target.wave_size() == 64 { part(mask, 1, 1) } else { ZERO }];
        self.define_dwords(value, &dwords[..self.func.ty(value).dwords() as usize]);
    }

    /// Whether a vector comparison made a mask in this block, so that only active lanes have their bits set.
    fn is_fresh_comparison(&self, mask: Operand) -> bool {
        self.local_definition(mask)
            .is_some_and(|inst| matches!(inst.op, Opcode::Isa(op) if op.info().flags.has(Flags::COMPARE)))
    }

    /// The instruction that defines an operand, if it ran with the lanes that are active now.
    pub(super) fn local_definition(&self, operand: Operand) -> Option<Inst> {
        let start = self.mir.blocks[self.current_block()].insts.start as usize;
        self.definition(operand).filter(|&index| index >= start).map(|index| self.mir.insts[index])
    }

    fn inverse_ballot(&mut self, value: Value) -> Result<Operand> {
        let mask = self.func.arg(value, 0);
        if self.func.ty(mask).bits() != self.target.wave_size() {
            return Err(self.refusal(value, &format!("takes a mask of {} bits here", self.target.wave_size())));
        }
        Ok(self.operand_in(mask, Bank::Sgpr))
    }

    fn count_lanes_below(&mut self, high: bool, mask: Value, start: Value) -> Operand {
        let srcs = [self.word(mask), self.word(start)];
        match high {
            true if self.target.wave_size() == 32 => srcs[1],
            true => self.valu(Op::v_mbcnt_hi_u32_b32, &srcs),
            false => self.valu(Op::v_mbcnt_lo_u32_b32, &srcs),
        }
    }

    fn through_lds(&mut self, op: Op, offset: i32, srcs: &[Operand]) -> Operand {
        let srcs: Dwords = srcs.iter().map(|&src| self.in_vgpr(src)).collect();
        let result = self.new_value(Bank::Vgpr, 1);
        self.push(Inst::isa(op).with_offset(offset), &[result], &srcs);
        result
    }

    /// The `op_sel` bits that hold the last two operands of a permutation: fetch inactive lanes, and bound control.
    fn permutation_mods(&self, args: &[Value]) -> Mods {
        let [fetch_inactive, bound] = [2, 1].map(|back| self.immediate(args[args.len() - back]) as u8);
        Mods { op_sel: fetch_inactive | bound << 1, ..Mods::default() }
    }

    fn swap_rows(&mut self, value: Value) -> Result<()> {
        let (op, args) = (self.named_opcode(value)?, self.func.args(value));
        let [first, second] = [args[0], args[1]].map(|arg| self.word(arg));
        let srcs = [self.in_vgpr(second), self.in_vgpr(first)];
        let results = [(); 2].map(|()| self.new_value(Bank::Vgpr, 1));
        self.push(Inst::isa(op).with_mods(self.permutation_mods(args)), &results, &srcs);
        self.define_results(value, &results);
        Ok(())
    }

    /// The dwords of a value that is to move between lanes. An `i1` moves as 0 or 1.
    pub(super) fn movable_dwords(&mut self, value: Value) -> Dwords {
        if self.func.ty(value) == Type::I1 {
            smallvec::smallvec![self.mask_as_number(value, 1)]
        } else {
            self.dwords(value)
        }
    }

    /// The inverse of [`Lowering::movable_dwords`].
    pub(super) fn define_moved(&mut self, value: Value, dwords: &[Operand]) {
        if self.func.ty(value) == Type::I1 {
            let mask = self.valu(Op::v_cmp_ne_u32, &[ZERO, dwords[0]]);
            self.define(value, mask);
        } else {
            self.define_dwords(value, dwords);
        }
    }

    fn move_dwords(&mut self, value: Value) -> Result<()> {
        use Intrinsic::*;
        let (intrinsic, args) = (self.func[value].intrinsic(), self.func.args(value));
        let mut moved = self.movable_dwords(args[0]);
        let others = match intrinsic {
            WriteLane => self.movable_dwords(args[2]),
            Permlane16 | PermlaneX16 | Permlane16Var | PermlaneX16Var => self.movable_dwords(args[1]),
            _ => Dwords::new(),
        };
        for (index, dword) in moved.iter_mut().enumerate() {
            *dword = match intrinsic {
                ReadFirstLane => self.as_scalar(*dword),
                ReadLane if !self.is_vector(*dword) => *dword,
                ReadLane => {
                    let lane = self.lane_number(args[1]);
                    self.valu(Op::v_readlane_b32, &[*dword, lane])
                }
                WriteLane => self.write_lane(*dword, args[1], others[index]),
                Permlane64 if self.target.wave_size() == 32 => self.named_opcode(value).map(|_| *dword)?,
                Permlane64 => self.valu(self.named_opcode(value)?, &[*dword]),
                WaveShuffle => self.shuffle(value, *dword, args[1])?,
                _ => {
                    let mut selectors = [Operand::None; 2];
                    for (selector, &arg) in selectors.iter_mut().zip(&args[2..args.len() - 2]) {
                        *selector = self.word(arg);
                    }
                    let srcs = [others[index], selectors[0], selectors[1], *dword];
                    self.valu_with(self.named_opcode(value)?, self.permutation_mods(args), &srcs)
                }
            };
        }
        self.define_moved(value, &moved);
        Ok(())
    }

    fn lane_number(&mut self, lane: Value) -> Operand {
        match self.word(lane) {
            Operand::Const(lane) => Operand::Const(lane % u64::from(self.target.wave_size())),
            Operand::None => ZERO,
            lane => self.as_scalar(lane),
        }
    }

    fn write_lane(&mut self, dword: Operand, lane: Value, old: Operand) -> Operand {
        let dword = match dword {
            Operand::Const(bits) if is_inline_constant(bits, wavec_isa::Format::B32) => dword,
            _ => self.in_bank(dword, 1, Bank::Sgpr),
        };
        let (mut lane, old) = (self.lane_number(lane), self.in_vgpr(old));
        if self.target.constant_bus_limit() == 1 && dword.slice().is_some() && lane.slice().is_some() {
            self.set_m0(lane);
            lane = M0;
        }
        let result = self.new_value(Bank::Vgpr, 1);
        self.push(Inst::isa(Op::v_writelane_b32), &[result], &[dword, lane, old]);
        result
    }

    fn shuffle(&mut self, value: Value, dword: Operand, lane: Value) -> Result<Operand> {
        let stays_in_half = matches!(self.target.generation(), Generation::Gfx10 | Generation::Gfx11);
        if stays_in_half && self.target.wave_size() == 64 {
            return Err(self.refusal(value, &format!("is not supported on {} in wave64", self.target.name())));
        }
        let lane = self.word(lane);
        let address = self.binary(IrOp::Shl, lane, imm(2));
        Ok(self.through_lds(Op::ds_bpermute_b32, 0, &[address, dword]))
    }
}
