//! MFMA and WMMA: where each element lies, and the product.
//!
//! Layouts are those of AMD's matrix instruction calculator. Sums of narrow products are kept in double precision
//! and rounded once, so their last bit can differ from the hardware's.

use wavec_isa::{Family, Generation, Inst, Operand, Target};

use crate::alu::{Type, ones, sign_extend};
use crate::float::{FP4, FP6, Format, Rounding, SINGLE, WIDE_RANGE_FP6};
use crate::memory::Word;
use crate::program::Program;
use crate::wave::{Value, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Plain(Type),
    /// A float of at most eight bits.
    Small(Format),
    /// Single precision with only 10 bits of fraction.
    Reduced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    Cdna,
    Rdna3,
    Rdna4,
}

/// `blocks` products of a `size` by `depth` matrix with a `depth` by `size` one.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    layout: Layout,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub inputs: [Element; 2],
    pub result: Type,
    /// A holds two of every four elements, and a third source says which. The addend is the destination.
    pub is_sparse: bool,
    /// `cbsz` and `blgp` of an MFMA broadcast and move lanes, unless they have another use.
    is_rearranged: bool,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Element::Plain(ty) => ty.bits() as usize,
            Element::Small(format) => format.bits() as usize,
            Element::Reduced => 32,
        }
    }

    fn value(self, bits: u64) -> f64 {
        match self {
            Element::Plain(ty) if ty.is_float() => f64::from_bits(ty.widen(bits, true)),
            Element::Plain(ty) => ty.widen(bits, true) as i64 as f64,
            Element::Small(format) => format.decode(bits as u32),
            Element::Reduced => SINGLE.decode(bits as u32 & !0x1fff),
        }
    }
}

/// The `bits` bits at bit `at` of an operand, in one lane. A constant repeats.
fn field(wave: &Wave, program: &Program, operand: Operand, lane: usize, at: usize, bits: usize) -> Value {
    let whole = match operand.reg() {
        Some(reg) if reg.is_vector() => wave.vector(program.allocation.row(reg) + at / 32, at % 32 + bits > 32, lane),
        Some(reg) => wave.scalar(reg.0.into(), false),
        None => Value::new(operand.constant().unwrap_or(0) << if bits == 16 { at % 32 } else { 0 }),
    };
    whole.map(|whole| whole >> (at % 32) & ones(bits as u32))
}

impl Product {
    pub fn of(inst: &Inst, target: Target) -> Option<Product> {
        let (family, name) = inst.op.name()[2..].split_once('_')?;
        let (is_sparse, controls) = (family.starts_with('s'), inst.mods.matrix());
        let (result, rest) = name.split_once('_')?;
        let result = Type::parse(result)?;
        let mut shape = rest.splitn(3, 'x');
        let (size, tail) = (shape.next()?.parse().ok()?, shape.nth(1)?);
        let (depth, types) = tail.split_at(tail.find(|letter: char| !letter.is_ascii_digit())?);
        let mut types = types.split('_').filter(|word| !word.is_empty() && !word.ends_with('b'));
        let first = types.next()?;
        let element = |word: &str, slot: u8| match word {
            "fp8" | "bf8" => Some(Element::Small(Format::eight_bit(word == "bf8", target.family() == Family::Gfx942))),
            "f8f6f4" => {
                let formats =
                    [Format::eight_bit(false, false), Format::eight_bit(true, false), FP6, WIDE_RANGE_FP6, FP4];
                formats
                    .get(usize::from(if slot == 0 { controls.cbsz } else { controls.blgp }))
                    .copied()
                    .map(Element::Small)
            }
            "xf32" => Some(Element::Reduced),
            "iu8" | "iu4" => Type::parse(&word.replace("iu", if inst.mods.neg >> slot & 1 != 0 { "i" } else { "u" }))
                .map(Element::Plain),
            _ => Type::parse(word).map(Element::Plain),
        };
        let layout = match target.generation() {
            Generation::Gfx9 => Layout::Cdna,
            Generation::Gfx12 => Layout::Rdna4,
            _ => Layout::Rdna3,
        };
        let results = inst.defs[0].regs().len() * 64 * 32 / result.bits() as usize;
        let product = Product {
            layout,
            size,
            depth: depth.parse().ok()?,
            blocks: if layout == Layout::Cdna { results / (size * size) } else { 1 },
            inputs: [element(first, 0)?, element(types.next().unwrap_or(first), 1)?],
            result,
            is_sparse,
            is_rearranged: layout == Layout::Cdna && result != Type::Double && !is_sparse && first != "f8f6f4",
        };
        product.pairs_within_lanes(inst).then_some(product)
    }

