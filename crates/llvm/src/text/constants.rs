//! Literals, aggregates and constant expressions.

use smallvec::SmallVec;
use wavec_base::{Pos, Result, Span, bail};
use wavec_ir::Type;

use super::cursor::{Name, unescape};
use super::keywords::{Opcode, opcode};
use super::{Parser, floats};
use crate::symbols::{Entry, Global, Role};
use crate::translate::{ConstId, ConstKind, Expr, Ty, UNDEFINED_ELEMENT};

/// Whether a word starts a value, and so is not an attribute.
pub(super) fn starts_value(word: &[u8]) -> bool {
    match word {
        [b'0'..=b'9' | b'-', ..] | [b'u' | b's' | b'f', b'0', b'x', ..] => true,
        b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"splat" | b"c" => true,
        b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth" | b"asm" => true,
        _ => opcode(word).is_some(),
    }
}

/// An integer of any size as `count` limbs of 64 bits, cut off above them.
fn parse_limbs(token: &[u8], count: usize) -> Option<Vec<u64>> {
    let (negative, radix, digits) = match token {
        [b'-', digits @ ..] => (true, 10, digits),
        [b'u', b'0', b'x', digits @ ..] => (false, 16, digits),
        digits => (false, 10, digits),
    };
    if digits.is_empty() || digits.len() > Type::MAX_INT_BITS as usize {
        return None;
    }
    // Only the limbs that are in use are multiplied, so short numbers of wide types stay cheap.
    let mut limbs = Vec::new();
    for &digit in digits {
        let mut carry = u128::from(char::from(digit).to_digit(radix)?);
        for limb in &mut limbs {
            carry += u128::from(*limb) * u128::from(radix);
            (*limb, carry) = (carry as u64, carry >> 64);
        }
        if carry != 0 && limbs.len() < count {
            limbs.push(carry as u64);
        }
    }
    if negative {
        limbs.resize(count, 0);
        let mut carry = true;
        for limb in limbs.iter_mut() {
            (*limb, carry) = (!*limb).overflowing_add(carry.into());
        }
    }
    Some(limbs)
}

