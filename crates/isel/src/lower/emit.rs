//! Appends machine instructions, moving operands to where each instruction can read them.

use wavec_ir::{Symbol, Value};
use wavec_isa::{Feature, Files, Form, Format, Layout, Mods, Op, OperandType, Reg, fits_literal, is_inline_constant};
use wavec_mir::{self as mir, Bank, Inst, InstFlags, Opcode, Operand};

use super::Lowering;

/// How many copies of constants and scalars one loop may keep in registers throughout, by bank.
const HOISTED_SGPRS: u32 = 24;
const HOISTED_VGPRS: u32 = 6;
/// Likewise of tuples, which mostly take over the registers of their pieces.
const HOISTED_TUPLE_DWORDS: u32 = 16;

/// How a shared value was made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Recipe {
    Copy(Operand, u8, Bank),
    Collect(Value, Bank),
    Pair(Operand, Operand),
    Symbol(Symbol),
    /// The operand combined with a constant, in a way that the opcode stands for.
    Derived(Op, Operand, i64),
}

/// Where a shared value may be used.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Block(mir::Block),
    /// Throughout the loop that has this preheader.
    Loop(mir::Block),
}

/// What a VALU instruction reads through the constant bus.
struct Bus {
    room: u32,
    readers: [Operand; 3],
    count: usize,
    has_literal: bool,
}

impl Bus {
    /// Admits an SGPR or a literal if it is on the bus already or there is room.
    fn admit(&mut self, operand: Operand) -> bool {
        if self.readers[..self.count].contains(&operand) {
            return true;
        }
        let is_literal = matches!(operand, Operand::Const(_));
        if self.count as u32 >= self.room || (is_literal && self.has_literal) {
            return false;
        }
        self.has_literal |= is_literal;
        self.readers[self.count] = operand;
        self.count += 1;
        true
    }
}

