//! Addresses, stack objects, loads and stores.

use wavec_base::{Pos, Result, bail};
use wavec_ir::{Access, Block, Flags, Hints, Inst, Op, Ordering, Scope, Space, Type, Value};

use super::{Operand, Translator, Ty};
use crate::limits;
use crate::symbols::Global;

pub(super) const PRIVATE_POINTER: Type = Type::pointer(Space::PRIVATE);

#[derive(Clone, Copy, Debug, Default)]
pub struct GepFlags {
    pub in_bounds: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
}

/// What one index of a `getelementptr` does.
pub(super) enum Step {
    Field(u64),
    Stride(u64),
}

pub fn checked_align(bytes: u64, pos: Pos) -> Result<u32> {
    if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT {
        bail!(pos, "an alignment must be a power of two of at most {}, not {bytes}", limits::ALIGNMENT);
    }
    Ok(bytes as u32)
}

/// An alignment that is a fact about an address, so that knowing less of it is safe. LLVM gives null the greatest.
pub fn known_align(bytes: u64, pos: Pos) -> Result<u32> {
    checked_align(if bytes.is_power_of_two() { bytes.min(limits::ALIGNMENT) } else { bytes }, pos)
}

/// The meaning of a `syncscope`.
pub fn scope(name: &[u8], pos: Pos) -> Result<(Scope, Hints)> {
    let (base, hints) = match name.strip_suffix(b"-one-as") {
        Some(base) => (base, Hints::ONE_SPACE),
        None if name == b"one-as" => (&[][..], Hints::ONE_SPACE),
        None => (name, Hints::empty()),
    };
    let scope = match base {
        b"" => Scope::System,
        // Without clusters, as on every processor here, LLVM widens a cluster to its agent.
        b"agent" | b"cluster" => Scope::Agent,
        b"workgroup" => Scope::Workgroup,
        b"wavefront" => Scope::Wave,
        b"singlethread" => Scope::Thread,
        _ => bail!(pos, "the synchronization scope \"{}\" is not supported", String::from_utf8_lossy(name)),
    };
    Ok((scope, hints))
}

