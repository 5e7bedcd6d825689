//! The layout of the kernarg segment.
//!
//! Each argument lies whole at the next multiple of its alignment, and the OS's base is added afterwards.

use std::borrow::Cow;

use wavec_base::{Error, Result};
use wavec_ir::{Attributes, Layout, OpenClArgument, Os, Param, ParamFlags, Signature, Space};

use crate::hidden::HiddenNeeds;
use crate::platform::attribute_numbers;
use crate::{Hidden, Platform};

/// With no OS, nine dwords open the segment: group counts, global sizes and local sizes.
pub(crate) const HEADER_BYTES: u32 = 36;
const MESA_HIDDEN_BYTES: u32 = 16;
/// Far above what any runtime takes, and low enough that offsets never overflow.
const MAX_BYTES: u64 = 1 << 24;
/// With the header and the hidden block.
pub const MAX_KERNARG_BYTES: u32 = 4 * MAX_BYTES as u32;

/// The metadata's value kinds.
pub struct ArgumentKind;

impl ArgumentKind {
    pub const VALUE: &str = "by_value";
    pub const BUFFER: &str = "global_buffer";
    pub const LDS_POINTER: &str = "dynamic_shared_pointer";
    pub const IMAGE: &str = "image";
    pub const SAMPLER: &str = "sampler";
    pub const QUEUE: &str = "queue";
    pub const PIPE: &str = "pipe";
}

#[rustfmt::skip]
const IMAGE_TYPES: [&str; 12] = [
    "image1d_t", "image1d_array_t", "image1d_buffer_t", "image3d_t",
    "image2d_t", "image2d_depth_t", "image2d_msaa_t", "image2d_msaa_depth_t",
    "image2d_array_t", "image2d_array_depth_t", "image2d_array_msaa_t", "image2d_array_msaa_depth_t",
];

/// An argument as the metadata describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    pub name: Option<String>,
    pub offset: u32,
    pub size: u32,
    pub kind: Cow<'static, str>,
    pub address_space: Option<Cow<'static, str>>,
    pub pointee_align: Option<u32>,
    pub actual_access: Option<Cow<'static, str>>,
    /// What `clGetKernelArgInfo` answers.
    pub opencl: Option<Box<OpenClArgument>>,
}

impl Argument {
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Kernargs {
    /// Of each parameter, from the start of the segment.
    pub offsets: Vec<u32>,
    /// Where `llvm.amdgcn.implicitarg.ptr` points, whether or not the segment has a hidden block.
    pub hidden_offset: u32,
    /// 0 if there is no hidden block.
    pub hidden_bytes: u32,
    pub size: u32,
    pub align: u32,
    /// What the metadata lists: the explicit arguments, then the hidden ones.
    pub arguments: Vec<Argument>,
}

impl Kernargs {
    /// The layout with no hidden block.
    pub fn new(platform: Platform, signature: &Signature, attributes: &Attributes) -> Result<Kernargs> {
        let base = if platform.os == Os::None { HEADER_BYTES } else { 0 };
        let hidden_align = if platform.os == Os::Hsa { 8 } else { 4 };
        let mut kernargs = Kernargs { align: 4, ..Kernargs::default() };
        let (mut end, mut explicit_end) = (0u64, 0u64);
        for (index, param) in signature.params.iter().enumerate() {
            let Layout { bytes, align } = layout_in_segment(platform, signature, param);
            let hidden = param.flags.contains(ParamFlags::HIDDEN);
            let start = if hidden { end.max(explicit_end.next_multiple_of(hidden_align)) } else { end };
            let at = start.next_multiple_of(align.max(1).into());
            end = at + u64::from(bytes);
            if end > MAX_BYTES {
                return Err(Error::new(format!("the kernel's arguments take more than {MAX_BYTES} bytes")));
            }
            kernargs.offsets.push(base + at as u32);
            if !hidden {
                explicit_end = end;
                kernargs.align = kernargs.align.max(align);
                let opencl = attributes.opencl.as_ref().and_then(|kernel| kernel.arguments.get(index));
                kernargs.arguments.push(describe(signature, param, opencl, base + at as u32, bytes));
            }
        }
        kernargs.hidden_offset = base + explicit_end.next_multiple_of(hidden_align) as u32;
        kernargs.size = base + explicit_end.next_multiple_of(4) as u32;
        Ok(kernargs)
    }

    /// The dwords that Mesa's runtimes fill in, though no metadata lists them: their kinds and offsets.
    pub fn unlisted(&self, os: Os) -> impl Iterator<Item = (String, u32)> {
        let axes = |name: &'static str| ["x", "y", "z"].map(|axis| format!("hidden_{name}_{axis}"));
        let header = ["block_count", "global_size", "group_size"].into_iter().flat_map(axes).zip((0..).step_by(4));
        let trailer = ["hidden_grid_dims".to_owned()].into_iter().chain(axes("global_offset"));
        let has_trailer = os != Os::Hsa && self.hidden_bytes >= MESA_HIDDEN_BYTES;
        let mut dwords = Vec::new();
        if os == Os::None {
            dwords.extend(header);
        }
        if has_trailer {
            dwords.extend(trailer.zip((self.hidden_offset..).step_by(4)));
        }
        dwords.into_iter()
    }

