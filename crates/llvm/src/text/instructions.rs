//! The syntax of each instruction.

use smallvec::SmallVec;
use wavec_base::{Result, bail};
use wavec_ir::{Access, Block, Flags, FloatPredicate, Hints, IntPredicate, Ordering, Space};

use super::Parser;
use super::constants::starts_value;
use super::cursor::unescape;
use super::keywords::{self, Opcode, opcode};
use super::types::{address_space, starts_type};
use crate::translate::{
    Argument, Call, Callee, Cast, FunctionAttributes, GepFlags, Operand, Ty, checked_align, known_align, scope, space,
};

impl Parser<'_, '_> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, opcode: Opcode) -> Result<Operand> {
        let void = |()| Operand::VOID;
        match opcode {
            Opcode::Binary(op) => {
                let (flags, (left, right)) = (self.flags(), self.two_of_a_type()?);
                self.translator.binary(op, flags, left, right)
            }
            Opcode::Cast(cast) => {
                let is_non_null = cast == Cast::AddressSpace && self.cur.eat_word(b"nonnull");
                let flags = if is_non_null { Flags::NON_NULL } else { self.flags() };
                let value = self.typed_value()?;
                self.cur.expect_word(b"to")?;
                let ty = self.ty()?;
                self.translator.cast(cast, flags, value, ty)
            }
            Opcode::Negate => {
                let (flags, value) = (self.flags(), self.typed_value()?);
                self.translator.negate(flags, value)
            }
            Opcode::ICmp => {
                self.cur.eat_word(b"samesign");
                let (predicate, (left, right)) = (self.int_predicate()?, self.two_of_a_type()?);
                self.translator.icmp(predicate, left, right)
            }
            Opcode::FCmp => {
                let (flags, predicate, (left, right)) = (self.flags(), self.float_predicate()?, self.two_of_a_type()?);
                self.translator.fcmp(predicate, flags, left, right)
            }
            Opcode::Select => {
                let (flags, condition, left, right) = (self.flags(), self.typed_value()?, self.next()?, self.next()?);
                self.translator.select(flags, condition, left, right)
            }
            Opcode::Freeze => self.typed_value().and_then(|value| self.translator.freeze(value)),
            Opcode::Phi => self.phi(),
            Opcode::Gep => self.gep(),
            Opcode::ExtractElement => {
                let (vector, index) = (self.typed_value()?, self.next()?);
                self.translator.extract_element(vector, index)
            }
            Opcode::InsertElement => {
                let (vector, element, index) = (self.typed_value()?, self.next()?, self.next()?);
                self.translator.insert_element(vector, element, index)
            }
            Opcode::Shuffle => self.shuffle(),
            Opcode::ExtractValue => {
                let (aggregate, path) = (self.typed_value()?, self.path()?);
                self.translator.extract_value(aggregate, &path)
            }
            Opcode::InsertValue => {
                let (aggregate, member, path) = (self.typed_value()?, self.next()?, self.path()?);
                self.translator.insert_value(aggregate, member, &path)
            }
            Opcode::Alloca => self.alloca(),
            Opcode::Load => {
                let (atomic, volatile) = (self.cur.eat_word(b"atomic"), self.cur.eat_word(b"volatile"));
                let elementwise = atomic && self.cur.eat_word(b"elementwise");
                let (ty, pointer) = (self.ty()?, self.next()?);
                let access = self.access(ty, atomic, volatile)?;
                if elementwise {
                    return self.translator.elementwise_load(ty, pointer, access);
                }
                self.translator.load(ty, pointer, access)
            }
            Opcode::Store => {
                let (atomic, volatile) = (self.cur.eat_word(b"atomic"), self.cur.eat_word(b"volatile"));
                let elementwise = atomic && self.cur.eat_word(b"elementwise");
                let (value, pointer) = (self.typed_value()?, self.next()?);
                let access = self.access(value.ty, atomic, volatile)?;
                if elementwise {
                    return self.translator.elementwise_store(value, pointer, access).map(void);
                }
                self.translator.store(value, pointer, access).map(void)
            }
            Opcode::AtomicRmw => self.atomic_rmw(),
            Opcode::CmpXchg => self.compare_exchange(),
            Opcode::Fence => {
                self.synchronization(Access::plain(1)).and_then(|access| self.translator.fence(access)).map(void)
            }
            Opcode::Call => self.call(Flags::empty()),
            Opcode::MarkedCall(flags) => self.cur.expect_word(b"call").and_then(|()| self.call(flags)),
            Opcode::VaArg => {
                let list = self.typed_value()?;
                self.cur.expect(b',')?;
                let ty = self.ty()?;
                self.translator.va_arg(list, ty)
            }
            Opcode::Branch => self.branch().map(void),
            Opcode::Switch => self.switch().map(void),
            Opcode::Return => {
                let ty = self.ty()?;
                let value = if ty == Ty::VOID { Operand::VOID } else { self.value(ty)? };
                self.translator.ret(value).map(void)
            }
            Opcode::Unreachable => {
                self.translator.unreachable();
                Ok(Operand::VOID)
            }
        }
    }

    /// A comma and a typed value.
    #[inline(always)]
    fn next(&mut self) -> Result<Operand> {
        self.cur.expect(b',')?;
        self.typed_value()
    }

    /// Passes a comma, unless attachments follow it.
    #[inline(always)]
    fn more(&mut self) -> bool {
        let before = self.cur.at;
        let more = self.cur.eat(b',') && self.cur.byte() != b'!';
        if !more {
            self.cur.at = before;
        }
        more
    }

    #[inline(always)]
    fn two_of_a_type(&mut self) -> Result<(Operand, Operand)> {
        let left = self.typed_value()?;
        self.cur.expect(b',')?;
        Ok((left, self.value(left.ty)?))
    }

    pub(super) fn flags(&mut self) -> Flags {
        let (cur, mut flags) = (&mut self.cur, Flags::empty());
        loop {
            flags |= match cur.byte() {
                b'n' if cur.eat_word(b"nuw") => Flags::NUW,
                b'n' if cur.eat_word(b"nsw") => Flags::NSW,
                b'n' if cur.eat_word(b"nsz") => Flags::NO_SIGNED_ZEROS,
                b'n' if cur.eat_word(b"nneg") => Flags::NON_NEGATIVE,
                b'n' if cur.eat_word(b"nnan") => Flags::NO_NANS,
                b'n' if cur.eat_word(b"ninf") => Flags::NO_INFS,
                b'a' if cur.eat_word(b"arcp") => Flags::RECIPROCAL,
                b'a' if cur.eat_word(b"afn") => Flags::APPROXIMATE,
                b'c' if cur.eat_word(b"contract") => Flags::CONTRACT,
                b'd' if cur.eat_word(b"disjoint") => Flags::DISJOINT,
                b'e' if cur.eat_word(b"exact") => Flags::EXACT,
                b'r' if cur.eat_word(b"reassoc") => Flags::REASSOCIATE,
                b'f' if cur.eat_word(b"fast") => Flags::FAST,
                _ => return flags,
            };
        }
    }

    /// Passes a keyword that `decode` knows. `what` describes those for an error.
    #[inline(always)]
    fn keyword<T>(&mut self, decode: fn(&[u8]) -> Option<T>, what: &str) -> Result<T> {
        let word = self.cur.peek_word();
        let decoded = decode(word).ok_or_else(|| self.cur.expected(what))?;
        self.cur.advance(word.len());
        Ok(decoded)
    }

    pub(super) fn int_predicate(&mut self) -> Result<IntPredicate> {
        self.keyword(keywords::int_predicate, "a comparison such as `eq` or `slt`")
    }

    pub(super) fn float_predicate(&mut self) -> Result<FloatPredicate> {
        self.keyword(keywords::float_predicate, "a comparison such as `oeq` or `ult`")
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.keyword(keywords::ordering, "an ordering such as `monotonic`")
    }

    fn phi(&mut self) -> Result<Operand> {
        let (flags, ty) = (self.flags(), self.ty()?);
        let mut more = self.cur.byte() == b'[';
        while more {
            self.cur.expect(b'[')?;
            let value = self.incoming(ty)?;
            self.cur.expect(b',')?;
            let block = self.block()?;
            self.cur.expect(b']')?;
            self.translator.add_incoming(block, value);
            more = self.more();
        }
        self.translator.phi(ty, flags)
    }

    pub(super) fn gep_flags(&mut self) -> Result<GepFlags> {
        let (cur, mut flags) = (&mut self.cur, GepFlags::default());
        loop {
            match cur.byte() {
                b'i' if cur.eat_word(b"inbounds") => flags.in_bounds = true,
                b'n' if cur.eat_word(b"nuw") => flags.no_unsigned_wrap = true,
                b'n' if cur.eat_word(b"nusw") => flags.no_signed_wrap = true,
                b'i' if cur.eat_word(b"inrange") => cur.skip()?,
                _ => return Ok(flags),
            }
        }
    }

    fn gep(&mut self) -> Result<Operand> {
        let (flags, source, base) = (self.gep_flags()?, self.ty()?, self.next()?);
        let mut indices = SmallVec::<[Operand; 4]>::new();
        while self.more() {
            indices.push(self.typed_value()?);
        }
        self.translator.gep(source, flags, base, &indices)
    }

    fn shuffle(&mut self) -> Result<Operand> {
        let (left, right) = (self.typed_value()?, self.next()?);
        self.cur.expect(b',')?;
        let checkpoint = self.translator.constants.checkpoint();
        let mask = self.typed_constant()?;
        let shuffled = self.translator.shuffle(left, right, mask);
        self.translator.constants.roll_back(checkpoint);
        shuffled
    }

    fn path(&mut self) -> Result<SmallVec<[u64; 4]>> {
        let mut path = SmallVec::new();
        while self.more() {
            path.push(self.cur.number()?);
        }
        Ok(path)
    }

    fn alloca(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let (mut count, mut align, mut stack) = (None, None, Space::FLAT);
        while self.more() {
            let pos = self.cur.pos();
            if self.cur.eat_word(b"align") {
                align = Some(checked_align(self.cur.number()?, pos)?);
            } else if self.cur.eat_word(b"addrspace") {
                stack = space(address_space(&mut self.cur)?, pos)?;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        self.translator.alloca(ty, count, align, stack)
    }

    /// A scope, if one is given, and an ordering.
    fn synchronization(&mut self, mut access: Access) -> Result<Access> {
        if self.cur.eat_word(b"syncscope") {
            self.cur.expect(b'(')?;
            let pos = self.cur.pos();
            (access.scope, access.hints) = scope(&unescape(self.cur.string()?), pos)?;
            self.cur.expect(b')')?;
        }
        Ok(Access { ordering: self.ordering()?, ..access })
    }

    /// What follows the operands of a load, a store or an `atomicrmw`.
    #[inline(always)]
    fn access(&mut self, ty: Ty, atomic: bool, volatile: bool) -> Result<Access> {
        let access = self.translator.plain_access(ty, None)?;
        let access = if atomic { self.synchronization(access)? } else { access };
        self.aligned(access, volatile)
    }

    #[inline]
    fn aligned(&mut self, mut access: Access, volatile: bool) -> Result<Access> {
        access.hints.set(Hints::VOLATILE, volatile);
        if self.more() {
            let pos = self.cur.pos();
            self.cur.expect_word(b"align")?;
            access.align = known_align(self.cur.number()?, pos)?;
        }
        Ok(access)
    }

    fn atomic_rmw(&mut self) -> Result<Operand> {
        let volatile = self.cur.eat_word(b"volatile");
        let elementwise = self.cur.eat_word(b"elementwise");
        let operation = self.keyword(keywords::atomic_operation, "an atomic operation such as `add`")?;
        let (pointer, value) = (self.typed_value()?, self.next()?);
        let access = self.access(value.ty, true, volatile)?;
        if elementwise {
            return self.translator.elementwise_rmw(operation, pointer, value, access);
        }
        self.translator.atomic_rmw(operation, pointer, value, access)
    }

    fn compare_exchange(&mut self) -> Result<Operand> {
        self.cur.eat_word(b"weak");
        let volatile = self.cur.eat_word(b"volatile");
        let operands = [self.typed_value()?, self.next()?, self.next()?];
        let (access, failure) =
            (self.synchronization(self.translator.plain_access(operands[1].ty, None)?)?, self.ordering()?);
        let access = self.aligned(access, volatile)?;
        self.translator.compare_exchange(operands, access, failure)
    }

    fn target(&mut self) -> Result<Block> {
        self.cur.expect(b',')?;
        self.cur.expect_word(b"label")?;
        self.block()
    }

    fn branch(&mut self) -> Result<()> {
        if self.cur.eat_word(b"label") {
            return self.block().and_then(|target| self.translator.jump(target));
        }
        let (condition, if_true, if_false) = (self.typed_value()?, self.target()?, self.target()?);
        self.translator.branch(condition, if_true, if_false)
    }

    fn switch(&mut self) -> Result<()> {
        let (value, default) = (self.typed_value()?, self.target()?);
        self.cur.expect(b'[')?;
        let mut cases = Vec::new();
        while !self.cur.eat(b']') {
            cases.push((self.typed_value()?, self.target()?));
        }
        self.translator.switch(value, default, &cases)
    }

    fn call(&mut self, marks: Flags) -> Result<Operand> {
        let flags = marks | self.flags();
        let convention = self.convention()?;
        let result_attributes = self.param_attributes(|word| word == b"addrspace" || starts_type(word))?;
        let code_space = if self.cur.eat_word(b"addrspace") { address_space(&mut self.cur)? } else { 0 };
        let ty = self.ty()?;
        let function_type = self.translator.types.as_function(ty).cloned();
        let result = function_type.as_ref().map_or(ty, |function| function.result);
        let callee = self.callee(Ty::pointer(code_space))?;
        self.cur.expect(b'(')?;
        let (mut args, mut metadata) = (SmallVec::<[Argument; 8]>::new(), None);
        let mut strings = Vec::new();
        self.list(b')', |parser| {
            let (ty, attributes) = (parser.ty()?, parser.param_attributes(starts_value)?);
            let operand = if ty == Ty::Marker && parser.cur.sees(b"!\"") {
                parser.cur.advance(1);
                strings.push(parser.cur.string()?);
                Operand::MARKER
            } else if ty == Ty::Marker {
                metadata = metadata.or(parser.text.nodes.operand(&mut parser.cur)?);
                Operand::MARKER
            } else {
                parser.value(ty)?
            };
            args.push(Argument { operand, attributes });
            Ok(())
        })?;
        self.skip_call_attributes()?;
        if self.cur.eat(b'[') {
            self.list(b']', |parser| {
                parser.translator.check_bundle(&callee, parser.cur.string()?)?;
                parser.cur.skip()
            })?;
        }
        let metadata = metadata.map(|node| (node, &self.text.nodes as _));
        self.translator.call(Call {
            callee,
            convention,
            flags,
            result,
            result_attributes,
            function_type,
            args: &args,
            metadata,
            strings: &strings,
        })
    }

    fn callee(&mut self, pointer: Ty) -> Result<Callee> {
        if self.cur.byte() == b'@' {
            return self.global().map(Callee::Global);
        }
        if !self.cur.eat_word(b"asm") {
            return self.value(pointer).map(Callee::Value);
        }
        let side_effects = self.cur.eat_word(b"sideeffect");
        self.cur.eat_word(b"alignstack");
        if !self.cur.peek_word().is_empty() {
            bail!(self.cur.pos(), "`{}` on inline assembly is not supported", self.cur.peek_word().escape_ascii());
        }
        let text = self.cur.owned_string()?;
        self.cur.expect(b',')?;
        Ok(Callee::Assembly { text, constraints: self.cur.owned_string()?, side_effects })
    }

    /// Only the line tells an attribute that is not known from a misspelt instruction.
    fn skip_call_attributes(&mut self) -> Result<()> {
        loop {
            if self.cur.byte() == b'#' && self.cur.ahead(1).is_ascii_digit() {
                self.cur.name()?;
            } else if (self.cur.byte().is_ascii_lowercase() || self.cur.byte() == b'"')
                && !self.cur.starts_line()
                && opcode(self.cur.peek_word()).is_none()
            {
                self.function_attribute(&mut FunctionAttributes::default())?;
            } else {
                return Ok(());
            }
        }
    }
}
