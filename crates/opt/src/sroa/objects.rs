//! Follows the pointers into each stack object, in one walk, to find how it is used.

use wavec_base::{IdVec, define_id};
use wavec_ir::{Function, Op, Type, Value};

/// A longer copy or fill keeps its objects in memory.
const MAX_COPY_BYTES: u64 = 512;

define_id!(pub struct Object, "object");

#[derive(Clone, Copy)]
pub struct ObjectData {
    pub alloca: Value,
    /// It must stay in memory.
    pub escapes: bool,
    /// Some access is at an offset that is not constant.
    pub is_indexed: bool,
    /// Some pointer to it is in another address space.
    pub is_cast: bool,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub object: Object,
    pub offset: Option<i32>,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Use {
    pub value: Value,
    pub at: Pointer,
    pub ty: Type,
}

#[derive(Default)]
pub struct Objects {
    pub objects: IdVec<Object, ObjectData>,
    pub pointers: IdVec<Value, Option<Pointer>>,
    /// In block order.
    pub uses: Vec<Use>,
    /// Copies and fills of constant length, once for each end that is in an object.
    pub copies: Vec<(Value, Object)>,
    /// The phis and selects of pointers, which must not mix objects.
    mixers: Vec<Value>,
}

impl Objects {
    pub fn find(&mut self, func: &Function) {
        self.objects.clear();
        self.pointers.reset(func.insts.len(), None);
        self.uses.clear();
        self.copies.clear();
        self.mixers.clear();
        for data in func.blocks.iter() {
            for &phi in data.phis.iter().filter(|&&phi| func.ty(phi).is_pointer()) {
                self.mix(func, phi);
            }
            for &value in data.insts.iter() {
                self.visit(func, value);
            }
        }
        for &mixer in &self.mixers {
            let pointers = func.args(mixer).iter().filter(|&&arg| func.ty(arg).is_pointer());
            let objects = pointers.filter(|&&arg| func.op(arg) != Op::Undef).map(|&arg| self.pointers[arg]);
            let objects = objects.map(|pointer| pointer.map(|pointer| pointer.object));
            let own = self.pointers[mixer].map(|pointer| pointer.object);
            if objects.clone().any(|object| object != own) {
                for object in objects.flatten() {
                    self.objects[object].escapes = true;
                }
            }
        }
    }

    fn mix(&mut self, func: &Function, value: Value) {
        self.mixers.push(value);
        if let Some(pointer) = func.args(value).iter().find_map(|&arg| self.pointers[arg]) {
            self.pointers[value] = Some(Pointer { offset: None, ..pointer });
            self.objects[pointer.object].is_indexed = true;
        }
    }

    fn visit(&mut self, func: &Function, value: Value) {
        let (inst, args) = (&func[value], func.args(value));
        if inst.op == Op::Alloca {
            let data = ObjectData { alloca: value, escapes: false, is_indexed: false, is_cast: false };
            self.pointers[value] = Some(Pointer { object: self.objects.add(data), offset: Some(0) });
        }
        for (operand, &arg) in args.iter().enumerate() {
            let Some(at) = self.pointers[arg] else { continue };
            let object = &mut self.objects[at.object];
            match (inst.op, operand) {
                (Op::PtrAdd, 0) => {
                    let step = func.signed_constant(args[1]).and_then(|step| i32::try_from(step).ok());
                    let offset = at.offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
                    self.pointers[value] = Some(Pointer { offset, ..at });
                }
                (Op::Copy, _) => self.pointers[value] = Some(at),
                (Op::SpaceCast, _) => (self.pointers[value], object.is_cast) = (Some(at), true),
                (Op::Select, 1 | 2) => return self.mix(func, value),
                (Op::ICmp, _) => {
                    let other = self.pointers[args[1 - operand]];
                    object.is_indexed = true;
                    object.escapes |= other.is_none_or(|other| other.object != at.object);
                }
                (Op::Load | Op::Store, 0) if inst.access().is_simple() => {
                    let ty = if inst.op == Op::Load { inst.ty } else { func.ty(args[1]) };
                    let room = i64::from(func[object.alloca].stack_object().bytes) - i64::from(ty.bytes());
                    object.escapes |= !(0..=room).contains(&at.offset.unwrap_or(0).into());
                    object.is_indexed |= at.offset.is_none();
                    self.uses.push(Use { value, at, ty });
                }
                (Op::MemCopy | Op::MemMove | Op::MemSet, _)
                    if inst.access().is_simple() && func.constant(args[2]).is_some_and(|it| it <= MAX_COPY_BYTES) =>
                {
                    self.copies.push((value, at.object));
                }
                _ => object.escapes = true,
            }
        }
    }
}