impl Translator<'_> {
    /// A pointer, or each of a vector of them, `bytes` further on.
    #[inline]
    pub(super) fn offset(&mut self, pointer: Value, bytes: u64, mut flags: Flags) -> Result<Value> {
        let ty = self.func.ty(pointer);
        let offset_type = ty.space().expect("checked to be a pointer").offset_type();
        let signed = offset_type.sign_extend(bytes);
        if signed == 0 {
            return Ok(pointer);
        }
        if signed > 0 && flags.contains(Flags::IN_BOUNDS) {
            flags |= Flags::NUW;
        }
        let bytes = self.number(ty.with_element(offset_type), bytes)?;
        Ok(self.flagged(Op::PtrAdd, ty, flags, &[pointer, bytes]))
    }

    /// Moves `ty` to what the index at `position` selects.
    #[inline]
    pub(super) fn step(&self, ty: &mut Ty, position: usize, index: Option<u64>) -> Result<Step> {
        if position > 0 {
            if let Some(element) = self.types.element(*ty) {
                let packed_element = ty.leaf().map(|vector| u64::from(vector.element().bytes()));
                *ty = element;
                if let Some(bytes) = packed_element {
                    return Ok(Step::Stride(bytes));
                }
            } else if let Some(field) = index.and_then(|index| self.types.member(*ty, index)) {
                *ty = field.ty;
                return Ok(Step::Field(field.offset));
            } else {
                let which = index.map_or("that a variable can select".into(), |index| (index as i64).to_string());
                bail!(self.pos, "`{}` has no member {which}", self.types.show(*ty));
            }
        }
        Ok(Step::Stride(self.types.layout(*ty, self.pos)?.bytes.into()))
    }

    /// An index that is the same constant in every element.
    #[inline]
    fn constant_index(&self, index: Value) -> Option<u64> {
        let scalar = match self.func.args(index) {
            [first, rest @ ..] if self.func.op(index) == Op::Vector && rest.iter().all(|other| other == first) => {
                *first
            }
            _ => index,
        };
        self.func.signed_constant(scalar).map(|index| index as u64)
    }

    /// Terms are added in the order given, since only then is each partial sum known to stay in bounds.
    pub fn gep(&mut self, mut source: Ty, flags: GepFlags, base: Operand, indices: &[Operand]) -> Result<Operand> {
        let (mut pointer, base_type) = self.checked(base, "a pointer", Type::is_pointer)?;
        let mut result = base.ty;
        if let Some(vector) = indices.iter().find(|index| index.ty.is_vector())
            && !base.ty.is_vector()
        {
            result = vector.ty.with_element(base_type);
            pointer = self.splat(pointer, result.leaf().map_or(1, Type::element_count))?;
        }
        let ty = self.func.ty(pointer);
        let offset_type = base_type.space().expect("checked to be a pointer").offset_type();
        let (mut add_flags, mut scale_flags) = (Flags::empty(), Flags::empty());
        add_flags.set(Flags::IN_BOUNDS, flags.in_bounds);
        add_flags.set(Flags::NUW, flags.no_unsigned_wrap);
        scale_flags.set(Flags::NSW, flags.in_bounds || flags.no_signed_wrap);
        scale_flags.set(Flags::NUW, flags.no_unsigned_wrap);

        let mut bytes = 0u64;
        for (position, &operand) in indices.iter().enumerate() {
            let (index, index_type) = self.integers(operand)?;
            if operand.ty.is_vector() {
                self.expect_type(result.with_element(index_type.element()), operand.ty)?;
            }
            let constant = self.constant_index(index);
            match (self.step(&mut source, position, constant)?, constant) {
                (Step::Field(offset), _) => bytes = bytes.wrapping_add(offset),
                (Step::Stride(stride), Some(index)) => bytes = bytes.wrapping_add(index.wrapping_mul(stride)),
                (Step::Stride(0), None) => {}
                (Step::Stride(stride), None) => {
                    pointer = self.offset(pointer, std::mem::take(&mut bytes), add_flags)?;
                    let term_type = index_type.with_element(offset_type);
                    let mut term = self.resize(Op::SExt, term_type, index);
                    if stride > 1 {
                        let (op, factor) =
                            if stride.is_power_of_two() { (Op::Shl, stride.ilog2().into()) } else { (Op::Mul, stride) };
                        let factor = self.number(term_type, factor)?;
                        term = self.flagged(op, term_type, scale_flags, &[term, factor]);
                    }
                    let term = self.splat(term, ty.element_count() / term_type.element_count())?;
                    pointer = self.flagged(Op::PtrAdd, ty, add_flags, &[pointer, term]);
                }
            }
        }
        Ok(Operand::leaf(result, self.offset(pointer, bytes, add_flags)?))
    }

    /// An object that lives as long as the function.
    pub(super) fn stack_object(&mut self, bytes: u32, align: u32) -> Value {
        let inst = Inst::new(Op::Alloca, PRIVATE_POINTER).with_stack_object(wavec_ir::StackObject { bytes, align });
        let object = self.func.create(inst.at(self.pos), &[]);
        if self.block == Block::ENTRY {
            self.func[Block::ENTRY].insts.push(object);
        } else {
            self.body.late_allocas.push((Block::ENTRY, object));
        }
        object
    }

    /// A private pointer as one of another space.
    pub(super) fn private_as(&mut self, pointer: Value, ty: Type) -> Value {
        if ty == PRIVATE_POINTER { pointer } else { self.flagged(Op::SpaceCast, ty, Flags::NON_NULL, &[pointer]) }
    }

    pub fn alloca(&mut self, ty: Ty, count: Option<Operand>, align: Option<u32>, space: Space) -> Result<Operand> {
        if !matches!(space, Space::PRIVATE | Space::FLAT) {
            bail!(self.pos, "an `alloca` must be in address space 5, not {}", space.0);
        }
        let layout = self.types.layout(ty, self.pos)?;
        let align = align.unwrap_or(layout.align);
        let count = count.map(|count| self.one_integer(count)).transpose()?;
        let object = match (count, count.map_or(Some(1), |count| self.func.constant(count))) {
            (Some(count), None) => {
                let count = self.resize(Op::ZExt, Type::I32, count);
                let each = self.small_constant(Type::I32, layout.bytes.into());
                let bytes = self.op(Op::Mul, Type::I32, &[count, each]);
                self.emit(Inst::new(Op::DynamicAlloca, PRIVATE_POINTER).with_alignment(align), &[bytes])
            }
            (_, count) => {
                let Ok(bytes) = u32::try_from(count.unwrap_or(1).saturating_mul(layout.bytes.into())) else {
                    bail!(self.pos, "this `alloca` is past the limit of {} bytes", limits::TYPE_BYTES);
                };
                if self.block == Block::ENTRY {
                    self.stack_object(bytes, align)
                } else {
                    let bytes = self.small_constant(Type::I32, bytes.into());
                    let object =
                        self.emit(Inst::new(Op::DynamicAlloca, PRIVATE_POINTER).with_alignment(align), &[bytes]);
                    self.body.late_allocas.push((self.block, object));
                    object
                }
            }
        };
        let pointer = Type::pointer(space);
        Ok(Operand::leaf(Ty::Leaf(pointer), self.private_as(object, pointer)))
    }

    /// An access with no `align` has its type's.
    #[inline]
    pub fn plain_access(&self, ty: Ty, align: Option<u32>) -> Result<Access> {
        let layout = self.types.layout(ty, self.pos)?;
        Ok(Access::plain(align.unwrap_or(layout.align)))
    }

    /// The value of a device library's control variable, if that is what `pointer` names.
    fn control_at(&self, pointer: Value, ty: Ty) -> Option<(Type, u64)> {
        let pointer = self.func.matches(pointer, Op::SpaceCast).map_or(pointer, |[uncast]| uncast);
        if self.func.op(pointer) != Op::Symbol {
            return None;
        }
        let global = Global::of_placeholder(self.func[pointer].symbol());
        self.controls.get(&global).copied().filter(|&(own, _)| ty == Ty::Leaf(own))
    }

    pub fn load(&mut self, ty: Ty, pointer: Operand, access: Access) -> Result<Operand> {
        let pointer = self.one_pointer(pointer)?;
        if access.ordering != Ordering::NotAtomic {
            self.check_atomic(ty, access, &[Ordering::Release, Ordering::AcqRel])?;
        }
        if !self.controls.is_empty()
            && let Some((ty, bits)) = self.control_at(pointer, ty)
        {
            self.body.reads_control = true;
            return Ok(self.scalar(ty, bits));
        }
        self.of_leaves(ty, |translator, leaf, offset| {
            let address = translator.offset(pointer, offset.into(), Flags::IN_BOUNDS)?;
            Ok(translator.emit(Inst::new(Op::Load, leaf).with_access(access.at_offset(offset.into())), &[address]))
        })
    }

    pub fn store(&mut self, value: Operand, pointer: Operand, access: Access) -> Result<()> {
        let pointer = self.one_pointer(pointer)?;
        if access.ordering != Ordering::NotAtomic {
            self.check_atomic(value.ty, access, &[Ordering::Acquire, Ordering::AcqRel])?;
        }
        self.store_parts(value, pointer, access)
    }

    pub(super) fn store_parts(&mut self, value: Operand, pointer: Value, access: Access) -> Result<()> {
        let store = |access: Access| Inst::new(Op::Store, Type::VOID).with_access(access);
        if value.ty.leaf().is_some() {
            self.emit(store(access), &[pointer, value.value()]);
            return Ok(());
        }
        for ((_, offset), part) in self.leaves(value.ty)?.into_iter().zip(self.parts(value)?) {
            let address = self.offset(pointer, offset.into(), Flags::IN_BOUNDS)?;
            self.emit(store(access.at_offset(offset.into())), &[address, part]);
        }
        Ok(())
    }
}
