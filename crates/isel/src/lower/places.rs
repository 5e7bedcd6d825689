//! Where each IR value lies, and how users get at it.
//!
//! Values are taken apart and put together on paper for as long as possible: only a user that needs a tuple makes a
//! collect, and only one that cannot read a field where it lies makes a shift.

use smallvec::SmallVec;
use wavec_base::Span;
use wavec_ir::{Op as IrOp, Type, Value};
use wavec_isa::{Op, Reg};
use wavec_mir::{Bank, Inst, Opcode, Operand, Slice};

use super::Lowering;
use super::emit::Recipe;

/// What lies above a narrow value in its dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Junk,
    Zeros,
    Sign,
}

/// A value of under 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub dword: Operand,
    pub shift: u8,
    pub above: Extension,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Unset,
    /// A slice, a constant of up to two dwords, or none if undefined. An `i1` is a lane mask, and a uniform one has all
    /// its active lanes' bits alike.
    Whole(Operand),
    Pieces(Span),
    Field(Field),
    /// A private pointer: this many bytes past a stack, frame or base pointer.
    Stack(Reg, i32),
}

pub(crate) type Dwords = SmallVec<[Operand; 8]>;

/// Some dwords of an operand.
#[inline]
pub(crate) fn part(whole: Operand, first: u32, dwords: u32) -> Operand {
    match whole {
        Operand::Value(slice) => {
            Operand::Value(Slice { first: slice.first + first as u8, dwords: dwords as u8, ..slice })
        }
        Operand::Reg(reg, _) => Operand::Reg(reg.plus(first as u16), dwords as u8),
        Operand::Const(bits) if dwords == 1 => Operand::Const(bits >> (32 * first) & 0xffff_ffff),
        other => other,
    }
}

/// These dwords as one operand, if that takes no instruction.
fn joined(dwords: &[Operand]) -> Option<Operand> {
    match *dwords {
        [only] => Some(only),
        [Operand::Const(low), Operand::Const(high)] => Some(Operand::Const(low | high << 32)),
        [first @ (Operand::Value(_) | Operand::None), ..] => {
            let in_order = dwords.iter().zip(0..).all(|(&dword, index)| dword == part(first, index, 1));
            in_order.then(|| part(first, 0, dwords.len() as u32))
        }
        _ => None,
    }
}

