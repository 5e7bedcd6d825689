//! Float operations and conversions, against double arithmetic on the host.

use crate::formulas::{Formula, Row, check, noise, ones, rows, signed};

const PROCESSORS: &[&str] = &["gfx900", "gfx950", "gfx1201"];

#[derive(Clone, Copy, PartialEq)]
struct Format {
    name: &'static str,
    bits: u32,
    fraction: u32,
    flushes: bool,
}

const HALF: Format = Format { name: "half", bits: 16, fraction: 10, flushes: false };
const BFLOAT: Format = Format { name: "bfloat", bits: 16, fraction: 7, flushes: false };
const FLOAT: Format = Format { name: "float", bits: 32, fraction: 23, flushes: false };
const DOUBLE: Format = Format { name: "double", bits: 64, fraction: 52, flushes: false };
const FLUSHED_FLOAT: Format = Format { flushes: true, ..FLOAT };
const FORMATS: [Format; 4] = [HALF, BFLOAT, FLOAT, DOUBLE];

/// In two steps, since a power of two alone may be out of range.
fn times_power_of_two(number: f64, power: i32) -> f64 {
    number * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}

impl Format {
    fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    fn infinity(self) -> u128 {
        self.sign() - (1 << self.fraction)
    }

    /// The power of two that the least denormal is.
    fn least_power(self) -> i32 {
        2 - (1 << (self.bits - self.fraction - 2)) - self.fraction as i32
    }

    fn decode(self, bits: u128) -> f64 {
        let magnitude = bits & (self.sign() - 1);
        let steps = (magnitude >> self.fraction).saturating_sub(1);
        let number = match magnitude {
            _ if magnitude > self.infinity() => f64::NAN,
            _ if magnitude == self.infinity() => f64::INFINITY,
            _ if self.flushes && magnitude >> self.fraction == 0 => 0.0,
            _ => times_power_of_two((magnitude - (steps << self.fraction)) as f64, self.least_power() + steps as i32),
        };
        if bits & self.sign() != 0 { -number } else { number }
    }

    fn encode(self, number: f64) -> u128 {
        if self == DOUBLE {
            return number.to_bits().into();
        }
        let power = (number.abs().to_bits() >> DOUBLE.fraction) as i32 - 1023;
        let unit = (power - self.fraction as i32).max(self.least_power());
        let digits = times_power_of_two(number.abs(), -unit).round_ties_even() as u64;
        let magnitude = (((unit - self.least_power()) as u128) << self.fraction) + u128::from(digits);
        let magnitude = if self.flushes && magnitude >> self.fraction == 0 { 0 } else { magnitude };
        let sign = if number.is_sign_negative() { self.sign() } else { 0 };
        if number.is_nan() { self.sign() - 1 } else { sign | magnitude.min(self.infinity()) }
    }

    /// A formula with this result, which may be `ulps` from the nearest to `exact`. None is not checked.
    fn result(self, text: &str, ulps: u128, exact: impl Fn(Row) -> Option<f64> + 'static) -> Formula {
        Formula::judged(self.name, self.bits, text, move |row, found| {
            let exact = exact(row)?;
            let (right, is_nan) = (self.encode(exact), self.decode(found).is_nan());
            let is_near = if exact.is_nan() { is_nan } else { !is_nan && right.abs_diff(found) <= ulps };
            (!is_near).then_some(right)
        })
    }

    /// `T` in the text is this format.
    fn formula(self, text: &str, ulps: u128, exact: fn(f64, f64) -> f64) -> Formula {
        self.formula_within(text, ulps, exact, |_, _| true)
    }

    fn formula_within(
        self,
        text: &str,
        ulps: u128,
        exact: fn(f64, f64) -> f64,
        domain: fn(f64, f64) -> bool,
    ) -> Formula {
        self.result(&text.replace('T', self.name), ulps, move |[a, b, _]| {
            let (a, b) = (self.decode(a), self.decode(b));
            domain(a, b).then(|| exact(a, b))
        })
    }

