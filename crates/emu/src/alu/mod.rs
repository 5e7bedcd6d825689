//! What each arithmetic instruction computes for one lane.
//!
//! A mnemonic reads as a verb and types, so one rule serves every width, and the scalar, vector and packed forms.
//! Sources arrive widened to 64 bits: integers extended, floats as `f64`. The result is narrowed by its type.

mod compare;
mod convert;
mod dot;
pub mod integer;
pub mod real;
pub mod rows;
mod scalar;

use crate::float::{self, BFLOAT, Format, HALF, Mode, Rounding, SINGLE};

/// How the bits of a source or result are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    Half,
    Bfloat,
    Single,
    Double,
}

pub const U16: Type = Type::Unsigned(16);
pub const U32: Type = Type::Unsigned(32);
pub const I32: Type = Type::Signed(32);
pub const U64: Type = Type::Unsigned(64);

impl Type {
    /// The type that a part of a mnemonic names.
    pub fn parse(word: &str) -> Option<Type> {
        Some(match word {
            "f16" => Type::Half,
            "bf16" => Type::Bfloat,
            "f32" => Type::Single,
            "f64" => Type::Double,
            _ if word.starts_with('i') => Type::Signed(word[1..].parse().ok()?),
            _ => Type::Unsigned(word.strip_prefix(['u', 'b'])?.parse().ok()?),
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Type::Unsigned(bits) | Type::Signed(bits) => bits.into(),
            Type::Half | Type::Bfloat => 16,
            Type::Single => 32,
            Type::Double => 64,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Type::Unsigned(_) | Type::Signed(_))
    }

    /// The smallest and largest value of an integer type under 64 bits.
    fn range(self) -> (i64, i64) {
        match self {
            Type::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, ones(self.bits()) as i64),
        }
    }

    /// Widens a register's bits. A denormal becomes zero unless `keep_denormals`.
    #[inline(always)]
    pub fn widen(self, raw: u64, keep_denormals: bool) -> u64 {
        let decode = |format: Format| format.decode(if keep_denormals { raw as u32 } else { format.flush(raw as u32) });
        match self {
            Type::Unsigned(bits) => raw & ones(bits.into()),
            Type::Signed(bits) => sign_extend(raw, bits.into()),
            Type::Half => decode(HALF).to_bits(),
            Type::Bfloat => BFLOAT.decode(raw as u32).to_bits(),
            Type::Single if f32::from_bits(raw as u32).is_normal() => f64::from(f32::from_bits(raw as u32)).to_bits(),
            Type::Single => decode(SINGLE).to_bits(),
            Type::Double if !keep_denormals && f64::from_bits(raw).is_subnormal() => raw & 1 << 63,
            Type::Double => raw,
        }
    }

    /// Widens many values, with a loop for each type.
    pub fn widen_all(self, values: &mut [u64], keep_denormals: bool) {
        #[inline(always)]
        fn each(ty: Type, values: &mut [u64], keep_denormals: bool) {
            values.iter_mut().for_each(|value| *value = ty.widen(*value, keep_denormals));
        }
        match self {
            Type::Unsigned(64) | Type::Signed(64) => {}
            Type::Unsigned(bits) => each(Type::Unsigned(bits), values, keep_denormals),
            Type::Signed(bits) => each(Type::Signed(bits), values, keep_denormals),
            Type::Single => each(Type::Single, values, keep_denormals),
            other => each(other, values, keep_denormals),
        }
    }

    /// The inverse of [`Type::widen`].
    #[inline(always)]
    pub fn narrow(self, wide: u64, rounding: Rounding, keep_denormals: bool) -> u64 {
        let encode = |format: Format| {
            let bits = format.encode(f64::from_bits(wide), rounding);
            u64::from(if keep_denormals { bits } else { format.flush(bits) })
        };
        match self {
            Type::Unsigned(bits) | Type::Signed(bits) => wide & ones(bits.into()),
            Type::Half => encode(HALF),
            Type::Bfloat => BFLOAT.encode(f64::from_bits(wide), Rounding::Nearest).into(),
            Type::Single => match f64::from_bits(wide) as f32 {
                nearest if nearest.is_normal() && rounding == Rounding::Nearest => nearest.to_bits().into(),
                _ => encode(SINGLE),
            },
            Type::Double => self.widen(wide, keep_denormals),
        }
    }
}

/// A mask of the low `count` bits, for any count.
#[inline]
pub fn ones(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Extends the low `bits` bits, 1 to 64, by their sign.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}