impl Lowering<'_> {
    #[inline]
    pub fn new_value(&mut self, bank: Bank, dwords: u32) -> Operand {
        self.tables.definitions.push(self.mir.insts.len() as u32);
        Operand::Value(self.mir.new_value(bank, dwords as u8))
    }

    /// Appends an instruction exactly as given.
    #[inline]
    pub fn push(&mut self, inst: Inst, defs: &[Operand], srcs: &[Operand]) {
        let inst = self.mir.with_operands(Inst { pos: self.pos, ..inst }, defs, srcs);
        self.mir.insts.push(inst);
    }

    /// The instruction that defines all of an operand, if it was appended right after the value was made.
    pub fn definition(&self, operand: Operand) -> Option<usize> {
        let index = *self.tables.definitions.get(operand.value()?.index())? as usize;
        (self.mir.defs(self.mir.insts.get(index)?).first() == Some(&operand)).then_some(index)
    }

    fn shared(&self, recipe: Recipe) -> Option<Operand> {
        let &(operand, reach) = self.tables.shared.get(&recipe)?;
        match reach {
            Reach::Block(block) => block == self.current_block(),
            Reach::Loop(preheader) => self.tables.loops.binary_search_by_key(&preheader, |each| each.preheader).is_ok(),
        }
        .then_some(operand)
    }

    /// What `make` gives, unless this block has made the same already.
    pub fn share(&mut self, recipe: Recipe, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        self.shared(recipe).unwrap_or_else(|| {
            let operand = make(self);
            self.tables.shared.insert(recipe, (operand, Reach::Block(self.current_block())));
            operand
        })
    }

    /// A copy in another bank, made before the current loop if it does not change there and registers allow.
    pub(super) fn shared_copy(&mut self, source: Operand, dwords: u32, bank: Bank) -> Operand {
        let recipe = Recipe::Copy(source, dwords as u8, bank);
        if let Some(copy) = self.shared(recipe) {
            return copy;
        }
        let copy = self.new_value(bank, dwords);
        let inst = self.mir.with_operands(Inst { pos: self.pos, ..Inst::new(Opcode::Copy) }, &[copy], &[source]);
        let mut reach = Reach::Block(self.current_block());
        if let Some(open) = self.tables.loops.last_mut() {
            let invariant = match source {
                Operand::Value(slice) => slice.value < open.first_value,
                other => matches!(other, Operand::Const(_)),
            };
            let (held, most) = match bank {
                Bank::Sgpr => (&mut open.hoisted_sgprs, HOISTED_SGPRS),
                Bank::Vgpr | Bank::Agpr => (&mut open.hoisted_vgprs, HOISTED_VGPRS),
            };
            if invariant && *held + dwords <= most {
                *held += dwords;
                reach = Reach::Loop(open.preheader);
            }
        }
        match reach {
            Reach::Block(_) => self.mir.insts.push(inst),
            Reach::Loop(preheader) => self.tables.hoisted.push((preheader, inst)),
        }
        self.tables.shared.insert(recipe, (copy, reach));
        copy
    }

    /// A tuple of these dwords, made before the current loop if they do not change there and registers allow.
    pub(super) fn invariant_tuple(&mut self, recipe: Recipe, dwords: &[Operand], bank: Bank) -> Option<Operand> {
        let (open, count) = (self.tables.loops.last()?, dwords.len() as u32);
        let (preheader, has_room) = (open.preheader, open.hoisted_tuple_dwords + count <= HOISTED_TUPLE_DWORDS);
        let is_invariant = |dword: &Operand| match *dword {
            Operand::Value(slice) => slice.value < open.first_value && self.mir.classes[slice.value].bank == bank,
            other => matches!(other, Operand::Const(_)),
        };
        if !dwords.iter().all(is_invariant) {
            return None;
        }
        if let known @ Some(_) = self.shared(recipe) {
            return known;
        }
        self.tables.loops.last_mut().filter(|_| has_room)?.hoisted_tuple_dwords += count;
        let tuple = self.new_value(bank, count);
        let inst = self.mir.with_operands(Inst { pos: self.pos, ..Inst::new(Opcode::Collect) }, &[tuple], dwords);
        self.tables.hoisted.push((preheader, inst));
        self.tables.shared.insert(recipe, (tuple, Reach::Loop(preheader)));
        Some(tuple)
    }

    #[inline]
    fn new_def(&mut self, ty: OperandType) -> Operand {
        let bank = if ty.files.has(Files::VGPR) { Bank::Vgpr } else { Bank::Sgpr };
        self.new_value(bank, ty.dwords(self.target).into())
    }

    /// Appends an ALU instruction whose sources are legal, with new values for its defs.
    fn push_defining(&mut self, inst: Inst, op: Op, srcs: &[Operand]) -> [Operand; 2] {
        let [first_type, second_type] = op.info().defs;
        let (mut defs, first_operand) = ([Operand::None; 2], self.mir.operands.len());
        if first_type.exists() {
            defs[0] = self.new_def(first_type);
            self.mir.operands.push(defs[0]);
            if second_type.exists() {
                defs[1] = self.new_def(second_type);
                self.mir.operands.push(defs[1]);
            }
        }
        let (def_count, src_count) = ((self.mir.operands.len() - first_operand) as u16, srcs.len() as u32);
        self.mir.operands.extend_from_slice(srcs);
        self.mir.insts.push(Inst { pos: self.pos, first_operand: first_operand as u32, def_count, src_count, ..inst });
        defs
    }

    /// A scalar instruction's result, or none if it has no def. Sources in VGPRs must be uniform.
    /// Nothing that this inserts changes SCC.
    pub fn salu(&mut self, op: Op, srcs: &[Operand]) -> Operand {
        let mut legal = [Operand::None; 3];
        let legal = &mut legal[..srcs.len()];
        self.scalar_sources(op, srcs, legal);
        self.push_defining(Inst::isa(op), op, legal)[0]
    }

    pub(super) fn scalar_sources(&mut self, op: Op, srcs: &[Operand], legal: &mut [Operand]) {
        let info = op.info();
        let mut literal = None;
        for (index, (&src, slot)) in srcs.iter().zip(legal).enumerate() {
            let ty = info.srcs[index];
            let takes_constants = ty.files.has(Files::INLINE) && info.tied != Some(index as u8);
            *slot = match src {
                Operand::None if takes_constants => Operand::Const(0),
                Operand::Const(bits) if takes_constants && is_inline_constant(bits, ty.format) => src,
                Operand::Const(bits)
                    if takes_constants && holds_literal(bits, ty) && *literal.get_or_insert(bits) == bits =>
                {
                    src
                }
                Operand::Reg(..) => src,
                _ => self.in_bank(src, ty.dwords(self.target).into(), Bank::Sgpr),
            };
        }
    }

    /// A vector instruction's first result.
    #[inline]
    pub fn valu(&mut self, op: Op, srcs: &[Operand]) -> Operand {
        self.valu_full(Inst::isa(op), srcs)[0]
    }

    #[inline]
    pub fn valu_with(&mut self, op: Op, mods: Mods, srcs: &[Operand]) -> Operand {
        self.valu_full(Inst::isa(op).with_mods(mods), srcs)[0]
    }

    /// Both results of a vector instruction. Sources past those of the table, and all of a DPP form, go in VGPRs.
    pub fn valu_full(&mut self, mut inst: Inst, srcs: &[Operand]) -> [Operand; 2] {
        let Opcode::Isa(mut op) = inst.op else { unreachable!("only real instructions have operand limits") };
        let mut legal = [Operand::None; 4];
        let legal = &mut legal[..srcs.len()];
        legal.copy_from_slice(srcs);

        if let Some(short) = self.literal_form(op, &inst, legal) {
            (op, inst.op, inst.form) = (short, Opcode::Isa(short), Form::E32);
        } else {
            self.vector_sources(op, inst.form, legal);
        }
        if matches!(op, Op::v_mad_u64_u32 | Op::v_mad_i64_i32) && self.target.has(Feature::MadOverlapBug) {
            inst.flags |= InstFlags::EARLY_CLOBBER;
        }
        self.push_defining(inst, op, legal)
    }

    /// Where e64 takes no literal: the e32 instruction that can take this one, with `srcs` put in its order.
    fn literal_form(&self, op: Op, inst: &Inst, srcs: &mut [Operand]) -> Option<Op> {
        if self.target.has(Feature::Vop3Literal) {
            return None;
        }
        let info = op.info();
        let is_literal = |index: usize| {
            let ty = info.srcs[index];
            matches!(srcs[index], Operand::Const(bits)
                if !is_inline_constant(bits, ty.format) && holds_literal(bits, ty))
        };
        let at = (0..srcs.len().min(3)).find(|&index| is_literal(index))?;
        let in_vgpr = |src: &Operand| {
            src.slice().is_some_and(|slice| self.mir.classes[slice.value].bank == Bank::Vgpr && self.is_aligned(slice))
        };
        if inst.form != Form::Plain
            || inst.mods != Mods::default()
            || srcs.iter().filter(|src| in_vgpr(src)).count() + 1 != srcs.len()
        {
            return None;
        }
        let (short, swap) = match (op, at) {
            (Op::v_fma_f32, 2) => (Op::v_fmaak_f32, false),
            (Op::v_fma_f32, _) => (Op::v_fmamk_f32, at == 0),
            _ if srcs.len() > 2 || info.defs[1].exists() => return None,
            (_, 0) => (op, false),
            _ => (info.swapped?, true),
        };
        let layout = self.target.encoding(short)?.layout;
        (layout.is_e32() && layout != Layout::Vopc).then(|| {
            if swap {
                srcs.swap(0, 1);
            }
            short
        })
    }

    fn empty_bus(&self, op: Op) -> Bus {
        let wide_shift = matches!(op, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64);
        let room = if wide_shift { 1 } else { self.target.constant_bus_limit() };
        Bus { room, readers: [Operand::None; 3], count: 0, has_literal: !self.target.has(Feature::Vop3Literal) }
    }

    #[inline]
    fn is_lone_vgpr(&self, src: Operand) -> bool {
        matches!(src, Operand::Value(slice) if slice.dwords == 1 && self.mir.classes[slice.value].bank == Bank::Vgpr)
    }

    fn vector_sources(&mut self, op: Op, form: Form, srcs: &mut [Operand]) {
        let info = op.info();
        let is_settled = |(&src, ty): (&Operand, &OperandType)| self.is_lone_vgpr(src) && ty.files.has(Files::VGPR);
        if srcs.iter().zip(&info.srcs).all(is_settled) {
            return;
        }
        let mut bus = self.empty_bus(op);
        // Masks and lane numbers cannot go to a VGPR, so they have first claim on the bus.
        for (src, ty) in srcs.iter_mut().zip(&info.srcs) {
            if ty.exists() && !ty.files.has(Files::VGPR | Files::AGPR) {
                let inline = matches!(*src, Operand::Const(bits) if is_inline_constant(bits, ty.format));
                if !(inline && ty.files.has(Files::INLINE)) {
                    if !matches!(src, Operand::Reg(..)) {
                        *src = self.in_bank(*src, ty.dwords(self.target).into(), Bank::Sgpr);
                    }
                    bus.admit(*src);
                }
            }
        }
        for (index, src) in srcs.iter_mut().enumerate() {
            if self.is_lone_vgpr(*src) {
                continue;
            }
            let ty = info.srcs[index];
            if !ty.exists() {
                *src = self.in_bank(*src, info.defs[0].dwords(self.target).into(), Bank::Vgpr);
            } else if ty.files.has(Files::VGPR | Files::AGPR) {
                let only_vgpr = form.is_dpp() || info.tied == Some(index as u8);
                *src = self.vector_source(*src, ty, form, only_vgpr, &mut bus);
            }
        }
    }

    #[inline]
    fn vector_source(&mut self, src: Operand, ty: OperandType, form: Form, only_vgpr: bool, bus: &mut Bus) -> Operand {
        let dwords = ty.dwords(self.target).into();
        let takes = |files| !only_vgpr && ty.files.has(files);
        match src {
            Operand::None if takes(Files::INLINE) => return Operand::Const(0),
            Operand::Const(bits) if takes(Files::INLINE) && is_inline_constant(bits, ty.format) => return src,
            Operand::Const(bits) => {
                if !only_vgpr && form == Form::Plain && holds_literal(bits, ty) && bus.admit(src) {
                    return src;
                }
                if takes(Files::SGPR) && (bus.count as u32) < bus.room {
                    let copy = self.in_bank(src, dwords, Bank::Sgpr);
                    bus.admit(copy);
                    return copy;
                }
            }
            Operand::Value(_) if takes(Files::SGPR) && !self.is_vector(src) && bus.admit(src) => {
                return self.in_bank(src, dwords, Bank::Sgpr);
            }
            Operand::Reg(..) if takes(Files::SGPR) && bus.admit(src) => return src,
            _ => {}
        }
        self.in_bank(src, dwords, Bank::Vgpr)
    }

    /// Whether the plain form of a vector instruction can read these dwords where they are.
    pub fn reads_in_place(&self, op: Op, srcs: &[Operand]) -> bool {
        let mut bus = self.empty_bus(op);
        srcs.iter().zip(op.info().srcs).all(|(&src, ty)| match src {
            Operand::Const(bits) if is_inline_constant(bits, ty.format) => true,
            Operand::None => true,
            _ => self.is_vector(src) || bus.admit(src),
        })
    }

    pub fn exec(&self) -> Operand {
        Operand::Reg(Reg::EXEC, self.target.mask_dwords())
    }

    pub fn constant_mask(&self, set: bool) -> Operand {
        Operand::Const(if set { u64::MAX >> (64 - self.target.wave_size()) } else { 0 })
    }

    /// The form of a 32-bit scalar instruction that works on a lane mask.
    pub fn mask_opcode(&self, op: Op) -> Op {
        if self.target.wave_size() == 32 { op } else { wide_opcode(op) }
    }

    /// A scalar instruction on lane masks, named by its 32-bit opcode.
    pub fn mask_op(&mut self, op: Op, srcs: &[Operand]) -> Operand {
        self.salu(self.mask_opcode(op), srcs)
    }

    /// As [`Lowering::mask_op`], with `exec` as the def.
    pub fn set_exec(&mut self, op: Op, srcs: &[Operand]) {
        let op = self.mask_opcode(op);
        let mut legal = [Operand::None; 2];
        self.scalar_sources(op, srcs, &mut legal);
        self.push(Inst::isa(op), &[self.exec()], &legal[..srcs.len()]);
    }

    /// A mask as a value, which stays as it is when `exec` changes.
    pub fn snapshot_mask(&mut self, mask: Operand) -> Operand {
        if matches!(mask, Operand::Reg(..)) { self.mask_op(Op::s_mov_b32, &[mask]) } else { mask }
    }
}