    fn rows(self) -> Vec<Row> {
        let (normal, infinity) = (1 << self.fraction, self.infinity());
        let special = [0, 1, normal - 1, normal, infinity - 1, infinity, infinity | normal >> 1, self.encode(0.5) - 1];
        let ordinary =
            [0.5, 1.0, 2.5, 3.0, 90.0, 140.0, 2f64.powi(31), 2f64.powi(63)].map(|number| self.encode(number));
        let edges = special.into_iter().chain(ordinary).flat_map(|bits| [bits, bits | self.sign()]);
        let quiet = |bits: u128| if self.decode(bits).is_nan() { bits | normal >> 1 } else { bits };
        let any = noise(1).map(|n| quiet(n >> 64 & ones(self.bits))).take(3 * 256);
        let moderate = noise(2).map(|n| self.encode((n >> 64) as i64 as f64 / 2f64.powi(56 + (n >> 32) as i32 % 8)));
        rows(&edges.collect::<Vec<_>>(), &any.chain(moderate.take(3 * 256)).collect::<Vec<_>>())
    }

    fn check(self, formulas: &[Formula]) {
        let mode = if self.flushes { r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""# } else { "" };
        check(PROCESSORS, self.name, mode, &self.rows(), formulas);
    }
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

#[test]
fn exact_operations_round_correctly() {
    for format in FORMATS.into_iter().chain([FLUSHED_FLOAT]) {
        format.check(&[
            format.formula("fadd T %a, %b", 0, |a, b| a + b),
            format.formula("fmul T %a, %b", 0, |a, b| a * b),
            format.formula("fdiv T %a, %b", 0, |a, b| a / b),
            format.formula("fdiv T 3.0, %b", 0, |_, b| 3.0 / b),
            format.formula("frem T %a, %b", 0, |a, b| a % b),
            format.formula("call T @llvm.sqrt(T %a)", 0, |a, _| a.sqrt()),
            format.formula("call T @llvm.round(T %a)", 0, |a, _| a.round()),
            format.formula("call T @llvm.floor(T %a)", 0, |a, _| a.floor()),
            format.formula("call T @llvm.minimum(T %a, T %b)", 0, minimum),
            format.formula("call T @llvm.maximum(T %a, T %b)", 0, |a, b| -minimum(-a, -b)),
            format.formula("call T @llvm.ldexp(T %a, i64 -3)", 0, |a, _| a / 8.0),
        ]);
    }
}

#[test]
fn division_follows_a_dynamic_denormal_mode() {
    let mode = r#""denormal-fp-math-f32"="dynamic,dynamic""#;
    check(PROCESSORS, "float", mode, &FLOAT.rows(), &[FLOAT.formula("fdiv T %a, %b", 0, |a, b| a / b)]);
}

fn is_moderate(a: f64, b: f64) -> bool {
    [a, b].iter().all(|number| (0.01..100.0).contains(&number.abs()))
}

#[test]
fn relaxed_division_and_roots_stay_within_their_bounds() {
    for format in [FLOAT, FLUSHED_FLOAT] {
        format.check(&[
            format.formula("fdiv T %a, %b, !fpmath !{float 2.5}", 2, |a, b| a / b),
            format.formula("fdiv T %a, 3.0, !fpmath !{float 2.5}", 2, |a, _| a / 3.0),
            format.formula("fdiv T -1.0, %b, !fpmath !{float 1.0}", 1, |_, b| -1.0 / b),
            format.formula("call T @llvm.sqrt(T %a), !fpmath !{float 1.0}", 1, |a, _| a.sqrt()),
        ]);
    }
    for format in FORMATS {
        format.check(&[format.formula_within("fdiv afn T %a, %b", 2, |a, b| a / b, is_moderate)]);
    }
}

#[test]
fn exponentials_and_logarithms() {
    for format in [HALF, BFLOAT, FLOAT, FLUSHED_FLOAT] {
        let has_small_logarithm = |a: f64, b: f64| !(4.0..1000.0).contains(&(b * a.abs().log2()).abs());
        format.check(&[
            format.formula("call T @llvm.exp2(T %a)", 1, |a, _| a.exp2()),
            format.formula("call T @llvm.exp(T %a)", 2, |a, _| a.exp()),
            format.formula("call T @llvm.exp10(T %a)", 2, |a, _| 10f64.powf(a)),
            format.formula("call T @llvm.log2(T %a)", 1, |a, _| a.log2()),
            format.formula("call T @llvm.log(T %a)", 2, |a, _| a.ln()),
            format.formula("call T @llvm.log10(T %a)", 2, |a, _| a.log10()),
            format.formula("call afn T @llvm.log(T %a)", 3, |a, _| a.ln()),
            format.formula_within("call T @llvm.pow(T %a, T %b)", 8, f64::powf, has_small_logarithm),
            format.formula_within("call T @llvm.sin(T %a)", 4, |a, _| a.sin(), |a, _| (0.1..1.5).contains(&a.abs())),
            format.formula_within("call T @llvm.cos(T %a)", 4, |a, _| a.cos(), |a, _| a.abs() < 1.0),
        ]);
    }
}

#[test]
fn conversions_between_formats_round_once() {
    for from in FORMATS {
        let others = || FORMATS.into_iter().filter(|to| to.bits != from.bits);
        let convert = |to: Format| {
            let op = if to.bits < from.bits { "fptrunc" } else { "fpext" };
            to.result(&format!("{op} {} %a to {}", from.name, to.name), 0, move |[a, ..]| Some(from.decode(a)))
        };
        let near_ties = others().flat_map(|to| {
            let tie = move |low: u128| from.encode(to.decode(low).midpoint(to.decode(low + 1)));
            [1, 2, to.encode(1.0), to.encode(1.0) + 1].map(tie).map(|tie| [tie.saturating_sub(1), tie, tie + 1])
        });
        let rows: Vec<Row> = near_ties.flatten().map(|a| [a; 3]).chain(from.rows()).collect();
        check(PROCESSORS, from.name, "", &rows, &others().map(convert).collect::<Vec<_>>());
    }
}

/// A double that rounds to any narrower format as the integer does.
fn rounded_to_odd(magnitude: u128) -> f64 {
    let dropped = (128 - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    ((magnitude >> dropped | u128::from(magnitude.trailing_zeros() < dropped)) << dropped) as f64
}

#[test]
fn integers_convert_to_the_nearest_float() {
    for bits in [1, 8, 24, 32, 40, 64, 100, 128] {
        let convert = |to: Format, is_signed: bool| {
            let op = if is_signed { "sitofp" } else { "uitofp" };
            to.result(&format!("{op} i{bits} %a to {}", to.name), 0, move |[a, ..]| {
                let negative = is_signed && signed(bits, a) < 0;
                let magnitude = if negative { signed(bits, a).unsigned_abs() } else { a };
                let number = if to == DOUBLE { magnitude as f64 } else { rounded_to_odd(magnitude) };
                Some(if negative { -number } else { number })
            })
        };
        let tops = || [0, 1, 30, 31, 32, 33, bits.saturating_sub(2), bits - 1].into_iter();
        let ties = FORMATS.iter().flat_map(|to| tops().map(|top| (1u128 << top) | (1 << top) >> (to.fraction + 1)));
        let near_ties = ties.flat_map(|tie| [tie - 1, tie, tie + 1]).flat_map(|n| [n, n.wrapping_neg()]);
        let random = noise(3).map(|n| (signed(bits, n) >> ((n >> 100) as u32 % bits)) as u128).take(128);
        let rows: Vec<Row> = near_ties.chain(random).map(|n| [n & ones(bits); 3]).collect();
        let formulas: Vec<Formula> = FORMATS.iter().flat_map(|&to| [convert(to, false), convert(to, true)]).collect();
        check(PROCESSORS, &format!("i{bits}"), "", &rows, &formulas);
    }
}

#[test]
fn floats_convert_to_integers_towards_zero() {
    for from in FORMATS {
        let mut formulas = Vec::new();
        for (bits, is_signed) in [8, 32, 40, 64, 128].into_iter().flat_map(|bits| [(bits, false), (bits, true)]) {
            let (op, ty, name) = (if is_signed { "fptosi" } else { "fptoui" }, format!("i{bits}"), from.name);
            let greatest = ones(bits) >> u32::from(is_signed);
            let saturated = move |[a, ..]: Row| match is_signed {
                true => (from.decode(a) as i128).clamp(!greatest as i128, greatest as i128) as u128,
                false => (from.decode(a) as u128).min(greatest),
            };
            let limit = 2f64.powi((bits - u32::from(is_signed)) as i32);
            let range = if is_signed { -limit } else { 0.0 }..limit;
            formulas.push(Formula::exact(&ty, bits, &format!("{op} {name} %a to {ty}"), move |row| {
                range.contains(&from.decode(row[0]).trunc()).then(|| saturated(row))
            }));
            let call = format!("call {ty} @llvm.{op}.sat({name} %a)");
            formulas.push(Formula::exact(&ty, bits, &call, move |row| Some(saturated(row))));
        }
        from.check(&formulas);
    }
}
