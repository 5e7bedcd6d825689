//! A kernel's inputs, and its arguments as loads from the kernarg segment or as preloaded SGPRs.

use wavec_base::{Result, bail};
use wavec_ir::{
    Access, Build, Function, Hints, Input, Inst, Intrinsic, Op, Os, ParamFlags, Signature, Space, Symbol, Type, Value,
};
use wavec_isa::{Feature, Target};

use super::Plan;
use super::body::FunctionRewriter;
use super::graph::attributes_of;
use super::summary::{FunctionSummary, header_offset, input_and_offset};
use crate::hidden::HiddenNeeds;
use crate::inputs::MAX_USER_SGPRS;
use crate::kernarg::only_type;
use crate::{Hidden, Kernargs, KernelInputs, Role, Special, Specials};

const SEGMENT_ALIGN: u32 = 16;
/// A misaligned argument of up to this many dwords is shifted out of scalar loads.
const MAX_SHIFTED_DWORDS: u32 = 8;

fn invariant(align: u32) -> Access {
    Access { hints: Hints::INVARIANT, ..Access::plain(align) }
}

impl Plan<'_> {
    pub fn kernel_role(
        &self,
        symbol: Symbol,
        target: Target,
        func: &Function,
        summary: &FunctionSummary,
    ) -> Result<Role> {
        let (attributes, signature, platform) =
            (attributes_of(self.module, symbol), self.signature(symbol), self.platform);
        let mut needed = self.needs[symbol];
        let mut kernargs = Kernargs::new(platform, signature, attributes)?;
        let is_allowed = Specials::allowed_by(attributes).contains(Special::ImplicitArgPtr);
        // HSA's runtime reads the layout from the metadata, so there the block can go if nothing can reach it.
        let may_be_read = platform.os != Os::Hsa || needed.contains(Special::KernargPtr);
        if needed.contains(Special::ImplicitArgPtr)
            || signature.params.iter().any(|param| param.flags.contains(ParamFlags::HIDDEN))
            || is_allowed && may_be_read
        {
            let printf = self.module.printf_formats.is_some();
            let is_lds_pointer = |param| only_type(signature, param) == Some(Type::pointer(Space::LOCAL));
            let dynamic_lds = self.lds.has_dynamic(symbol) || signature.params.iter().any(is_lds_pointer);
            let needs = HiddenNeeds { printf, dynamic_lds, reads: self.hidden_reads[symbol] };
            kernargs.add_hidden_block(platform, attributes, needs)?;
        }

        let reads_arguments = summary.floating.iter().any(|&value| func.op(value) == Op::Param);
        if reads_arguments || needed.contains(Special::ImplicitArgPtr) {
            needed.set(Special::KernargPtr, true);
        }
        let is_buffer = !target.has(Feature::ArchitectedScratch);
        let has_hsa_inputs = platform.os != Os::None;
        needed.set(Special::ScratchResource, is_buffer && has_hsa_inputs);
        needed.set(Special::WaveOffset, is_buffer);
        needed.set(Special::FlatScratchInit, needed.contains(Special::FlatScratchInit) && is_buffer && has_hsa_inputs);
        for special in [Special::DispatchPtr, Special::QueuePtr] {
            needed.set(special, needed.contains(special) && has_hsa_inputs);
        }
        for (id, max_id) in Special::WORK_ITEM_IDS.into_iter().zip(attributes.max_work_item_ids()) {
            needed.set(id, needed.contains(id) && max_id != 0);
        }

        let mut preloaded = 0;
        if target.has(Feature::KernargPreload) && platform.os == Os::Hsa {
            let with_pointer = needed | Specials::of([Special::KernargPtr]);
            let space = 4 * (MAX_USER_SGPRS - KernelInputs::new(target, with_pointer, 0).first_preloaded());
            preloaded = preloaded_bytes(signature, &kernargs, func, summary, space).div_ceil(4);
            needed = if preloaded == 0 { needed } else { with_pointer };
        }
        Ok(Role::Kernel { inputs: KernelInputs::new(target, needed, preloaded), kernargs })
    }
}

