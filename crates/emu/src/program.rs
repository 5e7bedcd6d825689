//! Instructions, decoded and prepared once, when a wave first reaches them.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use wavec_isa::{Class, Flags, Implicit, Inst, Op, Operand, Reg, Target};

use crate::check::{encoding, waits};
use crate::exec::Action;
use crate::fault::{Checked, Warnings, finding};
use crate::object::image::Image;
use crate::timing::Cost;
use crate::wave::{EXEC, M0, SCC, VCC, Wave, register_name};

/// The registers that the descriptor gives each wave.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub sgprs: usize,
    pub vgprs: usize,
    pub agprs: usize,
    /// Where both kinds share one file, the VGPR that is also the first AGPR.
    pub agprs_start: usize,
}

impl Allocation {
    /// How many vector registers a wave has.
    pub fn rows(self) -> usize {
        self.vgprs + self.agprs
    }

    /// The index of a vector register in [`Wave::vectors`].
    pub fn row(self, reg: Reg) -> usize {
        usize::from(reg.index()) + if reg.is_agpr() { self.vgprs } else { 0 }
    }

    fn admit(self, operand: Operand, target: Target) -> Checked {
        let Some(reg) = operand.reg() else { return Ok(()) };
        let (file, first, count) = match reg.0 {
            512.. => ("AGPRs", 512, self.agprs),
            256.. => ("VGPRs", 256, self.vgprs),
            number if u32::from(number) < target.addressable_sgprs() => ("SGPRs", 0, self.sgprs),
            ..128 => ("scalar registers", 0, 128),
            _ => return Ok(()),
        };
        let last = operand.regs().end - 1;
        if last >= first + count {
            return Err(finding!(
                Register,
                "{} lies beyond the {count} {file} that the descriptor asks for",
                register_name(last)
            ));
        }
        Ok(())
    }
}

/// Registers that an instruction reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    first: u16,
    count: u8,
    /// The index among the sources or the defs; none if the instruction does not name them.
    pub slot: Option<u8>,
}

impl Span {
    #[inline]
    pub fn registers(self) -> Range<usize> {
        usize::from(self.first)..usize::from(self.first) + usize::from(self.count)
    }

    pub fn is_vector(self) -> bool {
        Reg(self.first).is_vector()
    }

    /// The first register that is in both.
    #[inline]
    pub fn shared(self, other: Span) -> Option<usize> {
        let (ours, theirs) = (self.registers(), other.registers());
        (ours.start < theirs.end && theirs.start < ours.end).then(|| ours.start.max(theirs.start))
    }
}

/// The size of a table by register number. It is a power of two, with numbers to spare.
pub const SLOTS: usize = Reg::COUNT.next_power_of_two();

/// Register numbers. The first `N` are filled up with a spare one, so that most instructions need no loop.
pub struct Slots<const N: usize> {
    first: [u16; N],
    more: Box<[u16]>,
}

impl<const N: usize> Slots<N> {
    fn new(spans: &[Span], spare: usize) -> Slots<N> {
        let mut numbers = spans.iter().flat_map(|span| span.registers()).map(|number| number as u16);
        Slots { first: std::array::from_fn(|_| numbers.next().unwrap_or(spare as u16)), more: numbers.collect() }
    }

    #[inline(always)]
    pub fn fold<T>(&self, mut all: T, mut add: impl FnMut(T, usize) -> T) -> T {
        for &number in &self.first {
            all = add(all, usize::from(number) % SLOTS);
        }
        for &number in &self.more {
            all = add(all, usize::from(number) % SLOTS);
        }
        all
    }
}

/// The scalar registers among some numbers, as bits.
pub fn scalar_set(registers: Range<usize>) -> u128 {
    registers.filter(|&number| number < 128).fold(0, |set, number| set | 1 << number)
}

/// One instruction, or a VOPD pair.
pub struct Step {
    pub address: usize,
    pub size: usize,
    pub inst: Inst,
    pub class: Class,
    pub is_transcendental: bool,
    pub action: Action,
    /// The `exec` that every vector instruction reads is left out.
    pub reads: Vec<Span>,
    pub writes: Vec<Span>,
    /// The same registers, in the form that the checks of every instruction go through.
    pub reading: Slots<6>,
    pub writing: Slots<2>,
    pub loads_into_lds: bool,
    pub scalars_read: u128,
    pub scalars_written: u128,
    /// The scalar registers that it reads as a lane mask or carry.
    pub masks_read: u128,
    pub counted: waits::Counted,
    pub cost: Cost,
    /// The last path on which its wait states were found enough.
    pub cleared_path: Cell<u64>,
    /// The same instruction with its registers moved by another value of M0.
    variant: OnceCell<(u32, Box<Step>)>,
}

