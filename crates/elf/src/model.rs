//! Sections, symbols and relocations, apart from their encoding.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

impl Header {
    pub const MACHINE: u16 = 224;
    pub const OS_NONE: u8 = 0;
    pub const OS_HSA: u8 = 64;
    pub const OS_MESA: u8 = 66;
}

/// In the order that a shared object lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    Note,
    ReadOnly,
    Code,
    Writable,
    /// Writable, all zero, and not stored in the file.
    Zeroed,
    /// For tools alone.
    Unloaded,
}

#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub name: &'a str,
    pub kind: SectionKind,
    pub align: u64,
    pub data: Vec<u8>,
    /// The size of a [`SectionKind::Zeroed`] section.
    pub zeroes: u64,
    pub relocations: Vec<Relocation>,
}

impl<'a> Section<'a> {
    pub fn new(name: &'a str, kind: SectionKind, align: u64) -> Section<'a> {
        Section { name, kind, align, data: Vec::new(), zeroes: 0, relocations: Vec::new() }
    }

    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.zeroes
    }

    /// Adds `bytes` zeroes at the next multiple of `align`, and returns where they start.
    pub fn reserve(&mut self, bytes: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let start = self.size().next_multiple_of(align);
        match self.kind {
            SectionKind::Zeroed => self.zeroes = start + bytes,
            _ => self.data.resize((start + bytes) as usize, 0),
        }
        start
    }

    pub fn add_note(&mut self, owner: &str, kind: u32, body: &[u8]) {
        self.data.extend([owner.len() as u32 + 1, body.len() as u32, kind].map(u32::to_le_bytes).as_flattened());
        self.data.extend(owner.bytes().chain([0]));
        self.reserve(0, 4);
        self.data.extend(body);
        self.reserve(0, 4);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Undefined,
    /// An index among the sections, and an offset into that one.
    In(usize, u64),
    Absolute(u64),
    /// LDS that the driver places, with its alignment.
    Lds(u64),
}

/// Numbered as `STT_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Plain = 0,
    Object = 1,
    Function = 2,
    Section = 3,
    /// A kernel whose code follows a 256-byte `amd_kernel_code_t`.
    HeadedKernel = 10,
}

/// Numbered as `STB_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local = 0,
    Global = 1,
    Weak = 2,
}

/// Numbered as `STV_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default = 0,
    Hidden = 2,
    Protected = 3,
}

#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub place: Place,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

/// Numbered as `R_AMDGPU_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Relative64 = 13,
}

impl RelocationKind {
    pub fn from_number(number: u32) -> Option<RelocationKind> {
        use RelocationKind::*;
        [
            Abs32Lo,
            Abs32Hi,
            Abs64,
            Rel32,
            Rel64,
            Abs32,
            GotPcRel,
            GotPcRel32Lo,
            GotPcRel32Hi,
            Rel32Lo,
            Rel32Hi,
            Relative64,
        ]
        .into_iter()
        .find(|&kind| kind as u32 == number)
    }

    /// The size of the field that it fills.
    pub fn bytes(self) -> usize {
        if matches!(self, Self::Abs64 | Self::Rel64 | Self::Relative64) { 8 } else { 4 }
    }

    /// Whether its value is the symbol's distance from the field.
    pub fn is_distance(self) -> bool {
        matches!(self, Self::Rel32 | Self::Rel64 | Self::Rel32Lo | Self::Rel32Hi)
    }

    /// Stores its part of `value` in the field at `offset`.
    pub fn fill(self, data: &mut [u8], offset: u64, value: u64) {
        let part = if matches!(self, Self::Abs32Hi | Self::Rel32Hi | Self::GotPcRel32Hi) { value >> 32 } else { value };
        data[offset as usize..][..self.bytes()].copy_from_slice(&part.to_le_bytes()[..self.bytes()]);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    /// Indexes [`Object::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    pub header: Header,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
}

impl<'a> Object<'a> {
    pub fn add_section(&mut self, section: Section<'a>) -> usize {
        self.sections.push(section);
        self.sections.len() - 1
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }
}
