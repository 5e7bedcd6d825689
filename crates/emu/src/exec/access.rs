//! Vector loads, stores and atomics, in every address space.

use wavec_isa::{Class, Flags, Inst, Op};

use super::address::{Addresses, Space};
use super::atomic::Atomic;
use super::{Core, Shared};
use crate::alu::{Type, sign_extend};
use crate::check::store_order::StoreOrder;
use crate::check::waits::Footprint;
use crate::fault::{Checked, finding};
use crate::memory::{Word, byte_mask};
use crate::program::{Program, Step};
use crate::wave::{M0, Value, lanes_of};

#[derive(Clone, Copy, Debug)]
enum Kind {
    Load,
    LoadToLds,
    Store,
    Atomic(Atomic),
    /// `ds_append` and `ds_consume` add this for each active lane.
    Count(i32),
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    kind: Kind,
    /// The size of an element.
    pub bytes: usize,
    signed: bool,
    /// For a `d16` instruction, where its half of the register starts.
    pub half: Option<u32>,
    /// The offset of each element: a DS instruction can have two.
    pub offsets: [u64; 2],
    pub elements: usize,
    pub by_lane_id: bool,
    /// The first vector registers of the result and of two data.
    pub result: Option<usize>,
    pub data: [Option<usize>; 2],
}

/// One lane's element, found to be in bounds.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    space: Space,
    /// The region, or the lane of scratch.
    pub owner: usize,
    pub at: usize,
}

impl Access {
    pub fn of(program: &Program, inst: &Inst) -> Option<Access> {
        let (name, info) = (inst.op.name(), inst.op.info());
        let words: Vec<&str> = name.split('_').skip(1).collect();
        let has = |word: &str| words.contains(&word);
        if has("format") || has("src2") || has("tr") {
            return None;
        }
        let ty = words.iter().find_map(|&word| match word {
            "ubyte" | "sbyte" => Type::parse(if word == "sbyte" { "i8" } else { "u8" }),
            "ushort" | "sshort" => Type::parse(if word == "sshort" { "i16" } else { "u16" }),
            "dword" | "append" | "consume" => Type::parse("b32"),
            "dwordx3" => Type::parse("b96"),
            "dwordx4" => Type::parse("b128"),
            _ => Type::parse(word),
        })?;
        let is_verb =
            |word: &&str| !matches!(*word, "atomic" | "rtn" | "2addr" | "stride64") && Type::parse(word).is_none();
        let kind = match words[0] {
            "load" if info.flags.has(Flags::TO_LDS) || inst.mods.lds => Kind::LoadToLds,
            "load" => Kind::Load,
            "store" => Kind::Store,
            "append" | "consume" => Kind::Count(if inst.op == Op::ds_append { 1 } else { -1 }),
            _ => Kind::Atomic(Atomic::of(&words.iter().copied().filter(is_verb).collect::<Vec<_>>().join("_"), ty)?),
        };
        let bytes = if let Kind::Atomic(atomic) = kind { atomic.bytes() } else { ty.bits() as usize / 8 };
        let row = |operand: wavec_isa::Operand| {
            operand.reg().filter(|reg| reg.is_vector()).map(|reg| program.allocation.row(reg))
        };
        let data = match info.class {
            Class::Ds => [row(inst.srcs[1]), row(inst.srcs[2])],
            class => {
                let first = row(inst.srcs[if class == Class::Buffer { 3 } else { 2 }]);
                [first, first.filter(|_| has("cmpswap")).map(|first| first + bytes / 4)]
            }
        };
        let stride = bytes as u64 * if has("stride64") { 64 } else { 1 };
        let offsets = match (info.class, inst.mods.offsets()) {
            (Class::Ds, (first, second)) if has("2addr") => [u64::from(first) * stride, u64::from(second) * stride],
            (Class::Ds, _) => [u64::from(inst.mods.offset as u16), 0],
            _ => [0, 0],
        };
        Some(Access {
            kind,
            bytes,
            signed: matches!(ty, Type::Signed(_)),
            half: has("d16").then_some(if has("hi") { 16 } else { 0 }),
            offsets,
            elements: 1 + usize::from(has("2addr")),
            by_lane_id: has("addtid") || matches!(kind, Kind::Count(_)),
            result: row(inst.defs[0]),
            data,
        })
    }

    /// Extends a loaded byte or short to a dword.
    #[inline]
    fn extend(&self, word: Word) -> Word {
        match (self.bytes, self.signed) {
            (4.., _) => word,
            (bytes, true) => word.map(|bits| sign_extend(bits.into(), 8 * bytes as u32) as u32),
            (bytes, false) => word.map(|bits| bits & byte_mask(bytes)),
        }
    }
}

impl Spot {
    pub fn global((owner, at): (usize, usize)) -> Spot {
        Spot { space: Space::Global, owner, at }
    }
}

