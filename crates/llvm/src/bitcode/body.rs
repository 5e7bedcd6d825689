//! A function's block: its values, its basic blocks, and the names and metadata that follow its instructions.

use rustc_hash::FxHashMap;
use wavec_base::{Pos, Result};
use wavec_ir::Block;

use super::stream::{BlockSpan, Next, Record, malformed, string_of, unknown};
use super::{Bitcode, block_id};
use crate::translate::{Incoming, Operand, Translator, Ty};
use crate::unit::{DeclaredFunction, Node};

const DECLARE_BLOCKS: u32 = 1;
const SAME_LOCATION: u32 = 33;
const LOCATION: u32 = 35;
const OPERAND_BUNDLE: u32 = 55;
const BLOCK_ADDRESS_USERS: u32 = 60;
const DEBUG_RECORDS: std::ops::RangeInclusive<u32> = 61..=66;
const VALUE_NAME: u32 = 1;

/// Of bitcode, for each instruction that it becomes. It only sizes an array.
const BITS_PER_INSTRUCTION: usize = 32;
/// Of the shortest terminator.
const LEAST_BLOCK_BITS: usize = 4;

pub(super) struct Body<'b, 'a> {
    pub unit: &'b mut Bitcode<'a>,
    pub translator: &'b mut Translator<'a>,
    /// By value number, from the first parameter on. Constants have `None`.
    values: Vec<Option<Operand>>,
    forwards: FxHashMap<u64, Operand>,
    blocks: usize,
    /// How many blocks have their terminator.
    ended: usize,
    /// Where the instructions that each of LLVM's became start, and then where the last one's end.
    marks: Vec<u32>,
    /// The tags of the bundles of the call that comes next.
    pub bundles: Vec<u64>,
}

pub(super) fn read<'a>(
    unit: &mut Bitcode<'a>,
    translator: &mut Translator<'a>,
    span: BlockSpan,
    declared: &mut DeclaredFunction,
) -> Result<()> {
    let values: Vec<_> =
        translator.begin(&declared.prototype, span.bits() / BITS_PER_INSTRUCTION)?.into_iter().map(Some).collect();
    unit.constants.begin_body(values.len(), translator);
    unit.nodes.begin_body();
    let marks = vec![translator.mark()];
    let mut body = Body {
        unit,
        translator,
        values,
        forwards: FxHashMap::default(),
        blocks: 0,
        ended: 0,
        marks,
        bundles: Vec::new(),
    };
    let result = body.read(span, declared);
    unit.constants.end_body();
    result
}

impl Body<'_, '_> {
    fn read(&mut self, span: BlockSpan, declared: &mut DeclaredFunction) -> Result<()> {
        let (mut block, mut record) = (self.unit.stream.enter(span), Record::default());
        let mut location: Option<Node> = None;
        loop {
            match block.next(&mut record)? {
                Next::End => break,
                Next::Block(inner) => self.inner_block(inner, declared, record.pos)?,
                Next::Record => match record.code {
                    DECLARE_BLOCKS => self.declare_blocks(&record, span)?,
                    LOCATION | SAME_LOCATION => {
                        if record.code == LOCATION {
                            location = Some(self.unit.nodes.add_location(
                                record.field(0)?,
                                record.field(1)?,
                                record.field(2)?,
                            ));
                        }
                        if let Some(location) = location {
                            self.translator.set_location(location);
                        }
                    }
                    OPERAND_BUNDLE => self.bundles.push(record.field(0)?),
                    code if code == BLOCK_ADDRESS_USERS || DEBUG_RECORDS.contains(&code) => {}
                    _ => self.statement(&record)?,
                },
            }
        }
        if self.blocks == 0 || self.ended < self.blocks {
            return Err(malformed(record.pos, "a block has no terminator"));
        }
        if !self.forwards.is_empty() {
            return Err(malformed(record.pos, "a value is used but never defined"));
        }
        Ok(())
    }

    fn declare_blocks(&mut self, record: &Record, span: BlockSpan) -> Result<()> {
        if self.blocks != 0 || !(1..=(span.bits() / LEAST_BLOCK_BITS) as u64).contains(&record.field(0)?) {
            return Err(malformed(record.pos, "a function has an impossible number of blocks"));
        }
        self.blocks = record.field(0)? as usize;
        for _ in 1..self.blocks {
            self.translator.add_block();
        }
        Ok(())
    }

