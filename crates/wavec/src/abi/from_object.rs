//! Describes a code object from its metadata, descriptors and symbols, whoever compiled it.

use rustc_hash::FxHashMap;
use wavec_abi::{InputPlaces, Place, Platform};
use wavec_base::{Pos, Result, bail};
use wavec_codeobject::{Descriptor, KernelHeader, KernelMetadata, NOTE_KIND, NOTE_OWNER, config_lists};
use wavec_elf::{self as elf, File, Header, SymbolKind};
use wavec_ir::{Attributes, Os};
use wavec_isa::{Feature, Reg, Target};

use super::{Argument, Description, Function, Input, Kernel, Limit, Resources};
use crate::Error;

impl Description {
    /// Reads a shared or relocatable object.
    pub fn of_code_object(bytes: &[u8]) -> Result<Description, Error> {
        read(bytes).map_err(Error::input)
    }
}

fn read(bytes: &[u8]) -> Result<Description> {
    let file = File::parse(bytes)?;
    // Before code object v4, and outside HSA, the flags cannot tell a setting that is on from one that is left open.
    let has_settings = file.header.os_abi == Header::OS_HSA && file.header.abi_version >= 2;
    let target = Target::from_e_flags(if has_settings { file.header.flags } else { file.header.flags & 0xff })?;
    let os = match file.header.os_abi {
        Header::OS_HSA if file.header.abi_version == 0 => bail!(Pos::NONE, "code object version 2 is not supported"),
        Header::OS_HSA => Os::Hsa,
        Header::OS_MESA => Os::Mesa,
        Header::OS_NONE => Os::None,
        other => bail!(Pos::NONE, "the code is for an unsupported system (OSABI {other})"),
    };
    let (mut kernels, mut functions) = (Vec::new(), Vec::new());
    let symbols: FxHashMap<&str, &elf::Symbol> = file.symbols.iter().map(|symbol| (&*symbol.name, symbol)).collect();
    for note in file.notes.iter().filter(|note| (note.owner, note.kind) == (NOTE_OWNER.as_bytes(), NOTE_KIND)) {
        for metadata in KernelMetadata::read_all(note.body)? {
            let found =
                symbols.get(&*metadata.symbol).and_then(|symbol| file.bytes_at(symbol, Descriptor::BYTES as u64));
            let Some(descriptor) = found.and_then(|bytes| bytes.try_into().ok()).map(Descriptor::from_bytes) else {
                bail!(Pos::NONE, "the kernel '{}' has no descriptor", metadata.name);
            };
            let code_bytes = symbols.get(&*metadata.name).map_or(0, |symbol| symbol.size);
            kernels.push(kernel(target, &metadata, &descriptor, code_bytes)?);
        }
    }

    let is_code = |symbol: &&elf::Symbol| matches!(symbol.kind, SymbolKind::Function | SymbolKind::HeadedKernel);
    let place =
        |symbol: &elf::Symbol| if let elf::Place::In(section, at) = symbol.place { Some((section, at)) } else { None };
    let mut code: Vec<_> =
        file.symbols.iter().filter(is_code).filter_map(|symbol| Some((place(symbol)?, symbol))).collect();
    code.sort_by_key(|&(place, _)| place);
    let config = file.sections.iter().find(|section| section.name == ".AMDGPU.config");
    let mut lists = config_lists(config.map_or(&[], |section| section.data)).into_iter();
    for aliases in code.chunk_by(|left, right| left.0 == right.0) {
        let (symbol, config) = (aliases[0].1, lists.next().unwrap_or_default());
        if symbol.kind == SymbolKind::HeadedKernel {
            kernels.push(headed_kernel(&file, target, symbol)?);
        } else if !symbols.contains_key(&*format!("{}.kd", symbol.name)) {
            functions.push(Function { name: symbol.name.to_string(), config, ..Function::default() });
        }
    }
    Ok(Description { triple: Platform::triple_of(os).to_owned(), target: target.to_string(), kernels, functions })
}

fn headed_kernel(file: &File, target: Target, symbol: &elf::Symbol) -> Result<Kernel> {
    let Some(header) = file.bytes_at(symbol, KernelHeader::BYTES as u64).and_then(|bytes| bytes.try_into().ok()) else {
        bail!(Pos::NONE, "the header of the kernel '{}' is cut off", symbol.name);
    };
    let KernelHeader { descriptor, sgpr_count, vgpr_count, kernarg_align, .. } = KernelHeader::from_bytes(header);
    let metadata = KernelMetadata {
        name: symbol.name.to_string(),
        kernarg_size: descriptor.kernarg_bytes,
        kernarg_align,
        sgpr_count,
        vgpr_count,
        max_workgroup_size: Attributes::MAX_WORKGROUP_SIZE,
        ..KernelMetadata::default()
    };
    kernel(target, &metadata, &descriptor, symbol.size.saturating_sub(KernelHeader::BYTES as u64))
}