impl<'a> Parser<'_, 'a> {
    /// An integer literal of at most 18 digits, sign-extended.
    #[inline(always)]
    pub(super) fn short_integer(&mut self) -> Option<u64> {
        let negative = self.cur.byte() == b'-';
        let (magnitude, length) = self.cur.digits(negative.into()).filter(|&(magnitude, _)| magnitude < 1 << 63)?;
        self.cur.advance(length);
        Some(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    fn integer(&mut self, ty: Type) -> Result<ConstKind> {
        if let Some(bits) = self.short_integer() {
            return Ok(ConstKind::Bits(bits));
        }
        let Some(limbs) = parse_limbs(self.cur.peek_word(), ty.bits().div_ceil(64) as usize) else {
            return Err(self.cur.expected(&format!("a value of type `{ty}`")));
        };
        self.cur.word();
        if ty.bits() <= 64 {
            return Ok(ConstKind::Bits(limbs.first().copied().unwrap_or(0)));
        }
        self.translator.spend(limbs.len() as u64)?;
        Ok(ConstKind::Wide(Span::append(&mut self.translator.constants.data, limbs)))
    }

    pub(super) fn float(&mut self, ty: Type) -> Result<u64> {
        let token = self.cur.peek_float();
        let bits = floats::parse(ty, token).ok_or_else(|| self.cur.expected(&format!("a value of type `{ty}`")))?;
        self.cur.advance(token.len());
        Ok(bits)
    }

    fn fp128(&mut self) -> Result<ConstKind> {
        let token = self.cur.peek_float();
        let bits = floats::parse_fp128(token).ok_or_else(|| self.cur.expected("a value of type `fp128`"))?;
        self.cur.advance(token.len());
        Ok(ConstKind::Wide(Span::append(&mut self.translator.constants.data, [bits as u64, (bits >> 64) as u64])))
    }

    pub(super) fn global(&mut self) -> Result<Global> {
        let pos = self.cur.pos();
        let name = self.cur.name()?;
        match (self.text.globals.get(name), name) {
            (Some(global), _) => Ok(global),
            (None, Name::Text(text)) if text.starts_with(b"llvm.") => {
                let entry = Entry { name: unescape(text), defined: false, ..Entry::new(Role::Function, pos) };
                Ok(*self.text.globals.slot(name).insert(self.translator.symbols.entries.add(entry)))
            }
            _ => bail!(pos, "`@{name}` is used here, but is neither defined nor declared"),
        }
    }

    pub(super) fn typed_constant(&mut self) -> Result<ConstId> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Result<ConstId> {
        let kind = match (self.cur.byte(), ty.scalar()) {
            (b'0'..=b'9' | b'-', Some(scalar)) if scalar.is_int() => self.integer(scalar)?,
            (_, Some(scalar)) if scalar.is_float() && self.cur.sees_float() => ConstKind::Bits(self.float(scalar)?),
            _ if ty == Ty::Fp128 && self.cur.sees_float() => self.fp128()?,
            _ => {
                self.translator.descend(self.cur.pos())?;
                let kind = self.other_constant(ty);
                self.translator.ascend();
                kind?
            }
        };
        Ok(self.translator.constants.add(ty, kind))
    }

    fn other_constant(&mut self, ty: Ty) -> Result<ConstKind> {
        if let Ty::Unsupported(_) = ty {
            return Err(self.translator.types.no_values(ty, self.cur.pos()));
        }
        let start = self.cur;
        match self.cur.byte() {
            b'@' => return self.global().map(ConstKind::Global),
            b'[' | b'{' | b'<' => return self.plain_integers(ty).map_or_else(|| self.members(), Ok),
            b'u' if self.cur.sees(b"u0x") && ty.scalar().is_some_and(Type::is_int) => {
                return self.integer(ty.scalar().unwrap_or_default());
            }
            _ => {}
        }
        let word = self.cur.word();
        Ok(match word {
            b"undef" | b"poison" => ConstKind::Undef,
            b"zeroinitializer" => ConstKind::Zero,
            b"null" if ty.scalar().is_some_and(Type::is_pointer) => ConstKind::Zero,
            b"none" if ty == Ty::Marker => ConstKind::Undef,
            b"true" | b"false" if ty == Ty::I1 => ConstKind::Bits((word == b"true").into()),
            b"c" if self.translator.types.element(ty) == Some(Ty::I8) => {
                let bytes = unescape(self.cur.string()?);
                ConstKind::Elements(Span::append(
                    &mut self.translator.constants.data,
                    bytes.iter().map(|&byte| byte.into()),
                ))
            }
            b"splat" => {
                self.cur.expect(b'(')?;
                let element = self.typed_constant()?;
                self.cur.expect(b')')?;
                ConstKind::Splat(element)
            }
            b"dso_local_equivalent" | b"no_cfi" if self.cur.byte() == b'@' => ConstKind::Global(self.global()?),
            b"blockaddress" | b"ptrauth" => bail!(start.pos(), "`{}` is not supported", word.escape_ascii()),
            _ => match opcode(word) {
                Some(opcode) => self.expression(opcode, Some(ty), start.pos())?.1,
                None => return Err(start.expected(&format!("a value of type `{}`", self.translator.types.show(ty)))),
            },
        })
    }

    /// A vector or array of small `i32`s, as masks and tables are. They need no tree for each member.
    fn plain_integers(&mut self, ty: Ty) -> Option<ConstKind> {
        let (mut cur, data) = (self.cur, &mut self.translator.constants.data);
        let (first, close) = (data.len(), if cur.byte() == b'<' { b'>' } else { b']' });
        if self.translator.types.element(ty) != Some(Ty::I32) || !(cur.sees(b"<i32 ") || cur.sees(b"[i32 ")) {
            return None;
        }
        cur.at += "<i32 ".len();
        loop {
            let (element, length) = match cur.digits(0) {
                Some((number, length)) if number <= u32::MAX.into() => (number, length),
                None if cur.sees(b"poison") => (UNDEFINED_ELEMENT, "poison".len()),
                _ => break,
            };
            data.push(element);
            cur.at += length;
            if cur.sees(b", i32 ") {
                cur.at += ", i32 ".len();
            } else if cur.eat(close) {
                self.cur = cur;
                return Some(ConstKind::Dwords(Span::new(first, data.len())));
            } else {
                break;
            }
        }
        data.truncate(first);
        None
    }

    fn members(&mut self) -> Result<ConstKind> {
        let open = self.cur.byte();
        self.cur.advance(1);
        let packed = open == b'<' && self.cur.eat(b'{');
        let close = match open {
            b'[' => b']',
            b'<' if !packed => b'>',
            _ => b'}',
        };
        let mut members = SmallVec::<[ConstId; 16]>::new();
        self.list(close, |parser| parser.typed_constant().map(|member| members.push(member)))?;
        if packed {
            self.cur.expect(b'>')?;
        }
        Ok(ConstKind::Members(Span::append(&mut self.translator.constants.operands, members)))
    }

    /// What follows the opcode of a constant expression, and its type. Only an alias leaves that to be found.
    pub(super) fn expression(&mut self, opcode: Opcode, ty: Option<Ty>, pos: Pos) -> Result<(Ty, ConstKind)> {
        let mut expr = match opcode {
            Opcode::Cast(cast) => Expr::Cast(cast),
            Opcode::Binary(op) => Expr::Binary(op, self.flags()),
            Opcode::Negate => Expr::Negate,
            Opcode::Gep => Expr::Gep(Ty::VOID, self.gep_flags()?),
            Opcode::ICmp => Expr::ICmp(self.int_predicate()?),
            Opcode::FCmp => Expr::FCmp(self.float_predicate()?),
            Opcode::Select => Expr::Select,
            Opcode::ExtractElement => Expr::ExtractElement,
            Opcode::InsertElement => Expr::InsertElement,
            Opcode::Shuffle => Expr::Shuffle,
            _ => bail!(pos, "expected a value, found an instruction"),
        };
        self.cur.expect(b'(')?;
        if let Expr::Gep(source, _) = &mut expr {
            *source = self.ty()?;
            self.cur.expect(b',')?;
        }
        let (mut operands, mut cast_to) = (SmallVec::<[ConstId; 4]>::new(), None);
        self.list(b')', |parser| {
            parser.cur.eat_word(b"inrange");
            operands.push(parser.typed_constant()?);
            if let Expr::Cast(_) = expr {
                parser.cur.expect_word(b"to")?;
                cast_to = Some(parser.ty()?);
            }
            Ok(())
        })?;
        let Some(&first) = operands.first() else { bail!(pos, "this constant expression has no operands") };
        let own = cast_to.or(ty).unwrap_or(self.translator.constants.get(first, pos)?.0);
        self.translator.expect_type(ty.unwrap_or(own), own)?;
        Ok((own, ConstKind::Expr(expr, Span::append(&mut self.translator.constants.operands, operands))))
    }
}