    pub(crate) fn add_hidden_block(
        &mut self,
        platform: Platform,
        attributes: &Attributes,
        needs: HiddenNeeds,
    ) -> Result<()> {
        let [asked] = attribute_numbers(attributes, "amdgpu-implicitarg-num-bytes")?;
        self.hidden_bytes = match platform.os {
            Os::Mesa => MESA_HIDDEN_BYTES,
            Os::Hsa | Os::None => asked.unwrap_or(Hidden::block_bytes(platform.version)).min(MAX_BYTES as u32),
        };
        if self.hidden_bytes == 0 {
            return Ok(());
        }
        self.size = (self.hidden_offset + self.hidden_bytes).next_multiple_of(4);
        if platform.os != Os::Hsa {
            return Ok(());
        }
        self.align = self.align.max(8);
        let listed = Hidden::listed(platform.version, needs);
        for (offset, hidden) in listed.into_iter().filter(|(offset, hidden)| offset + hidden.bytes <= self.hidden_bytes)
        {
            let offset = self.hidden_offset + offset;
            self.arguments.push(Argument {
                offset,
                size: hidden.bytes,
                kind: hidden.name.into(),
                ..Argument::default()
            });
        }
        Ok(())
    }
}

fn layout_in_segment(platform: Platform, signature: &Signature, param: &Param) -> Layout {
    if let Some(pointee) = param.pointee
        && param.flags.contains(ParamFlags::BY_REF)
    {
        return Layout { align: param.align.unwrap_or(pointee.align), ..pointee };
    }
    let widens = platform.clover
        && platform.os != Os::Hsa
        && param.flags.intersects(ParamFlags::SIGN_EXT | ParamFlags::ZERO_EXT)
        && only_type(signature, param).is_some_and(|ty| ty.bits() < 32);
    if widens { Layout { bytes: 4, ..param.layout } } else { param.layout }
}

/// The type of a parameter that is a scalar or a vector.
pub(crate) fn only_type(signature: &Signature, param: &Param) -> Option<wavec_ir::Type> {
    let simple = !param.flags.intersects(ParamFlags::AGGREGATE | ParamFlags::BY_REF) && param.parts.len() == 1;
    simple.then(|| signature.parts[param.parts.start as usize].ty)
}

/// The kind of an argument that is one of OpenCL's objects. In the IR, each is just a pointer.
fn object_kind(argument: &OpenClArgument) -> Option<&'static str> {
    match argument.base_type.as_deref().unwrap_or_default() {
        _ if argument.has_qualifier("pipe") => Some(ArgumentKind::PIPE),
        "sampler_t" => Some(ArgumentKind::SAMPLER),
        "queue_t" => Some(ArgumentKind::QUEUE),
        name => IMAGE_TYPES.contains(&name).then_some(ArgumentKind::IMAGE),
    }
}

/// As the metadata spells it.
fn space_name(space: Space) -> Option<&'static str> {
    match space {
        Space::FLAT => Some("generic"),
        Space::GLOBAL => Some("global"),
        Space::REGION => Some("region"),
        Space::LOCAL => Some("local"),
        Space::CONSTANT => Some("constant"),
        Space::PRIVATE => Some("private"),
        _ => None,
    }
}

fn describe(signature: &Signature, param: &Param, opencl: Option<&OpenClArgument>, offset: u32, size: u32) -> Argument {
    let by_ref = param.flags.contains(ParamFlags::BY_REF);
    let ty = if by_ref { param.pointee_type } else { only_type(signature, param) };
    let space = ty.filter(|ty| !ty.is_vector()).and_then(|ty| ty.space());
    let kind = match space {
        None | Some(Space::BUFFER_POINTER) => ArgumentKind::VALUE,
        Some(Space::LOCAL) => ArgumentKind::LDS_POINTER,
        Some(_) => ArgumentKind::BUFFER,
    };
    let object = opencl.and_then(object_kind);
    let name = opencl.and_then(|argument| argument.name.as_ref()).unwrap_or(&param.name);
    let accesses = [(ParamFlags::READ_ONLY, "read_only"), (ParamFlags::WRITE_ONLY, "write_only")];
    let access = accesses
        .into_iter()
        .find(|&(flag, _)| (by_ref || space.is_some()) && param.flags.contains(ParamFlags::NO_ALIAS | flag));
    Argument {
        name: (!name.is_empty()).then(|| name.clone()),
        offset,
        size,
        kind: object.unwrap_or(kind).into(),
        address_space: if object.is_none() { space.and_then(space_name).map(Cow::from) } else { None },
        pointee_align: (space == Some(Space::LOCAL)).then(|| param.align.unwrap_or(1)),
        actual_access: access.map(|(_, name)| name.into()),
        opencl: opencl.cloned().map(Box::new),
    }
}