    /// Whether each element of A meets one of B in the same group of lanes. Only then is the order of `k` no
    /// matter; where it is, the emulator does not know it.
    fn pairs_within_lanes(&self, inst: &Inst) -> bool {
        let [a, b] = [0, 1].map(|slot| inst.srcs[slot].regs().len());
        let is_wide_and_narrow = (self.inputs[0].bits() < 8) != (self.inputs[1].bits() < 8);
        !is_wide_and_narrow && (!self.is_sparse || (b == 2 * a && (self.layout != Layout::Cdna || a == 2)))
    }

    /// Element `k` of a sparse row, in the lane that holds it. `item` counts the zeros too.
    fn sparse_element(&self, wave: &Wave, inst: &Inst, program: &Program, lane: usize, item: usize) -> (Value, usize) {
        let (bits, controls) = (self.inputs[0].bits(), inst.mods.matrix());
        let index_bits = 2 * inst.srcs[0].regs().len() * 32 / bits;
        let set = if self.layout != Layout::Cdna {
            inst.mods.op_sel
        } else {
            controls.abid * u8::from(controls.cbsz & 3 == 0)
        };
        let first = item / 4 * 2;
        let indices = field(wave, program, inst.srcs[2], lane, usize::from(set) * index_bits % 32 + 2 * first, 4);
        let stored =
            (0..2).find(|which| indices.bits as usize >> (2 * which) & 3 == item % 4).map(|which| first + which);
        let value =
            stored.map_or(Value::new(0), |stored| field(wave, program, inst.srcs[0], lane, stored * bits, bits));
        (Value { undefined: value.undefined | indices.undefined, ..value }, stored.unwrap_or(0))
    }

    /// The lane and the index within it of element `k` of a row of A or a column of B.
    fn input_place(&self, block: usize, line: usize, k: usize, lanes: usize) -> (usize, usize) {
        if self.layout == Layout::Rdna3 {
            return (line + 16 * block, k);
        }
        let in_lane = (self.depth * self.blocks * self.size / lanes).max(32 / self.inputs[0].bits());
        (line + self.size * (block + self.blocks * (k / in_lane)), k % in_lane)
    }

    /// The lane and the index within it of an element of C and D.
    fn result_place(&self, block: usize, row: usize, column: usize, lanes: usize) -> (usize, usize) {
        match (self.layout, self.size) {
            (Layout::Rdna3, _) => (column + 16 * (row % (lanes / 16)), row / (lanes / 16)),
            (Layout::Rdna4, _) if lanes == 32 => (column + 16 * (row / 8), row % 8),
            (Layout::Rdna4, _) => (column + 16 * (row / 8) + 32 * (row / 4 % 2), row % 4),
            (Layout::Cdna, 4) if self.result == Type::Double => (column + 4 * block + 16 * row, 0),
            (Layout::Cdna, _) if self.result == Type::Double => (column + 16 * (row % 4), row / 4),
            (Layout::Cdna, 4) => (column + 4 * block, row),
            (Layout::Cdna, size) => {
                let groups = 64 / size;
                (column + size * (row / 4 % groups), row % 4 + 4 * (row / 4 / groups) + block * size * size / 64)
            }
        }
    }

    /// The rows of A or the columns of B, one after another, and which of them hold an undefined bit.
    fn gather(&self, wave: &Wave, inst: &Inst, program: &Program, slot: usize) -> (Vec<f64>, Vec<bool>) {
        let (element, controls) = (self.inputs[slot], inst.mods.matrix());
        // On gfx11 each 16 lanes have a copy of their own.
        let blocks = if self.layout == Layout::Rdna3 { wave.lanes / 16 } else { self.blocks };
        let mut values = Vec::with_capacity(blocks * self.size * self.depth);
        let mut tainted = vec![false; blocks * self.size];
        let is_rearranged = self.is_rearranged;
        let negated = [inst.mods.neg, inst.mods.neg_hi].map(|neg| self.negations(inst, program, neg) >> slot & 1 != 0);
        for (index, tainted) in tainted.iter_mut().enumerate() {
            let mut block = index / self.size;
            if is_rearranged && slot == 0 {
                let broadcast = ones(controls.cbsz.into()) as usize;
                block = (block & !broadcast | usize::from(controls.abid) & broadcast) % blocks;
            }
            for k in 0..self.depth {
                let (lane, item) = self.input_place(block, index % self.size, k, wave.lanes);
                let lane = match if is_rearranged && slot == 1 { usize::from(controls.blgp) } else { 0 } {
                    0 => lane,
                    pattern @ (1 | 2) => lane % 32 + 32 * (pattern - 1),
                    3 => (lane + 16) % 64,
                    pattern => lane % 16 + 16 * (pattern - 4),
                };
                let (found, item) = if self.is_sparse && slot == 0 {
                    self.sparse_element(wave, inst, program, lane, item)
                } else {
                    (field(wave, program, inst.srcs[slot], lane, item * element.bits(), element.bits()), item)
                };
                *tainted |= found.undefined != 0;
                values.push(element.value(found.bits) * if negated[item % 2] { -1.0 } else { 1.0 });
            }
        }
        (values, tainted)
    }

