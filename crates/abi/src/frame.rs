//! A function's reserved registers, and the code that an entry point runs before its own.

use wavec_base::{IdVec, Pos};
use wavec_ir::{Convention, Stage};
use wavec_isa::{Feature, Generation, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Frame, FrameKind, Placed, RegSet, Reloc, RelocId, RelocKind};

use crate::{FunctionAbi, KernelInputs, ModuleAbi, Role, Special, preserved_registers};

/// Both conventions keep it, and no argument arrives in it or above it.
const RESOURCE_ACROSS_CALLS: Reg = Reg::sgpr(64);
/// `s_setreg_b32`'s field for all of `HW_REG_FLAT_SCR_LO`; the high half's is next.
const FLAT_SCRATCH_HWREG: i32 = 31 << 11 | 20;

/// Where a callee finds the scratch resource, on a processor that has one.
pub fn scratch_resource_at_calls(target: Target) -> Option<Reg> {
    Special::ScratchResource.call_place().filter(|_| !target.has(Feature::ArchitectedScratch)).map(|place| place.reg)
}

/// The last two dwords of a scratch resource: no bound, and dwords swizzled across the lanes of a wave.
fn resource_tail(target: Target) -> [u64; 2] {
    const ADD_LANE: u64 = 1 << 23;
    let index_stride = if target.wave_size() == 64 { 3 } else { 2 } << 21;
    // Float data, the resource level that gfx10 demands, and raw bounds checks.
    let format = if target.generation() == Generation::Gfx9 { 0 } else { 22 << 12 | 1 << 24 | 3 << 28 };
    [u32::MAX.into(), ADD_LANE | index_stride | format]
}

fn one(reg: Reg) -> Operand {
    Operand::Reg(reg, 1)
}

fn add_pair(to: Reg, from: Reg, offset: Reg) -> [Inst; 2] {
    [
        Inst::new(Op::s_add_u32, &[one(to)], &[one(from), one(offset)]),
        Inst::new(Op::s_addc_u32, &[one(to.plus(1))], &[one(from.plus(1)), Operand::Const(0)]),
    ]
}

impl FunctionAbi {
    /// The frame with no object in it yet. `named` are the registers that inline assembly asks for, and `relocs` gets
    /// the relocations of the scratch set-up.
    pub fn frame(
        &self,
        module: &ModuleAbi,
        has_frame_pointer: bool,
        named: &RegSet,
        relocs: &mut IdVec<RelocId, Reloc>,
    ) -> Frame {
        let kind = match self.role {
            Role::Callable => FrameKind::Callable,
            _ if self.passing.results.is_empty() => FrameKind::Entry,
            _ => FrameKind::EntryFallingThrough,
        };
        let mut frame =
            Frame { kind, has_frame_pointer, incoming_bytes: self.passing.stack_bytes, align: 4, ..Frame::default() };
        if kind == FrameKind::Callable {
            frame.callee_saved = preserved_registers(self.convention);
            for &reg in self.passing.results.iter().chain(&[Frame::SP, Frame::FP]) {
                frame.callee_saved.remove(reg);
            }
            frame.reserved.insert(Frame::SP, 2);
        } else if has_frame_pointer {
            frame.reserved.insert(Frame::SP, 1);
        }
        if let Some(at_calls) = scratch_resource_at_calls(self.target) {
            let arrives = kind == FrameKind::Callable || self.inputs.get(Special::ScratchResource).is_some();
            let room = self.room_for_resource(has_frame_pointer);
            let mut resource = if arrives { at_calls } else { room };
            let is_named = |first: Reg| (0..4).any(|dword| named.contains(first.plus(dword)));
            if kind != FrameKind::Callable && is_named(resource) {
                let end = if has_frame_pointer { self.target.addressable_sgprs() } else { self.budget.sgprs };
                let survives = |first: Reg| !has_frame_pointer || preserved_registers(Convention::C).contains(first);
                let mut places = (room.0..end as u16 - 3).step_by(4).map(Reg::sgpr);
                resource = places.find(|&first| !is_named(first) && survives(first)).unwrap_or(resource);
            }
            frame.scratch_resource = Some(resource);
            frame.reserved.insert(resource, 4);
            if kind != FrameKind::Callable {
                frame.scratch_setup = self.scratch_setup(module, resource, arrives.then_some(at_calls), relocs);
            }
        }
        frame
    }

