//! What a launcher or a caller must know of compiled code: argument layouts, input registers and resources.
//!
//! ```
//! use wavec::abi::{Description, Launch, Value};
//!
//! let ir = "define amdgpu_kernel void @fill(i8 %byte, ptr addrspace(1) %out) {
//!             store i8 %byte, ptr addrspace(1) %out
//!             ret void
//!           }";
//! let code = wavec::Compiler::new().compile(ir, &wavec::Options::new("gfx1100"))?.bytes;
//! let description = Description::of_code_object(&code)?;
//! let kernel = description.kernel("fill").unwrap();
//! assert_eq!((kernel.arguments[1].offset, kernel.kernarg_size), (8, 16));
//!
//! let address = 0x7f00_0000_1000u64.to_le_bytes();
//! let packed = kernel.pack(&Launch::new([1, 1, 1], [64, 1, 1]), &[Value::Bytes(&[42]), Value::Bytes(&address)])?;
//! assert_eq!((packed.kernargs[0], &packed.kernargs[8..]), (42, &address[..]));
//! # Ok::<(), wavec::Error>(())
//! ```

mod from_ir;
mod from_object;
mod host;
mod identifiers;
mod json;
mod pack;
mod text;

pub(crate) use from_ir::describe;
pub use host::Language;
pub use pack::{Launch, Packed, Value};

/// The kernels and functions of a module.
///
/// [`Description::of_code_object`] reads it from any compiler's output, and
/// [`Options::describe`](crate::Options::describe) makes a compilation give it. It displays as the text that
/// `wavec abi` prints.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Such as `amdgcn-amd-amdhsa`.
    pub triple: String,
    /// The target id, such as `gfx942:xnack-`.
    pub target: String,
    /// In the module's order.
    pub kernels: Vec<Kernel>,
    /// Shaders, and functions that are called. A code object says little of these.
    pub functions: Vec<Function>,
}

/// A kernel, as its launcher sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// The size of the kernarg segment in bytes, hidden arguments included.
    pub kernarg_size: u32,
    /// What the arguments ask of the segment's address. A launcher must also align it to 16.
    pub kernarg_align: u32,
    /// The explicit arguments in order, and the hidden ones. Outside HSA a code object lists none.
    pub arguments: Vec<Argument>,
    /// What the registers hold at entry.
    pub inputs: Vec<Input>,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: u32,
    /// The only workgroup size that it may have, if there is one.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// With all that it may call.
    pub resources: Resources,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// As the source has it.
    pub name: Option<String>,
    /// From the start of the kernarg segment, in bytes.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// The metadata's value kind: `by_value`, `global_buffer`, `dynamic_shared_pointer`, OpenCL's `image`, `sampler`,
    /// `queue` and `pipe`, or one that starts with `hidden_`.
    pub kind: String,
    /// Of a pointer: `generic`, `global`, `region`, `local`, `constant` or `private`.
    pub address_space: Option<String>,
    /// How far the LDS that a `dynamic_shared_pointer` points at must be aligned.
    pub pointee_align: Option<u32>,
    /// The type of a scalar or vector in LLVM's spelling, if the description is of IR.
    pub ir_type: Option<String>,
}

/// A special input, or preloaded arguments, in its registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// Such as `kernarg_segment_ptr` or `workitem_id_y`.
    pub name: String,
    /// Such as `s[0:1]` or `v0 bits 19:10`.
    pub place: String,
}

/// What code takes of the processor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// 32 or 64.
    pub wave_size: u32,
    /// VCC and the other extras included.
    pub sgprs: u32,
    /// AGPRs included.
    pub vgprs: u32,
    /// Accumulation registers, which only CDNA has.
    pub agprs: u32,
    /// Of the function itself, without its callees.
    pub spilled_sgprs: u32,
    /// Likewise.
    pub spilled_vgprs: u32,
    /// Static LDS, for each workgroup.
    pub lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// It may need more scratch than `scratch_bytes`: it recurses, calls what is unknown, or allocates at run time.
    pub dynamic_stack: bool,
    /// Of the function itself.
    pub code_bytes: u64,
    /// Waves on each SIMD, with workgroups of the largest size and no dynamic LDS.
    pub occupancy: u32,
    /// The most waves that a SIMD can hold.
    pub max_occupancy: u32,
    /// What keeps the occupancy from being higher.
    pub limited_by: Limit,
}

/// What bounds the number of waves on a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Every wave slot is in use.
    Hardware,
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// The LDS of each workgroup.
    Lds,
    /// No further whole workgroup fits.
    WorkgroupSize,
}

/// A shader, or a function that is called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// In LLVM's spelling, such as `ccc` or `amdgpu_ps`. A code object does not say, and lists no parameters.
    pub convention: Option<String>,
    /// In order.
    pub parameters: Vec<Parameter>,
    /// `None` if it returns nothing.
    pub result: Option<Parameter>,
    /// The special inputs that it may read.
    pub inputs: Vec<Input>,
    /// The size of the arguments on the stack.
    pub stack_bytes: u32,
    /// Outside HSA: pairs of a hardware register and its value, from `.AMDGPU.config`.
    pub config: Vec<(u32, u32)>,
    /// `None` if it was not compiled here.
    pub resources: Option<Resources>,
}

/// Where one argument, or the result, travels.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// As the source has it.
    pub name: Option<String>,
    /// In LLVM's spelling. An aggregate shows its scalars and vectors in braces.
    pub ir_type: String,
    /// One for each 32-bit piece: a register such as `v3`, or `stack+8`. Besides those, `copy at stack+8` is a `byval`
    /// argument, `memory at v0` a result that goes through a private pointer, and `absent` a pixel input that is off.
    pub places: Vec<String>,
}

impl Description {
    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

impl Argument {
    /// Whether the launcher fills it in, rather than the program that launches.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

/// Some kernarg bytes, and the argument in them with its index, unless they are padding.
type ByteRange<'a> = (std::ops::Range<u32>, Option<(usize, &'a Argument)>);

impl Kernel {
    /// The arguments from low offsets to high, each with the padding before it. Last comes the padding at the end.
    fn byte_map(&self) -> Vec<ByteRange<'_>> {
        let mut sorted: Vec<(usize, &Argument)> = self.arguments.iter().enumerate().collect();
        sorted.sort_by_key(|(_, argument)| argument.offset);
        let (mut map, mut end) = (Vec::new(), 0);
        for (index, argument) in sorted {
            if end < argument.offset {
                map.push((end..argument.offset, None));
            }
            map.push((argument.offset..argument.offset + argument.size, Some((index, argument))));
            end = end.max(argument.offset + argument.size);
        }
        if end < self.kernarg_size {
            map.push((end..self.kernarg_size, None));
        }
        map
    }
}
