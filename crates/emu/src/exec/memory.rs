//! The three kinds of memory. Global memory is a list of named regions, so that a fault can say which buffer was
//! missed. LDS and scratch are segments, which track their undefined bits.

use std::ops::Range;

use crate::base::address_map::{WINDOW_SIZE, Window};
use crate::base::bits::byte_mask;
use crate::base::fault::{Checked, Finding, finding};
use crate::base::value::Dword;

/// A byte that is known to exist.
#[derive(Clone, Copy, Debug)]
pub enum Location {
    Global { region: usize, offset: usize },
    Lds { offset: usize },
    Scratch { lane: usize, offset: usize },
}

impl Location {
    #[inline]
    pub fn plus(mut self, bytes: usize) -> Location {
        let (Location::Global { offset, .. } | Location::Lds { offset } | Location::Scratch { offset, .. }) = &mut self;
        *offset += bytes;
        self
    }
}

/// How much of an access has to be in bounds.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// Compilers widen loads, so one only has to start inside. What it reads past the end is undefined.
    Load,
    Store {
        bytes: usize,
    },
}

impl Extent {
    /// The bytes that must be inside.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Extent::Load => 1,
            Extent::Store { bytes } => bytes,
        }
    }
}

impl std::fmt::Display for Extent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Extent::Load => f.write_str("a load"),
            Extent::Store { bytes } => write!(f, "a store of {bytes} bytes"),
        }
    }
}

/// A workgroup's LDS, or the scratch of all lanes of a wave. Host memory is allocated as it is written.
#[derive(Default)]
pub struct Segment {
    dwords: Vec<Dword>,
    /// How many lanes have an address space of their own here, interleaved dword by dword. LDS has one.
    lanes: usize,
    /// Bytes in each address space.
    pub size: usize,
    /// The end of the highest dword that [`Segment::merge`] has written.
    pub peak: usize,
}

impl Segment {
    pub fn reset(&mut self, lanes: usize, size: usize) {
        self.dwords.clear();
        (self.lanes, self.size, self.peak) = (lanes, size, 0);
    }

    /// All dwords, followed by as many undefined ones, so that a fast path can index past the end without a check.
    #[inline]
    pub fn dwords(&mut self) -> &mut [Dword] {
        let count = 2 * self.size.div_ceil(4) * self.lanes;
        if self.dwords.len() < count {
            self.dwords.resize(count, Dword::UNDEFINED);
        }
        &mut self.dwords
    }

    /// All dwords that lie wholly inside.
    pub fn whole_dwords(&mut self) -> &mut [Dword] {
        let count = self.size / 4 * self.lanes;
        &mut self.dwords()[..count]
    }

    #[inline]
    pub fn dword(&self, lane: usize, dword: usize) -> Dword {
        self.dwords.get(dword * self.lanes + lane).copied().unwrap_or(Dword::UNDEFINED)
    }

    #[inline]
    pub fn merge(&mut self, lane: usize, dword: usize, value: Dword, mask: u32) {
        let index = dword * self.lanes + lane;
        self.peak = self.peak.max(4 * dword + 4);
        if index >= self.dwords.len() {
            self.dwords.resize((index + 256).min(self.size.div_ceil(4) * self.lanes), Dword::UNDEFINED);
        }
        self.dwords[index] = self.dwords[index].merge(value, mask);
    }

    /// The four bytes at any address.
    #[inline]
    pub fn read(&self, lane: usize, at: usize) -> Dword {
        let (low, shift) = (self.dword(lane, at / 4), 8 * (at % 4));
        if shift == 0 {
            return low;
        }
        let high = self.dword(lane, at / 4 + 1).map(|bits| bits << (32 - shift));
        high.merge(low.map(|bits| bits >> shift), u32::MAX >> shift)
    }

    #[inline]
    pub fn write(&mut self, lane: usize, at: usize, bytes: usize, value: Dword) {
        let shift = 8 * (at % 4);
        let mask = u64::from(byte_mask(bytes)) << shift;
        self.merge(lane, at / 4, value.map(|bits| bits << shift), mask as u32);
        if mask >> 32 != 0 {
            self.merge(lane, at / 4 + 1, value.map(|bits| bits >> (32 - shift)), (mask >> 32) as u32);
        }
    }
}

