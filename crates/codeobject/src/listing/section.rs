//! Cuts a section into chunks at its symbols, and writes those.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavec_elf::{FileRelocation, FileSection, SectionKind, Symbol, SymbolKind};

use super::Listing;
use super::names::{quoted, write_linkage};
use crate::{Descriptor, KernelHeader};

/// A kernel's code starts at a multiple of two to this power.
const KERNEL_ALIGN_LOG2: u32 = 8;

#[derive(Default)]
pub(crate) struct Contents<'a> {
    /// By rising offset.
    pub symbols: Vec<(u64, &'a Symbol<'a>)>,
    pub relocations: BTreeMap<u64, &'a FileRelocation<'a>>,
}

/// Some bytes of a section, with no symbol among them.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'a> {
    pub bytes: &'a [u8],
    /// Of the first byte, within the section and in memory.
    pub offset: u64,
    pub address: u64,
    pub relocations: &'a BTreeMap<u64, &'a FileRelocation<'a>>,
}

impl<'a> Chunk<'a> {
    /// Cuts off the first `count` bytes, or all if there are fewer.
    pub fn take(&mut self, count: u64) -> Chunk<'a> {
        let count = count.min(self.bytes.len() as u64);
        let (first, rest) = self.bytes.split_at(count as usize);
        let taken = Chunk { bytes: first, ..*self };
        (self.bytes, self.offset, self.address) = (rest, self.offset + count, self.address.wrapping_add(count));
        taken
    }

    pub fn first_relocation(&self) -> Option<&'a FileRelocation<'a>> {
        let mut within = self.relocations.range(self.offset..self.offset + self.bytes.len() as u64);
        within.next().map(|(_, &relocation)| relocation)
    }
}

impl Listing<'_> {
    pub(crate) fn section(&mut self, section: &FileSection, contents: &Contents) {
        let flags = match section.kind {
            SectionKind::Code => "\"ax\",@progbits",
            SectionKind::ReadOnly | SectionKind::Note => "\"a\",@progbits",
            SectionKind::Writable if section.name.starts_with(".init_array") => "\"aw\",@init_array",
            SectionKind::Writable if section.name.starts_with(".fini_array") => "\"aw\",@fini_array",
            SectionKind::Writable => "\"aw\",@progbits",
            SectionKind::Zeroed => "\"aw\",@nobits",
            SectionKind::Unloaded => "\"\",@progbits",
        };
        _ = writeln!(self.out, "\n\t.section {},{flags}\n\t.p2align {}", quoted(section.name), section.align.ilog2());
        let relocations = &contents.relocations;
        let mut rest = Chunk { bytes: section.data, offset: 0, address: section.address, relocations };
        let (mut at, mut owner) = (0, None);
        for &(offset, symbol) in &contents.symbols {
            self.chunk(section.kind, rest.take(offset - at), offset - at, owner);
            (at, owner) = (offset, Some(symbol));
            if self.descriptor_of(symbol).is_none() {
                self.symbol(symbol, offset);
            }
        }
        self.chunk(section.kind, rest, section.size.saturating_sub(at), owner);
    }

    /// The kernel whose descriptor a symbol names, if directives can stand for that.
    fn descriptor_of<'s>(&self, symbol: &'s Symbol) -> Option<&'s str> {
        let name = symbol.name.strip_suffix(".kd")?;
        let kernel = self.kernels.get(name)?;
        (kernel.place == symbol.place && self.can_describe(kernel)).then_some(name)
    }

    fn symbol(&mut self, symbol: &Symbol, offset: u64) {
        let name = quoted(&symbol.name);
        self.out.push('\n');
        write_linkage(&mut self.out, symbol);
        let is_kernel = symbol.kind == SymbolKind::HeadedKernel || self.kernels.contains_key(&*symbol.name);
        if is_kernel && offset.trailing_zeros() >= KERNEL_ALIGN_LOG2 {
            _ = writeln!(self.out, "\t.p2align {KERNEL_ALIGN_LOG2}");
        }
        _ = match symbol.kind {
            SymbolKind::Function => writeln!(self.out, "\t.type {name},@function"),
            SymbolKind::Object => writeln!(self.out, "\t.type {name},@object"),
            SymbolKind::HeadedKernel => writeln!(self.out, "\t.amdgpu_hsa_kernel {name}"),
            SymbolKind::Plain | SymbolKind::Section => Ok(()),
        };
        if symbol.size > 0 {
            _ = writeln!(self.out, "\t.size {name}, {}", symbol.size);
        }
        _ = writeln!(self.out, "{name}:");
    }

    /// The `size` bytes from `owner` up to the next symbol.
    fn chunk(&mut self, kind: SectionKind, mut chunk: Chunk, size: u64, owner: Option<&Symbol>) {
        if kind == SectionKind::Zeroed {
            return self.zeroes(size);
        }
        if let Some(name) = owner.and_then(|symbol| self.descriptor_of(symbol)) {
            chunk.take(Descriptor::BYTES as u64);
            self.descriptor(name);
        }
        if kind != SectionKind::Code {
            return self.data(chunk);
        }
        let mut wave_size = self.target.wave_size();
        if let Some(symbol) = owner {
            let mut body = chunk.take(if symbol.size == 0 { u64::MAX } else { symbol.size });
            if let Some(kernel) = self.kernels.get(&*symbol.name) {
                wave_size = kernel.descriptor.wave_size();
            }
            if symbol.kind == SymbolKind::HeadedKernel {
                let header = body.take(KernelHeader::BYTES as u64);
                wave_size = header
                    .bytes
                    .try_into()
                    .map_or(wave_size, |bytes| KernelHeader::from_bytes(bytes).descriptor.wave_size());
                self.out.push_str("\t; amd_kernel_code_t\n");
                self.data(header);
            }
            if symbol.kind == SymbolKind::Object { self.data(body) } else { self.code(body, wave_size) }
        }
        // Padding, or the local functions of a stripped object.
        self.code(chunk, wave_size);
    }
}
