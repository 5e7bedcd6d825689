//! Turns legal IR instructions into machine instructions, in one forward walk.
//!
//! Every instruction is lowered where it stands, to the scalar unit if its operands are scalar and the unit can do it.
//! A user that fuses an operand reads through it, and [`crate::finish`] sweeps away what that leaves unused.

mod address;
mod blocks;
mod compare;
mod convert;
pub(crate) mod emit;
pub(crate) mod float;
mod fuse;
mod halves;
pub(crate) mod integer;
mod lds;
pub(crate) mod memory;
mod packed;
mod pattern;
pub(crate) mod places;
mod vector;
pub(crate) mod wide;

use rustc_hash::FxHashMap;
use wavec_base::{BitSet, Error, IdVec, Pos, Result};
use wavec_ir::{self as ir, Function, KnownBitsAnalysis, Module, Op, Type, Value};
use wavec_isa::Target;
use wavec_mir::{self as mir, Operand};

pub(crate) use address::Address;
pub(crate) use pattern::Types;
pub(crate) use places::{Extension, Field, Place};

use wavec_prepare::Structure;
use wavec_prepare::Uniformity;

/// What a [`Lowering`] keeps between functions.
#[derive(Default)]
pub(crate) struct Tables {
    /// The values whose only user extends their sign.
    sign_extended: BitSet,
    places: IdVec<Value, Place>,
    /// The dwords of values that lie in pieces.
    pieces: Vec<Operand>,
    /// Where in the instruction list each machine value is defined.
    definitions: IdVec<mir::Value, u32>,
    /// The machine phi of each phi that has one, once its first edge is lowered.
    phis: FxHashMap<Value, mir::Inst>,
    /// Per block, which of its predecessors each block is in the IR, and how many have been lowered.
    pred_slots: IdVec<ir::Block, u32>,
    edges_lowered: IdVec<ir::Block, u32>,
    /// The lane block of each block that is lowered.
    pub bodies: IdVec<ir::Block, mir::Block>,
    /// Cheap values made for one user that others nearby can share, with the block where they are valid.
    shared: FxHashMap<emit::Recipe, (Operand, emit::Reach)>,
    loops: Vec<blocks::OpenLoop>,
    unpaired: Vec<lds::Unpaired>,
    /// The index in its block of the instruction being lowered.
    cursor: usize,
    /// Instructions that belong at the end of an earlier block.
    pub hoisted: Vec<(mir::Block, mir::Inst)>,
    /// The floats that have a place in a pair, each with the one above it, if any.
    paired: FxHashMap<mir::Value, Operand>,
    /// A DPP move has been lowered, which a later instruction may absorb.
    pub has_dpp: bool,
    /// Found when a release first needs it.
    pub loads_into_lds: Option<bool>,
}

pub(crate) struct Lowering<'a> {
    pub target: Target,
    pub module: &'a Module,
    pub attributes: &'a ir::Attributes,
    pub func: &'a Function,
    pub structure: &'a Structure,
    pub uniformity: &'a Uniformity,
    pub known: &'a KnownBitsAnalysis,
    pub uses: &'a IdVec<Value, u32>,
    pub def_blocks: &'a IdVec<Value, ir::Block>,
    pub abi: crate::abi::State<'a>,
    pub mir: &'a mut mir::Function,
    pub tables: &'a mut Tables,
    /// The block and position of the instruction being lowered.
    pub block: ir::Block,
    pub pos: Pos,
}

impl Tables {
    pub fn reset(&mut self, func: &Function, uses: &IdVec<Value, u32>) {
        self.sign_extended.reset(func.insts.len());
        for value in func.placed_values() {
            if func.op(value) == Op::SExt && uses[func.arg(value, 0)] == 1 {
                self.sign_extended.insert(func.arg(value, 0).index());
            }
        }
        self.places.reset(func.insts.len(), Place::Unset);
        self.pieces.clear();
        self.definitions.clear();
        self.definitions.reserve(func.insts.len());
        self.phis.clear();
        self.pred_slots.reset(func.blocks.len(), 0);
        for data in func.blocks.iter().filter(|data| data.preds.len() > 1) {
            for (&pred, slot) in data.preds.iter().zip(0..) {
                self.pred_slots[pred] = slot;
            }
        }
        self.edges_lowered.reset(func.blocks.len(), 0);
        self.bodies.clear();
        self.shared.clear();
        self.loops.clear();
        self.hoisted.clear();
        self.paired.clear();
        self.has_dpp = false;
        self.loads_into_lds = None;
    }
}