impl Lowering<'_> {
    /// The registers that a value of this type takes.
    pub fn dwords_in(&self, ty: Type) -> u32 {
        if ty == Type::I1 { self.target.mask_dwords().into() } else { ty.dwords() }
    }

    #[inline]
    pub fn set_place(&mut self, value: Value, place: Place) {
        self.tables.places[value] = place;
    }

    #[inline]
    pub fn define(&mut self, value: Value, whole: Operand) {
        self.set_place(value, Place::Whole(whole));
    }

    pub fn define_dwords(&mut self, value: Value, dwords: &[Operand]) {
        let place = match joined(dwords) {
            Some(whole) => Place::Whole(whole),
            None => Place::Pieces(Span::append(&mut self.tables.pieces, dwords.iter().copied())),
        };
        self.set_place(value, place);
    }

    /// Defines a private pointer as `offset` past a reserved register, or as just `offset`.
    pub fn define_stack_address(&mut self, value: Value, base: Option<Reg>, offset: i32) {
        let absolute = Place::Whole(Operand::Const((offset as u32).into()));
        self.set_place(value, base.map_or(absolute, |base| Place::Stack(base, offset)));
    }

    #[inline]
    pub fn place(&mut self, value: Value) -> Place {
        match self.tables.places[value] {
            Place::Unset => self.floating_place(value),
            place => place,
        }
    }

    #[inline(never)]
    fn floating_place(&mut self, value: Value) -> Place {
        let inst = &self.func[value];
        Place::Whole(match inst.op {
            IrOp::Const if inst.ty == Type::I1 => self.constant_mask(inst.bits() != 0),
            IrOp::Const => Operand::Const(inst.bits()),
            IrOp::Undef => Operand::None,
            IrOp::Symbol => self.share(Recipe::Symbol(inst.symbol()), |lower| lower.symbol_address(value)),
            op => unreachable!("{value}, a {}, is used before it is defined", op.name()),
        })
    }

    /// One dword of a value. A narrow value is in the low bits, with anything above.
    #[inline]
    pub fn dword(&mut self, value: Value, index: u32) -> Operand {
        match self.tables.places[value] {
            Place::Whole(whole @ Operand::Value(_)) => part(whole, index, 1),
            _ => self.scattered_dword(value, index),
        }
    }

    #[inline(never)]
    fn scattered_dword(&mut self, value: Value, index: u32) -> Operand {
        match self.place(value) {
            Place::Whole(whole) => part(whole, index, 1),
            Place::Pieces(span) => self.tables.pieces[span.range()][index as usize],
            Place::Field(field) => self.shifted_down(field),
            Place::Stack(base, offset) => self.stack_address(base, offset),
            Place::Unset => unreachable!("floating values get a place on demand"),
        }
    }

    /// A value of at most 32 bits.
    #[inline]
    pub fn word(&mut self, value: Value) -> Operand {
        self.dword(value, 0)
    }

    pub fn halves(&mut self, value: Value) -> [Operand; 2] {
        [self.dword(value, 0), self.dword(value, 1)]
    }

    pub fn dwords(&mut self, value: Value) -> Dwords {
        (0..self.dwords_in(self.func.ty(value))).map(|index| self.dword(value, index)).collect()
    }

    /// A whole value as one operand, in whichever bank it lies. Its slice may be misaligned.
    pub fn operand(&mut self, value: Value) -> Operand {
        match self.place(value) {
            Place::Whole(whole) => whole,
            Place::Pieces(_) => {
                let bank = if self.is_scalar(value) { Bank::Sgpr } else { Bank::Vgpr };
                self.operand_in(value, bank)
            }
            _ => self.word(value),
        }
    }

    /// A whole value as an aligned tuple of a bank. A value in VGPRs must be uniform to be had in SGPRs.
    pub fn operand_in(&mut self, value: Value, bank: Bank) -> Operand {
        let dwords = self.dwords_in(self.func.ty(value));
        match self.place(value) {
            Place::Pieces(_)
                if !self.tables.loops.is_empty()
                    && let pieces = self.dwords(value)
                    && let Some(tuple) = self.invariant_tuple(Recipe::Collect(value, bank), &pieces, bank) =>
            {
                tuple
            }
            Place::Pieces(_) => self.share(Recipe::Collect(value, bank), |lower| {
                let pieces = lower.dwords(value);
                let tuple = lower.collect(&pieces, bank);
                // Later users read the tuple, so that the pieces end here and can be made in its registers.
                let in_bank = |piece: &Operand| piece.value().is_some_and(|each| lower.mir.classes[each].bank == bank);
                if lower.def_blocks[value] == lower.block && pieces.iter().all(in_bank) {
                    lower.define(value, tuple);
                }
                tuple
            }),
            _ => {
                let whole = self.operand(value);
                self.in_bank(whole, dwords, bank)
            }
        }
    }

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
            None => self.collect_anew(dwords, bank),
        }
    }

    fn collect_anew(&mut self, dwords: &[Operand], bank: Bank) -> Operand {
        let mut sources = Dwords::new();
        for &dword in dwords {
            let dword = if bank == Bank::Sgpr && self.is_vector(dword) { self.first_lane(dword) } else { dword };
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
            _ => self.moved_to(operand, dwords, bank),
        }
    }

    #[inline(never)]
    fn moved_to(&mut self, operand: Operand, dwords: u32, bank: Bank) -> Operand {
        match operand {
            Operand::None => {
                let undefined = self.new_value(bank, dwords);
                self.push(Inst::new(Opcode::Undef), &[undefined], &[]);
                undefined
            }
            _ if bank == Bank::Sgpr && self.is_vector(operand) => {
                self.share(Recipe::Copy(operand, dwords as u8, bank), |lower| {
                    let lanes: Dwords = (0..dwords).map(|index| lower.first_lane(part(operand, index, 1))).collect();
                    lower.join(&lanes)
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

    pub fn first_lane(&mut self, dword: Operand) -> Operand {
        self.valu(Op::v_readfirstlane_b32, &[dword])
    }

    #[inline]
    pub fn is_aligned(&self, slice: Slice) -> bool {
        if slice.first == 0 || slice.dwords == 1 {
            return true;
        }
        let alignment = match self.mir.classes[slice.value].bank {
            Bank::Sgpr => self.target.sgpr_alignment(slice.dwords.into()),
            Bank::Vgpr | Bank::Agpr => self.target.vgpr_alignment(slice.dwords.into()),
        };
        u32::from(slice.first) & (alignment - 1) == 0
    }

    #[inline]
    pub fn is_vector(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Value(slice) if self.mir.classes[slice.value].bank != Bank::Sgpr)
    }

    #[inline]
    pub fn all_scalar(&self, operands: &[Operand]) -> bool {
        !operands.iter().any(|&operand| self.is_vector(operand))
    }

    /// Whether no part of a value lies in a vector register.
    #[inline]
    pub fn is_scalar(&self, value: Value) -> bool {
        match self.tables.places[value] {
            Place::Whole(operand) | Place::Field(Field { dword: operand, .. }) => !self.is_vector(operand),
            Place::Pieces(span) => self.all_scalar(&self.tables.pieces[span.range()]),
            Place::Unset | Place::Stack(..) => true,
        }
    }

    /// Where a narrow value, or the low end of a wider one, lies.
    pub fn field(&mut self, value: Value) -> Field {
        match self.place(value) {
            Place::Field(field) => field,
            _ => Field { dword: self.word(value), shift: 0, above: Extension::Junk },
        }
    }

    pub fn shifted_down(&mut self, field: Field) -> Operand {
        if field.shift == 0 {
            return field.dword;
        }
        let amount = Operand::Const(field.shift.into());
        self.share(Recipe::Derived(Op::s_lshr_b32, field.dword, field.shift.into()), |lower| {
            lower.binary(IrOp::LShr, field.dword, amount)
        })
    }

    fn stack_address(&mut self, base: Reg, offset: i32) -> Operand {
        let base = Operand::Reg(base, 1);
        let offset = Operand::Const((offset as u32).into());
        if self.mir.frame.scratch_resource.is_none() {
            return self.salu(Op::s_add_i32, &[base, offset]);
        }
        let per_lane = self.salu(Op::s_lshr_b32, &[base, Operand::Const(self.target.wave_size().ilog2().into())]);
        self.binary(IrOp::Add, per_lane, offset)
    }
}