impl<'p> Core<'_, 'p, '_> {
    /// Checks the bounds of an access. A load only has to start inside; `stored` bytes must all fit.
    #[inline]
    fn locate(&self, space: Space, address: u64, lane: usize, stored: usize) -> Checked<Spot> {
        let (name, size, owner) = match space {
            Space::Global => {
                return self
                    .shared
                    .memory
                    .locate(address, stored)
                    .map(Spot::global)
                    .map_err(|found| found.in_lane(lane));
            }
            Space::Lds => ("the workgroup's LDS", self.shared.lds.size, 0),
            Space::Scratch => (self.shared.scratch_name, self.wave.scratch.size, lane),
        };
        if address >= size as u64 || address as usize + stored > size {
            let access = if stored == 0 { "a load".into() } else { format!("a store of {stored} bytes") };
            return Err(finding!(Memory, "{access} at address {address:#x} is outside {name}, which has {size} bytes")
                .in_lane(lane));
        }
        Ok(Spot { space, owner, at: address as usize })
    }

    #[inline]
    pub(super) fn read(&self, spot: Spot, dword: usize) -> Word {
        let at = spot.at + 4 * dword;
        match spot.space {
            Space::Global => self.shared.memory.regions[spot.owner].read(at),
            Space::Lds => self.shared.lds.read(0, at),
            Space::Scratch => self.wave.scratch.read(spot.owner, at),
        }
    }

    #[inline]
    pub(super) fn write(&mut self, spot: Spot, dword: usize, bytes: usize, word: Word, lane: usize) {
        let at = spot.at + 4 * dword;
        match spot.space {
            Space::Global => {
                let region = &mut self.shared.memory.regions[spot.owner];
                region.write(at, bytes, word.bits, self.shared.stores.serial);
                if let Some(notes) = self
                    .shared
                    .notes
                    .as_mut()
                    .filter(|notes| word.undefined & byte_mask(bytes) != 0 && notes.is_empty())
                {
                    notes.push(
                        *finding!(Undefined, "an undefined value is stored to {}, at byte {at}", region.name)
                            .in_lane(lane),
                    );
                }
            }
            Space::Lds => {
                self.shared.lds.write(0, at, bytes, word);
                self.shared.stores.stored_to_lds(at..at + bytes);
            }
            Space::Scratch => self.wave.scratch.write(spot.owner, at, bytes, word),
        }
    }

    #[inline]
    pub(super) fn access(&mut self, step: &'p Step, access: &Access, addresses: &mut Addresses) -> Checked {
        let exec = self.wave.exec()?;
        let is_lds_load = step.class == Class::Ds
            && matches!(access.kind, Kind::Load)
            && !self.shared.stores.needs_watching(self.waits);
        if exec == 0
            || (is_lds_load
                && exec == self.wave.all_lanes()
                && self.load_lds_quickly(step.inst.srcs[0], access).is_some())
        {
            return Ok(());
        }
        self.access_by_lanes(step, access, addresses, exec)
    }

