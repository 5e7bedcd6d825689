//! Assembles a dword from bytes of others, with a shift or a mask where one will do and `v_perm_b32` otherwise.

use smallvec::SmallVec;
use wavec_ir::Op as IrOp;
use wavec_isa::Op;
use wavec_mir::Operand;

use crate::builder::Builder;
use crate::builder::operand::{ZERO, imm};

/// One byte of a dword, or none if undefined.
pub(crate) type Byte = (Operand, u8);

/// The selector with which `v_perm_b32` gives a zero byte.
const PERM_ZERO: u32 = 0x0c;

/// Ones in the bytes that come from `source`.
fn byte_mask(bytes: [Byte; 4], source: Operand) -> u32 {
    u32::from_le_bytes(bytes.map(|byte| if byte.0 == source { 0xff } else { 0 }))
}

impl Builder<'_> {
    /// A dword with up to four bytes from bit 0 up. What lies above them is unspecified.
    pub fn gather(&mut self, bytes: &[Byte]) -> Operand {
        let mut padded = [(Operand::None, 0); 4];
        padded[..bytes.len()].copy_from_slice(bytes);
        let mut constant = 0;
        for (at, byte) in padded.iter_mut().enumerate() {
            if let (Operand::Const(bits), index) = *byte {
                constant |= (bits as u32 >> (8 * index) & 0xff) << (8 * at);
            }
        }
        for (at, byte) in (0..).zip(&mut padded) {
            if let Operand::Const(_) = byte.0 {
                *byte = (imm(constant), at);
            }
        }
        self.gather_four(padded)
    }

    fn gather_four(&mut self, bytes: [Byte; 4]) -> Operand {
        let mut sources = SmallVec::<[Operand; 4]>::new();
        for (source, _) in bytes {
            if source != Operand::None && !sources.contains(&source) {
                sources.push(source);
            }
        }
        // How far a source's bytes move up, if they all move alike.
        let distance = |source: Operand| {
            let mut moves = (0..).zip(bytes).filter(|(_, byte)| byte.0 == source).map(|(at, byte)| at - byte.1 as i32);
            let first = moves.next()?;
            moves.all(|each| each == first).then_some(first)
        };
        if let [source] = sources[..]
            && let Some(distance) = distance(source)
        {
            return self.shift_bytes(source, distance);
        }
        match sources[..] {
            [] => Operand::None,
            _ if self.all_scalar(&sources) => self.gather_scalar(bytes),
            [source] => self.permute(bytes, source, source),
            [low, ZERO] if distance(low) == Some(0) => self.binary(IrOp::And, low, imm(byte_mask(bytes, low))),
            [ZERO, high] if bytes[3] == (high, 1) && distance(high) == Some(2) && bytes[2].0 == high => {
                self.shift_bytes(high, 2)
            }
            [low, high] => self.permute(bytes, low, high),
            [first, second, ..] => {
                let is_merged = |source| source == first || source == second;
                let merged = self.permute(bytes, first, second);
                let mut rest = bytes;
                for (at, byte) in (0..).zip(&mut rest).filter(|(_, byte)| is_merged(byte.0)) {
                    *byte = (merged, at);
                }
                self.gather_four(rest)
            }
        }
    }

    fn shift_bytes(&mut self, dword: Operand, distance: i32) -> Operand {
        self.binary(if distance > 0 { IrOp::Shl } else { IrOp::LShr }, dword, imm(8 * distance.unsigned_abs()))
    }

    /// The bytes that come from `low` or `high`, with zeros for the others.
    fn permute(&mut self, bytes: [Byte; 4], low: Operand, high: Operand) -> Operand {
        let selector = bytes.iter().rev().fold(0, |selector, &(source, index)| {
            let pick = [(low, 0), (high, 4)].into_iter().find(|&(each, _)| each == source);
            selector << 8 | pick.map_or(PERM_ZERO, |(_, first)| first + u32::from(index))
        });
        self.valu(Op::v_perm_b32, &[high, low, imm(selector)])
    }

    fn gather_scalar(&mut self, bytes: [Byte; 4]) -> Operand {
        let [(low, low_is_high), (high, high_is_high)] =
            [[bytes[0], bytes[1]], [bytes[2], bytes[3]]].map(|pair| self.scalar_half(pair));
        match (low_is_high, high_is_high) {
            _ if high == Operand::None => self.shift_bytes(low, if low_is_high { -2 } else { 0 }),
            (false, false) => self.salu(Op::s_pack_ll_b32_b16, &[low, high]),
            (false, true) => self.salu(Op::s_pack_lh_b32_b16, &[low, high]),
            (true, true) => self.salu(Op::s_pack_hh_b32_b16, &[low, high]),
            (true, false) => {
                let low = self.shift_bytes(low, -2);
                self.salu(Op::s_pack_ll_b32_b16, &[low, high])
            }
        }
    }

    /// A dword with these two bytes in one half, and whether that is its high half.
    fn scalar_half(&mut self, [low, high]: [Byte; 2]) -> (Operand, bool) {
        if high.0 == Operand::None || high == (low.0, low.1 + 1) {
            let in_place = low.1 % 2 == 0 || low.0 == Operand::None;
            return if in_place { (low.0, low.1 == 2) } else { (self.shift_bytes(low.0, -i32::from(low.1)), false) };
        }
        let low = self.bit_field(low.0, 8 * u32::from(low.1), 8, false);
        let high = self.shift_bytes(high.0, -i32::from(high.1));
        let high = self.shift_bytes(high, 1);
        (self.binary(IrOp::Or, low, high), false)
    }
}