/// What differs between processors for the same mnemonic.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Eight-bit floats are the variants without infinity or negative zero.
    pub fnuz: bool,
    /// `min` and `max` pass over a signalling NaN as over a quiet one.
    pub min_ignores_signalling: bool,
}

/// The inputs of one lane.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    /// This lane's bit of the mask, or SCC: read, written or both.
    pub flag: bool,
    pub index: u32,
    pub mode: Mode,
    pub rule: &'a Rule,
}

impl Lane<'_> {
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
        self.rule.result.bits()
    }

    /// A shift amount, cut to the width of the result.
    fn amount(&self, value: u64) -> u32 {
        value as u32 & (self.bits() - 1)
    }

    fn rounding(&self) -> Rounding {
        self.mode.rounding(self.rule.result == Type::Single)
    }

    /// Sets the flag and passes the result on.
    fn flagged(&mut self, flag: bool, result: u64) -> u64 {
        self.flag = flag;
        result
    }
}

pub type Compute = fn(&mut Lane) -> u64;

/// What an instruction does to its flag: SCC, or a lane mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagOut {
    Unchanged,
    Computed,
    ResultIsNonZero,
}

/// The meaning of an arithmetic instruction.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub compute: Compute,
    pub sources: [Type; 3],
    /// How many of the sources it reads. One beyond those in the instruction is the old destination.
    pub arity: usize,
    pub result: Type,
    pub reads_flag: bool,
    pub flag_out: FlagOut,
    /// Flushes denormals whatever the mode says.
    pub always_flushes: bool,
    /// A constant that tells the members of a family apart, such as the truth table of a comparison.
    pub variant: u32,
    pub clamp: bool,
    /// The output modifier, as a power of two.
    pub scale: i32,
    pub dialect: Dialect,
}

impl Rule {
    fn new(result: Type, sources: &[Type], compute: Compute) -> Rule {
        Rule {
            compute,
            sources: [0, 1, 2].map(|slot| sources.get(slot).copied().unwrap_or(U32)),
            arity: sources.len(),
            result,
            reads_flag: false,
            flag_out: FlagOut::Unchanged,
            always_flushes: false,
            variant: 0,
            clamp: false,
            scale: 0,
            dialect: Dialect::default(),
        }
    }

    /// A rule whose sources and result have one type.
    fn alike(ty: Type, arity: usize, compute: Compute) -> Rule {
        Rule::new(ty, &[ty; 3][..arity], compute)
    }

    fn variant(self, variant: u32) -> Rule {
        Rule { variant, ..self }
    }

    fn reading_flag(self) -> Rule {
        Rule { reads_flag: true, ..self }
    }

    fn writing_flag(self) -> Rule {
        Rule { flag_out: FlagOut::Computed, ..self }
    }

    /// The rule of a mnemonic, if it is arithmetic.
    pub fn of(mnemonic: &str, dialect: Dialect) -> Option<Rule> {
        let (unit, name) = mnemonic.split_once('_')?;
        let (verb, last) = name.rsplit_once('_')?;
        let typed = Type::parse(last).and_then(|ty| {
            compare::rule(verb, ty).or_else(|| match (ty.is_float(), unit) {
                (true, _) => real::rule(verb, ty),
                (false, "s") => scalar::rule(verb, ty),
                (false, _) => integer::rule(verb, ty),
            })
        });
        let rule = typed.or_else(|| convert::rule(name)).or_else(|| dot::rule(name))?;
        Some(Rule { dialect, ..rule })
    }

    pub fn keeps_denormal_input(&self, slot: usize, mode: Mode) -> bool {
        !self.always_flushes && mode.keeps_denormal_inputs(self.sources[slot] == Type::Single)
    }

    /// The result's bits and the flag, for widened sources.
    #[inline(always)]
    pub fn apply(&self, [a, b, c]: [u64; 3], flag: bool, index: u32, mode: Mode) -> (u64, bool) {
        let mut lane = Lane { a, b, c, flag, index, mode, rule: self };
        let mut wide = (self.compute)(&mut lane);
        if self.clamp || self.scale != 0 {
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
        if !mode.ieee() && !mode.keeps_denormal_outputs(ty == Type::Single) && self.scale != 0 {
            value = value * float::power_of_two(self.scale) + 0.0;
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
    /// It tries other values for those bits and sees what changes. So masking, shifting and selecting need no
    /// rules of their own, and a bit is never called undefined without a witness.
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
            // The neighbour's value is the one that makes a comparison for equality hold.
            for pattern in [!raw[slot], raw[usize::from(slot == 0)], sign, !sign] {
                let mut values = raw;
                values[slot] = pattern;
                probe(values, flag);
            }
        }
        changed
    }
}
