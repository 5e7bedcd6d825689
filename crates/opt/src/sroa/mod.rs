//! Turns stack objects into values.
//!
//! An object that is only accessed at constant offsets is cut wherever an access starts or ends, and each slice
//! becomes a variable. A small one that is indexed becomes one vector. O(n log n).

mod copies;
mod objects;
mod ssa;

use smallvec::SmallVec;
use wavec_base::{IdVec, Span};
use wavec_ir::{Analyses, Block, Build, Change, Cursor, Function, Inst, Op, Type, Value};

use crate::bytes::{common_unit, concat_bytes, extract_bytes, is_plain_bytes};
use objects::{Object, Objects, Use};
use ssa::{Contents, Ssa, Variable};

/// The longest register tuple.
const MAX_VECTOR_BYTES: u32 = 128;
/// For all the vectors of a function.
const VECTOR_BUDGET_BYTES: u32 = 256;

/// What becomes of small objects that are indexed at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrays {
    /// Unrolling may yet make the indices constant.
    StayInMemory,
    BecomeVectors,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Memory,
    Slices,
    /// With lanes of this type.
    Vector(Type),
}

/// From one cut to the next.
#[derive(Clone, Copy)]
struct Slice {
    offset: u32,
    ty: Option<Type>,
    /// Some access has exactly this extent and type.
    is_exact: bool,
}

#[derive(Default)]
pub struct Sroa {
    found: Objects,
    fates: IdVec<Object, Fate>,
    cuts: Vec<u64>,
    /// Numbered as the variables are.
    slices: IdVec<Variable, Slice>,
    object_slices: IdVec<Object, Span>,
    /// The variables that each promoted load or store covers.
    covered: IdVec<Value, Span>,
    ssa: Ssa,
}

pub fn has_stack_objects(func: &Function) -> bool {
    func[Block::ENTRY].insts.iter().any(|&value| func.op(value) == Op::Alloca)
}

fn variables(span: Span) -> impl Iterator<Item = Variable> {
    span.range().map(Variable::new)
}

impl Sroa {
    /// Returns whether anything changed. It leaves copies and dead code.
    pub fn run(&mut self, func: &mut Function, analyses: &mut Analyses, arrays: Arrays) -> bool {
        self.found.find(func);
        let expanded = copies::expand(func, &self.found);
        if expanded {
            analyses.invalidate(Change::Instructions);
            self.found.find(func);
        }
        self.decide(func, arrays);
        if self.fates.iter().all(|&fate| fate == Fate::Memory) {
            return expanded;
        }
        self.cut(func);
        self.cover(func, analyses);
        let Sroa { found, fates, slices, covered, ssa, .. } = self;
        ssa.rename(func, analyses.dominators(func), |cursor, contents, value| {
            if covered[value].is_empty() {
                return cursor.keep(value);
            }
            let at = found.pointers[cursor.func.arg(value, 0)].expect("a promoted access is to an object");
            let loaded = match fates[at.object] {
                Fate::Vector(_) => access_vector(cursor, contents, value, Variable::new(covered[value].start as usize)),
                _ => access_slices(cursor, contents, value, covered[value], slices),
            };
            if let Some(loaded) = loaded {
                cursor.func.replace_with_copy(value, loaded);
                cursor.keep(value);
            }
        });
        // With a vector's object at address 0, each pointer into it is its own offset.
        for (object, data) in found.objects.pairs().filter(|&(object, _)| matches!(fates[object], Fate::Vector(_))) {
            let zero = func.create(Inst::new(Op::Const, func.ty(found.objects[object].alloca)), &[]);
            func.replace_with_copy(data.alloca, zero);
        }
        true
    }

    fn decide(&mut self, func: &Function, arrays: Arrays) {
        let found = &mut self.found;
        for &(_, object) in found.copies.iter() {
            found.objects[object].escapes = true;
        }
        // For each object: the first type that it is accessed as, whether there are others, and their granularity.
        let mut summaries: IdVec<Object, (Option<Type>, bool, u32)> =
            IdVec::filled(found.objects.len(), (None, false, 0));
        for &Use { value, at, ty } in &found.uses {
            let (first, differs, sizes) = &mut summaries[at.object];
            *differs |=
                *first.get_or_insert(ty) != ty || at.offset.is_none_or(|it| !(it as u32).is_multiple_of(ty.stride()));
            *sizes |= ty.bytes() | at.offset.map_or(func[value].access().align, |offset| offset as u32);
        }
        for each in found.uses.iter().filter(|each| !is_plain_bytes(each.ty)) {
            let object = &mut found.objects[each.at.object];
            object.escapes |= summaries[each.at.object].1 || object.is_indexed;
        }
        let mut budget = if arrays == Arrays::BecomeVectors { VECTOR_BUDGET_BYTES } else { 0 };
        self.fates.clear();
        for (data, &(first, _, sizes)) in found.objects.iter().zip(summaries.iter()) {
            let wavec_ir::StackObject { bytes, align } = func[data.alloca].stack_object();
            self.fates.push(match first {
                Some(_) if !data.escapes && !data.is_indexed => Fate::Slices,
                Some(ty) if !data.escapes && !data.is_cast && bytes <= budget.min(MAX_VECTOR_BYTES) => {
                    budget -= bytes;
                    Fate::Vector(common_unit(ty, sizes | bytes | align))
                }
                _ => Fate::Memory,
            });
        }
    }

