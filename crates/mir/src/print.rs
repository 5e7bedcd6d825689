//! The text of a [`Function`] and of [`Code`], for people to read.
//!
//! A def shows its class, as in `%7:v4`; `%7[2:3]` is a slice, and `%7@vcc` a fixed operand.

use std::fmt::{self, Display, Formatter};

use wavec_isa::{Form, Mods, Reg};

use crate::{Bank, Block, BlockKind, Code, Exit, Function, Inst, InstFlags, Opcode, Operand};

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (block, data) in self.blocks.pairs() {
            write!(f, "{block}: {}", if data.kind == BlockKind::Lane { "lane" } else { "wave" })?;
            if data.loop_depth > 0 {
                write!(f, " depth {}", data.loop_depth)?;
            }
            write_edges(f, " from", &data.linear_preds, &data.logical_preds)?;
            writeln!(f)?;
            for inst in self.insts_of(block) {
                writeln!(f, "  {}", self.describe(inst))?;
            }
            if !data.linear_succs.is_empty() {
                write!(f, "  {}", data.branch.map_or("jump", |op| op.name()))?;
                write_edges(f, "", &data.linear_succs, &data.logical_succs)?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl Function {
    /// One instruction's line.
    pub fn describe<'a>(&'a self, inst: &'a Inst) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            if inst.def_count > 0 {
                write_list(f, self.defs(inst), |f, &def| self.write_operand(f, def, true))?;
                f.write_str(" = ")?;
            }
            match inst.op {
                Opcode::Isa(op) => write!(f, "{op} ")?,
                pseudo => write!(f, "{} ", format!("{pseudo:?}").to_lowercase())?,
            }
            write_list(f, self.srcs(inst), |f, &src| self.write_operand(f, src, false))?;
            write_details(f, inst.form, inst.mods, inst.flags)?;
            inst.object.map_or(Ok(()), |object| write!(f, " object:{}", object.number()))
        })
    }

    fn write_operand(&self, f: &mut Formatter<'_>, operand: Operand, is_def: bool) -> fmt::Result {
        let slice = match operand {
            Operand::None => return f.write_str("_"),
            Operand::Const(bits) => return write_constant(f, bits),
            Operand::Reg(reg, dwords) => return write_reg(f, reg, dwords),
            Operand::Value(slice) | Operand::Fixed(slice, _) => slice,
        };
        let class = self.classes[slice.value];
        write!(f, "{}", slice.value)?;
        if is_def {
            write!(f, ":{}{}", letter(class.bank), class.dwords)?;
        } else if slice.dwords != class.dwords {
            write_range(f, slice.first.into(), slice.dwords)?;
        }
        if let Operand::Fixed(_, reg) = operand {
            f.write_str("@")?;
            write_reg(f, reg, slice.dwords)?;
        }
        Ok(())
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use wavec_isa::Operand::{Const, List, Literal, None, Reg};
        for (block, data) in self.blocks.pairs() {
            writeln!(f, "{block}:")?;
            for placed in &self.insts[data.insts.range()] {
                let inst = &placed.inst;
                let sources = inst.srcs.iter().rposition(|src| src.is_some()).map_or(0, |last| last + 1);
                let operands = inst.defs.iter().filter(|def| def.is_some()).chain(&inst.srcs[..sources]);
                write!(f, "  {} ", inst.op)?;
                write_list(f, operands, |f, &operand| match operand {
                    None => f.write_str("_"),
                    Reg(reg, dwords) => write_reg(f, reg, dwords),
                    List(list) => write_list(f, list.parts(), |f, part| {
                        write_reg(f, part.reg().expect("a list holds registers"), part.regs().len() as u8)
                    }),
                    Const(bits) | Literal(bits) => write_constant(f, bits),
                })?;
                write_details(f, inst.form, inst.mods, placed.flags)?;
                writeln!(f)?;
            }
            match data.exit {
                Exit::Jump(next) => writeln!(f, "  jump {next}")?,
                Exit::Branch { op, taken, other } => writeln!(f, "  {op} {taken}, {other}")?,
                Exit::End => {}
            }
        }
        Ok(())
    }
}

fn letter(bank: Bank) -> char {
    ['s', 'v', 'a'][bank as usize]
}

fn write_list<T>(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write(f, item)
    })
}

fn write_edges(f: &mut Formatter<'_>, word: &str, linear: &[Block], logical: &[Block]) -> fmt::Result {
    if !linear.is_empty() {
        write!(f, "{word} ")?;
        write_list(f, linear, |f, block| block.fmt(f))?;
    }
    if !logical.is_empty() && logical != linear {
        write!(f, " (lanes: ")?;
        write_list(f, logical, |f, block| block.fmt(f))?;
        f.write_str(")")?;
    }
    Ok(())
}

fn write_constant(f: &mut Formatter<'_>, bits: u64) -> fmt::Result {
    if bits < 1000 { write!(f, "{bits}") } else { write!(f, "{bits:#x}") }
}

fn write_range(f: &mut Formatter<'_>, first: u16, count: u8) -> fmt::Result {
    if count == 1 { write!(f, "[{first}]") } else { write!(f, "[{first}:{}]", first + u16::from(count) - 1) }
}

fn write_reg(f: &mut Formatter<'_>, reg: Reg, dwords: u8) -> fmt::Result {
    match reg {
        Reg::VCC => f.write_str("vcc"),
        Reg::VCC_HI => f.write_str("vcc_hi"),
        Reg::EXEC => f.write_str("exec"),
        Reg::EXEC_HI => f.write_str("exec_hi"),
        Reg::M0 => f.write_str("m0"),
        Reg::NULL => f.write_str("null"),
        Reg::SCC => f.write_str("scc"),
        _ if dwords == 1 => write!(f, "{}{}", letter(Bank::of(reg)), reg.index()),
        _ => {
            write!(f, "{}", letter(Bank::of(reg)))?;
            write_range(f, reg.index(), dwords)
        }
    }
}

fn write_details(f: &mut Formatter<'_>, form: Form, mods: Mods, flags: InstFlags) -> fmt::Result {
    if form != Form::Plain {
        write!(f, " {form:?}")?;
    }
    let fields = [
        ("offset", mods.offset),
        ("neg", mods.neg.into()),
        ("abs", mods.abs.into()),
        ("neg_hi", mods.neg_hi.into()),
        ("op_sel", mods.op_sel.into()),
        ("op_sel_hi", mods.op_sel_hi.into()),
        ("clamp", mods.clamp.into()),
        ("omod", mods.omod as i32),
        ("cache", mods.cache.0.into()),
        ("offen", mods.offen().into()),
        ("idxen", mods.idxen().into()),
        ("lds", mods.lds().into()),
        ("control", if mods.offen() || mods.idxen() || mods.lds() { 0 } else { mods.control.to_bits() as i32 }),
    ];
    for (name, value) in fields.into_iter().filter(|&(_, value)| value != 0) {
        write!(f, " {name}:{value}")?;
    }
    flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))
}
