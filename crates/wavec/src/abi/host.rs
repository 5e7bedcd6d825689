//! Host-side structs with the layout of each kernel's arguments.
//!
//! Padding is spelled out and alignment is capped at 4, so the size is the segment's on every host.

use std::fmt::{self, Write};

use super::identifiers::{Identifiers, in_comment};
use super::{Argument, Description, Kernel};
use crate::Error;

/// A language of [`Description::host_code`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// A header for C11 and C++11.
    C,
    /// `repr(C)` structs.
    Rust,
    /// `ctypes` structures.
    Python,
}

#[derive(Clone, Copy)]
enum Scalar {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

struct Member {
    name: String,
    offset: u32,
    scalar: Scalar,
    /// `None` unless it is an array.
    length: Option<u32>,
}

struct Struct {
    name: String,
    /// Safe in a comment.
    kernel: String,
    size: u32,
    fields: Vec<Member>,
}

impl Scalar {
    fn bytes(self) -> u32 {
        let (Scalar::Unsigned(bits) | Scalar::Signed(bits) | Scalar::Float(bits)) = self;
        bits / 8
    }

    fn spelled(self, language: Language) -> String {
        let float = |bits| if bits == 32 { "float" } else { "double" };
        match (language, self) {
            (Language::C, Scalar::Unsigned(bits)) => format!("uint{bits}_t"),
            (Language::C, Scalar::Signed(bits)) => format!("int{bits}_t"),
            (Language::C, Scalar::Float(bits)) => float(bits).to_owned(),
            (Language::Rust, Scalar::Unsigned(bits)) => format!("u{bits}"),
            (Language::Rust, Scalar::Signed(bits)) => format!("i{bits}"),
            (Language::Rust, Scalar::Float(bits)) => format!("f{bits}"),
            (Language::Python, Scalar::Unsigned(bits)) => format!("ctypes.c_uint{bits}"),
            (Language::Python, Scalar::Signed(bits)) => format!("ctypes.c_int{bits}"),
            (Language::Python, Scalar::Float(bits)) => format!("ctypes.c_{}", float(bits)),
        }
    }
}

/// What an argument is made of. Pointers are unsigned integers, and what has no counterpart on the host is bytes.
fn scalar_of(argument: &Argument) -> Scalar {
    let element =
        argument.ir_type.as_deref().map(|text| text.rsplit(" x ").next().unwrap_or(text).trim_end_matches('>'));
    let is_vector = argument.ir_type.as_ref().is_some_and(|text| text.starts_with('<'));
    let scalar = match (element, argument.size) {
        (Some("float"), _) => Scalar::Float(32),
        (Some("double"), _) => Scalar::Float(64),
        (Some("half" | "bfloat"), _) if is_vector => Scalar::Unsigned(16),
        (Some(int @ ("i8" | "i16" | "i32" | "i64")), _) if is_vector => Scalar::Signed(int[1..].parse().unwrap_or(8)),
        (Some("i8" | "i16" | "i32" | "i64"), size) => Scalar::Signed(8 * size),
        (_, size @ (1 | 2 | 4 | 8)) => Scalar::Unsigned(8 * size),
        _ => Scalar::Unsigned(8),
    };
    let fits = argument.size.is_multiple_of(scalar.bytes()) && argument.offset.is_multiple_of(scalar.bytes().min(4));
    if fits { scalar } else { Scalar::Unsigned(8) }
}

fn struct_of(kernel: &Kernel, name: String) -> Result<Struct, Error> {
    if kernel.arguments.is_empty() {
        return Err(Error::input(format!(
            "the code object does not list the arguments of '{}'; give its IR",
            kernel.name
        )));
    }
    // Explicit arguments have the first choice of names.
    let mut identifiers = Identifiers::default();
    let name_of = |(index, argument): (usize, &Argument)| match &argument.name {
        _ if argument.is_hidden() => identifiers.fresh(&argument.kind),
        Some(name) => identifiers.fresh(name),
        None => identifiers.fresh(&format!("arg{index}")),
    };
    let names: Vec<String> = kernel.arguments.iter().enumerate().map(name_of).collect();
    let (mut fields, mut size) = (Vec::new(), 0);
    for (bytes, argument) in kernel.byte_map().into_iter().filter(|(bytes, _)| !bytes.is_empty()) {
        if std::mem::replace(&mut size, bytes.end) != bytes.start {
            return Err(Error::input(format!("damaged metadata: the arguments of '{}' overlap", kernel.name)));
        }
        let (name, scalar) = match argument {
            Some((index, argument)) => (names[index].clone(), scalar_of(argument)),
            None => (identifiers.fresh(&format!("padding{}", bytes.start)), Scalar::Unsigned(8)),
        };
        let length = Some(bytes.len() as u32 / scalar.bytes()).filter(|&length| length != 1);
        fields.push(Member { name, offset: bytes.start, scalar, length });
    }
    let align = fields.iter().map(|field| field.scalar.bytes().min(4)).max().unwrap_or(1);
    Ok(Struct { name, kernel: in_comment(&kernel.name), size: size.next_multiple_of(align), fields })
}

impl Description {
    /// Source code that defines a struct for the arguments of each kernel that has any, and asserts its offsets.
    pub fn host_code(&self, language: Language) -> Result<String, Error> {
        let (opening, write): (_, fn(&mut String, &Struct) -> fmt::Result) = match language {
            Language::C => ("#pragma once\n\n#include <assert.h>\n#include <stddef.h>\n#include <stdint.h>\n", write_c),
            Language::Rust => ("", write_rust),
            Language::Python => ("import ctypes\n", write_python),
        };
        let comment = if language == Language::Python { "#" } else { "//" };
        let mut out = format!("{comment} Kernel arguments for {}, written by wavec.\n{opening}", self.target);
        let mut identifiers = Identifiers::default();
        for kernel in self.kernels.iter().filter(|kernel| kernel.kernarg_size != 0) {
            let words = kernel.name.split(|each: char| !each.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let name = match language {
                Language::C => format!("{}_args", kernel.name),
                _ => words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).chain(["Args".to_owned()]).collect(),
            };
            write(&mut out, &struct_of(kernel, identifiers.fresh(&name))?).expect("a string takes any text");
        }
        Ok(out)
    }
}

fn write_c(out: &mut String, Struct { name, kernel, size, fields }: &Struct) -> fmt::Result {
    writeln!(out, "\n// The kernarg segment of {kernel}.\n#pragma pack(push, 4)\nstruct {name} {{")?;
    for field in fields {
        let length = field.length.map(|length| format!("[{length}]")).unwrap_or_default();
        writeln!(out, "    {} {}{length};", field.scalar.spelled(Language::C), field.name)?;
    }
    writeln!(out, "}};\n#pragma pack(pop)")?;
    for Member { name: field, offset, .. } in fields {
        writeln!(out, "static_assert(offsetof(struct {name}, {field}) == {offset}, \"offset of {field}\");")?;
    }
    writeln!(out, "static_assert(sizeof(struct {name}) == {size}, \"size of {name}\");")
}

fn write_rust(out: &mut String, Struct { name, kernel, size, fields }: &Struct) -> fmt::Result {
    writeln!(out, "\n/// The kernarg segment of `{kernel}`.\n#[derive(Clone, Copy, Debug)]\n#[repr(C, packed(4))]")?;
    writeln!(out, "#[allow(non_camel_case_types, non_snake_case)]\npub struct {name} {{")?;
    for field in fields {
        let scalar = field.scalar.spelled(Language::Rust);
        writeln!(
            out,
            "    pub {}: {},",
            field.name,
            field.length.map_or(scalar.clone(), |length| format!("[{scalar}; {length}]"))
        )?;
    }
    writeln!(out, "}}\n\nconst _: () = {{")?;
    for Member { name: field, offset, .. } in fields {
        writeln!(out, "    assert!(core::mem::offset_of!({name}, {field}) == {offset});")?;
    }
    writeln!(out, "    assert!(core::mem::size_of::<{name}>() == {size});\n}};")
}

fn write_python(out: &mut String, Struct { name, kernel, size, fields }: &Struct) -> fmt::Result {
    writeln!(
        out,
        "\n\nclass {name}(ctypes.LittleEndianStructure):\n    \"\"\"The kernarg segment of {kernel}.\"\"\"\n"
    )?;
    writeln!(out, "    _layout_ = \"ms\"\n    _pack_ = 4\n    _fields_ = (")?;
    for field in fields {
        let length = field.length.map(|length| format!(" * {length}")).unwrap_or_default();
        writeln!(out, "        (\"{}\", {}{length}),", field.name, field.scalar.spelled(Language::Python))?;
    }
    writeln!(out, "    )\n\n")?;
    for Member { name: field, offset, .. } in fields {
        writeln!(out, "assert {name}.{field}.offset == {offset}")?;
    }
    writeln!(out, "assert ctypes.sizeof({name}) == {size}")
}
