//! Code objects as assembly text, in the syntax of `llvm-mc`.
//!
//! The text is made from an object's bytes alone, so `wavec compile -S` shows exactly what `-c` writes, and
//! `wavec dis` shows any compiler's output the same way.

mod code;
mod data;
mod descriptor;
mod metadata;
mod names;
mod section;

use std::collections::BTreeMap;
use std::fmt::Write;

use wavec_base::{Error, Result};
use wavec_elf::{File, FileSection, Header, Place, SectionKind, SymbolKind};
use wavec_isa::{Feature, Target};

use crate::{NOTE_KIND, NOTE_OWNER};
use descriptor::Kernel;
use names::{Addresses, quoted};

/// Names may be shared, so a small file could ask for any amount of text. Real ones stay far below this.
const MAX_NAME_BYTES_PER_BYTE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `llvm-mc` turns it back into the same bytes. What it could not is written as numbers.
    Source,
    /// For reading: with addresses and encodings, and without debug information.
    Annotated,
}

struct Listing<'a> {
    file: &'a File<'a>,
    style: Style,
    /// With the wave size of functions that have no descriptor.
    target: Target,
    /// By the kernel's name.
    kernels: BTreeMap<&'a str, Kernel>,
    addresses: Addresses<'a>,
    /// Starts no symbol's name.
    label_prefix: String,
    labels: usize,
    out: String,
}

/// `wave_size` is for functions without a descriptor. By default it is the first kernel's.
pub fn listing(object: &[u8], style: Style, wave_size: Option<u32>) -> Result<String> {
    let file = File::parse(object)?;
    let named = file.symbols.iter().chain(file.relocations.iter().filter_map(|each| each.symbol.as_ref()));
    let names = named.map(|symbol| symbol.name.len()).chain(file.sections.iter().map(|section| section.name.len()));
    if names.sum::<usize>() / MAX_NAME_BYTES_PER_BYTE > object.len() {
        return Err(Error::new("damaged ELF file: its names are out of proportion to its size"));
    }
    let note = file.notes.iter().find(|note| note.owner == NOTE_OWNER.as_bytes() && note.kind == NOTE_KIND);
    let metadata = note.map(|note| metadata::parse(note.body)).transpose()?;
    let kernels = descriptor::kernels(&file, metadata.as_ref());

    let mut target = Target::from_e_flags(file.header.flags)?;
    let of_kernels = if target.has(Feature::Wave32) { kernels.values().next() } else { None };
    if let Some(wave_size) = wave_size.or(of_kernels.map(|kernel| kernel.descriptor.wave_size())) {
        target = target.with_wave_size(wave_size)?;
    }
    let is_free = |prefix: &String| !file.symbols.iter().any(|symbol| symbol.name.starts_with(prefix.as_str()));
    let label_prefix = [".L", ".Llabel", ".Lwavec.label"].map(String::from).into_iter().find(is_free);
    let label_prefix = label_prefix.ok_or_else(|| Error::new("symbols take the names of the listing's labels"))?;
    let addresses = Addresses::new(&file);
    let mut listing =
        Listing { file: &file, style, target, kernels, addresses, label_prefix, labels: 0, out: String::new() };

    listing.preamble();
    listing.sections();
    if let Some(metadata) = &metadata {
        _ = write!(listing.out, "\n\t.amdgpu_metadata\n{}\t.end_amdgpu_metadata\n", metadata::yaml(metadata));
    }
    Ok(listing.out)
}

impl Listing<'_> {
    fn code_object_version(&self) -> Option<u32> {
        (self.file.header.os_abi == Header::OS_HSA).then_some(u32::from(self.file.header.abi_version) + 2)
    }

    fn preamble(&mut self) {
        let target = self.target;
        let triple = match self.file.header.os_abi {
            Header::OS_HSA => "amdgcn-amd-amdhsa",
            Header::OS_MESA => "amdgcn-mesa-mesa3d",
            _ => "amdgcn-unknown-unknown",
        };
        let wave64 = (target.has(Feature::Wave32) && target.wave_size() == 64).then(|| "+wavefrontsize64".to_owned());
        let id = target.to_string();
        let settings = id.split(':').skip(1).map(|part| [&part[part.len() - 1..], &part[..part.len() - 1]].concat());
        let features = wave64.into_iter().chain(settings).collect::<Vec<_>>().join(",");
        let mattr = if features.is_empty() { "" } else { " -mattr=" };
        _ = writeln!(self.out, "; llvm-mc -triple={triple} -mcpu={}{mattr}{features}", target.name());
        if let Some(version) = self.code_object_version() {
            _ = writeln!(self.out, "\t.amdgcn_target \"{triple}--{target}\"\n\t.amdhsa_code_object_version {version}");
        }
        for symbol in self.file.symbols.iter().filter(|symbol| !symbol.name.is_empty()) {
            let name = quoted(&symbol.name);
            match symbol.place {
                Place::Undefined => names::write_linkage(&mut self.out, symbol),
                Place::Lds(align) => {
                    names::write_linkage(&mut self.out, symbol);
                    _ = writeln!(self.out, "\t.amdgpu_lds {name}, {}, {align}", symbol.size);
                }
                Place::Absolute(_) | Place::In(..) => {}
            }
        }
    }

    fn sections(&mut self) {
        let file = self.file;
        let mut contents: Vec<_> = file.sections.iter().map(|_| section::Contents::default()).collect();
        for symbol in file.symbols.iter().filter(|each| each.kind != SymbolKind::Section && !each.name.is_empty()) {
            if let Place::In(section, offset) = symbol.place
                && offset <= file.sections[section].size
            {
                contents[section].symbols.push((offset, symbol));
            }
        }
        for each in file.relocations.iter() {
            _ = contents[each.section].relocations.insert(each.offset, each);
        }
        let mut shown: Vec<_> = file.sections.iter().zip(contents).filter(|(each, _)| self.shows(each)).collect();
        shown.sort_by_key(|(section, _)| section.kind != SectionKind::Code);
        for (section, mut contents) in shown {
            contents.symbols.sort_by_key(|&(offset, _)| offset);
            self.section(section, &contents);
        }
    }

    /// An assembler and a linker make their own tables.
    fn shows(&self, section: &FileSection) -> bool {
        const TABLES: [&str; 7] = [".dynsym", ".dynstr", ".dynamic", ".hash", ".gnu.hash", ".relro_padding", ".got"];
        let name = section.name;
        match section.kind {
            SectionKind::Note => false,
            SectionKind::Unloaded => {
                name == ".AMDGPU.config" || self.style == Style::Source && name.starts_with(".debug")
            }
            _ => !TABLES.contains(&name) && !name.starts_with(".rela."),
        }
    }
}
