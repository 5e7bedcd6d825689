//! Loads, stores, atomics and copies, in each address space.

use wavec_ir::{Inst, IntPredicate, Intrinsic, Op, Rmw, Space, Type};

use super::lane::Lane;
use super::memory::{Byte, Object, decode, encode};
use super::setup::QUEUE_ADDRESS;
use super::{Machine, Stop};
use crate::pure::pointer::{LOCAL_APERTURE, PRIVATE_APERTURE};
use crate::{Datum, Unsupported};

impl Machine<'_> {
    /// The value of a scalar that decides what the program does next. `role` names it.
    pub fn decide(&mut self, datum: &Datum, role: &str) -> Result<u64, Stop> {
        self.took_open_path |= datum.has_undefined_bits() || datum.is_approximate();
        datum.to_u64().ok_or_else(|| Stop::Undefined(format!("{role} is poison")))
    }

    /// An operation whose result has the type of its last operand.
    pub fn compute(&mut self, op: Op, args: &[&Datum]) -> Result<Datum, Unsupported> {
        self.evaluator.evaluate(&Inst::new(op, args[args.len() - 1].ty), args)
    }

    /// `if_true` or `if_false`, as the bits of two values compare.
    fn choose(
        &mut self,
        predicate: IntPredicate,
        compared: [&Datum; 2],
        [if_true, if_false]: [&Datum; 2],
    ) -> Result<Datum, Unsupported> {
        let [a, b] = compared.map(|it| Datum::repack(Type::int(it.ty.bits()), it.ty.element_bits(), &it.elements));
        let condition =
            self.evaluator.evaluate(&Inst::new(Op::ICmp, Type::I1).with_int_predicate(predicate), &[&a, &b])?;
        self.compute(Op::Select, &[&condition, if_true, if_false])
    }

    fn locate<'m>(
        &'m mut self,
        lane: &'m mut Lane,
        pointer: &Datum,
        align: u32,
    ) -> Result<(&'m mut Object, u64), Stop> {
        let space = pointer.ty.space().expect("an address is a pointer");
        if ![Space::FLAT, Space::GLOBAL, Space::CONSTANT, Space::LOCAL, Space::PRIVATE].contains(&space) {
            return Err(Stop::unsupported(format!("address space {}", space.0)));
        }
        let address = self.decide(pointer, "an address")?;
        if !address.is_multiple_of(align.into()) {
            return Err(Stop::Undefined(format!("the address {address:#x} is not aligned to {align}")));
        }
        let low_half = address & u64::from(u32::MAX);
        match (space, address >> 32) {
            (Space::LOCAL, _) | (Space::FLAT, LOCAL_APERTURE) => Ok((&mut self.lds, low_half)),
            (Space::PRIVATE, _) | (Space::FLAT, PRIVATE_APERTURE) => Ok((&mut lane.scratch, low_half)),
            _ if address >> 12 == QUEUE_ADDRESS >> 12 => Err(Stop::unsupported("the queue")),
            _ if (self.layout.dispatch + 24..self.layout.dispatch + 64).contains(&address) => {
                Err(Stop::unsupported("the dispatch packet past the sizes of the grid"))
            }
            _ => match self.global.find(address) {
                Some((index, offset)) => Ok((&mut self.global.objects[index], offset)),
                None => Err(Stop::Undefined(format!("nothing lies at {address:#x}"))),
            },
        }
    }

    pub fn read(&mut self, lane: &mut Lane, pointer: &Datum, length: usize, align: u32) -> Result<Vec<Byte>, Stop> {
        let (object, offset) = self.locate(lane, pointer, align)?;
        object.read(offset, length)
    }

    fn write(&mut self, lane: &mut Lane, pointer: &Datum, bytes: &[Byte], align: u32) -> Result<(), Stop> {
        let (object, offset) = self.locate(lane, pointer, align)?;
        object.slice(offset, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn access(&mut self, lane: &mut Lane, inst: &Inst, args: &[Datum]) -> Result<Option<Datum>, Stop> {
        let (access, pointer) = (inst.access(), &args[0]);
        if inst.op == Op::Store {
            return self.write(lane, pointer, &encode(&args[1]), access.align).map(|()| None);
        }
        if inst.ty == Type::VOID {
            match self.decide(&args[2], "a length")? as usize {
                0 => {}
                length if inst.op == Op::MemSet => {
                    let (object, offset) = self.locate(lane, pointer, access.align)?;
                    object.slice(offset, length)?.fill(encode(&args[1])[0]);
                }
                length => {
                    let bytes = self.read(lane, &args[1], length, access.source_align)?;
                    self.write(lane, pointer, &bytes, access.align)?;
                }
            }
            return Ok(None);
        }
        let old = decode(inst.ty, &self.read(lane, pointer, inst.ty.bytes() as usize, access.align)?);
        let new = match inst.op {
            Op::AtomicRmw => self.modify(access.rmw, &old, &args[1])?,
            Op::CmpXchg => self.choose(IntPredicate::Eq, [&old, &args[1]], [&args[2], &old])?,
            _ => {
                let most_bits = u64::from(inst.ty.bits().saturating_sub(access.leading_zeros.into()));
                let breaks_range = old.elements[0].bits().is_some_and(|bits| bits.value.bits() > most_bits);
                return Ok(Some(if breaks_range { Datum::poison(inst.ty) } else { old }));
            }
        };
        self.write(lane, pointer, &encode(&new), access.align)?;
        Ok(Some(old))
    }

    /// What an `atomicrmw` leaves in memory.
    fn modify(&mut self, rmw: Rmw, old: &Datum, operand: &Datum) -> Result<Datum, Unsupported> {
        let constant = |bits: u64| Datum::splat(old.ty, bits);
        let op = match rmw {
            Rmw::Xchg => return Ok(operand.clone()),
            Rmw::Add => Op::Add,
            Rmw::Sub => Op::Sub,
            Rmw::And => Op::And,
            Rmw::Or => Op::Or,
            Rmw::Xor => Op::Xor,
            Rmw::SMax => Op::SMax,
            Rmw::SMin => Op::SMin,
            Rmw::UMax => Op::UMax,
            Rmw::UMin => Op::UMin,
            Rmw::FAdd => Op::FAdd,
            Rmw::FSub => Op::FSub,
            Rmw::FMax => Op::FMax,
            Rmw::FMin => Op::FMin,
            Rmw::FMaximum => Op::FMaximum,
            Rmw::FMinimum => Op::FMinimum,
            Rmw::USubSat => Op::USubSat,
            Rmw::Nand => {
                let both = self.compute(Op::And, &[old, operand])?;
                let negated = self.compute(Op::Sub, &[&constant(0), &both])?;
                return self.compute(Op::Sub, &[&negated, &constant(1)]);
            }
            Rmw::UIncWrap => {
                let next = self.compute(Op::Add, &[old, &constant(1)])?;
                return self.choose(IntPredicate::Uge, [old, operand], [&constant(0), &next]);
            }
            // Zero wraps to all ones, so both it and what is above the operand give the operand.
            Rmw::UDecWrap => {
                let previous = self.compute(Op::Sub, &[old, &constant(1)])?;
                return self.compute(Op::UMin, &[&previous, operand]);
            }
            Rmw::USubCond => {
                let difference = self.compute(Op::Sub, &[old, operand])?;
                return self.choose(IntPredicate::Uge, [old, operand], [&difference, old]);
            }
        };
        self.compute(op, &[old, operand])
    }

    /// Raw buffers with no stride. A dword that is out of range reads as zero and is not written.
    pub fn buffer_operation(&mut self, lane: &mut Lane, inst: &Inst, args: &[Datum]) -> Result<Option<Datum>, Stop> {
        if inst.intrinsic() == Intrinsic::MakeResource {
            if inst.ty.bits() != 128 || args[0].ty.bits() != 64 {
                return Err(Unsupported::operation(inst).into());
            }
            let fields = args.iter().zip([6, 2, 4, 4]).flat_map(|(arg, bytes)| encode(arg).into_iter().take(bytes));
            return Ok(Some(decode(inst.ty, &fields.collect::<Vec<_>>())));
        }
        let stored = (inst.intrinsic() == Intrinsic::BufferStore).then(|| encode(&args[0]));
        let [resource, offset, scalar_offset, _] = &args[usize::from(stored.is_some())..] else {
            return Err(Stop::unsupported("structured buffers"));
        };
        let resource = encode(resource);
        let base = self.decide(&decode(Type::I64, &resource[..8]), "a buffer's address")?;
        let size = self.decide(&decode(Type::I32, &resource[8..12]), "a buffer's size")?;
        let (offset, scalar_offset) = (self.decide(offset, "an offset")?, self.decide(scalar_offset, "an offset")?);
        if base >> 48 != 0 {
            return Err(Stop::unsupported("buffers with a stride"));
        }
        let mut bytes = stored.clone().unwrap_or_else(|| vec![Byte::exact(0); inst.ty.bytes() as usize]);
        for (start, dword) in (offset..).step_by(4).zip(bytes.chunks_mut(4)) {
            let end = start + dword.len() as u64;
            if end > size {
                continue;
            }
            // Whether the scalar offset counts in the range check depends on the processor.
            if end + scalar_offset > size {
                return Err(Stop::unsupported("a scalar offset that leaves its buffer"));
            }
            let pointer = Datum::splat(Type::pointer(Space::GLOBAL), base + start + scalar_offset);
            match stored {
                Some(_) => self.write(lane, &pointer, dword, 1)?,
                None => dword.copy_from_slice(&self.read(lane, &pointer, dword.len(), 1)?),
            }
        }
        Ok(stored.is_none().then(|| decode(inst.ty, &bytes)))
    }
}
