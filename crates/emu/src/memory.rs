//! Global memory as named regions, and LDS and scratch with their undefined bits.

use std::ops::Range;

use crate::fault::{Checked, finding};

/// What memory and registers hold before anything is written to them.
pub const GARBAGE: u32 = 0xbadd_c0de;

/// The high dwords of flat addresses that lie in LDS and in scratch.
pub const SHARED_APERTURE: u32 = 0x1_0000;
pub const PRIVATE_APERTURE: u32 = 0x2_0000;

/// Each region has a window of addresses to itself, so that a stray address still tells which one was meant.
const WINDOW_BITS: u32 = 35;
const WINDOWS: usize = 1 << (47 - WINDOW_BITS);
/// One page short of a multiple of 4 GiB, so that address arithmetic that drops a carry goes wrong.
const START_IN_WINDOW: u64 = (1 << (WINDOW_BITS - 1)) - 0x1000;
pub const LARGEST_REGION: usize = 1 << (WINDOW_BITS - 1);

/// A dword, and which of its bits are undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub bits: u32,
    pub undefined: u32,
}

impl Word {
    pub const UNDEFINED: Word = Word { bits: GARBAGE, undefined: u32::MAX };

    pub const fn new(bits: u32) -> Word {
        Word { bits, undefined: 0 }
    }

    /// Moves the bits and their definedness alike.
    #[inline]
    pub fn map(self, change: impl Fn(u32) -> u32) -> Word {
        Word { bits: change(self.bits), undefined: change(self.undefined) }
    }

    /// Takes the bits under `mask` from `other`.
    #[inline]
    pub fn merge(self, other: Word, mask: u32) -> Word {
        Word { bits: self.bits & !mask | other.bits & mask, undefined: self.undefined & !mask | other.undefined & mask }
    }
}

/// A mask of the low `bytes` bytes, 1 to 4.
#[inline]
pub fn byte_mask(bytes: usize) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

/// LDS, or the scratch of all lanes of a wave. It grows as it is written, and is undefined beyond.
#[derive(Default)]
pub struct Cells {
    words: Vec<Word>,
    /// How many address spaces are interleaved, dword by dword.
    columns: usize,
    /// Bytes in each of them.
    pub size: usize,
    /// The end of the highest dword that [`Cells::merge`] has written.
    pub peak: usize,
}

impl Cells {
    pub fn reset(&mut self, columns: usize, size: usize) {
        self.words.clear();
        (self.columns, self.size, self.peak) = (columns, size, 0);
    }

    /// All dwords, and as many undefined ones after them.
    #[inline]
    pub fn words(&mut self) -> &mut [Word] {
        let count = 2 * self.size.div_ceil(4) * self.columns;
        if self.words.len() < count {
            self.words.resize(count, Word::UNDEFINED);
        }
        &mut self.words
    }

    /// All dwords that lie wholly inside.
    pub fn whole_words(&mut self) -> &mut [Word] {
        let count = self.size / 4 * self.columns;
        &mut self.words()[..count]
    }

    #[inline]
    pub fn word(&self, column: usize, dword: usize) -> Word {
        self.words.get(dword * self.columns + column).copied().unwrap_or(Word::UNDEFINED)
    }

    #[inline]
    pub fn merge(&mut self, column: usize, dword: usize, value: Word, mask: u32) {
        let index = dword * self.columns + column;
        self.peak = self.peak.max(4 * dword + 4);
        if index >= self.words.len() {
            self.words.resize((index + 256).min(self.size.div_ceil(4) * self.columns), Word::UNDEFINED);
        }
        self.words[index] = self.words[index].merge(value, mask);
    }

    /// The four bytes at any address.
    #[inline]
    pub fn read(&self, column: usize, at: usize) -> Word {
        let (low, shift) = (self.word(column, at / 4), 8 * (at % 4));
        if shift == 0 {
            return low;
        }
        let high = self.word(column, at / 4 + 1).map(|bits| bits << (32 - shift));
        high.merge(low.map(|bits| bits >> shift), u32::MAX >> shift)
    }

