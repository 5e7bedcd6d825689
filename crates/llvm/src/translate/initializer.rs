//! Constants as the bytes of a variable.

use wavec_base::{Error, Result, Span, bail};
use wavec_ir::{DataPointer, Initializer, Op, Space, Symbol, Type};

use super::memory::Step;
use super::{Cast, ConstId, ConstKind, Expr, Translator, Ty, UNDEFINED_ELEMENT};
use crate::symbols::Global;

/// A number, or an address that only the loader knows.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub base: Option<Global>,
    pub offset: u64,
}

/// An entry of `llvm.global_ctors` or `llvm.global_dtors`.
pub struct ListedStructor {
    pub priority: u32,
    pub function: Global,
    /// What it constructs or destroys, if that is given.
    pub variable: Option<Global>,
}

/// How many bytes of zeros count as one value of the expansion budget.
const ZEROS_PER_VALUE: u64 = 64;

struct Image {
    owner: Symbol,
    init: Initializer,
}

impl Translator<'_> {
    /// The contents of `owner`, a variable of type `ty`. Every symbol in it is reached.
    pub fn initializer(&mut self, owner: Symbol, ty: Ty, constant: ConstId) -> Result<Initializer> {
        let mut image = Image { owner, init: Initializer { undefined: true, ..Initializer::default() } };
        self.write_constant(&mut image, 0, ty, constant)?;
        Ok(image.init)
    }

    /// `at` counts bits, as the elements of a vector need not be whole bytes.
    fn write_constant(&mut self, image: &mut Image, at: u64, ty: Ty, id: ConstId) -> Result<()> {
        let (found, kind) = self.constants.get(id, self.pos)?;
        self.expect_type(ty, found)?;
        self.spend(1)?;
        image.init.undefined &= match kind {
            ConstKind::Dwords(span) => {
                self.constants.data[span.range()].iter().all(|&number| number == UNDEFINED_ELEMENT)
            }
            _ => matches!(kind, ConstKind::Undef | ConstKind::Members(_) | ConstKind::Splat(_)),
        };
        let start_of = |translator: &Self, index: usize| match (ty.leaf(), translator.types.member(ty, index as u64)) {
            (Some(vector), _) => at + index as u64 * u64::from(vector.element_bits()),
            (_, member) => at + 8 * member.map_or(0, |member| member.offset),
        };
        match (kind, if ty == Ty::Fp128 { Some(super::fp128::BITS) } else { ty.leaf() }) {
            (ConstKind::Undef | ConstKind::Zero, _) => {}
            (ConstKind::Elements(span) | ConstKind::Dwords(span), _) => {
                let bits = self.plain_element(ty, span.len())?.bits();
                for (index, number) in span.range().enumerate() {
                    self.write_bits(image, start_of(self, index), bits, self.constants.data[number])?;
                }
            }
            (ConstKind::Members(members), _) => {
                for index in 0..self.expect_members(ty, members.len())? {
                    let (member, at) = (self.constants.operands[members.range()][index], start_of(self, index));
                    self.nested(self.pos, |translator| {
                        translator.write_constant(image, at, translator.member_type(ty, index), member)
                    })?;
                }
            }
            (ConstKind::Splat(element), Some(vector)) if ty.is_vector() => {
                for position in 0..vector.element_count() as usize {
                    self.write_constant(image, start_of(self, position), Ty::Leaf(vector.element()), element)?;
                }
            }
            (ConstKind::Bits(_) | ConstKind::Wide(_), Some(leaf)) => {
                let bits = leaf.element_bits();
                self.spend(u64::from(leaf.bits()) / 64)?;
                for (position, low) in (0..leaf.element_count() as usize)
                    .flat_map(|position| (0..bits).step_by(64).map(move |low| (position, low)))
                {
                    let number = match kind {
                        ConstKind::Wide(span) => self.constants.data[span.range()].get(low as usize / 64).copied(),
                        ConstKind::Bits(number) => Some(if low == 0 { number } else { (number as i64 >> 63) as u64 }),
                        _ => None,
                    };
                    self.write_bits(
                        image,
                        start_of(self, position) + u64::from(low),
                        (bits - low).min(64),
                        number.unwrap_or(0),
                    )?;
                }
            }
            _ => self.write_scalar(image, at, ty, id)?,
        }
        Ok(())
    }

    fn write_scalar(&mut self, image: &mut Image, at: u64, ty: Ty, id: ConstId) -> Result<()> {
        let Scalar { base, offset } = self.evaluate(id)?;
        let bits = ty.leaf().map_or(0, Type::bits);
        let Some(global) = base else { return self.write_bits(image, at, bits, offset) };
        let entry = &self.symbols.entries[global];
        if bits != 64 || entry.space.pointer_bits() != 64 {
            bail!(
                self.pos,
                "an initializer cannot hold the address of `@{}`, which is not 64 bits",
                entry.display_name()
            );
        }
        let symbol = self.symbols.reach(global, Some((image.owner, self.pos)));
        image.init.pointers.push(DataPointer { offset: at / 8, symbol, addend: offset as i64 });
        Ok(())
    }

    fn write_bits(&mut self, image: &mut Image, at: u64, count: u32, number: u64) -> Result<()> {
        let shifted = u128::from(number & Type::int(count).mask()) << (at % 8);
        let bytes = &shifted.to_le_bytes()[..16 - shifted.leading_zeros() as usize / 8];
        if bytes.is_empty() {
            return Ok(());
        }
        let (data, start) = (&mut image.init.data, at as usize / 8);
        if data.len() < start + bytes.len() {
            self.spend(start.saturating_sub(data.len()) as u64 / ZEROS_PER_VALUE)?;
            data.resize(start + bytes.len(), 0);
        }
        for (old, new) in data[start..].iter_mut().zip(bytes) {
            *old |= new;
        }
        Ok(())
    }

    /// The value of a scalar constant of at most 64 bits.
    pub fn evaluate(&mut self, id: ConstId) -> Result<Scalar> {
        let (whole, kind) = self.constants.get(id, self.pos)?;
        self.spend(1)?;
        if let ConstKind::Unsupported(what) = kind {
            bail!(self.pos, "{what} is not supported");
        }
        let scalar = match (whole.scalar().filter(|ty| ty.bits() <= 64), kind) {
            (Some(_), ConstKind::Undef | ConstKind::Zero) => Some(Scalar { base: None, offset: 0 }),
            (Some(ty), ConstKind::Bits(bits)) => Some(Scalar { base: None, offset: bits & ty.mask() }),
            (Some(_), ConstKind::Global(global)) => {
                let (base, offset) = self.addressed(global, whole)?;
                Some(Scalar { base: Some(base), offset: offset as u64 })
            }
            (Some(ty), ConstKind::Expr(expr, operands)) => {
                let scalar = self.nested(self.pos, |translator| translator.evaluate_expression(ty, expr, operands))?;
                scalar.map(|scalar| Scalar { offset: scalar.offset & ty.mask(), ..scalar })
            }
            _ => None,
        };
        match scalar {
            Some(scalar) => Ok(scalar),
            None => bail!(self.pos, "this constant expression is not supported in an initializer"),
        }
    }

    fn evaluate_expression(&mut self, ty: Type, expr: Expr, operands: Span) -> Result<Option<Scalar>> {
        let mut args = Vec::new();
        for index in operands.range() {
            let id = self.constants.operands[index];
            let value = self.evaluate(id)?;
            args.push((value, self.constants.get(id, self.pos)?.0.leaf().expect("evaluated as a scalar")));
        }
        let number = |offset| Scalar { base: None, offset };
        Ok(match (expr, &args[..]) {
            (Expr::Cast(Cast::AddressSpace), &[(value, from)]) => {
                // Outside the flat space and its like, a cast writes null as all ones.
                let null = |ty: Type| match ty.space() {
                    Some(Space::LOCAL | Space::PRIVATE | Space::REGION) => ty.mask(),
                    _ => 0,
                };
                match value.base {
                    None if value.offset == null(from) => Some(number(null(ty))),
                    _ => (from.bits() == ty.bits()).then_some(value),
                }
            }
            (Expr::Cast(Cast::SExt), &[(Scalar { base: None, offset }, from)]) => {
                Some(number(from.sign_extend(offset) as u64))
            }
            (
                Expr::Cast(
                    Cast::Trunc | Cast::ZExt | Cast::PtrToInt | Cast::PtrToAddress | Cast::IntToPtr | Cast::Bitcast,
                ),
                &[(value, from)],
            ) => (value.base.is_none() || from.bits() == ty.bits()).then_some(value),
            (Expr::Binary(op, _), &[(left, _), (right, _)]) => match (op, left.base, right.base) {
                (Op::Add, base, None) | (Op::Add, None, base) => {
                    Some(Scalar { base, offset: left.offset.wrapping_add(right.offset) })
                }
                (Op::Sub, base, None) => Some(Scalar { base, offset: left.offset.wrapping_sub(right.offset) }),
                (Op::Sub, ..) if left.base == right.base => Some(number(left.offset.wrapping_sub(right.offset))),
                (_, None, None) => super::prune::fold_binary(op, ty, left.offset, right.offset).map(number),
                _ => None,
            },
            (Expr::Gep(mut source, _), &[(mut address, _), ref indices @ ..]) => {
                for (position, &(index, index_type)) in indices.iter().enumerate() {
                    if index.base.is_some() {
                        return Ok(None);
                    }
                    let index = index_type.sign_extend(index.offset) as u64;
                    address.offset =
                        address.offset.wrapping_add(match self.step(&mut source, position, Some(index))? {
                            Step::Field(offset) => offset,
                            Step::Stride(stride) => index.wrapping_mul(stride),
                        });
                }
                Some(address)
            }
            _ => None,
        })
    }

    /// The global that an alias names, and the offset in it. Aliases of aliases are followed later.
    pub fn aliased(&mut self, aliasee: ConstId) -> Result<(Global, i64)> {
        // A cast to another space is done again at each use.
        let uncast = self.without_cast(aliasee)?;
        match self.evaluate(uncast)? {
            Scalar { base: Some(global), offset } => Ok((global, offset as i64)),
            _ => bail!(self.pos, "an alias must name a function or variable"),
        }
    }

    fn without_cast(&self, id: ConstId) -> Result<ConstId> {
        Ok(match self.constants.get(id, self.pos)?.1 {
            ConstKind::Expr(Expr::Cast(Cast::AddressSpace), operands) => {
                self.constants.operands[operands.range()].first().copied().unwrap_or(id)
            }
            _ => id,
        })
    }

    pub fn listed_structors(&mut self, list: ConstId) -> Result<Vec<ListedStructor>> {
        let malformed = Error::at(self.pos, "a constructor or destructor must be listed as `{ i32, ptr, ptr }`");
        let entries = match self.constants.get(list, self.pos)?.1 {
            ConstKind::Members(entries) => entries,
            ConstKind::Zero | ConstKind::Undef => return Ok(Vec::new()),
            _ => return Err(malformed),
        };
        let mut structors = Vec::new();
        for index in entries.range() {
            let fields = match self.constants.get(self.constants.operands[index], self.pos)?.1 {
                ConstKind::Members(fields) => &self.constants.operands[fields.range()],
                ConstKind::Zero => continue,
                _ => &[],
            };
            let &[priority, function, variable] = fields else {
                return Err(malformed);
            };
            let variable = self.without_cast(variable)?;
            let (priority, variable) = (self.evaluate(priority)?.offset as u32, self.evaluate(variable)?.base);
            structors.extend(self.evaluate(function)?.base.map(|function| ListedStructor {
                priority,
                function,
                variable,
            }));
        }
        Ok(structors)
    }

    /// The globals in a list such as `llvm.used`.
    pub fn listed_globals(&mut self, list: ConstId) -> Result<Vec<Global>> {
        let ConstKind::Members(members) = self.constants.get(list, self.pos)?.1 else { return Ok(Vec::new()) };
        let mut globals = Vec::new();
        for index in members.range() {
            // The list is of flat pointers, so LDS is cast in a way that no initializer could hold.
            let member = self.without_cast(self.constants.operands[index])?;
            globals.extend(self.evaluate(member)?.base);
        }
        Ok(globals)
    }
}
