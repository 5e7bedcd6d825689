//! The record of each instruction.

use smallvec::SmallVec;
use wavec_base::{Pos, Result, bail};
use wavec_ir::{Access, Flags, FloatPredicate, Hints, IntPredicate, Op, Ordering, Rmw};

use super::body::Body;
use super::stream::{Record, signed, unknown};
use super::{alignment, alignment_bytes};
use crate::translate::{
    Argument, AtomicOperation, Call, Callee, Cast, ConstKind, GepFlags, Operand, ParamAttributes, Ty, convention,
    known_align, scope, space,
};

const BINARY: u32 = 2;
const CAST: u32 = 3;
const EXTRACT_ELEMENT: u32 = 6;
const INSERT_ELEMENT: u32 = 7;
const SHUFFLE: u32 = 8;
const RETURN: u32 = 10;
const BRANCH: u32 = 11;
const SWITCH: u32 = 12;
const INVOKE: u32 = 13;
const UNREACHABLE: u32 = 15;
const PHI: u32 = 16;
const ALLOCA: u32 = 19;
const LOAD: u32 = 20;
const VA_ARG: u32 = 23;
const EXTRACT_VALUE: u32 = 26;
const INSERT_VALUE: u32 = 27;
const COMPARE: u32 = 28;
const SELECT: u32 = 29;
const INDIRECT_BRANCH: u32 = 31;
const CALL: u32 = 34;
const FENCE: u32 = 36;
const ATOMIC_LOAD: u32 = 41;
const GEP: u32 = 43;
const STORE: u32 = 44;
const ATOMIC_STORE: u32 = 45;
const COMPARE_EXCHANGE: u32 = 46;
const NEGATE: u32 = 56;
const CALL_BRANCH: u32 = 57;
const FREEZE: u32 = 58;
const ATOMIC_RMW: u32 = 59;

/// The bits of a call's second field, around its convention in 13:1.
const TAIL: u64 = 1 << 0;
const MUST_TAIL: u64 = 1 << 14;
const HAS_FAST_MATH: u64 = 1 << 17;

/// Decodes one of the format's enumerations. Each table here lists the cases in the order of `LLVMBitCodes.h`.
fn numbered<T: Copy>(table: &[T], what: &str, number: u64, pos: Pos) -> Result<T> {
    table.get(number as usize).copied().ok_or_else(|| unknown(pos, what, number))
}

pub fn binary_op(number: u64, ty: Ty, pos: Pos) -> Result<Op> {
    use Op::*;
    let op = numbered(
        &[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor],
        "binary operation",
        number,
        pos,
    )?;
    Ok(match op {
        _ if !ty.leaf().is_some_and(|ty| ty.is_float()) => op,
        Add => FAdd,
        Sub => FSub,
        Mul => FMul,
        SDiv => FDiv,
        SRem => FRem,
        _ => op,
    })
}

pub fn cast(number: u64, pos: Pos) -> Result<Cast> {
    use Cast::*;
    let table = [
        Trunc,
        ZExt,
        SExt,
        FloatToUInt,
        FloatToSInt,
        UIntToFloat,
        SIntToFloat,
        FloatTrunc,
        FloatExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddressSpace,
        PtrToAddress,
    ];
    numbered(&table, "cast", number, pos)
}

fn atomic_operation(number: u64, pos: Pos) -> Result<AtomicOperation> {
    use Rmw::*;
    let table = [
        Xchg, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap, UDecWrap,
        USubCond, USubSat, FMaximum, FMinimum,
    ];
    match number {
        21 => Ok(AtomicOperation::Number(Op::FMax)),
        22 => Ok(AtomicOperation::Number(Op::FMin)),
        _ => numbered(&table, "atomic operation", number, pos).map(AtomicOperation::Plain),
    }
}

pub enum Comparison {
    Int(IntPredicate),
    Float(FloatPredicate),
}

