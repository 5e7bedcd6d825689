//! Sets up memory and each wave from the kernel descriptor, as the runtime and the hardware would.
//!
//! Whatever the descriptor does not enable stays undefined.

use wavec_isa::{Family, Generation, Reg, Target};

use super::kernargs::{self, Kernargs};
use super::stack::Stack;
use super::{Argument, Content, Export, Launch, Place, ShaderResults};
use crate::CodeObject;
use crate::alu::ones;
use crate::exec::ScratchHome;
use crate::float::Mode;
use crate::memory::{LARGEST_REGION, Memory, PRIVATE_APERTURE, Region, SHARED_APERTURE, Window, Word};
use crate::object::entry::{Entry, Kind};
use crate::object::little_endian;
use crate::program::Allocation;
use crate::wave::{EXEC, Value, Wave, lanes_of};

/// Where scratch starts. Adding any wave's offset to it carries into the high dword.
pub const SCRATCH_BASE: u64 = 0x3_ffff_f000;
const SCRATCH_PER_WAVE: u32 = 1 << 24;
const LARGEST_WORKGROUP: u64 = 1024;
/// How far into a kernel firmware that preloads its arguments enters.
const PRELOAD_ENTRY: usize = 256;

/// Bits of the descriptor's properties.
const WAVE32: u32 = 10;
const USES_DYNAMIC_STACK: u32 = 11;

/// The memory that the loader and the runtime own.
pub struct RuntimeMemory {
    image: Vec<u8>,
    kernargs: Vec<u8>,
    packet: [u8; 64],
    queue: [u8; 256],
}

pub struct Setup<'a> {
    pub entry: &'a Entry,
    pub launch: &'a Launch,
    pub target: Target,
    pub allocation: Allocation,
    pub lds_size: usize,
    /// The end of a shader, where it hands over to the driver's next part.
    pub runs_off_at: Option<usize>,
    kernargs: Kernargs,
    /// Whether the hardware supplies workgroup and work-item ids. A shader takes them as arguments.
    is_kernel: bool,
}

fn allocation(entry: &Entry, target: Target) -> Allocation {
    let has_agprs = (Family::Gfx90a..=Family::Gfx950).contains(&target.family());
    let granule = if has_agprs || target.wave_size() == 32 { 8 } else { 4 };
    let total = (entry.field(1, 0, 6) as usize + 1) * granule;
    let is_split = has_agprs && matches!(entry.kind, Kind::Hsa(_));
    let agprs_start = total.min(if is_split { (entry.field(3, 0, 6) as usize + 1) * 4 } else { 256 });
    // On gfx9 VCC, the XNACK mask and FLAT_SCRATCH come out of the top of the count.
    let reserved = if target.family() >= Family::Gfx942 { 6 } else { 4 * usize::from(target.xnack.may_be_on()) };
    let sgprs = if target.generation() == Generation::Gfx9 {
        ((entry.field(1, 6, 4) as usize + 1) * 8 - reserved).min(102)
    } else {
        106
    };
    // Outside HSA nothing says where the AGPRs start, so both kinds get the whole count.
    let agprs = if is_split { total - agprs_start } else { total * usize::from(has_agprs) };
    Allocation { sgprs, vgprs: total.min(256), agprs_start, agprs: agprs.min(256) }
}

fn check_grid(entry: &Entry, launch: &Launch) -> Result<(), String> {
    let (name, block) = (&entry.name, launch.block.map(u64::from));
    let items = block.iter().fold(1, |all: u64, &size| all.saturating_mul(size));
    let (largest, required) = match &entry.kind {
        Kind::Hsa(metadata) => {
            (metadata.largest_workgroup.min(LARGEST_WORKGROUP), metadata.required_workgroup.as_ref())
        }
        _ => (LARGEST_WORKGROUP, None),
    };
    if items == 0 || launch.groups.contains(&0) {
        Err("every size of the grid and of the workgroup must be at least 1".into())
    } else if items > largest {
        Err(format!("a workgroup of {items} work-items is too large: {name} takes at most {largest}"))
    } else if let Some(required) = required.filter(|required| **required != block) {
        Err(format!("{name} requires a workgroup of {required:?}, not {block:?}"))
    } else if (0..3).any(|axis| launch.groups[axis].checked_mul(launch.block[axis]).is_none()) {
        Err("the grid must have fewer than 2^32 work-items in each dimension".into())
    } else {
        Ok(())
    }
}

