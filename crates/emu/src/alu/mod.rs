//! What each arithmetic opcode computes for one lane.
//!
//! Over a thousand opcodes differ mostly in their types and in where their operands live. So that one function can
//! serve every width, and the scalar, vector and packed forms, sources are widened to 64 bits first: integers are
//! extended, and floats become `f64`. The result is narrowed by its type afterwards.
//!
//! Each submodule maps its opcodes to a [`Semantics`], taking operand widths from the instruction table. For a packed
//! opcode this describes one element. The arithmetic follows the pseudocode in AMD's ISA manuals.

pub mod atomic;
mod compare;
mod convert;
mod dot;
mod float;
pub mod integer;
mod scalar;
pub mod simd;
mod types;

use wavec_isa::Op;

use crate::base::float::{HALF, Mode, Rounding, power_of_two};
use crate::base::hardware::{Feature, Hardware};
pub use dot::is_dot_product;
pub use float::is_transcendental;
pub use types::{I8, I16, I32, I64, Type, U8, U16, U32, U64};

/// The widened sources of one lane, and what else its result can depend on.
#[derive(Clone, Copy)]
pub struct LaneInputs<'a> {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    /// This lane's bit of the mask, or SCC: read, written or both.
    pub flag: bool,
    /// The lane's number.
    pub index: u32,
    pub mode: Mode,
    pub semantics: &'a Semantics,
}

impl LaneInputs<'_> {
    /// `x`, `y` and `z` are `a`, `b` and `c` read as floats.
    fn x(&self) -> f64 {
        f64::from_bits(self.a)
    }

    fn y(&self) -> f64 {
        f64::from_bits(self.b)
    }

    fn z(&self) -> f64 {
        f64::from_bits(self.c)
    }

    fn signed(&self) -> (i64, i64, i64) {
        (self.a as i64, self.b as i64, self.c as i64)
    }

    /// The width of the result.
    fn bits(&self) -> u32 {
        self.semantics.result.bits()
    }

    /// A shift amount, cut to the width of the result.
    fn amount(&self, value: u64) -> u32 {
        value as u32 & (self.bits() - 1)
    }

    /// A conversion from double to single precision rounds as doubles do, which is what LLVM's `SIModeRegister` assumes.
    fn rounding(&self) -> Rounding {
        self.mode.rounding(self.semantics.result == Type::Single && self.semantics.sources[0] != Type::Double)
    }

    /// Sets the flag and passes the result on.
    fn flagged(&mut self, flag: bool, result: u64) -> u64 {
        self.flag = flag;
        result
    }
}

pub type Compute = fn(&mut LaneInputs) -> u64;

/// What an instruction does to its flag: SCC, or a lane mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagOut {
    Unchanged,
    Computed,
    ResultIsNonZero,
}

/// The meaning of an arithmetic instruction.
#[derive(Clone, Copy, Debug)]
pub struct Semantics {
    pub compute: Compute,
    pub sources: [Type; 3],
    /// How many of the sources it reads. One beyond those in the instruction is the old destination.
    pub arity: usize,
    pub result: Type,
    pub reads_flag: bool,
    pub flag_out: FlagOut,
    /// Flushes denormals whatever the mode says.
    pub always_flushes: bool,
    /// For a comparison, the outcomes that make it true.
    condition: compare::Outcomes,
    /// `minimum` and `maximum` return a NaN source, where `min` and `max` return the other one.
    propagates_nan: bool,

    // The decoder fills these in from the instruction's modifiers.
    pub clamp: bool,
    /// The output modifier, as a power of two.
    pub omod_exponent: i32,
    /// The boolean function of `v_bitop3`.
    pub truth_table: u8,
    /// Which of an integer dot product's two sources hold signed elements.
    pub signed_sources: [bool; 2],
    /// For a dot product of pairs, which sources give their other half as the first element, and as the second.
    pub crossed_halves: [u8; 2],
    /// Which of its two products have one negated factor.
    pub negated_products: [bool; 2],

    // These come from the features of the same names.
    fp8_fnuz: bool,
    min_max_ignore_signalling_nan: bool,
}

impl Semantics {
    fn new(result: Type, sources: &[Type], compute: Compute) -> Semantics {
        Semantics {
            compute,
            sources: [0, 1, 2].map(|slot| sources.get(slot).copied().unwrap_or(U32)),
            arity: sources.len(),
            result,
            reads_flag: false,
            flag_out: FlagOut::Unchanged,
            always_flushes: false,
            condition: compare::Outcomes::NONE,
            propagates_nan: false,
            clamp: false,
            omod_exponent: 0,
            truth_table: 0,
            signed_sources: [false; 2],
            crossed_halves: [0; 2],
            negated_products: [false; 2],
            fp8_fnuz: false,
            min_max_ignore_signalling_nan: false,
        }
    }

    /// For an opcode whose sources and result have one type.
    fn same_type(ty: Type, arity: usize, compute: Compute) -> Semantics {
        Semantics::new(ty, &[ty; 3][..arity], compute)
    }