pub fn comparison(number: u64, pos: Pos) -> Result<Comparison> {
    const FIRST_INT_PREDICATE: u64 = 32;
    if number >= FIRST_INT_PREDICATE {
        use IntPredicate::*;
        let table = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
        numbered(&table, "integer predicate", number - FIRST_INT_PREDICATE, pos).map(Comparison::Int)
    } else {
        use FloatPredicate::*;
        let table = [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True];
        numbered(&table, "float predicate", number, pos).map(Comparison::Float)
    }
}

pub fn gep_flags(field: u64) -> GepFlags {
    GepFlags { in_bounds: field & 1 != 0, no_signed_wrap: field & 2 != 0, no_unsigned_wrap: field & 4 != 0 }
}

/// `meanings` has the flag for each bit of the field, from the lowest.
fn flags(field: u64, meanings: &[Flags]) -> Flags {
    meanings.iter().enumerate().filter(|(bit, _)| field >> bit & 1 != 0).map(|(_, &flag)| flag).collect()
}

const WRAP: &[Flags] = &[Flags::NUW, Flags::NSW];
const FAST_MATH: &[Flags] = &[
    Flags::FAST,
    Flags::NO_NANS,
    Flags::NO_INFS,
    Flags::NO_SIGNED_ZEROS,
    Flags::RECIPROCAL,
    Flags::CONTRACT,
    Flags::APPROXIMATE,
    Flags::REASSOCIATE,
];

/// The fields of a record that have not been read.
struct Fields<'r> {
    rest: &'r [u64],
    record: &'r Record<'r>,
}

impl Fields<'_> {
    #[inline]
    fn next(&mut self) -> Result<u64> {
        self.rest.split_off_first().copied().ok_or_else(|| self.record.too_short())
    }

    /// Flags come last, and are left out if there are none.
    #[inline]
    fn flags(&self, meanings: &[Flags]) -> Flags {
        self.rest.first().map_or(Flags::empty(), |&field| flags(field, meanings))
    }

    /// Reads the flag that may end an atomic load or store.
    fn is_elementwise(&mut self) -> bool {
        self.rest.split_off_first().is_some_and(|&flag| flag != 0)
    }

    /// Refuses fields past the `known` that remain: a later LLVM may have given them a meaning.
    #[inline]
    fn expect_end(&self, known: usize) -> Result<()> {
        match self.rest.iter().skip(known).position(|&field| field != 0) {
            None => Ok(()),
            Some(_) => Err(unknown(self.record.pos, "the last field of instruction record", self.record.code)),
        }
    }

    fn ordering(&mut self) -> Result<Ordering> {
        use Ordering::*;
        numbered(
            &[NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst],
            "ordering",
            self.next()?,
            self.record.pos,
        )
    }
}

impl Body<'_, '_> {
    #[inline]
    fn number(&self, fields: &mut Fields) -> Result<u64> {
        Ok((self.next_number() as u32).wrapping_sub(fields.next()? as u32).into())
    }

    #[inline]
    fn ty(&self, fields: &mut Fields) -> Result<Ty> {
        self.unit.types.get(fields.next()?, self.translator.pos)
    }

    /// An operand whose type follows it if it lies ahead.
    #[inline]
    fn operand(&mut self, fields: &mut Fields) -> Result<Operand> {
        let number = self.number(fields)?;
        if number < self.next_number() { self.earlier(number) } else { self.value(number, self.ty(fields)?) }
    }

    #[inline]
    fn operand_of(&mut self, ty: Ty, fields: &mut Fields) -> Result<Operand> {
        self.value(self.number(fields)?, ty)
    }

    fn two_of_a_type(&mut self, fields: &mut Fields) -> Result<(Operand, Operand)> {
        let left = self.operand(fields)?;
        Ok((left, self.operand_of(left.ty, fields)?))
    }