    /// The sources that are negated: by `neg` bits in a float WMMA, and by `blgp` in a double-precision MFMA.
    fn negations(&self, inst: &Inst, program: &Program, neg: u8) -> u8 {
        match self.result {
            Type::Double if program.target.family() != Family::Gfx90a => inst.mods.matrix().blgp,
            result if result.is_float() && self.layout != Layout::Cdna => neg,
            _ => 0,
        }
    }

    pub fn addend(&self, inst: &Inst) -> Operand {
        if self.is_sparse { inst.defs[0] } else { inst.srcs[2] }
    }

    /// Matrix instructions ignore `exec`.
    pub fn run(&self, wave: &mut Wave, inst: &Inst, program: &Program) {
        let Some(first) = inst.defs[0].reg().map(|reg| program.allocation.row(reg)) else { return };
        let ((rows, tainted_rows), (columns, tainted_columns)) =
            (self.gather(wave, inst, program, 0), self.gather(wave, inst, program, 1));
        let bits = self.result.bits() as usize;
        // gfx11 gives each 16-bit result a register, and `op_sel` picks the half.
        let (pitch, start) = if self.layout == Layout::Rdna3 && bits == 16 {
            (32, usize::from(inst.mods.op_sel & 4) * 4)
        } else {
            (bits, 0)
        };
        let (negate, absolute) = (self.negations(inst, program, inst.mods.neg) & 4 != 0, inst.mods.neg_hi & 4 != 0);
        let mut results = Vec::with_capacity(self.blocks * self.size * self.size);
        for index in 0..self.blocks * self.size * self.size {
            let (block, row, column) =
                (index / self.size / self.size, index / self.size % self.size, index % self.size);
            let (lane, item) = self.result_place(block, row, column, wave.lanes);
            let copy = if self.layout == Layout::Rdna3 { lane / 16 } else { block };
            let (row, column, at) = (copy * self.size + row, copy * self.size + column, start + item * pitch);
            let addend = field(wave, program, self.addend(inst), lane, at, bits);
            let mut sum = Element::Plain(self.result).value(addend.bits);
            if self.result.is_float() {
                sum = if absolute { sum.abs() } else { sum } * if negate { -1.0 } else { 1.0 };
            }
            let pairs = rows[row * self.depth..][..self.depth].iter().zip(&columns[column * self.depth..]);
            let sum = match self.inputs[0] {
                Element::Plain(Type::Double) => pairs.fold(sum, |sum, (a, b)| a.mul_add(*b, sum)),
                Element::Plain(Type::Single) => {
                    pairs.fold(sum, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum as f32).into())
                }
                _ => pairs.fold(sum, |sum, (a, b)| a * b + sum),
            };
            let wide = match self.result {
                Type::Signed(_) if inst.mods.clamp => sum as i32 as u64,
                Type::Signed(_) => sign_extend(sum as i64 as u64, 32),
                _ => sum.to_bits(),
            };
            let is_tainted = addend.undefined != 0 || tainted_rows[row] || tainted_columns[column];
            let value = Value {
                bits: self.result.narrow(wide, Rounding::Nearest, true),
                undefined: if is_tainted { u64::MAX } else { 0 },
            };
            results.push((lane, at, value));
        }
        for (lane, at, value) in results {
            for dword in 0..bits.div_ceil(32) {
                let register = &mut wave.vectors[first + at / 32 + dword];
                let word: Word = value.word(dword).map(|word| word << (at % 32));
                register.set(lane, register.get(lane).merge(word, (ones(bits as u32) << (at % 32)) as u32));
            }
        }
    }

    /// How many passes of four cycles an MFMA takes.
    pub fn passes(&self, target: Target) -> u32 {
        let is_doubled =
            self.blocks == 1 && self.inputs[0] != Element::Plain(Type::Single) && target.family() != Family::Gfx90a;
        match (self.result, self.size) {
            (Type::Double, 4) => 4,
            (Type::Double, _) if target.family() == Family::Gfx950 => 16,
            (Type::Double, _) => 8,
            (_, 4) => 2,
            // With an eight-bit input, the shapes that take any small float run at half their rate.
            (_, size)
                if !self.is_sparse
                    && size * self.depth == 2048
                    && self.inputs.iter().any(|input| input.bits() == 8) =>
            {
                size as u32 / 2
            }
            (_, size) => size as u32 / if is_doubled { 4 } else { 2 },
        }
    }
}