impl<'a> Setup<'a> {
    pub fn new(object: &'a CodeObject, launch: &'a Launch, arguments: &[Argument]) -> Result<Setup<'a>, String> {
        let entry = object.entry(launch.kernel.as_deref())?;
        check_grid(entry, launch)?;
        if arguments.len() > Window::MOST_ARGUMENTS {
            return Err(format!("a launch can have at most {} arguments", Window::MOST_ARGUMENTS));
        } else if arguments
            .iter()
            .any(|each| matches!(&each.content, Content::Buffer(bytes) if bytes.len() > LARGEST_REGION))
        {
            return Err(format!("a buffer can have at most {} GiB", LARGEST_REGION >> 30));
        }
        let is_bare = matches!(entry.kind, Kind::Bare { .. });
        let is_wave32 = object.target.generation() > Generation::Gfx9
            && if is_bare { !launch.wave64 } else { entry.has_property(WAVE32) };
        let target =
            object.target.with_wave_size(if is_wave32 { 32 } else { 64 }).map_err(|error| error.to_string())?;
        let configured_lds = if is_bare { entry.field(2, 15, 9) * target.lds_granule() } else { entry.lds_size };
        let kernargs = Kernargs::new(entry, object.image.lds_size.max(configured_lds.into()), launch, arguments)?;
        if kernargs.lds_size > target.lds_size().into() {
            return Err(format!(
                "the launch needs {} bytes of LDS, but {} has {}",
                kernargs.lds_size,
                target.name(),
                target.lds_size()
            ));
        }
        let setup = Setup {
            entry,
            launch,
            target,
            allocation: allocation(entry, target),
            lds_size: kernargs.lds_size as usize,
            runs_off_at: if let Kind::Bare { end, .. } = entry.kind { Some(end) } else { None },
            kernargs,
            is_kernel: !is_bare || arguments.iter().any(|each| matches!(each.content, Content::KernargPointer)),
        };
        setup.check_inputs()?;
        Ok(setup)
    }

    pub fn is_hsa(&self) -> bool {
        matches!(self.entry.kind, Kind::Hsa(_))
    }

    /// Whether the waves of a workgroup can be on both CUs of a workgroup processor.
    pub fn is_in_wgp_mode(&self) -> bool {
        self.target.generation() > Generation::Gfx9 && self.entry.field(1, 29, 1) != 0
    }

    fn check_inputs(&self) -> Result<(), String> {
        let (name, declared, enabled) = (&self.entry.name, self.user_sgpr_count(), self.user_sgprs().len());
        let ids = self.entry.field(2, 7, 4).count_ones() as usize;
        let has_start_up_bug = matches!(self.target.name(), "gfx1100" | "gfx1102") && self.target.wave_size() == 32;
        if enabled > declared || enabled > 16 {
            return Err(format!(
                "the descriptor of {name} enables {enabled} user SGPRs, but has room for {}",
                declared.min(16)
            ));
        } else if has_start_up_bug && self.is_hsa() && declared + ids < 16 {
            return Err(format!(
                "{name} has {} user and system SGPRs, but in wave32 this processor needs 16",
                declared + ids
            ));
        }
        for (place, bytes, is_address) in &self.kernargs.in_registers {
            let (file, last, count) = match *place {
                Place::Vgpr(first) => ('v', first as usize + usize::from(*is_address && bytes.len() == 8), 256),
                Place::Sgpr(first) => ('s', first as usize + bytes.len().div_ceil(4).max(1) - 1, 102),
                _ => continue,
            };
            if last >= count || bytes.is_empty() {
                return Err(format!("the input in {file}{last} is empty, or lies beyond the last register"));
            }
        }
        Ok(())
    }

    pub fn waves(&self) -> u32 {
        self.launch.block.iter().product::<u32>().div_ceil(self.target.wave_size())
    }

    fn is_scratch_architected(&self) -> bool {
        matches!(self.target.family(), Family::Gfx942 | Family::Gfx950) || self.target.generation() >= Generation::Gfx11
    }

    /// Bytes for each lane.
    fn scratch_size(&self) -> usize {
        self.stack().bytes()
    }

    pub fn stack(&self) -> Stack {
        let fixed = self.entry.scratch_size as usize;
        let unit = if self.target.generation() >= Generation::Gfx11 { 256 } else { 1024 };
        match self.entry.kind {
            _ if self.entry.field(2, 0, 1) == 0 => Stack::Fixed(0),
            Kind::Bare { scratch_units, .. } => {
                Stack::Fixed(scratch_units as usize * unit / self.target.wave_size() as usize)
            }
            _ if self.entry.has_property(USES_DYNAMIC_STACK) => Stack::dynamic(fixed, self.launch.stack_size),
            _ => Stack::Fixed(fixed),
        }
    }

    pub fn runtime_memory(&self, object: &CodeObject) -> RuntimeMemory {
        let (launch, mut packet, mut queue) = (self.launch, [0; 64], [0; 256]);
        let put = |bytes: &mut [u8], at: usize, size: usize, value: u64| {
            bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size])
        };
        const KERNEL_DISPATCH: u64 = 2;
        put(&mut packet, 0, 2, KERNEL_DISPATCH);
        put(&mut packet, 2, 2, kernargs::dimensions(launch).into());
        for axis in 0..3 {
            put(&mut packet, 4 + 2 * axis, 2, launch.block[axis].into());
            put(&mut packet, 12 + 4 * axis, 4, (launch.groups[axis] * launch.block[axis]).into());
        }
        put(&mut packet, 24, 4, self.scratch_size() as u64);
        put(&mut packet, 28, 4, self.lds_size as u64);
        put(&mut packet, 32, 8, object.image.base + self.entry.descriptor as u64);
        put(&mut packet, 40, 8, Window::Kernargs.base());
        put(&mut queue, 0x40, 4, SHARED_APERTURE.into());
        put(&mut queue, 0x44, 4, PRIVATE_APERTURE.into());
        RuntimeMemory { image: object.image.bytes.clone(), kernargs: self.kernargs.bytes.clone(), packet, queue }
    }

    /// The regions, in the order of their windows.
    pub fn memory<'m>(
        &self,
        object: &CodeObject,
        runtime: &'m mut RuntimeMemory,
        arguments: &'m mut [Argument],
    ) -> Memory<'m> {
        let mut regions = vec![
            Region {
                writable: object.image.writable.clone(),
                ..Region::read_only("the code object", object.image.base, &mut runtime.image)
            },
            Region {
                holes: self.kernargs.holes.clone(),
                ..Region::read_only("the kernarg segment", Window::Kernargs.base(), &mut runtime.kernargs)
            },
            Region::read_only("the dispatch packet", Window::Packet.base(), &mut runtime.packet),
            Region::read_only("the queue", Window::Queue.base(), &mut runtime.queue),
        ];
        regions.extend(arguments.iter_mut().zip(&self.kernargs.names).enumerate().map(|(index, (argument, name))| {
            let base = kernargs::address_of(index, argument);
            Region::buffer(name, base, if let Content::Buffer(bytes) = &mut argument.content { bytes } else { &mut [] })
        }));
        Memory { regions }
    }

    fn user_sgpr_count(&self) -> usize {
        self.entry.field(2, 1, 5) as usize
    }

    fn user_sgprs(&self) -> Vec<Word> {
        const SWIZZLE_ENABLE: u32 = 1 << 31;
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let format = match (self.target.generation(), self.target.wave_size()) {
            (Generation::Gfx9, _) => 0xe0_0000,
            (_, 32) => 0x31c1_6000,
            _ => 0x31e1_6000,
        };
        let inputs = [
            vec![SCRATCH_BASE as u32, (SCRATCH_BASE >> 32) as u32 | SWIZZLE_ENABLE, u32::MAX, format],
            pair(Window::Packet.base()),
            pair(Window::Queue.base()),
            pair(Window::Kernargs.base()),
            pair(0),
            pair(SCRATCH_BASE),
            vec![self.scratch_size() as u32],
        ];
        let enabled = inputs.into_iter().zip(0..).filter(|input| self.entry.has_property(input.1));
        let (count, first) = (usize::from(self.entry.preload & 0x7f), usize::from(self.entry.preload >> 7));
        let byte = |bytes: &[u8], at: usize, beyond: u8| bytes.get(at).copied().unwrap_or(beyond);
        let preloaded = (first..first + count).map(|dword| Word {
            bits: u32::from_le_bytes([0, 1, 2, 3].map(|at| byte(&self.kernargs.bytes, 4 * dword + at, 0))),
            undefined: u32::from_le_bytes([0, 1, 2, 3].map(|at| byte(&self.kernargs.holes, 4 * dword + at, 0xff))),
        });
        enabled.flat_map(|input| input.0).map(Word::new).chain(preloaded).collect()
    }

    /// A wave at its first instruction. It takes over the allocations of `old`.
    pub fn start_wave(&self, workgroup: [u32; 3], index: u32, old: Option<Wave>) -> (Wave, ScratchHome) {
        let (entry, lanes) = (self.entry, self.target.wave_size());
        let mut wave = Wave::new(index, lanes as usize, self.allocation.rows(), old);
        wave.pc = entry.start.wrapping_add(if entry.preload & 0x7f != 0 { PRELOAD_ENTRY } else { 0 });
        wave.scratch.reset(lanes as usize, self.scratch_size());
        let is_gfx12 = self.target.generation() == Generation::Gfx12;
        // gfx12 has no bits for the last two: it always clamps NaN to zero.
        wave.mode = Mode(
            entry.field(1, 12, 8)
                | if is_gfx12 { 1 << 8 } else { entry.field(1, 21, 1) << 8 | entry.field(1, 23, 1) << 9 },
        );
        let active = (self.launch.block.iter().product::<u32>() - index * lanes).min(lanes);
        wave.set_scalar(EXEC, true, Value::new(ones(active)));
        let scratch_offset = (index + 1) * SCRATCH_PER_WAVE;
        if is_gfx12 {
            self.set_trap_temporaries(&mut wave, workgroup);
        }
        if self.is_kernel {
            self.set_sgprs(&mut wave, workgroup, scratch_offset);
            self.set_work_item_ids(&mut wave, active);
        }
        self.set_given_registers(&mut wave, active);
        let home = match entry.kind {
            _ if self.is_scratch_architected() => ScratchHome::Architected,
            Kind::Bare { .. } => ScratchHome::Unknown,
            _ => ScratchHome::At(SCRATCH_BASE + u64::from(scratch_offset)),
        };
        (wave, home)
    }

    fn is_enabled(&self, axis: usize) -> bool {
        self.entry.field(2, 7 + axis as u32, 1) != 0
    }

    /// On gfx12 the workgroup's ids and the wave's index arrive in `ttmp7` to `ttmp9`.
    fn set_trap_temporaries(&self, wave: &mut Wave, [x, y, z]: [u32; 3]) {
        let [has_x, has_y, has_z] = [0, 1, 2].map(|axis| self.is_enabled(axis) || !self.is_kernel);
        let ttmp = &mut wave.scalars[usize::from(Reg::TTMP0.0)..];
        let y_and_z = Word::new(y & 0xffff | if has_z { z << 16 } else { 0 });
        ttmp[7] = ttmp[7].merge(y_and_z, if has_y { u32::MAX } else { 0xffff_0000 });
        ttmp[8] = ttmp[8].merge(Word::new(wave.index << 25), 31 << 25);
        ttmp[9] = if has_x { Word::new(x) } else { Word::UNDEFINED };
    }

    fn set_sgprs(&self, wave: &mut Wave, workgroup: [u32; 3], scratch_offset: u32) {
        let user = self.user_sgprs();
        wave.scalars[..user.len()].copy_from_slice(&user);
        let has_ids = self.target.generation() != Generation::Gfx12;
        let ids = (0..3).filter(|&axis| has_ids && self.is_enabled(axis)).map(|axis| workgroup[axis]);
        let info = (self.entry.field(2, 10, 1) != 0)
            .then(|| u32::from(wave.index == 0) << 31 | wave.index << 6 | self.waves());
        let offset = (self.entry.field(2, 0, 1) != 0 && !self.is_scratch_architected()).then_some(scratch_offset);
        for (register, value) in wave.scalars[self.user_sgpr_count()..].iter_mut().zip(ids.chain(info).chain(offset)) {
            *register = Word::new(value);
        }
    }

    fn set_work_item_ids(&self, wave: &mut Wave, active: u32) {
        let [columns, rows, _] = self.launch.block;
        let count = self.entry.field(2, 11, 2).min(2) as usize + 1;
        let is_packed = !matches!(self.target.family(), Family::Gfx900 | Family::Gfx906 | Family::Gfx1030);
        for lane in 0..active {
            let item = wave.index * self.target.wave_size() + lane;
            let ids = &[item % columns, item / columns % rows, item / columns / rows][..count];
            if is_packed {
                wave.vectors[0].set(lane as usize, Word::new(ids.iter().rev().fold(0, |all, id| all << 10 | id)));
            } else {
                wave.vectors.iter_mut().zip(ids).for_each(|(register, &id)| register.set(lane as usize, Word::new(id)));
            }
        }
    }

    fn set_given_registers(&self, wave: &mut Wave, active: u32) {
        let first_item = wave.index as usize * wave.lanes;
        for (place, bytes, is_address) in &self.kernargs.in_registers {
            // The bits above a narrow value are junk.
            let word = |bytes: &[u8]| {
                Word::UNDEFINED.merge(Word::new(little_endian(bytes) as u32), crate::memory::byte_mask(bytes.len()))
            };
            let words: Vec<Word> = bytes.chunks(4).map(word).collect();
            match *place {
                Place::Sgpr(first) => wave.scalars[first as usize..][..words.len()].copy_from_slice(&words),
                Place::Vgpr(first) => {
                    let registers = wave.vectors[..self.allocation.vgprs].iter_mut().skip(first as usize);
                    for (register, words) in registers.zip(words.chunks(if *is_address { 1 } else { words.len() })) {
                        (0..active as usize)
                            .for_each(|lane| register.set(lane, words[(first_item + lane) % words.len()]));
                    }
                }
                _ => {}
            }
        }
    }

    /// What a wave outside HSA leaves behind.
    pub fn shader_results(
        &self,
        wave: &Wave,
        has_run_off: bool,
        home: ScratchHome,
        exports: Vec<Export>,
    ) -> Option<ShaderResults> {
        let defined = |word: Word| (word.undefined == 0).then_some(word.bits);
        let (sgprs, vgprs) = if has_run_off { (self.allocation.sgprs, self.allocation.vgprs) } else { (0, 0) };
        let lanes = || lanes_of(wave.mask(EXEC).bits);
        (!self.is_hsa()).then(|| ShaderResults {
            sgprs: wave.scalars[..sgprs].iter().copied().map(defined).collect(),
            vgprs: wave.vectors[..vgprs]
                .iter()
                .map(|register| lanes().map(|lane| defined(register.get(lane))).collect())
                .collect(),
            exports,
            scratch_address: match home {
                ScratchHome::At(address) if self.runs_off_at.is_some() => Some(address),
                _ => None,
            },
            config: self.entry.config.clone(),
        })
    }
}
