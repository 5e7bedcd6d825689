//! Integer expressions, with the GNU assembler's precedence: `* / % << >>` bind tightest, then `| & ^`, then `+ -`.

use super::cursor::{Cursor, Number};

/// How deeply parentheses and unary operators may nest.
const MAX_DEPTH: u32 = 64;

type Operator = (&'static str, fn(i64, i64) -> Option<i64>);

/// From the loosest to the tightest.
const PRECEDENCE: [&[Operator]; 3] = [
    &[("+", |a, b| Some(a.wrapping_add(b))), ("-", |a, b| Some(a.wrapping_sub(b)))],
    &[("|", |a, b| Some(a | b)), ("&", |a, b| Some(a & b)), ("^", |a, b| Some(a ^ b))],
    &[
        ("*", |a, b| Some(a.wrapping_mul(b))),
        ("/", i64::checked_div),
        ("%", i64::checked_rem),
        ("<<", |a, b| a.checked_shl(b.try_into().ok()?)),
        (">>", |a, b| Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)),
    ],
];

impl Cursor<'_> {
    /// Moves on only if an expression with a value comes next.
    pub(super) fn expression(&mut self) -> Option<i64> {
        let mut after = self.clone();
        let value = after.binary(&PRECEDENCE, 0)?;
        *self = after;
        Some(value)
    }

    fn binary(&mut self, levels: &[&[Operator]], depth: u32) -> Option<i64> {
        let Some((operators, tighter)) = levels.split_first() else { return self.unary(depth) };
        let mut value = self.binary(tighter, depth)?;
        while let Some(&(symbol, apply)) = operators.iter().find(|(symbol, _)| self.rest().starts_with(symbol)) {
            let mut after = self.clone();
            after.eat(symbol);
            // A `|` with no operand after it closes an absolute value.
            if symbol == "|" && !after.rest().starts_with(|c: char| c.is_ascii_digit() || "(~-+".contains(c)) {
                break;
            }
            value = apply(value, after.binary(tighter, depth)?)?;
            *self = after;
        }
        Some(value)
    }

    fn unary(&mut self, depth: u32) -> Option<i64> {
        if depth == MAX_DEPTH {
            None
        } else if self.eat("-") {
            self.unary(depth + 1).map(i64::wrapping_neg)
        } else if self.eat("~") {
            self.unary(depth + 1).map(|value| !value)
        } else if self.eat("+") {
            self.unary(depth + 1)
        } else if self.eat("(") {
            let value = self.binary(&PRECEDENCE, depth + 1)?;
            self.eat(")").then_some(value)
        } else {
            match self.literal().ok()? {
                Number::Int(value) => Some(value),
                Number::Float(_) => None,
            }
        }
    }
}
