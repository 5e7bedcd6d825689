//! The DWARF line table, and the one unit that points at it.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString, RelocateWriter, Relocation,
    RelocationTarget, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};
use rustc_hash::FxHashMap;
use wavec_base::{Error, Pos, Result, SourceLine};
use wavec_elf::{self as elf, Binding, Place, RelocationKind, SectionKind, SymbolKind, Visibility};

use super::{Builder, CompiledFunction};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

#[derive(Clone)]
struct DebugSection {
    data: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for DebugSection {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.data
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.data
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// DWARF ends a name at its first zero byte, and a list of names at an empty one.
fn file_name(name: &str) -> LineString {
    LineString::String(if name.is_empty() { "?".into() } else { name.replace('\0', "?").into_bytes() })
}

impl Builder<'_> {
    /// Adds nothing if no instruction has a line. `starts` are the functions' offsets in `.text`.
    pub(super) fn add_line_table(
        &mut self,
        functions: &[CompiledFunction],
        starts: &[u64],
        source_line: &mut dyn FnMut(Pos) -> Option<SourceLine>,
    ) -> Result<()> {
        let mut positions = functions.iter().flat_map(|each| &each.emitted.lines);
        let Some(first) = positions.find_map(|&(_, pos)| source_line(pos)) else { return Ok(()) };
        let text = self.section(".text", SectionKind::Code);
        let text_symbol = self.section_symbol(text);
        let address = |offset: u64| Address::Symbol { symbol: text_symbol, addend: offset as i64 };

        let mut program =
            LineProgram::new(ENCODING, LineEncoding::default(), file_name("."), None, file_name(&first.file), None);
        let mut files: FxHashMap<std::sync::Arc<str>, FileId> = FxHashMap::default();
        for (compiled, &start) in functions.iter().zip(starts) {
            let mut last = None;
            for &(offset, pos) in &compiled.emitted.lines {
                let Some(line) = source_line(pos).filter(|line| last.as_ref() != Some(line)) else { continue };
                if last.is_none() {
                    program.begin_sequence(Some(address(start)));
                }
                let folder = program.default_directory();
                let file = *files
                    .entry(line.file.clone())
                    .or_insert_with(|| program.add_file(file_name(&line.file), folder, None));
                let row = program.row();
                // The prologue counts towards the first line.
                row.address_offset = if last.is_none() { 0 } else { offset.into() };
                (row.file, row.line, row.column) = (file, line.line.into(), line.column.into());
                program.generate_row();
                last = Some(line);
            }
            if last.is_some() {
                program.end_sequence(compiled.emitted.bytes.len() as u64);
            }
        }

        let mut dwarf = DwarfUnit::new(ENCODING);
        dwarf.unit.line_program = program;
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(
            gimli::DW_AT_producer,
            AttributeValue::String(format!("wavec {}", env!("CARGO_PKG_VERSION")).into_bytes()),
        );
        root.set(gimli::DW_AT_name, AttributeValue::String(first.file.replace('\0', "?").into_bytes()));
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(address(0)));
        root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(self.object.sections[text].size()));
        let mut sections = Sections::new(DebugSection { data: EndianVec::new(LittleEndian), relocations: Vec::new() });
        dwarf.write(&mut sections).map_err(|cause| Error::new(format!("cannot write the line table: {cause}")))?;
        for id in [SectionId::DebugAbbrev, SectionId::DebugInfo, SectionId::DebugLine] {
            self.add_debug_section(id, sections.get(id).expect("gimli has the usual sections"));
        }
        Ok(())
    }

    fn add_debug_section(&mut self, id: SectionId, written: &DebugSection) {
        let index = self.section(id.name(), SectionKind::Unloaded);
        self.object.sections[index].data = written.data.slice().to_vec();
        for each in &written.relocations {
            let symbol = match each.target {
                RelocationTarget::Symbol(symbol) => symbol,
                RelocationTarget::Section(other) => {
                    let other = self.section(other.name(), SectionKind::Unloaded);
                    self.section_symbol(other)
                }
            };
            let kind = if each.size == 8 { RelocationKind::Abs64 } else { RelocationKind::Abs32 };
            let relocation = elf::Relocation { offset: each.offset as u64, kind, symbol, addend: each.addend };
            self.object.sections[index].relocations.push(relocation);
        }
    }

    fn section_symbol(&mut self, section: usize) -> usize {
        let (place, binding, visibility) = (Place::In(section, 0), Binding::Local, Visibility::Default);
        self.object.add_symbol(elf::Symbol {
            name: "".into(),
            place,
            size: 0,
            kind: SymbolKind::Section,
            binding,
            visibility,
        })
    }
}