    #[inline]
    pub fn instruction(&mut self, record: &Record) -> Result<Operand> {
        let (fields, pos) = (&mut Fields { rest: &record.fields, record }, record.pos);
        match record.code {
            BINARY => {
                let (left, right) = self.two_of_a_type(fields)?;
                let op = binary_op(fields.next()?, left.ty, pos)?;
                let meanings = match op {
                    Op::Add | Op::Sub | Op::Mul | Op::Shl => WRAP,
                    Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => &[Flags::EXACT],
                    Op::Or => &[Flags::DISJOINT],
                    _ => FAST_MATH,
                };
                self.translator.binary(op, fields.flags(meanings), left, right)
            }
            CAST => {
                let (value, ty, cast) = (self.operand(fields)?, self.ty(fields)?, cast(fields.next()?, pos)?);
                let meanings = match cast {
                    Cast::Trunc => WRAP,
                    Cast::ZExt | Cast::UIntToFloat => &[Flags::NON_NEGATIVE],
                    _ => FAST_MATH,
                };
                self.translator.cast(cast, fields.flags(meanings), value, ty)
            }
            NEGATE => {
                let (value, ()) = (self.operand(fields)?, numbered(&[()], "unary operation", fields.next()?, pos)?);
                self.translator.negate(fields.flags(FAST_MATH), value)
            }
            COMPARE => {
                let (left, right) = self.two_of_a_type(fields)?;
                match comparison(fields.next()?, pos)? {
                    Comparison::Int(predicate) => self.translator.icmp(predicate, left, right),
                    Comparison::Float(predicate) => {
                        self.translator.fcmp(predicate, fields.flags(FAST_MATH), left, right)
                    }
                }
            }
            SELECT => {
                let ((left, right), condition) = (self.two_of_a_type(fields)?, self.operand(fields)?);
                self.translator.select(fields.flags(FAST_MATH), condition, left, right)
            }
            FREEZE => self.operand(fields).and_then(|value| self.translator.freeze(value)),
            PHI => self.phi(fields),
            GEP => {
                let (flags, source, base) = (gep_flags(fields.next()?), self.ty(fields)?, self.operand(fields)?);
                let mut indices = SmallVec::<[Operand; 4]>::new();
                while !fields.rest.is_empty() {
                    indices.push(self.operand(fields)?);
                }
                self.translator.gep(source, flags, base, &indices)
            }
            EXTRACT_ELEMENT => {
                let (vector, index) = (self.operand(fields)?, self.operand(fields)?);
                self.translator.extract_element(vector, index)
            }
            INSERT_ELEMENT => {
                let vector = self.operand(fields)?;
                let element = self.operand_of(self.translator.types.element(vector.ty).unwrap_or_default(), fields)?;
                let index = self.operand(fields)?;
                self.translator.insert_element(vector, element, index)
            }
            SHUFFLE => {
                let (left, right) = self.two_of_a_type(fields)?;
                self.translator.shuffle(left, right, self.unit.constants.id(self.number(fields)?))
            }
            EXTRACT_VALUE => {
                self.operand(fields).and_then(|aggregate| self.translator.extract_value(aggregate, fields.rest))
            }
            INSERT_VALUE => {
                let (aggregate, member) = (self.operand(fields)?, self.operand(fields)?);
                self.translator.insert_value(aggregate, member, fields.rest)
            }
            ALLOCA => self.alloca(fields),
            LOAD | ATOMIC_LOAD => {
                let (pointer, ty) = (self.operand(fields)?, self.ty(fields)?);
                let access = self.load_or_store(ty, record.code == ATOMIC_LOAD, fields)?;
                let elementwise = record.code == ATOMIC_LOAD && fields.is_elementwise();
                fields.expect_end(0)?;
                if elementwise {
                    return self.translator.elementwise_load(ty, pointer, access);
                }
                self.translator.load(ty, pointer, access)
            }
            STORE | ATOMIC_STORE => {
                let (pointer, value) = (self.operand(fields)?, self.operand(fields)?);
                let access = self.load_or_store(value.ty, record.code == ATOMIC_STORE, fields)?;
                let elementwise = record.code == ATOMIC_STORE && fields.is_elementwise();
                fields.expect_end(0)?;
                if elementwise {
                    self.translator.elementwise_store(value, pointer, access)?;
                } else {
                    self.translator.store(value, pointer, access)?;
                }
                Ok(Operand::VOID)
            }
            ATOMIC_RMW => {
                const ELEMENTWISE: u64 = 1 << 5;
                let (pointer, value, number) = (self.operand(fields)?, self.operand(fields)?, fields.next()?);
                let operation = atomic_operation(number & !ELEMENTWISE, pos)?;
                let access = self.exchange(value.ty, fields.rest.get(3), fields)?;
                fields.expect_end(1)?;
                if number & ELEMENTWISE != 0 {
                    return self.translator.elementwise_rmw(operation, pointer, value, access);
                }
                self.translator.atomic_rmw(operation, pointer, value, access)
            }
            COMPARE_EXCHANGE => {
                let (pointer, (expected, new)) = (self.operand(fields)?, self.two_of_a_type(fields)?);
                let access = self.exchange(new.ty, fields.rest.get(5), fields)?;
                fields.expect_end(3)?;
                self.translator.compare_exchange([pointer, expected, new], access, fields.ordering()?)
            }
            FENCE => self.translator.fence(self.synchronization(Access::plain(1), fields)?).map(|()| Operand::VOID),
            CALL => self.call(fields),
            VA_ARG => {
                let list = self.operand_of(self.ty(fields)?, fields)?;
                self.translator.va_arg(list, self.ty(fields)?)
            }
            _ => {
                self.terminator(record.code, fields)?;
                self.end_block();
                Ok(Operand::VOID)
            }
        }
    }