    fn inner_block(&mut self, span: BlockSpan, declared: &mut DeclaredFunction, pos: Pos) -> Result<()> {
        let Bitcode { stream, constants, types, nodes, metadata_kinds, .. } = &mut *self.unit;
        let params = &mut declared.prototype.params;
        match span.id {
            block_id::CONSTANTS | block_id::METADATA if self.marks.len() > 1 => {
                Err(malformed(pos, "a table follows the first instruction"))
            }
            block_id::CONSTANTS => {
                constants.read(stream, span, types, self.translator)?;
                self.values.resize(params.len() + constants.body_values() as usize, None);
                Ok(())
            }
            block_id::METADATA => nodes.read(stream, span, constants, self.translator),
            block_id::VALUE_NAMES => stream.records(span, |record| {
                let index = record.field(0)?.wrapping_sub(constants.module_values());
                if record.code == VALUE_NAME
                    && let Some(param) = params.get_mut(index as usize)
                {
                    param.name = string_of(record.rest(1));
                }
                Ok(())
            }),
            block_id::ATTACHMENTS => stream.records(span, |record| {
                // Pairs of a kind and a node, after the number of an instruction unless they are the function's.
                let (instruction, pairs) = record.fields.as_rchunks::<2>();
                for &[kind, node] in pairs {
                    let (kind, node) = (metadata_kinds.get(&kind).map_or(&[][..], Vec::as_slice), nodes.node(node));
                    match instruction.first().map(|&index| self.marks.get(index as usize..)) {
                        None => declared.attributes.attach(kind, node, nodes, record.pos)?,
                        Some(Some(&[first, end, ..])) => self.translator.attach(first..end, kind, node, nodes)?,
                        Some(_) => return Err(malformed(record.pos, "metadata is attached to no instruction")),
                    }
                }
                Ok(())
            }),
            id if id > block_id::LAST_KNOWN => Err(unknown(pos, "block", id)),
            _ => Ok(()),
        }
    }

    #[inline]
    fn statement(&mut self, record: &Record) -> Result<()> {
        if self.ended == self.blocks {
            return Err(malformed(record.pos, "an instruction lies in no block"));
        }
        self.translator.pos = record.pos;
        let result = self.instruction(record)?;
        self.marks.push(self.translator.mark());
        if result.ty != Ty::VOID {
            if !self.forwards.is_empty()
                && let Some(forward) = self.forwards.remove(&self.next_number())
            {
                self.translator.resolve(forward, result)?;
            }
            self.values.push(Some(result));
        }
        Ok(())
    }

    /// Goes on in the next block, after a terminator.
    pub fn end_block(&mut self) {
        self.ended += 1;
        if self.ended < self.blocks {
            self.translator.enter(Block::new(self.ended));
        }
    }

    pub fn block(&self, number: u64) -> Result<Block> {
        if number < self.blocks as u64 {
            Ok(Block::new(number as usize))
        } else {
            Err(malformed(self.translator.pos, "a block is missing"))
        }
    }

    /// That of the instruction being read, from which most operands count back.
    #[inline]
    pub fn next_number(&self) -> u64 {
        self.unit.constants.module_values() + self.values.len() as u64
    }

    /// A value that has been read.
    #[inline]
    pub fn earlier(&mut self, number: u64) -> Result<Operand> {
        match self.values.get(number.wrapping_sub(self.unit.constants.module_values()) as usize) {
            Some(&Some(value)) => Ok(value),
            _ => self.translator.constant(self.unit.constants.id(number)),
        }
    }

    /// A value that may lie ahead, and so needs its type given.
    #[inline]
    pub fn value(&mut self, number: u64, ty: Ty) -> Result<Operand> {
        let value = if number < self.next_number() {
            self.earlier(number)?
        } else if let Some(&forward) = self.forwards.get(&number) {
            forward
        } else {
            *self.forwards.entry(number).or_insert(self.translator.forward(ty)?)
        };
        self.translator.expect_type(ty, value.ty).map(|()| value)
    }

    pub fn incoming(&mut self, number: u64, ty: Ty) -> Result<Incoming> {
        match self.unit.constants.find(number) {
            Some(constant) => self.translator.incoming(constant),
            None => self.value(number, ty).map(Incoming::Value),
        }
    }
}