/// Whether a literal can give these bits. A 64-bit integer operand gets one only if either extension would do.
fn holds_literal(bits: u64, ty: OperandType) -> bool {
    ty.files.has(Files::LITERAL)
        && match ty.format {
            Format::B64 | Format::I64 => bits <= i32::MAX as u64,
            format => fits_literal(bits, format),
        }
}

/// The 64-bit twin of a scalar instruction.
pub(super) fn wide_opcode(op: Op) -> Op {
    match op {
        Op::s_mov_b32 => Op::s_mov_b64,
        Op::s_not_b32 => Op::s_not_b64,
        Op::s_and_b32 => Op::s_and_b64,
        Op::s_or_b32 => Op::s_or_b64,
        Op::s_xor_b32 => Op::s_xor_b64,
        Op::s_nand_b32 => Op::s_nand_b64,
        Op::s_nor_b32 => Op::s_nor_b64,
        Op::s_xnor_b32 => Op::s_xnor_b64,
        Op::s_and_not1_b32 => Op::s_and_not1_b64,
        Op::s_or_not1_b32 => Op::s_or_not1_b64,
        Op::s_cselect_b32 => Op::s_cselect_b64,
        Op::s_and_saveexec_b32 => Op::s_and_saveexec_b64,
        Op::s_and_not0_saveexec_b32 => Op::s_and_not0_saveexec_b64,
        Op::s_bcnt1_i32_b32 => Op::s_bcnt1_i32_b64,
        Op::s_ctz_i32_b32 => Op::s_ctz_i32_b64,
        _ => unreachable!("{} has no 64-bit twin", op.name()),
    }
}
