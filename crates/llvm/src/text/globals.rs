//! Variables, aliases and the headers of functions.

use wavec_base::{Pos, Result, bail};

use super::cursor::{Name, unescape};
use super::index::qualify;
use super::keywords::opcode;
use super::types::starts_type;
use super::{Extent, Parser};
use crate::symbols::{Entry, Role};
use crate::translate::{ConstId, FunctionAttributes, Parameter, Prototype, checked_align};
use crate::unit::{DeclaredFunction, DeclaredVariable};

pub(super) type ParamNames<'a> = Vec<(Option<Name<'a>>, Pos)>;

impl<'a> Parser<'_, 'a> {
    /// Passes the linkage and its like, which the index has, and tells whether they leave a variable defined.
    fn qualifiers(&mut self) -> bool {
        let mut entry = Entry::new(Role::Variable, Pos::NONE);
        while qualify(&mut entry, self.cur.peek_word()) {
            self.cur.word();
        }
        entry.defined
    }

    pub(super) fn variable(&mut self, extent: Extent) -> Result<DeclaredVariable> {
        let defined = self.qualifiers();
        let mut set_from_outside = false;
        let is_constant = loop {
            match self.cur.peek_word() {
                b"global" | b"constant" => break self.cur.word() == b"constant",
                b"thread_local" => bail!(self.cur.pos(), "`thread_local` is not supported"),
                word => set_from_outside |= word == b"externally_initialized",
            }
            self.cur.skip()?;
        };
        let ty = self.ty()?;
        let init = if defined { Some(self.constant(ty)?) } else { None };
        let mut variable =
            DeclaredVariable { ty, align: None, read_only: is_constant && !set_from_outside, section: None, init };
        while self.cur.pos() < extent.end {
            let pos = self.cur.pos();
            if self.cur.eat_word(b"section") {
                variable.section = Some(self.cur.owned_string()?);
            } else if self.cur.eat_word(b"align") {
                variable.align = Some(checked_align(self.cur.number()?, pos)?);
            } else {
                self.cur.skip()?;
            }
        }
        Ok(variable)
    }

    pub(super) fn alias(&mut self) -> Result<ConstId> {
        while !self.cur.eat_word(b"alias") {
            self.cur.skip()?;
        }
        self.ty()?;
        self.cur.expect(b',')?;
        let Some(opcode) = opcode(self.cur.peek_word()) else { return self.typed_constant() };
        let pos = self.cur.pos();
        self.cur.word();
        let (ty, kind) = self.expression(opcode, None, pos)?;
        Ok(self.translator.constants.add(ty, kind))
    }

    /// Stops at the body.
    pub(super) fn header(&mut self, extent: Extent) -> Result<(DeclaredFunction, ParamNames<'a>)> {
        let mut attributes = FunctionAttributes::default();
        while self.cur.byte() == b'!' {
            self.function_attachment(&mut attributes)?;
        }
        self.qualifiers();
        let mut prototype = Prototype { convention: self.convention()?, ..Prototype::default() };
        prototype.result.attributes = self.param_attributes(starts_type)?;
        prototype.result.ty = self.ty()?;
        if self.cur.byte() != b'@' {
            return Err(self.cur.expected("the name of the function"));
        }
        self.cur.name()?;
        self.cur.expect(b'(')?;
        let mut names = Vec::new();
        self.list(b')', |parser| {
            if prototype.variadic {
                return Err(parser.cur.expected("no parameter after `...`"));
            }
            prototype.variadic = parser.cur.eat_word(b"...");
            if !prototype.variadic {
                let (ty, attributes) = (parser.ty()?, parser.param_attributes(starts_type)?);
                let pos = parser.cur.pos();
                let name = if parser.cur.byte() == b'%' { Some(parser.cur.name()?) } else { None };
                names.push((name, pos));
                let name = match name {
                    Some(Name::Text(text)) => String::from_utf8_lossy(&unescape(text)).into_owned(),
                    _ => String::new(),
                };
                prototype.params.push(Parameter { ty, attributes, name });
            }
            Ok(())
        })?;
        while self.cur.pos() < extent.header_end {
            if self.cur.eat(b'#') {
                self.attribute_group(&mut attributes)?;
            } else if self.cur.byte() == b'!' {
                self.function_attachment(&mut attributes)?;
            } else {
                self.function_attribute(&mut attributes)?;
            }
        }
        Ok((DeclaredFunction { prototype, attributes }, names))
    }

    fn function_attachment(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        let pos = self.cur.pos();
        let name = self.cur.name()?;
        let node = self.text.nodes.reference(&mut self.cur)?;
        match name {
            Name::Text(name) => attributes.attach(name, node, &self.text.nodes, pos),
            Name::Number(_) => bail!(pos, "expected the name of a kind of metadata"),
        }
    }
}
