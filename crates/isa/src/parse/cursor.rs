//! The words and numbers of a line of assembly.

use std::ops::RangeInclusive;

use wavec_base::{Error, Result};

#[derive(Clone, Copy)]
pub enum Number {
    Int(i64),
    Float(f64),
}

/// Always stands at something other than white space.
#[derive(Clone)]
pub struct Cursor<'a>(&'a str);

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Cursor(text.trim_start())
    }

    pub fn rest(&self) -> &'a str {
        self.0
    }

    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    /// The words still to come.
    pub fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0.split(|c| !is_word_part(c))
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(len);
        self.0 = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.0.starts_with(text);
        if found {
            self.take(text.len());
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(Error::new(format!("expected '{text}'"))) }
    }

    /// Empty if no word comes next.
    pub fn word(&mut self) -> &'a str {
        self.take(self.0.find(|c| !is_word_part(c)).unwrap_or(self.0.len()))
    }

    /// The position of the next word among `names`.
    pub fn one_of(&mut self, names: &[&str]) -> Result<usize> {
        let word = self.word();
        let found = names.iter().position(|name| !name.is_empty() && name.eq_ignore_ascii_case(word));
        found.ok_or_else(|| Error::new(format!("unknown name '{word}'")))
    }

    /// A float or an integer expression. Moves on only if one comes next.
    pub fn number(&mut self) -> Result<Number> {
        match self.expression() {
            Some(value) => Ok(Number::Int(value)),
            None => self.literal(),
        }
    }

    pub(super) fn literal(&mut self) -> Result<Number> {
        let digits = self.0.strip_prefix('-').unwrap_or(self.0);
        let negative = digits.len() < self.0.len();
        let is_part = |&(at, c): &(usize, char)| {
            is_word_part(c)
                || c == '.'
                || matches!(c, '+' | '-') && digits[..at].contains('.') && digits[..at].ends_with(['e', 'E'])
        };
        let text = &digits[..digits.char_indices().take_while(is_part).count()];
        let radix = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
        let int = radix("0x", 16).or_else(|| radix("0X", 16)).or_else(|| radix("0b", 2));
        let number = match int.or_else(|| radix("0", 8)).or_else(|| radix("", 10)) {
            Some(value) => Number::Int(if negative { value.wrapping_neg() } else { value } as i64),
            None => match text.parse::<f64>() {
                Ok(value) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                    Number::Float(if negative { -value } else { value })
                }
                _ => return Err(Error::new("expected a number")),
            },
        };
        self.take(usize::from(negative) + text.len());
        Ok(number)
    }

    pub fn int(&mut self, range: RangeInclusive<i32>) -> Result<i32> {
        within(self.number()?, range)
    }
}

pub fn within(number: Number, range: RangeInclusive<i32>) -> Result<i32> {
    match number {
        Number::Int(value) if i32::try_from(value).is_ok_and(|value| range.contains(&value)) => Ok(value as i32),
        _ => Err(Error::new(format!("expected an integer from {} to {}", range.start(), range.end()))),
    }
}
