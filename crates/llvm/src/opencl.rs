//! The metadata that clang attaches to OpenCL kernels.

use wavec_base::{Pos, Result, bail};
use wavec_ir::{Linkage, Module, OpenClArgument, OpenClKernel, SymbolKind, Type, Visibility};

use crate::symbols::Role;
use crate::translate::{ConstId, Translator, Ty};
use crate::unit::{Item, Metadata, Node, Unit};

/// Where the handles of enqueued kernels lie.
const HANDLE_SECTION: &str = ".amdgpu.kernel.runtime.handle";

/// A kind of attachment.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    /// A list with a string for each argument, and where that string belongs.
    Arguments(fn(&mut OpenClArgument) -> &mut Option<String>),
    SizeHint,
    TypeHint,
    Associated,
}

impl Key {
    pub fn from_name(name: &[u8]) -> Option<Key> {
        Some(match name {
            b"kernel_arg_name" => Key::Arguments(|argument| &mut argument.name),
            b"kernel_arg_type" => Key::Arguments(|argument| &mut argument.type_name),
            b"kernel_arg_base_type" => Key::Arguments(|argument| &mut argument.base_type),
            b"kernel_arg_access_qual" => Key::Arguments(|argument| &mut argument.access),
            b"kernel_arg_type_qual" => Key::Arguments(|argument| &mut argument.qualifiers),
            b"work_group_size_hint" => Key::SizeHint,
            b"vec_type_hint" => Key::TypeHint,
            b"associated" => Key::Associated,
            _ => return None,
        })
    }
}

/// The node's operands, if they are `N` integers that fit.
fn numbers<const N: usize>(items: &[Item]) -> Option<[u32; N]> {
    let number = |item: &Item| if let Item::Int(number) = *item { u32::try_from(number).ok() } else { None };
    items.iter().map(number).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

pub fn version(metadata: &dyn Metadata) -> Result<Option<[u32; 2]>> {
    let Some(&first) = metadata.named("opencl.ocl.version")?.unwrap_or_default().first() else { return Ok(None) };
    Ok(metadata.items(first)?.get(..2).and_then(numbers))
}

/// Reads a kernel's attachments. It reaches the kernel's handle, if there is one.
pub fn read_kernel<'a>(
    attachments: &[(Key, Node)],
    unit: &mut dyn Unit<'a>,
    translator: &mut Translator<'a>,
) -> Result<OpenClKernel> {
    let (mut kernel, pos) = (OpenClKernel::default(), translator.pos);
    for &(key, node) in attachments {
        let items = unit.metadata().items(node)?;
        // Many kernels may share one node, and each gets a copy.
        let text_bytes: usize = items.iter().filter_map(Item::text).map(|text| text.len()).sum();
        translator.spend((items.len() + text_bytes / 16) as u64)?;
        match key {
            Key::Arguments(field) => {
                kernel.arguments.resize_with(kernel.arguments.len().max(items.len()), OpenClArgument::default);
                for (argument, item) in kernel.arguments.iter_mut().zip(&items) {
                    let Some(text) = item.text() else { bail!(pos, "`!kernel_arg_*` must hold strings") };
                    *field(argument) = Some(text.into_owned());
                }
            }
            Key::SizeHint => {
                let Some(size) = numbers(&items) else { bail!(pos, "`!work_group_size_hint` must hold three sizes") };
                kernel.size_hint = Some(size);
            }
            Key::TypeHint => {
                let [_, Item::Int(signed)] = items[..] else { return Err(bad_type_hint(pos)) };
                let value = unit.first_constant(node, translator)?.ok_or_else(|| bad_type_hint(pos))?;
                kernel.type_hint = Some(type_name(translator.constants.get(value, pos)?.0, signed != 0));
            }
            Key::Associated => {
                if let Some(value) = unit.first_constant(node, translator)? {
                    kernel.handle = reach_variable(value, translator)?;
                }
            }
        }
        translator.pos = pos;
    }
    Ok(kernel)
}

fn bad_type_hint(pos: Pos) -> wavec_base::Error {
    wavec_base::Error::at(pos, "`!vec_type_hint` must hold a value of the type, and 1 if it is signed or else 0")
}

fn reach_variable(value: ConstId, translator: &mut Translator) -> Result<Option<wavec_ir::Symbol>> {
    let Ok((global, _)) = translator.aliased(value) else { return Ok(None) };
    let (global, _) = translator.symbols.resolve(global)?;
    let entry = &translator.symbols.entries[global];
    Ok((entry.role == Role::Variable && entry.defined).then(|| translator.symbols.reach(global, None)))
}

fn type_name(ty: Ty, signed: bool) -> String {
    let Some(leaf) = ty.leaf() else { return "unknown".into() };
    let sign = if signed { "" } else { "u" };
    let element = match leaf.element() {
        Type::F16 => "half".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::I8 => format!("{sign}char"),
        Type::I16 => format!("{sign}short"),
        Type::I32 => format!("{sign}int"),
        Type::I64 => format!("{sign}long"),
        other if other.is_int() => format!("{sign}i{}", other.bits()),
        _ => "unknown".into(),
    };
    if ty.is_vector() { format!("{element}{}", leaf.element_count()) } else { element }
}

/// The runtime finds an enqueued kernel and its handle by name, though clang makes both internal.
pub fn export_enqueued_kernels(module: &mut Module) {
    let is_handle = |kind: &SymbolKind| matches!(kind, SymbolKind::Variable(variable) if variable.section.as_deref() == Some(HANDLE_SECTION));
    for symbol in module.symbols.ids() {
        let data = &module.symbols[symbol];
        if is_handle(&data.kind) {
            let data = &mut module.symbols[symbol];
            (data.linkage, data.dso_local) = (Linkage::External, false);
            continue;
        }
        let Some(associated) = data.function().and_then(|info| info.attributes.opencl.as_ref()?.handle) else {
            continue;
        };
        let is_enqueued = is_handle(&module.symbols[associated].kind);
        let data = &mut module.symbols[symbol];
        if is_enqueued {
            (data.linkage, data.visibility) = (Linkage::External, Visibility::Protected);
        } else if let SymbolKind::Function(info) = &mut data.kind
            && let Some(kernel) = &mut info.attributes.opencl
        {
            kernel.handle = None;
        }
    }
}