    fn room_for_resource(&self, has_frame_pointer: bool) -> Reg {
        let inputs = self.inputs.iter().map(|(_, place)| place.reg.plus(place.dwords.into()));
        let ends = inputs.chain(self.params.iter().chain(&self.passing.results).map(|reg| reg.plus(1)));
        let end = ends.filter(|&reg| reg < Reg::VCC).max().unwrap_or_default();
        if has_frame_pointer { RESOURCE_ACROSS_CALLS } else { Reg::sgpr(end.0.next_multiple_of(4)) }
    }

    /// `arrival` is where the hardware puts the resource, if it does.
    fn scratch_setup(
        &self,
        module: &ModuleAbi,
        resource: Reg,
        arrival: Option<Reg>,
        relocs: &mut IdVec<RelocId, Reloc>,
    ) -> Vec<Placed> {
        let wave_offset = self.inputs.get(Special::WaveOffset).expect("buffer scratch has a wave offset").reg;
        let placed = |inst| Placed::new(inst, Pos::NONE);
        let mut setup = Vec::new();
        if let Some(init) = self.inputs.get(Special::FlatScratchInit) {
            let in_sgprs = self.target.has(Feature::FlatScratchSgprs);
            setup.extend(
                add_pair(if in_sgprs { Reg::FLAT_SCRATCH } else { init.reg }, init.reg, wave_offset).map(placed),
            );
            for half in (0..2).filter(|_| !in_sgprs) {
                let mut inst = Inst::new(Op::s_setreg_b32, &[], &[one(init.reg.plus(half))]);
                inst.mods.offset = FLAT_SCRATCH_HWREG + i32::from(half);
                setup.push(placed(inst));
            }
        }
        if let Some(arrival) = arrival.filter(|&arrival| arrival != resource) {
            let pair = |first: Reg, dword| Operand::Reg(first.plus(dword), 2);
            let copy = |dword| Inst::new(Op::s_mov_b64, &[pair(resource, dword)], &[pair(arrival, dword)]);
            setup.extend([0, 2].map(copy).map(placed));
        } else if arrival.is_none() {
            let set = |dword, source| Inst::new(Op::s_mov_b32, &[one(resource.plus(dword))], &[source]);
            if let Some(pointer) = self.inputs.get(Special::ImplicitBufferPtr) {
                let (base, pointer) = (Operand::Reg(resource, 2), Operand::Reg(pointer.reg, 2));
                let is_compute = matches!(&self.role, Role::Shader(shader) if shader.stage == Stage::Compute);
                setup.push(placed(Inst::new(
                    if is_compute { Op::s_mov_b64 } else { Op::s_load_b64 },
                    &[base],
                    &[pointer],
                )));
            }
            for (dword, symbol) in (0..).zip(module.scratch_symbols.into_iter().flatten()) {
                let reloc = relocs.add(Reloc { kind: RelocKind::AbsoluteLow, symbol: symbol.index() as u32 });
                setup.push(Placed { reloc: Some(reloc), ..placed(set(dword, Operand::Literal(0))) });
            }
            setup.extend(
                (2..).zip(resource_tail(self.target)).map(|(dword, bits)| placed(set(dword, Operand::Const(bits)))),
            );
        }
        setup.extend(add_pair(resource, resource, wave_offset).map(placed));
        setup
    }
}

/// The loads that stand in for preloading, when the firmware is too old for it.
pub fn preload_loads(target: Target, inputs: KernelInputs) -> Vec<Inst> {
    let Some(segment) = inputs.places(target).get(Special::KernargPtr) else { return Vec::new() };
    let mut loads = Vec::new();
    let mut done = 0;
    while done < inputs.preloaded {
        let first = inputs.first_preloaded() + done;
        let (dwords, op) = [(8, Op::s_load_b256), (4, Op::s_load_b128), (2, Op::s_load_b64), (1, Op::s_load_b32)]
            .into_iter()
            .find(|&(dwords, _)| {
                done + dwords <= inputs.preloaded && first.is_multiple_of(target.sgpr_alignment(dwords))
            })
            .expect("one dword always fits");
        let mut load =
            Inst::new(op, &[Operand::Reg(Reg::sgpr(first as u16), dwords as u8)], &[Operand::Reg(segment.reg, 2)]);
        load.mods.offset = 4 * done as i32;
        loads.push(load);
        done += dwords;
    }
    loads
}
