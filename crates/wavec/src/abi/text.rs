//! A description as text for people.

use std::fmt::{self, Formatter};

use super::{Argument, Description, Function, Input, Kernel, Limit, Parameter, Resources};
use crate::error::printable;

impl Limit {
    /// As JSON has it.
    pub(super) fn key(self) -> &'static str {
        match self {
            Limit::Hardware => "hardware",
            Limit::Vgprs => "vgprs",
            Limit::Sgprs => "sgprs",
            Limit::Lds => "lds",
            Limit::WorkgroupSize => "workgroup_size",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Hardware => "wave slots",
            Limit::Vgprs => "VGPRs",
            Limit::Sgprs => "SGPRs",
            Limit::Lds => "LDS",
            Limit::WorkgroupSize => "the workgroup size",
        })
    }
}

/// Indented lines, as `wavec compile --report` prints them under each kernel's name.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let agprs = if self.agprs == 0 { String::new() } else { format!(" ({} of them AGPRs)", self.agprs) };
        let dynamic = if self.dynamic_stack { ", and a dynamic stack" } else { "" };
        writeln!(f, "  registers  {} VGPRs{agprs}, {} SGPRs, wave{}", self.vgprs, self.sgprs, self.wave_size)?;
        writeln!(f, "  spills     {} VGPRs, {} SGPRs", self.spilled_vgprs, self.spilled_sgprs)?;
        writeln!(f, "  LDS        {} bytes", self.lds_bytes)?;
        writeln!(f, "  scratch    {} bytes a lane{dynamic}", self.scratch_bytes)?;
        writeln!(f, "  code       {} bytes", self.code_bytes)?;
        writeln!(
            f,
            "  occupancy  {} of {} waves a SIMD, limited by {}",
            self.occupancy, self.max_occupancy, self.limited_by
        )
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "target {}--{}", self.triple, self.target)?;
        self.kernels.iter().try_for_each(|each| kernel(f, each))?;
        self.functions.iter().try_for_each(|each| function(f, each))
    }
}

impl Description {
    /// The resources of each kernel and shader alone, as `wavec compile --report` prints them.
    pub fn report(&self) -> String {
        let kernels = self.kernels.iter().map(|kernel| ("kernel", &kernel.name, &kernel.resources));
        let is_shader = |function: &&Function| !matches!(function.convention.as_deref(), Some("ccc" | "amdgpu_gfx"));
        let shaders = self.functions.iter().filter(is_shader);
        let shaders = shaders.filter_map(|shader| Some(("shader", &shader.name, shader.resources.as_ref()?)));
        kernels
            .chain(shaders)
            .map(|(kind, name, resources)| format!("{kind} {}\n{resources}", printable(name)))
            .collect()
    }
}

/// Writes rows under a heading, in columns. The first `numbers` columns are aligned to the right.
fn table<const N: usize>(f: &mut Formatter<'_>, heading: &str, numbers: usize, rows: Vec<[String; N]>) -> fmt::Result {
    /// One long name should not push every row out.
    const MAX_WIDTH: usize = 40;
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(f, "  {heading}")?;
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(MAX_WIDTH);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in &rows {
        let cell = |(column, (cell, width)): (usize, (&String, usize))| match printable(cell) {
            cell if column < numbers => format!("  {cell:>width$}"),
            cell => format!("  {cell:<width$}"),
        };
        writeln!(f, "  {}", row.iter().zip(widths).enumerate().map(cell).collect::<String>().trim_end())?;
    }
    Ok(())
}

fn inputs(f: &mut Formatter<'_>, inputs: &[Input]) -> fmt::Result {
    table(f, "inputs", 0, inputs.iter().map(|input| [input.place.clone(), input.name.clone()]).collect())
}

fn label(name: Option<&String>, index: usize) -> String {
    name.cloned().unwrap_or_else(|| format!("(argument {index})"))
}

fn meaning(argument: &Argument) -> String {
    let what = match (argument.kind.as_str(), &argument.address_space) {
        ("global_buffer", Some(space)) => return format!("{space} pointer"),
        ("dynamic_shared_pointer", _) => "offset of dynamic LDS",
        ("by_value", _) => argument.ir_type.as_deref().unwrap_or("value"),
        (kind, _) => kind,
    };
    what.to_owned()
}

fn kernel(f: &mut Formatter<'_>, kernel: &Kernel) -> fmt::Result {
    writeln!(f, "\nkernel {}", printable(&kernel.name))?;
    let row = |(bytes, argument): (std::ops::Range<u32>, Option<(usize, &Argument)>)| {
        let (name, meaning) = match argument {
            None if kernel.arguments.is_empty() => ("(not listed)".to_owned(), String::new()),
            None => ("(padding)".to_owned(), String::new()),
            Some((_, hidden)) if hidden.is_hidden() => (hidden.kind.clone(), String::new()),
            Some((index, argument)) => (label(argument.name.as_ref(), index), meaning(argument)),
        };
        [bytes.start.to_string(), bytes.len().to_string(), name, meaning]
    };
    let heading = format!("arguments  {} bytes, aligned to {}", kernel.kernarg_size, kernel.kernarg_align);
    let titles = ["offset", "size", "name", ""].map(str::to_owned);
    match kernel.byte_map() {
        map if map.is_empty() => writeln!(f, "  arguments  none")?,
        map => table(f, &heading, 2, [titles].into_iter().chain(map.into_iter().map(row)).collect())?,
    }
    inputs(f, &kernel.inputs)?;
    match kernel.required_workgroup_size {
        Some([x, y, z]) => writeln!(f, "  workgroup  exactly {x} x {y} x {z} work-items")?,
        None => writeln!(f, "  workgroup  at most {} work-items", kernel.max_workgroup_size)?,
    }
    write!(f, "{}", kernel.resources)
}

/// Shows neighbouring registers or stack slots as their first and last.
fn places(parameter: &Parameter) -> String {
    let split = |place: &String| {
        let prefix = place.trim_end_matches(|each: char| each.is_ascii_digit());
        (prefix.to_owned(), place[prefix.len()..].parse::<u32>().unwrap_or(0))
    };
    let follows = |left: &String, right: &String| {
        let ((prefix, number), next) = (split(left), split(right));
        next == (prefix.clone(), number + if prefix.len() == 1 { 1 } else { 4 })
    };
    let runs = parameter.places.chunk_by(follows).map(|run| match run {
        [first, _, .., last] => format!("{first} to {last}"),
        _ => run.join(", "),
    });
    runs.collect::<Vec<_>>().join(", ")
}

fn function(f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
    let convention = function.convention.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    writeln!(f, "\nfunction {}{convention}", printable(&function.name))?;
    let row =
        |(index, each): (usize, &Parameter)| [label(each.name.as_ref(), index), each.ir_type.clone(), places(each)];
    table(f, "arguments", 0, function.parameters.iter().enumerate().map(row).collect())?;
    table(f, "result", 0, function.result.iter().map(|result| [result.ir_type.clone(), places(result)]).collect())?;
    inputs(f, &function.inputs)?;
    let pair = |&(register, value): &(u32, u32)| [format!("{register:#x}"), format!("{value:#010x}")];
    table(f, "config", 1, function.config.iter().map(pair).collect())?;
    function.resources.iter().try_for_each(|resources| write!(f, "{resources}"))
}