pub(super) fn kernel(
    target: Target,
    metadata: &KernelMetadata,
    descriptor: &Descriptor,
    code_bytes: u64,
) -> Result<Kernel> {
    let mut target = target.with_wave_size(descriptor.wave_size())?;
    target.cu_mode = target.has(Feature::WorkgroupProcessors) && !descriptor.spans_workgroup_processor();
    let is_within = |offset: u32, size: u32| offset.checked_add(size).is_some_and(|end| end <= metadata.kernarg_size);
    if metadata.kernarg_size > wavec_abi::MAX_KERNARG_BYTES
        || !metadata.arguments.iter().all(|it| is_within(it.offset, it.size))
    {
        bail!(Pos::NONE, "damaged metadata: the arguments of '{}' do not fit a kernarg segment", metadata.name);
    }
    let argument = |each: &wavec_abi::Argument| Argument {
        name: each.name.clone(),
        offset: each.offset,
        size: each.size,
        kind: each.kind.to_string(),
        address_space: each.address_space.as_deref().map(str::to_owned),
        pointee_align: each.pointee_align,
        ir_type: None,
    };

    let enabled = descriptor.inputs();
    let mut places: Vec<(String, Place)> = named(&enabled.places(target)).collect();
    if enabled.preloaded != 0 {
        let (first, place) = (descriptor.preload_offset(), Reg::sgpr(enabled.first_preloaded() as u16));
        let name = format!("kernarg bytes {first} to {}", first + 4 * enabled.preloaded - 1);
        places.insert(
            places.partition_point(|(_, each)| each.reg < place),
            (name, Place::whole(place, enabled.preloaded as u8)),
        );
    }
    let size = metadata
        .required_size
        .map_or(metadata.max_workgroup_size, |size| size.into_iter().fold(1, u32::saturating_mul));
    Ok(Kernel {
        name: metadata.name.clone(),
        kernarg_size: metadata.kernarg_size,
        kernarg_align: metadata.kernarg_align,
        arguments: metadata.arguments.iter().map(argument).collect(),
        inputs: inputs(places),
        max_workgroup_size: metadata.max_workgroup_size,
        required_workgroup_size: metadata.required_size,
        resources: Resources {
            sgprs: metadata.sgpr_count,
            vgprs: metadata.vgpr_count,
            agprs: metadata.agpr_count.unwrap_or(0),
            spilled_sgprs: metadata.spilled_sgprs,
            spilled_vgprs: metadata.spilled_vgprs,
            lds_bytes: descriptor.lds_bytes,
            scratch_bytes: descriptor.scratch_bytes,
            dynamic_stack: descriptor.has_dynamic_stack(),
            ..Resources::none(target, code_bytes)
        }
        .with_occupancy(target, size),
    })
}

pub(super) fn named(places: &InputPlaces) -> impl Iterator<Item = (String, Place)> {
    places.iter().map(|(special, place)| (special.name().to_owned(), place))
}

pub(super) fn inputs(places: impl IntoIterator<Item = (String, Place)>) -> Vec<Input> {
    places.into_iter().map(|(name, place)| Input { name, place: place.to_string() }).collect()
}

impl Resources {
    pub(super) fn none(target: Target, code_bytes: u64) -> Resources {
        Resources {
            wave_size: target.wave_size(),
            sgprs: 0,
            vgprs: 0,
            agprs: 0,
            spilled_sgprs: 0,
            spilled_vgprs: 0,
            lds_bytes: 0,
            scratch_bytes: 0,
            dynamic_stack: false,
            code_bytes,
            occupancy: target.max_waves(),
            max_occupancy: target.max_waves(),
            limited_by: Limit::Hardware,
        }
    }

    pub(super) fn with_occupancy(self, target: Target, workgroup_size: u32) -> Resources {
        let (vgprs, workgroup_size) =
            (self.vgprs.min(target.addressable_vgprs()), workgroup_size.min(Attributes::MAX_WORKGROUP_SIZE));
        let found =
            target.occupancy(wavec_isa::Usage { vgprs, sgprs: self.sgprs, lds_bytes: self.lds_bytes, workgroup_size });
        let limited_by = match found.limit {
            wavec_isa::Limit::Hardware => Limit::Hardware,
            wavec_isa::Limit::Vgprs => Limit::Vgprs,
            wavec_isa::Limit::Sgprs => Limit::Sgprs,
            wavec_isa::Limit::Lds => Limit::Lds,
            wavec_isa::Limit::WorkgroupSize => Limit::WorkgroupSize,
        };
        Resources { occupancy: found.waves, limited_by, ..self }
    }
}