/// Leading `inreg` arguments are preloaded as far as they fit, and after all of them the launch's sizes that are read.
fn preloaded_bytes(
    signature: &Signature,
    kernargs: &Kernargs,
    func: &Function,
    summary: &FunctionSummary,
    space: u32,
) -> u32 {
    let space = space.min(kernargs.size);
    let mut bytes = 0;
    for (param, offset) in signature.params.iter().zip(&kernargs.offsets) {
        let end = offset + param.layout.bytes;
        if param.flags & (ParamFlags::IN_REG | ParamFlags::BY_REF) != ParamFlags::IN_REG || end > space {
            return bytes;
        }
        bytes = end;
    }
    let hidden_ends = summary.input_loads.iter().filter_map(|&load| {
        let (base, offset) = input_and_offset(func, func.arg(load, 0))?;
        let end = offset + func.ty(load).bytes();
        (func[base].input() == Input::ImplicitArgPtr && end <= Hidden::SIZES_BYTES)
            .then_some(kernargs.hidden_offset + end)
    });
    hidden_ends.filter(|&end| end <= space).fold(bytes, u32::max)
}

impl FunctionRewriter<'_> {
    pub fn segment_pointer(&mut self, offset: u32) -> Value {
        let segment = self.edit.input(Input::KernargPtr, Special::KernargPtr.ty());
        self.edit.offset(segment, offset.into())
    }

    pub fn kernel_argument(&mut self, kernargs: &Kernargs, index: usize) -> Value {
        let signature = self.plan.signature(self.symbol);
        let part = signature.parts[index];
        let offset = kernargs.offsets[part.param as usize];
        if !signature.params[part.param as usize].flags.contains(ParamFlags::BY_REF) {
            return self.read_segment(part.ty, offset + part.offset);
        }
        let pointer = self.segment_pointer(offset);
        self.edit.cast(Op::SpaceCast, part.ty, pointer)
    }

    fn read_segment(&mut self, ty: Type, offset: u32) -> Value {
        let dwords = offset / 4..(offset + ty.bytes()).div_ceil(4);
        if dwords.end as usize > self.function.params.len() {
            let segment = self.segment_pointer(0);
            return self.read_constant(ty, segment, offset, SEGMENT_ALIGN);
        }
        let dwords: Vec<Value> = dwords
            .map(|it| self.edit.emit(Inst::new(Op::Param, Type::I32).with_param_index(it as usize), &[]))
            .collect();
        let whole = self.edit.vector(&dwords);
        self.cut(ty, whole, offset % 4)
    }

    /// Reads whole dwords, which the scalar unit can load.
    fn read_constant(&mut self, ty: Type, base: Value, offset: u32, base_align: u32) -> Value {
        let dwords = (offset % 4 + ty.bytes()).div_ceil(4);
        if ty.bits() == 32 * dwords || dwords > MAX_SHIFTED_DWORDS {
            return self.edit.load_at(ty, base, offset, invariant(base_align));
        }
        let whole = self.edit.load_at(Type::I32.vector(dwords), base, offset & !3, invariant(base_align));
        self.cut(ty, whole, offset % 4)
    }

    fn cut(&mut self, ty: Type, dwords: Value, first_byte: u32) -> Value {
        let bits = self.edit.bits_of(dwords);
        let shifted = self.edit.shift(Op::LShr, bits, 8 * first_byte);
        self.edit.low_bits(ty, shifted)
    }

    /// The value of an intrinsic that the ABI answers.
    pub fn launch_constant(&mut self, value: Value) -> Result<Option<Value>> {
        let inst = self.edit.func[value];
        Ok(match (header_offset(inst.intrinsic()), &self.function.role) {
            (Some(offset), Role::Kernel { .. }) => Some(self.read_segment(inst.ty, offset)),
            (Some(_), _) => bail!(inst.pos, "llvm.{} is only for kernels", inst.intrinsic().name()),
            _ if inst.intrinsic() == Intrinsic::StaticLdsSize => {
                Some(self.edit.constant(inst.ty, self.function.lds_bytes.into()))
            }
            _ => None,
        })
    }

    /// A better way to get what a load reads at a constant offset from a special input.
    pub fn input_load(&mut self, load: Value) -> Option<Value> {
        let func = &*self.edit.func;
        let (ty, (base, offset)) = (func.ty(load), input_and_offset(func, func.arg(load, 0))?);
        match (func[base].input(), &self.function.role) {
            _ if !func[load].access().is_simple() => None,
            (Input::ImplicitArgPtr, Role::Kernel { kernargs, .. }) => {
                Some(self.read_segment(ty, kernargs.hidden_offset + offset))
            }
            (Input::ImplicitArgPtr | Input::KernargPtr | Input::DispatchPtr, _) if ty.bytes() < 4 => {
                Some(self.read_constant(ty, base, offset, 4))
            }
            _ => None,
        }
    }
}
