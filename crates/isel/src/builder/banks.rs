//! Moves operands between register banks, and joins dwords into aligned tuples.

use wavec_isa::Op;
use wavec_mir::{Bank, Inst, Opcode, Operand};

use crate::builder::Builder;
use crate::builder::cse::CseKey;
use crate::builder::operand::{Dwords, Pair, joined, part};

impl Builder<'_> {
    /// These dwords as one operand, in VGPRs if any of them is.
    pub fn join(&mut self, dwords: &[Operand]) -> Operand {
        joined(dwords).unwrap_or_else(|| {
            let bank = if self.all_scalar(dwords) { Bank::Sgpr } else { Bank::Vgpr };
            self.collect(dwords, bank)
        })
    }

    /// These dwords as an aligned tuple of a bank.
    pub fn collect(&mut self, dwords: &[Operand], bank: Bank) -> Operand {
        match joined(dwords) {
            Some(whole) => self.in_bank(whole, dwords.len() as u32, bank),
            None => self.emit_collect(dwords, bank),
        }
    }

    fn emit_collect(&mut self, dwords: &[Operand], bank: Bank) -> Operand {
        let mut sources = Dwords::new();
        for &dword in dwords {
            let dword = if bank == Bank::Sgpr && self.is_vector(dword) { self.read_first_lane(dword) } else { dword };
            match (sources.last_mut(), dword) {
                (Some(Operand::Value(run)), Operand::Value(next))
                    if run.value == next.value && run.first + run.dwords == next.first =>
                {
                    run.dwords += 1;
                }
                _ => sources.push(dword),
            }
        }
        let tuple = self.new_value(bank, dwords.len() as u32);
        self.push(Inst::new(Opcode::Collect), &[tuple], &sources);
        tuple
    }

    /// An operand of `dwords` dwords as an aligned tuple of a bank.
    #[inline]
    pub fn in_bank(&mut self, operand: Operand, dwords: u32, bank: Bank) -> Operand {
        match operand {
            Operand::Value(slice) if self.mir.classes[slice.value].bank == bank && self.is_aligned(slice) => operand,
            _ => self.copy_to_bank(operand, dwords, bank),
        }
    }

    #[inline(never)]
    fn copy_to_bank(&mut self, operand: Operand, dwords: u32, bank: Bank) -> Operand {
        match operand {
            Operand::None => {
                let undefined = self.new_value(bank, dwords);
                self.push(Inst::new(Opcode::Undef), &[undefined], &[]);
                undefined
            }
            _ if bank == Bank::Sgpr && self.is_vector(operand) => {
                self.cse(CseKey::Copy(operand, dwords as u8, bank), |builder| {
                    let scalars: Dwords =
                        (0..dwords).map(|index| builder.read_first_lane(part(operand, index, 1))).collect();
                    builder.join(&scalars)
                })
            }
            _ => self.shared_copy(operand, dwords, bank),
        }
    }

    pub fn in_vgpr(&mut self, dword: Operand) -> Operand {
        self.in_bank(dword, 1, Bank::Vgpr)
    }

    /// A uniform dword as a constant or an SGPR.
    pub fn as_scalar(&mut self, dword: Operand) -> Operand {
        if self.is_vector(dword) { self.in_bank(dword, 1, Bank::Sgpr) } else { dword }
    }

    fn read_first_lane(&mut self, dword: Operand) -> Operand {
        self.valu(Op::v_readfirstlane_b32, &[dword])
    }

    /// Whether two dwords can be read as one operand without a copy.
    pub fn is_one_operand(&self, pair: Pair) -> bool {
        match pair {
            [Operand::Const(low), Operand::Const(high)] => (-16..=64).contains(&((low | high << 32) as i64)),
            [Operand::Value(low), high] => {
                high == part(pair[0], 1, 1) && self.is_aligned(wavec_mir::Slice { dwords: 2, ..low })
            }
            _ => false,
        }
    }
}
