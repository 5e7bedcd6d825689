//! The short way through the common load or store: whole, defined dwords, all in one buffer, in LDS or in scratch.
//!
//! It gives up at the first lane that is not so. The general way then starts again from the same addresses, and
//! repeats what has been done.

use wavec_isa::Operand;

use super::Core;
use super::access::Access;
use super::address::Addresses;
use crate::memory::Word;
use crate::wave::{VectorRegister, lanes_of};

/// Visits the active lanes until one fails.
#[inline(always)]
fn each_lane(exec: u64, mut visit: impl FnMut(usize) -> Option<()>) -> Option<()> {
    let mut left = exec;
    while left != 0 {
        visit(left.trailing_zeros() as usize)?;
        left &= left - 1;
    }
    Some(())
}

/// Fills registers with what `read` finds for each lane, unless any of it is undefined.
#[inline(never)]
fn gather<const N: usize>(
    registers: &mut [VectorRegister; N],
    exec: u64,
    read: impl Fn(usize) -> Option<[Word; N]>,
) -> Option<()> {
    let mut undefined = 0;
    each_lane(exec, |lane| {
        let words = read(lane)?;
        for dword in 0..N {
            registers[dword].rows.as_flattened_mut()[lane] = words[dword].bits;
            undefined |= words[dword].undefined;
        }
        Some(())
    })?;
    registers.iter_mut().for_each(|register| register.tainted &= !exec);
    (undefined == 0).then_some(())
}

#[inline(always)]
fn words<const N: usize>(word: impl Fn(usize) -> Word) -> [Word; N] {
    let mut words = [Word::new(0); N];
    for (dword, each) in words.iter_mut().enumerate() {
        *each = word(dword);
    }
    words
}

/// The index of a dword, or one that is out of every range if the address is not aligned.
#[inline(always)]
fn dword_at(address: u64) -> usize {
    usize::try_from(address.rotate_right(2)).unwrap_or(usize::MAX)
}

