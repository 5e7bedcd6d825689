//! The places at which a wave can start, with what the hardware is told about each.

use std::collections::HashMap;

use ::object::elf;

use super::image::{Image, Malformed, Symbol};
use super::little_endian;
use super::metadata::{self, Metadata};

/// The symbol type of a kernel that starts with an `amd_kernel_code_t`.
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
pub const OSABI_HSA: u8 = 64;
const OSABI_NONE: u8 = 0;

/// Keys of `.AMDGPU.config`.
const COMPUTE_RSRC2: u32 = 0xb84c;
const COMPUTE_SCRATCH: u32 = 0xb860;
const GRAPHICS_SCRATCH: u32 = 0x286e8;
const LAST_KEY: u32 = 8;

#[derive(Clone, Debug)]
pub enum Kind {
    Hsa(Metadata),
    /// A kernel with an `amd_kernel_code_t` and no list of arguments.
    Mesa,
    /// A shader or a kernel for no OS. Nothing says what its registers hold, so the launch does.
    Bare {
        kernarg_base: usize,
        end: usize,
        scratch_units: u32,
    },
}

/// An entry point with the fields of its kernel descriptor, or those that stand in for them.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
    pub start: usize,
    /// Where its descriptor lies, if it has one.
    pub descriptor: usize,
    pub lds_size: u32,
    /// Bytes for each lane.
    pub scratch_size: u32,

    pub rsrc: [u32; 3],
    pub properties: u16,
    pub preload: u16,
    /// Its register and value pairs in `.AMDGPU.config`.
    pub config: Vec<(u32, u32)>,
}

impl Entry {
    /// A field of `rsrc1`, `rsrc2` or `rsrc3`.
    pub fn field(&self, register: usize, first_bit: u32, bits: u32) -> u32 {
        self.rsrc[register - 1] >> first_bit & ((1 << bits) - 1)
    }

    pub fn has_property(&self, bit: u32) -> bool {
        self.properties >> bit & 1 != 0
    }
}

/// Reads fields, by offset and size, from the `size` bytes at a symbol.
fn fields<'a>(
    image: &'a Image,
    symbol: &Symbol,
    size: usize,
) -> Result<impl Fn(usize, usize) -> u64 + use<'a>, Malformed> {
    let bytes = image.bytes.get(symbol.extent.start..).and_then(|rest| rest.get(..size));
    let bytes = bytes.ok_or("a kernel descriptor lies outside it")?;
    Ok(move |at: usize, size: usize| little_endian(&bytes[at..at + size]))
}

fn hsa_kernel(image: &Image, symbols: &HashMap<&str, &Symbol>, metadata: Metadata) -> Result<Entry, Malformed> {
    let symbol = symbols.get(metadata.symbol.as_str());
    let symbol = symbol.ok_or(format!("it lacks the kernel descriptor {}", metadata.symbol).as_str())?;
    let field = fields(image, symbol, 64)?;
    let start = symbol.extent.start.wrapping_add(field(16, 8) as usize);
    if !symbol.extent.start.is_multiple_of(64) || !start.is_multiple_of(256) {
        return Err(format!("{} is not 64-aligned, or its code is not 256-aligned", metadata.symbol).as_str().into());
    }
    Ok(Entry {
        name: metadata.name.clone(),
        kind: Kind::Hsa(metadata),
        start,
        lds_size: field(0, 4) as u32,
        scratch_size: field(4, 4) as u32,
        descriptor: symbol.extent.start,
        rsrc: [48, 52, 44].map(|at| field(at, 4) as u32),
        properties: field(56, 2) as u16,
        preload: field(58, 2) as u16,
        config: Vec::new(),
    })
}

fn mesa_kernel(image: &Image, symbol: &Symbol, config: Vec<(u32, u32)>) -> Result<Entry, Malformed> {
    let field = fields(image, symbol, 256)?;
    let dynamic_stack = field(56, 4) >> 20 & 1;
    Ok(Entry {
        name: symbol.name.clone(),
        kind: Kind::Mesa,
        start: symbol.extent.start.wrapping_add(field(16, 8) as usize),
        lds_size: field(64, 4) as u32,
        scratch_size: field(60, 4) as u32,
        descriptor: symbol.extent.start,
        rsrc: [field(48, 4) as u32, field(52, 4) as u32, 0],
        properties: (field(56, 2) & 0x47f | dynamic_stack << 11) as u16,
        preload: 0,
        config,
    })
}

fn bare(symbol: &Symbol, os_abi: u8, config: Vec<(u32, u32)>) -> Entry {
    let value = |key: u32| config.iter().find(|pair| pair.0 == key).map(|pair| pair.1);
    let rsrc1 = config.first().map_or(0, |pair| pair.1);
    // Graphics stages leave the float mode to the driver, which keeps denormals and clamps NaN.
    let mode = if value(COMPUTE_RSRC2).is_some() { 0 } else { 0xf0 << 12 | 1 << 21 };
    let scratch_units = value(COMPUTE_SCRATCH).or(value(GRAPHICS_SCRATCH)).unwrap_or(0) >> 12;
    Entry {
        name: symbol.name.clone(),
        kind: Kind::Bare {
            kernarg_base: if os_abi == OSABI_NONE { 36 } else { 0 },
            end: symbol.extent.end,
            scratch_units,
        },
        start: symbol.extent.start,
        lds_size: 0,
        scratch_size: 0,
        descriptor: 0,
        rsrc: [rsrc1 | mode, value(COMPUTE_RSRC2).unwrap_or(1), 0],
        properties: 0,
        preload: 0,
        config,
    }
}

pub fn is_function(symbol: &Symbol) -> bool {
    symbol.kind == elf::STT_FUNC.0 || symbol.kind == STT_AMDGPU_HSA_KERNEL
}

pub fn find_all(image: &Image, os_abi: u8) -> Result<Vec<Entry>, Malformed> {
    let mut entries = Vec::new();
    if os_abi == OSABI_HSA {
        let symbols = image.symbols.iter().map(|symbol| (symbol.name.as_str(), symbol)).collect();
        for note in &image.notes {
            for kernel in metadata::read(note)? {
                entries.push(hsa_kernel(image, &symbols, kernel)?);
            }
        }
        return Ok(entries);
    }
    let pairs = image.side_section(".AMDGPU.config").chunks_exact(8);
    let pairs: Vec<_> =
        pairs.map(|pair| (little_endian(&pair[..4]) as u32, little_endian(&pair[4..]) as u32)).collect();
    // The section has one list for each function, in the order of their code.
    let mut configs = pairs.split_inclusive(|pair| pair.0 == LAST_KEY);
    for symbol in image.symbols.iter().filter(|symbol| is_function(symbol)) {
        let config = configs.next().ok_or(format!(".AMDGPU.config has no list for {}", symbol.name).as_str())?.to_vec();
        let is_kernel = symbol.kind == STT_AMDGPU_HSA_KERNEL;
        entries.push(if is_kernel { mesa_kernel(image, symbol, config)? } else { bare(symbol, os_abi, config) });
    }
    Ok(entries)
}