    fn terminator(&mut self, code: u32, fields: &mut Fields) -> Result<()> {
        match code {
            RETURN if fields.rest.is_empty() => self.translator.ret(Operand::VOID),
            RETURN => self.operand(fields).and_then(|value| self.translator.ret(value)),
            BRANCH if fields.rest.len() == 1 => self.translator.jump(self.block(fields.next()?)?),
            BRANCH => {
                let (if_true, if_false) = (self.block(fields.next()?)?, self.block(fields.next()?)?);
                let condition = self.operand_of(Ty::I1, fields)?;
                self.translator.branch(condition, if_true, if_false)
            }
            SWITCH => {
                let (value, default) = (self.operand_of(self.ty(fields)?, fields)?, self.block(fields.next()?)?);
                let mut cases = Vec::with_capacity(fields.rest.len() / 2);
                while !fields.rest.is_empty() {
                    cases.push((self.earlier(fields.next()?)?, self.block(fields.next()?)?));
                }
                self.translator.switch(value, default, &cases)
            }
            UNREACHABLE => {
                self.translator.unreachable();
                Ok(())
            }
            INVOKE => bail!(self.translator.pos, "`invoke` is not supported"),
            INDIRECT_BRANCH => bail!(self.translator.pos, "`indirectbr` is not supported"),
            CALL_BRANCH => bail!(self.translator.pos, "`callbr` is not supported"),
            _ => bail!(self.translator.pos, "instruction record {code} is not supported"),
        }
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Operand> {
        let ty = self.ty(fields)?;
        while fields.rest.len() >= 2 {
            let value = self.incoming(self.next_number().wrapping_sub(signed(fields.next()?)), ty)?;
            self.translator.add_incoming(self.block(fields.next()?)?, value);
        }
        self.translator.phi(ty, fields.flags(FAST_MATH))
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Operand> {
        const IN_ALLOCA_OR_SWIFT_ERROR: u64 = 1 << 5 | 1 << 7;
        let (pos, ty, count_type) = (self.translator.pos, self.ty(fields)?, self.ty(fields)?);
        let (count, packed) = (self.value(fields.next()?, count_type)?, fields.next()?);
        if packed & IN_ALLOCA_OR_SWIFT_ERROR != 0 {
            bail!(pos, "`inalloca` and `swifterror` are not supported");
        }
        let stack = fields.rest.first().map_or(Ok(self.unit.stack_space), |&number| space(number, pos))?;
        self.translator.alloca(ty, Some(count), alignment(packed & 0x1f | (packed >> 8 & 7) << 5, pos)?, stack)
    }

    fn access(&self, ty: Ty, align: u64, volatile: u64) -> Result<Access> {
        let align = alignment_bytes(align).map(|bytes| known_align(bytes, self.translator.pos)).transpose()?;
        let mut access = self.translator.plain_access(ty, align)?;
        access.hints.set(Hints::VOLATILE, volatile != 0);
        Ok(access)
    }

    fn synchronization(&self, access: Access, fields: &mut Fields) -> Result<Access> {
        let (pos, ordering, number) = (self.translator.pos, fields.ordering()?, fields.next()?);
        let name = match self.unit.scope_names.get(number as usize) {
            Some(name) => name,
            // These two numbers are fixed, so a writer may leave their names out.
            None => numbered(&[&b"singlethread"[..], b""], "synchronization scope", number, pos)?,
        };
        let (scope, hints) = scope(name, pos)?;
        Ok(Access { ordering, scope, hints: access.hints | hints, ..access })
    }

    fn load_or_store(&self, ty: Ty, atomic: bool, fields: &mut Fields) -> Result<Access> {
        let access = self.access(ty, fields.next()?, fields.next()?)?;
        if atomic { self.synchronization(access, fields) } else { Ok(access) }
    }

    fn exchange(&self, ty: Ty, align: Option<&u64>, fields: &mut Fields) -> Result<Access> {
        self.synchronization(self.access(ty, align.copied().unwrap_or(0), fields.next()?)?, fields)
    }

    fn callee(&mut self, fields: &mut Fields) -> Result<Callee> {
        let number = self.number(&mut Fields { ..*fields })?;
        let constant =
            self.unit.constants.find(number).map(|id| self.translator.constants.get(id, self.translator.pos));
        let callee = match (constant.transpose()?, self.unit.constants.assembly(number, self.translator)) {
            (Some((_, ConstKind::Global(global))), _) => Callee::Global(global),
            (_, Some(assembly)) => assembly.clone(),
            _ => return self.operand(fields).map(Callee::Value),
        };
        fields.next().map(|_| callee)
    }

    fn call(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (pos, list, marks) = (self.translator.pos, fields.next()?, fields.next()?);
        let mut flags = if marks & HAS_FAST_MATH != 0 { flags(fields.next()?, FAST_MATH) } else { Flags::empty() };
        flags.set(Flags::TAIL, marks & (TAIL | MUST_TAIL) != 0);
        flags.set(Flags::MUST_TAIL, marks & MUST_TAIL != 0);
        let type_id = fields.next()?;
        let (function, callee) = (self.unit.types.function(type_id, self.translator, pos)?, self.callee(fields)?);
        let (mut args, mut metadata) = (SmallVec::<[Argument; 8]>::new(), None);
        let mut strings = Vec::new();
        while args.len() < function.params.len() || !fields.rest.is_empty() {
            let operand = match function.params.get(args.len()) {
                Some(Ty::Marker) if self.unit.types.takes_metadata(type_id, args.len()) => {
                    let node = self.unit.nodes.node(self.number(fields)?);
                    match self.unit.nodes.string(node) {
                        Some(string) => strings.push(string),
                        None => metadata = metadata.or(Some(node)),
                    }
                    Operand::MARKER
                }
                Some(&ty) => self.operand_of(ty, fields)?,
                None => self.operand(fields)?,
            };
            args.push(Argument { operand, attributes: ParamAttributes::default() });
        }
        let mut result_attributes = ParamAttributes::default();
        self.unit.attributes.for_each_param(list, self.translator, |index, attributes| match index {
            None => result_attributes = attributes,
            Some(index) => {
                if let Some(arg) = args.get_mut(index) {
                    arg.attributes = attributes;
                }
            }
        })?;
        for tag in self.bundles.drain(..) {
            self.translator
                .check_bundle(&callee, self.unit.bundle_tags.get(tag as usize).map_or(&[], Vec::as_slice))?;
        }
        self.translator.call(Call {
            callee,
            convention: convention(marks >> 1 & 0x1fff, pos)?,
            flags,
            result: function.result,
            result_attributes,
            function_type: Some(function),
            args: &args,
            strings: &strings,
            metadata: metadata.map(|node| (node, &self.unit.nodes as _)),
        })
    }
}