impl Core<'_, '_, '_> {
    /// The most frequent access of all, a DS load by a whole wave, straight from its address register.
    #[inline]
    pub(super) fn load_lds_quickly(&mut self, address: Operand, access: &Access) -> Option<()> {
        let address = self.program.allocation.row(address.reg()?);
        match (access.bytes, access.elements) {
            (4, 1) => self.load_lds_rows::<1, 1>(address, access),
            (4, 2) => self.load_lds_rows::<1, 2>(address, access),
            (8, 1) => self.load_lds_rows::<2, 2>(address, access),
            (8, 2) => self.load_lds_rows::<2, 4>(address, access),
            (16, 1) => self.load_lds_rows::<4, 4>(address, access),
            _ => None,
        }
    }

    #[inline(never)]
    fn load_lds_rows<const ELEMENT: usize, const N: usize>(&mut self, address: usize, access: &Access) -> Option<()> {
        let (halves, all_lanes) = (self.wave.lanes / 32, self.wave.all_lanes());
        let (rows, tainted) = (self.wave.vectors[address].rows, self.wave.vectors[address].tainted);
        // No address is above all of them joined, which spares each lane a bounds check.
        let joined = rows.iter().take(halves).fold(0, |all, row| row.iter().fold(all, |all, at| all | at));
        let (lds, highest) = (&*self.shared.lds.words(), dword_at(joined.into()));
        let mut sources = [lds; N];
        for (index, source) in sources.iter_mut().enumerate() {
            *source = lds.get(dword_at(access.offsets[index / ELEMENT])..)?.get(index % ELEMENT..)?.get(..=highest)?;
        }
        let registers =
            self.wave.vectors[access.result?..].first_chunk_mut::<N>().filter(|_| tainted & all_lanes == 0)?;
        let mut undefined = 0;
        for (half, row) in rows.iter().enumerate().take(halves) {
            for (lane, &at) in row.iter().enumerate() {
                for index in 0..N {
                    let word = sources[index][(at / 4) as usize & highest];
                    registers[index].rows[half][lane] = word.bits;
                    undefined |= word.undefined;
                }
            }
        }
        registers.iter_mut().for_each(|register| register.tainted &= !all_lanes);
        if undefined != 0 {
            // The addresses may have been among the results.
            self.wave.vectors[address].rows = rows;
        }
        (undefined == 0).then_some(())
    }

    /// Says whether it did the whole of a plain load or store.
    pub(super) fn access_quickly(&mut self, access: &Access, addresses: &Addresses, exec: u64) -> bool {
        let is_in_range = |room: &[u32; 64]| lanes_of(exec).all(|lane| room[lane] as usize == access.bytes);
        let (lds, scratch) = (addresses.lds, addresses.scratch);
        if (lds | scratch != 0 && lds != exec && scratch != exec) || !addresses.room.as_ref().is_none_or(is_in_range) {
            return false;
        }

        (0..access.elements).all(|element| match access.bytes {
            4 => self.element::<1>(access, element, addresses, exec).is_some(),
            8 => self.element::<2>(access, element, addresses, exec).is_some(),
            12 => self.element::<3>(access, element, addresses, exec).is_some(),
            16 => self.element::<4>(access, element, addresses, exec).is_some(),
            _ => false,
        })
    }

    fn element<const N: usize>(
        &mut self,
        access: &Access,
        element: usize,
        addresses: &Addresses,
        exec: u64,
    ) -> Option<()> {
        let offset = access.offsets[element];
        let at = move |lane: usize| addresses.at[lane].wrapping_add(offset);
        match access.result {
            Some(first) => self.load::<N>(first + N * element, addresses, at, exec),
            None => self.store_whole::<N>(access.data[element]?, addresses, at, exec),
        }
    }

    #[inline(always)]
    fn load<const N: usize>(
        &mut self,
        first: usize,
        addresses: &Addresses,
        at: impl Fn(usize) -> u64,
        exec: u64,
    ) -> Option<()> {
        let registers = self.wave.vectors[first..].first_chunk_mut::<N>()?;
        if addresses.lds != 0 {
            let lds = &*self.shared.lds.words();
            gather(registers, exec, move |lane| lds.get(dword_at(at(lane))..)?.first_chunk().copied())
        } else if addresses.scratch != 0 {
            let scratch = &self.wave.scratch;
            gather(registers, exec, |lane| {
                let first = Some(dword_at(at(lane))).filter(|&first| first < scratch.size / 4)?;
                Some(words(|dword| scratch.word(lane, first + dword)))
            })
        } else {
            let memory = &self.shared.memory;
            let region = Some(&memory.regions[memory.find(at(exec.trailing_zeros() as usize))?.0])
                .filter(|region| region.holes.is_empty())?;
            let (base, bytes) = (region.base, &*region.bytes);
            gather(registers, exec, move |lane| {
                let dwords = bytes
                    .get(usize::try_from(at(lane).wrapping_sub(base)).ok()?..)?
                    .as_chunks()
                    .0
                    .first_chunk::<N>()?;
                Some(words(|dword| Word::new(u32::from_le_bytes(dwords[dword]))))
            })
        }
    }

    #[inline(always)]
    fn store_whole<const N: usize>(
        &mut self,
        first: usize,
        addresses: &Addresses,
        at: impl Fn(usize) -> u64,
        exec: u64,
    ) -> Option<()> {
        let registers = self.wave.vectors[first..]
            .first_chunk::<N>()
            .filter(|all| all.iter().all(|register| register.tainted & exec == 0))?;
        let bits = |dword: usize, lane: usize| registers[dword].bits()[lane];
        let (stores, memory) = (&mut self.shared.stores, &mut self.shared.memory);
        if addresses.lds != 0 {
            let lds = self.shared.lds.whole_words();
            each_lane(exec, |lane| {
                let first = dword_at(at(lane));
                *lds.get_mut(first..)?.first_chunk_mut::<N>()? = words(|dword| Word::new(bits(dword, lane)));
                stores.stored_to_lds(4 * first..4 * first + 4 * N);
                Some(())
            })
        } else if addresses.scratch != 0 {
            let scratch = &mut self.wave.scratch;
            each_lane(exec, |lane| {
                let first = Some(dword_at(at(lane))).filter(|&first| first.saturating_add(N) <= scratch.size / 4)?;
                (0..N).for_each(|dword| scratch.merge(lane, first + dword, Word::new(bits(dword, lane)), u32::MAX));
                Some(())
            })
        } else {
            each_lane(exec, |lane| {
                let (region, offset) = memory.locate(at(lane), 4 * N).ok()?;
                (0..N).for_each(|dword| {
                    memory.regions[region].write(offset + 4 * dword, 4, bits(dword, lane), stores.serial)
                });
                Some(())
            })
        }
    }
}
