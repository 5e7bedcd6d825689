//! Reads the kernels' MessagePack metadata.

use rmpv::Value;

use super::image::Malformed;

/// Far more than the format's own nesting, and far less than would overflow the stack.
const DEEPEST: usize = 64;
/// The largest kernarg segment that the emulator sets up.
pub const LARGEST_KERNARGS: u64 = 1 << 24;

/// An explicit or hidden argument.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// The `.value_kind`.
    pub kind: String,
    pub offset: usize,
    pub size: usize,
    pub pointee_align: u64,
}

impl Parameter {
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

#[derive(Clone, Debug)]
pub struct Metadata {
    pub name: String,
    pub symbol: String,
    pub parameters: Vec<Parameter>,
    pub kernarg_size: u64,
    pub largest_workgroup: u64,
    pub required_workgroup: Option<Vec<u64>>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(map: &Value, key: &str) -> Result<String, Malformed> {
    Ok(map[key].as_str().ok_or(format!("its metadata has no text for {key}").as_str())?.to_owned())
}

fn size(map: &Value, key: &str) -> Result<u64, Malformed> {
    let found = map[key].as_u64().filter(|&size| size <= LARGEST_KERNARGS);
    Ok(found.ok_or(format!("its metadata has no size of at most 16 MiB for {key}").as_str())?)
}

fn parameter(map: &Value) -> Result<Parameter, Malformed> {
    Ok(Parameter {
        name: text(map, ".name").unwrap_or_default(),
        kind: text(map, ".value_kind")?,
        offset: size(map, ".offset")? as usize,
        size: size(map, ".size")? as usize,
        pointee_align: size(map, ".pointee_align").unwrap_or(1),
    })
}

fn kernel(map: &Value) -> Result<Metadata, Malformed> {
    let required = map[".reqd_workgroup_size"].as_array();
    Ok(Metadata {
        name: text(map, ".name")?,
        symbol: text(map, ".symbol")?,
        parameters: list(&map[".args"]).iter().map(parameter).collect::<Result<_, _>>()?,
        kernarg_size: size(map, ".kernarg_segment_size")?,
        largest_workgroup: size(map, ".max_flat_workgroup_size")?,
        required_workgroup: required.map(|sizes| sizes.iter().filter_map(Value::as_u64).collect()),
    })
}

pub fn read(mut note: &[u8]) -> Result<Vec<Metadata>, Malformed> {
    let root =
        rmpv::decode::read_value_with_max_depth(&mut note, DEEPEST).map_err(|_| "its metadata is not MessagePack")?;
    list(&root["amdhsa.kernels"]).iter().map(kernel).collect()
}
