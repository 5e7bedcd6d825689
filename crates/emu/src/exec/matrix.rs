//! Executes MFMA and WMMA, which compute D = A × B + C on matrices that are spread over all lanes of a wave.
//!
//! A and B are gathered into plain arrays, and each element of D is then computed and put in its lane. The layouts are
//! those of AMD's matrix instruction calculator. Sums of narrow products are kept in double precision and rounded once,
//! so their last bit can differ from the hardware's.

use wavec_isa::{Inst, Operand};

use super::Wave;
use crate::alu::Type;
use crate::base::bits::{ones, sign_extend};
use crate::base::float::{Rounding, scale_factor};
use crate::base::hardware::{Feature, MatrixLayout};
use crate::base::value::{Dword, Value};
use crate::decode::Program;
use crate::decode::matrix::{Element, MatrixOp, Scale};

/// The `bits` bits at bit `at` of an operand, in one lane. A constant repeats.
fn field(wave: &Wave, program: &Program, operand: Operand, lane: usize, at: usize, bits: usize) -> Value {
    let whole = match operand.reg() {
        Some(reg) if reg.is_vector() => {
            wave.vector(program.allocation.vector_index(reg) + at / 32, at % 32 + bits > 32, lane)
        }
        Some(reg) => wave.scalar(reg.0.into(), false),
        None => Value::new(operand.constant().unwrap_or(0) << if bits == 16 { at % 32 } else { 0 }),
    };
    whole.map(|whole| whole >> (at % 32) & ones(bits as u32))
}

/// An element of a sparse row of A in the lane that holds it, and its index among those stored. `item` counts the
/// zeros too.
fn sparse_element(
    op: &MatrixOp,
    wave: &Wave,
    inst: &Inst,
    program: &Program,
    lane: usize,
    item: usize,
) -> (Value, usize) {
    let (bits, controls) = (op.inputs[0].bits(), inst.mods.matrix());
    let index_bits = 2 * inst.srcs[0].regs().len() * 32 / bits;
    let set = if op.layout != MatrixLayout::Cdna {
        inst.mods.op_sel
    } else {
        controls.abid * u8::from(controls.cbsz & 3 == 0)
    };
    let first = item / 4 * 2;
    let indices = field(wave, program, inst.srcs[2], lane, usize::from(set) * index_bits % 32 + 2 * first, 4);
    let stored = (0..2).find(|which| indices.bits as usize >> (2 * which) & 3 == item % 4).map(|which| first + which);
    let value = stored.map_or(Value::new(0), |stored| field(wave, program, inst.srcs[0], lane, stored * bits, bits));
    (Value { undefined: value.undefined | indices.undefined, ..value }, stored.unwrap_or(0))
}

/// The lane and the index within it of element `k` of a row of A or a column of B.
fn input_position(op: &MatrixOp, slot: usize, block: usize, line: usize, k: usize, lanes: usize) -> (usize, usize) {
    if op.layout == MatrixLayout::Rdna3 {
        return (line + 16 * block, k);
    }
    let in_lane = (op.depth * op.blocks * op.size / lanes).max(32 / op.inputs[0].bits());
    // The lanes of a line take runs of consecutive elements in turn. With gfx950's inputs of eight registers a run is
    // 16 bytes, so each lane takes two. Source: AMD's emulator rocjitsu.
    let bits = op.inputs[slot].bits();
    let has_two_runs = op.layout == MatrixLayout::Cdna && in_lane * bits == 256 && !(op.is_sparse && slot == 0);
    let run = if has_two_runs { in_lane / 2 } else { in_lane };
    let (turn, groups) = (k / run, op.depth.div_ceil(in_lane));
    (line + op.size * (block + op.blocks * (turn % groups)), turn / groups * run + k % run)
}

/// The lane and the index within it of an element of C and D.
fn result_position(op: &MatrixOp, block: usize, row: usize, column: usize, lanes: usize) -> (usize, usize) {
    match (op.layout, op.size) {
        (MatrixLayout::Rdna3, _) => (column + 16 * (row % (lanes / 16)), row / (lanes / 16)),
        (MatrixLayout::Rdna4, _) if lanes == 32 => (column + 16 * (row / 8), row % 8),
        (MatrixLayout::Rdna4, _) => (column + 16 * (row / 8) + 32 * (row / 4 % 2), row % 4),
        (MatrixLayout::Cdna, 4) if op.result == Type::Double => (column + 4 * block + 16 * row, 0),
        (MatrixLayout::Cdna, _) if op.result == Type::Double => (column + 16 * (row % 4), row / 4),
        (MatrixLayout::Cdna, 4) => (column + 4 * block, row),
        (MatrixLayout::Cdna, size) => {
            let groups = 64 / size;
            (column + size * (row / 4 % groups), row % 4 + 4 * (row / 4 / groups) + block * size * size / 64)
        }
    }
}