impl Step {
    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.writes.iter().flat_map(|span| span.registers())
    }

    pub fn writes_to(&self, operand: Operand) -> bool {
        self.written().any(|number| operand.regs().contains(&number))
    }

    /// Whether it is the message with which a wave gives up its VGPRs, from gfx11 on.
    pub fn deallocates(&self) -> bool {
        self.inst.op == Op::s_sendmsg && self.inst.mods.offset == 3
    }
}

pub struct Program<'a> {
    image: &'a Image,
    pub target: Target,
    pub allocation: Allocation,
    /// Outside HSA the driver pads the code.
    is_padded: bool,
    /// By dword of the image.
    steps: Vec<OnceCell<Box<Step>>>,
}

impl<'a> Program<'a> {
    pub fn new(image: &'a Image, target: Target, allocation: Allocation, is_padded: bool) -> Program<'a> {
        let dwords = image.code.iter().map(|range| range.end / 4).max().unwrap_or(0);
        Program {
            image,
            target,
            allocation,
            is_padded,
            steps: std::iter::repeat_with(OnceCell::new).take(dwords).collect(),
        }
    }

    pub fn base(&self) -> u64 {
        self.image.base
    }

    /// The code from an offset on, if an instruction can start there.
    pub fn code_at(&self, address: usize) -> Option<&[u8]> {
        let range = self.image.code.iter().find(|range| range.start <= address && address < range.end & !3)?;
        address.is_multiple_of(4).then(|| &self.image.bytes[address..range.end])
    }

    /// The instruction at an offset, as assembly.
    pub fn text(&self, address: usize) -> String {
        let Some(code) = self.code_at(address) else { return "no code".into() };
        match wavec_isa::decode(self.target, code) {
            Some(decoded) => decoded.display(self.target).to_string(),
            None => format!(".long {:#010x}", crate::object::little_endian(&code[..4])),
        }
    }

    /// An earlier instruction, for a message.
    pub fn mention(&self, step: &Step) -> String {
        format!("`{}` at {:#x}", self.text(step.address), step.address)
    }

    /// The wave's next instruction.
    #[inline]
    pub fn fetch(&self, wave: &Wave, warnings: &mut Warnings) -> Checked<&Step> {
        let step = match self.steps.get(wave.pc / 4).and_then(OnceCell::get) {
            Some(step) => step,
            None => self.decode(wave.pc, warnings)?,
        };
        if matches!(step.action, Action::Relative) || (wave.indexing && step.class.is_valu()) {
            return self.moved(step, wave.defined(M0, false, "a register index")? as u32);
        }
        Ok(step)
    }

    #[cold]
    fn decode(&self, address: usize, warnings: &mut Warnings) -> Checked<&Step> {
        let code = self.code_at(address).ok_or_else(|| finding!(Memory, "the wave has left the code"))?;
        let decoded = wavec_isa::decode(self.target, code);
        let decoded = decoded
            .ok_or_else(|| finding!(Unsupported, "this is no {} instruction that wavec knows", self.target.name()))?;
        if self.is_padded {
            encoding::check_padding(self, code.len(), warnings);
        }
        encoding::check(self, &decoded.inst, decoded.second.as_ref(), warnings)?;
        let step = self.prepare(address, decoded.size as usize, decoded.inst, decoded.second)?;
        Ok(self.steps[address / 4].get_or_init(|| Box::new(step)))
    }

    /// The variant of an instruction that takes register numbers from M0.
    fn moved<'s>(&'s self, step: &'s Step, m0: u32) -> Checked<&'s Step> {
        let mut last = step;
        while let Some((known, variant)) = last.variant.get() {
            if *known == m0 {
                return Ok(variant);
            }
            last = variant;
        }
        let mut inst = step.inst;
        let split = (m0 & 0x3ff, m0 >> 16 & 0x3ff);
        let (op, (from, to)) = match inst.op {
            Op::s_movrels_b32 => (Op::s_mov_b32, (m0, 0)),
            Op::s_movrels_b64 => (Op::s_mov_b64, (m0, 0)),
            Op::s_movreld_b32 => (Op::s_mov_b32, (0, m0)),
            Op::s_movreld_b64 => (Op::s_mov_b64, (0, m0)),
            Op::s_movrelsd_2_b32 => (Op::s_mov_b32, split),
            Op::v_movrels_b32 => (Op::v_mov_b32, (m0, 0)),
            Op::v_movreld_b32 => (Op::v_mov_b32, (0, m0)),
            Op::v_movrelsd_b32 => (Op::v_mov_b32, (m0, m0)),
            Op::v_movrelsd_2_b32 => (Op::v_mov_b32, split),
            Op::v_swaprel_b32 => (Op::v_swap_b32, split),
            op => (op, (0, 0)),
        };
        let mut shifts = [from, 0, 0, to];
        if op == inst.op {
            // In indexing mode, bits 15:12 of M0 say which VGPR operands move by bits 7:0.
            let operands = [inst.srcs[0], inst.srcs[1], inst.srcs[2], inst.defs[0]];
            shifts = [0, 1, 2, 3]
                .map(|slot| if operands[slot].is_vector() && m0 >> (12 + slot) & 1 != 0 { m0 & 0xff } else { 0 });
        }
        for (operand, shift) in inst.srcs[..3].iter_mut().chain(&mut inst.defs[..1]).zip(shifts) {
            if let (Operand::Reg(reg, _), 1..) = (operand, shift) {
                let file = if reg.is_vector() { 256 } else { self.target.addressable_sgprs() };
                if shift.saturating_add(reg.index().into()) >= file {
                    return Err(finding!(Register, "the index {shift} in m0 leads beyond the last register"));
                }
                *reg = reg.plus(shift as u16);
            }
        }
        if op == Op::v_swap_b32 {
            (inst.defs[1], inst.srcs[1]) = (inst.srcs[0], inst.defs[0]);
        }
        inst.op = op;
        let mut variant = self.prepare(step.address, step.size, inst, None)?;
        variant.inst.op = step.inst.op;
        variant.scalars_read |= 1 << M0;
        variant.reads.push(Span { first: M0 as u16, count: 1, slot: None });
        variant.reading = Slots::new(&variant.reads, SLOTS - 1);
        Ok(&last.variant.get_or_init(|| (m0, Box::new(variant))).1)
    }

    fn prepare(&self, address: usize, size: usize, inst: Inst, second: Option<Inst>) -> Checked<Step> {
        let (mut reads, mut writes, mut masks_read) = (Vec::new(), Vec::new(), 0);
        for half in [Some(inst), second].iter().flatten() {
            for &operand in half.defs.iter().chain(&half.srcs) {
                self.allocation.admit(operand, self.target)?;
            }
            let info = half.op.info();
            // A `d16` load merges when its data arrives, so it does not read its destination now.
            let merged = info.tied.filter(|_| !info.flags.has(Flags::STORES) && info.flags.has(Flags::LOADS));
            reads.extend(spans(&half.srcs).filter(|span| span.slot != merged));
            writes.extend(spans(&half.defs));
            let mask = self.target.mask_dwords();
            for (state, first, count) in [
                (Implicit::SCC, SCC, 1),
                (Implicit::VCC, VCC, mask),
                (Implicit::M0, M0, 1),
                (Implicit::EXEC, EXEC, mask),
            ] {
                let span = Span { first: first as u16, count, slot: None };
                let is_scalar = matches!(info.class, Class::Salu | Class::Control);
                let is_read = info.reads.has(state) || (first == M0 && half.mods.lds);
                reads.extend((is_read && (first != EXEC || is_scalar)).then_some(span));
                writes.extend(info.writes.has(state).then_some(span));
            }
            if info.srcs[2].format == wavec_isa::Format::Mask {
                masks_read |= scalar_set(half.srcs[2].regs());
            } else if info.class.is_valu() && info.reads.has(Implicit::VCC) {
                masks_read |= scalar_set(self.target.vcc().regs());
            }
        }

        let action = Action::of(self, &inst, second.as_ref())?;
        let scalars = |spans: &[Span]| spans.iter().fold(0, |set, span| set | scalar_set(span.registers()));
        Ok(Step {
            address,
            size,
            inst,
            class: inst.op.info().class,
            is_transcendental: is_transcendental(inst.op),
            counted: waits::Counted::of(&inst, self.target),
            cost: Cost::of(&inst, &action, self.target),
            action,
            reading: Slots::new(&reads, SLOTS - 1),
            writing: Slots::new(&writes, SLOTS - 2),
            loads_into_lds: waits::loads_into_lds(&inst),
            scalars_read: scalars(&reads),
            scalars_written: scalars(&writes),
            masks_read,
            reads,
            writes,
            cleared_path: Cell::new(0),
            variant: OnceCell::new(),
        })
    }
}

fn spans(operands: &[Operand]) -> impl Iterator<Item = Span> {
    operands.iter().zip(0..).filter_map(|(operand, slot)| match *operand {
        Operand::Reg(reg, count) if reg != Reg::NULL => Some(Span { first: reg.0, count, slot: Some(slot) }),
        _ => None,
    })
}

pub fn is_transcendental(op: Op) -> bool {
    let verb = op.name().strip_prefix("v_").and_then(|name| name.trim_start_matches("s_").split('_').next());
    matches!(verb, Some("rcp" | "rsq" | "sqrt" | "exp" | "log" | "sin" | "cos"))
}