    #[inline(never)]
    fn access_by_lanes(&mut self, step: &'p Step, access: &Access, addresses: &mut Addresses, exec: u64) -> Checked {
        self.find_addresses(&step.inst, step.class, access, exec, addresses)?;
        if !matches!(access.kind, Kind::Load) {
            self.check_scalar_loads(addresses, access, exec);
            let (lds, scratch) =
                (addresses.lds != 0 || step.loads_into_lds, addresses.scratch != 0 && !step.loads_into_lds);
            self.waits.footprint = Footprint::Store { serial: self.shared.stores.begin_store(self.wave), lds, scratch };
        }
        if let Kind::Count(amount) = access.kind {
            return self.count(access, addresses.at[0], amount * exec.count_ones() as i32, exec);
        }
        let is_watched = self.shared.stores.needs_watching(self.waits);
        if matches!(access.kind, Kind::Load | Kind::Store)
            && !is_watched
            && self.access_quickly(access, addresses, exec)
        {
            return Ok(());
        }
        for lane in lanes_of(exec) {
            let space = addresses.space(lane);
            // Each dword of a buffer access is in range or not on its own.
            let room = addresses.room.as_ref().map_or(access.bytes, |room| room[lane] as usize);
            let bytes = if room < access.bytes { room & !3 } else { room };
            let data = matches!(access.kind, Kind::Atomic(_)).then(|| {
                access.data.map(|row| row.map_or(Value::new(0), |row| self.wave.vector(row, access.bytes == 8, lane)))
            });
            for element in 0..access.elements {
                let address = addresses.at[lane].wrapping_add(access.offsets[element]);
                let address = if step.class == Class::Ds { address & 0xffff_ffff } else { address };
                let stored = if matches!(access.kind, Kind::Load | Kind::LoadToLds) { 0 } else { bytes };
                let spot = if bytes == 0 { None } else { Some(self.locate(space, address, lane, stored)?) };
                if let Some(spot) = spot.filter(|_| is_watched) {
                    self.check_order(access, spot, lane)?;
                }
                match (access.kind, spot, data) {
                    (Kind::Store, Some(spot), _) => self.store(access, spot, bytes, element, lane),
                    (Kind::Atomic(atomic), _, Some(data)) => {
                        if address % access.bytes as u64 != 0 {
                            return Err(finding!(
                                Memory,
                                "an atomic at address {address:#x} is not aligned to its size"
                            )
                            .in_lane(lane));
                        }
                        let spot = spot.filter(|_| bytes == access.bytes);
                        let old = spot
                            .map_or(Value::new(0), |spot| self.update(spot, atomic, [data[element], data[1]], lane));
                        for dword in 0..access.bytes / 4 {
                            self.deliver(access, element, dword, old.word(dword), lane);
                        }
                    }
                    (Kind::Load | Kind::LoadToLds, ..) => {
                        for dword in 0..access.bytes.div_ceil(4) {
                            let word = spot
                                .filter(|_| 4 * dword < bytes)
                                .map_or(Word::new(0), |spot| access.extend(self.read(spot, dword)));
                            if matches!(access.kind, Kind::LoadToLds) {
                                self.deliver_to_lds(&step.inst, access, dword, word, lane)?;
                            }
                            self.deliver(access, element, dword, word, lane);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn check_order(&mut self, access: &Access, spot: Spot, lane: usize) -> Checked {
        let Shared { memory, stores, warnings, .. } = &mut *self.shared;
        let bytes = spot.at..spot.at + access.bytes;
        let writers = match spot.space {
            Space::Lds => stores.lds_writers(bytes),
            Space::Global => {
                memory.regions[spot.owner].writers.get(bytes.start / 4..bytes.end.div_ceil(4)).unwrap_or_default()
            }
            Space::Scratch => &[],
        };
        if self.waits.has_loads_into_lds() {
            StoreOrder::check_own(writers, self.waits, self.program).map_err(|found| found.in_lane(lane))?;
        }
        if matches!(access.kind, Kind::Load) && warnings.is_empty() {
            warnings.extend(stores.check_others(writers, self.wave, self.program).map(|found| *found.in_lane(lane)));
        }
        Ok(())
    }

    #[inline]
    fn deliver(&mut self, access: &Access, element: usize, dword: usize, word: Word, lane: usize) {
        let Some(result) = access.result else { return };
        let register = &mut self.wave.vectors[result + element * access.bytes / 4 + dword];
        let Some(shift) = access.half else { return register.set(lane, word) };
        // With SRAM ECC on, the other half is lost.
        let old = if self.program.target.sramecc.may_be_on() {
            Word { bits: 0, undefined: u32::MAX }
        } else {
            register.get(lane)
        };
        register.set(lane, old.merge(word.map(|bits| bits << shift), 0xffff << shift));
    }

    fn deliver_to_lds(&mut self, inst: &Inst, access: &Access, dword: usize, word: Word, lane: usize) -> Checked {
        let base = self.wave.defined(M0, false, "an address")?.wrapping_add_signed(inst.mods.offset.into());
        let stride = access.bytes.next_power_of_two().max(4);
        let spot = self.locate(Space::Lds, base.wrapping_add((stride * lane + 4 * dword) as u64), lane, 4)?;
        self.write(spot, 0, 4, word, lane);
        Ok(())
    }

    #[inline]
    fn store(&mut self, access: &Access, spot: Spot, bytes: usize, element: usize, lane: usize) {
        let Some(first) = access.data[element] else { return };
        for dword in 0..bytes.div_ceil(4) {
            let word = self.wave.vectors[first + dword].get(lane).map(|bits| bits >> access.half.unwrap_or(0));
            self.write(spot, dword, bytes.min(4), word, lane);
        }
    }

    /// Applies an atomic, and returns the old contents.
    pub(super) fn update(&mut self, spot: Spot, atomic: Atomic, [data, other]: [Value; 2], lane: usize) -> Value {
        let old = Value::join(self.read(spot, 0), if atomic.bytes() == 8 { self.read(spot, 1) } else { Word::new(0) });
        let new = atomic.apply([old, data, other]);
        for dword in 0..atomic.bytes() / 4 {
            self.write(spot, dword, 4, new.word(dword), lane);
        }
        old
    }

    fn count(&mut self, access: &Access, base: u64, amount: i32, exec: u64) -> Checked {
        let spot = self.locate(Space::Lds, base + access.offsets[0], 0, 4)?;
        let old = self.read(spot, 0);
        self.write(spot, 0, 4, Word { bits: old.bits.wrapping_add_signed(amount), ..old }, 0);
        lanes_of(exec).for_each(|lane| self.deliver(access, 0, 0, old, lane));
        Ok(())
    }

    /// A store can overtake a scalar load of the same bytes.
    fn check_scalar_loads(&mut self, addresses: &Addresses, access: &Access, exec: u64) {
        if matches!(access.kind, Kind::LoadToLds) {
            return;
        }
        for (load, range) in self.waits.scalar_loads() {
            let overlaps = |&lane: &usize| {
                addresses.at[lane] < range.end && range.start < addresses.at[lane].wrapping_add(access.bytes as u64)
            };
            if let Some(lane) = lanes_of(exec & !addresses.lds & !addresses.scratch).find(overlaps) {
                let load = self.program.mention(load);
                self.shared
                    .warnings
                    .push(*finding!(Wait, "this store can overtake {load}, which loads the same bytes").in_lane(lane));
            }
        }
    }
}