/// The rows of A or the columns of B, one after another, and which of them hold an undefined bit.
fn gather(op: &MatrixOp, wave: &Wave, inst: &Inst, program: &Program, slot: usize) -> (Vec<f64>, Vec<bool>) {
    let (element, controls) = (op.inputs[slot], inst.mods.matrix());
    // On gfx11 each 16 lanes have a copy of their own.
    let blocks = if op.layout == MatrixLayout::Rdna3 { wave.lanes / 16 } else { op.blocks };
    let mut values = Vec::with_capacity(blocks * op.size * op.depth);
    let mut undefined = vec![false; blocks * op.size];
    let is_rearranged = op.is_rearranged;
    let negated = [inst.mods.neg, inst.mods.neg_hi].map(|neg| negations(op, inst, program, neg) >> slot & 1 != 0);
    for (index, undefined) in undefined.iter_mut().enumerate() {
        let mut block = index / op.size;
        if is_rearranged && slot == 0 {
            let broadcast = ones(controls.cbsz.into()) as usize;
            block = (block & !broadcast | usize::from(controls.abid) & broadcast) % blocks;
        }
        for k in 0..op.depth {
            let (lane, item) = input_position(op, slot, block, index % op.size, k, wave.lanes);
            let lane = match if is_rearranged && slot == 1 { usize::from(controls.blgp) } else { 0 } {
                0 => lane,
                pattern @ (1 | 2) => lane % 32 + 32 * (pattern - 1),
                3 => (lane + 16) % 64,
                pattern => lane % 16 + 16 * (pattern - 4),
            };
            let (found, item) = if op.is_sparse && slot == 0 {
                sparse_element(op, wave, inst, program, lane, item)
            } else {
                (field(wave, program, inst.srcs[slot], lane, item * element.bits(), element.bits()), item)
            };
            *undefined |= found.undefined != 0;
            values.push(element.value(found.bits) * if negated[item % 2] { -1.0 } else { 1.0 });
        }
        if let Some(scales) = op.scales {
            let Scale { operand, shift } = scales[slot];
            for (group, elements) in values[index * op.depth..].chunks_mut(Scale::BLOCK).enumerate() {
                let exponent = field(wave, program, operand, index + op.size * group, shift, 8);
                *undefined |= exponent.undefined != 0;
                for element in elements {
                    *element *= scale_factor(exponent.bits as u32);
                }
            }
        }
    }
    (values, undefined)
}

/// The sources that are negated: by `neg` bits in a float WMMA, and by `blgp` in a double-precision MFMA.
fn negations(op: &MatrixOp, inst: &Inst, program: &Program, neg: u8) -> u8 {
    match op.result {
        Type::Double if program.has(Feature::DgemmNegatesByBlgp) => inst.mods.matrix().blgp,
        result if result.is_float() && op.layout != MatrixLayout::Cdna => neg,
        _ => 0,
    }
}

/// Matrix instructions ignore `exec`.
pub fn run(op: &MatrixOp, wave: &mut Wave, inst: &Inst, program: &Program) {
    let Some(first) = inst.defs[0].reg().map(|reg| program.allocation.vector_index(reg)) else { return };
    let ((rows, undefined_rows), (columns, undefined_columns)) =
        (gather(op, wave, inst, program, 0), gather(op, wave, inst, program, 1));
    let bits = op.result.bits() as usize;
    // gfx11 gives each 16-bit result a register, and `op_sel` picks the half.
    let (pitch, start) = if op.layout == MatrixLayout::Rdna3 && bits == 16 {
        (32, usize::from(inst.mods.op_sel & 4) * 4)
    } else {
        (bits, 0)
    };
    let (negate, absolute) = (negations(op, inst, program, inst.mods.neg) & 4 != 0, inst.mods.neg_hi & 4 != 0);
    let mut results = Vec::with_capacity(op.blocks * op.size * op.size);
    for index in 0..op.blocks * op.size * op.size {
        let (block, row, column) = (index / op.size / op.size, index / op.size % op.size, index % op.size);
        let (lane, item) = result_position(op, block, row, column, wave.lanes);
        let copy = if op.layout == MatrixLayout::Rdna3 { lane / 16 } else { block };
        let (row, column, at) = (copy * op.size + row, copy * op.size + column, start + item * pitch);
        let addend = field(wave, program, op.addend(inst), lane, at, bits);
        let mut sum = Element::Plain(op.result).value(addend.bits);
        if op.result.is_float() {
            sum = if absolute { sum.abs() } else { sum } * if negate { -1.0 } else { 1.0 };
        }
        let pairs = rows[row * op.depth..][..op.depth].iter().zip(&columns[column * op.depth..]);
        let sum = match op.inputs[0] {
            Element::Plain(Type::Double) => pairs.fold(sum, |sum, (a, b)| a.mul_add(*b, sum)),
            Element::Plain(Type::Single) => {
                pairs.fold(sum, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum as f32).into())
            }
            _ => pairs.fold(sum, |sum, (a, b)| a * b + sum),
        };
        let wide = match op.result {
            Type::Signed(_) if inst.mods.clamp => sum as i32 as u64,
            Type::Signed(_) => sign_extend(sum as i64 as u64, 32),
            _ => sum.to_bits(),
        };
        let is_undefined = addend.undefined != 0 || undefined_rows[row] || undefined_columns[column];
        let value = Value {
            bits: op.result.narrow(wide, Rounding::Nearest, true),
            undefined: if is_undefined { u64::MAX } else { 0 },
        };
        results.push((lane, at, value));
    }
    for (lane, at, value) in results {
        for dword in 0..bits.div_ceil(32) {
            let register = &mut wave.vectors[first + at / 32 + dword];
            let word: Dword = value.dword(dword).map(|word| word << (at % 32));
            register.set(lane, register.get(lane).merge(word, (ones(bits as u32) << (at % 32)) as u32));
        }
    }
}