/// A buffer, the loaded code object, or something that the runtime provides.
pub struct Region<'a> {
    pub name: String,
    pub base: u64,
    pub bytes: &'a mut [u8],
    pub writable: Vec<Range<usize>>,
    /// The undefined bits of each byte; empty if there are none.
    pub undefined: Vec<u8>,
}

impl<'a> Region<'a> {
    pub fn read_only(name: &str, base: u64, bytes: &'a mut [u8]) -> Region<'a> {
        Region { name: name.into(), base, bytes, writable: Vec::new(), undefined: Vec::new() }
    }

    pub fn buffer(name: &str, base: u64, bytes: &'a mut [u8]) -> Region<'a> {
        Region { writable: Vec::from([0..bytes.len(); 1]), ..Region::read_only(name, base, bytes) }
    }

    /// The four bytes at an offset. Those past the end are undefined.
    #[inline]
    pub fn read(&self, at: usize) -> Dword {
        let dword =
            |bytes: &[u8]| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|&bytes| u32::from_le_bytes(bytes));
        if let Some(bits) = dword(self.bytes) {
            return Dword { bits, undefined: dword(&self.undefined).unwrap_or(0) };
        }
        (at..self.bytes.len()).fold(Dword::UNDEFINED, |word, byte| {
            let value = Dword {
                bits: self.bytes[byte].into(),
                undefined: self.undefined.get(byte).map_or(0, |&mask| mask.into()),
            };
            word.merge(value.map(|bits| bits << (8 * (byte - at))), 0xff << (8 * (byte - at)))
        })
    }

    #[inline]
    pub fn write(&mut self, at: usize, bytes: usize, bits: u32) {
        if bytes == 4 {
            // A copy of known size needs no call.
            self.bytes[at..at + 4].copy_from_slice(&bits.to_le_bytes());
        } else {
            self.bytes[at..at + bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
        }
    }

    #[inline]
    fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < self.bytes.len() as u64
    }

    #[inline]
    fn allows(&self, at: usize, extent: Extent) -> bool {
        match extent {
            Extent::Load => true,
            Extent::Store { bytes } => self.writable.iter().any(|range| range.start <= at && at + bytes <= range.end),
        }
    }
}

/// Each region has the index that its [`Window`] gives. It lies in that window, unless the launch gave it an address.
pub struct GlobalMemory<'a> {
    pub regions: Vec<Region<'a>>,
}

impl GlobalMemory<'_> {
    /// The region that holds an address, and the offset in it.
    #[inline]
    pub fn find(&self, address: u64) -> Option<(usize, usize)> {
        let index = match Window::region_at(address) {
            Some(index) if self.regions.get(index).is_some_and(|region| region.contains(address)) => index,
            _ => self.regions.iter().position(|region| region.contains(address))?,
        };
        Some((index, (address - self.regions[index].base) as usize))
    }

    /// The same for an access, which must be in bounds and allowed.
    #[inline]
    pub fn locate(&self, address: u64, extent: Extent) -> Checked<(usize, usize)> {
        match self.find(address) {
            Some((index, at)) if self.regions[index].allows(at, extent) => Ok((index, at)),
            Some((index, _)) => Err(self.bad_access(address, extent, Some(index))),
            None => Err(self.bad_access(address, extent, Window::region_at(address))),
        }
    }

    /// `meant` is the region that the access was probably meant for.
    #[cold]
    fn bad_access(&self, address: u64, access: Extent, meant: Option<usize>) -> Box<Finding> {
        let is_near = |region: &&Region| (address.wrapping_sub(region.base) as i64).unsigned_abs() < WINDOW_SIZE;
        let Some(region) = meant.and_then(|index| self.regions.get(index)).filter(is_near) else {
            return finding!(Memory, "{access} at address {address:#x} is outside every buffer");
        };
        let (name, size, at) = (&region.name, region.bytes.len(), address.wrapping_sub(region.base) as i64);
        if at >= 0 && at as usize + access.bytes() <= size {
            finding!(Memory, "{access} at address {address:#x} goes to a read-only part of {name}, at byte {at}")
        } else {
            finding!(Memory, "{access} at address {address:#x} is outside {name}: byte {at} of {size}")
        }
    }
}
