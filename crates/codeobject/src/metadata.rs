//! The metadata note of an HSA code object: written as MessagePack, and read back.

use std::borrow::Cow;

use rmp::encode::{self, ByteBuf};
use rmpv::ValueRef as Node;
use wavec_abi::{Argument, FunctionAbi, Kernargs, Platform, Usage, attribute_numbers};
use wavec_base::{Error, Result};
use wavec_ir::{Module, Symbol};
use wavec_isa::{Feature, Target};

use crate::Descriptor;

pub const NOTE_OWNER: &str = "AMDGPU";
pub const NOTE_KIND: u32 = 32;
/// The format nests five deep, and the decoder counts each level more than once.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelMetadata {
    pub name: String,
    /// The descriptor's.
    pub symbol: String,
    /// `init` or `fini`, for a kernel that the runtime launches when it loads or unloads the object.
    pub kind: Option<&'static str>,
    pub arguments: Vec<Argument>,
    pub kernarg_size: u32,
    pub kernarg_align: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub wave_size: u32,
    pub sgpr_count: u32,
    pub vgpr_count: u32,
    pub agpr_count: Option<u32>,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    pub max_workgroup_size: u32,
    pub required_size: Option<[u32; 3]>,
    pub max_workgroups: [Option<u32>; 3],
    pub uniform_workgroups: bool,
    pub dynamic_stack: Option<bool>,
    pub workgroup_processor_mode: Option<bool>,
    pub opencl_version: Option<[u32; 2]>,
    pub size_hint: Option<[u32; 3]>,
    pub type_hint: Option<String>,
    /// The name of an enqueued kernel's handle.
    pub enqueue_symbol: Option<String>,
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Number(u32),
    Flag(bool),
    Text(&'a str),
    Numbers(&'a [u32]),
    /// How many items it has, and what writes the one at an index.
    List(usize, &'a dyn Fn(&mut ByteBuf, usize)),
}

impl Item<'_> {
    fn write(self, out: &mut ByteBuf) {
        match self {
            Item::Number(number) => _ = encode::write_uint(out, number.into()),
            Item::Flag(flag) => _ = encode::write_bool(out, flag),
            Item::Text(text) => _ = encode::write_str(out, text),
            Item::Numbers(numbers) => {
                Item::List(numbers.len(), &|out, index| Item::Number(numbers[index]).write(out)).write(out)
            }
            Item::List(count, write_item) => {
                let Ok(_) = encode::write_array_len(out, count as u32);
                for index in 0..count {
                    write_item(out, index);
                }
            }
        }
    }
}

type Entry<'a> = (&'static str, Option<Item<'a>>);

fn number<'a>(key: &'static str, value: impl Into<Option<u32>>) -> Entry<'a> {
    (key, value.into().map(Item::Number))
}

fn text<'a>(key: &'static str, value: impl Into<Option<&'a str>>) -> Entry<'a> {
    (key, value.into().map(Item::Text))
}

fn list<'a, const N: usize>(key: &'static str, value: &'a Option<[u32; N]>) -> Entry<'a> {
    (key, value.as_ref().map(|numbers| Item::Numbers(numbers)))
}

/// Keys are given in sorted order, as an assembler writes them.
fn write_map(out: &mut ByteBuf, entries: &[Entry]) {
    let present = || entries.iter().filter_map(|&(key, field)| Some((key, field?)));
    let Ok(_) = encode::write_map_len(out, present().count() as u32);
    for (key, field) in present() {
        let Ok(()) = encode::write_str(out, key);
        field.write(out);
    }
}