    #[inline]
    pub fn write(&mut self, column: usize, at: usize, bytes: usize, value: Word) {
        let shift = 8 * (at % 4);
        let mask = u64::from(byte_mask(bytes)) << shift;
        self.merge(column, at / 4, value.map(|bits| bits << shift), mask as u32);
        if mask >> 32 != 0 {
            self.merge(column, at / 4 + 1, value.map(|bits| bits >> (32 - shift)), (mask >> 32) as u32);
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
    pub holes: Vec<u8>,
    /// For each dword, the serial number of the last store to all of it; empty until there is one.
    pub writers: Vec<u32>,
}

impl<'a> Region<'a> {
    pub fn read_only(name: &str, base: u64, bytes: &'a mut [u8]) -> Region<'a> {
        Region { name: name.into(), base, bytes, writable: Vec::new(), holes: Vec::new(), writers: Vec::new() }
    }

    pub fn buffer(name: &str, base: u64, bytes: &'a mut [u8]) -> Region<'a> {
        Region { writable: Vec::from([0..bytes.len(); 1]), ..Region::read_only(name, base, bytes) }
    }

    /// The four bytes at an offset. Those past the end are undefined.
    #[inline]
    pub fn read(&self, at: usize) -> Word {
        let dword =
            |bytes: &[u8]| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|&bytes| u32::from_le_bytes(bytes));
        if let Some(bits) = dword(self.bytes) {
            return Word { bits, undefined: dword(&self.holes).unwrap_or(0) };
        }
        (at..self.bytes.len()).fold(Word::UNDEFINED, |word, byte| {
            let value =
                Word { bits: self.bytes[byte].into(), undefined: self.holes.get(byte).map_or(0, |&hole| hole.into()) };
            word.merge(value.map(|bits| bits << (8 * (byte - at))), 0xff << (8 * (byte - at)))
        })
    }

    #[inline]
    pub fn write(&mut self, at: usize, bytes: usize, bits: u32, serial: u32) {
        if bytes < 4 {
            return self.bytes[at..at + bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
        }
        self.bytes[at..at + 4].copy_from_slice(&bits.to_le_bytes());
        if self.writers.is_empty() {
            self.writers = vec![0; self.bytes.len().div_ceil(4)];
        }
        self.writers[at / 4] = serial;
    }
}

/// The regions of a launch, in the order of their windows.
#[derive(Clone, Copy)]
pub enum Window {
    Image,
    Kernargs,
    Packet,
    Queue,
    Argument(usize),
}

impl Window {
    pub const MOST_ARGUMENTS: usize = WINDOWS - 5;

    pub fn base(self) -> u64 {
        let number = match self {
            Window::Image => 1,
            Window::Kernargs => 2,
            Window::Packet => 3,
            Window::Queue => 4,
            Window::Argument(index) => 5 + index as u64,
        };
        number << WINDOW_BITS | START_IN_WINDOW
    }
}

/// The index of the region whose window holds an address.
fn owner_of_window(address: u64) -> usize {
    ((address >> WINDOW_BITS) as usize % WINDOWS).wrapping_sub(1)
}

/// Global memory. Region `n` lies in window `n + 1`, unless the launch gave it an address.
pub struct Memory<'a> {
    pub regions: Vec<Region<'a>>,
}

impl Memory<'_> {
    /// The region that holds an address, and the offset in it.
    #[inline]
    pub fn find(&self, address: u64) -> Option<(usize, usize)> {
        let inside = |region: &Region| address.wrapping_sub(region.base) < region.bytes.len() as u64;
        let expected = Some(owner_of_window(address)).filter(|&index| self.regions.get(index).is_some_and(inside));
        let index = expected.or_else(|| self.regions.iter().position(inside))?;
        Some((index, (address - self.regions[index].base) as usize))
    }

    /// The same for an access. A load only has to start inside; `stored` bytes must all be writable.
    #[inline]
    pub fn locate(&self, address: u64, stored: usize) -> Checked<(usize, usize)> {
        let found = self.find(address);
        let is_allowed = |&(index, at): &(usize, usize)| {
            stored == 0
                || self.regions[index].writable.iter().any(|range| range.start <= at && at + stored <= range.end)
        };
        found
            .filter(is_allowed)
            .ok_or_else(|| self.stray(address, stored, found.map_or(owner_of_window(address), |found| found.0)))
    }

    #[cold]
    fn stray(&self, address: u64, stored: usize, nearest: usize) -> Box<crate::fault::Finding> {
        let access = if stored == 0 { "a load".into() } else { format!("a store of {stored} bytes") };
        let near = |region: &&Region| (address.wrapping_sub(region.base) as i64).unsigned_abs() < 1 << WINDOW_BITS;
        let Some(region) = self.regions.get(nearest).filter(near) else {
            return finding!(Memory, "{access} at address {address:#x} is outside every buffer");
        };
        let (name, size, at) = (&region.name, region.bytes.len(), address.wrapping_sub(region.base) as i64);
        if at >= 0 && at as usize + stored.max(1) <= size {
            finding!(Memory, "{access} at address {address:#x} goes to a read-only part of {name}, at byte {at}")
        } else {
            finding!(Memory, "{access} at address {address:#x} is outside {name}: byte {at} of {size}")
        }
    }
}