    fn reading_flag(self) -> Semantics {
        Semantics { reads_flag: true, ..self }
    }

    fn writing_flag(self) -> Semantics {
        Semantics { flag_out: FlagOut::Computed, ..self }
    }

    /// The semantics of an opcode, if it is arithmetic on one or two dwords.
    pub fn of(op: Op, hardware: &Hardware) -> Option<Semantics> {
        let tables = [
            compare::semantics,
            float::semantics,
            scalar::semantics,
            integer::semantics,
            convert::semantics,
            dot::semantics,
        ];
        Some(Semantics {
            fp8_fnuz: hardware.has(Feature::Fp8Fnuz),
            min_max_ignore_signalling_nan: hardware.has(Feature::MinMaxIgnoreSignallingNan),
            ..tables.iter().find_map(|table| table(op))?
        })
    }

    pub fn keeps_denormal_input(&self, slot: usize, mode: Mode) -> bool {
        !self.always_flushes && mode.keeps_denormal_inputs(self.sources[slot] == Type::Single)
    }

    /// The result's bits and the flag, for widened sources.
    #[inline(always)]
    pub fn apply(&self, [a, b, c]: [u64; 3], flag: bool, index: u32, mode: Mode) -> (u64, bool) {
        let mut lane = LaneInputs { a, b, c, flag, index, mode, semantics: self };
        let mut wide = (self.compute)(&mut lane);
        if self.clamp || self.omod_exponent != 0 {
            wide = self.modify(wide, mode);
        }
        if self.result == Type::Half && mode.saturates() {
            wide = HALF.saturate(f64::from_bits(wide)).to_bits();
        }
        let keep_denormals = !self.always_flushes && mode.keeps_denormal_outputs(self.result == Type::Single);
        let result = self.result.narrow(wide, lane.rounding(), keep_denormals);
        (result, if self.flag_out == FlagOut::ResultIsNonZero { result != 0 } else { lane.flag })
    }

    fn modify(&self, wide: u64, mode: Mode) -> u64 {
        if !self.result.is_float() {
            let (low, high) = self.result.range();
            return if self.clamp && self.result.bits() < 64 { (wide as i64).clamp(low, high) as u64 } else { wide };
        }
        self.modify_float(f64::from_bits(wide), self.result, mode).to_bits()
    }

    /// Applies the output modifier and `clamp` to a result of type `ty`, or to one element of a packed result.
    fn modify_float(&self, mut value: f64, ty: Type, mode: Mode) -> f64 {
        // The hardware ignores the output modifier in IEEE mode, and where it keeps denormal results.
        if !mode.ieee() && !mode.keeps_denormal_outputs(ty == Type::Single) && self.omod_exponent != 0 {
            value = value * power_of_two(self.omod_exponent) + 0.0;
        }
        if self.clamp && (!value.is_nan() || mode.clamps_nan_to_zero()) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        value
    }

    /// The result's bits and the flag, for sources as registers hold them.
    pub fn apply_raw(&self, raw: [u64; 3], flag: bool, index: u32, mode: Mode) -> (u64, bool) {
        let mut wide = raw;
        for (slot, value) in wide.iter_mut().enumerate().take(self.arity) {
            *value = self.sources[slot].widen(*value, self.keeps_denormal_input(slot, mode));
        }
        self.apply(wide, flag, index, mode)
    }

    /// Which bits of the result, and whether the flag, depend on the `undefined` bits of the sources and flag.
    ///
    /// It tries other values for those bits and sees what changes. Masks, shifts and selects thus need no propagation
    /// rules of their own, and a bit is reported as undefined only if some input really changes it.
    pub fn undefined(
        &self,
        raw: [u64; 3],
        flag: bool,
        undefined: ([u64; 3], bool),
        index: u32,
        mode: Mode,
    ) -> (u64, bool) {
        const MIXED: u64 = 0x3fd5_aa96_4a5c_3c69;
        let (unknown, flag_unknown) = undefined;
        let (result, flag_out) = self.apply_raw(raw, flag, index, mode);
        let mut changed = (0, false);
        let mut probe = |values: [u64; 3], flag: bool| {
            let blend = [0, 1, 2].map(|slot| raw[slot] & !unknown[slot] | values[slot] & unknown[slot]);
            let (other, other_flag) = self.apply_raw(blend, flag, index, mode);
            changed = (changed.0 | (other ^ result), changed.1 | (other_flag != flag_out));
        };
        for pattern in [0, u64::MAX, MIXED, !MIXED] {
            probe([pattern; 3], flag ^ (flag_unknown && pattern & 1 == 0));
        }
        for slot in (0..3).filter(|&slot| unknown[slot] != 0) {
            let sign = 1 << (self.sources[slot].bits() - 1);
            // The other source's value is the one that makes a comparison for equality hold.
            for pattern in [!raw[slot], raw[usize::from(slot == 0)], sign, !sign] {
                let mut values = raw;
                values[slot] = pattern;
                probe(values, flag);
            }
        }
        changed
    }
}