    fn cut(&mut self, func: &Function) {
        let key = |object: Object, offset: u32| (object.index() as u64) << 32 | u64::from(offset);
        self.cuts.clear();
        for &Use { at, ty, .. } in &self.found.uses {
            let (start, bytes) = match self.fates[at.object] {
                Fate::Memory => continue,
                Fate::Slices => (at.offset.unwrap_or(0) as u32, ty.bytes()),
                Fate::Vector(_) => (0, func[self.found.objects[at.object].alloca].stack_object().bytes),
            };
            self.cuts.extend([key(at.object, start), key(at.object, start + bytes)]);
        }
        self.cuts.sort_unstable();
        self.cuts.dedup();
        self.slices.clear();
        self.object_slices.reset(self.fates.len(), Span::default());
        for run in self.cuts.chunk_by(|a, b| a >> 32 == b >> 32) {
            let slices = run.iter().map(|&cut| Slice { offset: cut as u32, ty: None, is_exact: false });
            self.object_slices[Object::new((run[0] >> 32) as usize)] = Span::append(&mut self.slices, slices);
        }
    }

    /// Finds the slices of each access, and from those the slices' types.
    fn cover(&mut self, func: &Function, analyses: &Analyses) {
        self.covered.reset(func.insts.len(), Span::default());
        for &Use { value, at, ty } in self.found.uses.iter().filter(|it| self.fates[it.at.object] != Fate::Memory) {
            let own = self.object_slices[at.object].range();
            let slices = &mut (*self.slices)[own.clone()];
            let (start, ty) = match self.fates[at.object] {
                Fate::Vector(lane) => (0, lane.vector(slices[1].offset / lane.bytes())),
                _ => (at.offset.unwrap_or(0) as u32, ty),
            };
            let first = slices.partition_point(|slice| slice.offset < start);
            let count = slices[first..].iter().take_while(|slice| slice.offset < start + ty.bytes()).count();
            for index in first..first + count {
                let (bytes, slice) = (slices[index + 1].offset - slices[index].offset, &mut slices[index]);
                if count == 1 && !slice.is_exact {
                    (slice.ty, slice.is_exact) = (Some(ty), true);
                } else if slice.ty.is_none() {
                    let unit = common_unit(ty, bytes | (slice.offset - start));
                    slice.ty = Some(unit.vector(bytes / unit.bytes()));
                }
            }
            self.covered[value] = Span::new(own.start + first, own.start + first + count);
        }
        self.ssa.clear();
        for slice in self.slices.iter() {
            self.ssa.add_variable(slice.ty.unwrap_or(Type::I32));
        }
        let (dominators, def_blocks) = (analyses.dominators(func), analyses.def_blocks(func));
        for &Use { value, at, .. } in &self.found.uses {
            let writes = func.op(value) == Op::Store;
            for variable in variables(self.covered[value]) {
                if writes && self.fates[at.object] != Fate::Slices {
                    self.ssa.note(dominators, variable, def_blocks[value], false);
                }
                self.ssa.note(dominators, variable, def_blocks[value], writes);
            }
        }
    }
}

/// Returns the value of a load.
fn access_slices(
    cursor: &mut Cursor,
    contents: &mut Contents,
    access: Value,
    covered: Span,
    slices: &IdVec<Variable, Slice>,
) -> Option<Value> {
    if cursor.func.op(access) == Op::Load {
        let parts: SmallVec<[Value; 16]> = variables(covered).map(|variable| contents.get(variable)).collect();
        return Some(concat_bytes(cursor, &parts, cursor.func.ty(access)));
    }
    let stored = cursor.func.arg(access, 1);
    let stored = cursor.func.matches(stored, Op::Copy).map_or(stored, |[source]| source);
    let start = slices[Variable::new(covered.start as usize)].offset;
    for variable in variables(covered) {
        let Slice { offset, ty, .. } = slices[variable];
        contents.set(variable, extract_bytes(cursor, stored, offset - start, ty.expect("a covered slice has a type")));
    }
    None
}

/// Returns the value of a load.
fn access_vector(cursor: &mut Cursor, contents: &mut Contents, access: Value, variable: Variable) -> Option<Value> {
    let mut vector = contents.get(variable);
    let (whole, pointer) = (cursor.func.ty(vector), cursor.func.arg(access, 0));
    let lane = whole.element();
    let stored = cursor.func.matches(access, Op::Store).map(|[_, stored]| stored);
    let ty = cursor.func.ty(stored.unwrap_or(access));
    let offset = cursor.bitcast(Type::I32, pointer);
    let first = cursor.binary_imm(Op::LShr, offset, lane.bytes().ilog2().into());
    let mut loaded: SmallVec<[Value; 16]> = SmallVec::new();
    for step in 0..ty.bytes() / lane.bytes() {
        let index = cursor.binary_imm(Op::Add, first, step.into());
        match stored.map(|stored| extract_bytes(cursor, stored, step * lane.bytes(), lane)) {
            Some(piece) if whole.is_vector() => vector = cursor.op(Op::InsertAt, whole, &[vector, piece, index]),
            Some(piece) => vector = piece,
            None if whole.is_vector() => loaded.push(cursor.op(Op::ExtractAt, lane, &[vector, index])),
            None => loaded.push(vector),
        }
    }
    contents.set(variable, vector);
    stored.is_none().then(|| concat_bytes(cursor, &loaded, ty))
}
