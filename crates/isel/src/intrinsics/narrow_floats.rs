//! Conversions from and to 8-, 6- and 4-bit floats, and with stochastic rounding.
//!
//! Each reads or writes one part of a dword, which its trailing immediates pick. One that writes a part takes the
//! dword's old value as an operand.

use smallvec::SmallVec;
use wavec_base::Result;
use wavec_ir::{IntrinsicGroup, Type, Value};
use wavec_isa::{Feature, Form, Mods, Op, Sdwa, SdwaSel};
use wavec_mir::{Inst, InstFlags, Operand};

use crate::lowering::Lowering;

impl Lowering<'_> {
    pub fn narrow_float_conversion(&mut self, value: Value) -> Result<()> {
        let (intrinsic, op) = (self.func[value].intrinsic(), self.named_opcode(value)?);
        let info = op.info();
        let (args, selectors) = self.func.args(value).split_at(info.srcs.iter().filter(|ty| ty.exists()).count());
        let mut srcs: SmallVec<[Operand; 4]> = args.iter().map(|&arg| self.exact_operand(arg)).collect();
        if let Some(slot) = info.tied
            && intrinsic.group() == IntrinsicGroup::ScaledConversion
        {
            let mut old = srcs.remove(0);
            if srcs.contains(&old) {
                old = self.builder.valu(Op::v_mov_b32, &[old]);
            }
            srcs.resize(slot.into(), Operand::None);
            srcs.push(old);
        }

        let mut inst = Inst::isa(op);
        if intrinsic.group() == IntrinsicGroup::UnscaledWidening {
            self.select_unscaled_source(value, selectors[0], &mut inst)?;
        } else {
            let reads_part = info.tied.is_none() || selectors.len() == 2;
            for (index, &selector) in selectors.iter().enumerate() {
                let part = self.bounded_immediate(value, selector, 3)? as u8;
                inst.mods.op_sel |= match self.func.ty(selector) {
                    _ if reads_part && index == 0 => part,
                    Type::I1 => part * Mods::DST_HI,
                    _ => part << 2,
                };
            }
        }
        // The conversions of 32 elements take several passes over their sources.
        inst.flags.set(InstFlags::EARLY_CLOBBER, self.func.ty(value).dwords() > 2);
        let result = self.builder.valu_full(inst, &srcs)[0];
        self.values.define(value, result);
        Ok(())
    }

    /// Picks the byte, or the half for a pair, that a conversion without a scale reads.
    fn select_unscaled_source(&self, value: Value, selector: Value, inst: &mut Inst) -> Result<()> {
        let part = self.bounded_immediate(value, selector, 3)? as u8;
        let is_pair = self.func.ty(selector) == Type::I1;
        if !self.target.has(Feature::Sdwa) {
            // A byte's number has its bits exchanged.
            inst.mods.op_sel = if is_pair { part } else { part >> 1 | (part & 1) << 1 };
        } else if part != 0 || self.target.has(Feature::CvtFp8Vop1Bug) {
            let selected = match (is_pair, part) {
                (true, 0) => SdwaSel::Word0,
                (true, _) => SdwaSel::Word1,
                (false, 0) => SdwaSel::Byte0,
                (false, 1) => SdwaSel::Byte1,
                (false, 2) => SdwaSel::Byte2,
                (false, _) => SdwaSel::Byte3,
            };
            let src_sel = [selected, SdwaSel::Dword];
            inst.form = Form::Sdwa;
            inst.mods.set_sdwa(Sdwa { src_sel, ..Sdwa::default() });
        }
        Ok(())
    }
}