impl KernelMetadata {
    pub fn new(
        platform: Platform,
        module: &Module,
        symbol: Symbol,
        function: &FunctionAbi,
        kernargs: &Kernargs,
        usage: &Usage,
        descriptor: &Descriptor,
    ) -> Result<KernelMetadata> {
        let data = &module.symbols[symbol];
        let (name, attributes) = (&data.name, &data.function().expect("a kernel is a function").attributes);
        let opencl = attributes.opencl.as_deref();
        let (target, from_v5) = (function.target, platform.version > 4);
        let limited = |count: Option<u32>| count.filter(|&count| count != 0 && count != u32::MAX);
        Ok(KernelMetadata {
            name: name.to_owned(),
            symbol: format!("{name}.kd"),
            kind: [("device-init", "init"), ("device-fini", "fini")]
                .into_iter()
                .find_map(|(key, kind)| attributes.get(key).and(Some(kind))),
            arguments: kernargs.arguments.clone(),
            kernarg_size: kernargs.size,
            kernarg_align: kernargs.align,
            lds_bytes: descriptor.lds_bytes,
            scratch_bytes: descriptor.scratch_bytes,
            wave_size: target.wave_size(),
            sgpr_count: usage.sgpr_count(target),
            vgpr_count: usage.vgpr_count(),
            agpr_count: target.has(Feature::Agprs).then_some(usage.agprs),
            spilled_sgprs: usage.spilled_sgprs,
            spilled_vgprs: usage.spilled_vgprs,
            max_workgroup_size: function.max_workgroup_size,
            required_size: attributes.required_size,
            max_workgroups: attribute_numbers(attributes, "amdgpu-max-num-workgroups")?.map(limited),
            uniform_workgroups: from_v5 && attributes.get("uniform-work-group-size").is_some_and(|it| it != "false"),
            dynamic_stack: from_v5.then(|| descriptor.has_dynamic_stack()),
            workgroup_processor_mode: (from_v5 && target.has(Feature::WorkgroupProcessors))
                .then(|| descriptor.spans_workgroup_processor()),
            opencl_version: module.opencl_version,
            size_hint: opencl.and_then(|kernel| kernel.size_hint),
            type_hint: opencl.and_then(|kernel| kernel.type_hint.clone()),
            enqueue_symbol: opencl.and_then(|kernel| Some(module.symbols[kernel.handle?].name.clone())),
        })
    }

    /// The same kernel under an alias.
    pub fn renamed(&self, name: &str) -> KernelMetadata {
        KernelMetadata { name: name.to_owned(), symbol: format!("{name}.kd"), ..self.clone() }
    }

    pub fn to_msgpack(&self) -> Vec<u8> {
        let write_argument = |out: &mut ByteBuf, index: usize| {
            let each = &self.arguments[index];
            let opencl = each.opencl.as_deref();
            let qualifier =
                |key, word| (key, opencl.is_some_and(|it| it.has_qualifier(word)).then_some(Item::Flag(true)));
            let access = opencl.and_then(|it| it.access.as_deref());
            let entries = [
                text(".access", access.filter(|word| ["read_only", "write_only", "read_write"].contains(word))),
                text(".actual_access", each.actual_access.as_deref()),
                text(".address_space", each.address_space.as_deref()),
                qualifier(".is_const", "const"),
                qualifier(".is_pipe", "pipe"),
                qualifier(".is_restrict", "restrict"),
                qualifier(".is_volatile", "volatile"),
                text(".name", each.name.as_deref()),
                number(".offset", each.offset),
                number(".pointee_align", each.pointee_align),
                number(".size", each.size),
                text(".type_name", opencl.and_then(|it| it.type_name.as_deref()).filter(|name| !name.is_empty())),
                text(".value_kind", &*each.kind),
            ];
            write_map(out, &entries);
        };
        let entries = [
            number(".agpr_count", self.agpr_count),
            (".args", Some(Item::List(self.arguments.len(), &write_argument))),
            text(".device_enqueue_symbol", self.enqueue_symbol.as_deref()),
            number(".group_segment_fixed_size", self.lds_bytes),
            number(".kernarg_segment_align", self.kernarg_align),
            number(".kernarg_segment_size", self.kernarg_size),
            text(".kind", self.kind),
            text(".language", self.opencl_version.and(Some("OpenCL C"))),
            list(".language_version", &self.opencl_version),
            number(".max_flat_workgroup_size", self.max_workgroup_size),
            number(".max_num_workgroups_x", self.max_workgroups[0]),
            number(".max_num_workgroups_y", self.max_workgroups[1]),
            number(".max_num_workgroups_z", self.max_workgroups[2]),
            text(".name", &*self.name),
            number(".private_segment_fixed_size", self.scratch_bytes),
            list(".reqd_workgroup_size", &self.required_size),
            number(".sgpr_count", self.sgpr_count),
            number(".sgpr_spill_count", self.spilled_sgprs),
            text(".symbol", &*self.symbol),
            number(".uniform_work_group_size", self.uniform_workgroups.then_some(1)),
            (".uses_dynamic_stack", self.dynamic_stack.map(Item::Flag)),
            text(".vec_type_hint", self.type_hint.as_deref()),
            number(".vgpr_count", self.vgpr_count),
            number(".vgpr_spill_count", self.spilled_vgprs),
            number(".wavefront_size", self.wave_size),
            number(".workgroup_processor_mode", self.workgroup_processor_mode.map(u32::from)),
            list(".workgroup_size_hint", &self.size_hint),
        ];
        let mut out = ByteBuf::with_capacity(512 + 64 * self.arguments.len());
        write_map(&mut out, &entries);
        out.into_vec()
    }