impl Lowering<'_> {
    fn instruction(&mut self, value: Value) -> Result<()> {
        let inst = &self.func[value];
        self.pos = inst.pos;
        match inst.op {
            Op::Jump | Op::Branch => Ok(()),
            Op::Alloca | Op::DynamicAlloca | Op::StackSave | Op::StackRestore => self.stack_operation(value),
            Op::Call => self.call(value),
            Op::Return | Op::Unreachable => self.exit(value),
            Op::Intrinsic => self.intrinsic(value),
            Op::Asm => self.inline_assembly(value),
            Op::AtomicRmw | Op::CmpXchg => self.atomic(value),
            Op::Fence => self.fence(value),
            Op::Load => self.load(value),
            Op::Store => self.store(value),
            // Its producer has defined it.
            Op::Result => Ok(()),
            _ if self.uses[value] == 0 => Ok(()),
            _ => {
                let start = self.mir.insts.len();
                self.pure(value).ok_or_else(|| self.unsupported(value))?;
                if self.tables.has_dpp && self.mir.insts.len() > start {
                    self.fold_dpp(value);
                }
                Ok(())
            }
        }
    }

    fn pure(&mut self, value: Value) -> Option<()> {
        let inst = &self.func[value];
        match inst.op {
            Op::Copy | Op::Bitcast | Op::Vector | Op::Extract => self.rearrange(value),
            // The legalizer has seen to it that the operand's registers are defined.
            Op::Freeze => {
                let mut place = self.place(self.func.arg(value, 0));
                if let Place::Field(field) = &mut place {
                    // What is known of the upper bits may rest on a promise that the operand broke.
                    field.above = Extension::Junk;
                }
                self.set_place(value, place);
                Some(())
            }
            Op::Select => self.select(value),
            Op::Trunc | Op::ZExt | Op::SExt | Op::AnyExt => self.resize(value),
            Op::FloatCast | Op::FloatToUInt | Op::FloatToSInt | Op::UIntToFloat | Op::SIntToFloat => {
                self.convert(value)
            }
            Op::SpaceCast => self.space_cast(value),
            _ if inst.ty == Type::I1 => self.predicate(value),
            _ if Types::Int32.contain(inst.ty) => self.integer(value),
            _ if Types::Int64.contain(inst.ty) => self.wide(value),
            Op::And | Op::Or | Op::Xor if Types::Dword.contain(inst.ty) => self.packed_logic(value),
            _ if inst.ty.is_vector() => self.packed(value),
            _ if inst.ty.is_float() => self.float(value),
            _ => None,
        }
    }

    #[cold]
    pub fn unsupported(&self, value: Value) -> Error {
        let inst = &self.func[value];
        let name = if inst.op == Op::Intrinsic { inst.intrinsic().name() } else { inst.op.name() };
        Error::at(inst.pos, format!("`{name}` of type {} is not supported on {}", inst.ty, self.target.name()))
    }

    /// The `Result`s of the call, assembly or intrinsic being lowered, each with its index.
    pub fn results(&self, producer: Value) -> smallvec::SmallVec<[(usize, Value); 4]> {
        let func = self.func;
        let following = func[self.block].insts[self.tables.cursor + 1..].iter().copied();
        let results = following.take_while(|&value| self.matches(value, Op::Result, Types::Any) == Some([producer]));
        results.map(|value| (func[value].result_index(), value)).collect()
    }

    /// Whether an integer is known to fit in `bits` bits, read as unsigned.
    pub fn fits_unsigned(&self, value: Value, bits: u32) -> bool {
        self.known.of(value).fits_unsigned(bits)
    }

    /// Whether an integer is known to fit in `bits` bits, read as signed.
    pub fn fits_signed(&self, value: Value, bits: u32) -> bool {
        self.known.of(value).fits_signed(bits)
    }
}
