//! The immediates of scalar instructions, as numbers or by the names of their fields.

use std::ops::RangeInclusive;

use wavec_base::{Error, Result};

use super::Parser;
use super::cursor::{Number, within};
use crate::{Class, Delay, DelayAlu, Depctr, Hwreg, Op, Operand, Waitcnt, syntax};

impl Parser<'_, '_> {
    /// A number, or a placeholder that stands for one.
    pub(super) fn int(&mut self, range: RangeInclusive<i32>) -> Result<i32> {
        if !self.cursor.rest().starts_with('$') {
            return self.cursor.int(range);
        }
        match self.register(syntax::NO_OP_SEL_BIT)? {
            Operand::Const(bits) => within(Number::Int(bits as i64), range),
            _ => Err(Error::new("expected a constant")),
        }
    }

    pub(super) fn immediate(&mut self) -> Result<i32> {
        let op = self.inst.op;
        if op.info().class == Class::Smem {
            return self.int(i32::MIN..=i32::MAX);
        }
        if !self.cursor.rest().starts_with(|c: char| c.is_ascii_alphabetic()) {
            let imm = self.int(-0x8000..=0xffff)?;
            return Ok(if op.has_signed_immediate() { (imm as i16).into() } else { imm & 0xffff });
        }
        match op {
            Op::s_waitcnt => self.waitcnt(),
            Op::s_waitcnt_depctr => self.depctr(),
            Op::s_delay_alu => self.delay_alu(),
            _ if self.cursor.eat("hwreg(") => self.hwreg(),
            _ if self.cursor.eat("sendmsg(") => {
                let id = self.named_number(syntax::messages(self.target))?;
                self.cursor.expect(")").map(|()| id)
            }
            _ if op.is_relative_branch() => Err(Error::new("labels are not supported")),
            _ => Err(Error::new("expected a number")),
        }
    }

    /// Reads `name(value)` to the end of the line. `field` gets each name's position and reads the value.
    fn fields(&mut self, names: &[&str], mut field: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<()> {
        while !self.cursor.is_done() {
            self.cursor.eat("depctr_");
            let position = self.cursor.one_of(names)?;
            self.cursor.expect("(")?;
            field(self, position)?;
            self.cursor.expect(")")?;
            let _separator = self.cursor.eat("&") || self.cursor.eat(",") || self.cursor.eat("|");
        }
        Ok(())
    }

    fn waitcnt(&mut self) -> Result<i32> {
        let Waitcnt { vm, exp, lgkm } = Waitcnt::none(self.target);
        let mut counts = [vm, exp, lgkm];
        self.fields(&["vmcnt", "expcnt", "lgkmcnt"], |parser, position| {
            parser.int(0..=counts[position].into()).map(|count| counts[position] = count as u8)
        })?;
        let [vm, exp, lgkm] = counts;
        Ok(Waitcnt { vm, exp, lgkm }.pack(self.target))
    }

    fn depctr(&mut self) -> Result<i32> {
        let mut imm = Depctr::NONE;
        self.fields(&Depctr::ALL.map(Depctr::name), |parser, position| {
            let field = Depctr::ALL[position];
            parser.int(0..=field.get(-1).into()).map(|count| imm = field.set(imm, count as u8))
        })?;
        Ok(imm)
    }

    fn delay_alu(&mut self) -> Result<i32> {
        let names: [String; 12] = std::array::from_fn(|number| syntax::delay_name(Delay::from_number(number as i32)));
        let names = names.each_ref().map(String::as_str);
        let mut delay = DelayAlu::default();
        self.fields(&["instid0", "instskip", "instid1"], |parser, position| {
            let number = parser.cursor.one_of(if position == 1 { &syntax::DELAY_SKIPS } else { &names })?;
            match position {
                0 => delay.first = Delay::from_number(number as i32),
                1 => delay.skip = number as u8,
                _ => delay.second = Delay::from_number(number as i32),
            }
            Ok(())
        })?;
        Ok(delay.pack())
    }

    fn named_number(&mut self, known: impl Iterator<Item = (i32, &'static str)>) -> Result<i32> {
        let (numbers, names): (Vec<_>, Vec<_>) = known.unzip();
        self.cursor.int(0..=255).or_else(|_| Ok(numbers[self.cursor.one_of(&names)?]))
    }

    fn hwreg(&mut self) -> Result<i32> {
        let id = self.named_number(syntax::hardware_registers(self.target).map(|(id, name)| (id.into(), name)))?;
        let mut hwreg = Hwreg { id: within(Number::Int(id.into()), 0..=63)? as u8, offset: 0, size: 32 };
        if self.cursor.eat(",") {
            hwreg.offset = self.int(0..=31)? as u8;
            self.cursor.expect(",")?;
            hwreg.size = self.int(1..=32)? as u8;
        }
        self.cursor.expect(")").map(|()| hwreg.pack())
    }
}