    /// The kernels that a note lists. Of their optional keys, it reads those that say how to launch them.
    pub fn read_all(mut note: &[u8]) -> Result<Vec<KernelMetadata>> {
        let root = rmpv::decode::value_ref::read_value_ref_with_max_depth(&mut note, MAX_DEPTH).map_err(damaged)?;
        MapNode(&root).list("amdhsa.kernels").iter().map(|kernel| KernelMetadata::read(MapNode(kernel))).collect()
    }

    fn read(kernel: MapNode) -> Result<KernelMetadata> {
        let owned = |text: &str| Cow::Owned(text.to_owned());
        let argument = |fields: MapNode| {
            Ok(Argument {
                name: fields.text(".name").ok().map(str::to_owned),
                offset: fields.number(".offset")?,
                size: fields.number(".size")?,
                kind: owned(fields.text(".value_kind")?),
                address_space: fields.text(".address_space").ok().map(owned),
                pointee_align: fields.number(".pointee_align").ok(),
                actual_access: fields.text(".actual_access").ok().map(owned),
                opencl: None,
            })
        };
        let required: Option<Vec<u32>> = kernel.list(".reqd_workgroup_size").iter().map(as_number).collect();
        Ok(KernelMetadata {
            name: kernel.text(".name")?.to_owned(),
            symbol: kernel.text(".symbol")?.to_owned(),
            arguments: kernel.list(".args").iter().map(|each| argument(MapNode(each))).collect::<Result<_>>()?,
            kernarg_size: kernel.number(".kernarg_segment_size")?,
            kernarg_align: kernel.number(".kernarg_segment_align")?,
            lds_bytes: kernel.number(".group_segment_fixed_size")?,
            scratch_bytes: kernel.number(".private_segment_fixed_size")?,
            wave_size: kernel.number(".wavefront_size")?,
            sgpr_count: kernel.number(".sgpr_count")?,
            vgpr_count: kernel.number(".vgpr_count")?,
            agpr_count: kernel.number(".agpr_count").ok(),
            spilled_sgprs: kernel.number(".sgpr_spill_count").unwrap_or(0),
            spilled_vgprs: kernel.number(".vgpr_spill_count").unwrap_or(0),
            max_workgroup_size: kernel.number(".max_flat_workgroup_size")?,
            required_size: required.and_then(|size| size.try_into().ok()).filter(|&size| size != [0; 3]),
            ..KernelMetadata::default()
        })
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("damaged metadata: {cause}"))
}

fn as_number(node: &Node) -> Option<u32> {
    node.as_u64()?.try_into().ok()
}

#[derive(Clone, Copy)]
struct MapNode<'a>(&'a Node<'a>);

impl<'a> MapNode<'a> {
    fn get(self, key: &str) -> Option<&'a Node<'a>> {
        let Node::Map(entries) = self.0 else { return None };
        entries.iter().find(|(name, _)| *name == Node::from(key)).map(|(_, value)| value)
    }

    fn list(self, key: &str) -> &'a [Node<'a>] {
        self.get(key).and_then(Node::as_array).map_or(&[], Vec::as_slice)
    }

    fn number(self, key: &str) -> Result<u32> {
        self.get(key).and_then(as_number).ok_or_else(|| damaged(format!("{key} is missing, or no 32-bit number")))
    }

    fn text(self, key: &str) -> Result<&'a str> {
        let found = self.get(key).and_then(|node| if let Node::String(text) = node { text.as_str() } else { None });
        found.ok_or_else(|| damaged(format!("{key} is missing, or no text")))
    }
}

/// The whole note. Each of `kernels` is from [`KernelMetadata::to_msgpack`].
pub(crate) fn metadata_note(
    platform: Platform,
    target: Target,
    printf: Option<&[String]>,
    kernels: &[Vec<u8>],
) -> Vec<u8> {
    let (formats, version) = (printf.unwrap_or_default(), [1, if platform.version == 4 { 1 } else { 2 }]);
    let target_id = format!("{}--{target}", platform.triple());
    let write_kernel = |out: &mut ByteBuf, index: usize| out.as_mut_vec().extend_from_slice(&kernels[index]);
    let write_format = |out: &mut ByteBuf, index: usize| Item::Text(&formats[index]).write(out);
    let entries = [
        ("amdhsa.kernels", Some(Item::List(kernels.len(), &write_kernel))),
        ("amdhsa.printf", printf.map(|formats| Item::List(formats.len(), &write_format))),
        text("amdhsa.target", &*target_id),
        ("amdhsa.version", Some(Item::Numbers(&version))),
    ];
    let mut out = ByteBuf::with_capacity(kernels.iter().map(Vec::len).sum::<usize>() + 128);
    write_map(&mut out, &entries);
    out.into_vec()
}
