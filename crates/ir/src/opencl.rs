//! What OpenCL C says of a kernel. Only the runtime uses it, through the code object's metadata.

use crate::Symbol;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpenClKernel {
    /// By parameter. It may stop short of the last.
    pub arguments: Vec<OpenClArgument>,
    /// `!work_group_size_hint`.
    pub size_hint: Option<[u32; 3]>,
    /// `!vec_type_hint`, as OpenCL C spells the type.
    pub type_hint: Option<String>,
    /// For `enqueue_kernel`: the variable into which the runtime writes the kernel's address and segment sizes.
    pub handle: Option<Symbol>,
}

/// One operand of each of `!kernel_arg_name`, `_type`, `_base_type`, `_access_qual` and `_type_qual`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpenClArgument {
    pub name: Option<String>,
    pub type_name: Option<String>,
    /// The type with its typedefs resolved.
    pub base_type: Option<String>,
    pub access: Option<String>,
    /// Words such as `const` and `pipe`, with spaces between.
    pub qualifiers: Option<String>,
}

impl OpenClArgument {
    pub fn has_qualifier(&self, qualifier: &str) -> bool {
        self.qualifiers.as_ref().is_some_and(|words| words.split(' ').any(|word| word == qualifier))
    }
}
